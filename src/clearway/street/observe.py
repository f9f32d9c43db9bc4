"""Each junction's observation and mask."""

from typing import NamedTuple

import numpy as np

from clearway.core.compile import Array, rule
from clearway.roads.network.records import NONE
from clearway.roads.settings import FORECAST_BINS
from clearway.roads.signals.requests import write_mask
from clearway.roads.signals.run import actuated_choice
from clearway.roads.signals.state import REQUESTS
from clearway.street.approaches import APPROACH_VALUES, write_approaches
from clearway.street.state import Street

_APPROACH_VALUES = len(APPROACH_VALUES)


class Blocks(NamedTuple):
    """The padded sizes of a junction, and where each part of its observation starts."""

    lanes: int
    exits: int
    phases: int
    stopped: int
    moving: int
    emergency: int
    occupancy: int
    phase: int
    age: int
    changing: int
    pedestrians: int
    serves: int
    forecast: int
    approaches: int
    actuated: int
    mask: int
    length: int

    @classmethod
    def of(cls, lanes: int, exits: int, phases: int, v2x: bool, approaches: bool) -> "Blocks":
        sizes = (
            lanes,
            lanes,
            lanes,
            exits,
            phases,
            1,
            1,
            phases,
            phases * lanes,
            FORECAST_BINS * lanes * v2x,
            len(APPROACH_VALUES) * lanes * approaches,
            phases * approaches,
            phases,
        )
        return cls(lanes, exits, phases, *np.cumsum([0, *sizes]).tolist())


@rule
def write_observation(street: Street, j: int, now: int, out: Array, mask: Array) -> None:
    """In the order of `Blocks`."""
    settings, signals, at = street.settings, street.signals, np.uint32
    controller, serves, storage = signals.state.controllers[j], settings.serves[j], settings.storage[j]
    exits, phases = len(storage), len(mask)
    lanes = len(serves) // phases
    for k in range(lanes):
        zone = signals.zones[at(j * lanes + k)]
        out[k], out[at(lanes + k)], out[at(2 * lanes + k)] = zone.stopped, zone.moving, zone.urgent
    for k in range(exits):
        out[at(3 * lanes + k)] = min(street.readings.occupied[at(j * exits + k)] / storage[k], 1.0)
    start = 3 * lanes + exits
    write_mask(signals, j, now + settings.rules[0].interval, mask)
    runs_itself = signals.tables.signals[j].logic != REQUESTS
    for p in range(phases):
        if runs_itself:
            mask[p] = p == controller.target
        out[at(start + p)], out[at(start + phases + 2 + p)] = p == controller.target, 0.0
        out[at(len(out) - phases + p)] = mask[p]
    out[start + phases] = 0 if controller.changing else now - controller.green_since
    out[start + phases + 1] = controller.changing
    _count_crossings_with_a_call(street, j, out[start + phases + 2 :])
    copy = out[start + 2 * phases + 2 :]
    for k in range(len(serves)):
        copy[k] = serves[k]
    for k in range(lanes * FORECAST_BINS * (settings.rules[0].v2x > 0)):
        copy[len(serves) + k] = signals.zones[j * lanes + k % lanes].forecast[k // lanes]
    if settings.rules[0].approaches:
        write_approaches(street, j, now, out[len(out) - 2 * phases - _APPROACH_VALUES * lanes :])
        chosen = actuated_choice(signals, j, now)
        for p in range(phases):
            out[at(len(out) - 2 * phases + p)] = p == chosen


@rule
def _count_crossings_with_a_call(street: Street, j: int, per_stage: Array) -> None:
    tables = street.signals.tables
    signal = tables.signals[j]
    for k in range(signal.first_call, signal.last_call):
        call = tables.calls[k]
        if call.crossing != NONE and street.readings.walkers[call.crossing].on_kerb:
            for p in range(signal.last_stage - signal.first_stage):
                per_stage[p] += call.stages >> p & 1
