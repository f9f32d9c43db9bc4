"""A whole model's signals and streets, for a map on which to choose a part of it."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from clearway.formats.utdf.records import UtdfFile
from clearway.formats.utdf.street_names import fullest_names
from clearway.formats.utdf.timing import nodes_of

Place = tuple[float, float]  # east and north, in the file's units


class Signal(NamedTuple):
    id: str
    streets: list[str]
    place: Place | None
    has_volumes: bool


class Link(NamedTuple):
    street: str
    start: Place
    end: Place


class Overview(NamedTuple):
    signals: list[Signal]
    """Each junction that has one."""
    streets: dict[str, list[str]]
    """By name, the signals along it."""
    links: list[Link]
    """Each once, whichever way its traffic goes."""


def overview_of(file: UtdfFile) -> Overview:
    """No lanes or timings are worked out, so a fault at one junction does not hide the others."""
    sections = file.sections
    names = fullest_names(name for each in sections["links"].values() for name in each["Name"].cells.values())
    timed = {node for id, plan in sections["timeplans"].items() for node in nodes_of(id, plan)}
    signals, on_street = [], defaultdict(list)
    for id in (each for each in sections["lanes"] if each in timed):
        streets = list(
            dict.fromkeys(map(names.__getitem__, file.records("links", id)["Name"].cells.values()))
        )
        has_volumes = any(cell != "0" for cell in file.records("lanes", id)["Volume"].cells.values())
        signals.append(Signal(id, streets, _place(file, id), has_volumes))
        for street in streets:
            on_street[street].append(id)
    in_order = {street: along_the_street(file, on_street[street]) for street in sorted(on_street)}
    return Overview(signals, in_order, _links(file, names))


def along_the_street(file: UtdfFile, nodes: Iterable[str]) -> list[str]:
    """From south to north, or from west to east."""
    places = {id: _place(file, id) or (0, 0) for id in nodes}
    axes = ({id: place[axis] for id, place in places.items()} for axis in (0, 1))
    along = max(axes, key=lambda each: max(each.values(), default=0) - min(each.values(), default=0))
    return sorted(places, key=along.__getitem__)


def _place(file: UtdfFile, node: str) -> Place | None:
    row = file.records("nodes", node)["node"]
    return (row.number("X", 0, -1e9), row.number("Y", 0, -1e9)) if "X" in row.cells else None


def _links(file: UtdfFile, names: dict[str, str]) -> list[Link]:
    links: dict[frozenset[str], Link] = {}
    for id, records in file.sections["links"].items():
        for bound, far in records["Up ID"].cells.items():
            start, end, ends = _place(file, far), _place(file, id), frozenset((id, far))
            street = names.get(records["Name"].cells.get(bound, ""), "")
            if start and end and (street or ends not in links):
                links[ends] = Link(street, start, end)
    return list(links.values())
