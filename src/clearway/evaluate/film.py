"""One episode, played under a painter's eye."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from clearway.core.agent import Controller
from clearway.core.batch import Batch
from clearway.core.config import Config
from clearway.core.picture import Painter
from clearway.core.task import Task
from clearway.evaluate.play import steps
from clearway.evaluate.recording import Tape


class Film:
    """Iterating plays the episode, and stops at the start and after each step for whoever wants to draw.

    Those are the steps of `config`. An agent that has chosen shorter ones takes several in each.
    """

    def __init__(self, task: Task[Any], config: Config, agent: Controller, seed: int) -> None:
        self.batch = Batch(task, config.replace(agent.overrides), 1, hooks=agent.hooks)
        self.painter = task.painter(config)
        self._steps_in_each = max(task.layout(config).step_length // self.batch.layout.step_length, 1)
        self.tape, self._agent, self._seed = Tape(self.batch, agent), agent, seed

    def __iter__(self) -> Iterator[Painter]:
        for step, _ in enumerate(steps(self.batch, self._agent, np.array([self._seed]), self.tape)):
            if step % self._steps_in_each == 0 or not self.batch.running[0]:
                self.painter.see(self.batch, 0)
                yield self.painter
        self._agent.finish(self.batch)

    def shown_as(self, agent_steps: int) -> int:
        """The film's steps that so many of the agent's come to."""
        return math.ceil(agent_steps / self._steps_in_each)
