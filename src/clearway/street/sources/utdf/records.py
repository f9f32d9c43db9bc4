"""A UTDF file as its records, each of which knows its line, so that the file can be written back."""

import csv
import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from clearway.core.errors import InputError
from clearway.street.sources.text import read_text

MOST_BYTES = 50_000_000
SECTIONS = ("network", "nodes", "links", "lanes", "timeplans", "phases")
_LARGEST_NUMBER = 1e9


@dataclass
class Record:
    """One line. A record that the file lacks has no cells."""

    name: str
    node: str = ""
    line: int = 0
    cells: dict[str, str] = field(default_factory=dict)
    """Those that are not blank, by column."""

    def number(
        self, column: str, default: float = 0, lowest: float = 0, highest: float = _LARGEST_NUMBER
    ) -> float:
        """Synchro marks a value that it worked out itself with a star."""
        if column not in self.cells:
            return default
        try:
            value = float(self.cells[column].removeprefix("*"))
        except ValueError:
            value = math.nan
        if not lowest <= value <= highest:
            wanted = (
                f"from {lowest:g} to {highest:g}" if highest < _LARGEST_NUMBER else f"of {lowest:g} or more"
            )
            raise self.fault(column, f"is {self.cells[column][:40]!r}; it must be a number {wanted}")
        return value

    def whole(self, column: str, default: int = 0, lowest: int = 0, highest: int = 10**6) -> int:
        value = self.number(column, default, lowest, highest)
        if value % 1:
            raise self.fault(column, f"is {value:g}; it must be a whole number")
        return int(value)

    def fault(self, column: str, cause: str) -> InputError:
        place = "" if column == "DATA" else f" of {column}"
        if self.node:
            place += f" at node {self.node}"
        return InputError(f"line {self.line}: {self.name}{place} {cause}")


class Records:
    """One node's records in one section, by name."""

    def __init__(self) -> None:
        self.by_name: dict[str, Record] = {}

    def __getitem__(self, name: str) -> Record:
        return self.by_name.get(name.lower()) or Record(name)


class UtdfFile:
    def __init__(self, path: Path) -> None:
        if path.stat().st_size > MOST_BYTES:
            raise InputError(f"it is over the limit of {MOST_BYTES // 10**6} MB; export part of the model")
        self.lines = read_text(path).splitlines(keepends=True)
        self.sections: dict[str, dict[str, Records]] = {name: defaultdict(Records) for name in SECTIONS}
        self.columns: dict[str, list[str]] = {}
        heading = next((line for line in self.lines if "INTID" in line.upper()), "")
        self.separator = max(",;\t", key=heading.count)
        section = ""
        for number in range(1, len(self.lines) + 1):
            cells = [cell.strip() for cell in self.cells_of(number)]
            if cells and cells[0].startswith("["):
                section = cells[0].strip("[] ").lower()
            elif section in SECTIONS and any(cells):
                self._add(section, number, cells)
        for name in ("lanes", "timeplans", "phases"):
            if not self.sections[name]:
                raise InputError(
                    f"it has no records under [{name.title()}]; export the combined UTDF file from Synchro, "
                    "or give a file of volumes alone as --counts"
                )

    def cells_of(self, line: int) -> list[str]:
        try:
            return next(
                csv.reader([self.lines[line - 1]], delimiter=self.separator, skipinitialspace=True), []
            )
        except csv.Error as error:
            raise InputError(f"line {line}: {error}") from None

    def _add(self, section: str, line: int, cells: list[str]) -> None:
        capitals = [cell.upper() for cell in cells]
        if "RECORDNAME" in capitals or "INTID" in capitals:
            needed = {"network": ["RECORDNAME"], "nodes": ["INTID"]}.get(section, ["RECORDNAME", "INTID"])
            if missing := [each for each in needed if each not in capitals]:
                raise InputError(
                    f"line {line}: the heading of [{section.title()}] has no column {missing[0]}"
                )
            self.columns[section] = capitals
            return
        row = {
            column: cell for column, cell in zip(self.columns.get(section, ()), cells, strict=False) if cell
        }
        if self.separator == ";":  # as Excel saves it where numbers have a decimal comma
            row = {column: cell.replace(",", ".") for column, cell in row.items()}
        row = {
            column: re.sub(r"^(\d+)\.0+$", r"\1", cell) for column, cell in row.items()
        }  # node 2.0 is node 2
        name, node = row.pop("RECORDNAME", "node"), row.pop("INTID", "")
        if section not in self.columns or (not node and section != "network"):
            if section in self.columns and any(cells[1:]):
                raise InputError(f"line {line}: the record {name[:40]!r} has no INTID")
            return  # a title
        records = self.sections[section][node].by_name
        earlier = records.setdefault(name.lower(), Record(name, node, line, row))
        if earlier.cells != row:
            raise InputError(
                f"lines {earlier.line} and {line} give different values of {name} at node {node}"
            )
