"""Building tables of records, and the records that signals and traffic both use."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np

from clearway.core.compile import Array, record
from clearway.roads.settings import FORECAST_BINS

NONE = -1  # in place of a row of a table
NEVER = 1e9  # a time
Row = dict[str, Any]
# For rows in compiled code. An unsigned index is not checked for wrapping. A signed one may be NONE, and a
# rule that is always given the same type is compiled once.
signed, unsigned = cast(Callable[[Any], int], np.int64), cast(Callable[[Any], int], np.uint32)


def fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


def rows_of(name: str) -> list[tuple[str, Any]]:
    """The fields that point at rows `first_name` to `last_name - 1` of another table."""
    return fields(np.uint32, f"first_{name} last_{name}")


def table(dtype: np.dtype[Any], rows: Sequence[Mapping[str, Any]]) -> Array:
    """Fields that a row leaves out are zero."""
    names = dtype.names or ()
    return np.array([tuple(row.get(name, 0) for name in names) for row in rows], dtype)


def append(rows: list[Any], name: str, more: Iterable[Any]) -> Row:
    """Add to a table, and return the fields that point at what was added."""
    first = len(rows)
    rows += more
    return {f"first_{name}": first, f"last_{name}": len(rows)}


# What the detectors of one incoming lane report. A junction's zones are rows j * width to j * width + lanes.
ZONE = record(
    *fields(np.float32, "stopped moving urgent"),  # vehicles within range, and the emergency ones
    ("near", np.float32),  # those that are moving, and about to reach the stop line
    ("present", np.float32),  # those on the presence detector at the stop line
    ("queue", np.float32),  # all who queue for this lane, however far back
    ("forecast", np.float32, (FORECAST_BINS,)),
)
# What a loop of a SUMO program reports, and when its controller last gave it a green.
LOOP_STATE = record(("occupied", np.bool_), *fields(np.float64, "occupied_since last_detection last_served"))
# The pedestrians of one crossing.
WALKERS = record(
    *fields(np.int32, "on_kerb next_arrival"),
    ("ends", np.int32),  # those at which someone waits, as bits
    ("coming_rate", np.float64),  # the chance that one comes at random in a second
)
