"""The traffic of the control tasks: random, or recorded."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy
from numpy import uint64 as u64

from clearway.core.compile import Array, Record, rule
from clearway.core.errors import InputError
from clearway.core.noise import between, bits, unit
from clearway.junction.config import MAX_ARRIVALS
from clearway.junction.control.config import MAX_URGENCY, SURGE_MEAN, SURGE_SPREAD, ControlConfig
from clearway.junction.queues import on_approach

# The purposes of the draws. The first two take one number per approach.
_ARRIVALS, _URGENCY, _SURGE, _SURGE_PLACE, _SURGE_RADIUS, _SURGE_ANGLE, GRIDLOCK = 1, 5, 9, 10, 11, 12, 13
_COMMON_COUNTS = 4


def arrival_cdf(config: ControlConfig) -> Array:
    """[step, axis, k]: the chance of at most k regular arrivals on an approach, times 2^32."""
    steps = np.arange(config.max_steps + 1)
    wave = 1 + config.wave_amplitude * np.sin(2 * np.pi * steps / config.wave_period)
    means = config.arrival_rate * np.outer(wave, config.bias)
    counts = np.arange(int(means.max() + 7 * math.sqrt(means.max())) + 10)  # more is rarer than 2^-32
    cdf = np.round(scipy.special.pdtr(counts, means[..., None]) * 2**32).astype(np.int64)
    cdf[..., -1] = 2**32
    return np.ascontiguousarray(cdf)


@rule
def draw_traffic(settings: Record, cdf: Array, key: u64, step: int) -> tuple[int, int]:
    """This step's regular vehicles and its emergency vehicles' urgencies: see `on_approach`."""
    regulars = urgencies = 0
    for a in range(4):
        draw = bits(key, step, _ARRIVALS + a)
        regulars += on_approach(a, _poisson(cdf[step, a // 2], int(np.int64(draw >> u64(32)))))
        if np.int64(draw & u64(2**32 - 1)) < settings.emergency_chance * 2**32:
            low, high = settings.urgency_range[0], settings.urgency_range[1]
            urgencies += on_approach(a, between(key, step, _URGENCY + a, low, high))
    if unit(key, step, _SURGE) < settings.surge_chance:
        radius = math.sqrt(-2 * math.log(1 - unit(key, step, _SURGE_RADIUS)))  # Box and Muller's method
        normal = radius * math.cos(2 * math.pi * unit(key, step, _SURGE_ANGLE))
        size = max(0, math.floor(SURGE_MEAN + SURGE_SPREAD * normal))
        regulars += on_approach(between(key, step, _SURGE_PLACE, 0, 3), size)
    return regulars, urgencies


@rule
def _poisson(cdf: Array, draw: int) -> int:
    count = 0
    for k in range(_COMMON_COUNTS):  # counted without a branch
        count += draw >= cdf[k]
    while draw >= cdf[count]:
        count += 1
    return count


def read_recorded(options: Mapping[str, Any], steps: int, size: int) -> Array:
    """Check recorded traffic, and return it as [episode, step - 1, the two results of `draw_traffic`]."""
    if "arrivals" not in options:
        raise InputError("recorded traffic needs 'arrivals'; only 'emergencies' may be left out")
    arrivals = _read_table("arrivals", options["arrivals"], MAX_ARRIVALS, steps, size)
    emergencies = options.get("emergencies", np.zeros((steps, 4)))
    return np.stack([arrivals, _read_table("emergencies", emergencies, MAX_URGENCY, steps, size)], axis=-1)


def _read_table(name: str, values: Any, highest: int, steps: int, size: int) -> Array:
    shape = f"{name} must have a row per step and 4 columns (N, S, E, W)"
    try:
        table = np.asarray(values)
    except ValueError:
        raise InputError(f"{shape}, but its rows differ in length") from None
    if table.ndim < 2 or table.shape[-1] != 4 or table.shape[:-2] not in ((), (size,)):
        raise InputError(f"{shape}, or one such table per environment, not shape {table.shape}")
    if table.shape[-2] < steps:
        raise InputError(f"{name} is too short: {table.shape[-2]} rows for max_steps={steps}")
    if table.dtype.kind not in "iuf":
        raise InputError(f"{name} must hold numbers, not {table.dtype}")
    table = table[..., :steps, :]
    bad = ~((table >= 0) & (table <= highest) & (table == np.floor(table)))
    if bad.any():
        place = np.argwhere(bad)[0].tolist()
        raise InputError(f"{name}{place} is {table[bad][0]}; it must be a whole number from 0 to {highest:,}")
    packed = table.astype(np.int64) @ [on_approach(a, 1) for a in range(4)]
    return np.broadcast_to(packed, (size, steps))
