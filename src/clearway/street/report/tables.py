"""A junction's figures before and after, by movement, by approach and in all."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from clearway.street.report.results import AgentResult, PeriodResult
from clearway.street.timing.hcm import level_of_service


class Figures(NamedTuple):
    delay: float | None
    los: str
    queue95: float
    v_c: float | None
    overflows: bool
    """Whether the queue is longer than its bay."""


class Row(NamedTuple):
    name: str
    volume: float
    is_total: bool
    figures: list[Figures]
    """For each agent."""


def comparison(period: PeriodResult, places: Sequence[int], agents: Sequence[str]) -> list[Row]:
    """`places` are those of one junction's movements."""
    results, rows = [period.agents[name] for name in agents], []

    def row(name: str, members: Sequence[int], is_total: bool) -> Row:
        volume = sum(results[0].served[k].volume for k in members)
        return Row(name, volume, is_total, [_figures(period, each, members, is_total) for each in results])

    for approach, run in groupby(places, lambda k: period.movements[k].approach):
        members = list(run)
        rows += [row(period.movements[k].name, [k], False) for k in members]
        if len(members) > 1:
            rows.append(row(approach, members, True))
    return [*rows, row("All", places, True)]


def _figures(period: PeriodResult, result: AgentResult, members: Sequence[int], is_total: bool) -> Figures:
    """The manual grades an approach or a junction by its delay alone."""
    served = [result.served[k] for k in members]
    timed = [(each.delay, each.volume) for each in served if each.delay is not None and each.volume]
    delay = (
        sum(delay * volume for delay, volume in timed) / sum(volume for _, volume in timed) if timed else None
    )
    v_c = max((load for k in members if (load := result.v_c[k]) is not None), default=None)
    movement, queue = period.movements[members[0]], max(each.queue95 for each in served)
    los = (
        ""
        if delay is None
        else level_of_service(round(delay, 1), None if is_total else v_c, movement.signal is not None)
    )
    bays = [path.source.bay for path in movement.paths]
    overflows = not is_total and all(bays) and queue > max(filter(None, bays))
    return Figures(delay, los, queue, v_c, overflows)
