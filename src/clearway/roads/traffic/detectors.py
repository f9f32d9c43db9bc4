"""Reading the detectors, and charging each junction for the time lost. Both engines use this."""

import numpy as np

from clearway.core.compile import Array, Record, rule
from clearway.core.noise import unit
from clearway.roads.network.records import NONE
from clearway.roads.network.tables import Roads, Travel
from clearway.roads.settings import FORECAST_BIN, FORECAST_BINS
from clearway.roads.traffic import draws
from clearway.roads.traffic.faults import times_counted
from clearway.roads.traffic.lanes import distance_to_line, is_last, leg_after
from clearway.roads.traffic.state import EMERGENCY, STANDING, VEHICLES, Readings, Traffic

PASSAGE = 3.0  # s at the speed limit: how far back the detector that extends a green sits
_PRESENCE = 20.0  # m: the length of the detector at the stop line
QUEUED = 1.4  # m/s. Slower than walking pace, a vehicle is part of a queue
_ONE = np.float32(1)  # vehicle, in the type of a zone's counts


def detected_from(lanes: Array, detector_range: float) -> dict[int, float]:
    """For each lane and path that the signals' detectors see, the position from which they do."""
    reach = np.maximum(max(detector_range, _PRESENCE), PASSAGE * lanes["speed"])
    starts = np.where(lanes["zone"] != NONE, lanes["offset"] + lanes["length"] - reach, np.inf)
    starts[lanes["zone_behind"] != NONE] = 0
    return {int(row): float(starts[row]) for row in np.flatnonzero(starts <= lanes["length"])}


@rule
def clear_readings(readings: Readings) -> None:
    for k in range(len(readings.zones)):
        zone = readings.zones[k]
        zone.stopped = zone.moving = zone.urgent = zone.near = zone.present = zone.queue = 0.0
        for later in range(FORECAST_BINS):
            zone.forecast[later] = 0.0
    for k in range(len(readings.occupied)):
        readings.occupied[k] = 0.0


@rule
def read_detectors(
    rules: Record, roads: Roads, travel: Travel, traffic: Traffic, readings: Readings, now: int
) -> None:
    run, zones = traffic.run[0], readings.zones
    clear_readings(readings)
    run.longest_standing, ends_a_step = 0, now % rules.interval == 0 or now == rules.span
    for k in range(np.uint32(run.driving)):
        vehicle = traffic.vehicles[traffic.on_road[k]]
        lane = roads.lanes[vehicle.lane]
        counted = times_counted(rules.detector_noise, vehicle, lane.owner)
        if ends_a_step:  # until then only the signals read the detectors
            charge_vehicle(traffic, vehicle, lane)
            run.longest_standing = max(run.longest_standing, vehicle.standing)
            if lane.exit != NONE:
                readings.occupied[np.uint32(lane.exit)] += counted * (vehicle.length + vehicle.min_gap)
        if lane.zone != NONE:
            _detect(rules, lane, zones[np.uint32(lane.zone)], vehicle, counted)
        elif lane.zone_behind != NONE and vehicle.position < vehicle.length:
            zones[np.uint32(lane.zone_behind)].present += counted  # its tail is still on the detector
        if vehicle.connected and not lane.is_path:
            _foresee(rules, roads, zones, vehicle, now)
    for k in range(len(traffic.entrances)):
        entrance = traffic.entrances[k]
        if entrance.lost[VEHICLES] > 0:
            _count_outside(roads, travel, traffic, zones, k)
    for k in range(len(zones)):
        run.longest_queue = max(run.longest_queue, int(zones[k].queue + 0.5))


@rule
def charge_vehicle(traffic: Traffic, vehicle: Record, lane: Record) -> None:
    lost, account = vehicle.lost - vehicle.charged, traffic.accounts[lane.owner]
    account.lost[VEHICLES] += lost
    if vehicle.emergency:
        account.lost[EMERGENCY] += lost
    vehicle.charged = vehicle.lost


@rule
def _detect(rules: Record, lane: Record, zone: Record, vehicle: Record, counted: np.float32) -> None:
    """The queue is for the board, and so is never miscounted."""
    distance, stopped = distance_to_line(lane, vehicle), vehicle.speed < STANDING
    if distance < rules.detector_range:
        if stopped:
            zone.stopped += counted
        else:
            zone.moving += counted
        if vehicle.emergency:
            zone.urgent += counted
    if not stopped and distance < PASSAGE * lane.speed:
        zone.near += counted
    if distance < _PRESENCE:
        zone.present += counted
    if vehicle.speed < QUEUED:
        zone.queue += _ONE


@rule
def _count_outside(roads: Roads, travel: Travel, traffic: Traffic, zones: Array, index: int) -> None:
    """Those who wait to enter are shared among the queues of the lanes that they could take."""
    entrance, rows = traffic.entrances[index], travel.entrances[index]
    for k in range(rows.first_lane, rows.last_lane):
        lane = roads.lanes[travel.lists[k]]
        if lane.zone != NONE:
            zones[lane.zone].queue += entrance.count / (rows.last_lane - rows.first_lane)
    account = traffic.accounts[roads.lanes[travel.lists[rows.first_lane]].owner]
    for term in (VEHICLES, EMERGENCY):
        account.lost[term] += entrance.lost[term]
        entrance.lost[term] = 0.0


@rule
def note_next_lanes(roads: Roads, traffic: Traffic) -> None:
    """Have each of our own connected vehicles say where it will queue on its next link."""
    for k in range(traffic.run[0].driving):
        vehicle = traffic.vehicles[traffic.on_road[k]]
        leg = roads.legs[vehicle.leg]
        vehicle.next_lane = NONE
        if vehicle.connected and leg.stop_lane == NONE and not is_last(leg):
            onward = roads.legs[leg_after(roads, leg, vehicle.key, vehicle.legs_done)]
            vehicle.next_lane = onward.first_lane + roads.choices[onward.first_choice].shift


@rule
def _foresee(rules: Record, roads: Roads, zones: Array, vehicle: Record, now: int) -> None:
    """Forecast when a connected vehicle would reach the stop lines on its lane and its next, if not held."""
    error = (unit(vehicle.key, now, draws.FORECAST) - 0.5) * 12**0.5 * rules.v2x_noise
    lane = roads.lanes[vehicle.lane]
    to_end = (lane.length - vehicle.position) / lane.speed
    if vehicle.speed < STANDING:  # the detectors have it already
        to_end = 0.0
    else:
        _add_forecast(zones, lane, to_end + error)
    if vehicle.next_lane != NONE and roads.lanes[vehicle.next_lane].zone != lane.zone:
        onward = roads.lanes[vehicle.next_lane]
        _add_forecast(zones, onward, to_end + onward.length / onward.speed + error)


@rule
def _add_forecast(zones: Array, lane: Record, to_end: float) -> None:
    later = int(max(to_end + lane.offset / lane.speed, 0.0) / FORECAST_BIN)
    if lane.zone != NONE and later < FORECAST_BINS:
        zones[lane.zone].forecast[later] += 1
