"""New values for a UTDF file's cells. Every line that has none of them stays as it is."""

import csv
import io
from collections import defaultdict

from clearway.formats.utdf.records import UtdfFile


class Edits:
    def __init__(self, file: UtdfFile) -> None:
        self._file = file
        self._cells: dict[tuple[str, str, str], dict[str, str]] = defaultdict(dict)
        """By section, node and record, and then by column."""
        self._added_columns: dict[int, list[str]] = defaultdict(list)
        """By the line of their heading."""

    def set(self, section: str, node: str, name: str, column: str, value: float) -> None:
        """A cell, a record or a column that the file lacks is added."""
        record, value = self._file.sections[section][node][name], round(value, 3)
        if column not in record.cells or record.number(column, lowest=-1e6) != value:
            self._cells[section, node, record.name][column] = f"{value:g}".replace(
                ".", self._file.decimal_mark
            )

    def set_text(self, section: str, node: str, name: str, column: str, text: str) -> None:
        """With no text, the cell is left blank."""
        record = self._file.sections[section][node][name]
        if record.cells.get(column, "") != text:
            self._cells[section, node, record.name][column] = text

    def text(self) -> str:
        lines = dict(enumerate(self._file.lines, 1))
        added: dict[int, list[str]] = defaultdict(list)
        for (section, node, name), cells in self._cells.items():
            records = self._file.sections[section][node]
            for line in records[name].lines:
                lines[line] = self._row(self._file.cells_of(line), line, cells) + _ending(lines[line])
            if not records[name].lines:
                last = max(each.line for each in records.by_name.values())
                blanks = [""] * len(self._file.cells_of(last))
                added[last].append(self._row(blanks, last, {"RECORDNAME": name, "INTID": node} | cells))
        for line, columns in self._added_columns.items():
            names = self._file.cells_of(line)
            named = _without_last_blanks(names) + columns
            lines[line] = self._line(named + names[len(named) :]) + _ending(lines[line])
        for line, rows in added.items():
            together = _ending(self._file.lines[0]).join([lines[line].rstrip("\r\n"), *rows])
            lines[line] = together + _ending(lines[line])
        return "".join(lines.values())

    def _row(self, cells: list[str], line: int, changes: dict[str, str]) -> str:
        """The cells with some changed, under the heading that this line has."""
        heading = self._file.heading_of(line)
        for column, text in changes.items():
            if column not in (*heading.columns, *self._added_columns.get(heading.line, ())):
                self._added_columns[heading.line].append(column)
            place = [
                *_without_last_blanks(heading.columns),
                *self._added_columns.get(heading.line, ()),
            ].index(column)
            cells += [""] * (place + 1 - len(cells))
            cells[place] = text
        return self._line(cells)

    def _line(self, cells: list[str]) -> str:
        written = io.StringIO()
        csv.writer(written, delimiter=self._file.separator, lineterminator="").writerow(cells)
        return written.getvalue()


def _without_last_blanks(cells: list[str]) -> list[str]:
    """Excel pads every line to the length of the longest."""
    return cells[: max((place + 1 for place, cell in enumerate(cells) if cell.strip()), default=0)]


def _ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]
