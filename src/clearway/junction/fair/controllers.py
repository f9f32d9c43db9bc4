"""The built-in controllers of the fair tasks."""

from typing import Any

import numpy as np

from clearway.core.agent import Controller
from clearway.core.batch import Batch
from clearway.core.compile import Array, rule
from clearway.junction.controllers import FIXED_GREEN, by_axis, checked, longest_queue_axis, on_axis
from clearway.junction.fair.config import FairConfig
from clearway.junction.fair.observe import FLAGS, LENGTH, PHASE, PRESSURES, QUEUES, STEP


class FixedTime(Controller):
    """Switches at steps 5, 10, ..."""

    def act(self, batch: Batch, observation: Array) -> Array:
        return np.where((batch.state.step + 1) % FIXED_GREEN == 0, 1, 0)


class LongestQueue:
    """Switches when the longest queue is on red."""

    batched = True

    def predict(self, observation: Array, deterministic: bool = True) -> tuple[Array, None]:
        seen = checked(observation, LENGTH)
        wanted = longest_queue_axis(seen[..., QUEUES:PRESSURES], seen[..., PHASE])
        return (wanted != seen[..., PHASE]).astype(np.int64), None


@rule
def decide(on_green: Any, on_red: Any, emergencies_on_red: Any, steps_to_starve: Any) -> Any:
    """Whether to switch, from numbers or from arrays of them."""
    # The yellow passes an emergency vehicle on green, so one on red need never wait for it.
    emergency = emergencies_on_red > 0
    starving = (steps_to_starve <= 1) & (on_red > 0)  # a switch takes effect a step later
    drained = (on_green <= 1) & (on_red >= 4)
    return emergency | starving | drained


def red_time_after(red_time: Any, steps: Any, queues: Any, was_red: Any) -> Any:
    """Each approach's red time `steps` later, from arrays or tensors. Steps below 0 mean a new episode."""
    is_held = (queues > 0) & was_red & (steps > 0)
    return (red_time + steps) * (is_held | (steps == 0))


class RuleBasedAgent:
    """Serves emergencies, then prevents starvation, and otherwise switches once the green has drained.

    The observation has no red times, so it keeps its own: show it every step of an episode, in order.
    With no `config` it works to the tightest starvation limit of the three tasks.
    """

    batched = True

    def __init__(self, config: FairConfig | None = None) -> None:
        self._limit = config.starvation_limit if config else 10
        self._last: Array | None = None
        self._red_time: Array = np.zeros(())

    def reset(self) -> None:
        self._last = None

    def select_action(self, state: Array) -> int:
        """0 to maintain, or 1 to switch."""
        return int(self.predict(state)[0])

    def predict(self, observation: Array, deterministic: bool = True) -> tuple[Array, None]:
        """The action for one observation, or for each row of several."""
        seen = checked(observation, LENGTH)
        self._follow_red_time(seen)
        green, red = seen[..., PHASE], 1 - seen[..., PHASE]
        queues, emergencies = by_axis(seen[..., QUEUES:PRESSURES]), by_axis(seen[..., FLAGS:PHASE])
        red_time = on_axis(np.maximum(self._red_time[..., ::2], self._red_time[..., 1::2]), red)
        switch = decide(
            on_axis(queues, green), on_axis(queues, red), on_axis(emergencies, red), self._limit - red_time
        )
        return switch.astype(np.int64), None

    def _follow_red_time(self, seen: Array) -> None:
        if self._last is None or self._last.shape != seen.shape:
            self._last, self._red_time = seen, np.zeros_like(seen[..., QUEUES:PRESSURES])
        steps = seen[..., STEP, None] - self._last[..., STEP, None]
        was_red = np.arange(4) // 2 != self._last[..., PHASE, None]
        self._red_time = red_time_after(self._red_time, steps, seen[..., QUEUES:PRESSURES], was_red)
        self._last = seen.copy()
