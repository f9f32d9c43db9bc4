"""A corridor's parts, as the keys of a project's tables. A key that need not be written is None."""

from collections.abc import Mapping, Sequence
from typing import Any

from clearway.roads.network.brief import Observed
from clearway.roads.network.corridor import (
    BASE_FLOW,
    BOUNDS,
    LEG_NAMES,
    Approach,
    Controller,
    Corridor,
    Node,
    Units,
    scales,
    stated_offset,
    usual_exit,
)


def junction_keys(corridor: Corridor, id: str, units: Units) -> dict[str, Any]:
    node = corridor.nodes[id]
    controller = corridor.controller_at(id)
    return {
        "at": [each / scales(units)[0] for each in node.place],
        "downtown": node.central_business_district or None,
        "signal": None if controller else False,
        "controller": controller.nodes[0] if controller and controller.nodes[0] != id else None,
    }


def own_timing_keys(corridor: Corridor, id: str) -> dict[str, Any]:
    """There are none for a junction that has no controller of its own."""
    return next((_timing(each) for each in corridor.controllers if each.nodes[0] == id), {})


def observed_keys(observed: Observed, units: Units) -> dict[str, Any]:
    metres = scales(units)[0]
    return {
        "observed.greens": {str(phase): green for phase, green in observed.greens.items()},
        "observed.queues": {movement: length / metres for movement, length in observed.queues.items()},
        "observed.travel_times": observed.travel_times,
    }


def approach_keys(node: Node, bound: str, units: Units) -> dict[str, Any]:
    approach, (metres, metres_a_second) = node.approaches[bound], scales(units)
    turnings = approach.turnings
    lanes = (
        "".join(each.turns) + (f"({each.bay / metres:g})" if each.bay else "") for each in approach.lanes
    )
    unusual = {
        turn: each.to
        for turn, each in turnings.items()
        if each.to != usual_exit(bound, turn, node.approaches, node.side)
    }
    return {
        "street": approach.street,
        "speed": approach.speed / metres_a_second,
        "lanes": " ".join(lanes) or None,
        "protected": {turn: _one_or_all(each.protected) for turn, each in turnings.items() if each.protected},
        "permitted": {turn: _one_or_all(each.permitted) for turn, each in turnings.items() if each.permitted},
        "turn_on_red": any(each.on_red for each in turnings.values())
        if node.side.at_the_kerb[0] in turnings
        else None,
        "flashing_yellow": approach.flashing_yellow or None,
        "free": [turn for turn, each in turnings.items() if each.free] or None,
        "to": {turn: LEG_NAMES[BOUNDS.index(leg)] for turn, leg in unusual.items()},
        "neighbour": approach.neighbour,
        "distance": approach.length / metres if approach.neighbour else None,
        "sign": approach.sign if approach.sign != "priority" else None,
        "crossing": approach.crossing_length and approach.crossing_length / metres,
        "walk_phase": approach.walk_phase,
        "lane_width": approach.lane_width / metres if approach.lane_width != Approach.lane_width else None,
        "grade": approach.grade or None,
        "parking": approach.parking_manoeuvres,
        "bus_stops": approach.bus_stops or None,
        "base_flow": approach.base_flow if approach.base_flow != BASE_FLOW else None,
        "saturation_flow": approach.measured_flow,
    }


def _one_or_all(values: Sequence[Any]) -> Any:
    return values[0] if len(values) == 1 else list(values)


def _same_or_each(values: Mapping[str, Any], usual: Any) -> Any:
    """One value if all have it, and none if that is the usual one."""
    distinct = set(values.values())
    return dict(values) if len(distinct) > 1 else next(iter(distinct - {usual}), None)


def traffic_keys(node: Node, written_out: bool) -> dict[str, Any]:
    turnings = node.named_turnings()
    people = {
        LEG_NAMES[BOUNDS.index(b)]: each.pedestrians
        for b, each in node.approaches.items()
        if each.pedestrians
    }
    if not written_out:
        return {"pedestrians": people}
    has_bins = any(len(each.bins) > 1 for each in turnings.values())  # which imply a factor of their own
    return {
        "volumes": {name: _one_or_all(each.bins or [each.volume]) for name, each in turnings.items()},
        "peak_hour_factor": _same_or_each(
            {name: each.peak_hour_factor for name, each in turnings.items()}, None if has_bins else 1
        ),
        "heavy": _same_or_each({name: 100 * each.heavy_share for name, each in turnings.items()}, 0),
        "pedestrians": people,
    }


def _timing(controller: Controller) -> dict[str, Any]:
    timing = controller.timing
    phases, sides = sorted(timing.phases, key=lambda each: each.number), range(timing.barriers)

    def column(name: str, usual: Any = None) -> Any:
        found = _same_or_each({str(each.number): getattr(each, name) for each in phases}, usual)
        return list(found.values()) if isinstance(found, dict) else found

    return {
        "on_the_street": None if controller.on_the_street else False,
        "locked": controller.locked or None,
        "neighbour_only": controller.is_outer or None,
        "control": timing.kind,
        "cycle": timing.cycle if timing.coordinated else None,
        "offset": stated_offset(timing, controller.reference) if timing.coordinated else None,
        "offset_to": controller.reference if timing.coordinated else None,
        "force_offs": None if timing.fixed_force_offs else "floating",
        "coordinated": [each.number for each in phases if each.coordinated] or None,
        "rings": [
            " | ".join(" ".join(str(each.number) for each in ring if each.barrier == side) for side in sides)
            for ring in timing.rings
        ],
        "phases": [each.number for each in phases],
        "split": [each.split for each in phases],
        "min_green": column("min_green"),
        "yellow": column("yellow"),
        "red": column("red_clearance"),
        "passage": column("passage", 3),
        "recall": None if timing.kind == "pretimed" else column("recall", "none"),
        "walk": column("walk", 0),
        "pedestrian_clearance": column("pedestrian_clearance", 0),
        "leading_walk": column("leading_walk", 0),
        "min_split": column("min_split", 0),
        "dual_entry": [each.number for each in phases if each.dual_entry]
        if timing.kind != "pretimed"
        else None,
    }
