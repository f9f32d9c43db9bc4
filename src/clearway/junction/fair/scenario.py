"""The random draws of the fair tasks."""

import numpy as np
from numpy import uint64 as u64

from clearway.core.compile import Record, rule
from clearway.core.noise import between, unit
from clearway.junction.fair.config import BURST
from clearway.junction.queues import on_approach

# A vehicle joins each approach of the main axis with chance 0.35, and each of the others with 0.15.
_PLACES = np.repeat(range(4), (7, 7, 3, 3))

# The purposes of the draws. The last takes one number per vehicle.
_MAIN_AXIS, _DISCHARGE, _COUNT, _BURST, _BURST_SIZE, _BURST_PLACE, _EMERGENCY, _EMERGENCY_PLACE, _PLACE = (
    range(1, 10)
)


@rule
def draw_main_axis(key: u64) -> int:
    return between(key, 0, _MAIN_AXIS, 0, 1)


@rule
def draw_discharge(settings: Record, key: u64, step: int) -> int:
    return between(key, step, _DISCHARGE, settings.discharge[0], settings.discharge[1])


@rule
def draw_traffic(settings: Record, key: u64, main_axis: int, step: int) -> tuple[int, int]:
    """This step's regular and emergency vehicles: see `on_approach`."""
    regulars = emergencies = 0
    count = between(key, step, _COUNT, settings.arrivals[0], settings.arrivals[1])
    for vehicle in range(settings.arrivals[1]):  # a fixed number of turns, which the processor can predict
        place = _PLACES[between(key, step, _PLACE + vehicle, 0, len(_PLACES) - 1)]
        regulars += on_approach(place ^ 2 * main_axis, int(vehicle < count))
    burst = between(key, step, _BURST_SIZE, BURST[0], BURST[1]) * (
        unit(key, step, _BURST) < settings.burst_chance
    )
    regulars += on_approach(between(key, step, _BURST_PLACE, 0, 3), burst)
    if unit(key, step, _EMERGENCY) < settings.emergency_chance:
        emergencies = on_approach(between(key, step, _EMERGENCY_PLACE, 0, 3), 1)
    return regulars, emergencies
