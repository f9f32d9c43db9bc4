"""A CSV file or a workbook as rows of text, under a header."""

import csv
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from clearway.core.errors import InputError
from clearway.street.sources.counts.header import HEADER_WITHIN, Header, find_header

MOST_BYTES = 100_000_000
MOST_UNZIPPED_BYTES = 300_000_000
MOST_CELLS = 30_000_000


class Sheet(NamedTuple):
    name: str  # empty, unless the counts are on several sheets
    header: Header
    rows: Iterator[tuple[int, list[str]]]  # those under the header, with their line numbers


def read_sheets(path: Path) -> list[Sheet]:
    try:
        if (size := path.stat().st_size) > MOST_BYTES:
            raise InputError(_too_large(f"{path} is", size, MOST_BYTES))
        if not path.is_file():
            raise InputError(f"{path} is not a file; give a CSV or xlsx file of counts")
        if path.suffix.lower() in (".xls", ".xlsb", ".ods", ".pdf"):
            raise InputError(f"cannot read {path.suffix} files; save {path} as xlsx or CSV")
        sheets = _workbook(path) if path.suffix.lower() in (".xlsx", ".xlsm") else _text(path)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    if not sheets:
        raise InputError(
            f"{path} has no header in its first {HEADER_WITHIN} rows: it needs a time column, and either "
            "columns like NBL or n_appr_cars_l, or the columns approach, movement and volume"
        )
    return sheets


def _too_large(subject: str, size: int, limit: int) -> str:
    return (
        f"{subject} {size / 1e6:,.1f} MB, over the limit of {limit / 1e6:.0f} MB; export fewer sites or days"
    )


def _text(path: Path) -> list[Sheet]:
    try:
        lines = path.read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text; save it as "CSV UTF-8" or xlsx') from None
    for separator in ",;\t|":
        rows = _split(lines, separator)
        if header := find_header([cells for _, cells in islice(rows, HEADER_WITHIN)]):
            return [Sheet("", header, islice(_split(lines, separator), header.row + 1, None))]
    return []


def _split(lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            # A stray quote swallows the rows below it, which a line break in a note does not.
            if reader.line_num > line and any(cell.count(separator) > 4 for cell in cells):
                raise csv.Error
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(f"line {line}: a cell runs on and on; look for an unclosed quote") from None


def _workbook(path: Path) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = []
    try:
        _check_unzipped(path)
        with CalamineWorkbook.from_path(path) as book:
            for name in book.sheet_names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                if header := find_header([_texts(row) for row in rows[:HEADER_WITHIN]]):
                    below = map(_texts, rows[header.row + 1 :])
                    sheets.append(Sheet(name, header, enumerate(below, header.row + 2)))
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a readable workbook ({error}); save it as xlsx or CSV") from None
    return [sheets[0]._replace(name="")] if len(sheets) == 1 else sheets


def _check_unzipped(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if (size := sum(part.file_size for part in archive.infolist())) > MOST_UNZIPPED_BYTES:
            raise InputError(_too_large(f"{path} unzips to", size, MOST_UNZIPPED_BYTES))
        # A sheet is loaded as a full rectangle, so one stray cell far away costs gigabytes.
        for name in archive.namelist():
            with archive.open(name) as part:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', part.read(4096))
            if corner:
                columns = sum((letter - 64) * 26**k for k, letter in enumerate(corner[1][::-1]))
                if columns * int(corner[2]) > MOST_CELLS:
                    raise InputError(
                        f"a sheet of {path} reaches cell {(corner[1] + corner[2]).decode()}, over the limit "
                        f"of {MOST_CELLS:,} cells; delete the unused rows and columns"
                    )


def _texts(row: Sequence[object]) -> list[str]:
    return [cell if isinstance(cell, str) else _spelled(cell) for cell in row]


def _spelled(cell: object) -> str:
    if isinstance(cell, float):
        return str(cell).removesuffix(".0")
    if isinstance(cell, timedelta):
        return str(cell / timedelta(days=1))
    if isinstance(cell, datetime):  # times filled down a column drift by a few milliseconds
        return (cell + timedelta(seconds=0.5)).isoformat(timespec="seconds")
    return str(getattr(cell, "value", cell))  # an error cell's value is its text, like #REF!
