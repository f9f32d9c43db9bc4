"""A `.sumocfg` as a `Network`: its roads by sumolib, and its demand by SUMO's own router."""

import gzip
import math
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.sax import SAXException

import sumolib

from clearway.core.errors import InputError
from clearway.street.config import CAR_SPACE, MAX_SECONDS
from clearway.street.network import Leg, Link, Movement, Network, Phase, Signal, Source
from clearway.street.sumo.tools import run_tool

MAX_BYTES, MAX_LIGHTS = 200 * 2**20, 62
_READ = {"net-file", "route-files", "additional-files", "begin", "end"}
_TURNS = {"l": "left", "r": "right", "t": "U-turn"}
_ROAD_CLASSES = ("passenger", "bus", "truck", "delivery", "taxi", "emergency")
# SUMO's default length plus gap, for the classes that differ from a car.
_SIZES = {
    "bus": (12, 2.5),
    "coach": (14, 2.5),
    "truck": (7.1, 2.5),
    "trailer": (16.5, 2.5),
    "delivery": (6.5, 2.5),
}


def read_sumo(path: Path) -> Network:
    options = {
        each.tag: each.get("value", each.get("v", ""))
        for each in _parse(path).iter()
        if {"value", "v"} & set(each.attrib)
    }
    files = {
        name: _files(path, options.get(name, "")) for name in ("net-file", "route-files", "additional-files")
    }
    if len(files["net-file"]) != 1 or not files["route-files"]:
        raise InputError(f"{str(path)!r} must name one net-file, and its route-files")
    (net_file,) = files["net-file"]
    with _reading(net_file):
        net = sumolib.net.readNet(str(net_file), withInternal=True, withPrograms=True)
    network = Network(path.stem, [], [], [], files=[each for paths in files.values() for each in paths])
    left_out = Counter({f"the option {name}": 1 for name in options if name not in _READ})
    extras = [element for each in files["additional-files"] for element in _parse(each)]
    left_out.update(
        f"<{each.tag}> in the additional files"
        for each in extras
        if each.tag not in ("tlLogic", "vType", "vTypeDistribution", "route")
    )

    with _reading(path):
        network.begin, end = (
            sumolib.miscutils.parseTime(options.get(name, default))
            for name, default in (("begin", "0"), ("end", "-1"))
        )
    links, lights = _read_roads(net, network, left_out)
    programs = {
        each.get("id"): each for each in (*_parse(net_file).iter("tlLogic"), *extras) if each.tag == "tlLogic"
    }
    for id, movements in lights.items():
        _read_signal(id, programs.get(id), movements, network, left_out)
    if not network.signals:
        raise InputError(f"{str(net_file)!r} has no traffic signal for cars, so there is nothing to control")
    _read_trips(_route(files, network.begin, end), links, end, network, left_out)
    network.omissions = [name if count == 1 else f"{name} ({count})" for name, count in left_out.items()]
    network.remarks = [
        f"The network, its signals' phases and timings, and its {len(network.trips):,} trips are "
        f"those of {path.name}."
    ]
    return network


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ElementTree.ParseError, SAXException, SyntaxError) as error:
        raise InputError(f"{str(path)!r} is broken XML: {error}") from None
    except (OSError, EOFError, KeyError, ValueError, IndexError) as error:
        raise InputError(
            f"cannot read {str(path)!r} as a SUMO file: {type(error).__name__}: {error}"
        ) from None


def _parse(path: Path) -> ElementTree.Element:
    with _reading(path), gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        return ElementTree.parse(file).getroot()


def _files(config: Path, names: str) -> list[Path]:
    paths = [config.parent / name.strip().replace("\\", "/") for name in names.split(",") if name.strip()]
    for path in paths:
        if not path.is_file():
            raise InputError(f"{str(config)!r} names {str(path)!r}, which is not there")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{str(path)!r} is over the limit of {MAX_BYTES >> 20} MiB")
    return paths


def _read_roads(
    net: Any, network: Network, left_out: Counter[str]
) -> tuple[dict[str, Link], dict[str, list[Movement]]]:
    """Returns the links by id, and the movements of each signal."""
    links = {}
    for edge in net.getEdges(withInternal=False):
        lanes = [lane for lane in edge.getLanes() if any(map(lane.allows, _ROAD_CLASSES))]
        for_cars = [lane for lane in lanes if lane.allows("passenger")]
        if for_cars and len(for_cars) < len(lanes):
            left_out["lanes reserved for some vehicles, which we open to all"] += len(lanes) - len(for_cars)
        if lanes:
            shapes = {lane.getIndex(): lane.getShape() for lane in lanes}
            links[edge.getID()] = Link(
                edge.getID(), lanes[0].getLength(), max(lane.getSpeed() for lane in lanes), shapes
            )
    movements, lights = {}, dict[str, list[Movement]]()
    for id, link in links.items():
        for way in (each for group in net.getEdge(id).getOutgoing().values() for each in group):
            target, lane, target_lane = (
                links.get(way.getTo().getID()),
                way.getFromLane().getIndex(),
                way.getToLane().getIndex(),
            )
            if target and lane in link.shapes and target_lane in target.shapes:
                inside = list(_internal_lanes(net, way))
                length = sum(each.getLength() for each in inside)
                speed = min((each.getSpeed() for each in inside), default=target.speed)
                movements[way] = movement = Movement(
                    link,
                    lane,
                    target,
                    target_lane,
                    length,
                    speed,
                    _TURNS.get(way.getDirection().lower(), "through"),
                )
                movement.bay = math.ceil(inside[0].getLength() / CAR_SPACE) if len(inside) > 1 else 0
                if way.getTLSID():
                    movement.light = way.getTLLinkIndex()
                    lights.setdefault(way.getTLSID(), []).append(movement)
    for node, ways in groupby(
        sorted(movements, key=lambda way: way.getJunction().getID()), lambda way: way.getJunction()
    ):
        here = list(ways)
        if node.getType() in ("allway_stop", "priority_stop", "zipper", "rail_crossing"):
            left_out[f"junctions of type {node.getType()}, which we treat as plain give-ways"] += 1
        for way in here if node.hasFoes() else ():
            movements[way].yields_to = [
                movements[each]
                for each in here
                if each.getFrom() != way.getFrom() and node.forbids(each, way)
            ]
    network.links, network.movements = list(links.values()), list(movements.values())
    return links, lights


def _internal_lanes(net: Any, way: Any) -> Iterator[Any]:
    """Two of them mean that vehicles wait for their gap inside the junction."""
    while way and way.getViaLaneID():
        yield (lane := net.getLane(way.getViaLaneID()))
        way = next(iter(lane.getOutgoing()), None)


def _read_signal(
    id: str,
    program: ElementTree.Element | None,
    movements: list[Movement],
    network: Network,
    left_out: Counter[str],
) -> None:
    """A green phase is a state with a green for traffic and no yellow.

    What follows it is its yellow and all-red.
    """
    used = {each.light or 0 for each in movements}
    steps = [] if program is None else program.findall("phase")
    if max(used) > MAX_LIGHTS:
        raise InputError(f"signal {id} has {max(used) + 1} lights, and the most is {MAX_LIGHTS + 1}")

    def lights(step: ElementTree.Element) -> str:
        state = step.get("state", "").translate(str.maketrans("sOoYu", "gGgyr")).ljust(max(used) + 1, "r")
        return "".join(letter if k in used else "r" for k, letter in enumerate(state))

    greens = [k for k, step in enumerate(steps) if "y" not in lights(step) and lights(step).strip("r")]
    if program is None or not greens:
        left_out["signals with no green phase, such as rail signals, which we treat as give-ways"] += 1
        for movement in movements:
            movement.light = None
        return
    if program.get("type", "static") != "static":
        left_out[f"{program.get('type')} programs, whose phases we keep and whose logic we do not"] += 1
    seconds = [round(float(step.get("duration", 0))) for step in steps]
    phases: list[Phase] = []
    for k in range(greens[0], greens[0] + len(steps)):
        step, duration = steps[k % len(steps)], seconds[k % len(steps)]
        state = lights(step)
        if "y" in state:
            phases[-1].yellow += duration
            phases[-1].own_yellow = phases[-1].own_yellow or state
        elif not state.strip("r"):
            phases[-1].all_red += duration
        elif phases and phases[-1].state == state and not phases[-1].yellow + phases[-1].all_red:
            phases[-1].green += duration  # only the pedestrians' lights changed
        else:
            least = max(min(round(float(step.get("minDur", 5))), duration), 1)
            phases.append(
                Phase(state, duration, 0, 0, least, max(round(float(step.get("maxDur", 50))), duration))
            )
    if len(phases) > MAX_LIGHTS:
        raise InputError(f"signal {id} has {len(phases)} green phases, and the most is {MAX_LIGHTS}")
    offset = float(program.get("offset", "0").replace("begin", str(network.begin)))
    place = movements[0].source.shapes[movements[0].lane][-1]
    network.signals.append(
        Signal(id, place, movements, phases, offset + sum(seconds[: greens[0]]) - network.begin)
    )


def _route(files: dict[str, list[Path]], begin: float, end: float) -> ElementTree.Element:
    """Trips, flows and routes, all as vehicles with routes."""
    with tempfile.TemporaryDirectory() as folder:
        routed = Path(folder, "routed.xml")
        inputs = [
            part
            for name, paths in files.items()
            if paths
            for part in (f"--{name}", ",".join(map(str, paths)))
        ]
        span = "--begin", begin, "--end", end if end > 0 else begin + MAX_SECONDS
        run_tool(
            "duarouter",
            *inputs,
            *span,
            "--unsorted-input",
            "--skip-new-routes",
            "--no-step-log",
            "--output-file",
            routed,
        )
        return _parse(routed)


def _read_trips(
    routed: ElementTree.Element, links: dict[str, Link], end: float, network: Network, left_out: Counter[str]
) -> None:
    joined = {(each.source, each.target) for each in network.movements}
    types = {each.get("id"): each for each in routed.iter("vType")}
    legs: dict[tuple[str, ...], Leg] = {}  # by what is left of the route
    for element in list(routed):
        route = element.find("route")
        if element.tag in ("vType", "vTypeDistribution"):
            continue
        if (
            element.tag != "vehicle"
            or route is None
            or not element.get("depart", "").replace(".", "").isdecimal()
        ):
            left_out[f"<{element.tag}> in the demand, which both engines leave out"] += 1
            routed.remove(element)
            continue
        for parent in element, route:
            for stop in parent.findall("stop"):
                left_out["stops, which both engines leave out"] += 1
                parent.remove(stop)
        edges, kind = (
            tuple(route.get("edges", "").split()),
            types.get(element.get("type"), ElementTree.Element("vType")),
        )
        path = [links.get(edge) for edge in edges]
        if not all(path) or not set(pairwise(path)) <= joined:
            left_out[
                "trips that leave the road, such as trams and bicycles, which both engines leave out"
            ] += 1
            routed.remove(element)
            continue
        for k in reversed(range(len(edges))):
            legs.setdefault(
                edges[k:], Leg(links[edges[k]], [(legs[edges[k + 1 :]], 1.0)] if edges[k + 1 :] else [])
            )
        length, gap = _SIZES.get(kind.get("vClass", ""), (5, 2.5))
        space = float(kind.get("length", length)) + float(kind.get("minGap", gap))
        source = Source(legs[edges], space, from_rest=element.get("departSpeed", "0") in ("0", "0.00"))
        network.trips.append((float(element.get("depart", 0)) - network.begin, source))
    if not network.trips:
        raise InputError("the demand has no road vehicle between the configuration's begin and end")
    network.trips.sort(key=lambda trip: trip[0])
    network.span = math.ceil(end - network.begin if end > 0 else network.trips[-1][0] + 1)
    if network.span > MAX_SECONDS:
        raise InputError(f"the simulation spans {network.span:,} s, and the most is {MAX_SECONDS:,}")
    network.trips = [trip for trip in network.trips if trip[0] < network.span]
    routed[:] = sorted(routed, key=lambda each: float(each.get("depart", -1)))
    network.routes_xml = ElementTree.tostring(routed, "unicode")
