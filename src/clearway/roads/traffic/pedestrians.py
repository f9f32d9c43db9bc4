"""Pedestrians come to a crossing, wait for its walk, and hold up the turns across it."""

from clearway.core.compile import Array, Record, rule
from clearway.core.noise import unit
from clearway.roads.network.lights import PERMISSIVE
from clearway.roads.network.records import NEVER, NONE
from clearway.roads.network.tables import FAR_END, NEAR_END, Travel
from clearway.roads.traffic import draws
from clearway.roads.traffic.state import PEDESTRIANS, Traffic

_STEPPING_OUT = (
    2  # s before someone steps onto an open crossing, from which drivers wait, as measured in SUMO
)


@rule
def open_crossings(travel: Travel, walkers: Array) -> None:
    for k in range(len(walkers)):
        walkers[k].on_kerb = walkers[k].ends = 0
        walkers[k].next_arrival = travel.crossings[k].first_arrival
        walkers[k].coming_rate = travel.crossings[k].rate


@rule
def walk(travel: Travel, traffic: Traffic, walkers: Array, lights: Array, now: int) -> None:
    run = traffic.run[0]
    for k in range(len(walkers)):
        crossing, here = travel.crossings[k], walkers[k]
        came = int(unit(run.key, now, draws.FIRST_CROSSING + k) < here.coming_rate)
        here.ends |= NEAR_END * came
        comes_in = NEVER
        while here.next_arrival < crossing.last_arrival:
            comes_in = travel.lists[here.next_arrival] - now
            if comes_in > 0:
                break
            came, comes_in = came + 1, NEVER
            here.ends |= travel.lists[here.next_arrival + 1]
            here.next_arrival += 2
        here.on_kerb += came
        run.pedestrians_due += came * (crossing.group != NONE)
        is_open = crossing.group == NONE or lights[crossing.group].light >= PERMISSIVE
        if is_open and (here.on_kerb or comes_in <= _STEPPING_OUT):
            _hold_turns(travel, traffic, crossing, here.ends, now)
            here.on_kerb = here.ends = 0
        traffic.accounts[crossing.owner].lost[PEDESTRIANS] += here.on_kerb


@rule
def _hold_turns(travel: Travel, traffic: Traffic, crossing: Record, ends: int, now: int) -> None:
    for k in range(crossing.first_hold, crossing.last_hold, 3):
        path, from_near, from_far = traffic.lanes[travel.lists[k]], travel.lists[k + 1], travel.lists[k + 2]
        seconds = max(from_near if ends & NEAR_END else 1, from_far if ends & FAR_END else 1)
        path.held_until = max(path.held_until, now + seconds)
