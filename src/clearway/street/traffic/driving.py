"""One second of our own traffic.

Every driver plans from where the others are, and only then does anyone move. Lane changes follow,
and then new vehicles enter. This is the order that SUMO documents.
"""

from clearway.core.compile import Array, Record, rule
from clearway.core.noise import unit
from clearway.street.network.records import NEVER, NONE
from clearway.street.network.tables import Roads, Travel
from clearway.street.traffic import draws
from clearway.street.traffic.changing import change_lane, is_time_to_look_right
from clearway.street.traffic.detectors import charge_vehicle
from clearway.street.traffic.entering import come_due, let_in
from clearway.street.traffic.following import speed_to_stop_in
from clearway.street.traffic.junctions import GIVE_WAY_GAP, must_give_way
from clearway.street.traffic.lanes import ARRIVED, AT_STOP, is_last, join, leave, leg_after
from clearway.street.traffic.lookahead import safe_speed
from clearway.street.traffic.state import STANDING, Traffic

_FORGETTING = 0.1  # the share by which a driver who has slowed gets used to that, each second


@rule
def drive(rules: Record, roads: Roads, travel: Travel, traffic: Traffic, lights: Array, now: int) -> None:
    """The second that starts at `now`. `lights` has a record with the `light` of each signal group."""
    run, vehicles, picked = traffic.run[0], traffic.vehicles, traffic.picked
    yielding = 0
    for k in range(run.driving):
        number = traffic.on_road[k]
        vehicles[number].next_speed = safe_speed(rules, roads, traffic, lights, number, now)
        picked[yielding] = number
        yielding += vehicles[number].gives_way_at != NONE
    for k in range(yielding):
        vehicle = vehicles[picked[k]]
        if must_give_way(roads, traffic, vehicle, now):
            stopping = speed_to_stop_in(vehicle, vehicle.gives_way_in - GIVE_WAY_GAP)
            vehicle.next_speed = min(vehicle.next_speed, stopping)
    eventful = 0
    for k in range(run.driving):
        vehicle = vehicles[traffic.on_road[k]]
        _move(run, vehicle, now)
        picked[eventful] = k
        eventful += vehicle.position > vehicle.next_event
    run.seconds_travelled += run.driving
    for k in range(
        eventful - 1, -1, -1
    ):  # backwards, since the last vehicle takes the place of one that ends
        _pass_on(roads, traffic, picked[k], now)
    changing = 0
    for k in range(run.driving):
        vehicle = vehicles[traffic.on_road[k]]
        picked[changing] = traffic.on_road[k]
        changing += (
            vehicle.must_change | (vehicle.hindered & vehicle.may_pass) | is_time_to_look_right(vehicle, now)
        )
    for k in range(changing):
        change_lane(roads, traffic, picked[k], now)
    come_due(travel, traffic, now)
    let_in(rules, roads, travel, traffic, lights, now)


@rule
def _move(run: Record, vehicle: Record, now: int) -> None:
    """A driver falls short of the safe speed at random, but does not brake harder on that account."""
    speed = vehicle.next_speed
    dawdled = speed - vehicle.dawdle * min(vehicle.acceleration, speed) * unit(vehicle.key, now, draws.DAWDLE)
    speed = max(dawdled, min(speed, vehicle.speed - vehicle.deceleration))
    vehicle.speed, vehicle.pace = speed, max(speed, vehicle.pace + _FORGETTING * (speed - vehicle.pace))
    vehicle.position += speed
    driving = vehicle.dwells_until == NEVER
    stands = (speed < STANDING) & driving
    vehicle.lost += max(1 - speed / vehicle.limit, 0.0) * driving
    run.stops += stands & (vehicle.standing == 0)
    vehicle.standing = (vehicle.standing + 1) * stands


@rule
def _pass_on(roads: Roads, traffic: Traffic, place: int, now: int) -> None:
    """Deal with whatever the vehicle at this place in `on_road` has just reached."""
    number = traffic.on_road[place]
    vehicle = traffic.vehicles[number]
    index = int(vehicle.lane)
    leave(traffic, vehicle)  # and join again, since an emergency vehicle may have passed another
    while True:
        lane, leg = roads.lanes[index], roads.legs[vehicle.leg]
        if lane.is_path:
            if vehicle.position > lane.waits_at and vehicle.committed == NEVER:
                vehicle.committed = now + 1 - (vehicle.position - lane.waits_at) / vehicle.speed
            if vehicle.position <= lane.length:
                break
            state = traffic.lanes[index]
            state.last_out, state.last_out_trip, state.last_out_mark = number, vehicle.trip, vehicle.odometer
            index, vehicle.committed = int(lane.target), NEVER
            _next_leg(roads, vehicle)
        elif leg.stop_lane != NONE:
            _dwell(roads, vehicle, leg, index, now)
            break
        elif is_last(leg):
            if vehicle.position < min(vehicle.exit_position, lane.length) - ARRIVED:
                break
            _arrive(traffic, place, lane)
            return
        else:
            onward = roads.choices[leg.first_choice + lane.place].path
            if vehicle.position <= lane.length or onward == NONE:
                vehicle.position = min(vehicle.position, lane.length)
                break
            index = int(onward)
        vehicle.position -= lane.length
        vehicle.odometer += lane.length
    join(roads, traffic, number, index)


@rule
def _next_leg(roads: Roads, vehicle: Record) -> None:
    vehicle.leg = leg_after(roads, roads.legs[vehicle.leg], vehicle.key, vehicle.legs_done)
    vehicle.legs_done += 1


@rule
def _dwell(roads: Roads, vehicle: Record, leg: Record, lane: int, now: int) -> None:
    if vehicle.dwells_until == NEVER:
        if lane == leg.stop_lane and vehicle.position > leg.stop_position - AT_STOP:
            vehicle.dwells_until = max(now + leg.stop_duration, leg.stop_until - 1)
    if now >= vehicle.dwells_until:
        vehicle.dwells_until = NEVER
        _next_leg(roads, vehicle)


@rule
def _arrive(traffic: Traffic, place: int, lane: Record) -> None:
    run, on_road = traffic.run[0], traffic.on_road
    vehicle = traffic.vehicles[on_road[place]]
    charge_vehicle(traffic, vehicle, lane)
    trip = traffic.trips[vehicle.trip]
    trip.lost, trip.finished = vehicle.lost, True
    vehicle.odometer = NEVER  # so that its tail is on no path
    run.arrived += 1
    run.driving -= 1
    on_road[place], on_road[run.driving] = on_road[run.driving], on_road[place]
