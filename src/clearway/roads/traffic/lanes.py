"""Keeping each lane's list of vehicles, and each vehicle's place on its route."""

from numpy import uint64 as u64

from clearway.core.compile import Array, Record, rule
from clearway.core.noise import unit
from clearway.roads.network.records import NEVER, NONE, signed, unsigned
from clearway.roads.network.tables import Roads
from clearway.roads.traffic.draws import TURN
from clearway.roads.traffic.following import desired_speed, room_needed
from clearway.roads.traffic.state import Traffic
from clearway.roads.traffic.visits import approach

ARRIVED = 0.1  # m short of the end of its route, at which a trip is over
OPEN_ROAD = 60.1 / 3.6  # m/s, above which nobody passes on the kerb side
AT_STOP = 1.0  # m short of a stop's position, at which a vehicle is at the stop
RIGHT, LEFT = -1, 1  # towards the kerb and away from it, as where traffic keeps right


@rule
def light_of(path: Record, lights: Array) -> int:
    return int(path.sign if path.group == NONE else lights[unsigned(path.group)].light)


@rule
def distance_to_line(lane: Record, vehicle: Record) -> float:
    """From a vehicle's front to the stop line of its lane's zone."""
    return float(lane.offset + lane.length - vehicle.position)


@rule
def neighbours(traffic: Traffic, lane: int, position: float) -> tuple[int, int]:
    """The vehicles of a lane that are next ahead of a position and next behind it. Either can be NONE."""
    return neighbours_near(traffic, lane, position, NONE)


@rule
def neighbours_near(traffic: Traffic, lane: int, position: float, near: int) -> tuple[int, int]:
    """The same, found sooner if the vehicle `near` is on that lane and close to the position."""
    ahead, behind = signed(traffic.lanes[lane].back), NONE
    if near != NONE and traffic.vehicles[unsigned(near)].lane == lane:
        ahead, behind = signed(near), signed(traffic.vehicles[unsigned(near)].behind)
        while behind != NONE and traffic.vehicles[unsigned(behind)].position >= position:
            ahead, behind = behind, signed(traffic.vehicles[unsigned(behind)].behind)
    while ahead != NONE and traffic.vehicles[unsigned(ahead)].position < position:
        ahead, behind = signed(traffic.vehicles[unsigned(ahead)].ahead), ahead
    return ahead, behind


@rule
def tail_on(traffic: Traffic, state: Record, lane: Record) -> tuple[int, float]:
    """The vehicle that is half out of a lane, and its position as if it were still on it. Or NONE."""
    if state.last_out != NONE:
        last = traffic.vehicles[unsigned(state.last_out)]
        reached = last.odometer + last.position - state.last_out_mark
        if last.trip == state.last_out_trip and reached - last.length < lane.length:
            return signed(state.last_out), reached
        state.last_out = NONE
    return NONE, 0.0


@rule
def last_on(traffic: Traffic, state: Record, lane: Record) -> tuple[int, float]:
    """The hindmost vehicle with any part on a lane, and how far on its front is. Or NONE."""
    if state.back != NONE:
        return signed(state.back), float(traffic.vehicles[unsigned(state.back)].position)
    return tail_on(traffic, state, lane)


@rule
def leader_beyond(roads: Roads, traffic: Traffic, lane: int, path: int, position: float) -> tuple[int, float]:
    """For the front of a lane: the vehicle that is leaving it, or the last on a path or on the lane after.

    With the distance from a position to its front. Or NONE.
    """
    last, reached = tail_on(traffic, traffic.lanes[lane], roads.lanes[lane])
    if last == NONE and path != NONE:
        road = roads.lanes[unsigned(path)]
        last, reached = last_on(traffic, traffic.lanes[unsigned(path)], road)
        if last == NONE:
            last, reached = last_on(traffic, traffic.lanes[road.target], roads.lanes[road.target])
            reached += road.length
        reached += roads.lanes[lane].length
    return last, (reached - position if last != NONE else NEVER)


@rule
def join(roads: Roads, traffic: Traffic, number: int, lane: int) -> None:
    """Put a vehicle on a lane of its leg, or on a path, at its position."""
    vehicle, state, road = traffic.vehicles[number], traffic.lanes[lane], roads.lanes[lane]
    ahead, behind = neighbours(traffic, lane, vehicle.position)
    vehicle.lane, vehicle.ahead, vehicle.behind = lane, ahead, behind
    vehicle.limit = desired_speed(vehicle, road)
    vehicle.must_change = vehicle.may_pass = vehicle.minds_left = vehicle.is_pressed = False
    vehicle.plain_until, vehicle.path, vehicle.red_light = -NEVER, NONE, NONE
    if road.is_path:
        vehicle.next_event = road.waits_at if vehicle.committed == NEVER else road.length
    else:
        _take_choice(roads, vehicle, road)
    if vehicle.emergency:  # it can pass others on its lane at any time
        vehicle.next_event = vehicle.plain_until = -NEVER
    if vehicle.is_train:  # it minds the level crossings from afar
        vehicle.plain_until = -NEVER
    if road.approaches != vehicle.approaches:
        approach(traffic, number, signed(road.approaches))
    state.count += 1
    state.occupied += vehicle.length + vehicle.min_gap
    if ahead == NONE:
        state.front = number
    else:
        traffic.vehicles[ahead].behind = number
    if behind == NONE:
        state.back = number
    else:
        traffic.vehicles[behind].ahead = number


@rule
def _take_choice(roads: Roads, vehicle: Record, lane: Record) -> None:
    leg = roads.legs[vehicle.leg]
    vehicle.choice = leg.first_choice + lane.place
    choice = roads.choices[vehicle.choice]
    vehicle.must_change, vehicle.may_pass = choice.shift != 0, choice.may_pass_left | choice.may_pass_right
    vehicle.path = choice.path
    vehicle.minds_left = choice.has_left_lane & lane.passing_on_the_left & (lane.speed > OPEN_ROAD)
    if lane.siblings > 1:
        vehicle.queue_beyond, vehicle.full_room = NEVER, room_needed(vehicle, vehicle.limit)
    if leg.stop_lane != NONE:
        vehicle.next_event = leg.stop_position - AT_STOP
    elif is_last(leg):
        vehicle.next_event, vehicle.plain_until = min(vehicle.exit_position, lane.length) - ARRIVED, NEVER
    else:
        vehicle.next_event = vehicle.plain_until = lane.length
        if choice.path != NONE and roads.lanes[unsigned(choice.path)].is_zipper:
            vehicle.plain_until -= roads.lanes[unsigned(choice.path)].visibility


@rule
def leave(traffic: Traffic, vehicle: Record) -> None:
    state = traffic.lanes[vehicle.lane]
    state.count -= 1
    state.occupied = state.occupied - vehicle.length - vehicle.min_gap if state.count else 0.0
    if vehicle.ahead == NONE:
        state.front = vehicle.behind
    else:
        traffic.vehicles[vehicle.ahead].behind = vehicle.behind
    if vehicle.behind == NONE:
        state.back = vehicle.ahead
    else:
        traffic.vehicles[vehicle.behind].ahead = vehicle.ahead


@rule
def leg_after(roads: Roads, leg: Record, key: u64, legs_done: int) -> int:
    """The leg that follows. Where traffic turns at random, it depends on the driver's key alone."""
    chosen = signed(leg.first_onward)
    if leg.last_onward - leg.first_onward > 1:
        draw = unit(key, legs_done, TURN)
        for k in range(leg.first_onward, leg.last_onward - 1):
            chosen += draw >= roads.onward[k].cumulative_chance
    return signed(roads.onward[chosen].leg)


@rule
def path_after_next(roads: Roads, vehicle: Record) -> int:
    """The one after the path which a vehicle is on or is coming to, with no change of lane. Or NONE."""
    path = vehicle.lane if roads.lanes[vehicle.lane].is_path else vehicle.path
    if path == NONE:
        return NONE
    leg = roads.legs[leg_after(roads, roads.legs[vehicle.leg], vehicle.key, vehicle.legs_done)]
    return signed(roads.choices[leg.first_choice + roads.lanes[roads.lanes[path].target].place].path)


@rule
def is_last(leg: Record) -> bool:
    return bool(leg.first_onward == leg.last_onward)


@rule
def claim(state: Record, number: int, distance: float, now: int) -> None:
    """Tell those who need to know that a vehicle means to come onto a lane."""
    if state.claimed_at != now or distance < state.claim_distance:
        state.claimant, state.claimed_at, state.claim_distance = number, now, distance


@rule
def give_notice(traffic: Traffic, state: Record, number: int, distance: float, now: int) -> None:
    """Let those who yield to a path see a vehicle that is coming to it from further back than its lane."""
    run = traffic.run[0]
    if run.notices < len(traffic.notices):
        notice = traffic.notices[run.notices]
        notice.vehicle, notice.distance = number, distance
        notice.next = state.first_notice if state.noticed_at == now else NONE
        state.first_notice, state.noticed_at = run.notices, now
        run.notices += 1
