"""`clearway study`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clearway.agents.loading import TIMEOUT, AgentOptions
from clearway.cli.common import (
    AsJson,
    Ray,
    Timeout,
    TrustCode,
    exit_if_rejected,
    show,
    show_json,
)
from clearway.cli.settings import help_for, parse_options
from clearway.core.extras import require
from clearway.formats.settings import SourceSettings
from clearway.retiming.report_settings import ReportSettings
from clearway.roads.settings import SimulationSettings
from clearway.scoring.progress import search_with
from clearway.street.task import STREET

if TYPE_CHECKING:
    from clearway.retiming.study import Study

EPILOG = "\n\n".join(
    [
        help_for(SourceSettings, "The source"),
        help_for(SimulationSettings, "The simulation", but="protocol"),
        help_for(ReportSettings, "The report"),
    ]
)
_AGENTS = (
    "A plan or a controller to play. Repeatable.  "
    "[default: existing, optimised, fixed-time, webster, actuated and max-pressure]"
)


def study(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="The report's file.")] = Path("study.html"),
    export: Annotated[Path | None, typer.Option(help="A folder for the tables as CSV, and the plan.")] = None,
    agents: Annotated[list[str] | None, typer.Option("--agent", help=_AGENTS)] = None,
    seeds: Annotated[int | None, typer.Option(help="How many days to play.  [default: 3 to 20]")] = None,
    seed0: Annotated[int | None, typer.Option(help="The first seed.  [default: 900000]")] = None,
    effort: Annotated[float, typer.Option(help="Multiplies the work of the search for a plan.")] = 1.0,
    alternatives: Annotated[bool, typer.Option(help="Play a project's alternatives too.")] = True,
    ray: Ray = None,
    trust_code: TrustCode = False,
    timeout: Timeout = TIMEOUT,
    as_json: AsJson = False,
) -> None:
    """Find a better timing plan for --project, --utdf, --counts, --sumo or --grid, and write a report."""
    require("streets", "a study")
    from clearway.retiming import study as job

    words = context.args[context.args[:1] == ["street"] :]
    settings, for_report = parse_options(words, STREET.defaults, ReportSettings())
    options = AgentOptions(effort=effort, trust_code=trust_code, timeout=timeout, search=search_with(ray))
    with redirect_stdout(sys.stderr):
        job.check_outputs(STREET.configure(job.with_defaults(settings)), out, export)
        found = job.run_study(
            agents,
            seeds,
            seed0,
            settings,
            options,
            report=ReportSettings(**for_report),
            alternatives=alternatives,
        )
    try:  # the finding and the files each outlive a failure to write the other
        _show(found, as_json)
    finally:
        with redirect_stdout(sys.stderr):
            found.write(out, export)
    exports = f", and the exports in {export}" if export else ""
    print(f"The report is in {out}{exports}", file=sys.stderr)
    exit_if_rejected([each for board in found.boards for each in board.rejected])


def _show(found: "Study", as_json: bool) -> None:
    if as_json:
        show_json(found.to_dict())
        return
    print(f"{found.finding}\n")
    for period, board in zip(found.periods, found.boards, strict=True):
        if len(found.periods) > 1:
            print(f"{period.name}:")
        show(board)
