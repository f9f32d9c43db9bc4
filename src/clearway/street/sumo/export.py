"""A grid or a counted junction, and an episode's trips, as SUMO's files."""

from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np

from clearway.core.compile import Array, kernel
from clearway.core.engine import World
from clearway.street.engine import unpack
from clearway.street.model import Model
from clearway.street.network import Link, Network
from clearway.street.scenario import draw_hop
from clearway.street.state import NONE
from clearway.street.sumo.tools import run_tool


def export_network(network: Network, folder: Path) -> Path:
    nodes, edges, connections = Element("nodes"), Element("edges"), Element("connections")
    starts: dict[Link, str] = {}
    ends: dict[Link, str] = {}
    for signal in network.signals:
        _add(nodes, "node", id=signal.id, x=signal.place[0], y=signal.place[1], type="traffic_light")
        for each in signal.movements:
            ends[each.source] = starts[each.target] = signal.id
            ways = {
                "from": each.source.id,
                "to": each.target.id,
                "fromLane": each.lane,
                "toLane": each.target_lane,
            }
            _add(connections, "connection", **ways)
    for link in network.links:
        (x1, y1), (x2, y2) = link.shapes[0]
        signal = next(each for each in network.signals if each.id == (starts.get(link) or ends[link]))
        for known, way in (starts, -1), (ends, 1):
            if link not in known:  # the edge of the map
                known[link] = f"{link.id}_edge"
                _add(
                    nodes,
                    "node",
                    id=known[link],
                    x=signal.place[0] + way * (x2 - x1) * 1.05,
                    y=signal.place[1] + way * (y2 - y1) * 1.05,
                )
        road = {"from": starts[link], "to": ends[link], "numLanes": len(link.shapes), "speed": link.speed}
        _add(edges, "edge", id=link.id, length=link.length, **road)
    inputs = []
    for option, root in {
        "--node-files": nodes,
        "--edge-files": edges,
        "--connection-files": connections,
    }.items():
        ElementTree(root).write(folder / f"{root.tag}.xml")
        inputs += [option, str(folder / f"{root.tag}.xml")]
    run_tool(
        "netconvert",
        *inputs,
        "--no-turnarounds",
        "--tls.minor-left.max-speed",
        99,
        "--output-file",
        folder / "net.xml",
    )
    return folder / "net.xml"


def export_trips(model: Model, world: World, path: Path) -> None:
    """The trips of an episode that has just started, each named by its number."""
    routes, hops = Element("routes"), np.empty(10_000, np.int64)
    _, street = unpack(world, 0)
    for number in range(street.run[0].trips):
        links = (model.roads.hop_links[hop] for hop in hops[: _trace(world, number, hops)])
        depart = f"{street.vehicles[number].departs:.2f}"
        vehicle = _add(routes, "vehicle", id=number, depart=depart, departLane="best", departSpeed="max")
        _add(vehicle, "route", edges=" ".join(link.id for link in links if link))
    ElementTree(routes).write(path)


@kernel
def _trace(world: World, number: int, hops: Array) -> int:
    net, street = unpack(world, 0)
    hop, count = np.int64(street.vehicles[number].next_hop), 0
    while hop != NONE and count < len(hops):
        hops[count] = hop
        count += 1
        hop = np.int64(draw_hop(net, net.hops[hop], street.run[0].key, number, count))
    return count


def _add(parent: Element, tag: str, **attributes: Any) -> Element:
    return SubElement(parent, tag, {name: str(value) for name, value in attributes.items()})
