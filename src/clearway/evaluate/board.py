"""The board: agents ranked on the same seeds."""

import io
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from rich.console import Console, RenderableType

from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.files import csv_text
from clearway.core.task import Task
from clearway.evaluate.play import Outcomes
from clearway.evaluate.regret import regret
from clearway.evaluate.statistics import SIGNIFICANCE, interval, paired_p_value, summarise
from clearway.evaluate.table import draw_board


class Board:
    """Prints as a table. `rows` has a dict per agent, best first; `episodes` has each seed's values."""

    def __init__(
        self,
        task: Task[Any],
        config: Config,
        seeds: Array,
        episodes: Mapping[str, Outcomes],
        remarks: Mapping[str, Mapping[str, Any]] | None = None,
        yardstick: str | None = None,
    ) -> None:
        """`remarks` has further keys for agents' rows. `yardstick` names the agent to measure regret from."""
        self.task, self.config, self.seeds, self.episodes = task, config, seeds, dict(episodes)
        self.columns = task.columns_for(config)
        self._ranking = [column for column in self.columns if column.better]
        rows = sorted(
            (self._row(agent) | dict((remarks or {}).get(agent, {})) for agent in episodes), key=self._order
        )
        ranked = [row for row in rows if not row.get("clairvoyant")]
        self.rows = [row for row in rows if row.get("clairvoyant")] + ranked
        for place, row in enumerate(ranked, 1):
            row["rank"] = place
        for row, below in pairwise(ranked):
            row["versus_next"] = self._compare(row, below)
            if self._order(row) == self._order(below):
                below["rank"] = row["rank"]
        for row in rows:
            if yardstick is not None and row["agent"] != yardstick:
                row["regret"] = regret(self.columns, seeds, episodes[row["agent"]], episodes[yardstick])

    def __getitem__(self, agent: str) -> dict[str, Any]:
        """The row of the agent with this name."""
        return {row["agent"]: row for row in self.rows}[agent]

    def to_dict(self) -> dict[str, Any]:
        """What `clearway score --json` prints."""
        return {
            "task": self.task.name,
            "id": self.task.id,
            "settings": self.config.model_dump(mode="json"),
            **self.task.provenance(self.config),
            "seed0": int(self.seeds[0]),
            "seeds": len(self.seeds),
            "rows": self.rows,
        }

    def to_csv(self) -> str:
        """A line per agent and seed."""
        names = list(dict.fromkeys(name for values in self.episodes.values() for name in values))
        lines: list[list[object]] = [["agent", "seed", *names]]
        for row in self.rows:
            values = self.episodes[row["agent"]]
            columns = [
                (values[name] * 1).tolist() if name in values else [""] * len(self.seeds) for name in names
            ]
            lines += [[row["agent"], *cells] for cells in zip(self.seeds.tolist(), *columns, strict=True)]
        return csv_text(lines)

    def __rich__(self) -> RenderableType:
        return draw_board(self.task, self.config, self.seeds, self.rows)

    def __repr__(self) -> str:
        text = io.StringIO()
        Console(file=text, width=10_000, force_jupyter=False, color_system=None).print(self)
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())

    def _row(self, agent: str) -> dict[str, Any]:
        values = self.episodes[agent]
        return {
            "rank": None,
            "agent": agent,
            **{column.name: summarise(column, values[column.name]) for column in self.columns},
            "intervals": {column.name: interval(column, values[column.name]) for column in self.columns},
            "versus_next": None,
        }

    def _order(self, row: Mapping[str, Any]) -> list[float]:
        return [
            (
                row[column.name]
                if column.rank_decimals is None
                else round(row[column.name], column.rank_decimals)
            )
            * (1 if column.better == "lower" else -1)
            for column in self._ranking
        ]

    def _compare(self, row: Mapping[str, Any], below: Mapping[str, Any]) -> dict[str, Any]:
        """A paired test on the column that puts one row above the other."""
        places = zip(self._ranking, self._order(row), self._order(below), strict=True)
        column = next((column for column, ours, theirs in places if ours != theirs), None)
        p_value = 1.0
        if column:
            p_value = paired_p_value(
                column, *(self.episodes[each["agent"]][column.name] for each in (row, below))
            )
        return {
            "agent": below["agent"],
            "column": column and column.name,
            "p_value": p_value,
            "differs": p_value < SIGNIFICANCE,
        }
