"""Times with no AM or PM that were read off a 12-hour clock."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

from clearway.core.errors import InputError
from clearway.formats.counts.clock import NOON, Notation, clock
from clearway.formats.counts.rows import Row

EARLIEST_MORNING = 5 * 60  # a count that seems to begin before this is as likely to be in the afternoon
LATEST_AFTERNOON = 7 * 60  # after a break, a time from this on is as likely to be the morning again


def on_24_hour_clock(rows: Iterable[Row]) -> Iterator[Row]:
    """One site's rows, with each time moved to the half of the day that it means."""
    rows = iter(rows)
    # Until a time such as 13:00 or 1:00 PM shows how the file writes them, all its times are in doubt.
    doubtful: list[Row] = []
    for row in rows:
        if row.stamp.notation in (Notation.HOURS_24, Notation.AM_PM):
            yield from _as_written(chain(doubtful, [row], rows))
            return
        doubtful.append(row)
    passes = defaultdict(list)
    for row in doubtful:
        passes[row.stamp.date or row.titles.date, row.titles.users].append(row)
    for each in passes.values():
        _settle_by_order(each)
    yield from doubtful


def _as_written(rows: Iterable[Row]) -> Iterator[Row]:
    """Times stand, except that one with no AM or PM may carry on from one that has it: 4:00 PM, 4:15."""
    latest = None
    for row in rows:
        stamp = row.stamp
        if stamp.notation is Notation.AM_PM:
            latest = stamp
        elif latest and stamp.date == latest.date and stamp.notation is not Notation.HOURS_24:
            if _moves_to_afternoon(latest.minute, stamp.minute):
                row.stamp = stamp._replace(minute=stamp.minute + NOON)
            latest = row.stamp
        yield row


def _moves_to_afternoon(previous: int, minute: int) -> bool:
    """Whether a time on the dial that follows `previous` is in the afternoon."""
    if not minute < previous <= minute + NOON:
        return False
    return minute + NOON - previous <= 60 or minute < LATEST_AFTERNOON


def _settle_by_order(rows: Sequence[Row]) -> None:
    """Settle one day's rows, or refuse them if neither their order nor a title tells AM from PM."""
    if (noon := _first_after_noon(rows)) is not None:
        for k, row in enumerate(rows):
            minute = _on_dial(row) + row.stamp.is_end + (NOON if k >= noon else 0)
            row.stamp = row.stamp._replace(minute=minute)
        return
    # A leading zero suggests a 24-hour clock, but some 12-hour printouts have one too.
    goes_back_from_noon = any(a.stamp.minute >= NOON > b.stamp.minute for a, b in pairwise(rows))
    for row in _too_early(rows):
        if row.stamp.notation is Notation.BARE or goes_back_from_noon:
            time = clock(row.stamp.minute).removeprefix("0")
            raise InputError(
                f"{row.place}: {time} could be AM or PM, and the order of the rows does not tell; "
                f"write it like {time} PM or {clock(row.stamp.minute + NOON)}"
            )


def _on_dial(row: Row) -> int:
    """Minutes past 12 of a moment in the bin. One that ends at 12:00 belongs with those before it."""
    return (row.stamp.minute - row.stamp.is_end) % NOON


def _too_early(rows: Sequence[Row]) -> Sequence[Row]:
    """The rows at times when nobody would count, if they were in the morning."""
    if max(row.stamp.minute for row in rows) <= LATEST_AFTERNOON:
        return rows
    return [row for row in rows if row.stamp.minute < EARLIEST_MORNING]


def _first_after_noon(rows: Sequence[Row]) -> int | None:
    """Rows run forward in time, so noon is where the hands pass 12. None if that cannot be seen."""
    dial = [_on_dial(row) for row in rows]
    steps_back = [k for k in range(1, len(rows)) if dial[k] < dial[k - 1]]
    if not steps_back:
        starts_at_noon = dial[0] < 60 and rows[0].stamp.minute >= NOON  # an end at 1:00 does not tell
        return 0 if starts_at_noon or (rows[0].titles.afternoon and _too_early(rows)) else None
    if len(steps_back) > 1 or 60 <= rows[0].stamp.minute < EARLIEST_MORNING:
        return None
    # One row out of place, or a second copy of the morning, is no afternoon.
    k = steps_back[0]
    carries_on = dial[k] + NOON - dial[k - 1] <= 60
    after_a_break = dial[k] < LATEST_AFTERNOON and dial[k] <= dial[0] - 60
    says_so = rows[k].titles.afternoon and not rows[0].titles.afternoon
    return k if carries_on or after_a_break or says_so else None
