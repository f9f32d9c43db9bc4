"""`clearway study`: play the controllers on a street source while watching its queues, and write the
report.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from clearway.agents import AgentOptions, Agents
from clearway.core.agent import Controller
from clearway.core.files import check_writable, write_whole
from clearway.evaluate.board import Board
from clearway.evaluate.play import Outcomes, batches, joined, steps
from clearway.jobs.contest import Contest, playing
from clearway.jobs.progress import progress_bar
from clearway.street.study import Queues, write_study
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
    check_writable(out)
    if seeds is None:  # a large network averages over itself, and needs fewer
        layout = STREET.layout(STREET.configure(settings))
        seeds = min(layout.usual_seeds, max(layout.usual_batch, 2))
    contest = Contest.of(STREET.name, agents or list(STREET.agents()), seeds, seed0, settings, options)
    episodes, queues = {}, {}
    for name, agent in contest.agents.items():
        with playing(name):
            episodes[name], queues[name] = _watch(contest, name, agent)
    board = Board(STREET, contest.config, contest.seeds, episodes)
    page, finding = write_study(STREET.configure(dict(contest.config)), board.to_dict(), queues)
    write_whole(out, page.encode())
    return board, finding


def _watch(contest: Contest, name: str, agent: Controller) -> tuple[Outcomes, Queues]:
    parts, totals, longest = [], [], []
    with progress_bar(name, len(contest.seeds), True) as finished:
        for batch, seeds in batches(STREET, contest.config, agent, contest.seeds):
            lanes = batch.arrays["_queues"]
            totals.append([lanes["standing"].sum() for _ in steps(batch, agent, seeds)])
            longest.append(lanes["longest"].sum(axis=0))
            agent.finish(batch)
            parts.append({column: np.array(values) for column, values in STREET.outcome(batch.state).items()})
            finished(len(seeds))
    minutes = np.arange(len(totals[0])) * batch.state.settings.decision_interval / 60
    means = (np.sum(each, axis=0) / len(contest.seeds) for each in (totals, longest))
    return joined(parts), Queues(minutes, *means)
