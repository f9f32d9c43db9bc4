"""The four approaches' queues, with no cap and at a cost per step that does not grow with them.

Vehicles are not stored one by one. For each kind and approach the log lists the groups that have
arrived, and a queue is a stretch of that list. The log depends on the traffic alone, so a search that
moves all its copies of a junction through time together can give them one log.
"""

from typing import Any

import numpy as np

from clearway.core.compile import Array, Record, record, rule
from clearway.core.intrinsics import prefetch
from clearway.core.noise import noise_key
from clearway.junction.config import NS_GREEN

REGULAR, EMERGENCY = 0, 1
ARRIVAL = record(
    ("step", np.int16),
    ("amount", np.int16),  # the number of regular vehicles, or the urgency of the one emergency vehicle
)


def junction_record(*own: tuple[Any, ...]) -> np.dtype[Any]:
    """The record of the queues and the signal, with a rule set's own fields."""
    return record(
        ("key", np.uint64),  # of the episode's random draws
        ("total_reward", np.float64),
        ("waits", np.int64, (4,)),  # the steps waited by those now waiting, summed
        ("regular", np.int32, (4,)),  # vehicles waiting
        ("emergency", np.int32, (4,)),
        ("head", np.uint16, (2, 4)),  # in the log: the first group still waiting
        ("tail", np.uint16, (2, 4)),  # and where the next will go
        ("gone", np.int16, (4,)),  # how many of the first regular group have passed
        ("phase", np.uint8),
        *own,
    )


@rule
def on_approach(a: int, count: int) -> int:
    """A step's arrivals travel as one integer, with 16 bits for each approach. Add these up to make one."""
    return count << 16 * a


@rule
def at_approach(arrivals: int, a: int) -> int:
    return arrivals >> 16 * a & 0xFFFF


@rule
def open_junction(junction: Record, seed: int) -> None:
    """Empty, on NS green."""
    junction.key, junction.total_reward, junction.phase = noise_key(seed), 0.0, NS_GREEN
    for a in range(4):
        junction.regular[a] = junction.emergency[a] = junction.waits[a] = junction.gone[a] = 0
        for kind in range(2):
            junction.head[kind, a] = junction.tail[kind, a] = 0


@rule
def waiting(junction: Record, a: int) -> int:
    """The vehicles of both kinds on one approach."""
    return int(junction.regular[a] + junction.emergency[a])


@rule
def waiting_on_axis(junction: Record, axis: int) -> int:
    return waiting(junction, 2 * axis) + waiting(junction, 2 * axis + 1)


@rule
def total_waiting(junction: Record) -> int:
    return waiting_on_axis(junction, 0) + waiting_on_axis(junction, 1)


@rule
def join(junction: Record, log: Array, step: int, a: int, regulars: int, urgencies: int) -> int:
    """Queue one approach's share of a step's arrivals, and return how many vehicles that is."""
    count, urgency = at_approach(regulars, a), at_approach(urgencies, a)
    group = _entry(log, REGULAR, a, junction.tail[REGULAR, a])  # written even if empty, which saves a branch
    group.step, group.amount = step, count
    junction.tail[REGULAR, a] += count > 0
    junction.regular[a] += count
    if urgency:
        vehicle = _entry(log, EMERGENCY, a, junction.tail[EMERGENCY, a])
        vehicle.step, vehicle.amount = step, urgency
        junction.tail[EMERGENCY, a] += 1
        junction.emergency[a] += 1
    return count + (urgency > 0)


@rule
def pass_regular(junction: Record, log: Array, step: int, a: int, count: int) -> None:
    """Let the first `count` regular vehicles through. At least that many are waiting."""
    junction.regular[a] -= count
    head, gone, waited = junction.head[REGULAR, a], int(junction.gone[a]), 0
    while count:
        group = _entry(log, REGULAR, a, head)
        passing = min(count, group.amount - gone)
        waited += passing * (step - group.step)
        count -= passing
        emptied = gone + passing == group.amount
        head, gone = head + np.uint16(emptied), (gone + passing) * (not emptied)
    junction.head[REGULAR, a], junction.gone[a] = head, gone
    junction.waits[a] -= waited


@rule
def pass_emergency(junction: Record, log: Array, step: int, a: int) -> int:
    """Let an approach's oldest emergency vehicle through, and return the steps since it came."""
    age = int(step - emergency_vehicle(junction, log, a, 0).step)
    junction.head[EMERGENCY, a] += 1
    junction.emergency[a] -= 1
    junction.waits[a] -= age
    return age


@rule
def emergency_vehicle(junction: Record, log: Array, a: int, place: int) -> Record:
    """One of those waiting on an approach. Place 0 is the oldest."""
    return _entry(log, EMERGENCY, a, junction.head[EMERGENCY, a] + place)


def passed_so_far(junction: Record, log: Array, a: int) -> tuple[int, int]:
    """The regular and the emergency vehicles that have left an approach. No kernel needs it."""
    whole_groups = (_entry(log, REGULAR, a, k) for k in range(junction.head[REGULAR, a]))
    regular = sum(int(group.amount) for group in whole_groups) + int(junction.gone[a])
    return regular, int(junction.head[EMERGENCY, a])


@rule
def fetch_ahead(junctions: Array, logs: Array, b: int) -> None:
    """Ask for the parts of the log that an episode a little further on in the batch is about to need.

    Logs are far apart in memory, where the processor would not look by itself.
    """
    last = np.uint64(len(junctions) - 1)
    prefetch(junctions[min(np.uint64(b) + np.uint64(10), last)])
    ahead = min(np.uint64(b) + np.uint64(4), last)
    junction, log = junctions[ahead], logs[ahead]
    for axis in range(2):
        for a in range(2 * axis, 2 * axis + 2):
            prefetch(_entry(log, REGULAR, a, junction.tail[REGULAR, a]))
            prefetch(_entry(log, REGULAR, a, junction.head[REGULAR, a]))
        prefetch(_entry(log, EMERGENCY, 2 * axis, junction.head[EMERGENCY, 2 * axis]))


@rule
def _entry(log: Array, kind: int, a: int, index: int) -> Record:
    """An axis's two approaches fill at about the same rate, so side by side they share cache lines."""
    return log[kind, a >> 1 & 1, np.uint16(index), a & 1]
