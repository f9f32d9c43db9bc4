"""A SUMO source's trips, routes and flows, through SUMO's own router."""

import math
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

from clearway.core.errors import InputError
from clearway.street.config import MAX_SECONDS
from clearway.street.network import Leg, Link, Network, Source
from clearway.street.sumo.tools import parse, run_tool

_IGNORED = {"maxSpeed", "speedFactor", "accel", "decel", "tau", "departPos", "arrivalPos"}
# SUMO's default length plus gap, for the classes that differ from a car.
_SIZES = {
    "bus": (12, 2.5),
    "coach": (14, 2.5),
    "truck": (7.1, 2.5),
    "trailer": (16.5, 2.5),
    "delivery": (6.5, 2.5),
}


def route(files: dict[str, list[Path]], begin: float, end: float) -> ElementTree.Element:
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
        return parse(routed)


def read_trips(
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
            left_out["trips that leave the road, such as trams, which both engines leave out"] += 1
            routed.remove(element)
            continue
        for k in reversed(range(len(edges))):
            legs.setdefault(
                edges[k:], Leg(links[edges[k]], [(legs[edges[k + 1 :]], 1.0)] if edges[k + 1 :] else [])
            )
        if kind.get("vClass", "passenger") not in (*_SIZES, "passenger", "private", "taxi"):
            left_out[f"the class {kind.get('vClass')}, which our model treats as a car"] += 1
        for name in _IGNORED & {*kind.attrib, *element.attrib}:
            left_out[f"vehicles' {name}, which only SUMO follows"] += 1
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
