"""The board: agents ranked on the same seeds."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from rich.console import RenderableType

from clearway.core.agent import Controller
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.spreadsheets import csv_text
from clearway.core.task import Column, Task
from clearway.evaluate.fingerprint import FINGERPRINT, distinct
from clearway.evaluate.play import Outcomes
from clearway.evaluate.regret import regret
from clearway.evaluate.statistics import SIGNIFICANCE, interval, paired_p_value, summarise
from clearway.evaluate.table import Row, as_text, draw_board, meanings

ROW_KEYS = ("rank", "agent", "intervals", "versus_next", "regret", "distinct", "access", "hooked", "replayed")
"""Besides the columns, the keys of a row that no user's agent may fill in."""

_ACCESS_NOTES = {
    "batch": "It was handed the batch, the simulator's whole state, from which it could work out the future.",
    "state": "Its hooks can read the simulator's state, and the seeds with it.",
}
_HOOKED_NOTE = "It played through hooks, which can change what it sees and does. Unmarked rows did not."


class Board:
    """Prints as a table. `rows` has a dict per agent, best first; `episodes` has each seed's values.

    `rejected` has the `agent` and the `reason` for each one that failed, and so has no row.
    """

    def __init__(
        self,
        task: Task[Any],
        config: Config,
        seeds: Array,
        episodes: Mapping[str, Outcomes],
        remarks: Mapping[str, Row] | None = None,
        yardstick: str | None = None,
        rejected: Sequence[Mapping[str, str]] = (),
    ) -> None:
        """`remarks` has further keys for agents' rows. `yardstick` names the agent to measure regret from."""
        self.task, self.config, self.seeds, self.columns = task, config, seeds, task.columns_for(config)
        self.episodes = {agent: _without_fingerprint(values) for agent, values in episodes.items()}
        self.rejected = list(rejected)
        self.outcomes = dict(episodes)
        """As `episodes`, with each episode's fingerprint, by which the tests tell repeats."""
        self._ranking = [column for column in self.columns if column.better]

        rows = [self._row(agent, (remarks or {}).get(agent, {})) for agent in episodes]
        stored = [row for row in rows if row.get("replayed") is False]
        played = sorted((row for row in rows if row.get("replayed") is not False), key=self._order)
        ranked = [row for row in played if not row.get("clairvoyant")]
        self.rows = [row for row in played if row.get("clairvoyant")] + ranked + stored
        for place, row in enumerate(ranked, 1):
            row["rank"] = place
        for row, below in pairwise(ranked):
            row["versus_next"] = self._compare(row, below, tests=(len(ranked) - 1) * len(self._ranking))
            if self._order(row) == self._order(below):
                below["rank"] = row["rank"]
        for row in played:
            if yardstick is not None and yardstick in episodes and row["agent"] != yardstick:
                row["regret"] = regret(self.columns, seeds, episodes[row["agent"]], episodes[yardstick])

    def __getitem__(self, agent: str) -> dict[str, Any]:
        """The row of the agent with this name."""
        for each in self.rejected:
            if each["agent"] == agent:
                raise KeyError(f"{agent} has no row: {each['reason']}")
        return {row["agent"]: row for row in self.rows}[agent]

    def to_dict(self) -> dict[str, Any]:
        """What `clearway score --json` prints."""
        seeds: dict[str, Any] = {"seed0": int(self.seeds[0]), "seeds": len(self.seeds)}
        if (np.diff(self.seeds) != 1).any():
            seeds |= {"seed0": None, "seed_list": self.seeds.tolist()}
        return {
            "task": self.task.name,
            "id": self.task.id,
            "settings": self.config.model_dump(mode="json"),
            **self.task.provenance(self.config),
            **seeds,
            **({"caveats": caveats} if (caveats := self.task.caveats(self.config)) else {}),
            "meanings": meanings(self.task, self.config),
            "rows": self.rows,
            "rejected": self.rejected,
        }

    def to_csv(self) -> str:
        """A line per agent and seed."""
        notes = (name for values in self.episodes.values() for name in values)
        names = list(dict.fromkeys([*(column.name for column in self.columns), *notes]))
        lines: list[list[object]] = [["agent", "seed", *names]]
        for row in self.rows:
            values = self.episodes[row["agent"]]
            columns = [_cells(values[name]) if name in values else [""] * len(self.seeds) for name in names]
            lines += [[row["agent"], *cells] for cells in zip(self.seeds.tolist(), *columns, strict=True)]
        return csv_text(lines)

    def __rich__(self) -> RenderableType:
        return draw_board(self.task, self.config, self.seeds, self.rows, self.rejected)

    def __repr__(self) -> str:
        return as_text(self)

    def _row(self, agent: str, remarks: Row) -> dict[str, Any]:
        values = self.outcomes[agent]
        evidence = distinct(values)
        figures: dict[str, float | None] = {column.name: None for column in self.columns}
        intervals: dict[str, list[float] | None] = dict.fromkeys(figures)
        for column in self.columns:
            if column.name in values:  # a stored result may lack one
                figures[column.name] = summarise(column, values[column.name])
                intervals[column.name] = interval(column, values[column.name], evidence)
        row = {"rank": None, "agent": agent, **figures, "intervals": intervals, "versus_next": None}
        row |= {name: value for name, value in remarks.items() if name not in row}
        if len(evidence) < len(self.seeds):
            row["distinct"] = len(evidence)
            _add_note(
                row,
                f"Identical episodes count once in intervals and tests, so its {len(self.seeds)} episodes "
                f"count as {len(evidence)}.",
            )
        return row

    def _order(self, row: Row) -> list[float]:
        return [_rank_key(column, row) for column in self._ranking]

    def _compare(self, row: Row, below: Row, tests: int) -> dict[str, Any]:
        """Whether a row's lead over the next is more than chance.

        It is if the first ranking column in which they clearly differ favours this row. Otherwise the answer
        is the test of the column that orders them, and `worse_in` names a clear difference the other way.
        Each p-value is multiplied by the number of `tests` that the board can make (Bonferroni).
        """
        ours, theirs = self.outcomes[row["agent"]], self.outcomes[below["agent"]]
        evidence = distinct(ours, theirs)
        verdicts: list[dict[str, Any]] = []
        for column in self._ranking:
            lead = _rank_key(column, below) - _rank_key(column, row)
            if lead == 0 or column.name not in ours.keys() & theirs.keys():
                continue
            first, second = ours[column.name][evidence], theirs[column.name][evidence]
            p_value = min(1.0, tests * paired_p_value(column, first, second))
            if (first.mean() > second.mean()) != (row[column.name] > below[column.name]):
                p_value = 1.0  # repeats make the gap, and the distinct episodes point the other way
            differs = p_value < SIGNIFICANCE
            verdicts.append(
                {"column": column.name, "p_value": p_value, "differs": differs, "ahead": differs and lead > 0}
            )
        if not verdicts:  # they tie in every column
            return {"agent": below["agent"], "column": None, "p_value": 1.0, "differs": False, "ahead": False}
        first_clear = next((verdict for verdict in verdicts if verdict["differs"]), verdicts[0])
        if first_clear["differs"] and not first_clear["ahead"]:
            return {"agent": below["agent"], **verdicts[0], "worse_in": first_clear["column"]}
        return {"agent": below["agent"], **first_clear}


def remarks_on(agent: Controller, outcomes: Outcomes) -> dict[str, Any]:
    """The further keys of an agent's row: its own, and what it could see."""
    remarks = dict(agent.summarise(_without_fingerprint(outcomes)))
    if agent.access == "state" or (agent.access and agent.hooks):
        remarks["hooked"] = True
        _add_note(remarks, _HOOKED_NOTE)
    if agent.access:
        remarks["access"] = agent.access
        _add_note(remarks, _ACCESS_NOTES[agent.access])
    return remarks


def _rank_key(column: Column, row: Row) -> float:
    """Lower is better. A row that lacks the column loses a tie."""
    figure: float | None = row[column.name]
    if figure is None:
        return math.inf
    if column.rank_decimals is not None:
        figure = round(figure, column.rank_decimals)
    return figure if column.better == "lower" else -figure


def _add_note(row: dict[str, Any], sentence: str) -> None:
    row["note"] = f"{row.get('note', '')} {sentence}".lstrip()


def _without_fingerprint(outcomes: Outcomes) -> Outcomes:
    return {name: values for name, values in outcomes.items() if name != FINGERPRINT}


def _cells(values: Array) -> list[object]:
    cells: list[object] = (values.astype(int) if values.dtype == bool else values).tolist()
    return cells
