"""One site's intervals in order of time, on the day asked for."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from clearway.core.errors import InputError
from clearway.street.sources.counts.cells import some
from clearway.street.sources.counts.clock import DAY, DateOrder, Stamp, clock, read_dates
from clearway.street.sources.counts.hour import MOVEMENTS
from clearway.street.sources.counts.tally import Interval

BIN_MINUTES = (1, 5, 10, 15)


class Bin(NamedTuple):
    day: date | None
    minute: int  # of the day
    interval: Interval
    total: int
    flaw: str  # why its counts are not whole, if they are not


@dataclass(frozen=True)
class Timeline:
    bins: dict[int, Bin]  # by elapsed minutes, in order
    bin_minutes: int
    starts: list[int]  # the bins of the day asked for; the rest let an hour run past midnight
    absent: frozenset[str]


def lay_out(intervals: Mapping[Stamp, Interval], day: str | None, order: DateOrder | None) -> Timeline:
    counted = {series for each in intervals.values() for series, n in each.counts.items() if n is not None}
    if not counted:
        raise InputError("the file has no counts of motor vehicles that turn left, go through or turn right")
    places = {stamp.date: each.place for stamp, each in reversed(list(intervals.items()))}
    if "" in places and len(places) > 1:
        raise InputError(f"{places['']} has no date, though other rows have; fill it in")
    dates = read_dates({text: place for text, place in reversed(places.items()) if text}, order)
    days = _days(set(dates.values()), day, order)

    bins: dict[int, Bin] = {}
    for stamp, interval in intervals.items():
        on = dates.get(stamp.date)
        if on and on not in days and (stamp.minute >= 60 or on - date.resolution not in days):
            continue
        time = (on.toordinal() if on else 0) * DAY + stamp.minute - stamp.offset
        counts = interval.counts
        flaw = ""
        if None in counts.values():
            empty = [series[0] for series, n in counts.items() if n is None and series in counted]
            flaw = f"{interval.place} has no count for {empty[0]}" if empty else ""
        if repeat := interval.repeat or (bins[time].interval.place if time in bins else ""):
            flaw = f"{repeat} and {interval.place} both count {clock(stamp.minute)}"
            if not _clocks_go_back(on, stamp.minute):
                raise InputError(f"{flaw}; remove the duplicate, or add a column for the site, date or class")
        bins[time] = Bin(on, stamp.minute, interval, sum(filter(None, counts.values())), flaw)

    bins = dict(sorted(bins.items()))
    starts = [time for time, each in bins.items() if not each.day or each.day in days]
    absent = frozenset(MOVEMENTS) - {movement for movement, _ in counted}
    return Timeline(bins, _bin_minutes(bins), starts, absent)


def _days(found: set[date], day: str | None, order: DateOrder | None) -> set[date]:
    if (day or "").lower() == "all" or (day is None and len(found) < 2):
        return found
    if not found:
        raise InputError("the file has no dates; leave out --day")
    choices = f"choose with --day: {some([str(each) for each in sorted(found)])}, or all for the busiest hour"
    if day is None:
        raise InputError(f"the file holds {len(found)} days; {choices}")
    if (wanted := read_dates({day: "--day"}, order)[day]) not in found:
        raise InputError(f"the file has no counts on {wanted}; {choices}")
    return {wanted}


def _clocks_go_back(day: date | None, minute: int) -> bool:
    """Whether summer time could end now, which repeats an hour in a year of local times."""
    return day is not None and day.month in (4, 10, 11) and day.isoweekday() == 7 and 60 <= minute < 180


def _bin_minutes(bins: dict[int, Bin]) -> int:
    steps = Counter(later - earlier for earlier, later in pairwise(bins))
    if not steps:
        raise InputError("the file counts only one interval; a whole hour is needed")
    step = min(steps, key=lambda each: (-steps[each], each))
    if step not in BIN_MINUTES:
        raise InputError(f"the counts are {step} minutes apart; bins must be of 1, 5, 10 or 15 minutes")
    for earlier, later in pairwise(bins):
        if (later - earlier) % step:
            raise InputError(
                f"{bins[later].interval.place}: {clock(bins[later].minute)} is out of step with the other "
                f"{step}-minute bins; correct the time, or use one length of bin"
            )
    return step
