"""One second of our own traffic.

Every driver plans from where the others are, and only then does anyone move. Lane changes follow,
and then new vehicles enter. This is the order that SUMO documents.
"""

from numpy import uint64 as u64

from clearway.core.compile import Array, Record, rule
from clearway.core.noise import bits
from clearway.roads.network.records import NEVER, NONE, signed
from clearway.roads.network.tables import Roads, Travel
from clearway.roads.traffic import draws
from clearway.roads.traffic.changing import change_lane, thinks_of_changing
from clearway.roads.traffic.detectors import charge_vehicle
from clearway.roads.traffic.entering import come_due, let_in
from clearway.roads.traffic.following import GIVE_WAY_GAP, set_speed
from clearway.roads.traffic.gaps import has_a_gap
from clearway.roads.traffic.lanes import ARRIVED, AT_STOP, is_last, join, leave, leg_after
from clearway.roads.traffic.lookahead import follow, is_held, look_ahead, stop_in
from clearway.roads.traffic.rerouting import SURVEY_EVERY, survey_speeds
from clearway.roads.traffic.state import CREEP, PICKED_LISTS, STANDING, Traffic
from clearway.roads.traffic.visits import approach

_FORGETTING = 0.1  # the share by which a driver who has slowed gets used to that, each second
# The lists in `picked`, of the vehicles that may move, that think of changing lane, that must look past the
# vehicle ahead, that yield, and that reach a lane's end or a stop.
_MOVERS, _CHANGERS, _LOOKERS, _YIELDERS, _EVENTFUL = range(PICKED_LISTS)
_ONE = u64(1)  # counts are unsigned, so that no index is checked for wrapping


@rule
def move_vehicles(
    rules: Record, roads: Roads, travel: Travel, traffic: Traffic, lights: Array, now: int
) -> None:
    """The second that starts at `now`. `lights` has a record with the `light` of each signal group."""
    moving, changes = _plan(rules, roads, traffic, lights, now)
    run, movers, changers = traffic.run[0], traffic.picked[_MOVERS], traffic.picked[_CHANGERS]
    eventful, events = traffic.picked[_EVENTFUL], u64(0)
    dawdle_key = bits(run.key, now, draws.DAWDLE)
    for k in range(moving):
        place = movers[k]
        vehicle = traffic.vehicles[traffic.on_road[place]]
        _move(run, vehicle, dawdle_key)
        is_eventful = vehicle.position > vehicle.next_event
        eventful[events], changers[changes] = place, traffic.on_road[place]
        events += u64(is_eventful)
        changes += u64(thinks_of_changing(vehicle, now) & (not is_eventful))
    run.seconds_travelled += run.driving
    run.seconds_approaching += run.approaching
    run.clock = now
    for k in range(int(events) - 1, -1, -1):  # backwards: the last vehicle takes the place of one that ends
        number = traffic.on_road[eventful[k]]
        if _pass_on(roads, traffic, eventful[k], now):
            changers[changes] = number
            changes += u64(thinks_of_changing(traffic.vehicles[number], now))
    for k in range(changes):
        change_lane(roads, traffic, changers[k], now)
    if rules.reroutes and now % SURVEY_EVERY == 0:
        survey_speeds(roads, traffic)
    come_due(roads, travel, traffic, now)
    let_in(rules, roads, travel, traffic, lights, now)


@rule
def _plan(rules: Record, roads: Roads, traffic: Traffic, lights: Array, now: int) -> tuple[u64, u64]:
    """Find every vehicle's `next_speed`. Each pass lists the few who need the next.

    Returns how many may move, and how many of the others think of changing lane.
    """
    movers, changers, yielders = traffic.picked[_MOVERS], traffic.picked[_CHANGERS], traffic.picked[_YIELDERS]
    lookers, traffic.run[0].notices = traffic.picked[_LOOKERS], 0
    moving = changes = looking = yielding = u64(0)
    for place in range(u64(traffic.run[0].driving)):
        number = traffic.on_road[place]
        vehicle = traffic.vehicles[number]
        if vehicle.speed == 0 and vehicle.standing and is_held(traffic, lights, vehicle):
            _stand(vehicle)
            changers[changes] = number
            changes += u64(thinks_of_changing(vehicle, now))
            continue
        movers[moving] = place
        moving += _ONE
        lookers[looking] = number
        looking += u64(follow(rules, traffic, number))
    for k in range(looking):
        yielders[yielding] = lookers[k]
        yielding += u64(look_ahead(roads, traffic, lights, lookers[k], now))
    for k in range(yielding):
        vehicle = traffic.vehicles[yielders[k]]
        if vehicle.gives_way_at == NONE:
            continue
        if has_a_gap(roads, traffic, lights, yielders[k], now):
            vehicle.least_speed = vehicle.gives_way_in + GIVE_WAY_GAP
        else:
            vehicle.stops_in = vehicle.gives_way_in - roads.lanes[vehicle.gives_way_at].stops_short
    for k in range(yielding):  # only now, since each has judged the others by the speeds that they planned
        vehicle = traffic.vehicles[yielders[k]]
        if vehicle.stops_in < NEVER:
            vehicle.next_speed = min(vehicle.next_speed, stop_in(vehicle, vehicle.stops_in, now))
    return moving, changes


@rule
def _stand(vehicle: Record) -> None:
    """What `_move` comes to for a vehicle that is held."""
    vehicle.next_speed, vehicle.hindered = 0.0, vehicle.ahead != NONE
    vehicle.advice = NEVER
    vehicle.pace -= _FORGETTING * vehicle.pace
    vehicle.lost += 1
    vehicle.standing += 1


@rule
def _move(run: Record, vehicle: Record, dawdle_key: u64) -> None:
    """A driver falls short of the safe speed at random, but does not brake harder on that account."""
    speed = vehicle.next_speed
    shortfall = vehicle.dawdle * min(vehicle.acceleration, speed) * draws.quick_unit(vehicle.key, dawdle_key)
    least = min(speed, max(vehicle.speed - vehicle.deceleration, vehicle.least_speed))
    speed = max(min(speed - shortfall, vehicle.advice), least)
    vehicle.advice = NEVER
    if speed >= STANDING:
        vehicle.standing = 0
        vehicle.lost += max(1 - speed / vehicle.limit, 0.0)
    else:
        speed = speed if vehicle.next_speed >= CREEP else 0.0
        if vehicle.dwells_until == NEVER:  # a planned stop is no loss
            run.stops += vehicle.standing == 0
            vehicle.standing += 1
            vehicle.stood_at = vehicle.odometer + vehicle.position
            vehicle.lost += max(1 - speed / vehicle.limit, 0.0)
    set_speed(vehicle, speed)
    vehicle.pace = max(speed, vehicle.pace + _FORGETTING * (speed - vehicle.pace))
    vehicle.position += speed


@rule
def _pass_on(roads: Roads, traffic: Traffic, place: int, now: int) -> bool:
    """Deal with what the vehicle at this place in `on_road` has just reached. False if that is its end."""
    number = traffic.on_road[place]
    vehicle = traffic.vehicles[number]
    index = signed(vehicle.lane)
    leave(traffic, vehicle)  # and join again, since an emergency vehicle may have passed another
    while True:
        lane, state, leg = roads.lanes[index], traffic.lanes[index], roads.legs[vehicle.leg]
        if lane.is_path:
            if vehicle.position > lane.waits_at and vehicle.committed == NEVER:
                vehicle.committed = now + 1 - (vehicle.position - lane.waits_at) / vehicle.speed
            if vehicle.position <= lane.length:
                break
            index, vehicle.entered, vehicle.committed = int(lane.target), NEVER, NEVER
            _next_leg(roads, vehicle)
        elif leg.stop_lane != NONE:
            _dwell(roads, vehicle, leg, index, now)
            break
        elif is_last(leg):
            if vehicle.position < min(vehicle.exit_position, lane.length) - ARRIVED:
                break
            _arrive(traffic, place, lane)
            return False
        else:
            onward = roads.choices[leg.first_choice + lane.place].path
            if vehicle.position <= lane.length or onward == NONE:
                vehicle.position = min(vehicle.position, lane.length)
                break
            index, vehicle.entered = int(onward), now + 1 - (vehicle.position - lane.length) / vehicle.speed
        state.last_out, state.last_out_trip, state.last_out_mark = number, vehicle.trip, vehicle.odometer
        vehicle.position -= lane.length
        vehicle.odometer += lane.length
    join(roads, traffic, signed(number), index)
    return True


@rule
def _next_leg(roads: Roads, vehicle: Record) -> None:
    vehicle.leg = leg_after(roads, roads.legs[vehicle.leg], vehicle.key, vehicle.legs_done)
    vehicle.legs_done += 1


@rule
def _dwell(roads: Roads, vehicle: Record, leg: Record, lane: int, now: int) -> None:
    is_there = lane == leg.stop_lane and vehicle.position > leg.stop_position - AT_STOP
    if vehicle.dwells_until == NEVER and is_there:
        vehicle.dwells_until, vehicle.standing = max(now + leg.stop_duration, leg.stop_until - 1), 0
    if now >= vehicle.dwells_until:
        vehicle.dwells_until = NEVER
        _next_leg(roads, vehicle)


@rule
def _arrive(traffic: Traffic, place: int, lane: Record) -> None:
    run, on_road = traffic.run[0], traffic.on_road
    vehicle = traffic.vehicles[on_road[place]]
    charge_vehicle(traffic, vehicle, lane)
    approach(traffic, signed(on_road[place]), signed(NONE))
    trip = traffic.trips[vehicle.trip]
    trip.lost, trip.finished = vehicle.lost, True
    vehicle.odometer, vehicle.lane = NEVER, len(traffic.lanes)  # so that no part of it is on any lane
    run.arrived += 1
    run.driving -= 1
    on_road[place], on_road[run.driving] = on_road[run.driving], on_road[place]
