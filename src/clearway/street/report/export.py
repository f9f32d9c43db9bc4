"""A study's tables as CSV, and its plan in the source's own form."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from clearway.core.files import csv_text
from clearway.street.config import StreetConfig
from clearway.street.network.corridor import Corridor
from clearway.street.network.programs import Program, RingProgram
from clearway.street.report.results import PeriodResult
from clearway.street.report.sheets import timing_sheet
from clearway.street.sources.project.writer import project_text
from clearway.street.sources.utdf.export import retimed_utdf
from clearway.street.sumo.programs import timing_xml

_TABLES = ("delays.csv", "movements.csv", "capacity.csv", "timing-sheets.csv")
_PLAN_FILES = {
    "utdf": "timing.csv",
    "sumo": "timing.add.xml",
    "project": "timing.toml",
    "counts": "timing.toml",
}


def export_names(config: StreetConfig) -> list[str]:
    """Every file that `exports` can give."""
    return [*_TABLES, *filter(None, [_PLAN_FILES.get(config.source)])]


def exports(periods: Sequence[PeriodResult]) -> dict[str, bytes]:
    """The plan is the optimised one, unless the existing timing is to be kept."""
    tables = (_delays, PeriodResult.movement_rows, _lane_groups, _timings)
    files = {
        name: _csv([row for period in periods for row in rows_of(period)])
        for name, rows_of in zip(_TABLES, tables, strict=True)
    }
    plans, config, network = list(map(_plan, periods)), periods[0].config, periods[0].model.network
    if config.source == "grid" or not all(plans):
        return files
    if caveat := plan_caveat(periods):
        logging.getLogger("clearway").warning(caveat)
    if network.sumo:
        plan = timing_xml(network, plans[0])
    elif config.utdf and network.corridor:
        plan = retimed_utdf(config.utdf, network.corridor.controllers, _as_rings(plans[0]))
    else:
        plan = project_text(list(map(_retimed, periods, plans))).encode()
    return files | {_PLAN_FILES[config.source]: plan}


def plan_caveat(periods: Sequence[PeriodResult]) -> str:
    """What to say with the plan's file, if the study recommends something else."""
    if all(each.recommended in ("existing", "optimised") for each in periods):
        return ""
    name = _PLAN_FILES[periods[0].config.source]
    return (
        f"{name} has the optimised plan, which is not the one recommended; timing-sheets.csv has every plan."
    )


def _plan(period: PeriodResult) -> list[Program]:
    if period.recommended == "existing":
        return [signal.program for signal in period.model.network.signals]
    found = (each.programs for each in period.agents.values() if each.config.control == "plan")
    return next(found, None) or []


def _as_rings(programs: Sequence[Program]) -> list[RingProgram]:
    return [each for each in programs if isinstance(each, RingProgram)]


def _retimed(period: PeriodResult, programs: Sequence[Program]) -> Corridor:
    corridor = period.model.network.corridor
    assert corridor
    pairs = zip(corridor.controllers, _as_rings(programs), strict=True)
    return replace(
        corridor, controllers=[replace(each, timing=timing, on_the_street=True) for each, timing in pairs]
    )


def _delays(period: PeriodResult) -> Iterator[dict[str, Any]]:
    for row in period.board["rows"]:
        low, high = row["intervals"]["delay"] or (None, None)
        figures = {name: row[name] for name in row["intervals"]}
        yield {"period": period.name, "agent": row["agent"], "delay_low": low, "delay_high": high} | figures


def _lane_groups(period: PeriodResult) -> Iterator[dict[str, Any]]:
    for name, agent in period.agents.items():
        for junction, analysis in agent.analyses.items():
            for group in analysis.groups:
                yield (
                    {"period": period.name, "agent": name, "junction": junction}
                    | asdict(group)
                    | {"los": group.los}
                )


def _timings(period: PeriodResult) -> Iterator[dict[str, Any]]:
    movements: dict[int | None, list[Any]] = {}
    for each in period.movements:
        movements.setdefault(each.signal, []).append(each)
    for name, agent in period.agents.items():
        for j, program in enumerate(agent.programs or ()):
            sheet = timing_sheet(period.model, j, program, movements[j])
            signal = {"period": period.name, "agent": name, "signal": sheet.signal, "control": sheet.kind}
            signal |= {"cycle": sheet.cycle, "offset": sheet.offset, "offset_to": sheet.offset_to}  # type: ignore[dict-item]
            for row in sheet.rows:
                yield signal | {key.lower().replace(" ", "_"): value for key, value in row.items()}


def _csv(rows: Sequence[Mapping[str, Any]]) -> bytes:
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = (
        [round(value, 3) if isinstance(value, float) else value for value in map(row.get, names)]
        for row in rows
    )
    return csv_text([names, *cells]).encode()
