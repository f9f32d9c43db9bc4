"""ADS-B points from a CSV file. It is read a part at a time, and only the points that are wanted are kept."""

import csv
import gzip
import re
import zlib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pandas as pd

from clearway.core.errors import InputError
from clearway.formats.tracks.atmosphere import FOOT

# The headings of each column, from the traffic library and from OpenSky. The first that a file has is used.
_HEADINGS = {
    "time": ("timestamp", "time", "time_position"),
    "latitude": ("latitude", "lat"),
    "longitude": ("longitude", "lon"),
    "altitude": ("altitude", "baroaltitude", "baro_altitude"),
    "aircraft": ("flight_id", "icao24", "callsign"),
    "callsign": ("callsign", "flight_id", "icao24"),
}
_IN_METRES = "baroaltitude", "baro_altitude"
_LIMITS = {"latitude": 90, "longitude": 180, "altitude": np.inf}
_ROWS_AT_ONCE = 50_000
_LINES_BEFORE_HEADINGS, _LONGEST_LINE = 20, 10_000
_IN_MILLISECONDS = 1e11  # a time since 1970 above this is not in seconds
_YEARS = 9e8, 4e9  # 1998 to 2096 in seconds since 1970. Another number, such as 090000, means something else
_OPEN_QUOTE = "has a quotation mark that is not closed"


class _Table(NamedTuple):
    separator: str
    line: int
    """Of the headings."""
    places: dict[str, int]
    in_metres: bool


def read_points(path: Path) -> Iterator[pd.DataFrame]:
    """Parts of the file, with the columns of `_HEADINGS`. Times are seconds since 1970, and altitudes feet.

    A row that lacks a time, a position or an altitude has NaN there.
    """
    with _opened(path) as file:
        table = _find_headings(file, path)
        file.seek(0)
        options = {"header": None, "dtype": str, "skip_blank_lines": False, "skipinitialspace": True}
        parts = pd.read_csv(
            file, sep=table.separator, skiprows=table.line - 1, chunksize=_ROWS_AT_ONCE, **options
        )
        for part in parts:
            part.index += table.line
            cells = pd.DataFrame({name: part[place].str.strip() for name, place in table.places.items()})
            # Where files were joined, the headings come again.
            is_heading = cells["latitude"].str.lower().isin(_HEADINGS["latitude"])
            yield _read_cells(cells[~is_heading].where(cells != ""), table, path)


@contextmanager
def _opened(path: Path) -> Iterator[IO[str]]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            is_wide = file.peek(2)[:2] in (BOM_UTF16_LE, BOM_UTF16_BE)  # Excel's "Unicode text"
            yield TextIOWrapper(file, "utf-16" if is_wide else "utf-8-sig", errors="replace")
    except pd.errors.ParserError as error:
        found = re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error))
        cause = f"line {found[2]} has {found[3]} cells, and there are {found[1]} headings" if found else error
        if found := re.search(r"EOF inside string starting at row (\d+)", str(error)):
            cause = f"line {int(found[1]) + 1} {_OPEN_QUOTE}"
        raise InputError(f"in {path.name}, {str(cause).strip()}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path.name}: {getattr(error, 'strerror', None) or error}") from None


def _find_headings(file: IO[str], path: Path) -> _Table:
    missing = list(_HEADINGS)
    for line, text in enumerate(
        islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _LINES_BEFORE_HEADINGS), 1
    ):
        for separator in ",;\t":
            cells = next(csv.reader([text.strip("\r\n")], delimiter=separator, skipinitialspace=True), [])
            headings = [each.strip().lower() for each in cells]
            found = {
                name: next(filter(headings.__contains__, known), None) for name, known in _HEADINGS.items()
            }
            missing = min(missing, [name for name in found if not found[name]], key=len)
            if not missing:
                places = {name: headings.index(heading or "") for name, heading in found.items()}
                return _Table(separator, line, places, found["altitude"] in _IN_METRES)
    raise InputError(
        f"{path.name} is not a CSV file of tracks: it has no column {' or '.join(_HEADINGS[missing[0]])}"
    )


def _read_cells(cells: pd.DataFrame, table: _Table, path: Path) -> pd.DataFrame:
    def numbers(name: str) -> pd.Series:
        text = cells[name] if table.separator == "," else cells[name].str.replace(",", ".")
        return pd.to_numeric(text, errors="coerce").astype(float)

    def refuse(name: str, is_wrong: pd.Series, wanted: str) -> None:
        if (is_wrong := is_wrong & cells[name].notna()).any():
            line = is_wrong.idxmax()
            raise InputError(
                f"in {path.name}, line {line} has the {name} {cells[name][line][:40]!r}; {wanted}"
            )

    points = pd.DataFrame({"aircraft": cells["aircraft"].str.upper(), "callsign": cells["callsign"]})
    for name in points:
        refuse(name, cells[name].str.contains("\n", regex=False, na=False), f"it {_OPEN_QUOTE}")
    for name in _LIMITS:
        points[name] = numbers(name)
    is_swapped = points["latitude"].abs().between(90, 180, "right") & (points["longitude"].abs() <= 90)
    refuse("latitude", is_swapped, "it should be from -90 to 90, so check that it is not the longitude")
    for name, limit in _LIMITS.items():
        wanted = (
            f"it should be a number from -{limit} to {limit}" if limit < np.inf else "it should be a number"
        )
        refuse(name, ~(np.isfinite(points[name]) & (points[name].abs() <= limit)), wanted)
    points["altitude"] /= FOOT if table.in_metres else 1
    seconds = numbers("time")
    text = cells["time"][seconds.isna()].str.removesuffix(" UTC")
    as_text = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    since_1970 = (as_text - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    points["time"] = seconds.where(seconds < _IN_MILLISECONDS, seconds / 1000).fillna(since_1970)
    is_a_time = points["time"].between(*_YEARS)
    refuse("time", ~is_a_time, "it should be like 2018-08-01 09:00:00, or seconds since 1970")
    return points
