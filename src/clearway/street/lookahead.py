"""`lookahead` and `planner`: each second, try a signal's choices in forks of the episode, and take the best.

This is the rollout method of model-predictive control. A *trial* is one choice, after which `actuated` runs
every signal. Signals that are near each other take turns, so that one set of forks can try many at once.
"""

import math
from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from clearway.core.agent import Controller
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.search import checked_effort
from clearway.street.config import StreetConfig
from clearway.street.forks import Forks, require_our_engine
from clearway.street.model import Model, model_of
from clearway.street.topology import Topology

# These were tuned on validation seeds of the networks that the manual lists for that.
_WEIGHTS = 1.0, 0.6, 0.3  # of the time lost in each third of a trial. Its end is mostly chance
_SHORTEST_THIRD = 15  # s
_NEAR = 200.0  # m of road, within which a signal answers for the time lost at another
_HOLDS = 1, 5  # s for which a trial keeps the present green
_FUTURES = 8  # on which a change is checked
_SHORTLIST = 2  # changes that are checked
_PLANNER_HOLDS = 6  # lengths of hold that the planner tries: 1 s, 3 s, 5 s and so on


class _Trials(NamedTuple):
    """[trial, junction]"""

    actions: Array
    actuated_after: Array
    is_real: Array
    """False where a junction has fewer choices than there are trials."""


class _Signals:
    """What a search needs to know of a network's signals."""

    def __init__(self, model: Model, has_faulty_detectors: bool) -> None:
        topology = Topology(model)
        self.blocks, self.serves = model.blocks, topology.serves
        self._tries_all = has_faulty_detectors  # since the observation may hide someone
        self.answers_for = np.eye(len(model.junctions), dtype=bool) | topology.within(_NEAR)
        self.turns = _colours(self.answers_for @ self.answers_for)
        self.round = int(self.turns.max()) + 1
        """The seconds in which each has a turn."""
        commitments = (
            own.design.longest_change + max(each.longest_hold for each in own.all) for own in model.choices
        )
        self.thirds = np.array([max(math.ceil(each), _SHORTEST_THIRD) for each in commitments])
        """For each: long enough for a change, and the green that it commits the signal to."""

    def worth_trying(self, observation: Array, showing: Array) -> Array:
        """[junction, phase]: the changes that are allowed, and would give more green to someone in sight."""
        at, junctions = self.blocks, np.arange(len(showing))
        in_sight = observation[:, at.stopped : at.moving] + observation[:, at.moving : at.emergency]
        gains = (self.serves > self.serves[junctions, showing][:, None]) & (in_sight[:, None] > 0)
        is_called = gains.any(axis=-1) | (observation[:, at.pedestrians : at.serves] > 0) | self._tries_all
        changes: Array = is_called & (observation[:, at.mask :] > 0)
        changes[junctions, showing] = False
        return changes


def _colours(clashes: Array) -> Array:
    """The lowest number for each that no earlier one which clashes with it has."""
    colours = np.zeros(len(clashes), int)
    for j, row in enumerate(clashes):
        colours[j] = min(set(range(j + 1)) - set(colours[:j][row[:j]].tolist()))
    return colours


class Lookahead(Controller):
    """It knows every vehicle that has set out, and draws the rest from the demand.

    Holding can be undone a second later, and a change cannot. So each choice is tried on one future, and a
    change that wins there must win on several more.
    """

    overrides = MappingProxyType(
        {"each_second": True, "phase_pairs": True, "approaches": False, "durations": ()}
    )
    _name = "lookahead"

    def __init__(self, config: StreetConfig, effort: float = 1.0) -> None:
        require_our_engine(config, self._name)
        self._config, self._effort = config.replace(self.overrides), checked_effort(effort)
        self._holds: tuple[int, ...] = _HOLDS
        self._futures = [1, math.ceil(_FUTURES * self._effort)]  # in each round of trials
        self._source: Batch | None = None
        self._forks: dict[int, Forks] = {}  # by their number

    @cached_property
    def _signals(self) -> _Signals:
        return _Signals(model_of(self._config), self._config.has_faulty_detectors)

    def act(self, batch: Batch, observation: Array) -> Array:
        if batch is not self._source:
            self._source, self._forks = batch, {}
        actions: Array = batch.state.target.astype(np.int64)
        for row in np.flatnonzero(batch.running).tolist():
            showing, now = actions[row].copy(), int(batch.state.time[row])
            for is_due in self._turns_at(now):
                actions[row, is_due] = self._choose(batch, row, observation[row], showing, is_due)[is_due]
        return actions

    def _turns_at(self, now: int) -> list[Array]:
        """Which signals have a turn. Under a protocol all may change at the same moment, and at no other."""
        signals = self._signals
        turns = range(signals.round) if self._config.protocol else [now % signals.round]
        return [signals.turns == turn for turn in turns]

    def finish(self, batch: Batch) -> dict[str, Array]:
        self._source, self._forks = None, {}
        return {}

    def summarise(self, notes: Mapping[str, Array]) -> dict[str, Any]:
        return {"note": "It sees every vehicle that has set out, as no detector can, but not the future."}

    def _choose(self, batch: Batch, row: int, observation: Array, showing: Array, is_due: Array) -> Array:
        signals, now = self._signals, int(batch.state.time[row])
        changes = signals.worth_trying(observation, showing) & is_due[:, None]
        chosen, first_seed = showing, now * sum(self._futures)
        for count in self._futures:
            if not changes.any():
                break
            trials = self._trials(changes, showing)
            seconds = int(signals.thirds[changes.any(axis=1)].max())
            rewards = self._play(batch, row, trials, first_seed + np.arange(count), seconds)
            ranked = np.take_along_axis(trials.actions, np.argsort(-rewards, axis=0, kind="stable"), axis=0)
            chosen, first_seed = ranked[0], first_seed + count
            changes = np.zeros_like(changes)
            for j in np.flatnonzero(chosen != showing):
                changes[j, ranked[ranked[:, j] != showing[j], j][:_SHORTLIST]] = True
        return chosen

    def _trials(self, changes: Array, showing: Array) -> _Trials:
        """The holds come first, so that they win a tie."""
        holds, counts = len(self._holds), changes.sum(axis=1)
        actions = np.tile(showing, (holds + counts.max(), 1))
        actuated_after = np.ones_like(actions)
        for j in np.flatnonzero(counts):
            actuated_after[:holds, j] = np.add(self._holds, self._signals.round - 1)
            actions[holds : holds + counts[j], j] = np.flatnonzero(changes[j])
        return _Trials(actions, actuated_after, np.arange(len(actions))[:, None] < holds + counts)

    def _play(self, batch: Batch, row: int, trials: _Trials, futures: Array, third: int) -> Array:
        """[trial, junction]: the reward at all that the junction answers for, summed over the futures."""
        size = len(trials.actions) * len(futures)
        if size not in self._forks:
            self._forks[size] = Forks(batch, size, threads=batch.threads)
        forks = self._forks[size]
        if self.clairvoyant:
            forks.keep_future(row)
        else:
            forks.draw_futures(futures.repeat(len(trials.actions)), row, seconds=third * len(_WEIGHTS))
        forks.mend_detectors()
        actions = np.tile(trials.actions, (len(futures), 1))
        actuated_after = np.tile(trials.actuated_after, (len(futures), 1))
        rewards = _WEIGHTS[0] * forks.play(actions, third, actuated_after)
        for weight in _WEIGHTS[1:]:
            rewards += weight * forks.play(actions, third, actuated_after=0)
        own = rewards.reshape(len(futures), *trials.actions.shape).sum(axis=0)
        return np.where(trials.is_real, own @ self._signals.answers_for, -np.inf)


class StreetPlanner(Lookahead):
    """The same search on the one true future. It spends the time that this saves on more lengths of hold."""

    clairvoyant = is_yardstick = True
    _name = "planner"

    def __init__(self, config: StreetConfig, effort: float = 1.0) -> None:
        super().__init__(config, effort)
        lengths = math.ceil(_PLANNER_HOLDS * self._effort)
        self._holds = tuple(range(1, 2 * lengths, 2))
        self._futures = [1]

    def summarise(self, notes: Mapping[str, Array]) -> dict[str, Any]:
        note = "It knows the traffic in advance, so it is not ranked. Its plans are not proven best."
        return {"proven": 0.0, "clairvoyant": True, "note": note}
