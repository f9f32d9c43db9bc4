"""A UTDF file with the edits that were made to it as a project, and the edits that it cannot hold.

What it holds is not judged by rules. The new file is read back, and compared with the project.
"""

import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

from clearway.core.errors import InputError
from clearway.formats.project.keys import approach_keys, junction_keys, own_timing_keys, traffic_keys
from clearway.formats.project.reader import periods_of
from clearway.formats.project.writer import project_tables
from clearway.formats.text import encoded_like
from clearway.formats.utdf import read_utdf
from clearway.formats.utdf.edited_lanes import EditedApproach, owner_of
from clearway.formats.utdf.edited_timing import EditedTiming
from clearway.formats.utdf.edits import Edits
from clearway.formats.utdf.records import UtdfFile
from clearway.roads.network.corridor import Corridor, Node, Units

_TOLERANCE = 0.02  # in a key's own unit, since the file has fewer decimals than a project
_IN_WORDS = {
    "flashing_yellow": "flashing yellow arrow",
    "on_the_street": "mark that the timing is not the one on the street",
    "protected": "protected phases",
    "permitted": "permitted phases",
    "coordinated": "coordinated phases",
    "phases": "phases in use",
    "street": "street name",
    "min_green": "minimum green",
    "to": "exits",
    "free": "turn that passes the signal by",
    "pedestrians": "pedestrians on each crossing",
}


def write_edited(path: Path, nodes: str | None, edited: Corridor, out: Path) -> list[str]:
    """Write the model to `out`, with the part that `nodes` names as `edited` has it.

    Returns each edit that the new file lacks, in words. With no edit, the two files are the same.
    """
    as_read = read_utdf(path, nodes)
    if as_read.nodes.keys() != edited.nodes.keys():
        raise InputError(f"the project does not have the junctions that were read from {path.name}")
    file = UtdfFile(path)
    edits = Edits(file)
    before = _as_project(as_read, edited.units)
    for id, node in edited.nodes.items():
        for bound in node.approaches.keys() & before.nodes[id].approaches.keys():
            old, new = before.nodes[id].approaches[bound], node.approaches[bound]
            EditedApproach(file, edits, as_read.units, id, bound, old, new).write()
    for controller in as_read.controllers:
        id = controller.nodes[0]
        if (changed := edited.controller_at(id)) and own_timing_keys(edited, id) != own_timing_keys(
            before, id
        ):
            EditedTiming(file, edits, controller.id, changed).write()
    try:
        out.write_bytes(encoded_like(path, edits.text()))
        read_back = _as_project(read_utdf(out, ",".join(edited.nodes)), edited.units)
    except InputError as error:
        out.write_bytes(path.read_bytes())
        return [f"any of the edits, since the file could not be read with them ({error})"]
    return list(_differences(edited, read_back))


def _as_project(corridor: Corridor, units: Units) -> Corridor:
    """As it is once it has been a project, which rounds its figures and leaves out those that do nothing."""
    try:
        return periods_of(project_tables([replace(corridor, units=units)]))[0]
    except InputError:  # a project is stricter than UTDF, and an edit may be the mending of that
        return replace(corridor, units=units)


def _differences(edited: Corridor, read_back: Corridor) -> Iterator[str]:
    for id in edited.nodes:
        wanted, found = _keys(edited, id), _keys(read_back, id)
        new_legs = [
            bound for bound in edited.nodes[id].approaches if bound not in read_back.nodes[id].approaches
        ]
        yield from (f"the new {bound} leg at node {id}" for bound in new_legs)
        for (bound, key), value in wanted.items():
            if bound not in new_legs and not _is_same(value, found.get((bound, key))):
                words = " ".join([*filter(None, [bound]), _IN_WORDS.get(key, key.replace("_", " "))])
                yield f"the {words} at node {id}"


def _keys(corridor: Corridor, id: str) -> dict[tuple[str, str], Any]:
    """All that a project says of a junction, by the bound, if it has one, and the key."""
    node = _without_idle_turns(corridor.nodes[id])
    own = junction_keys(corridor, id, corridor.units) | own_timing_keys(corridor, id)
    keys = {("", key): value for key, value in (own | traffic_keys(node, written_out=True)).items()}
    for bound in node.approaches:
        keys |= {(bound, key): value for key, value in approach_keys(node, bound, corridor.units).items()}
    return keys


def _without_idle_turns(node: Node) -> Node:
    """A turn with no traffic and no lane of its own is in the file, but is not read."""
    node = deepcopy(node)
    for approach in node.approaches.values():
        owners = set(map(owner_of, approach.lanes))
        approach.turnings = {
            turn: each for turn, each in approach.turnings.items() if each.volume or turn in owners
        }
        for lane in approach.lanes:
            lane.turns = tuple(sorted(approach.turnings.keys() & lane.turns))
    return node


def _is_same(one: Any, other: Any) -> bool:
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_is_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_is_same, one, other))
    if isinstance(one, int | float) and isinstance(other, int | float):
        return math.isclose(one, other, abs_tol=_TOLERANCE)
    return bool(one == other)
