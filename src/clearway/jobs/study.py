"""`clearway study`: play the controllers on a street source while watching its queues, and write the
report.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from clearway.agents import AgentOptions, Agents
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.files import check_writable, write_whole
from clearway.evaluate.board import Board
from clearway.jobs.contest import Contest
from clearway.jobs.score import rank
from clearway.street.report.study import Queues, write_study
from clearway.street.task import STREET


def study(
    agents: Agents | None,
    seeds: int | None,
    seed0: int | None,
    settings: Mapping[str, Any],
    options: AgentOptions,
    out: Path,
) -> tuple[Board, str]:
    """Returns the board and the finding."""
    if seeds is None:  # a large network averages over itself, and needs fewer
        layout = STREET.layout(STREET.configure(settings))
        seeds = min(layout.usual_seeds, max(layout.usual_batch, 2))
    contest = Contest.of(STREET.name, agents or list(STREET.agents()), seeds, seed0, settings, options)
    check_writable(out)
    watchers = {name: _QueueWatcher() for name in contest.agents}
    board = rank(contest, watchers=watchers)
    config = STREET.configure(dict(contest.config))
    queues = {name: watchers[name].means(seeds, config.decision_interval) for name in contest.agents}
    page, finding = write_study(config, board.to_dict(), queues)
    write_whole(out, page.encode())
    return board, finding


class _QueueWatcher:
    """Notes one agent's queues, summed over each batch's episodes."""

    def __init__(self) -> None:
        self._totals: list[list[float]] = []  # [batch][step]
        self._longest: list[Array] = []  # [batch][lane]

    def __call__(self, batch: Batch, step: int) -> None:
        lanes = batch.arrays["_queues"]
        if step == 0:
            self._totals.append([])
        self._totals[-1].append(lanes["standing"].sum())
        if not batch.running.any():
            self._longest.append(lanes["longest"].sum(axis=0))

    def means(self, seeds: int, step_seconds: float) -> Queues:
        minutes = np.arange(len(self._totals[0])) * step_seconds / 60
        return Queues(minutes, np.sum(self._totals, axis=0) / seeds, np.sum(self._longest, axis=0) / seeds)
