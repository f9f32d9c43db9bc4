"""`clearway serve`"""

import sys
from pathlib import Path
from typing import Annotated

import typer

from clearway.core.extras import require


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 opens it to the network, with no login.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 7860,
    db: Annotated[Path, typer.Option(help="The SQLite file that finished episodes go into.")] = Path(
        "clearway.db"
    ),
    max_sessions: Annotated[
        int, typer.Option(min=1, help="Per group of tasks, for WebSocket and HTTP each.")
    ] = 512,
    idle_seconds: Annotated[
        float, typer.Option(min=0.1, help="A session that is silent this long ends.")
    ] = 900,
    allow_llm: Annotated[bool, typer.Option("--allow-llm", help="Let callers run llm, on your key.")] = False,
) -> None:
    """Serve the tasks over OpenEnv, with a dashboard at /web."""
    require("serve", "the server")
    from clearway.serve.app import ServerOptions, listen, run

    with listen(host, port) as listener:
        options = ServerOptions(db, max_sessions, idle_seconds, allow_llm)
        run(
            listener,
            options,
            ready=lambda url: print(f"Serving on {url}; the dashboard is {url}/web", file=sys.stderr),
        )
