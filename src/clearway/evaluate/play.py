"""Playing one agent through a list of seeds."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from clearway.core.agent import Controller
from clearway.core.batch import Batch, Frame
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.task import Task

_EPISODES_AT_ONCE = 1024

Outcomes = dict[str, Array]  # column -> a value per seed


def steps(batch: Batch, agent: Controller, seeds: Array) -> Iterator[tuple[Array, Frame]]:
    """Play an episode per seed to its end, and yield each step's actions and result."""
    frame = batch.reset(seeds=seeds)
    agent.start(batch)
    while batch.running.any():
        actions = batch.check_actions(agent.act(batch, frame.observation))
        frame = batch.step(actions)
        yield actions, frame


def batches(
    task: Task[Any], config: Config, agent: Controller, seeds: Array
) -> Iterator[tuple[Batch, Array]]:
    """Cut `seeds` into as many as the agent takes at once, each with a batch of that size."""
    size = _EPISODES_AT_ONCE if agent.batched else 1
    batch = None
    for first in range(0, len(seeds), size):
        some = seeds[first : first + size]
        if batch is None or batch.size != len(some):
            batch = Batch(task, config, len(some), hooks=agent.hooks)
        yield batch, some


def play(
    task: Task[Any], config: Config, agent: Controller, seeds: Array, finished: Callable[[int], None]
) -> Outcomes:
    """What happened in each episode. `finished` is told how many more episodes have ended."""
    parts = []
    for batch, some in batches(task, config, agent, seeds):
        for _ in steps(batch, agent, some):
            pass
        parts.append({name: np.array(values) for name, values in task.outcome(batch.state).items()})
        finished(len(some))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
