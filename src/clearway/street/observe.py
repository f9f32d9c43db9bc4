"""Each junction's observation."""

from typing import NamedTuple

import numpy as np

from clearway.core.compile import Array, rule
from clearway.roads.network.records import NONE
from clearway.roads.settings import FORECAST_BINS
from clearway.roads.signals.run import actuated_choice
from clearway.street.approaches import APPROACH_VALUES, write_approaches
from clearway.street.config import StreetConfig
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
    lane_stopped: int
    lane_moving: int
    exit_stopped: int
    exit_moving: int
    cell_count: int
    cell_pace: int
    mask: int
    length: int

    @classmethod
    def of(cls, lanes: int, exits: int, phases: int, config: StreetConfig) -> "Blocks":
        sizes = {
            "stopped": lanes,
            "moving": lanes,
            "emergency": lanes,
            "occupancy": exits,
            "phase": phases,
            "age": 1,
            "changing": 1,
            "pedestrians": phases,
            "serves": phases * lanes,
            "forecast": FORECAST_BINS * lanes * (config.v2x > 0),
            "approaches": _APPROACH_VALUES * lanes * config.approaches,
            "actuated": phases * config.approaches,
            "lane_stopped": lanes * config.whole_lanes,
            "lane_moving": lanes * config.whole_lanes,
            "exit_stopped": exits * config.whole_lanes,
            "exit_moving": exits * config.whole_lanes,
            "cell_count": lanes * config.cells,
            "cell_pace": lanes * config.cells,
            "mask": phases * config.actions_per_phase,
        }
        return cls(lanes, exits, phases, *np.cumsum([0, *sizes.values()]).tolist())

    @property
    def actions(self) -> int:
        return self.length - self.mask


@rule
def write_observation(street: Street, j: int, now: int, out: Array, mask: Array) -> None:
    """In the order of `Blocks`."""
    settings, signals, at = street.settings, street.signals, np.uint32
    controller, serves, storage = signals.state.controllers[j], settings.serves[j], settings.storage[j]
    rules = settings.rules[0]
    lanes, exits, phases = rules.lanes, len(storage), rules.phases
    for k in range(lanes):
        zone = signals.zones[at(j * lanes + k)]
        out[k], out[at(lanes + k)], out[at(2 * lanes + k)] = zone.stopped, zone.moving, zone.urgent
    for k in range(exits):
        out[at(3 * lanes + k)] = min(street.readings.occupied[at(j * exits + k)] / storage[k], 1.0)
    start = 3 * lanes + exits
    for p in range(phases):
        out[at(start + p)], out[at(start + phases + 2 + p)] = p == controller.target, 0.0
    out[start + phases] = 0 if controller.changing else now - controller.green_since
    out[start + phases + 1] = controller.changing
    _count_crossings_with_a_call(street, j, out[start + phases + 2 :])
    start += 2 * phases + 2
    copy = out[start:]
    for k in range(len(serves)):
        copy[k] = serves[k]
    _write_optional_parts(street, j, now, out[start + len(serves) :])
    for action in range(len(mask)):
        out[at(len(out) - len(mask) + action)] = mask[action]


@rule
def _write_optional_parts(street: Street, j: int, now: int, out: Array) -> None:
    rules, fine = street.settings.rules[0], street.fine
    lanes, exits, start = rules.lanes, street.settings.storage.shape[1], 0
    if rules.v2x > 0:
        for k in range(lanes * FORECAST_BINS):
            out[k] = street.signals.zones[j * lanes + k % lanes].forecast[k // lanes]
        start += lanes * FORECAST_BINS
    if rules.approaches:
        write_approaches(street, j, now, out[start:])
        start += _APPROACH_VALUES * lanes
        chosen = actuated_choice(street.signals, j, now)
        for p in range(rules.phases):
            out[start + p] = p == chosen
        start += rules.phases
    if rules.whole_lanes:
        for k in range(lanes):
            lane = fine.whole_lanes[j * lanes + k]
            out[start + k], out[start + lanes + k] = lane.lane_stopped, lane.lane_moving
        start += 2 * lanes
        for k in range(exits):
            way_out = fine.whole_exits[j * exits + k]
            out[start + k], out[start + exits + k] = way_out.exit_stopped, way_out.exit_moving
        start += 2 * exits
    for k in range(lanes * rules.cells):
        cell = fine.cells[j * lanes + k // rules.cells, k % rules.cells]
        out[start + k], out[start + lanes * rules.cells + k] = cell.cell_count, cell.cell_pace


@rule
def _count_crossings_with_a_call(street: Street, j: int, per_stage: Array) -> None:
    tables = street.signals.tables
    signal = tables.signals[j]
    for k in range(signal.first_call, signal.last_call):
        call = tables.calls[k]
        if call.crossing != NONE and street.readings.walkers[call.crossing].on_kerb:
            for p in range(signal.last_stage - signal.first_stage):
                per_stage[p] += call.stages >> p & 1
