"""Choosing the hour, and making sure that no gap spoils the choice."""

from itertools import pairwise

from clearway.core.errors import InputError
from clearway.street.sources.counts.cells import some
from clearway.street.sources.counts.clock import clock, read_stamp
from clearway.street.sources.counts.hour import MOVEMENTS, Hour
from clearway.street.sources.counts.timeline import Bin, Timeline

BREAK_MINUTES = 120  # so long without rows is a break between count periods, not a gap
GAP_MARGIN = 1.25  # a missing bin may have been this much busier than any within an hour of it


def choose_hour(line: Timeline, site: str | None, start: str | None) -> Hour:
    """The busiest hour, or the busiest that begins at `start`. The earliest wins a tie."""
    starts = line.starts if start is None else _starting_at(line, start)
    known = {time: each.total for time, each in line.bins.items() if not each.flaw}
    totals = _hour_totals(line, known, starts)
    if not totals:
        hour = "whole hour of counts" if start is None else f"whole hour from --start {start}"
        fix = "add the missing counts" + (", or choose another --start" if start else "")
        missing = next(time for time in _hour(line, starts[0]) if time not in known)
        raise InputError(f"the file has no {hour}: {_gap(line, missing)}; {fix}")
    best = max(totals, key=totals.__getitem__)

    guesses = _guesses(line, known)
    rivals = starts if start else sorted({*starts, *(time for time in guesses if time < starts[-1])})
    for time, total in _hour_totals(line, known | guesses, rivals if guesses else []).items():
        if total > totals[best]:
            missing = next(each for each in _hour(line, time) if each in guesses)
            day = line.bins[best].day
            raise InputError(
                f"{_gap(line, missing)}, which could hide the peak; fill the gap, or take the busiest whole "
                f"hour with {f'--day {day} ' if day else ''}--start {clock(line.bins[best].minute)}"
            )

    hour_bins = [line.bins[time] for time in _hour(line, best)]
    return Hour(
        site=site,
        day=str(hour_bins[0].day) if hour_bins[0].day else None,
        start=clock(hour_bins[0].minute),
        bin_minutes=line.bin_minutes,
        bins={movement: tuple(_count(each, movement) for each in hour_bins) for movement in MOVEMENTS},
        absent=line.absent,
    )


def _count(each: Bin, movement: str) -> int:
    return sum(n or 0 for series, n in each.interval.counts.items() if series[0] == movement)


def _hour(line: Timeline, start: int) -> range:
    return range(start, start + 60, line.bin_minutes)


def _hour_totals(line: Timeline, totals: dict[int, int], starts: list[int]) -> dict[int, int]:
    """The vehicles in each hour that has all its bins."""
    hours = {}
    for start in starts:
        try:
            hours[start] = sum(map(totals.__getitem__, _hour(line, start)))
        except KeyError:
            continue
    return hours


def _starting_at(line: Timeline, start: str) -> list[int]:
    stamp = read_stamp(start)
    if stamp is None or stamp.date or len(start) < 3:
        raise InputError(f"--start must be a time like 16:00, not {start!r}")
    if starts := [time for time in line.starts if line.bins[time].minute == stamp.minute]:
        return starts
    times = sorted({clock(line.bins[time].minute) for time in line.starts})
    raise InputError(f"no counts begin at {clock(stamp.minute)}; choose --start from {some(times)}")


def _guesses(line: Timeline, known: dict[int, int]) -> dict[int, int]:
    """A high estimate for each bin that is missing or flawed."""
    step = line.bin_minutes
    missing = [time for time in line.bins if time not in known]
    for earlier, later in pairwise(line.bins):
        if later - earlier - step < BREAK_MINUTES:
            missing += range(earlier + step, later, step)
    guesses, busiest = {}, max(known.values())
    for time in missing:
        near = [line.bins[each].total for each in range(time - 60, time + 61, step) if each in line.bins]
        # Deep in a run of empty rows, the traffic could have been as heavy as any.
        lost = not any(near) and not any(each in known for each in range(time - 60, time + 61, step))
        guesses[time] = round(GAP_MARGIN * (busiest if lost else max(near)))
    return guesses


def _gap(line: Timeline, time: int) -> str:
    if time in line.bins:
        return f"{line.bins[time].flaw} at {clock(line.bins[time].minute)}"
    earlier = max(each for each in line.bins if each < time)
    before = line.bins[earlier]
    return f"there is no row for {clock(before.minute + time - earlier)} after {before.interval.place}"
