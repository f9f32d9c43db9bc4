"""An online controller that tries each action against sampled futures, and never sees the real one."""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from clearway.core.agent import Controller
from clearway.core.batch import Batch
from clearway.core.compile import Array, rule, template
from clearway.core.config import Config
from clearway.core.engine import RUNNING, World
from clearway.core.noise import bits, noise_key
from clearway.core.planner import on_every_core
from clearway.junction.playing import Play, Traffic, play_on

_CHOICES = 2  # the two greens, or maintain and switch
_CONFIDENCE = 0.5  # the standard errors by which an action must beat that of `rule-based`
_SHARE = 25  # episodes given to a thread at a time


class Decisions(NamedTuple):
    """The work of one call to `choose_actions`."""

    constants: World
    """Of the settings from which futures are drawn."""
    credits: tuple[float, ...]
    """With which the end of a future is valued."""
    futures: int
    depth: int
    other_traffic: Traffic
    """What follows an episode's log in its `traffic`."""
    episodes: Array
    junctions: Array
    logs: Array
    actions: Array
    """To be filled in, for each of those episodes that is running."""
    spare_episode: Array
    spare_junction: Array
    """Each is an array of one, in which a future is played."""


class Lookahead(Controller):
    """Plays each action, then `rule-based`, through the same sampled futures, and takes the best."""

    episodes_at_once = 100
    futures: ClassVar[int]
    depth: ClassVar[int]
    """The steps in each future."""
    other_traffic: ClassVar[Traffic] = ()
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
            decisions = Decisions(
                constants=self._constants,
                credits=self._credits,
                futures=self.futures,
                depth=self.depth,
                other_traffic=self.other_traffic,
                episodes=batch.episodes[rows],
                junctions=junctions[rows],
                logs=logs[rows],
                actions=actions[rows],
                spare_episode=np.zeros(1, batch.episodes.dtype),
                spare_junction=np.zeros(1, junctions.dtype),
            )
            type(self).choose(decisions)

        on_every_core(decide, math.ceil(batch.size / _SHARE))
        return actions


@template
def choose_actions(
    play: Play, policy: Callable[..., int], value: Callable[..., float], job: Decisions
) -> None:
    """`policy(constants, episode, junction)` gives the action of `rule-based`, and
    `value(credits, episode, junction)` what the end of a future is worth beyond its rewards.
    """
    episode, junction = job.spare_episode[0], job.spare_junction[0]
    for b in range(len(job.actions)):
        if job.episodes[b].status != RUNNING:
            continue
        traffic = (job.logs[b], *job.other_traffic)
        _go_back(job, b)
        usual = policy(job.constants, episode, junction)
        total = squares = 0.0  # of the other action's advantage
        for future in range(job.futures):
            advantage = 0.0
            for first in range(_CHOICES):
                _go_back(job, b)
                junction.key = bits(noise_key(future), episode.step, 0)  # owes nothing to the seed
                for ahead in range(job.depth):
                    action = policy(job.constants, episode, junction) if ahead else first
                    play_on(play, job.constants, traffic, episode, junction, action)
                    if episode.status != RUNNING:
                        break
                outlook = value(job.credits, episode, junction) if episode.status == RUNNING else 0.0
                advantage += (junction.total_reward + outlook) * (-1 if first == usual else 1)
            total, squares = total + advantage, squares + advantage**2
        job.actions[b] = 1 - usual if total > _CONFIDENCE * math.sqrt(squares) else usual


@rule
def _go_back(job: Decisions, b: int) -> None:
    """Make the spare episode a copy of the real one."""
    job.spare_episode[0], job.spare_junction[0] = job.episodes[b], job.junctions[b]
