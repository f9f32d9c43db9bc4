"""A controller's records under [Timeplans] and [Phases], as ring-and-barrier timing.

The codes are those of the description of UTDF in utdf2gmns (github.com/xyluo25/utdf2gmns).
"""

from dataclasses import replace
from itertools import groupby

from clearway.core.errors import InputError
from clearway.formats.utdf.records import Record, Records
from clearway.roads.network.corridor import Controller, Reference, reference_time
from clearway.roads.network.notes import Notes
from clearway.roads.network.phases import Phase, Recall
from clearway.roads.network.programs import RingProgram

PRETIMED, ACTUATED, SEMI_ACTUATED, COORDINATED = range(4)  # `Control Type`
RECALLS: tuple[Recall, ...] = ("none", "min", "pedestrian", "max", "pedestrian")  # by `Recall`
MAX_RECALL, REST_IN_WALK = 3, 4
# By `Referenced To`. The last code is for the end of the walk, and we state such an offset to the yellow.
REFERENCES: tuple[Reference, ...] = ("last green", "yellow", "end", "first green", "yellow")
END_OF_WALK = 4
_LONGEST = 900  # s
_TOLERANCE = 0.5  # s


def nodes_of(id: str, plan: Records) -> tuple[str, ...]:
    listed = (each.cells.get("DATA", "0") for name, each in plan.by_name.items() if name.startswith("node "))
    return tuple(dict.fromkeys([id, *(each for each in listed if each != "0")]))


def read_controller(id: str, plan: Records, records: Records, notes: Notes) -> Controller:
    kind, main = control_type(plan), _reference_phases(plan)
    columns = [each for each in records["MaxGreen"].cells if each[:1] == "D" and each[1:].isdecimal()]
    columns = [each for each in columns if records["MaxGreen"].number(each, highest=_LONGEST)]
    if not columns:
        raise InputError(f"signal {id} has no MaxGreen under [Phases]")
    places = _places(records, columns)
    barriers = sorted({barrier for _, barrier, _ in places.values()})
    rings = tuple(
        tuple(_phase(records, each, barriers.index(places[each][1]), kind, main) for each in ring)
        for _, ring in groupby(sorted(columns, key=places.__getitem__), lambda each: places[each][0])
    )
    timing = RingProgram(rings, coordinated=kind in (PRETIMED, COORDINATED))
    timing = replace(timing, fixed_force_offs=inhibit_codes(timing, records) != {0})
    if timing.coordinated and not any(phase.coordinated for phase in timing.phases):
        raise plan["Reference Phase"].fault("DATA", "names no phase that has timing")
    notes.add("doubt", *_contradictions(id, timing, plan, records))
    offset, code = plan["Offset"].number("DATA", 0, -_LONGEST, _LONGEST), reference_code(plan)
    if timing.coordinated:
        confirmed = _confirmed(timing, offset, code, records)
        if confirmed is None:
            notes.add("doubt", f"at signal {id}, Offset and Start disagree, and we follow Offset")
        elif confirmed != code:
            notes.add("doubt", f"at signal {id}, Referenced To and Start disagree, and we follow Start")
            code = confirmed
    timing = replace(timing, offset=round(offset - reference_moment(timing, code), 1))
    locked = bool(plan["Lock Timings"].whole("DATA", highest=1))
    stated = (each for each in columns if each in records["ActGreen"].cells)
    greens = {int(column[1:]): records["ActGreen"].number(column) for column in stated}
    return Controller(id, nodes_of(id, plan), timing, REFERENCES[code], locked=locked, average_greens=greens)


def column_of(phase: Phase) -> str:
    return f"D{phase.number}"


def control_type(plan: Records) -> int:
    return plan["Control Type"].whole("DATA", COORDINATED, highest=COORDINATED)


def reference_code(plan: Records) -> int:
    return plan["Referenced To"].whole("DATA", highest=END_OF_WALK)


def reference_moment(timing: RingProgram, code: int) -> float:
    """How long after the start of the cycle comes the moment that `Referenced To` names."""
    if code != END_OF_WALK:
        return reference_time(timing, REFERENCES[code])
    greens = timing.greens().items()
    walks_end = (ends - phase.pedestrian_clearance for phase, (_, ends) in greens if phase.coordinated)
    return min(walks_end, default=0.0)


def inhibit_codes(timing: RingProgram, records: Records) -> set[int]:
    """`InhibitMax` of the phases that are not coordinated. With 1, a phase may use time that others left.

    Our controller has one setting for all. Where they differ it lets every phase do so, because in Tempe's
    model `ActGreen` shows that 50 of the 53 phases that could gain by it do.
    """
    others = (phase for phase in timing.phases if not phase.coordinated)
    return {records["InhibitMax"].whole(column_of(phase), 1, highest=1) for phase in others}


def position_code(records: Records, column: str) -> int:
    """A digit each for the barrier, the ring and the position. With no BRP, NEMA's standard ones."""
    k = int(column[1:]) - 1
    standard = 100 * (k // 2 % 2 + 1 + 2 * (k // 8)) + 10 * (k // 4 % 2 + 1) + k % 2 + 1
    return records["BRP"].whole(column, standard, 111, 999)


def _reference_phases(plan: Records) -> tuple[int, int]:
    return divmod(plan["Reference Phase"].whole("DATA", 206, highest=9999), 100)  # 206 is phases 2 and 6


def _places(records: Records, columns: list[str]) -> dict[str, tuple[int, int, int]]:
    """Each phase's ring, barrier and position."""
    taken: dict[int, str] = {}
    for column in columns:
        other = taken.setdefault(position_code(records, column), column)
        if other != column:
            raise records["BRP"].fault(column, f"is the same as that of {other}; each phase needs its own")
    return {column: (code // 10 % 10, code // 100, code % 10) for code, column in taken.items()}


def _phase(records: Records, column: str, barrier: int, kind: int, main: tuple[int, int]) -> Phase:
    def seconds(name: str, default: float = 0) -> float:
        return records[name].number(column, default, highest=_LONGEST)

    number, max_green = int(column[1:]), seconds("MaxGreen")
    if column not in records["Yellow"].cells:
        raise records["MaxGreen"].fault(column, "has no Yellow to go with it")
    return Phase(
        number,
        "",
        barrier,
        min_green=min(seconds("MinGreen", max_green), max_green),
        max_green=max_green,
        yellow=seconds("Yellow"),
        red_clearance=seconds("AllRed"),
        passage=seconds("VehExt", Phase.passage),
        recall=_recall(records["Recall"], column, kind, number in main),
        walk=seconds("Walk"),
        pedestrian_clearance=seconds("DontWalk"),
        coordinated=number in main,
        dual_entry=bool(records["DualEntry"].whole(column, highest=1)),
        min_split=seconds("MinSplit"),
    )


def _recall(record: Record, column: str, kind: int, is_main: bool) -> Recall:
    """The main street of a semi-actuated signal has no detectors, so it must have some recall."""
    stated = RECALLS[record.whole(column, highest=REST_IN_WALK)]
    if kind == PRETIMED or (is_main and kind == COORDINATED):
        return "max"
    return "max" if is_main and kind == SEMI_ACTUATED and stated == "none" else stated


def _contradictions(id: str, timing: RingProgram, plan: Records, records: Records) -> list[str]:
    found, cycle = [], plan["Cycle Length"].number("DATA", timing.cycle, highest=_LONGEST)
    if timing.coordinated and abs(cycle - timing.cycle) > _TOLERANCE:
        found.append(f"signal {id} has a cycle of {cycle:g} s and splits of {timing.cycle:g} s, which we run")
    for phase in timing.phases:
        least = records["MinGreen"].number(column_of(phase))
        if least > phase.max_green:
            found.append(
                f"at signal {id}, phase {phase.number} has a MinGreen of {least:g} s "
                f"and a MaxGreen of only {phase.max_green:g} s, which we run"
            )
    return found


def _confirmed(timing: RingProgram, offset: float, stated: int, records: Records) -> int | None:
    """The code of `Referenced To` under which the offset agrees with `Start`: by choice, the stated one."""
    phase, (starts, _) = next(item for item in timing.greens().items() if item[0].coordinated)
    column, cycle = column_of(phase), timing.cycle
    if column not in records["Start"].cells:
        return stated
    for code in stated, *range(len(REFERENCES)):
        miss = offset - reference_moment(timing, code) + starts - records["Start"].number(column)
        if min(miss % cycle, -miss % cycle) <= _TOLERANCE:
            return code
    return None
