"""`clearway study`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from clearway.agents import TIMEOUT, AgentOptions
from clearway.cli.common import (
    AgentNames,
    AsJson,
    Seeds,
    Timeout,
    TrustCode,
    exit_if_rejected,
    parse_settings,
    show,
    show_json,
)
from clearway.core.extras import require
from clearway.tasks import get_task


def study(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="The report's file.")] = Path("study.html"),
    agents: AgentNames = None,
    seeds: Seeds = None,
    seed0: Annotated[int | None, typer.Option(help="The first seed.  [default: 900000]")] = None,
    trust_code: TrustCode = False,
    timeout: Timeout = TIMEOUT,
    as_json: AsJson = False,
) -> None:
    """Write a signal study of --counts FILE, --sumo FILE or --grid RxC.

    For more, see `clearway tasks street`.
    """
    require("streets", "a study")
    from clearway.jobs import study as job

    settings = parse_settings(get_task("street"), context.args[context.args[:1] == ["street"] :])
    options = AgentOptions(trust_code=trust_code, timeout=timeout)
    with redirect_stdout(sys.stderr):
        board, finding = job.study(agents, seeds, seed0, settings, options, out)
    if as_json:
        show_json(board.to_dict() | {"finding": finding})
    else:
        show(board)
        print(f"\n{finding}")
    print(f"The report is in {out}", file=sys.stderr)
    exit_if_rejected(board.rejected)
