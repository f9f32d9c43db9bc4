"""A driver's look along the route: the fastest that is safe for the next second."""

from clearway.core.compile import Array, Record, rule
from clearway.street.network.programs import PERMISSIVE, PROTECTED, RED, STOP_THEN_GO, YELLOW
from clearway.street.network.records import NEVER, NONE
from clearway.street.network.tables import Roads
from clearway.street.traffic.following import (
    braking_distance,
    can_stop_in,
    desired_speed,
    following_speed,
    slowing_speed,
    speed_to_stop_in,
)
from clearway.street.traffic.junctions import (
    GIVE_WAY_GAP,
    RED_LIGHT_GAP,
    has_room_beyond,
    light_of,
    speed_among_foes,
)
from clearway.street.traffic.lanes import claim, is_last, leg_after
from clearway.street.traffic.state import Traffic

_CREEP = 0.01  # m/s. A driver who cannot go faster stays put
_HINDERED = 0.9  # of a driver's desired speed: a leader who is slower than this is worth passing
_SQUEEZING_SPEED = 5.5  # m/s at which an emergency vehicle passes a queue that has pulled aside


@rule
def safe_speed(rules: Record, roads: Roads, traffic: Traffic, lights: Array, number: int, now: int) -> float:
    """Gap acceptance comes later, once every driver's plan is known. `gives_way_at` says who needs it."""
    vehicle = traffic.vehicles[number]
    lane = roads.lanes[vehicle.lane]
    free = min(vehicle.speed + vehicle.acceleration, vehicle.limit)
    speed, ahead = min(free, vehicle.advice), vehicle.ahead
    vehicle.gives_way_at, vehicle.advice, vehicle.hindered = NONE, NEVER, False
    if vehicle.emergency and lane.siblings > 1:
        while ahead != NONE and traffic.vehicles[ahead].speed < _SQUEEZING_SPEED / 2:
            passed = traffic.vehicles[ahead]
            speed = min(
                speed,
                max(following_speed(vehicle, passed, passed.position - vehicle.position), _SQUEEZING_SPEED),
            )
            ahead = passed.ahead
    if ahead != NONE:
        leader = traffic.vehicles[ahead]
        distance = leader.position - vehicle.position
        if leader.speed == 0 and distance < leader.length + vehicle.min_gap + _CREEP:
            vehicle.hindered = True
            return 0.0
        behind_leader = following_speed(vehicle, leader, distance)
        speed, vehicle.hindered = min(speed, behind_leader), behind_leader < free + vehicle.deceleration
        vehicle.hindered &= leader.speed < _HINDERED * vehicle.limit
    # Nobody waits for a vehicle that is stuck behind another.
    is_coming = ahead == NONE or traffic.vehicles[ahead].next_speed > 0
    horizon = speed * vehicle.reaction_time + braking_distance(speed, vehicle.deceleration) + vehicle.min_gap
    horizon += rules.longest_vehicle * (ahead == NONE)
    to_end = lane.length - vehicle.position
    if lane.is_path or to_end <= horizon or roads.legs[vehicle.leg].stop_lane != NONE:
        speed = _look_ahead(roads, traffic, lights, number, speed, horizon, is_coming, now)
    elif vehicle.has_priority and is_coming:
        path = roads.choices[vehicle.choice].path
        if light_of(roads.lanes[path], lights) >= PERMISSIVE:
            claim(traffic.lanes[path], number, to_end, now)
    return speed if speed >= _CREEP else 0.0


@rule
def _look_ahead(
    roads: Roads,
    traffic: Traffic,
    lights: Array,
    number: int,
    speed: float,
    horizon: float,
    is_coming: bool,
    now: int,
) -> float:
    """Go lane by lane, as far as the driver must plan or to the first place where the vehicle must stop."""
    vehicle = traffic.vehicles[number]
    index, leg, legs_done = int(vehicle.lane), int(vehicle.leg), int(vehicle.legs_done)
    start = -vehicle.position  # from the vehicle to the start of the lane in hand
    while True:
        lane = roads.lanes[index]
        end = start + lane.length
        if lane.is_path and (vehicle.ahead == NONE or index == vehicle.lane):
            speed = min(speed, speed_among_foes(roads, traffic, lights, number, index, start))
        if speed < _CREEP:
            return 0.0
        if index != vehicle.lane and is_coming:
            claim(traffic.lanes[index], number, start, now)
        if lane.is_path:
            if start + lane.waits_at >= 0:
                stop = _stop_to_give_way(traffic, lane, vehicle, light_of(lane, lights), index, start, now)
                if stop < NEVER:
                    return min(speed, speed_to_stop_in(vehicle, stop))
            if end > horizon:
                return speed
            index = int(lane.target)
            leg, legs_done = leg_after(roads, roads.legs[leg], vehicle.key, legs_done), legs_done + 1
        else:
            route = roads.legs[leg]
            if route.stop_lane != NONE:
                return min(speed, speed_to_stop_in(vehicle, start + route.stop_position))
            if end > horizon or is_last(route):
                return speed
            index = int(roads.choices[route.first_choice + lane.place].path)
            if index == NONE:  # it must change lane first
                return min(speed, speed_to_stop_in(vehicle, end - GIVE_WAY_GAP))
            path = roads.lanes[index]
            light = light_of(path, lights)
            stops = light == RED or ((light == YELLOW or path.keep_clear) and can_stop_in(vehicle, end))
            if stops and light != RED and light != YELLOW:
                stops = not has_room_beyond(roads, traffic, lights, vehicle, index, leg, legs_done)
            if stops:
                return min(speed, speed_to_stop_in(vehicle, end - RED_LIGHT_GAP))
        onward, start = traffic.lanes[index], end
        limit = desired_speed(vehicle, roads.lanes[index])
        if limit < speed:
            speed = min(speed, slowing_speed(vehicle, start, limit))
        if onward.back != NONE and onward.back != number:
            last = traffic.vehicles[onward.back]
            speed = min(speed, following_speed(vehicle, last, start + last.position))


@rule
def _stop_to_give_way(
    traffic: Traffic, path: Record, vehicle: Record, light: int, index: int, start: float, now: int
) -> float:
    """How far ahead a driver must plan to stop, for want of a view or for pedestrians, or NEVER.

    One who can see, and so may go if there is a gap, is marked for gap acceptance.
    """
    distance = start + path.waits_at * (light != STOP_THEN_GO or start < 0)
    held = now < traffic.lanes[index].held_until
    if (light == PROTECTED and not held) or not can_stop_in(vehicle, distance):
        return NEVER
    must_halt = light == STOP_THEN_GO and start >= 0 and not vehicle.standing
    if held or must_halt or (distance > path.visibility and light != YELLOW):
        return distance - GIVE_WAY_GAP
    if vehicle.gives_way_at == NONE:
        vehicle.gives_way_at, vehicle.gives_way_in = index, distance
    return NEVER
