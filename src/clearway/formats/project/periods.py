"""A project's periods, or the stretches of the day that take their place, and the count for each."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from clearway.core.errors import InputError
from clearway.formats.counts import load_counts
from clearway.formats.counts.clock import DAY, read_stamp
from clearway.formats.counts.hour import Hour
from clearway.formats.counts.junction import peak_of
from clearway.formats.counts.peak import PERIODS, Counts
from clearway.formats.counts.schedule import Schedule, Stretch, propose_schedule
from clearway.formats.project.faults import FaultError, within
from clearway.formats.project.schema import JunctionTable, PeriodTable


class Period(NamedTuple):
    name: str
    own: str
    """The period of the file that it takes its keys from."""
    stretch: Stretch | None = None
    has_own_hour: bool = True
    """False for a stretch that is only the nearest to the hour of `own`, and so takes none of its trips."""

    def table_at(self, junction: JunctionTable) -> PeriodTable:
        table = junction.in_period(self.own)
        if not self.stretch:
            return table
        if not self.has_own_hour:
            banned = {name: bins for name, bins in table.volumes.items() if not any(bins)}
            table = PeriodTable(volumes=banned, heavy=table.heavy, pedestrians=table.pedestrians)
        return table.model_copy(update={"start": self.stretch.busiest_from, "counts": None})


@contextmanager
def _options_as_keys() -> Iterator[None]:
    """A message about counts names options, such as --date-order. In a project, those are keys."""
    try:
        yield
    except InputError as error:
        options = r"--(site|day|date-order|add-repeats|start)\b"
        cause = re.sub(options, lambda option: f"`{option[1].replace('-', '_')}`", str(error))
        raise InputError(cause) from None


class CountFiles:
    """Reads each file once, and finds each of its hours once."""

    def __init__(self, find: Callable[[str], Path]) -> None:
        """`find` gives the place of a count file that the project names."""
        self._find = find
        self._counts: dict[tuple[object, ...], Counts] = {}
        self._doubts: dict[Counts, list[str]] = {}
        self._hours: dict[tuple[Counts, str | None, str], Hour] = {}
        self.paths: list[Path] = []

    def load(self, table: JunctionTable, name: str) -> Counts:
        path = self._find(name)
        options = table.site, table.day, table.date_order
        key = path, *options, table.add_repeats
        if key not in self._counts:
            with _options_as_keys():
                self._counts[key] = counts = load_counts(path, *options, add_repeats=table.add_repeats)
            self._doubts[counts] = [f"in {name}, {each}" for each in counts.doubts]
            self.paths.append(path)
        return self._counts[key]

    @property
    def doubts(self) -> list[str]:
        return [doubt for each in self._doubts.values() for doubt in each]

    def hour(self, table: JunctionTable, period: Period) -> Hour | None:
        given = period.table_at(table)
        if not (name := given.counts or table.counts):
            return None
        counts = self.load(table, name)
        key = counts, given.start, period.own
        if not given.start and period.own.upper() not in PERIODS:
            raise InputError(
                f'the period {period.own} needs the time at which its hour starts, like start = "12:00"; '
                "only AM and PM are found in the counts by their names"
            )
        if key not in self._hours:
            with _options_as_keys():
                self._hours[key] = counts.hour(given.start) if given.start else peak_of(counts, period.own)
        return self._hours[key]


def schedule_of(junctions: Sequence[JunctionTable], files: CountFiles) -> Schedule:
    counts, minutes = [], []
    for k, table in enumerate(junctions):
        with within(("junction", k, "counts")):
            if not table.counts:
                raise InputError(
                    f"--time-of-day needs a long count at every junction, and {table.name} has none"
                )
            counts.append(files.load(table, table.counts))
            minutes.append(len(counts[-1].whole_bins()) * counts[-1].bin_minutes)
    shortest = minutes.index(min(minutes))
    with within(("junction", shortest, "counts")):
        return propose_schedule(counts)


def stretches_as_periods(
    schedule: Schedule, own_periods: Iterable[str], junctions: Sequence[JunctionTable], files: CountFiles
) -> list[Period]:
    """Each goes with the period whose hour is in it or nearest to it, and then to its busiest hour."""
    middles = {
        name: middle for name in own_periods if (middle := _middle(name, junctions, files)) is not None
    }
    if not middles:
        cause = '--time-of-day needs to know the hour of a period; give one its start, like start = "07:30"'
        raise FaultError(("junction", 0, "period"), cause)
    periods = []
    for stretch in schedule.stretches.values():
        busiest = _minute(stretch.busiest_from) + 30
        away, _, nearest = min(
            (_minutes_outside(stretch, middle), _minutes_apart(busiest, middle), name)
            for name, middle in middles.items()
        )
        periods.append(Period(stretch.name, nearest, stretch, has_own_hour=not away))
    return periods


def _middle(name: str, junctions: Sequence[JunctionTable], files: CountFiles) -> int | None:
    """Of a period's hour, at the first junction where that is known."""
    for table in junctions:
        with suppress(InputError):
            if hour := files.hour(table, Period(name, name)):
                return _minute(hour.start) + 30
    return None


def _minute(time: str) -> int:
    stamp = read_stamp(time)
    assert stamp
    return stamp.minute


def _minutes_apart(one: int, other: int) -> int:
    return min((one - other) % DAY, (other - one) % DAY)


def _minutes_outside(stretch: Stretch, minute: int) -> int:
    if (minute - stretch.start) % DAY < stretch.end - stretch.start:
        return 0
    return min(_minutes_apart(minute, stretch.start), _minutes_apart(minute, stretch.end - 1))
