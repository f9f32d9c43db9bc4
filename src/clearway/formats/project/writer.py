"""A corridor, in each of its periods, as a project file."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import tomlkit

from clearway.formats.project.differences import alternatives_to_write
from clearway.formats.project.keys import (
    approach_keys,
    junction_keys,
    observed_keys,
    own_timing_keys,
    traffic_keys,
)
from clearway.roads.network.corridor import BOUNDS, Corridor

_INTRODUCTION = """\
# A Clearway project. Edit it, then run: clearway study --project FILE
# Lanes go from left to right, with a bay's length in brackets: "L(150) T TR".
# `protected` and `permitted` give each turn's phase. The lists of a timing follow its `phases`.
# A split is the green, yellow and red together, in seconds.
"""
GUESSED = (
    "speed",
    "lanes",
    "protected",
    "permitted",
    "turn_on_red",
    "base_flow",
)  # where there are only counts
_HINTS = {"on_the_street": "remove this line once the timing below is the real one", "street": "its name"}


def project_text(
    periods: Sequence[Corridor],
    counts: Mapping[str, Any] | None = None,
    marks: Mapping[str, str] | None = None,
) -> str:
    """`counts` has the keys that name a junction's count file. Without them, the volumes are written out.

    `marks` has a comment for each key of an approach or a period that is not to be taken for a fact.
    """
    first = periods[0]
    units = {"feet": "feet and mph", "metres": "metres and km/h"}[first.units]
    top = {
        "title": first.title,
        "firm": first.brief.firm or None,
        "units": first.units,
        "drives_on": "left" if first.drives_on_left else None,
        "schedule": all(each.brief.in_force for each in periods) or None,
    }
    notes = {"units": units, "schedule": "each period is named for the hours in which its plan runs"}
    parts = [_INTRODUCTION, _table("", top, notes)]
    for id in first.nodes:
        parts += _junction(periods, id, counts or {}, dict(marks or {}))
    for name, changes in alternatives_to_write(periods).items():
        lines = [f"{_dotted(*keys)} = {_item(value).as_string()}" for keys, value in changes.items()]
        parts.append("\n".join([f"[{_dotted('alternative', name)}]", *lines, ""]))
    return "\n".join(parts)


def project_tables(periods: Sequence[Corridor]) -> dict[str, Any]:
    """The tables of a project file that has its volumes written out."""
    return tomllib.loads(project_text(periods))


def _junction(
    periods: Sequence[Corridor], id: str, counts: Mapping[str, Any], marks: dict[str, str]
) -> Iterator[str]:
    first = periods[0]
    node, own = first.nodes[id], junction_keys(first, id, first.units)
    controller = first.controller_at(id)
    guessed = controller is not None and not controller.on_the_street
    yield _table("[[junction]]", {"name": id, "at": own["at"], **counts} | own)
    for bound in (each for each in BOUNDS if each in node.approaches):
        notes = marks | dict.fromkeys(GUESSED * guessed, "a guess")
        yield _table(f"[junction.{bound}]", approach_keys(node, bound, first.units), notes)
    for corridor in periods:
        keys = traffic_keys(corridor.nodes[id], written_out=not counts)
        if counts:
            keys["start"] = _start(corridor)
        timing = own_timing_keys(corridor, id)
        keys |= timing
        if observed := corridor.brief.observed.get(id):
            keys |= observed_keys(observed, first.units)
        notes = marks | dict.fromkeys(timing if guessed else (), "a guess")
        yield _table(f"[{_dotted('junction', 'period', corridor.period)}]", keys, notes)


def _start(corridor: Corridor) -> str | None:
    """Of the counted hour, unless the period's name is enough to find it."""
    if corridor.period.startswith("from "):
        return corridor.period.removeprefix("from ")
    return corridor.brief.busiest_from


def _dotted(*keys: str) -> str:
    return ".".join(tomlkit.key(each).as_string() for each in keys)


def _table(heading: str, keys: Mapping[str, Any], notes: Mapping[str, str] | None = None) -> str:
    lines = [heading] if heading else []
    for key, value in keys.items():
        if value is not None and value != {}:
            note = _HINTS.get(key) if value == "" or key == "on_the_street" else (notes or {}).get(key)
            lines.append(f"{key} = {_item(value).as_string()}" + (f"  # {note}" if note else ""))
    return "\n".join(lines) + "\n"


def _item(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({key: _item(each) for key, each in value.items()})
        return table
    if isinstance(value, list | tuple):
        return tomlkit.item([_item(each) for each in value])
    if isinstance(value, float):
        value = round(value, 4)
        return tomlkit.item(int(value) if value.is_integer() else value)
    return tomlkit.item(value)
