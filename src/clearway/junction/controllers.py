"""What the controllers of both rule sets share."""

import numpy as np

from clearway.core.compile import Array
from clearway.core.errors import InputError

FIXED_GREEN = 5  # the steps between a fixed-time plan's changes


def checked(observation: Array, length: int) -> Array:
    observation = np.asarray(observation, np.float64)
    if observation.shape[-1:] != (length,):
        raise InputError(f"expected an observation of {length} values, not shape {observation.shape}")
    return observation


def by_axis(per_approach: Array) -> Array:
    """Totals for NS and EW."""
    totals: Array = per_approach[..., ::2] + per_approach[..., 1::2]
    return totals


def on_axis(per_axis: Array, axis: Array) -> Array:
    return np.where(axis == 0, per_axis[..., 0], per_axis[..., 1])


def longest_queue_axis(per_approach: Array, current: Array) -> Array:
    """The axis with the longest queue, or on a tie the current one."""
    longest = np.maximum(per_approach[..., ::2], per_approach[..., 1::2])
    return np.where(longest[..., 0] == longest[..., 1], current, longest.argmax(axis=-1))
