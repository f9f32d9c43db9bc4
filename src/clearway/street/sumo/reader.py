"""A `.sumocfg` as a `Network`: its roads by sumolib, and its demand by SUMO's own router."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import sumolib

from clearway.core.errors import InputError
from clearway.street.config import CAR_SPACE
from clearway.street.network import Link, Movement, Network
from clearway.street.sumo.demand import read_trips, route
from clearway.street.sumo.programs import read_signal
from clearway.street.sumo.tools import parse, reading

MAX_BYTES = 200 * 2**20
_READ = {"net-file", "route-files", "additional-files", "begin", "end"}
_TURNS = {"l": "left", "r": "right", "t": "U-turn"}
_ROAD_CLASSES = ("passenger", "bus", "truck", "delivery", "taxi", "emergency")


def read_configuration(path: Path) -> tuple[dict[str, str], dict[str, list[Path]]]:
    """Its options, and the files of each kind that it names, the network first."""
    options = {
        each.tag: each.get("value", each.get("v", ""))
        for each in parse(path).iter()
        if {"value", "v"} & set(each.attrib)
    }
    files = {
        name: _files(path, options.get(name, "")) for name in ("net-file", "route-files", "additional-files")
    }
    if len(files["net-file"]) != 1 or not files["route-files"]:
        raise InputError(f"{str(path)!r} must name one net-file, and its route-files")
    return options, files


def read_sumo(path: Path) -> Network:
    options, files = read_configuration(path)
    (net_file,) = files["net-file"]
    with reading(net_file):
        net = sumolib.net.readNet(str(net_file), withInternal=True, withPrograms=True)
    network = Network(path.stem, [], [], [], files=[each for paths in files.values() for each in paths])
    left_out = Counter({f"the option {name}": 1 for name in options if name not in _READ})
    extras = [element for each in files["additional-files"] for element in parse(each)]
    left_out.update(
        f"<{each.tag}> in the additional files"
        for each in extras
        if each.tag not in ("tlLogic", "vType", "vTypeDistribution", "route")
    )

    with reading(path):
        network.begin, end = (
            sumolib.miscutils.parseTime(options.get(name, default))
            for name, default in (("begin", "0"), ("end", "-1"))
        )
    links, lights = _read_roads(net, network, left_out)
    programs: dict[str | None, ElementTree.Element] = {}
    for each in (each for each in (*parse(net_file), *extras) if each.tag == "tlLogic"):
        if each.find("phase") is not None:
            programs[each.get("id")] = each
        elif each.get("id") in programs:  # it only moves the offset of the program that is there
            programs[each.get("id")].set("offset", each.get("offset", "0"))
    crossings = sum(edge.getFunction() == "crossing" for edge in net.getEdges())
    left_out += Counter(
        {"pedestrian crossings, whose lights stay red and whose walk times nothing enforces": crossings}
    )
    for id, movements in lights.items():
        read_signal(id, programs.get(id), movements, network, left_out)
    if not network.signals:
        raise InputError(f"{str(net_file)!r} has no traffic signal for cars, so there is nothing to control")
    read_trips(route(files, network.begin, end), links, end, network, left_out)
    network.omissions = [name if count == 1 else f"{name} ({count})" for name, count in left_out.items()]
    network.remarks = [
        f"The network, its signals' phases and timings, and its {len(network.trips):,} trips are "
        f"those of {path.name}."
    ]
    return network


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
