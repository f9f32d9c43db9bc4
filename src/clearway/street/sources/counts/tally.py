"""The rows of any layout, gathered into one site's intervals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import itemgetter

from clearway.core.errors import InputError
from clearway.street.sources.counts.cells import MOST_VEHICLES, clean, quoted, some, vehicles, word
from clearway.street.sources.counts.clock import Stamp, read_stamp
from clearway.street.sources.counts.header import Header, Series
from clearway.street.sources.counts.names import BOUNDS, MOTOR, NOT_MOTOR, TOTAL, TURNS, U_TURN_OR_CROSSING
from clearway.street.sources.counts.sheets import Sheet

_SUMMARY = re.compile(r"total|\b(sum|peak|phf|average|percent)\b|%", re.I)

Columns = list[tuple[Series, int]]


@dataclass(slots=True)
class Interval:
    place: str  # of its first row, for messages
    counts: dict[Series, int | None] = field(default_factory=dict)
    repeat: str = ""  # the place of a row that counts something a second time


def tally(sheets: Sequence[Sheet], site: str | None) -> tuple[str | None, dict[Stamp, Interval]]:
    """The site as the file spells it, and its intervals."""
    reader = _Reader(site)
    for sheet in sheets:
        reader.read(sheet)
    names = [quoted(name) for name in reader.sites.values() if name]
    if not reader.sites:
        raise InputError("the file has a header but no rows of counts under it")
    if site is None and len(reader.sites) > 1:
        raise InputError(f"the file holds {len(reader.sites)} sites; choose with --site: {some(names)}")
    if reader.wanted not in reader.sites:
        fix = f"choose with --site: {some(names)}" if names else "it names none, so leave out --site"
        raise InputError(f"the file has no site {site!r}; {fix}")
    return reader.sites[reader.wanted] or None, reader.intervals


def _site_key(name: str) -> str:
    return re.sub(r"^(\d+)\.0+$", r"\1", clean(name).casefold())


class _Reader:
    def __init__(self, site: str | None) -> None:
        self.wanted = None if site is None else _site_key(site)
        self.sites: dict[str | None, str] = {}
        self.intervals: dict[Stamp, Interval] = {}
        self._site = self._date = ""  # the latest seen, which an empty or merged cell repeats

    def read(self, sheet: Sheet) -> None:
        header, width = sheet.header, len(sheet.header.cells)
        prefix = f"sheet {sheet.name!r}, line" if sheet.name else "line"
        self._site, self._date = sheet.name, ""
        # Rows get one more cell, always empty, for the roles that have no column.
        when, what = (
            itemgetter(*(header.roles.get(role, width) for role in roles))
            for roles in (("site", "date", "time"), ("class", "approach", "turn"))
        )
        # A year in the long form is a million rows, so each spelling is interpreted only once.
        known: dict[tuple[str, str, str], Columns] = {}
        latest, interval = None, None
        for line, row in sheet.rows:
            if len(row) != width:
                row = _fitted(row, width, f"{prefix} {line}")
            row.append("")
            if (key := when(row)) != latest or not key[2]:
                latest, interval = key, self._interval(header, row, key, f"{prefix} {line}")
            if interval is None:
                continue
            if (columns := known.get(label := what(row))) is None:
                columns = known[label] = _columns(header, label, f"{prefix} {line}")
            for series, k in columns:
                if series in interval.counts:
                    interval.repeat = interval.repeat or f"{prefix} {line}"
                try:
                    interval.counts[series] = vehicles(row[k])
                except ValueError:
                    raise InputError(
                        f"{prefix} {line}: {series[0]} is {quoted(row[k])}; a count is a whole number "
                        f"from 0 to {MOST_VEHICLES:,}, or * for no such movement"
                    ) from None

    def _interval(self, header: Header, row: list[str], key: Sequence[str], place: str) -> Interval | None:
        """Where a row's counts go; nowhere for a total, a note or another site."""
        site, day, time = map(clean, key)
        if "time" not in header.roles:
            day, time = "", day
        stamp = read_stamp(time)
        margin = "" if 0 in header.roles.values() else row[0]
        if any(TOTAL.fullmatch(word(cell)) for cell in (margin, site, day) if cell):
            return None
        if stamp is None:
            if _is_remark(header, row):
                return None
            raise InputError(f"{place}: {quoted(time)} is not a time; write it like 07:15, 0715 or 7:15 AM")
        if dated := read_stamp(day):  # a date may come with a time of midnight
            day = dated.date or day
        self._site, self._date = site or self._site, stamp.date or day or self._date
        name = _site_key(self._site)
        self.sites.setdefault(name, self._site)
        if self.wanted is None:
            self.wanted = name
        if name != self.wanted:
            return None
        return self.intervals.setdefault(Stamp(self._date, stamp.minute, stamp.offset), Interval(place))


def _fitted(row: list[str], width: int, place: str) -> list[str]:
    if any(cell.strip() for cell in row[width:]):
        raise InputError(
            f"{place} has {len(row)} cells under a header of {width}; look for a stray separator"
        )
    return row[:width] + [""] * (width - len(row))


def _is_remark(header: Header, row: list[str]) -> bool:
    """Whether a row without a time is blank, a note, a row of units, the header again or a summary."""
    columns = list(header.movements.values()) or [header.roles["volume"]]
    labels = [cell for k, cell in enumerate(row) if k not in columns]
    has_counts = any(re.match(r"-?\d", clean(row[k])) for k in columns)
    return not has_counts or any(map(_SUMMARY.search, labels))


def _columns(header: Header, label: Sequence[str], place: str) -> Columns:
    """The motor-vehicle counts in a row of this class, approach and turn."""
    kind, approach, turn = map(word, label)
    if NOT_MOTOR.search(kind) or TOTAL.fullmatch(kind):
        return []
    if "class" in header.roles and not MOTOR.fullmatch(kind):
        raise InputError(
            f"{place}: cannot tell whether class {quoted(label[0])} is a motor vehicle; "
            "name it Car, Truck, Bus, Motorcycle, Bicycle or Pedestrian"
        )
    if header.movements:
        return [((movement, own + kind), k) for (movement, own), k in header.movements.items()]
    if turn[:2] in BOUNDS:
        approach, turn = turn[:2], turn[2:]
    if any(map(TOTAL.fullmatch, (approach, turn))) or U_TURN_OR_CROSSING.fullmatch(turn):
        return []
    if NOT_MOTOR.search(turn):
        return []
    if turn not in TURNS:
        raise InputError(f"{place}: movement {quoted(label[2])} is none of left, thru, right and u-turn")
    return [((_bound(header, approach, place) + TURNS[turn], kind), header.roles["volume"])]


def _bound(header: Header, approach: str, place: str) -> str:
    if approach in BOUNDS:
        return BOUNDS[approach]
    if "approach" not in header.roles:
        raise InputError(f"{place} has a turn but no approach; add a column named approach")
    if f"from{approach}" not in BOUNDS:
        raise InputError(f"{place}: approach {quoted(approach)} is none of N, S, E, W, NB, SB, EB and WB")
    column = word(header.cells[header.roles["approach"]])
    if column in ("direction", "dir"):
        raise InputError(
            f"{place}: direction {approach.upper()} could be where traffic comes from or where it heads; "
            "name the column from or bound"
        )
    return f"{approach[0].upper()}B" if column == "bound" else BOUNDS[f"from{approach}"]
