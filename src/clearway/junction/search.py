"""Dynamic programming over a junction's real step function, with its traffic known.

For each step, the search keeps the states of the junction that some actions lead to: that step's *layer*.
It plays every action from each of them, and drops the results that are sure to end no better than another.
For that, a rule set describes a state by

- its *signal*: which lights are showing, as a small number;
- its *queues*: the counts that are worse when larger, such as the cars on each approach;
- its *ceiling*: its return so far, plus the most that its waiting vehicles could still earn, as by passing.

A state is *dominated* if another has the same signal, no longer queue and at least its ceiling.
The other can then copy its every action and end no lower, so dropping it loses nothing.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

from clearway.core.batch import Batch
from clearway.core.compile import Array, kernel, template
from clearway.core.engine import TERMINATED, World
from clearway.core.planner import Plan, Planner
from clearway.junction.playing import Play, Traffic, play_on

QUEUES = 12
SIGNALS = 9

# The constants, the traffic, a layer, those of its states that are kept, and room for the next layer.
Expansion: TypeAlias = tuple[World, Traffic, tuple[Array, ...], Array, tuple[Array, ...]]


class Layer(NamedTuple):
    """A row for each state. An action leads from a parent to the one at `parent * actions + action`."""

    episodes: Array
    junctions: Array
    signals: Array
    queues: Array
    ceilings: Array

    @classmethod
    def of(cls, size: int, batch: Batch) -> "Layer":
        return cls(
            np.zeros(size, batch.task.episode),
            np.zeros(size, batch.arrays["junction"].dtype),
            np.zeros(size, np.int64),
            np.zeros((size, QUEUES), np.int32),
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
    """Pruning keeps those highest in return so far, plus this share of the rest of their ceiling."""
    expand: ClassVar[Callable[..., None]]
    """A kernel that calls `expand_layer`."""

    @abstractmethod
    def traffic(self, batch: Batch, row: int) -> Traffic:
        """What is known of one episode, with a log of its own."""

    def rough_traffic(self, batch: Batch, traffic: Traffic) -> Traffic | None:
        """The same with any tables for lower ceilings, which prove nothing but search better than pruning."""
        return None

    def beats_ending_early(self, batch: Batch, result: float, highest: float) -> bool:
        """Whether no plan that terminates can beat `result`, if no return so far ever passed `highest`."""
        return True

    def plan(self, batch: Batch, row: int) -> Plan:
        traffic = self.traffic(batch, row)
        if rough := self.rough_traffic(batch, traffic):
            with suppress(_TooWideError):
                return self._search(batch, row, traffic, may_prune=False)
            return self._search(batch, row, rough)._replace(proven=False)
        return self._search(batch, row, traffic)

    def _search(self, batch: Batch, row: int, traffic: Traffic, may_prune: bool = True) -> Plan:
        actions, width = batch.layout.n_actions, math.ceil(self.width * self.effort)
        old, new = Layer.of(width * actions, batch), Layer.of(width * actions, batch)
        old.episodes[0], old.junctions[0] = batch.episodes[row], batch.arrays["junction"][row]
        fronts = np.zeros((SIGNALS, width * actions, QUEUES), np.int32)
        history = [np.zeros(1, np.int64)]  # per step, the children that were kept
        exact, highest, endings = True, 0.0, []
        for step in range(1, batch.layout.horizon + 1):
            type(self).expand((batch.constants, traffic, tuple(old), history[-1], tuple(new)))
            count = len(history[-1]) * actions
            returns, ceilings = new.junctions["total_reward"][:count], new.ceilings[:count]
            highest = max(highest, returns.max())
            ended = np.flatnonzero(new.episodes["status"][:count] == TERMINATED)
            if step == batch.layout.horizon or len(ended):
                exact &= not len(ended)  # dominance takes no account of how near a junction is to gridlock
                finished = np.arange(count) if step == batch.layout.horizon else ended
                child = int(finished[returns[finished].argmax()])
                endings.append((float(returns[child]), step, child))
                ceilings[finished] = -np.inf
            order, front_sizes = np.argsort(-ceilings, kind="stable"), np.zeros(SIGNALS, np.int64)
            undominated = _sift(order, new.signals, new.queues, ceilings, fronts, front_sizes)
            kept = order[:undominated]
            if len(kept) > width:
                if not may_prune:
                    raise _TooWideError
                promise = returns[kept] + self.optimism * (ceilings[kept] - returns[kept])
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
    play: Play, describe: Callable[..., tuple[int, float]], actions: int, job: Expansion
) -> None:
    """Step each parent with each action.

    `describe(constants, traffic, episode, junction, queues)` fills in the queues, and returns the signal and
    the ceiling.
    """
    constants, traffic, old, parents, new = job
    before = Layer(*old)
    episodes, junctions, signals, queues, ceilings = new
    for k in range(len(parents)):
        for action in range(actions):
            child = k * actions + action
            episodes[child], junctions[child] = before.episodes[parents[k]], before.junctions[parents[k]]
            episode, junction = episodes[child], junctions[child]
            play_on(play, constants, traffic, episode, junction, action)
            signals[child], ceilings[child] = describe(constants, traffic, episode, junction, queues[child])


@kernel
def _sift(order: Array, signals: Array, queues: Array, ceilings: Array, fronts: Array, counts: Array) -> int:
    """Move the undominated states to the start of `order`, which runs from the highest ceiling down.

    Returns their number. `fronts` and `counts` are room for the queues of those kept so far, by signal.
    """
    kept = 0
    for child in order:
        if ceilings[child] == -math.inf:
            break
        signal, own, dominated = signals[child], queues[child], False
        for rival in range(counts[signal]):
            excess = 0
            for k in range(QUEUES):
                excess |= own[k] - fronts[signal, rival, k]
            if excess >= 0:  # no difference had its sign bit set
                dominated = True
                break
        if not dominated:
            for k in range(QUEUES):
                fronts[signal, counts[signal], k] = own[k]
            counts[signal] += 1
            order[kept], kept = child, kept + 1
    return kept
