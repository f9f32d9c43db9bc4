"""From a seed to the trips of an episode. Every draw is a function of the seed and the vehicle."""

import math
from typing import Any

import numpy as np
from numpy import uint64 as u64

from clearway.core.compile import Array, Record, rule
from clearway.core.noise import noise_key, unit
from clearway.street.state import NEVER, NONE, Street, Tables

# The purposes of the draws. The last two take one number per crossing, and per hop of a route.
_VARIATION, _INTERVAL, _SOURCE, _EMERGENCY, _CONNECTED, FORECAST, PEDESTRIAN, _HOP = (
    1,
    2,
    3,
    4,
    5,
    6,
    2**16,
    2**20,
)


@rule
def open_street(net: Tables, street: Street, seed: int) -> None:
    """Empty the streets, and draw the trips."""
    rules, run = net.rules[0], street.run[0]
    run.key = key = noise_key(seed)
    run.emergencies_due = run.pedestrians_due = run.pedestrians_crossed = run.trips = 0
    run.saturation_headway = rules.headway * _factor(rules, key, 0, 0.88, 1.15)
    run.start_loss = rules.lost_time * _factor(rules, key, 1, 0.5, 1.5)
    run.gap = rules.critical_gap * _factor(rules, key, 2, 0.8, 1.3)
    for term in range(len(run.seconds_lost)):
        run.seconds_lost[term] = 0.0
    for lane in range(len(street.queues)):
        queue = street.queues[lane]
        queue.count = queue.emergencies = queue.standing = queue.longest = 0
        queue.used = queue.due_sums[0] = queue.due_sums[1] = 0.0
        queue.free_at = queue.blocked_at = queue.flowing_since = -NEVER
        street.ready[lane] = NEVER
    for trip in range(len(net.departures)):
        _add_trip(net, street, net.departures[trip], net.trip_sources[trip])
    _draw_arrivals(net, street, _factor(rules, key, 3, 0.8, 1.25))


@rule
def _factor(rules: Record, key: u64, which: int, low: float, high: float) -> float:
    return low + (high - low) * unit(key, which, _VARIATION) if rules.randomise else 1.0


@rule
def _draw_arrivals(net: Tables, street: Street, scale: float) -> None:
    """All the flows make one Poisson process, whose arrivals are shared out among them."""
    key, width, draws = street.run[0].key, net.rules[0].span / max(len(net.odds), 1), 0
    for k in range(len(net.odds)):
        odds, time = net.odds[k], k * width
        while odds[-1] > 0 and street.run[0].trips < len(
            street.vehicles
        ):  # nine standard deviations above the mean
            draws += 1
            time -= math.log(1 - unit(key, draws, _INTERVAL)) * width / (odds[-1] * scale)
            if time >= (k + 1) * width:
                break
            _add_trip(net, street, time, _search(odds, unit(key, draws, _SOURCE) * odds[-1]))


@rule
def _search(ascending: Array, value: float) -> int:
    """The first place that holds more than `value`."""
    low, size = 0, len(ascending)
    while size > 1:
        half = size // 2
        low += half * (ascending[low + half - 1] <= value)
        size -= half
    return low


@rule
def _add_trip(net: Tables, street: Street, departs: float, source: int) -> None:
    rules, key, number = net.rules[0], street.run[0].key, street.run[0].trips
    vehicle, hop = street.vehicles[number], net.hops[net.sources[source].hop]
    street.run[0].trips += 1
    vehicle.departs = vehicle.due = departs
    vehicle.lost, vehicle.space, vehicle.hops = 0.0, net.sources[source].space, 0
    vehicle.turn, vehicle.next_hop = net.choices[hop.first_choice], draw_hop(net, hop, key, number, 0)
    vehicle.emergency = unit(key, number, _EMERGENCY) < rules.emergency_share
    vehicle.connected = unit(key, number, _CONNECTED) < rules.v2x


@rule
def draw_hop(net: Tables, hop: Record, key: u64, vehicle: Any, hops: int) -> int:
    """The hop that a vehicle takes after this one, or NONE if its trip ends."""
    chosen = int(np.int64(hop.first_next))
    if hop.last_next == hop.first_next:
        return NONE
    draw = unit(key, vehicle, _HOP + (hops & 0xFFFF))
    for sibling in range(hop.first_next, hop.last_next - 1):
        chosen += draw >= net.hops[sibling].odds
    return chosen
