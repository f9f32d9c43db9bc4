"""A project's table of timing, as a controller."""

import re
from dataclasses import replace
from typing import Any

from clearway.formats.project.faults import FaultError
from clearway.formats.project.schema import HIGHEST_PHASE, TimingTable
from clearway.roads.network.corridor import Controller, reference_time
from clearway.roads.network.phases import Phase
from clearway.roads.network.programs import RingProgram

PER_PHASE = (
    "split",
    "min_green",
    "yellow",
    "red",
    "passage",
    "recall",
    "walk",
    "pedestrian_clearance",
    "leading_walk",
    "min_split",
)
_TOLERANCE = 0.15  # s: splits are given in tenths


def controller_of(id: str, table: TimingTable) -> Controller:
    """A fault's key is one of the table's."""
    if not table.phases or len(set(table.phases)) < len(table.phases):
        raise FaultError(("phases",), "phases must list each phase of the timing once, such as [2, 4, 6, 8]")
    columns = [_per_phase(table, name) for name in PER_PHASE]
    values = {
        number: dict(zip(PER_PHASE, row, strict=True))
        for number, *row in zip(table.phases, *columns, strict=True)
    }
    order = _order(table)
    barriers = sorted({side for ring in order for side, _ in ring})
    rings = tuple(
        tuple(_phase(table, number, barriers.index(side), values[number]) for side, number in ring)
        for ring in order
    )
    timing = RingProgram(rings, table.control != "actuated", 0, table.force_offs == "fixed")
    main = [phase for phase in timing.phases if phase.coordinated]
    if timing.coordinated and not (
        main and all(timing.run_together([main[0].number], [p.number]) for p in main)
    ):
        raise FaultError(
            ("coordinated",), "coordinated must name the main street's phases, which run together"
        )
    if table.cycle is not None and abs(table.cycle - timing.cycle) > _TOLERANCE:
        raise FaultError(
            ("split",), f"the splits add up to {timing.cycle:g} s, and the cycle is {table.cycle:g} s"
        )
    timing = replace(timing, offset=round(table.offset - reference_time(timing, table.offset_to), 1))
    return Controller(
        id, (id,), timing, table.offset_to, table.on_the_street, table.locked, is_outer=table.neighbour_only
    )


def stretched(timing: RingProgram) -> list[int]:
    """The phases that must run past their splits, because another ring takes longer to the barrier."""
    greens = timing.greens().items()
    return [phase.number for phase, (starts, ends) in greens if ends - starts > phase.max_green + _TOLERANCE]


def _per_phase(table: TimingTable, name: str) -> list[Any]:
    values, count = getattr(table, name), len(table.phases)
    if len(values) not in (1, count):
        has = f"it has {len(values)}" if values else "it is missing"
        raise FaultError((name,), f"{name} needs one value, or one for each of the {count} phases, and {has}")
    return list(values * (count // len(values)))


def sides_of(ring: str) -> list[list[int]]:
    """The phases on each side of the barriers, in a ring that is written like "1 2 | 3 4"."""
    return [[round(float(number)) for number in re.findall(r"\d+", side)] for side in ring.split("|")]


def _order(table: TimingTable) -> list[list[tuple[int, int]]]:
    """Each ring's phases, with the side of the barriers that they are on."""
    if odd := [ring for ring in table.rings if not re.fullmatch(r"[\s,|0-9]*", ring)]:
        raise FaultError(
            ("rings",), f"a ring is like '1 2 | 3 4', with a bar for each barrier, not {odd[0]!r}"
        )
    if any(float(number) > HIGHEST_PHASE for ring in table.rings for number in re.findall(r"\d+", ring)):
        raise FaultError(("rings",), f"rings has a phase over {HIGHEST_PHASE}, the highest number for one")
    rings = [
        [(side, number) for side, numbers in enumerate(sides_of(ring)) for number in numbers]
        for ring in table.rings
    ]
    placed = [number for ring in rings for _, number in ring]
    for number in table.phases:
        if placed.count(number) != 1:
            raise FaultError(("rings",), f"rings must have phase {number} once")
    return list(filter(None, ([each for each in ring if each[1] in table.phases] for ring in rings)))


def _phase(table: TimingTable, number: int, barrier: int, values: dict[str, Any]) -> Phase:
    green = round(values["split"] - values["yellow"] - values["red"], 3)
    if green < max(values["min_green"], 1):
        least = round(max(values["min_green"], 1) + values["yellow"] + values["red"], 3)
        cause = (
            f"the split of phase {number} is shorter than its minimum green, yellow and red together; "
            f"it is {values['split']:g} s, and must be at least {least:g} s"
        )
        raise FaultError(("split",), cause)
    _check_leading_walk(number, green, values)
    is_main = number in table.coordinated
    always = table.control == "pretimed" or (table.control == "coordinated" and is_main)
    if table.control == "coordinated" and values["leading_walk"] and values["recall"] == "pedestrian":
        always = False  # a coordinated phase runs to its force-off anyway, and the recall costs it green
    kept = {name: values[name] for name in PER_PHASE if name not in ("split", "red", "recall")}
    return Phase(
        number,
        "",
        barrier,
        max_green=green,
        red_clearance=values["red"],
        recall="max" if always else values["recall"],
        coordinated=is_main,
        dual_entry=number in table.dual_entry,
        **kept,
    )


def _check_leading_walk(number: int, green: float, values: dict[str, Any]) -> None:
    lead, walk, least = values["leading_walk"], values["walk"], max(values["min_green"], 1)
    has = f"phase {number} has a leading walk of {lead:g} s"
    if lead and not walk:
        cause = f"{has} and no walk; give it a walk, or list leading_walk with 0 for this phase"
    elif lead > walk:
        cause = f"{has}, which is longer than its walk of {walk:g} s; the walk includes the leading walk"
    elif round(green - lead, 3) < least:
        needed = values["split"] - green + lead + least
        cause = (
            f"{has}, which leaves no room for its minimum green; "
            f"its split of {values['split']:g} s must be at least {round(needed, 3):g} s"
        )
    else:
        return
    raise FaultError(("leading_walk",), cause)
