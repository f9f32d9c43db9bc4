"""`clearway fidelity`"""

import tempfile
from itertools import takewhile
from pathlib import Path
from typing import Annotated

import typer

from clearway.cli.common import AsJson, show, show_json
from clearway.cli.settings import parse_settings
from clearway.core.errors import InputError
from clearway.core.extras import require
from clearway.core.seeds import HELD_OUT
from clearway.tasks import get_task


def fidelity(
    context: typer.Context,
    seeds: Annotated[
        int, typer.Option(help="How many random days to simulate, for each controller in each simulator.")
    ] = 4,
    seed0: Annotated[
        int | None, typer.Option(help="The random seed of the first day.  [default: 900000]")
    ] = None,
    agents: Annotated[
        list[str] | None,
        typer.Option(
            "--agent",
            metavar="AGENT",
            help="A controller to simulate. Repeat the option for several.  "
            "[default: fixed-time, webster, actuated, max-pressure, and existing where there is one]",
        ),
    ] = None,
    scenes: Annotated[
        int | None,
        typer.Option(
            help="Make up this many scenes to compare. A scene is a small SUMO scenario that tests one kind "
            "of driving."
        ),
    ] = None,
    kinds: Annotated[
        list[str] | None,
        typer.Option(
            "--kind",
            metavar="KIND",
            help="With --scenes, a kind of scene to make, such as roundabout. Repeat the option for "
            "several.  [default: every kind]",
        ),
    ] = None,
    scene_seed: Annotated[
        int, typer.Option(help="With --scenes, the random seed that lays out the first scene of each kind.")
    ] = HELD_OUT.start,
    keep_scenes: Annotated[
        Path | None, typer.Option(help="With --scenes, a folder in which to keep their SUMO files.")
    ] = None,
    each_signal: Annotated[
        bool, typer.Option("--each-signal", help="With --utdf, compare each signal of the model on its own.")
    ] = False,
    movements: Annotated[
        int, typer.Option(min=0, help="How many movements to list, of those whose delays differ most.")
    ] = 10,
    trace: Annotated[
        int,
        typer.Option(
            min=0,
            help="For this many of the movements that differ most, show the first vehicle that the two "
            "simulators drive differently.",
        ),
    ] = 1,
    timing: Annotated[
        bool | None,
        typer.Option(
            help="Whether to measure how fast each simulator runs.  "
            "[default: yes, but not for --scenes or --each-signal]"
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Compare Clearway's road simulator with SUMO on the same streets, for delay and for speed.

    Name any number of SUMO configurations, project files or count files. Or name one source with the options
    of `clearway study`, or have small test scenes made up:

    \b
      clearway fidelity city.sumocfg corridor.toml
      clearway fidelity --utdf synchro.csv --nodes 94,93,82
      clearway fidelity --scenes 28
    """
    require("streets", "SUMO")
    from clearway.benchmarks.fidelity import sources
    from clearway.benchmarks.fidelity.report import compare

    files = list(map(Path, takewhile(lambda word: not word.startswith("--"), context.args)))
    settings = parse_settings(get_task("street"), context.args[len(files) :])
    if scenes is None and (kinds or keep_scenes or scene_seed != HELD_OUT.start):
        raise InputError("--kind, --scene-seed and --keep-scenes are for generated scenes; add --scenes N")
    with tempfile.TemporaryDirectory() as scratch:
        chosen = sources.of_files(files, settings)
        if each_signal:
            chosen |= sources.of_each_signal(settings)
        if scenes is not None:
            chosen |= sources.of_scenes(
                scenes, kinds or (), scene_seed, keep_scenes or Path(scratch), settings
            )
        timed = scenes is None and not each_signal if timing is None else timing
        report = compare(chosen or {"street": settings}, seeds, seed0, agents or (), movements, trace, timed)
    show_json(report.to_dict()) if as_json else show(report)
