"""Finer readings of each approach, as a radar over the stop line and a counting loop on each exit give."""

import numpy as np

from clearway.core.compile import Record, record, rule
from clearway.roads.network.records import NONE, fields
from clearway.roads.network.tables import Roads
from clearway.roads.traffic.faults import times_counted
from clearway.roads.traffic.lanes import distance_to_line
from clearway.roads.traffic.state import STANDING, Readings, Traffic

DUE_WITHIN = 2.0, 4.0, 7.0  # s
HISTORY = 128  # s for which the count on an exit is kept
_MEMORY = 300  # s: the time constant of `usual_pace`
_AT_THE_LINE = 6.0  # m
_BINS = len(DUE_WITHIN)

# Of the vehicles within range of one stop line.
APPROACH = record(
    ("due", np.float32, (_BINS,)),  # those that would reach it at their speed, in each bin of DUE_WITHIN
    ("pace", np.float32),  # the sum of their speeds, over the limit
    *fields(np.float32, "at_line tail"),  # 1 if one stands there, and the metres to the last that stands
    ("usual_pace", np.float32),  # the mean of `pace`, over the last few minutes
    ("cleared_at", np.int32),  # the last reading at which none stood, and none was about to reach the line
)


@rule
def open_approaches(readings: Readings) -> None:
    _clear(readings)
    for k in range(len(readings.approaches)):
        readings.approaches[k].cleared_at, readings.approaches[k].usual_pace = 0, 0.0
    for k in range(len(readings.departures)):
        for second in range(HISTORY):
            readings.departures[k, second] = 0


@rule
def _clear(readings: Readings) -> None:
    for k in range(len(readings.approaches)):
        approach = readings.approaches[k]
        approach.pace = approach.at_line = approach.tail = 0.0
        for later in range(_BINS):
            approach.due[later] = 0.0


@rule
def read_approaches(rules: Record, roads: Roads, traffic: Traffic, readings: Readings, now: int) -> None:
    """At the end of a step. A vehicle entered an exit in it if its speed would have brought it this far."""
    _clear(readings)
    departures, before = readings.departures, (now - 1) // rules.interval * rules.interval
    for k in range(len(departures)):
        for second in range(before + 1, now + 1):
            departures[k, second % HISTORY] = departures[k, before % HISTORY]
    for k in range(np.uint32(traffic.run[0].driving)):
        vehicle = traffic.vehicles[traffic.on_road[k]]
        lane = roads.lanes[vehicle.lane]
        counted = times_counted(rules.detector_noise, vehicle, lane.owner)
        if lane.exit != NONE and vehicle.position < vehicle.speed * (now - before):
            departures[lane.exit, now % HISTORY] += int(counted)
        distance = distance_to_line(lane, vehicle)
        if lane.zone != NONE and distance < rules.detector_range:
            for _ in range(int(counted)):
                _locate(readings.approaches[lane.zone], distance, vehicle.speed, lane.speed)
    for k in range(len(readings.approaches)):
        approach = readings.approaches[k]
        approach.usual_pace += (approach.pace - approach.usual_pace) * (now - before) / min(now, _MEMORY)
        if readings.zones[k].stopped + readings.zones[k].near == 0:
            approach.cleared_at = now


@rule
def _locate(approach: Record, distance: float, speed: float, limit: float) -> None:
    if speed < STANDING:
        approach.at_line = max(approach.at_line, distance < _AT_THE_LINE)
        approach.tail = max(approach.tail, distance)
        return
    approach.pace += speed / limit
    for later in range(_BINS):
        if distance < speed * DUE_WITHIN[later]:
            approach.due[later] += 1
            break
