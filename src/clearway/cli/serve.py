"""`clearway serve`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from clearway.core.extras import require


def serve(
    host: Annotated[
        str,
        typer.Option(
            help="The address to listen on. The default lets in only this computer. "
            "0.0.0.0 lets in anyone on the network, with no login."
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The port to listen on. 0 picks a free one.")
    ] = 7860,
    db: Annotated[Path, typer.Option(help="The SQLite file in which finished episodes are kept.")] = Path(
        "clearway.db"
    ),
    max_sessions: Annotated[
        int,
        typer.Option(
            min=1,
            help="The most clients that may play at once. It is counted apart for each group of tasks, "
            "and for WebSocket and HTTP.",
        ),
    ] = 512,
    idle_seconds: Annotated[
        float,
        typer.Option(min=0.1, help="End a client's session when it has sent nothing for this many seconds."),
    ] = 900,
    allow_llm: Annotated[
        bool,
        typer.Option(
            "--allow-llm",
            help="Let visitors run the llm agent, whose requests are paid for with your API key.",
        ),
    ] = False,
) -> None:
    """Start the dashboard, and a server for OpenEnv clients.

    Open the address that it prints, to play the tasks by hand, compare agents or study a signal's timing.
    Press Ctrl+C to stop it.
    """
    require("serve", "the server")
    from clearway.serve.app import ServerOptions, listen, run

    with listen(host, port) as listener:
        options = ServerOptions(db, max_sessions, idle_seconds, allow_llm)
        run(
            listener,
            options,
            ready=lambda url: print(f"Serving on {url}; the dashboard is {url}/web", file=sys.stderr),
        )
