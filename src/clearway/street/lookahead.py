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
_FUTURES = 8  # on which a departure from `actuated` is checked
_SHORTLIST = 2  # changes that are checked
# The standard errors by which a choice must beat that of `actuated`: when that holds, and when it changes.
_MARGIN_OVER_HOLD, _MARGIN_OVER_CHANGE = 1.0, 0.5
_PLANNER_HOLDS = 6  # lengths of hold that the planner tries: 1 s, 3 s, 5 s and so on


class _Trials(NamedTuple):
    """[trial, junction]"""

    actions: Array
    actuated_after: Array
    is_real: Array
    """False where a junction has fewer choices than there are trials."""
    third: int
    """The seconds in a third of every trial."""


class _Signals:
    """What a search needs to know of a network's signals."""

    def __init__(self, model: Model, has_faulty_detectors: bool) -> None:
        topology = Topology(model)
        self.blocks, self.serves = model.blocks, topology.serves
        self._tries_all = has_faulty_detectors  # since the observation may hide someone
        self.answers_for = np.eye(len(model.junctions), dtype=bool) | topology.within(_NEAR)
        self._clashes = self.answers_for @ self.answers_for
        self._colours = _colours(self._clashes)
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

    def whose_turn(self, changes: Array, now: int) -> Array:
        """Signals whose `changes` can all be tried at once. Each second, another colour goes first."""
        order = np.argsort((self._colours - now) % (self._colours.max() + 1), kind="stable")
        is_due = np.zeros(len(changes), bool)
        for j in order[changes[order].any(axis=1)]:
            is_due[j] = not (self._clashes[j] & is_due).any()
        return is_due


def _colours(clashes: Array) -> Array:
    """A greedy graph colouring: each gets the lowest number that no earlier one that it clashes with has."""
    colours = np.zeros(len(clashes), int)
    for j, row in enumerate(clashes):
        colours[j] = min(set(range(j + 1)) - set(colours[:j][row[:j]].tolist()))
    return colours


class Lookahead(Controller):
    """It knows every vehicle that has set out, and draws the rest from the demand.

    Each choice is tried on one future. One that beats the choice of `actuated` there may only have been
    lucky, so it must win by a margin on several more.
    """

    overrides = MappingProxyType(
        {"each_second": True, "phase_pairs": True, "approaches": False, "durations": ()}
    )
    _name = "lookahead"

    def __init__(self, config: StreetConfig, effort: float = 1.0) -> None:
        require_our_engine(config, self._name)
        self._config, self._effort = config.replace(self.overrides), checked_effort(effort)
        self._holds: tuple[int, ...] = _HOLDS
        self._futures = math.ceil(_FUTURES * self._effort)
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
            changes = self._signals.worth_trying(observation[row], showing)
            while changes.any():
                is_due = self._signals.whose_turn(changes, now)
                actions[row, is_due] = self._choose(batch, row, showing, changes & is_due[:, None])[is_due]
                changes[is_due] = False
                if not self._config.protocol:  # under which the others cannot wait for the next second
                    break
        return actions

    def finish(self, batch: Batch) -> dict[str, Array]:
        self._source, self._forks = None, {}
        return {}

    def summarise(self, notes: Mapping[str, Array]) -> dict[str, Any]:
        return {"note": "It sees every vehicle that has set out, as no detector can, but not the future."}

    def _choose(self, batch: Batch, row: int, showing: Array, changes: Array) -> Array:
        draws = 1 + self._futures  # one to rank the choices, and the rest to check the winner
        futures = int(batch.state.time[row]) * draws + np.arange(draws)  # seeds that no other second uses
        ranked = self._rank(batch, row, showing, changes, futures[:1])
        usual = self._choice_of_actuated(batch, row, showing, changes)
        shortlist = np.zeros_like(changes)
        for j in np.flatnonzero(ranked[0] != usual):
            usual_then_best = dict.fromkeys([usual[j], *ranked[:, j]])
            new_phases = [each for each in usual_then_best if each != showing[j]]  # holds are always tried
            shortlist[j, new_phases[:_SHORTLIST]] = True
        if not shortlist.any():
            return usual
        trials = self._trials(shortlist, showing)
        rewards, chosen = self._play(batch, row, trials, futures[1:]), usual.copy()
        for j in np.flatnonzero(shortlist.any(axis=1)):
            real = trials.is_real[:, j]
            margin = _MARGIN_OVER_HOLD if usual[j] == showing[j] else _MARGIN_OVER_CHANGE
            chosen[j] = _clear_winner(trials.actions[real, j], rewards[:, real, j], usual[j], margin)
        return chosen

    def _rank(self, batch: Batch, row: int, showing: Array, changes: Array, future: Array) -> Array:
        """[place, junction]: the actions of the trials, from the best to the worst on one future."""
        trials = self._trials(changes, showing)
        rewards = np.where(trials.is_real, self._play(batch, row, trials, future)[0], -np.inf)
        return np.take_along_axis(trials.actions, np.argsort(-rewards, axis=0, kind="stable"), axis=0)

    def _choice_of_actuated(self, batch: Batch, row: int, showing: Array, changes: Array) -> Array:
        """For each junction: the change that it would start now, if that is in `changes`, or a hold."""
        forks = self._fork(batch, row, np.zeros(1, int), seconds=1)
        forks.play(showing[None], 1, actuated_after=0)
        targets = forks.batch.state.target[0]
        return np.where(changes[np.arange(len(targets)), targets], targets, showing)

    def _trials(self, changes: Array, showing: Array) -> _Trials:
        """The holds come first, so that they win a tie."""
        holds, counts = len(self._holds), changes.sum(axis=1)
        actions = np.tile(showing, (holds + counts.max(), 1))
        actuated_after = np.ones_like(actions)
        for j in np.flatnonzero(counts):
            actuated_after[:holds, j] = self._holds
            actions[holds : holds + counts[j], j] = np.flatnonzero(changes[j])
        is_real = np.arange(len(actions))[:, None] < holds + counts
        return _Trials(actions, actuated_after, is_real, int(self._signals.thirds[counts > 0].max()))

    def _play(self, batch: Batch, row: int, trials: _Trials, futures: Array) -> Array:
        """[future, trial, junction]: the reward at all that the junction answers for."""
        forks = self._fork(batch, row, futures.repeat(len(trials.actions)), trials.third * len(_WEIGHTS))
        actions = np.tile(trials.actions, (len(futures), 1))
        actuated_after = np.tile(trials.actuated_after, (len(futures), 1))
        rewards = _WEIGHTS[0] * forks.play(actions, trials.third, actuated_after)
        for weight in _WEIGHTS[1:]:
            rewards += weight * forks.play(actions, trials.third, actuated_after=0)
        own = rewards.reshape(len(futures), *trials.actions.shape)
        answered_for: Array = own @ self._signals.answers_for
        return answered_for

    def _fork(self, batch: Batch, row: int, futures: Array, seconds: int) -> Forks:
        """A copy of the episode for each seed in `futures`."""
        size = len(futures)
        if size not in self._forks:
            self._forks[size] = Forks(batch, size, threads=batch.threads)
        forks = self._forks[size]
        if self.clairvoyant:
            forks.keep_future(row)
        else:
            forks.draw_futures(futures, row, seconds)
        forks.mend_detectors()
        return forks


def _clear_winner(actions: Array, rewards: Array, usual: int, margin: float) -> int:
    """The action whose gain over `usual` most exceeds `margin` standard errors, or else `usual`.

    `rewards` is [future, trial]. Where several trials have the usual action, the best of them stands for it.
    """
    incumbent = np.where(actions == usual, rewards.mean(axis=0), -np.inf).argmax()
    gains = rewards - rewards[:, [incumbent]]
    errors = gains.std(axis=0) / math.sqrt(max(len(gains) - 1, 1))
    sure_gains = gains.mean(axis=0) - margin * errors
    return int(actions[sure_gains.argmax()] if sure_gains.max() > 0 else usual)


class StreetPlanner(Lookahead):
    """The same search on the one true future. It spends the time that this saves on more lengths of hold."""

    clairvoyant = is_yardstick = True
    _name = "planner"

    def __init__(self, config: StreetConfig, effort: float = 1.0) -> None:
        super().__init__(config, effort)
        lengths = math.ceil(_PLANNER_HOLDS * self._effort)
        self._holds = tuple(range(1, 2 * lengths, 2))

    def _choose(self, batch: Batch, row: int, showing: Array, changes: Array) -> Array:
        best: Array = self._rank(batch, row, showing, changes, np.zeros(1, int))[0]
        return best

    def summarise(self, notes: Mapping[str, Array]) -> dict[str, Any]:
        note = "It knows the traffic in advance, so it is not ranked. Its plans are not proven best."
        return {"proven": 0.0, "clairvoyant": True, "note": note}
