"""Counts that are read as the file has them, and that an engineer should look at."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from clearway.formats.counts.blanks import unlikely_zeros
from clearway.formats.counts.cells import some
from clearway.formats.counts.clock import clock
from clearway.formats.counts.timeline import BREAK_MINUTES, Bin, Timeline, sum_by_bin

_MOST_OF_A_KIND = 3
_FEWEST_RISING = 6  # bins in which no movement falls, before that is more than chance
_RUSH_HOURS = 8 * 60, 17 * 60  # minutes of the day at which few counts would pause; our assumption


def doubts_about(line: Timeline) -> list[str]:
    periods = list(_periods(line))
    kinds = (
        (f"{_span(line, run)} has no counts, so that time is taken as not counted" for run in line.uncounted),
        _breaks_at_rush_hour(line),
        (doubt for period in periods for doubt in _sudden_zeros(line, period)),
        (doubt for period in periods for doubt in _running_totals(line, period)),
    )
    doubts = [f"sheet {name!r} has times and numbers, and is not read" for name in line.unread_sheets]
    for kind in map(list, kinds):
        doubts += kind[:_MOST_OF_A_KIND]
        if len(kind) > _MOST_OF_A_KIND:
            doubts[-1] += f" (and {len(kind) - _MOST_OF_A_KIND} more of this kind)"
    return doubts


def _periods(line: Timeline) -> Iterator[list[Bin]]:
    """Each run of whole bins that follow one another."""
    period: list[Bin] = []
    for time, each in line.bins.items():
        if period and (each.flaw or time - line.bin_minutes not in line.bins):
            yield period
            period = []
        if not each.flaw:
            period.append(each)
    if period:
        yield period


def _breaks_at_rush_hour(line: Timeline) -> Iterator[str]:
    """Rows that are lost for long enough look like a break. One of empty rows has a warning of its own."""
    empty_rows = {(each.day, each.minute) for run in line.uncounted for each in run}
    for before, after in pairwise(line.bins[time] for time in line.starts):
        stops, resumes = before.minute + line.bin_minutes, after.minute
        is_break = before.day == after.day and resumes - stops >= BREAK_MINUTES
        spans_rush_hour = any(stops < at < resumes for at in _RUSH_HOURS)
        if is_break and spans_rush_hour and (before.day, stops) not in empty_rows:
            day = f" on {before.day}" if before.day else ""
            yield (
                f"{clock(stops)} to {clock(resumes)}{day} (after {before.interval.place}) has no rows, "
                "so a peak in that time is missed"
            )


def _volumes(line: Timeline, period: Sequence[Bin]) -> dict[str, list[int]]:
    movements = sorted({series.movement for series in line.series.vehicles})
    return {movement: list(sum_by_bin(period, line.series.vehicles, movement)) for movement in movements}


def _sudden_zeros(line: Timeline, period: Sequence[Bin]) -> Iterator[str]:
    """A detector that fails writes zeros. So does one on a closed road, so they are not refused."""
    movements = defaultdict(list)
    for movement, counts in _volumes(line, period).items():
        for run in unlikely_zeros([count or None for count in counts], line.bin_minutes):
            if run.start > 0 and run.stop < len(counts):
                movements[run].append(movement)
    for run, names in movements.items():
        bins = period[run.start : run.stop]
        is_break = len(run) * line.bin_minutes >= BREAK_MINUTES and not any(each.total for each in bins)
        if not is_break:
            yield f"{_span(line, bins)} has zeros for {some(names)} between busy bins; check for an outage"


def _running_totals(line: Timeline, period: Sequence[Bin]) -> Iterator[str]:
    if len(period) < _FEWEST_RISING or any(a.total >= b.total for a, b in pairwise(period)):
        return
    if all(counts == sorted(counts) for counts in _volumes(line, period).values()):
        yield f"{_span(line, period)} has counts that only rise; if they are running totals, subtract them"


def _span(line: Timeline, bins: Sequence[Bin]) -> str:
    first, last = bins[0], bins[-1]
    day = f" on {first.day}" if first.day else ""
    return (
        f"{clock(first.minute)} to {clock(last.minute + line.bin_minutes)}{day} (from {first.interval.place})"
    )
