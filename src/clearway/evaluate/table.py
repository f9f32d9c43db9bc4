"""The board as a table for people."""

import io
import math
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.measure import Measurement
from rich.table import Table
from rich.text import Text

from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.seeds import HELD_OUT, VALIDATION
from clearway.core.task import Column, Task
from clearway.evaluate.regret import gap_columns
from clearway.evaluate.statistics import SIGNIFICANCE

Row = Mapping[str, Any]

_VERDICT_HEADING = "ahead of next?"
_VERDICT_MEANING = (
    f'"yes" if its lead over the row below is too large to be luck (p < {SIGNIFICANCE}) in the column named. '
    '"unclear" if it could be luck; more seeds may settle it.'
)
_TOTAL = "The board shows the total of all episodes."
_OVER_EPISODES = {"count": _TOTAL, "total": _TOTAL, "mean": "The board shows the mean of all episodes."}


def plain_table(*headings: str, left: Sequence[int] = (0,)) -> Table:
    """A table in the project's style: numbers to the right, and the columns in `left` to the left."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for k, heading in enumerate(headings):
        table.add_column(heading, justify="left" if k in left else "right")
    return table


def as_text(drawing: RenderableType) -> str:
    text = io.StringIO()
    Console(file=text, width=10_000, force_jupyter=False, force_terminal=False, color_system=None).print(
        drawing
    )
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def draw_board(
    task: Task[Any], config: Config, seeds: Array, rows: Sequence[Row], rejected: Sequence[Row]
) -> RenderableType:
    columns = task.columns_for(config)
    explanations = [f"  {heading}: {meaning}" for heading, meaning in legend(task, config).items()]
    parts: list[RenderableType] = [Text(title(task, config, seeds), "bold")]
    if rows:
        parts += [_Rows(columns, rows), Text("\n".join([ranking_note(columns), *explanations]), "dim")]
    parts += [
        *map(Text, task.caveats(config)),
        *map(Text, notes_on_rows(rows)),
        *(Text(f"{each['agent']} failed, and has no row: {each['reason']}") for each in rejected),
    ]
    if measured := [row for row in rows if "regret" in row]:
        parts += [
            Text("\nRegret: how much worse each agent did than the planner, on the same seeds", "bold"),
            _draw_regret(gap_columns(columns), measured),
        ]
    return Group(*parts)


@dataclass(frozen=True)
class _Rows:
    """One table, or several above each other in a terminal that would break its lines."""

    columns: Sequence[Column]
    rows: Sequence[Row]

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return console.measure(self._table(self.columns, True), options=options)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = shutil.get_terminal_size().columns if console.is_terminal else math.inf
        rest, is_first = self.columns, True
        while rest:
            for count in range(len(rest), 0, -1):
                table = self._table(rest[:count], is_first)
                if console.measure(table, options=options).maximum <= width:
                    break
            yield table if is_first else Group(Text(), table)
            rest, is_first = rest[count:], False

    def _table(self, columns: Sequence[Column], with_verdict: bool) -> Table:
        last = [_VERDICT_HEADING] if with_verdict else []
        table = plain_table("#", "agent", *map(_heading, columns), *last, left=(1, len(columns) + 2))
        for row in self.rows:
            cells = [figure(column, row[column.name], row["intervals"][column.name]) for column in columns]
            cells += [verdict(row["versus_next"])] if with_verdict else []
            table.add_row(str(row["rank"] or "*"), _name(row), *cells)
        return table


def _name(row: Row) -> Text:
    return Text.assemble(row["agent"], ("\nwith hooks" if row.get("hooked") else "", "italic"))


def ranking_note(columns: Sequence[Column]) -> str:
    first, *later = (_ranked_as(column) for column in columns if column.better)
    ties = f" A tie goes to the {', then the '.join(later)}." if later else ""
    return (
        f"Ranked by the {first}.{ties}\n"
        "Under each figure is its 95% interval, which shows how much the figure depends on the seeds played."
    )


def _ranked_as(column: Column) -> str:
    """Such as "lowest exit_miss (to 2 decimals)"."""
    rounded = "" if column.rank_decimals is None else f" (to {column.rank_decimals} decimals)"
    return f"{'lowest' if column.better == 'lower' else 'highest'} {column.name}{rounded}"


def meanings(task: Task[Any], config: Config) -> dict[str, str]:
    """What each column means, under its key in a row. The task's guide says it of one episode."""
    of_episode = task.guide(config).meanings
    of_board = {
        column.name: f"{of_episode[column.name]}. {_OVER_EPISODES[column.kind]}"
        for column in task.columns_for(config)
        if column.name in of_episode
    }
    return of_board | {"versus_next": _VERDICT_MEANING}


def legend(task: Task[Any], config: Config) -> dict[str, str]:
    """`meanings`, under the table's headings."""
    return {
        _VERDICT_HEADING if key == "versus_next" else key: meaning
        for key, meaning in meanings(task, config).items()
    }


def notes_on_rows(rows: Sequence[Row]) -> list[str]:
    """What a reader must know about single rows, each under its agent's name."""
    notes = []
    for row in rows:
        if "note" in row:
            notes.append(f"{row['agent']}: {row['note']}")
        if "worse_in" in (test := row["versus_next"] or {}):
            notes.append(
                f"{row['agent']}: It ranks above {test['agent']} by its lead in {test['column']}, "
                f"which could be luck. {test['agent']} is clearly better in {test['worse_in']}."
            )
    return notes


def _draw_regret(columns: Sequence[Column], rows: Sequence[Row]) -> Table:
    table = plain_table("agent", *map(_heading, columns), "lost most on seeds", left=(0, len(columns) + 1))
    for row in rows:
        gaps = row["regret"]
        figures = [figure(column, gaps[column.name], gaps["intervals"][column.name]) for column in columns]
        seeds = " ".join(str(each["seed"]) for each in gaps["worst_seeds"])
        table.add_row(Text(row["agent"]), *figures, seeds)
    return table


def title(task: Task[Any], config: Config, seeds: Array) -> str:
    first, last = int(seeds[0]), int(seeds[-1])
    pools = {"held-out ": HELD_OUT, "validation ": VALIDATION}
    kind = "".join(name for name, pool in pools.items() if first in pool and last in pool)
    changed = "".join(
        f", {name}={_setting(value)}" for name, value in config if value != getattr(task.defaults, name)
    )
    some = "" if len(seeds) == last - first + 1 else f"{len(seeds)} of the "
    return f"{task.name}{changed}: {some}{kind}seeds {first}..{last}{_provenance(task, config)}"


def _provenance(task: Task[Any], config: Config) -> str:
    """Such as " (revision 2, SUMO 1.28.0)"."""
    parts = [
        f"{name if name == 'revision' else name.upper()} {version}"
        for name, version in task.provenance(config).items()
    ]
    return f" ({', '.join(parts)})" if parts else ""


def figure(column: Column, value: float | None, bounds: Sequence[float] | None) -> Text:
    """A value, over its interval."""
    if value is None:
        return Text()
    text = Text(f"{value:.{column.decimals}f}")
    if bounds:
        decimals = 1 if column.kind == "count" else column.decimals
        text.append(f"\n{bounds[0]:.{decimals}f}..{bounds[1]:.{decimals}f}", "dim")
    return text


def _heading(column: Column) -> str:
    return column.name if len(column.name) <= 12 else column.name.replace("_", "_\n")


def verdict(test: Row | None) -> Text:
    """Whether a row is ahead of the next, over the column that says so."""
    if test is None:
        return Text()
    if test["column"] is None:
        return Text("tied")
    p_value = "p<0.001" if test["p_value"] < 0.001 else f"p={test['p_value']:.3f}"
    answer = "yes" if test["ahead"] else "unclear"
    return Text.assemble(f"{answer}, {p_value}", (f"\n{test['column']}", "dim"))


def _setting(value: object) -> object:
    """Several files are shown as they are typed."""
    if isinstance(value, tuple) and value and isinstance(value[0], Path):
        return " ".join(map(str, value))
    return value
