"""A study's tables as CSV, and its plan in the source's own form."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from pathlib import Path
from typing import Any

from clearway.core.files import make_folder, write_whole
from clearway.core.spreadsheets import csv_table
from clearway.evaluate.recording import file_name
from clearway.formats.project.writer import project_text
from clearway.formats.settings import NetworkSettings
from clearway.formats.utdf.export import retimed_utdf
from clearway.retiming.contents import Contents
from clearway.retiming.inputs import marks_for_export
from clearway.retiming.report.rows import TABLE_NAMES, Rows
from clearway.retiming.results import PeriodResult
from clearway.retiming.words import listed
from clearway.roads.network.corridor import Corridor
from clearway.roads.network.description import Network
from clearway.roads.network.programs import Program, RingProgram
from clearway.roads.sumo.timing_file import timing_xml

_PLAN_FILES = {
    "utdf": "timing.csv",
    "sumo": "timing.add.xml",
    "project": "timing.toml",
    "counts": "timing.toml",
}
_ALTERNATIVE = "alternative-"  # how the name of an alternative's file starts
_LONGEST_NAME = 60  # letters of the alternative's own name that follow
_EARLIER = "earlier"  # the folder for a file that an earlier study left


def export_names(config: NetworkSettings, network: Network) -> list[str]:
    """Every file that `write_exports` can write."""
    plans = [_PLAN_FILES.get(config.source), *_alternative_files(network).values()]
    return [*(f"{name}.csv" for name in TABLE_NAMES), *filter(None, plans)]


def _alternative_files(network: Network) -> dict[str, str]:
    """The numbers keep apart two names that differ only in punctuation."""
    alternatives = network.corridor.brief.alternatives if network.corridor else ()
    return {
        each.name: f"{_ALTERNATIVE}{number}-{file_name(each.name)[:_LONGEST_NAME]}.toml"
        for number, each in enumerate(alternatives, 1)
    }


def write_exports(contents: Contents, tables: Mapping[str, Rows], folder: Path) -> None:
    """A plan is the recommended one. An earlier study's files are moved aside, so as not to mislead."""
    periods = contents.periods
    files = {f"{name}.csv": csv_table(list(map(_rounded, rows))) for name, rows in tables.items()}
    if (name := _PLAN_FILES.get(periods[0].config.source)) and any(map(_plan, periods)):
        files[name] = _plan_file(periods)
    for alternative, name in _alternative_files(contents.network).items():
        own = [case.period for case in contents.cases if case.name == alternative]
        if any(map(_plan, own)):
            files[name] = _plan_file(own)
    if note := export_note(periods):
        logging.getLogger("clearway").warning(note)
    if (folder / "timing-sheets.csv").exists():
        earlier = {*_PLAN_FILES.values(), *(f"{name}.csv" for name in TABLE_NAMES)}
        earlier |= {path.name for path in folder.glob(f"{_ALTERNATIVE}[0-9]*-*.toml")}
        for name in sorted(earlier - files.keys()):
            _set_aside(folder / name, periods)
    for name, content in files.items():
        write_whole(folder / name, content)


def _set_aside(path: Path, periods: Sequence[PeriodResult]) -> None:
    inputs = (each for period in periods for each in period.model.network.files)
    if path.is_file() and not any(map(path.samefile, inputs)):
        make_folder(folder := path.parent / _EARLIER)
        names = chain([path.name], (f"{number}-{path.name}" for number in count(2)))
        moved = path.rename(next(folder / name for name in names if not (folder / name).exists()))
        logging.getLogger("clearway").warning("An earlier study's file is now %s.", moved)


def export_note(periods: Sequence[PeriodResult]) -> str:
    """What to say with the exports, if a period has no timing plan to export."""
    name, without = _PLAN_FILES.get(periods[0].config.source), [p.name for p in periods if not _plan(p)]
    if not name or not without:
        return ""
    if len(without) == len(periods):
        return f"No timing plan is recommended, so there is no {name}."
    return f"No timing plan is recommended for {listed(without)}, where {name} keeps the source's timing."


def _plan(period: PeriodResult) -> list[Program]:
    if period.recommended == "existing":  # as it is written, and not as a time-of-day schedule plays it
        return [signal.program for signal in period.model.network.signals]
    return period.agents[period.recommended].programs if period.recommended else []


def _plan_file(periods: Sequence[PeriodResult]) -> bytes:
    config, network = periods[0].config, periods[0].model.network
    if network.sumo:
        return timing_xml(network, _plan(periods[0]))
    if config.utdf and network.corridor:
        return retimed_utdf(config.utdf, network.corridor.controllers, _as_rings(_plan(periods[0])))
    return project_text(list(map(_retimed, periods)), marks=marks_for_export(config, network)).encode()


def _as_rings(programs: Sequence[Program]) -> list[RingProgram]:
    return [each for each in programs if isinstance(each, RingProgram)]


def _retimed(period: PeriodResult) -> Corridor:
    corridor, programs = period.model.network.corridor, _plan(period)
    assert corridor
    if not programs:
        return corridor
    pairs = zip(corridor.controllers, _as_rings(programs), strict=True)
    controllers = [replace(each, timing=timing, on_the_street=True) for each, timing in pairs]
    if period.recommended == "existing":
        return replace(corridor, controllers=controllers)
    unobserved = replace(corridor.brief, observed={})  # what was measured does not hold for a new plan
    return replace(corridor, controllers=controllers, brief=unobserved)


def _rounded(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: round(value, 3) if isinstance(value, float) else value for name, value in row.items()}
