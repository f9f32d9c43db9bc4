"""Dynamic programming over a junction's real step function, with its traffic known.

The search keeps a layer of junctions per step. Each rule set describes a junction by

- its *signal*, a small number;
- its *burdens*, such as its queues;
- its *worth*: its return so far, plus the most that it could yet gain from having those burdens,
  since a waiting vehicle still earns its reward for passing.

A junction is dominated if another has the same signal, no greater burden and at least its worth.
The other can then copy its every action and end no lower, so dropping it loses nothing.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import ClassVar, NamedTuple

import numpy as np

from clearway.core.batch import Batch
from clearway.core.compile import Array, kernel, template
from clearway.core.engine import TERMINATED, World
from clearway.core.planner import Plan, Planner

BURDENS = 12
SIGNALS = 9


class Layer(NamedTuple):
    """Each child is at `parent * actions + action`."""

    episodes: Array
    junctions: Array
    signals: Array
    burdens: Array
    worths: Array

    @classmethod
    def of(cls, size: int, batch: Batch) -> "Layer":
        return cls(
            np.zeros(size, batch.task.episode),
            np.zeros(size, batch.arrays["junction"].dtype),
            np.zeros(size, np.int64),
            np.zeros((size, BURDENS), np.int32),
            np.zeros(size),
        )


class _TooWideError(Exception):
    """A layer outgrew the width."""


class JunctionPlanner(Planner):
    """Maximises the return, knowing the episode's traffic in advance."""

    clairvoyant = True
    width: ClassVar[int]
    """The most junctions in a layer, at effort 1. Any more are pruned, and the plan is then not proven."""
    optimism: ClassVar[float]
    """Pruning keeps those highest in return so far, plus this share of the rest of their worth."""
    expand: ClassVar[Callable[..., None]]
    """A kernel that calls `expand_layer`."""

    @abstractmethod
    def world(self, batch: Batch, row: int) -> World:
        """What `expand` needs for one episode, with a log of its own."""

    def rough_world(self, batch: Batch, world: World) -> World | None:
        """A world with lower worths, which prove nothing but search better than pruning, if there is one."""
        return None

    def beats_ending_early(self, batch: Batch, result: float, highest: float) -> bool:
        """Whether no plan that terminates can beat `result`, if no return so far ever passed `highest`."""
        return True

    def plan(self, batch: Batch, row: int) -> Plan:
        world = self.world(batch, row)
        if rough := self.rough_world(batch, world):
            with suppress(_TooWideError):
                return self._search(batch, row, world, may_prune=False)
            return self._search(batch, row, rough)._replace(proven=False)
        return self._search(batch, row, world)

    def _search(self, batch: Batch, row: int, world: World, may_prune: bool = True) -> Plan:
        actions, width = batch.layout.n_actions, math.ceil(self.width * self.effort)
        old, new = Layer.of(width * actions, batch), Layer.of(width * actions, batch)
        old.episodes[0], old.junctions[0] = batch.episodes[row], batch.arrays["junction"][row]
        fronts = np.zeros((SIGNALS, width * actions, BURDENS), np.int32)
        history = [np.zeros(1, np.int64)]  # per step, the children that were kept
        exact, highest, endings = True, 0.0, []
        for step in range(1, batch.layout.horizon + 1):
            type(self).expand(world, tuple(old), history[-1], tuple(new))
            count = len(history[-1]) * actions
            returns, worths = new.junctions["total_reward"][:count], new.worths[:count]
            highest = max(highest, returns.max())
            ended = np.flatnonzero(new.episodes["status"][:count] == TERMINATED)
            if step == batch.layout.horizon or len(ended):
                exact &= not len(ended)  # dominance takes no account of how near a junction is to gridlock
                finished = np.arange(count) if step == batch.layout.horizon else ended
                child = int(finished[returns[finished].argmax()])
                endings.append((float(returns[child]), step, child))
                worths[finished] = -np.inf
            order = np.argsort(-worths, kind="stable")
            kept = order[
                : _sift(order, new.signals, new.burdens, worths, fronts, np.zeros(SIGNALS, np.int64))
            ]
            if len(kept) > width:
                if not may_prune:
                    raise _TooWideError
                promise = returns[kept] + self.optimism * (worths[kept] - returns[kept])
                kept, exact = kept[np.argsort(-promise, kind="stable")[:width]], False
            if not len(kept):
                break
            history.append(kept)
            old, new = new, old

        result, last, child = max(endings)
        plan = np.zeros(batch.layout.horizon, np.int64)
        for step in range(last - 1, -1, -1):
            plan[step], child = child % actions, history[step][child // actions]
        return Plan(plan, exact and self.beats_ending_early(batch, result, highest))


@template
def expand_layer(
    play: Callable[..., int],
    describe: Callable[..., tuple[int, float]],
    actions: int,
    world: World,
    old: tuple[Array, ...],
    parents: Array,
    new: tuple[Array, ...],
) -> None:
    """Step each parent with each action.

    `play(world, episode, junction, action)` returns the status, and
    `describe(world, episode, junction, burdens)` fills in the burdens and returns the signal and the worth.
    """
    episodes, junctions, signals, burdens, worths = new
    for k in range(len(parents)):
        for action in range(actions):
            child = k * actions + action
            episodes[child], junctions[child] = old[0][parents[k]], old[1][parents[k]]
            episode, junction = episodes[child], junctions[child]
            episode.step += 1
            episode.status = play(world, episode, junction, action)
            signals[child], worths[child] = describe(world, episode, junction, burdens[child])


@kernel
def _sift(order: Array, signals: Array, burdens: Array, worths: Array, fronts: Array, counts: Array) -> int:
    """Move the undominated to the start of `order`, which runs from the most worth down. Count them."""
    kept = 0
    for child in order:
        if worths[child] == -math.inf:
            break
        signal, own, dominated = signals[child], burdens[child], False
        for rival in range(counts[signal]):
            excess = 0
            for k in range(BURDENS):
                excess |= own[k] - fronts[signal, rival, k]
            if excess >= 0:  # no difference had its sign bit set
                dominated = True
                break
        if not dominated:
            for k in range(BURDENS):
                fronts[signal, counts[signal], k] = own[k]
            counts[signal] += 1
            order[kept], kept = child, kept + 1
    return kept
