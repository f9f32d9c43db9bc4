"""Whether an empty cell is a zero or a gap in the count."""

from collections.abc import Sequence

from clearway.street.sources.counts.cells import NoCount
from clearway.street.sources.counts.series import Series
from clearway.street.sources.counts.tally import Interval

# Random arrivals at this rate leave a bin empty twice in a thousand million times.
BUSY_BIN = 20  # vehicles


def fill_zeros(intervals: Sequence[Interval], vehicles: set[Series]) -> None:
    """For a file that never writes a zero, put one in each blank, unless it cannot be believed.

    That is so in a row with no counts at all, and between two busy bins of the same movement.
    The intervals are in order of time.
    """
    counted = [each for each in intervals if any(isinstance(count, int) for count in each.counts.values())]
    for series in vehicles:
        blanks: list[Interval] = []
        neighbours: list[int] = []  # the count before these blanks, if there is one
        for interval in counted:
            count = interval.counts.get(series)
            if count is NoCount.BLANK:
                blanks.append(interval)
            elif isinstance(count, int):
                _fill(blanks, series, [*neighbours, count])
                blanks, neighbours = [], [count]
        _fill(blanks, series, neighbours)


def _fill(blanks: list[Interval], series: Series, neighbours: list[int]) -> None:
    if blanks and min(neighbours, default=0) < BUSY_BIN:
        for interval in blanks:
            interval.counts[series] = 0
