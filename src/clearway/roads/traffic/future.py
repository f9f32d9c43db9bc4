"""Another future for a day that is under way, drawn from the demand without regard to what was to come."""

import math

from clearway.core.compile import Array, Record, rule
from clearway.core.noise import noise_key, unit
from clearway.roads.network.records import NEVER, NONE
from clearway.roads.network.tables import Travel
from clearway.roads.traffic import draws
from clearway.roads.traffic.day import MOST_JITTER, add_trip, draw_journey, draw_listed_trips, due_second
from clearway.roads.traffic.state import Traffic


@rule
def draw_future(
    rules: Record, travel: Travel, traffic: Traffic, walkers: Array, seed: int, now: int, until: int
) -> None:
    """Trips that are already due keep their routes. No trip comes due from the second `until` on."""
    traffic.run[0].key = ~noise_key(seed)  # so that the seed of the day itself tells nothing of it
    _cancel_trips(traffic, now)
    draw_listed_trips(rules, travel, traffic, 1.0, now, until)
    for k in range(len(travel.flows)):
        _draw_flow_at_random(rules, travel, traffic, k, now, until)
    for k in range(len(walkers)):
        _forget_listed_walkers(travel, travel.crossings[k], walkers[k], now)


@rule
def _cancel_trips(traffic: Traffic, now: int) -> None:
    run = traffic.run[0]
    run.cancelled = run.first_cancelled = 0
    for k in range(run.trips):
        if due_second(traffic.trips[k].departs) >= now:
            traffic.trips[k].departs = NEVER
            run.cancelled += 1
    for second in range(now, len(traffic.due)):
        traffic.due[second] = NONE


@rule
def _draw_flow_at_random(
    rules: Record, travel: Travel, traffic: Traffic, k: int, now: int, until: int
) -> None:
    """Even an evenly spaced flow, since its times would tell the future."""
    flow, key = travel.flows[k], traffic.run[0].key
    time, ends = max(flow.begin, now - 1.0), min(flow.end, flow.begin + flow.most / flow.rate, until - 1.0)
    for count in range(flow.most if time < ends else 0):
        time -= math.log(1 - unit(key, 2 * count, draws.FIRST_FLOW + k)) / flow.rate
        if time >= ends:
            break
        if due_second(time) >= now:
            add_trip(rules, travel, traffic, time, draw_journey(travel, key, k, count))


@rule
def _forget_listed_walkers(travel: Travel, crossing: Record, walkers: Record, now: int) -> None:
    """They come at random instead, at the rate that the list has around now."""
    listed = 0
    for k in range(crossing.first_arrival, crossing.last_arrival, 2):
        listed += abs(travel.lists[k] - now) < MOST_JITTER
    walkers.next_arrival = crossing.last_arrival
    walkers.coming_rate = crossing.rate + listed / (MOST_JITTER + min(now, MOST_JITTER))
