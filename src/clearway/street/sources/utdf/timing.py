"""A controller's records under [Timeplans] and [Phases], as ring-and-barrier timing."""

from dataclasses import replace
from itertools import groupby
from typing import get_args

from clearway.core.errors import InputError
from clearway.street.network.corridor import Controller, Reference, reference_time
from clearway.street.network.programs import Phase, Recall, RingProgram
from clearway.street.sources.utdf.records import Records

_PRETIMED, _ACTUATED, _SEMI_ACTUATED, _COORDINATED = range(4)  # `Control Type`
_RECALLS: dict[int, Recall] = {1: "min", 2: "pedestrian", 3: "max"}
_REFERENCES: dict[int, Reference] = {0: "last green", 1: "yellow", 2: "end", 3: "first green", 4: "yellow"}
_LONGEST = 900  # s
_TOLERANCE = 0.5  # s


def nodes_of(id: str, plan: Records) -> tuple[str, ...]:
    listed = (each.cells.get("DATA", "0") for name, each in plan.by_name.items() if name.startswith("node "))
    return tuple(dict.fromkeys([id, *(each for each in listed if each != "0")]))


def read_controller(id: str, plan: Records, records: Records, doubts: list[str]) -> Controller:
    kind = plan["Control Type"].whole("DATA", _COORDINATED, highest=_COORDINATED)
    main = divmod(plan["Reference Phase"].whole("DATA", 206), 100)  # 206 is phases 2 and 6
    columns = [each for each in records["MaxGreen"].cells if each[:1] == "D" and each[1:].isdecimal()]
    columns = [each for each in columns if records["MaxGreen"].number(each, highest=_LONGEST)]
    if not columns:
        raise InputError(f"signal {id} has no MaxGreen under [Phases]")
    places = {column: _place(records, column) for column in columns}
    barriers = sorted({barrier for _, barrier, _ in places.values()})
    rings = tuple(
        tuple(_phase(records, each, barriers.index(places[each][1]), kind, main) for each in ring)
        for _, ring in groupby(sorted(columns, key=places.__getitem__), lambda each: places[each][0])
    )
    actuated = [each for each in columns if int(each[1:]) not in main]
    fixed = all(records["InhibitMax"].whole(each, 1) for each in actuated)
    timing = RingProgram(rings, kind in (_PRETIMED, _COORDINATED), 0, fixed)
    if timing.coordinated and not any(phase.coordinated for phase in timing.phases):
        raise plan["Reference Phase"].fault("DATA", "names no phase that has timing")
    cycle = plan["Cycle Length"].number("DATA", timing.cycle, highest=_LONGEST)
    if timing.coordinated and abs(cycle - timing.cycle) > _TOLERANCE:
        doubts.append(
            f"signal {id} has a cycle of {cycle:g} s and splits of {timing.cycle:g} s, which we run"
        )
    reference = _REFERENCES[plan["Referenced To"].whole("DATA", highest=4)]
    offset = plan["Offset"].number("DATA", 0, -_LONGEST, _LONGEST)
    reference = (
        _confirmed(timing, offset, reference, records, id, doubts) if timing.coordinated else reference
    )
    timing = replace(timing, offset=round(offset - reference_time(timing, reference), 1))
    return Controller(id, nodes_of(id, plan), timing, reference)


def position_code(records: Records, column: str) -> int:
    """A digit each for the barrier, the ring and the position. With no BRP, NEMA's standard ones."""
    k = int(column[1:]) - 1
    standard = 100 * (k // 2 % 2 + 1 + 2 * (k // 8)) + 10 * (k // 4 % 2 + 1) + k % 2 + 1
    return records["BRP"].whole(column, standard, 111, 999)


def _place(records: Records, column: str) -> tuple[int, int, int]:
    """The ring, the barrier and the position."""
    code = position_code(records, column)
    return code // 10 % 10, code // 100, code % 10


def _phase(records: Records, column: str, barrier: int, kind: int, main: tuple[int, int]) -> Phase:
    def seconds(name: str, default: float = 0) -> float:
        return records[name].number(column, default, highest=_LONGEST)

    number, max_green = int(column[1:]), seconds("MaxGreen")
    if column not in records["Yellow"].cells:
        raise records["MaxGreen"].fault(column, "has no Yellow to go with it")
    always = kind == _PRETIMED or (number in main and kind != _ACTUATED)
    return Phase(
        number,
        "",
        barrier,
        min_green=min(seconds("MinGreen", max_green), max_green),
        max_green=max_green,
        yellow=seconds("Yellow"),
        red_clearance=seconds("AllRed"),
        passage=seconds("VehExt", Phase.passage),
        recall="max" if always else _RECALLS.get(records["Recall"].whole(column), "none"),
        walk=seconds("Walk"),
        pedestrian_clearance=seconds("DontWalk"),
        coordinated=number in main,
        dual_entry=bool(records["DualEntry"].whole(column)),
        min_split=seconds("MinSplit"),
    )


def _confirmed(
    timing: RingProgram, offset: float, stated: Reference, records: Records, id: str, doubts: list[str]
) -> Reference:
    """The reference under which the offset agrees with `Start`. It is not always the stated one."""
    phase, (starts, _) = next(item for item in timing.greens().items() if item[0].coordinated)
    column, cycle = f"D{phase.number}", timing.cycle
    if column not in records["Start"].cells:
        return stated
    for reference in stated, *get_args(Reference):
        miss = offset - reference_time(timing, reference) + starts - records["Start"].number(column)
        if min(miss % cycle, -miss % cycle) <= _TOLERANCE:
            return reference
    doubts.append(f"at signal {id}, Offset and Start disagree, and we follow Offset")
    return stated
