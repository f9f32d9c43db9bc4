"""Traffic as queues on lanes.

A vehicle that enters a lane is due at its end one travel time later. The front vehicle leaves when it
is due, a headway after the last, if its light, the traffic that it yields to and the room ahead allow.
`ready` holds when each lane next tries, so a second costs little where nothing can move.
"""

from typing import Any

import numpy as np

from clearway.core.compile import Record, rule
from clearway.street.config import CAR_SPACE
from clearway.street.scenario import draw_hop
from clearway.street.state import EMERGENCY, NEVER, NONE, VEHICLES, Street, Tables

_STOP = 4.0  # a vehicle held this long has come to a stand; one held less has only slowed
_LOOK_BACK = 3  # the vehicles of a lane that someone who yields to it looks at


@rule
def move_traffic(net: Tables, street: Street, episode: Record, now: int) -> None:
    """The second that starts at `now`."""
    while episode.departed < street.run[0].trips and street.vehicles[episode.departed].departs < now + 1:
        number = np.uint32(episode.departed)
        vehicle = street.vehicles[number]
        gate = net.turns[vehicle.turn].lane
        _join(street, gate, number)
        _count_at_gate(street.queues[gate], vehicle, 1)
        episode.departed += 1
        street.run[0].emergencies_due += vehicle.emergency
    soon = np.float32(now + 1)
    for lane in range(len(street.ready)):
        while street.ready[lane] < soon:
            _try_front(net, street, episode, lane, now)


@rule
def open_lanes(net: Tables, street: Street, j: int, before: int, now: int) -> None:
    """Wake the lanes whose lights have just let them go."""
    gained = street.lights[j].go & ~before
    for k in range(net.signals[j].lanes):
        lane = net.incoming[j, k]
        queue, lights = street.queues[lane], net.lanes[lane].lights
        if lights & gained and ((street.ready[lane] >= NEVER and queue.count) or not lights & before):
            queue.free_at, queue.flowing_since = max(queue.free_at, now + street.run[0].start_loss), now
            _schedule(street, lane)


@rule
def _try_front(net: Tables, street: Street, episode: Record, lane: int, now: int) -> None:
    queue, time = street.queues[lane], street.ready[lane]
    number = np.uint32(queue.front)
    vehicle = street.vehicles[number]
    turn = net.turns[np.uint32(vehicle.turn)]
    lights = street.lights[turn.signal]
    if turn.light & ~lights.go:
        street.ready[lane], queue.flowing_since = NEVER, NEVER
        return
    onward = _way_on(net, street, turn, vehicle)
    must_wait = onward == NONE and vehicle.next_hop != NONE
    if turn.last_foe > turn.first_foe and not (must_wait or turn.light & lights.protected):
        must_wait = _must_yield(net, street, turn, time, now)
    if must_wait:
        street.ready[lane] = queue.free_at = now + 1
        queue.blocked_at, queue.flowing_since = now, now + 1
        return

    queue.front, queue.count, queue.used = vehicle.behind, queue.count - 1, queue.used - vehicle.space
    queue.free_at = time + turn.headway * street.run[0].saturation_headway * (
        0.5 + vehicle.space * (0.5 / CAR_SPACE)
    )
    _schedule(street, lane)
    if lane < net.rules[0].gates:
        _count_at_gate(queue, vehicle, -1)
    waited = time - vehicle.due
    pull_away = turn.pull_away * min(waited * (1 / _STOP), 1.0)
    lost = waited + pull_away + turn.drag + net.lanes[lane].drag
    vehicle.lost += lost
    settled = street.lights[net.lanes[lane].owner].settled
    settled[VEHICLES] += lost
    settled[EMERGENCY] += lost * vehicle.emergency
    if onward == NONE:
        episode.throughput += 1
        vehicle.due = NEVER
        return

    if turn.bay == NONE:
        vehicle.hops += 1
        vehicle.next_hop = draw_hop(
            net, net.hops[np.uint32(vehicle.next_hop)], street.run[0].key, number, vehicle.hops
        )
    target = net.turns[np.uint32(onward)].lane
    vehicle.turn, vehicle.due = onward, time + pull_away + turn.travel + net.lanes[target].travel
    _join(street, target, number)


@rule
def _way_on(net: Tables, street: Street, turn: Record, vehicle: Record) -> int:
    """The turn at the end of the emptiest lane that has room and goes the vehicle's way, or NONE."""
    if turn.bay != NONE:
        return int(turn.bay) if _has_room(net, street, net.turns[turn.bay].lane, vehicle) else NONE
    best, least = NONE, np.float32(NEVER)
    if vehicle.next_hop != NONE:
        hop = net.hops[np.uint32(vehicle.next_hop)]
        for k in range(hop.first_choice, hop.last_choice):
            lane = net.turns[net.choices[k]].lane
            if street.queues[lane].used < least and _has_room(net, street, lane, vehicle):
                best, least = int(np.int64(net.choices[k])), street.queues[lane].used
    return best


@rule
def _has_room(net: Tables, street: Street, lane: int, vehicle: Record) -> bool:
    queue = street.queues[lane]
    return bool((queue.count == 0) | (queue.used + vehicle.space <= net.lanes[lane].storage + 0.01))


@rule
def _must_yield(net: Tables, street: Street, turn: Record, time: float, now: int) -> bool:
    """Whether a vehicle with priority will cross within the critical gap.

    One that is itself stuck does not count.
    """
    for k in range(turn.first_foe, turn.last_foe):
        foe = net.turns[net.foes[k]]
        queue = street.queues[foe.lane]
        if foe.light & ~street.lights[foe.signal].go or queue.blocked_at >= now - 1:
            continue
        number, crosses = queue.front, queue.free_at * 1.0
        for _ in range(min(queue.count, _LOOK_BACK)):
            vehicle = street.vehicles[number]
            crosses = max(crosses, vehicle.due)
            if vehicle.turn == net.foes[k] and crosses < time + street.run[0].gap:
                return True
            number, crosses = vehicle.behind, crosses + street.run[0].saturation_headway
    return False


@rule
def _join(street: Street, lane: int, number: Any) -> None:
    queue, vehicle = street.queues[lane], street.vehicles[number]
    if queue.count:
        street.vehicles[np.uint32(queue.back)].behind = number
    else:
        queue.front, queue.used = number, 0.0
        street.ready[lane] = max(vehicle.due, queue.free_at)
    queue.back, queue.count, queue.used = number, queue.count + 1, queue.used + vehicle.space


@rule
def _schedule(street: Street, lane: int) -> None:
    queue = street.queues[lane]
    street.ready[lane] = (
        max(street.vehicles[np.uint32(queue.front)].due, queue.free_at) if queue.count else NEVER
    )


@rule
def _count_at_gate(queue: Record, vehicle: Record, change: int) -> None:
    """A gate's queue has no cap, so its wait is kept as sums and never walked."""
    queue.due_sums[0] += change * vehicle.due
    queue.due_sums[1] += change * vehicle.due * vehicle.emergency
    queue.emergencies += change * vehicle.emergency
