"""Reading the loops of SUMO's `actuated` and `NEMA` programs, from the vehicles at the end of a second."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from clearway.core.compile import Array, record, rule
from clearway.roads.network.actuation import Loop
from clearway.roads.network.records import Row, append, fields, rows_of, table
from clearway.roads.network.roads import Lane, Movement
from clearway.roads.traffic.faults import times_counted
from clearway.roads.traffic.state import Traffic

_WAY = record(*rows_of("stretch"))
_STRETCH = record(("loop", np.uint32), *fields(np.float64, "starts ends"), ("is_shared", np.bool_))


class LoopTables(NamedTuple):
    ways: Array  # for each row of the roads' `lanes`, its rows of `stretches`
    stretches: Array


def loop_tables(loops: Sequence[Loop], row_of: Mapping[Lane | Movement, int]) -> LoopTables:
    on_way = [list[Row]() for _ in row_of]
    for number, loop in enumerate(loops):
        for stretch in loop.stretches:
            on_way[row_of[stretch.way]].append(stretch._asdict() | {"loop": number})
    stretches: list[Row] = []
    ways = [append(stretches, "stretch", each) for each in on_way]
    return LoopTables(table(_WAY, ways), table(_STRETCH, stretches))


@rule
def read_loops(tables: LoopTables, traffic: Traffic, loops: Array, noise: float, now: int) -> None:
    """A vehicle holds its speed for the whole second, which tells when in that second it left a loop."""
    if not len(loops):
        return
    for k in range(len(loops)):
        if not loops[k].occupied:
            loops[k].occupied_since = now
        loops[k].occupied = False
    for k in range(np.uint32(traffic.run[0].driving)):
        vehicle = traffic.vehicles[traffic.on_road[k]]
        way = tables.ways[vehicle.lane]
        for s in range(way.first_stretch, way.last_stretch):
            stretch = tables.stretches[s]
            loop, tail_beyond = loops[stretch.loop], vehicle.position - vehicle.length - stretch.ends
            if stretch.is_shared and loop.last_detection < now - 1:
                continue  # this vehicle came another way
            if not times_counted(noise, vehicle, stretch.loop):
                continue
            if vehicle.position >= stretch.starts and tail_beyond <= 0:
                loop.occupied, loop.last_detection = True, now
            elif 0 < tail_beyond <= vehicle.speed:
                loop.last_detection = max(loop.last_detection, now - tail_beyond / vehicle.speed)
                loop.occupied_since = now
