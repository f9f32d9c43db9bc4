"""Detectors that miscount or have failed, and incidents that block a lane. Both engines use this.

Every draw comes from the episode's seed, so each controller meets the same faults.
"""

import numpy as np

from clearway.core.compile import Array, Record, record, rule
from clearway.core.noise import between, unit
from clearway.roads.network.records import NEVER
from clearway.roads.settings import CAR_SPACE
from clearway.roads.traffic import draws
from clearway.roads.traffic.state import FineReadings, Readings, Traffic

SHORTEST_INCIDENT, LONGEST_INCIDENT = 180, 600  # s. These are our assumption

ON_A_LANE, ON_AN_EXIT, A_LOOP = range(3)  # kinds of detector
# One that can fail. Its row is among the zones, the exits or the loops.
DETECTOR = record(("kind", np.int32), ("row", np.uint32))
WORKING, DEAD, STUCK = range(3)


@rule
def times_counted(noise: float, vehicle: Record, place: int) -> np.float32:
    """0 for a vehicle that the detectors at a place miss, 2 for one that they count twice, and else 1."""
    if noise == 0:
        return np.float32(1)
    draw = unit(vehicle.key, place, draws.MISCOUNT)
    return np.float32(0 if draw < noise / 2 else 2 if draw < noise else 1)


@rule
def draw_failures(rules: Record, run: Record, failures: Array) -> None:
    """Half of those that fail are dead, and half are stuck."""
    share = rules.detector_failures
    for k in range(len(failures)):
        draw = unit(run.key, k, draws.FAILURE)
        failures[k] = DEAD if draw < share / 2 else STUCK if draw < share else WORKING


@rule
def spoil_readings(detectors: Array, readings: Readings, fine: FineReadings, now: int) -> None:
    """A dead detector sees nobody. A stuck one always sees one vehicle that stands, and one that moves."""
    for k in range(len(detectors)):
        failure, detector = readings.failures[k], detectors[k]
        if failure != WORKING and detector.kind == ON_A_LANE:
            _spoil_lane(readings, fine, detector.row, failure == STUCK, now)
        elif failure != WORKING and detector.kind == ON_AN_EXIT:
            _spoil_exit(readings, fine, detector.row, failure == STUCK)


@rule
def _spoil_lane(readings: Readings, fine: FineReadings, row: int, is_stuck: bool, now: int) -> None:
    zone = readings.zones[row]
    zone.stopped = zone.moving = zone.near = zone.present = is_stuck
    zone.urgent = 0.0
    if len(readings.approaches):
        approach = readings.approaches[row]
        approach.pace = approach.usual_pace = approach.tail = 0.0
        approach.at_line, approach.cleared_at = is_stuck, 0 if is_stuck else now
        for later in range(len(approach.due)):
            approach.due[later] = 0.0
    if len(fine.whole_lanes):
        fine.whole_lanes[row].lane_stopped = fine.whole_lanes[row].lane_moving = is_stuck
    for cell in range(fine.cells.shape[1]):
        fine.cells[row, cell].cell_count = is_stuck and cell == 0
        fine.cells[row, cell].cell_pace = 0.0


@rule
def _spoil_exit(readings: Readings, fine: FineReadings, row: int, is_stuck: bool) -> None:
    readings.occupied[row] = 2 * CAR_SPACE * is_stuck
    if len(readings.departures):
        for second in range(readings.departures.shape[1]):
            readings.departures[row, second] = 0
    if len(fine.whole_exits):
        fine.whole_exits[row].exit_stopped = fine.whole_exits[row].exit_moving = is_stuck


@rule
def spoil_loops(detectors: Array, failures: Array, loops: Array, now: int) -> None:
    """A dead loop is never occupied, and a stuck one always is."""
    for k in range(len(detectors)):
        if failures[k] != WORKING and detectors[k].kind == A_LOOP:
            loop, is_stuck = loops[detectors[k].row], failures[k] == STUCK
            loop.occupied, loop.last_detection = is_stuck, now if is_stuck else -NEVER
            loop.occupied_since = 0 if is_stuck else now


@rule
def start_incidents(rules: Record, blockable: Array, traffic: Traffic, now: int) -> None:
    """An incident closes one of these lanes at its stop line, as if the next vehicle there broke down."""
    key = traffic.run[0].key
    if len(blockable) and unit(key, now, draws.INCIDENT) < rules.incidents / 3600:
        lane = traffic.lanes[blockable[between(key, now, draws.INCIDENT_LANE, 0, len(blockable) - 1)]]
        seconds = between(key, now, draws.INCIDENT_LENGTH, SHORTEST_INCIDENT, LONGEST_INCIDENT)
        lane.blocked_until = max(lane.blocked_until, now + seconds)
