"""Turning counts: from a file as people save it to the hour to study."""

from pathlib import Path

from clearway.street.sources.counts.clock import DateOrder
from clearway.street.sources.counts.hour import MOVEMENTS, Hour
from clearway.street.sources.counts.peak import choose_hour
from clearway.street.sources.counts.sheets import read_sheets
from clearway.street.sources.counts.tally import tally
from clearway.street.sources.counts.timeline import lay_out

__all__ = ["MOVEMENTS", "Hour", "read_counts"]


def read_counts(
    path: Path,
    site: str | None = None,
    day: str | None = None,
    start: str | None = None,
    date_order: DateOrder | None = None,
) -> Hour:
    """The motor vehicles of a CSV or xlsx file's peak hour, or of the hour from `start` (HH:MM).

    A file of several sites needs `site`, and one of several days needs `day`: a date, or "all".
    Whatever could be read in two ways raises `InputError`.
    """
    site, intervals = tally(read_sheets(Path(path)), site)
    return choose_hour(lay_out(intervals, day, date_order), site, start)
