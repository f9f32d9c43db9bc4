"""A day's trips as SUMO's routes, each with the route and desired speed that our engine gives it."""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree

import numpy as np

from clearway.core.compile import Array, kernel
from clearway.street.network.demand import VehicleType
from clearway.street.network.road_tables import RoadTableMaker
from clearway.street.network.tables import Roads
from clearway.street.traffic.draws import driver_key
from clearway.street.traffic.entering import speed_factor
from clearway.street.traffic.lanes import is_last, leg_after
from clearway.street.traffic.state import Traffic
from clearway.street.traffic.sumo.net_file import add

_MOST_LEGS = 10_000  # of one trip


def export_trips(roads: RoadTableMaker, traffic: Traffic, path: Path) -> None:
    """Each vehicle is named by its trip's number."""
    run, routes, taken = traffic.run[0], Element("routes"), np.empty(_MOST_LEGS, np.int64)
    trips, types = traffic.trips[: run.trips], dict[tuple[VehicleType, bool], str]()
    kinds = [(roads.journeys[trip["journey"]].vehicle, bool(trip["emergency"])) for trip in trips]
    for kind in dict.fromkeys(kinds):
        types[kind] = f"type{len(types)}"
        _add_type(routes, types[kind], *kind)
    for number in np.argsort(trips["departs"], kind="stable").tolist():
        journey, depart = int(trips[number]["journey"]), f"{trips[number]['departs']:.3f}"
        count, factor = _trace(
            *roads.roads, roads.travel.journeys, journey, np.uint64(run.key), number, taken
        )
        entry = {"depart": depart, "departLane": "best", "departSpeed": "max"}
        vehicle = add(
            routes, "vehicle", id=number, type=types[kinds[number]], **entry, speedFactor=f"{factor:.4f}"
        )
        add(vehicle, "route", edges=" ".join(roads.legs[leg].link.id for leg in taken[:count]))
    ElementTree(routes).write(path, encoding="utf-8")


def _add_type(routes: Element, id: str, car: VehicleType, emergency: bool) -> None:
    add(
        routes,
        "vType",
        id=id,
        vClass="emergency" if emergency else car.vehicle_class,
        length=car.length,
        minGap=car.min_gap,
        maxSpeed=car.top_speed,
        accel=car.acceleration,
        decel=car.deceleration,
        tau=car.reaction_time,
        sigma=car.dawdle,
        jmTimegapMinor=car.gap_margin,
    )


@kernel
def _trace(
    lanes: Array,
    conflicts: Array,
    legs: Array,
    onward: Array,
    choices: Array,
    journeys: Array,
    journey: int,
    run_key: np.uint64,
    trip: int,
    taken: Array,
) -> tuple[int, float]:
    """Fill in a trip's legs. Returns how many, and its driver's speed factor."""
    roads, key = Roads(lanes, conflicts, legs, onward, choices), driver_key(run_key, trip)
    taken[0], count = journeys[journey].leg, 1
    while count < len(taken) and not is_last(legs[taken[count - 1]]):
        taken[count] = leg_after(roads, legs[taken[count - 1]], key, count - 1)
        count += 1
    return count, speed_factor(journeys[journey], key)
