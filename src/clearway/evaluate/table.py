"""The board as a table for people."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.seeds import HELD_OUT, VALIDATION
from clearway.core.task import Column, Task
from clearway.evaluate.regret import gap_columns

Row = Mapping[str, Any]


def plain_table(*headings: str, left: Sequence[int] = (0,)) -> Table:
    """A table in the project's style: numbers to the right, and the columns in `left` to the left."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for k, heading in enumerate(headings):
        table.add_column(heading, justify="left" if k in left else "right")
    return table


def as_text(drawing: RenderableType) -> str:
    text = io.StringIO()
    Console(file=text, width=10_000, force_jupyter=False, color_system=None).print(drawing)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def draw_board(
    task: Task[Any], config: Config, seeds: Array, rows: Sequence[Row], rejected: Sequence[Row]
) -> RenderableType:
    columns = task.columns_for(config)
    headings = [_heading(column) for column in columns]
    table = plain_table("#", "agent", *headings, "ahead of next?", left=(1, len(headings) + 2))
    for row in rows:
        figures = [figure(column, row[column.name], row["intervals"][column.name]) for column in columns]
        table.add_row(str(row["rank"] or "*"), _name(row), *figures, verdict(row["versus_next"]))
    remarks = [Text(f"{row['agent']}: {row['note']}") for row in rows if "note" in row]
    remarks += [Text(f"{each['agent']} failed, and has no row: {each['reason']}") for each in rejected]
    parts: list[RenderableType] = [
        Text(title(task, config, seeds), "bold"),
        table,
        Text(ranking_note(columns), "dim"),
        *map(Text, task.caveats(config)),
        *remarks,
    ]
    if behind := [row for row in rows if "regret" in row]:
        parts += [
            Text("\nRegret: how much worse than the planner's plans", "bold"),
            _draw_regret(gap_columns(columns), behind),
        ]
    return Group(*parts)


def _name(row: Row) -> Text:
    return Text.assemble(row["agent"], ("\nwith hooks" if row.get("hooked") else "", "italic"))


def ranking_note(columns: Sequence[Column]) -> str:
    order = ", ".join(column.name for column in columns if column.better)
    return (
        f"Ranked by {order}.\nUnder each figure, its 95% interval. "
        "Each row meets the next in paired tests, corrected for their number."
    )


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
    answer = "yes" if test["ahead"] else "behind" if test["differs"] else "unclear"
    return Text.assemble(f"{answer}, {p_value}", (f"\n{test['column']}", "dim"))


def _setting(value: object) -> object:
    """Several files are shown as they are typed."""
    if isinstance(value, tuple) and value and isinstance(value[0], Path):
        return " ".join(map(str, value))
    return value
