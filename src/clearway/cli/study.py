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
        help_for(SourceSettings, "The streets and their traffic"),
        help_for(SimulationSettings, "The signals and the simulation", but="protocol"),
        help_for(ReportSettings, "The report"),
    ]
)
_AGENTS = (
    "A timing plan or a controller to simulate. Repeat the option for several. Without optimised, no new "
    "plan is searched for.  [default: existing, optimised, fixed-time, webster, actuated and max-pressure]"
)
_OUT = "The HTML file to write the report to."
_EXPORT = "A folder to write the tables to, as CSV, and the recommended plan, in the source's own format."
_SEEDS = (
    "How many days to simulate, each with its own random arrivals.  "
    "[default: 3 to 20, with fewer for more traffic]"
)
_SEED0 = "The random seed of the first day. Change it to get other days.  [default: 900000]"
_EFFORT = "How hard to search for a plan. 2 tries up to twice as many plans, and 0.5 half as many."
_ALTERNATIVES = "Whether to compare the alternatives that a project lists, such as a future year."


def study(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help=_OUT)] = Path("study.html"),
    export: Annotated[Path | None, typer.Option(help=_EXPORT)] = None,
    agents: Annotated[list[str] | None, typer.Option("--agent", metavar="AGENT", help=_AGENTS)] = None,
    seeds: Annotated[int | None, typer.Option(help=_SEEDS)] = None,
    seed0: Annotated[int | None, typer.Option(help=_SEED0)] = None,
    effort: Annotated[float, typer.Option(help=_EFFORT)] = 1.0,
    alternatives: Annotated[bool, typer.Option(help=_ALTERNATIVES)] = True,
    ray: Ray = None,
    trust_code: TrustCode = False,
    timeout: Timeout = TIMEOUT,
    as_json: AsJson = False,
) -> None:
    """Search for a better signal timing plan, check it in SUMO, and write a report with timing sheets.

    Name the file that describes your streets, in one of these ways:

    \b
      clearway study --project corridor.toml
      clearway study --utdf synchro.csv --nodes 94,93,82
      clearway study --counts counts.csv
      clearway study --sumo city.sumocfg

    To steer the search, see --cycle-range, --lock and --favour below.
    """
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
        when = f", {period.name}" if len(found.periods) > 1 else ""
        print(f"Every plan and controller that was simulated{when}:")
        show(board)
