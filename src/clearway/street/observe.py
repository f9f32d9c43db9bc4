"""What detectors report, and each junction's observation and mask."""

from typing import Any, NamedTuple

import numpy as np

from clearway.core.compile import Array, Record, rule
from clearway.core.noise import unit
from clearway.street.config import FORECAST_BIN, FORECAST_BINS
from clearway.street.scenario import FORECAST
from clearway.street.state import EMERGENCY, GREEN, NONE, VEHICLES, Street, Tables

_PASSAGE = 3.0  # seconds at the speed limit: how far back the detector that extends a green sits
_START_WAVE = 5.5  # m/s at which the start of a green travels back along a queue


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
    mask: int
    length: int

    @classmethod
    def of(cls, lanes: int, exits: int, phases: int, v2x: bool) -> "Blocks":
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
            phases,
        )
        return cls(lanes, exits, phases, *np.cumsum([0, *sizes]).tolist())


@rule
def clear_zones(street: Street) -> None:
    for k in range(len(street.zones)):
        zone = street.zones[k]
        zone.stopped = zone.moving = zone.urgent = zone.near = 0.0
        for later in range(FORECAST_BINS):
            zone.forecast[later] = 0.0


@rule
def detect(
    rules: Record, lane: Record, zone: Record, distance: float, stopped: bool, emergency: bool
) -> None:
    """Count a vehicle that is `distance` from the end of a lane of the zone."""
    distance += lane.offset
    seen = distance < rules.detector_range
    zone.stopped += seen & stopped
    zone.moving += seen & (not stopped)
    zone.urgent += seen & emergency
    zone.near += distance < _PASSAGE * lane.speed


@rule
def foresee(
    net: Tables, street: Street, number: Any, now: int, lane: int, next_lane: int, to_end: float
) -> None:
    """Add a connected vehicle to the forecasts of the stop lines on its lane and its next, were it not
    held.
    """
    key = street.run[0].key + np.uint64(number)
    error = (unit(key, now, FORECAST) - 0.5) * 12**0.5 * net.rules[0].v2x_noise
    last_zone = NONE
    for each in (lane, next_lane):
        if each == NONE:
            return
        road = net.lanes[each]
        to_end += road.travel * (each != lane)
        arrives = to_end + road.offset / road.speed
        later = int(max(arrives + error, 0.0) / FORECAST_BIN)
        if road.zone != NONE and road.zone != last_zone and arrives > 0 and later < FORECAST_BINS:
            street.zones[road.zone].forecast[later] += 1
        last_zone = road.zone


@rule
def sense(net: Tables, street: Street, episode: Record, now: int) -> None:
    """Fill in the zones from our own traffic, and each junction's time lost by those still waiting."""
    rules = net.rules[0]
    clear_zones(street)
    for j in range(len(street.lights)):
        street.lights[j].pending[VEHICLES] = street.lights[j].pending[EMERGENCY] = 0.0
    for index in range(len(street.queues)):
        queue, lane = street.queues[index], net.lanes[index]
        queue.standing = queue.count * (index < rules.gates)
        if queue.count == 0:
            continue
        pending = street.lights[lane.owner].pending
        if index < rules.gates:
            pending[VEHICLES] += queue.count * now - queue.due_sums[0]
            pending[EMERGENCY] += queue.emergencies * now - queue.due_sums[1]
            continue
        number, packed, standing, waited, urgent = np.uint32(queue.front), 0.0, 0, 0.0, 0.0
        started = (now - queue.flowing_since) * _START_WAVE
        for _ in range(queue.count):
            vehicle = street.vehicles[number]
            to_end = max(vehicle.due - now, 0.0)
            waited += max(now - vehicle.due, 0.0)
            urgent += max(now - vehicle.due, 0.0) * vehicle.emergency
            queued = to_end * lane.speed <= packed  # it has reached the back of those ahead
            standing += queued
            if lane.zone != NONE:
                distance, stopped = max(to_end * lane.speed, packed), queued & (packed >= started)
                detect(rules, lane, street.zones[np.uint32(lane.zone)], distance, stopped, vehicle.emergency)
            if vehicle.connected:
                foresee(net, street, number, now, index, _next_lane(net, vehicle), to_end)
            number, packed = np.uint32(vehicle.behind), packed + vehicle.space
        pending[VEHICLES] += waited
        pending[EMERGENCY] += urgent
        queue.standing, queue.longest = standing, max(queue.longest, standing)
        episode.longest_queue = max(episode.longest_queue, standing)


@rule
def _next_lane(net: Tables, vehicle: Record) -> int:
    if vehicle.next_hop == NONE:
        return NONE
    return int(np.int64(net.turns[net.choices[net.hops[vehicle.next_hop].first_choice]].lane))


@rule
def write_mask(net: Tables, lights: Record, j: int, now: int, mask: Array) -> None:
    """A change may be asked for if it can start before the next decision."""
    free = (lights.held_until < now + net.rules[0].interval) & (lights.forced == NONE)
    only = lights.target if lights.forced == NONE else lights.forced
    for p in range(len(mask)):
        mask[p] = (free & (p < net.signals[j].phases)) | (p == only)


@rule
def write_observation(net: Tables, street: Street, j: int, now: int, out: Array, mask: Array) -> None:
    """In the order of `Blocks`."""
    lights, signal, at = street.lights[j], net.signals[j], np.uint32
    lanes, exits, phases = net.incoming.shape[1], net.exits.shape[1], len(mask)
    for k in range(lanes):
        zone = street.zones[at(j * lanes + k)]
        out[k], out[at(lanes + k)], out[at(2 * lanes + k)] = zone.stopped, zone.moving, zone.urgent
    for k in range(exits):
        link, used = net.exits[j, k], np.float32(0)
        for lane in range(link.first_lane, link.last_lane):
            used += street.queues[lane].used
        out[at(3 * lanes + k)] = min(
            max(used, np.float32(0)) / max(link.storage, np.float32(1)), np.float32(1)
        )
    start = 3 * lanes + exits
    write_mask(net, lights, j, now, mask)
    for p in range(phases):
        out[at(start + p)], out[at(start + phases + 2 + p)] = p == lights.target, 0.0
        out[at(len(out) - phases + p)] = mask[p]
    out[start + phases], out[start + phases + 1] = max(now - lights.green_since, 0), lights.stage != GREEN
    for k in range(signal.first_crossing, signal.last_crossing):
        for p in range(phases):
            out[start + phases + 2 + p] += (net.crossings[k].phases >> p & 1) * (
                street.walkers[k].on_kerb > 0
            )
    start += 2 * phases + 2
    serves, copy = net.serves[j], out[start:]
    for k in range(len(serves)):
        copy[k] = serves[k]
    for k in range(lanes * FORECAST_BINS * (net.rules[0].v2x > 0)):
        copy[len(serves) + k] = street.zones[j * lanes + k % lanes].forecast[k // lanes]
