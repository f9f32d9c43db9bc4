"""From a seed to a day: empty streets, and the trips that will come."""

import math

from numpy import uint64 as u64

from clearway.core.compile import Record, rule
from clearway.core.noise import noise_key, unit
from clearway.roads.network.records import NEVER, NONE
from clearway.roads.network.tables import EACH_SECOND, EVEN, Travel
from clearway.roads.traffic import draws
from clearway.roads.traffic.state import TERMS, Traffic

MOST_DEMAND = 1.25  # the most that `randomise` scales the demand by
MOST_JITTER = 300  # seconds by which it moves a fixed trip
_N_TERMS = len(TERMS)


@rule
def open_day(rules: Record, travel: Travel, traffic: Traffic, seed: int) -> None:
    run = traffic.run[0]
    run.key = key = noise_key(seed)
    _empty_streets(traffic)
    run.reaction_factor = _factor(rules, key, 0, 1.0, 1.2)
    run.acceleration_factor = _factor(rules, key, 1, 0.8, 1.2)
    run.gap_reduction = _factor(rules, key, 2, 0.0, 2.0) - 1
    scale = _factor(rules, key, 3, 0.8, MOST_DEMAND)
    if rules.randomise:
        draw_listed_trips(rules, travel, traffic, scale, 0, rules.span)
    else:
        for k in range(len(travel.departures)):
            add_trip(rules, travel, traffic, travel.departures[k].time, travel.departures[k].journey)
    for k in range(len(travel.flows)):
        _draw_flow(rules, travel, traffic, k, scale)


@rule
def draw_listed_trips(
    rules: Record, travel: Travel, traffic: Traffic, scale: float, first: int, until: int
) -> None:
    """Each listed trip has two chances to be made, each at a time of its own near the listed one.

    Only those that come due from the second `first`, and before `until`, are kept.
    """
    key = traffic.run[0].key
    for copy in range(2 * len(travel.departures)):
        listed, jitter = travel.departures[copy // 2], (2 * unit(key, copy, draws.JITTER) - 1) * MOST_JITTER
        time = listed.time + jitter
        if not 0 <= time < len(traffic.due) - 1:
            time %= len(traffic.due) - 1
        if first <= due_second(time) < until and unit(key, copy, draws.COPY) < scale / 2:
            add_trip(rules, travel, traffic, time, listed.journey)


@rule
def due_second(departs: float) -> int:
    return math.ceil(departs - 1e-6)


@rule
def _factor(rules: Record, key: u64, which: int, low: float, high: float) -> float:
    return low + (high - low) * unit(key, which, draws.DAY) if rules.randomise else 1.0


@rule
def _empty_streets(traffic: Traffic) -> None:
    run = traffic.run[0]
    run.trips = run.driving = run.waiting = run.due = run.arrived = run.stops = 0
    run.emergencies_due = run.pedestrians_due = run.longest_queue = run.longest_standing = 0
    run.seats = run.cancelled = run.first_cancelled = run.approaching = run.approached = run.clock = 0
    run.seconds_travelled = run.seconds_approaching = 0.0
    for term in range(_N_TERMS):
        run.seconds_lost[term] = 0.0
        for k in range(len(traffic.accounts)):
            account = traffic.accounts[k]
            account.lost[term] = account.terms[term] = account.reward = 0.0
        for k in range(len(traffic.entrances)):
            traffic.entrances[k].lost[term] = 0.0
    for k in range(len(traffic.entrances)):
        traffic.entrances[k].count = traffic.entrances[k].emergencies = 0
    for k in range(len(traffic.lanes)):
        lane = traffic.lanes[k]
        lane.front = lane.back = lane.last_out = lane.claimed_at = lane.noticed_at = lane.jammed_at = NONE
        lane.occupied = lane.slowed_by = 0.0
        lane.count = lane.held_until = lane.blocked_until = 0
    for k in range(len(traffic.on_road)):
        traffic.on_road[k] = k
    for k in range(len(traffic.due)):
        traffic.due[k] = NONE


@rule
def _draw_flow(rules: Record, travel: Travel, traffic: Traffic, k: int, scale: float) -> None:
    flow, key = travel.flows[k], traffic.run[0].key
    rate, time = flow.rate * scale, flow.begin - (flow.spacing == EACH_SECOND)
    for count in range(flow.most):
        draw = 1 - unit(key, 2 * count, draws.FIRST_FLOW + k)
        if flow.spacing == EVEN:
            time = flow.begin + count / rate
        elif flow.spacing == EACH_SECOND:
            time += 1 + (math.floor(math.log(draw) / math.log(1 - rate)) if rate < 1 else 0)
        else:
            time -= math.log(draw) / rate
        if time >= flow.end - 1e-6:
            break
        add_trip(rules, travel, traffic, time, draw_journey(travel, key, k, count))


@rule
def draw_journey(travel: Travel, key: u64, k: int, count: int) -> int:
    """For the trip of flow `k` that has `count` before it."""
    flow = travel.flows[k]
    pick = int(unit(key, 2 * count + 1, draws.FIRST_FLOW + k) * (flow.last_journey - flow.first_journey))
    return int(travel.lists[flow.first_journey + pick])


@rule
def add_trip(rules: Record, travel: Travel, traffic: Traffic, departs: float, journey: int) -> None:
    run, second = traffic.run[0], due_second(departs)
    # The table has room for nine standard deviations above the mean.
    if second >= min(len(traffic.due), rules.span) or run.trips - run.cancelled == len(traffic.trips):
        return
    number = _free_trip(traffic)
    trip = traffic.trips[number]
    trip.departs, trip.journey, trip.lost, trip.finished = departs, journey, 0.0, False
    called_out = unit(run.key, number, draws.EMERGENCY_CALL) < rules.emergency_share
    trip.emergency = called_out or travel.journeys[journey].emergency
    before, trip.next = NONE, traffic.due[second]
    while trip.next != NONE and traffic.trips[trip.next].departs <= departs:  # each list is in order
        before, trip.next = trip.next, traffic.trips[trip.next].next
    if before == NONE:
        traffic.due[second] = number
    else:
        traffic.trips[before].next = number


@rule
def _free_trip(traffic: Traffic) -> int:
    """The place of a trip that was cancelled, or else a new one."""
    run = traffic.run[0]
    if not run.cancelled:
        run.trips += 1
        return int(run.trips - 1)
    while traffic.trips[run.first_cancelled].departs != NEVER:
        run.first_cancelled += 1
    run.cancelled -= 1
    return int(run.first_cancelled)
