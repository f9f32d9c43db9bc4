"""Where a run plays: in one batch, or on several road networks that each give way to a new one in turn."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from clearway.core.batch import Batch
from clearway.core.config import Config
from clearway.core.errors import InputError
from clearway.core.hooks import Hooks
from clearway.core.seeds import DRAWN_FROM, DRAWN_TO
from clearway.core.task import Task
from clearway.train.agent import make_agent
from clearway.train.checkpoint import Run
from clearway.train.episodes import digest_files, pack_episodes, restore_episodes
from clearway.train.options import TrainOptions
from clearway.train.rollout import Arena


class Arenas:
    """A run's batches. `hooks` are those of training, and `own` the user's.

    With several, the batch at each `place` gets a new road network after an episode's worth of updates.
    Its `turn` counts those changes. That follows from the update's number alone, so a resumed run meets the
    same networks.
    """

    def __init__(self, task: Task[Any], config: Config, run: Run, hooks: object, own: Hooks | None) -> None:
        options = TrainOptions(**run.options)
        self._task, self._config, self._run, self._options = task, config, run, options
        self._hooks, self._own = hooks, own
        self._turns = [0] * options.networks
        self.current = [self._make(place, 0) for place in range(options.networks)]
        horizon = self.current[0].batch.layout.horizon
        self._updates_each = math.ceil(horizon / options.rollout)  # an episode's worth
        self._files = digest_files(self.current[0].batch)
        batches = [arena.batch for arena in self.current]
        if own and "observe" in own.calls and options.networks > 1:
            batches.append(Batch(task, config, 1, hooks=own))
            if len({(each.observation_space.shape[1:], each.layout.n_actions) for each in batches}) > 1:
                raise InputError("with --networks, observe() needs one width on them all; set --widths")

    @property
    def episodes(self) -> int:
        """Each of an episode's agents counts as one."""
        return sum(arena.rows for arena in self.current)

    def move_on(self, update: int) -> None:
        """Replace the networks that have had their time. They do not all end together."""
        count = self._options.networks
        if count == 1:
            return
        for place in range(count):
            turn = (update + place * self._updates_each // count) // self._updates_each
            if turn != self._turns[place]:
                self.current[place], self._turns[place] = self._make(place, turn), turn
                _reset(self.current[place].batch, np.random.default_rng([self._options.seed, place, turn]))

    def pack(self, device: torch.device) -> dict[str, Tensor]:
        tensors: dict[str, Tensor] = {}
        for place, arena in enumerate(self.current):
            tensors |= pack_episodes(arena.batch, place, self._files, device)
        return tensors

    def start(self, saved: Mapping[str, Tensor], device: torch.device, rng: np.random.Generator) -> None:
        """Go on with a checkpoint's episodes where it has some that fit, and start new ones elsewhere."""
        for place, arena in enumerate(self.current):
            if not restore_episodes(arena.batch, place, self._files, device, saved):
                _reset(arena.batch, rng)

    def _make(self, place: int, turn: int) -> Arena:
        config, options, vary = self._config, self._options, self._run.recipe(self._task).vary
        if options.networks > 1:
            if not vary:
                raise InputError(
                    "--networks is for street, with the task's own neural network or a plain one"
                )
            config = vary(config, options.seed, turn * options.networks + place)
        agents = len(self._task.layout(config).agents) or 1
        size = max(options.n_envs // options.networks // agents, 1)
        with torch.random.fork_rng(devices=[]):  # only its features are used, and not its weights
            features = make_agent(self._task, config, self._own, self._run).policy.features
        threads = options.cores if options.networks == 1 and self._task.layout(config).agents else 1
        return Arena(Batch(self._task, config, size, threads=threads, hooks=self._hooks), features)


def _reset(batch: Batch, rng: np.random.Generator) -> None:
    batch.reset(seeds=rng.integers(DRAWN_FROM, DRAWN_TO, batch.size))
