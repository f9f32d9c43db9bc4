"""A driver's look along the route: the fastest that is safe for the next second."""

from clearway.core.compile import Array, Record, rule
from clearway.roads.network.lights import PROTECTED, RED, STOP_THEN_GO, YELLOW
from clearway.roads.network.records import NEVER, NONE, signed, unsigned
from clearway.roads.network.tables import Roads
from clearway.roads.traffic.following import (
    GIVE_WAY_GAP,
    RED_LIGHT_GAP,
    can_stop_in,
    desired_speed,
    following_speed,
    room_behind,
    room_needed,
    slowing_speed,
    speed_for_room,
    speed_to_stop_in,
)
from clearway.roads.traffic.junctions import speed_among_foes, zipper_speed
from clearway.roads.traffic.keeping_clear import has_room_beyond
from clearway.roads.traffic.lanes import claim, give_notice, is_last, last_on, leg_after, light_of, tail_on
from clearway.roads.traffic.state import CREEP, STANDING, Traffic
from clearway.roads.traffic.trains import block_is_clear, close_crossings

_HINDERED = 0.9  # of a driver's desired speed: a leader who is slower than this is worth passing
_SQUEEZING_SPEED = 5.5  # m/s at which an emergency vehicle passes a queue that has pulled aside


@rule
def is_held(traffic: Traffic, lights: Array, vehicle: Record) -> bool:
    """Whether a vehicle that stands must go on standing: close behind another, or at a red light."""
    if vehicle.ahead == NONE:
        return bool(vehicle.red_light != NONE and lights[unsigned(vehicle.red_light)].light == RED)
    leader = traffic.vehicles[unsigned(vehicle.ahead)]
    gap = leader.position - leader.length - vehicle.position - vehicle.min_gap
    return bool(leader.speed == 0 and gap < CREEP and not vehicle.emergency)


@rule
def follow(rules: Record, traffic: Traffic, number: int) -> bool:
    """Plan a speed from the vehicle ahead alone. Returns whether that leaves more to `look_ahead` for."""
    vehicle = traffic.vehicles[number]
    # With nobody ahead it follows itself from afar, so that there is no branch for the processor to guess.
    is_first = vehicle.ahead == NONE
    leader = traffic.vehicles[unsigned(number if is_first else vehicle.ahead)]
    safe = following_speed(vehicle, leader, leader.position - vehicle.position + is_first * NEVER)
    speed = min(vehicle.speed + vehicle.acceleration, vehicle.limit)
    horizon = _planning_distance(vehicle, speed) + is_first * rules.longest_vehicle
    vehicle.next_speed = vehicle.approach_speed = min(speed, safe)
    vehicle.horizon, vehicle.least_speed = horizon, 0.0
    vehicle.hindered = safe < _HINDERED * vehicle.limit
    return bool(vehicle.position + horizon >= vehicle.plain_until)


@rule
def look_ahead(roads: Roads, traffic: Traffic, lights: Array, number: int, now: int) -> bool:
    """Lower the planned speed for what lies along the route.

    Returns whether it may also have to give way: at `stops_in` for certain, and at `gives_way_at` if there
    is no gap.
    """
    vehicle = traffic.vehicles[number]
    vehicle.red_light, vehicle.gives_way_at, vehicle.stops_in = NONE, NONE, NEVER
    if vehicle.emergency and roads.lanes[vehicle.lane].siblings > 1:
        _squeeze_past(traffic, vehicle)
    if vehicle.is_train:
        close_crossings(roads, traffic, vehicle, now)
    vehicle.next_speed = _speed_along_route(roads, traffic, lights, number, now)
    return bool(vehicle.gives_way_at != NONE or vehicle.stops_in < NEVER)


@rule
def _planning_distance(vehicle: Record, speed: float) -> float:
    return float(room_needed(vehicle, speed) + vehicle.min_gap)


@rule
def _squeeze_past(traffic: Traffic, vehicle: Record) -> None:
    """Plan an emergency vehicle's way past a queue."""
    speed, ahead = min(vehicle.speed + vehicle.acceleration, vehicle.limit), int(vehicle.ahead)
    while ahead != NONE:
        leader = traffic.vehicles[ahead]
        safe = following_speed(vehicle, leader, leader.position - vehicle.position)
        if leader.speed >= _SQUEEZING_SPEED / 2:
            speed = min(speed, safe)
            break
        speed, ahead = min(speed, max(safe, _SQUEEZING_SPEED)), int(leader.ahead)
    vehicle.next_speed, vehicle.horizon = speed, max(vehicle.horizon, _planning_distance(vehicle, speed))


@rule
def _speed_along_route(roads: Roads, traffic: Traffic, lights: Array, number: int, now: int) -> float:
    """Go lane by lane, as far as the driver must plan or to the first place where the vehicle must stop."""
    vehicle = traffic.vehicles[number]
    speed: float = vehicle.next_speed
    index, leg, legs_done = vehicle.lane, signed(vehicle.leg), signed(vehicle.legs_done)
    start = -vehicle.position  # from the vehicle to the start of the lane in hand
    spare = 0.0  # metres, on the lanes between its own and that one
    if vehicle.ahead == NONE:
        last, reached = tail_on(traffic, traffic.lanes[index], roads.lanes[index])
        speed = min(speed, _speed_behind(traffic, vehicle, last, start + reached))
    while speed >= CREEP:
        lane = roads.lanes[index]
        end = start + lane.length
        if lane.is_path:
            among_foes = speed_among_foes(roads, traffic, lights, vehicle, index, start)
            speed = min(speed, max(among_foes, vehicle.speed - vehicle.deceleration))
            must_stop = _must_stop_on(traffic, lane, vehicle, light_of(lane, lights), index, start, now)
            if vehicle.gives_way_at == index:
                vehicle.way_out_speed = min(among_foes, _way_out_speed(roads, traffic, vehicle, index, start))
            if must_stop or end > vehicle.horizon:
                return speed
            index = lane.target
            leg, legs_done = leg_after(roads, roads.legs[leg], vehicle.key, legs_done), legs_done + 1
            claim(traffic.lanes[index], number, end, now)
            spare += roads.lanes[index].length - traffic.lanes[index].occupied
        else:
            route = roads.legs[leg]
            if route.stop_lane != NONE:
                return min(speed, speed_to_stop_in(vehicle, start + route.stop_position))
            if is_last(route):
                return speed
            way_on = signed(roads.choices[unsigned(route.first_choice + lane.place)].path)
            if way_on == NONE:  # it must change lane first
                return min(speed, speed_to_stop_in(vehicle, end))
            path, state = roads.lanes[unsigned(way_on)], traffic.lanes[unsigned(way_on)]
            light = light_of(path, lights)
            if path.is_zipper and end < path.visibility:
                speed = min(speed, zipper_speed(roads, traffic, vehicle, path, end))
            stops = _signal_says_stop(roads, traffic, vehicle, route, path, light, end)
            stops = stops or (now < traffic.lanes[index].blocked_until and can_stop_in(vehicle, end))
            keeps_clear = path.keep_clear and light != YELLOW
            if not stops and keeps_clear and vehicle.braking <= end <= vehicle.horizon:
                stops = not has_room_beyond(
                    roads, traffic, lights, vehicle, way_on, leg, legs_done, spare, end, now
                )
                if stops:
                    _note_jam(state, end, now)
            if stops:
                short = path.stops_short if path.group == NONE and light != PROTECTED else RED_LIGHT_GAP
                return min(speed, stop_in(vehicle, end - short, now))
            if path.has_priority and index != vehicle.lane:
                give_notice(traffic, state, number, end, now)
            if end > vehicle.horizon:
                return speed
            index = unsigned(way_on)
        start, limit = end, desired_speed(vehicle, roads.lanes[index])
        if limit < speed:
            speed = min(speed, slowing_speed(vehicle, start, limit))
        last, reached = last_on(traffic, traffic.lanes[index], roads.lanes[index])
        speed = min(speed, _speed_behind(traffic, vehicle, last, start + reached))
    return 0.0


@rule
def _speed_behind(traffic: Traffic, vehicle: Record, ahead: int, distance: float) -> float:
    """NEVER, unless there is a leader who is near enough to matter."""
    if ahead == NONE:
        return NEVER
    leader = traffic.vehicles[unsigned(ahead)]
    room = room_behind(vehicle, leader, distance)
    return speed_for_room(vehicle, room) if room < vehicle.horizon and leader.trip != vehicle.trip else NEVER


@rule
def _way_out_speed(roads: Roads, traffic: Traffic, vehicle: Record, index: int, start: float) -> float:
    """The most that the vehicles on a path ahead, and on the lane after it, allow."""
    path, speed = roads.lanes[index], NEVER
    for row, distance in ((index, start), (path.target, start + path.length)):
        last, reached = last_on(traffic, traffic.lanes[row], roads.lanes[row])
        if last != NONE and row != vehicle.lane:
            speed = min(speed, following_speed(vehicle, traffic.vehicles[last], distance + reached))
    return speed


@rule
def _signal_says_stop(
    roads: Roads, traffic: Traffic, vehicle: Record, leg: Record, path: Record, light: int, distance: float
) -> bool:
    if path.ends_block:
        return not block_is_clear(roads, traffic, signed(roads.onward[leg.first_onward].leg))
    if light == RED and distance - RED_LIGHT_GAP < CREEP:
        vehicle.red_light = path.group
    return light == RED or (light == YELLOW and can_stop_in(vehicle, distance))


@rule
def stop_in(vehicle: Record, distance: float, now: int) -> float:
    """The speed for a stop at a junction. Those behind notice once that means slowing."""
    speed = speed_to_stop_in(vehicle, distance)
    if speed < max(vehicle.speed, STANDING):
        vehicle.saw_a_stop = now
    return speed


@rule
def _note_jam(state: Record, distance: float, now: int) -> None:
    if state.jammed_at != now or distance < state.jammed_from:
        state.jammed_at, state.jammed_from = now, distance


@rule
def _must_stop_on(
    traffic: Traffic, path: Record, vehicle: Record, light: int, index: int, start: float, now: int
) -> bool:
    """Whether a driver must plan to stop on a path, for want of a view or for pedestrians.

    One who can see, and so may go if there is a gap, is marked for gap acceptance.
    """
    waits_at = path.waits_at * (start < 0 or not (light == STOP_THEN_GO or path.yields_at_line))
    distance, held = start + waits_at, now < traffic.lanes[index].held_until
    if distance >= 0 and (held or light != PROTECTED) and can_stop_in(vehicle, distance):
        has_halted = vehicle.stood_at >= vehicle.odometer + vehicle.position + start - path.visibility
        must_halt = light == STOP_THEN_GO and start >= 0 and not has_halted
        if held or must_halt or (distance > path.visibility and light != YELLOW):
            vehicle.stops_in = distance - path.stops_short
            return True
        if vehicle.gives_way_at == NONE:
            vehicle.gives_way_at, vehicle.gives_way_in, vehicle.gives_way_after = index, distance, waits_at
    if path.looks_at_exit and start + path.length > path.visibility:
        vehicle.stops_in = start + path.length - GIVE_WAY_GAP
        return True
    return False
