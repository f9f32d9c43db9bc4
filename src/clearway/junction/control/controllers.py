"""The built-in controllers of the control tasks."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from clearway.core.agent import Controller
from clearway.core.batch import Batch
from clearway.core.compile import Array, Record, kernel, rule
from clearway.junction.config import ALL_RED, EW, NS
from clearway.junction.control.config import ControlConfig
from clearway.junction.control.observe import LENGTH, read_observation
from clearway.junction.control.state import EPISODE
from clearway.junction.controllers import (
    FIXED_GREEN,
    checked,
    longest_queue_axis,
)

_CRITICAL = 8  # urgency
_MINIMUM_HOLD = 2  # steps of green, while vehicles remain on it
_GREEN_WEIGHT, _MARGIN = 4, 2  # red must lead by this many vehicles, when each on green counts four times
_LONGEST_HOLD = 15  # short of the 20 steps that bring gridlock


class FixedTime(Controller):
    """Asks for each axis in turn, five steps at a time."""

    def act(self, batch: Batch, observation: Array) -> Array:
        actions: Array = batch.state.step // FIXED_GREEN % 2
        return actions


class LongestQueue:
    """Asks for the axis that has the longest queue."""

    batched = True

    def predict(self, observation: Array, deterministic: bool = True) -> tuple[Array, None]:
        seen = read_observation(checked(observation, LENGTH))
        queues = seen["queue_lengths"] + seen["emergency_queue"]
        return longest_queue_axis(queues, seen["current_phase"] % 2), None


class RuleBasedController:
    """Critical emergency, other emergency, minimum hold, pressure, hold. It never asks for all-red."""

    batched = True

    def __init__(self, config: ControlConfig | None = None) -> None:
        self._costs = np.array((config or ControlConfig()).urgency_costs())

    def predict(self, observation: Array, deterministic: bool = True) -> tuple[Array, None]:
        """The action for one observation, or for each row of several."""
        seen = read_observation(checked(observation, LENGTH))
        actions = np.empty(seen.shape, np.int64)
        _decide_each(self._costs, seen.reshape(-1), actions.reshape(-1))
        return actions[()], None

    def from_fields(self, fields: Mapping[str, Any]) -> int:
        """The action for an observation's fields by name, as in `info` or from a server."""
        seen = np.zeros(1, EPISODE)[0]
        for name in (
            "current_phase",
            "time_in_phase",
            "queue_lengths",
            "emergency_queue",
            "emergency_urgency",
        ):
            seen[name] = fields[name]
        return int(decide(self._costs, seen))


@rule
def decide(urgency_costs: Array, seen: Record) -> int:
    """The axis to ask for."""
    green = seen.current_phase < ALL_RED
    axis = seen.current_phase if green else int(_queue(seen, EW) > _queue(seen, NS))
    for least_urgency in (_CRITICAL, 1):
        here = _urgency_cost(urgency_costs, seen, axis, least_urgency)
        there = _urgency_cost(urgency_costs, seen, 1 - axis, least_urgency)
        if here or there:
            return axis if here >= there else 1 - axis
    served, stopped = _queue(seen, axis), _queue(seen, 1 - axis)
    if not green or (served and seen.time_in_phase + 1 < _MINIMUM_HOLD):
        return axis
    if stopped >= _GREEN_WEIGHT * served + _MARGIN or (stopped and seen.time_in_phase >= _LONGEST_HOLD):
        return 1 - axis
    return axis


@rule
def _queue(seen: Record, axis: int) -> int:
    total = 0
    for a in (2 * axis, 2 * axis + 1):
        total += seen.queue_lengths[a] + seen.emergency_queue[a]
    return total


@rule
def _urgency_cost(costs: Array, seen: Record, axis: int, least_urgency: int) -> float:
    total = 0.0
    for a in (2 * axis, 2 * axis + 1):
        urgency = seen.emergency_urgency[a]
        total += seen.emergency_queue[a] * costs[urgency] * (urgency >= least_urgency)
    return total


@kernel
def _decide_each(urgency_costs: Array, seen: Array, actions: Array) -> None:
    for b in range(len(actions)):
        actions[b] = decide(urgency_costs, seen[b])
