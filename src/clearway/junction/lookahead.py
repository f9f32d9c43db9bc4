"""An online controller that tries each action against sampled futures, and never sees the real one."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from clearway.core.agent import Controller
from clearway.core.batch import Batch
from clearway.core.compile import Array, template
from clearway.core.config import Config
from clearway.core.engine import RUNNING, World
from clearway.core.noise import bits, noise_key
from clearway.core.planner import on_every_core

_CHOICES = 2  # the two greens, or maintain and switch
_CONFIDENCE = 0.5  # the standard errors by which an action must beat that of `rule-based`
_SHARE = 25  # episodes given to a thread at a time


class Lookahead(Controller):
    """Plays each action, then `rule-based`, through the same sampled futures, and takes the best."""

    episodes_at_once = 100
    futures: ClassVar[int]
    depth: ClassVar[int]
    """The steps in each future."""
    choose: ClassVar[Callable[..., None]]
    """A kernel that calls `choose_actions`."""

    @abstractmethod
    def model(self, config: Any) -> tuple[Config, tuple[float, ...]]:
        """The settings from which futures are drawn, and the credits with which the end of one is valued."""

    @abstractmethod
    def forget(self, junctions: Array) -> None:
        """Remove from copies of the junctions what an onlooker could not know, other than their keys."""

    def start(self, batch: Batch) -> None:
        config, self._credits = self.model(batch.config)
        self._constants = batch.task.constants(config)

    def act(self, batch: Batch, observation: Array) -> Array:
        junctions, logs = batch.arrays["junction"].copy(), batch.arrays["_log"].copy()
        self.forget(junctions)
        actions = np.zeros(batch.size, np.int64)

        def decide(share: int) -> None:
            rows = slice(share * _SHARE, (share + 1) * _SHARE)
            state = batch.episodes[rows], junctions[rows], logs[rows]
            spare = np.zeros(1, batch.episodes.dtype), np.zeros(1, junctions.dtype)
            type(self).choose(
                self._constants, state, spare, self.futures, self.depth, self._credits, actions[rows]
            )

        on_every_core(decide, -(-batch.size // _SHARE))
        return actions


@template
def choose_actions(
    play: Callable[..., int],
    policy: Callable[..., int],
    value: Callable[..., float],
    constants: World,
    state: tuple[Array, ...],
    spare: tuple[Array, ...],
    futures: int,
    depth: int,
    credits: tuple[float, ...],
    actions: Array,
) -> None:
    """Fill in an action for each running episode.

    `play(constants, episode, junction, log, action)` returns the status,
    `policy(constants, episode, junction)` an action, and
    `value(credits, episode, junction)` what the end of a future is worth beyond its rewards.
    """
    episodes, junctions, logs = state
    spare_episode, spare_junction = spare  # each is an array of one, which a future is played in
    episode, junction = spare_episode[0], spare_junction[0]
    for b in range(len(actions)):
        if episodes[b].status != RUNNING:
            continue
        spare_episode[0], spare_junction[0] = episodes[b], junctions[b]
        usual = policy(constants, episode, junction)
        total = squares = 0.0  # of the other action's advantage
        for future in range(futures):
            advantage = 0.0
            for first in range(_CHOICES):
                spare_episode[0], spare_junction[0] = episodes[b], junctions[b]
                junction.key = bits(noise_key(future), episodes[b].step, 0)  # owes nothing to the seed
                for ahead in range(depth):
                    action = policy(constants, episode, junction) if ahead else first
                    episode.step += 1
                    episode.status = play(constants, episode, junction, logs[b], action)
                    if episode.status != RUNNING:
                        break
                outlook = value(credits, episode, junction) * (episode.status == RUNNING)
                advantage += (junction.total_reward + outlook) * (-1 if first == usual else 1)
            total, squares = total + advantage, squares + advantage**2
        actions[b] = 1 - usual if total > _CONFIDENCE * math.sqrt(squares) else usual
