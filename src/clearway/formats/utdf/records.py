"""A UTDF file as its records, each of which knows its line, so that the file can be written back."""

import csv
import math
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from clearway.core.errors import InputError
from clearway.formats.text import read_text

MOST_BYTES = 50_000_000
SECTIONS = ("network", "nodes", "links", "lanes", "timeplans", "phases")
SIGNALISED, EXTERNAL, BEND, UNSIGNALISED, ROUNDABOUT = range(5)  # of a node's TYPE
_LARGEST_NUMBER = 1e9
_DECIMAL_COMMA = re.compile(r"(?![1-9]\d{0,2},\d{3}$)\*?-?\d+,\d+")  # 1,200 is ambiguous, so it is no number
_NO_FRACTION = re.compile(r"(\*?-?\d+)\.0+")


class Heading(NamedTuple):
    """The line that names the columns of the records under it."""

    line: int
    columns: list[str]
    """In capitals."""


@dataclass
class Record:
    """One line. A record that the file lacks has no cells."""

    name: str
    node: str = ""
    lines: list[int] = field(default_factory=list)
    """Several, if the file repeats it."""
    cells: dict[str, str] = field(default_factory=dict)
    """Those that are not blank, by column."""

    @property
    def line(self) -> int:
        return self.lines[0]

    def number(
        self, column: str, default: float = 0, lowest: float = 0, highest: float = _LARGEST_NUMBER
    ) -> float:
        """A star marks a value that overrides the one that Synchro would work out."""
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
        line = f"line {self.line}: " if self.lines else ""
        return InputError(f"{line}{self.name}{place} {cause}")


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
        self.other_sections: list[str] = []
        self.decimal_mark = "."
        self._latest_headings: dict[str, Heading] = {}  # by section
        self._headings: dict[int, Heading] = {}  # by the line of a record
        heading = next((line for line in self.lines if "INTID" in line.upper()), "")
        self.separator = max(",;\t", key=heading.count)
        section = ""
        for number in range(1, len(self.lines) + 1):
            cells = [" ".join(cell.split()) for cell in self.cells_of(number)]
            if cells and cells[0].startswith("["):
                section = cells[0].strip("[] ").lower()
                if section not in SECTIONS:
                    self.other_sections.append(cells[0])
            elif section in SECTIONS and any(cells):
                self._add(section, number, cells)
        for name in ("lanes", "timeplans", "phases"):
            if not self.sections[name]:
                raise InputError(
                    f"it has no records under [{name.title()}]; export the combined UTDF file from Synchro, "
                    "or give a file of volumes alone as --counts"
                )

    def records(self, section: str, node: str) -> Records:
        return self.sections[section].get(node) or Records()

    def node_type(self, node: str) -> int | None:
        row = self.records("nodes", node)["node"]
        return row.whole("TYPE", highest=ROUNDABOUT) if "TYPE" in row.cells else None

    def heading_of(self, line: int) -> Heading:
        return self._headings[line]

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
            self._latest_headings[section] = Heading(line, capitals)
            return
        self._headings[line] = self._latest_headings.get(section, Heading(0, []))
        heading = self._headings[line].columns
        row = {column: self._plain(cell) for column, cell in zip(heading, cells, strict=False) if cell}
        name, node = row.pop("RECORDNAME", "node"), row.pop("INTID", "")
        if not heading or (not node and section != "network"):
            if heading and any(cells[1:]):
                raise InputError(f"line {line}: the record {name[:40]!r} has no INTID")
            return  # a title
        records = self.sections[section][node].by_name
        earlier = records.setdefault(name.lower(), Record(name, node, [], row))
        earlier.lines.append(line)
        if earlier.cells != row:
            raise InputError(
                f"lines {earlier.line} and {line} give different values of {name} at node {node}"
            )

    def _plain(self, cell: str) -> str:
        """Excel saves a decimal comma in some countries, and a data frame saves node 2 as 2.0."""
        if self.separator != "," and _DECIMAL_COMMA.fullmatch(cell):
            self.decimal_mark, cell = ",", cell.replace(",", ".")
        whole = _NO_FRACTION.fullmatch(cell)
        return whole[1] if whole else cell
