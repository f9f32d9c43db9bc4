"""One step of the control tasks."""

from typing import NamedTuple

import numpy as np

from clearway.core.compile import Array, Record, rule
from clearway.core.engine import RUNNING, TERMINATED, TRUNCATED
from clearway.core.noise import unit
from clearway.junction.config import ALL_RED, EW, NS, NS_YELLOW
from clearway.junction.control.config import (
    COLLISION_CHANCE,
    GREEN_FLOW,
    GRIDLOCK_STEPS,
    GRIDLOCK_VEHICLES,
    MAX_URGENCY,
    URGENCY_STEPS,
    YELLOW_FLOW,
)
from clearway.junction.control.reward import charge
from clearway.junction.control.scenario import GRIDLOCK, draw_traffic
from clearway.junction.queues import (
    emergency_vehicle,
    join,
    open_junction,
    pass_emergency,
    pass_regular,
    waiting,
    waiting_on_axis,
)

# By phase: the axis that flows, and how many each of its approaches passes.
LIT_AXIS = np.array([NS, EW, NS, NS, EW])
FLOW = np.array([GREEN_FLOW, GREEN_FLOW, 0, YELLOW_FLOW, YELLOW_FLOW])


class Rulebook(NamedTuple):
    """What every episode shares."""

    settings: Array  # of one record
    arrival_cdf: Array
    urgency_costs: Array


BOOK_LENGTH = len(Rulebook._fields)


@rule
def begin(episode: Record, junction: Record) -> None:
    open_junction(junction, episode.seed)
    junction.recorded, junction.recorded_next = junction.recorded_next, False
    junction.next_phase = junction.without_green[NS] = junction.without_green[EW] = 0
    episode.time_in_phase = episode.vehicles_passed = episode.emergency_passed = 0
    episode.total_waiting_time = episode.total_emergency_delay = episode.total_vehicles_passed = 0
    episode.total_emergency_passed = episode.total_collisions = episode.total_phase_changes = 0
    episode.collision, episode.grade = False, 0.0
    for a in range(4):
        episode.emergency_urgency[a] = episode.queue_trend[a] = 0


@rule
def play_step(
    book: Rulebook, episode: Record, junction: Record, log: Array, recorded: Array, action: int
) -> tuple[float, int]:
    """Play step number `episode.step`. Returns its reward and the episode's status."""
    settings, step = book.settings[0], episode.step
    regulars, urgencies = traffic_of_step(book, junction, recorded, step)
    for a in range(4):
        episode.queue_trend[a] = -waiting(junction, a)
        join(junction, log, step, a, regulars, urgencies)
    changed = move_signal(episode, junction, action)
    _flow(episode, junction, log)
    vehicles = emergencies = 0
    for a in range(4):
        queue = waiting(junction, a)
        vehicles, emergencies = vehicles + queue, emergencies + junction.emergency[a]
        junction.waits[a] += queue
        episode.queue_trend[a] += queue
        episode.emergency_urgency[a] = 0
    episode.total_waiting_time += vehicles
    episode.total_emergency_delay += emergencies
    urgency_cost = 0.0
    if emergencies:
        for a in range(4):
            episode.emergency_urgency[a], cost = _urgency(book.urgency_costs, junction, log, step, a)
            urgency_cost += cost
    episode.collision = _gridlocked(junction) and unit(junction.key, step, GRIDLOCK) < COLLISION_CHANCE
    episode.total_collisions += episode.collision
    reward = charge(settings, episode, junction, action, changed, urgency_cost)
    junction.total_reward += reward
    return reward, TERMINATED if episode.collision else TRUNCATED if step >= settings.max_steps else RUNNING


@rule
def traffic_of_step(book: Rulebook, junction: Record, recorded: Array, step: int) -> tuple[int, int]:
    if junction.recorded:
        return recorded[step - 1, 0], recorded[step - 1, 1]
    return draw_traffic(book.settings[0], book.arrival_cdf, junction.key, step)


@rule
def move_signal(episode: Record, junction: Record, action: int) -> bool:
    """Returns whether the action was a change."""
    phase = junction.phase
    yellow = phase >= NS_YELLOW
    changed = (not yellow) & (action != phase)
    changed_to = action * (phase == ALL_RED) + (NS_YELLOW + phase) * (phase != ALL_RED)
    junction.phase = phase + yellow * (junction.next_phase - phase) + changed * (changed_to - phase)
    junction.next_phase += changed * (action - junction.next_phase)
    episode.time_in_phase = (episode.time_in_phase * (not changed) + 1) * (not yellow)
    episode.total_phase_changes += changed
    for axis in range(2):
        junction.without_green[axis] = (junction.without_green[axis] + 1) * (junction.phase != axis)
    return bool(changed)


@rule
def _flow(episode: Record, junction: Record, log: Array) -> None:
    step, axis, flow = episode.step, LIT_AXIS[junction.phase] & 1, FLOW[junction.phase]
    regulars = emergencies = 0
    for side in range(2):
        a, room = 2 * axis + side, flow
        while room * junction.emergency[a]:
            pass_emergency(junction, log, step, a)
            emergencies += 1
            room -= 1
        count = min(room, junction.regular[a])
        pass_regular(junction, log, step, a, count)
        regulars += count
    episode.vehicles_passed, episode.emergency_passed = regulars, emergencies
    episode.total_vehicles_passed += regulars
    episode.total_emergency_passed += emergencies


@rule
def _urgency(costs: Array, junction: Record, log: Array, step: int, a: int) -> tuple[int, float]:
    """The highest urgency waiting on an approach, and the cost of all of them."""
    highest, cost = 0, 0.0
    for place in range(junction.emergency[a] - 1, -1, -1):
        vehicle = emergency_vehicle(junction, log, a, place)
        if urgency_of(1, step - vehicle.step) == MAX_URGENCY:  # then so is every older one's
            return MAX_URGENCY, cost + (place + 1) * costs[MAX_URGENCY]
        urgency = urgency_of(vehicle.amount, step - vehicle.step)
        highest, cost = max(highest, urgency), cost + costs[urgency]
    return highest, cost


@rule
def urgency_of(on_arrival: int, age: int) -> int:
    """At the end of a step, when a vehicle has waited one step more than its age."""
    return min(on_arrival + int(np.uint16(age + 1) // URGENCY_STEPS), MAX_URGENCY)


@rule
def _gridlocked(junction: Record) -> bool:
    ns, ew = waiting_on_axis(junction, NS), waiting_on_axis(junction, EW)
    ns_stuck = (ns > 0) & (junction.without_green[NS] > GRIDLOCK_STEPS)
    ew_stuck = (ew > 0) & (junction.without_green[EW] > GRIDLOCK_STEPS)
    return bool((ns + ew > GRIDLOCK_VEHICLES) & (ns_stuck | ew_stuck))
