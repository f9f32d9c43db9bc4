"""Trips wait outside until there is a safe place for them on their first link."""

from numpy import uint64 as u64

from clearway.core.compile import Array, Record, rule
from clearway.core.noise import unit
from clearway.roads.network.lights import PERMISSIVE
from clearway.roads.network.records import NEVER, NONE, signed
from clearway.roads.network.tables import AT_RANDOM, AT_START, AVERAGE, Roads, Travel
from clearway.roads.traffic import draws
from clearway.roads.traffic.following import (
    RED_LIGHT_GAP,
    desired_speed,
    following_speed,
    is_safe_behind,
    set_speed,
    speed_to_stop_in,
)
from clearway.roads.traffic.lanes import is_last, join, leader_beyond, light_of, neighbours
from clearway.roads.traffic.rerouting import quickest_journey
from clearway.roads.traffic.state import EMERGENCY, VEHICLES, Traffic
from clearway.roads.traffic.trains import block_is_clear

_RANDOM_TRIES = 10  # places that are tried in one second, by a trip that may start anywhere on its link
_DESIRE_BOUNDS = 0.2, 2.0  # of the desired speed over the limit, as in SUMO


@rule
def come_due(roads: Roads, travel: Travel, traffic: Traffic, now: int) -> None:
    """Queue the trips that are due in this second at their entrances."""
    run = traffic.run[0]
    number = traffic.due[now] if now < len(traffic.due) else NONE
    while number != NONE:
        trip = traffic.trips[number]
        trip.journey = quickest_journey(roads, travel, traffic, trip.journey)
        index = travel.journeys[trip.journey].entrance
        entrance, following = traffic.entrances[index], trip.next
        if entrance.count:
            traffic.trips[entrance.back].next = number
        else:
            entrance.front, traffic.waiting[run.waiting] = number, index
            run.waiting += 1
        entrance.back = number
        entrance.count += 1
        entrance.emergencies += trip.emergency
        entrance.lost[VEHICLES] += now - trip.departs
        entrance.lost[EMERGENCY] += (now - trip.departs) * trip.emergency
        run.seconds_travelled += now - trip.departs
        run.due += 1
        run.emergencies_due += trip.emergency
        number = following


@rule
def let_in(rules: Record, roads: Roads, travel: Travel, traffic: Traffic, lights: Array, now: int) -> None:
    """Each entrance lets in as many as fit, starting with the one whose first trip has waited longest."""
    run, waiting = traffic.run[0], traffic.waiting
    for k in range(1, run.waiting):
        while k > 0 and _first_due(traffic, waiting[k]) < _first_due(traffic, waiting[k - 1]):
            waiting[k], waiting[k - 1] = waiting[k - 1], waiting[k]
            k -= 1
    still_waiting = 0
    for k in range(run.waiting):
        entrance = traffic.entrances[waiting[k]]
        while entrance.count and _try_to_enter(rules, roads, travel, traffic, lights, entrance.front, now):
            trip = traffic.trips[entrance.front]
            entrance.front = trip.next
            entrance.count -= 1
            entrance.emergencies -= trip.emergency
        if entrance.count:
            entrance.lost[VEHICLES] += entrance.count
            entrance.lost[EMERGENCY] += entrance.emergencies
            run.seconds_travelled += entrance.count
            waiting[still_waiting] = waiting[k]
            still_waiting += 1
    run.waiting = still_waiting


@rule
def _first_due(traffic: Traffic, entrance: int) -> float:
    return float(traffic.trips[traffic.entrances[entrance].front].departs)


@rule
def _try_to_enter(
    rules: Record, roads: Roads, travel: Travel, traffic: Traffic, lights: Array, trip: int, now: int
) -> bool:
    run, journey = traffic.run[0], travel.journeys[traffic.trips[trip].journey]
    if run.driving == len(traffic.on_road) or (
        journey.is_train and not block_is_clear(roads, traffic, signed(journey.leg))
    ):
        return False
    entrance, number = travel.entrances[journey.entrance], traffic.on_road[run.driving]
    vehicle = traffic.vehicles[number]
    lane = _freest_lane(roads, travel, traffic, entrance, journey)
    length, last = roads.lanes[lane].length, traffic.lanes[lane].back
    room = traffic.vehicles[last].position - traffic.vehicles[last].length if last != NONE else NEVER
    if journey.entry_position == AT_START and room < min(journey.length + journey.min_gap, length):
        return False
    _seat_driver(rules, run, vehicle, journey, trip)
    for attempt in range(_RANDOM_TRIES if journey.entry_position == AT_RANDOM else 1):
        vehicle.position = min(journey.entry_position, length)
        if journey.entry_position == AT_START:
            vehicle.position = min(vehicle.length + 0.1, length)
        elif journey.entry_position == AT_RANDOM:
            vehicle.position = length * unit(vehicle.key, now * _RANDOM_TRIES + attempt, draws.ENTRY_POSITION)
        if _find_speed(roads, traffic, lights, vehicle, journey.entry_speed, lane, now):
            vehicle.lost = vehicle.charged = now - traffic.trips[trip].departs
            vehicle.emergency = traffic.trips[trip].emergency
            vehicle.standing, vehicle.odometer, vehicle.stood_at = 0, 0.0, -NEVER
            vehicle.serial, vehicle.approaches, vehicle.visited = run.arrived + run.driving, NONE, 0
            vehicle.pace = vehicle.next_speed = vehicle.speed
            join(roads, traffic, signed(number), lane)
            run.driving += 1
            run.seats = max(run.seats, run.driving)
            return True
    return False


@rule
def _freest_lane(roads: Roads, travel: Travel, traffic: Traffic, entrance: Record, journey: Record) -> int:
    """The lane with the most room at its start, or for a trip that may start anywhere, in all.

    Of equal ones, it is the nearest to the kerb.
    """
    best, most = 0, -NEVER
    for k in range(entrance.first_lane, entrance.last_lane):
        lane = signed(travel.lists[k])
        state, room = traffic.lanes[lane], roads.lanes[lane].length
        if journey.entry_position == AT_RANDOM:
            room -= state.occupied
        elif state.count:
            room = traffic.vehicles[state.back].position
        if room > most:
            best, most = lane, room
    return best


@rule
def _seat_driver(rules: Record, run: Record, vehicle: Record, journey: Record, trip: int) -> None:
    vehicle.key, vehicle.trip = draws.driver_key(run.key, trip), trip
    vehicle.length, vehicle.min_gap, vehicle.top_speed = journey.length, journey.min_gap, journey.top_speed
    vehicle.acceleration, vehicle.deceleration = (
        journey.acceleration * run.acceleration_factor,
        journey.deceleration,
    )
    vehicle.reaction_time, vehicle.dawdle = journey.reaction_time * run.reaction_factor, journey.dawdle
    vehicle.gap_margin, vehicle.impatience = journey.gap_margin - run.gap_reduction, journey.impatience
    vehicle.growing_impatience, vehicle.eagerness = journey.growing_impatience, journey.eagerness
    vehicle.speed_factor = speed_factor(journey, vehicle.key)
    vehicle.is_train = journey.is_train
    vehicle.connected = unit(vehicle.key, 0, draws.CONNECTED) < rules.v2x
    vehicle.leg, vehicle.legs_done, vehicle.exit_position = journey.leg, 0, journey.exit_position
    vehicle.advice = vehicle.entered = vehicle.committed = vehicle.dwells_until = NEVER
    vehicle.urge, vehicle.kept_left, vehicle.gives_way_at, vehicle.hindered = 0.0, 0.0, NONE, False
    vehicle.saw_a_stop = vehicle.beside[0] = vehicle.beside[1] = NONE


@rule
def speed_factor(journey: Record, key: u64) -> float:
    """A driver's desired speed, over the limit."""
    drawn = journey.speed_factor + journey.speed_deviation * draws.bell(key, draws.DESIRE)
    return float(min(max(drawn, _DESIRE_BOUNDS[0]), max(_DESIRE_BOUNDS[1], journey.speed_factor)))


@rule
def _find_speed(
    roads: Roads, traffic: Traffic, lights: Array, vehicle: Record, wanted: float, lane: int, now: int
) -> bool:
    """Set the speed at which the vehicle can enter at its position, or return False if none will do."""
    road, state, leg = roads.lanes[lane], traffic.lanes[lane], roads.legs[vehicle.leg]
    ahead, behind = neighbours(traffic, lane, vehicle.position)
    safe, to_end = desired_speed(vehicle, road), road.length - vehicle.position
    distance = traffic.vehicles[ahead].position - vehicle.position if ahead != NONE else NEVER
    path = roads.choices[leg.first_choice + road.place].path
    if not is_last(leg) and (path == NONE or light_of(roads.lanes[path], lights) <= PERMISSIVE):
        safe = min(safe, speed_to_stop_in(vehicle, to_end - RED_LIGHT_GAP))
    if ahead == NONE:
        ahead, distance = leader_beyond(roads, traffic, lane, signed(path), vehicle.position)
    if ahead != NONE:
        if distance < traffic.vehicles[ahead].length + vehicle.min_gap:
            return False
        safe = min(safe, following_speed(vehicle, traffic.vehicles[ahead], distance))
    speed = safe
    if wanted == AVERAGE and state.count:
        wanted = min(_mean_speed(traffic, state), desired_speed(vehicle, road))
    elif wanted == AVERAGE:
        speed = min(safe, road.speed)
    if wanted >= 0:
        speed = min(wanted, desired_speed(vehicle, road))
        if speed > safe + 0.01:
            return False
    set_speed(vehicle, speed)
    if behind != NONE:
        return is_safe_behind(
            traffic.vehicles[behind], vehicle, vehicle.position - traffic.vehicles[behind].position
        )
    if state.claimed_at == now and traffic.vehicles[state.claimant].lane != lane:
        coming = traffic.vehicles[state.claimant]
        return is_safe_behind(coming, vehicle, vehicle.position + state.claim_distance - coming.speed)
    return True


@rule
def _mean_speed(traffic: Traffic, state: Record) -> float:
    total, number = 0.0, state.back
    while number != NONE:
        total += traffic.vehicles[number].speed
        number = traffic.vehicles[number].ahead
    return float(total / state.count)
