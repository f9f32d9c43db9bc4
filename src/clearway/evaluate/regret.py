"""Each agent's gap to the planner on the same seeds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from clearway.core.compile import Array
from clearway.core.task import Column
from clearway.evaluate.fingerprint import distinct
from clearway.evaluate.play import Outcomes
from clearway.evaluate.statistics import interval, summarise

_WORST = 5


def gap_columns(columns: Sequence[Column]) -> list[Column]:
    """The ranking columns, as differences: those can be negative, and a count's is no longer a count."""
    return [
        replace(column, kind="total", signed=True, highest=1)
        if column.kind == "count"
        else replace(column, signed=True)
        for column in columns
        if column.better
    ]


def regret(columns: Sequence[Column], seeds: Array, agent: Outcomes, planner: Outcomes) -> dict[str, Any]:
    """Gaps are positive where the agent did worse. The worst seeds go by the board's order."""
    columns = gap_columns(columns)
    gaps, evidence = {}, distinct(agent, planner)
    for column in columns:
        ours, best = agent[column.name] * 1, planner[column.name] * 1  # so that booleans can be subtracted
        gaps[column.name] = ours - best if column.better == "lower" else best - ours
    by_seed = np.column_stack(list(gaps.values())).round(9)
    worst = [k for k in np.lexsort(-by_seed.T[::-1])[:_WORST] if by_seed[k].tolist() > [0] * len(columns)]
    return {
        **{column.name: summarise(column, gaps[column.name]) for column in columns},
        "intervals": {column.name: interval(column, gaps[column.name], evidence) for column in columns},
        "worst_seeds": [
            {"seed": int(seeds[k])} | {name: gap[k].item() for name, gap in gaps.items()} for k in worst
        ],
    }
