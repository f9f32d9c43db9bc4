"""The built-in controllers of the control tasks."""

import numpy as np

from clearway.core.agent import Controller
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.junction.config import ALL_RED
from clearway.junction.control.config import ControlConfig
from clearway.junction.control.observe import LENGTH, Fields, read_observation
from clearway.junction.controllers import (
    FIXED_GREEN,
    by_axis,
    checked,
    heavier_axis,
    longest_queue_axis,
    on_axis,
)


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
        return longest_queue_axis(seen.queue_lengths + seen.emergency_queue, seen.current_phase % 2), None


class RuleBasedController:
    """Critical emergency, other emergency, minimum hold, pressure, hold. It never asks for all-red."""

    batched = True
    critical_urgency = 8
    minimum_hold = 2  # steps of green, while vehicles remain on it
    pressure_margin = 2  # the vehicles by which the red axis must lead
    green_weight = 4  # a vehicle on green counts for more, since it would have to stop
    longest_hold = 15  # short of the 20 steps that bring gridlock

    def __init__(self, config: ControlConfig | None = None) -> None:
        self._costs = np.array((config or ControlConfig()).urgency_costs())

    def predict(self, observation: Array, deterministic: bool = True) -> tuple[Array, None]:
        """The action for one observation, or for each row of several."""
        return self.decide(read_observation(checked(observation, LENGTH)))[()], None

    def decide(self, seen: Fields) -> Array:
        queues = by_axis(seen.queue_lengths + seen.emergency_queue)
        green = seen.current_phase < ALL_RED
        axis = np.where(green, seen.current_phase, queues.argmax(axis=-1))
        costs = seen.emergency_queue * self._costs[seen.emergency_urgency]
        critical = seen.emergency_urgency >= self.critical_urgency
        served, stopped = on_axis(queues, axis), on_axis(queues, 1 - axis)
        pressure = stopped - self.green_weight * served >= self.pressure_margin
        overdue = (stopped > 0) & (seen.time_in_phase >= self.longest_hold)
        rules = [
            (critical.any(axis=-1), heavier_axis(by_axis(costs * critical), axis)),
            (seen.emergency_queue.any(axis=-1), heavier_axis(by_axis(costs), axis)),
            (~green | ((served > 0) & (seen.time_in_phase + 1 < self.minimum_hold)), axis),
            (pressure | overdue, 1 - axis),
        ]
        return np.select([applies for applies, _ in rules], [action for _, action in rules], axis)
