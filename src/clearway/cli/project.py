"""`clearway project`"""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from clearway.cli.settings import parse_settings
from clearway.core.extras import require
from clearway.tasks import get_task


def project(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="The project file to write. It must not exist yet.")] = Path(
        "project.toml"
    ),
    units: Annotated[
        Literal["feet", "metres"] | None,
        typer.Option(
            help="Write feet and mph, or metres and km/h. By default a Synchro model's own, or metres."
        ),
    ] = None,
) -> None:
    """Start a project file, in which you describe the lanes, counts and timing of your signals.

    It starts from a turning count or from a Synchro model:

    \b
      clearway project --counts counts.csv --out junction.toml
      clearway project --utdf synchro.csv --nodes 94,93,82 --out corridor.toml

    A count says nothing of lanes or timing, so those are marked as guesses for you to correct.
    `clearway study --help` lists the other options for reading a file, such as --site and --lanes.
    """
    require("networks", "a project")
    from clearway.retiming.project import write_project

    write_project(parse_settings(get_task("street"), context.args), out, units)
    print(
        f"The project is in {out}. Check each guess, then run: clearway study --project {out}",
        file=sys.stderr,
    )
