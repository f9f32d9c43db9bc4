"""Timing vehicles on the signals' incoming roads, for `junction_travel_time`.

The papers' code times a vehicle at a junction from when it first comes onto an incoming road to when it last
leaves one. So where a route loops back to a junction, the whole loop counts for that junction too.
"""

import numpy as np

from clearway.core.compile import record, rule
from clearway.roads.network.records import NONE, fields
from clearway.roads.traffic.state import Traffic

MOST_VISITS = 32  # the junctions that are remembered for each vehicle
VISIT = record(*fields(np.int32, "junction left_at"))


@rule
def approach(traffic: Traffic, number: int, junction: int) -> None:
    """A vehicle has come onto an incoming road of this junction, or with NONE is now on none."""
    run, vehicle, visits = traffic.run[0], traffic.vehicles[number], traffic.visits[number]
    if vehicle.approaches != NONE:
        visits[vehicle.visit].left_at = run.clock
        run.approaching -= 1
    vehicle.approaches = junction
    if junction == NONE:
        return
    run.approaching += 1
    run.approached += vehicle.visited == 0
    for k in range(min(vehicle.visited, len(visits))):
        if visits[k].junction == junction:
            vehicle.visit = k
            run.seconds_approaching += run.clock - visits[k].left_at
            return
    vehicle.visit = vehicle.visited % len(visits)
    visits[vehicle.visit].junction = junction
    vehicle.visited += 1
