"""A comparison as the tables, data and figure of a paper."""

import json
import logging
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from clearway.comparison.curves import draw_curves
from clearway.comparison.results import Comparison
from clearway.comparison.typeset import Cell, Sheet, latex_comments, markdown_list
from clearway.core.extras import how_to_install, installed
from clearway.core.files import check_writable, make_folder, write_whole
from clearway.core.spreadsheets import csv_table
from clearway.core.task import Column
from clearway.evaluate.table import as_text, title

FILES = (
    *("results.md", "results.tex", "results.csv", "results.json", "tests.csv", "episodes.csv"),
    *("junctions.md", "junctions.tex", "junctions.csv", "curves.png", "curves.pdf", "curves.csv"),
)
_SPREAD = (
    "Each figure is the mean over a method's training runs. "
    "With several runs, \N{PLUS-MINUS SIGN} gives their standard deviation."
)
_MARKS = (
    "The best is bold. \N{DAGGER} marks those that are not clearly worse than the best (p of 0.05 or more). "
    "The test allows for variation between runs and between episodes, with Holm's correction."
)
_NO_RESULT = "n/a"


class Paper(Comparison):
    """Prints as a table for each column that is shown."""

    def to_dict(self) -> dict[str, Any]:
        """What `clearway compare --json` prints."""
        scenarios = {
            name: {
                "settings": each.config.model_dump(mode="json"),
                **self.task.provenance(each.config),
                "seed0": int(each.seeds[0]),
                "seeds": len(each.seeds),
                "runs": {method: list(entry.runs) for method, entry in each.entries.items()},
            }
            for name, each in self.scenarios.items()
        }
        return {
            "task": self.task.name,
            "id": self.task.id,
            "clearway": version("clearway"),
            "scenarios": scenarios,
            "rows": self.rows,
            "tests": self.tests,
            "junctions": self.junctions,
            "notes": [*self._caveats(), *self._notes()],
            "rejected": self.rejected,
        }

    def to_markdown(self) -> str:
        return "\n".join([*(each.markdown() for each in self._sheets()), markdown_list(self._notes())])

    def to_latex(self) -> str:
        return _latex_file(self._sheets(), self._notes())

    def write(self, folder: str | Path) -> list[Path]:
        """Write each of `FILES` that there is anything for, and return their paths."""
        texts = {
            "results.md": self.to_markdown(),
            "results.tex": self.to_latex(),
            "results.json": json.dumps(self.to_dict(), indent=2),
        }
        tables = {"results.csv": self.rows, "tests.csv": self.tests, "episodes.csv": list(self.episodes())}
        if sheets := self._junction_sheets():
            texts["junctions.md"] = "\n".join(each.markdown() for each in sheets)
            texts["junctions.tex"] = _latex_file(sheets, ())
            tables["junctions.csv"] = self.junctions
        contents = {name: text.encode() for name, text in texts.items() if text}
        contents |= {name: csv_table(rows) for name, rows in tables.items() if rows}
        if panels := self.curves():
            contents["curves.csv"] = csv_table(self._curve_rows())
            if installed("plots"):
                contents |= {f"curves.{kind}": draw_curves(panels, kind) for kind in ("png", "pdf")}
            else:
                logging.getLogger("clearway").warning(
                    how_to_install("plots", "drawing curves.png and curves.pdf")
                )
        prepare_folder(Path(folder))
        for name, content in contents.items():
            write_whole(Path(folder, name), content)
        return [Path(folder, name) for name in contents]

    def __rich__(self) -> RenderableType:
        sheets = [part for each in self._sheets() for part in (each, Text())]
        remarks = map(Text, [*self._caveats(), *self._notes()])
        return Group(*sheets, Text(f"{_SPREAD}\n{_MARKS}", "dim"), *remarks)

    def __repr__(self) -> str:
        return as_text(self)

    def _sheets(self) -> list[Sheet]:
        headings, sheets = ["Method", "Runs", *self.scenarios], []
        for column in self.shown:
            rows = [
                [
                    self._name(method),
                    self._runs(method),
                    *(self._cell(s, method, column) for s in self.scenarios),
                ]
                for method in self.methods
            ]
            caption = f"{_SPREAD} {_MARKS}" if column.better or column.wanted else _SPREAD
            caption = " ".join([caption, *self._caveats()])
            sheets.append(Sheet(f"{column.name} on {self.task.id}", headings, rows, caption))
        return sheets

    def _caveats(self) -> list[str]:
        """They go in each caption, so that they stay with a table that is copied."""
        found = (text for each in self.scenarios.values() for text in self.task.caveats(each.config))
        return list(dict.fromkeys(found))

    def _name(self, method: str) -> Cell:
        entries = (each.entries[method] for each in self.scenarios.values() if method in each.entries)
        return Cell(f"{method} (with hooks)" if any(each.hooked for each in entries) else method)

    def _runs(self, method: str) -> Cell:
        counts = [
            len(each.entries[method].runs) for each in self.scenarios.values() if method in each.entries
        ]
        fewest, most = min(counts, default=0), max(counts, default=0)
        return Cell(str(most) if fewest == most else f"{fewest} to {most}")

    def _cell(self, scenario: str, method: str, column: Column) -> Cell:
        row, best = self.row(scenario, method, column.name), self.best(scenario, column)
        if row is None:
            return Cell(_NO_RESULT)
        text = _figure(row, max(column.decimals, 1 if row["runs"] > 1 else 0))
        if method in best:
            return Cell(text, "best")
        if not best or self.scenarios[scenario].entries[method].clairvoyant:
            return Cell(text)
        return Cell(text, None if self.test(scenario, method, best[0], column.name)["differs"] else "close")

    def _junction_sheets(self) -> list[Sheet]:
        """Of delay, with a row per junction."""
        sheets = []
        for name, scenario in self.scenarios.items():
            cells = {
                (row["junction"], row["method"]): Cell(_figure(row, 1))
                for row in self.junctions
                if (row["scenario"], row["column"]) == (name, "delay")
            }
            rows = [
                [Cell(junction), *(cells.get((junction, m), Cell(_NO_RESULT)) for m in scenario.entries)]
                for junction in dict.fromkeys(junction for junction, _ in cells)
            ]
            if rows:
                heading = f"Seconds of delay per vehicle at each junction of {name}"
                sheets.append(Sheet(heading, ["Junction", *scenario.entries], rows, _SPREAD))
        return sheets

    def _curve_rows(self) -> list[dict[str, Any]]:
        return [
            {"scenario": scenario, "method": method, "column": column.name, "runs": len(curve.values)}
            | {"steps": float(steps), "mean": float(curve.values[:, k].mean())}
            | {"sd": None if curve.spread is None else float(curve.spread[k])}
            for (scenario, column), curves in self.curves().items()
            for method, curve in curves.items()
            for k, steps in enumerate(curve.steps)
        ]

    def _notes(self) -> list[str]:
        notes = [f"{name} is {title(self.task, s.config, s.seeds)}." for name, s in self.scenarios.items()]
        for method in self.methods:
            where: dict[str, list[str]] = {}
            for name, scenario in self.scenarios.items():
                if method in scenario.failures:
                    where.setdefault(f"It has no result: {scenario.failures[method]}", []).append(name)
                if method in scenario.entries:
                    for note in scenario.entries[method].notes:
                        where.setdefault(note, []).append(name)
            for note, names in where.items():
                some = f" on {', '.join(names)}" if len(names) < len(self.scenarios) else ""
                notes.append(f"{method}{some}: {note}")
        return notes


def prepare_folder(folder: Path) -> None:
    """Refuse a bad folder before the work whose result would be lost."""
    make_folder(folder)
    for name in FILES:
        check_writable(folder / name)


def _figure(row: Mapping[str, Any], decimals: int) -> str:
    spread = "" if row["sd"] is None else f" \N{PLUS-MINUS SIGN} {row['sd']:.{decimals}f}"
    return f"{row['mean']:.{decimals}f}{spread}"


def _latex_file(sheets: Sequence[Sheet], notes: Sequence[str]) -> str:
    comments = latex_comments([r"Needs \usepackage{booktabs}.", *notes])
    return "\n".join([comments, *(each.latex() for each in sheets)])
