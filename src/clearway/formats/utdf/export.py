"""A UTDF file with other timing in it. Only the cells whose value changes are written."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from clearway.core.errors import InputError
from clearway.formats.text import encoded_like
from clearway.formats.utdf.edits import Edits
from clearway.formats.utdf.records import UtdfFile
from clearway.formats.utdf.timing import (
    ACTUATED,
    COORDINATED,
    PRETIMED,
    RECALLS,
    column_of,
    inhibit_codes,
    position_code,
    read_controller,
    reference_code,
    reference_moment,
)
from clearway.roads.network.corridor import Controller
from clearway.roads.network.notes import Notes
from clearway.roads.network.phases import Phase
from clearway.roads.network.programs import RingProgram

_CONTROL_TYPES = {"pretimed": PRETIMED, "actuated": ACTUATED, "coordinated": COORDINATED}
SETTINGS = {  # the records that hold a field of `Phase` as it is
    "MaxGreen": "max_green",
    "VehExt": "passage",
    "Yellow": "yellow",
    "AllRed": "red_clearance",
    "Walk": "walk",
    "DontWalk": "pedestrian_clearance",
    "DualEntry": "dual_entry",
}


def retimed_utdf(path: Path, controllers: Sequence[Controller], programs: Sequence[RingProgram]) -> bytes:
    """A program must have its controller's phases, each in its own ring and on its side of the barriers."""
    file = UtdfFile(path)
    edits = Edits(file)
    for controller, program in zip(controllers, programs, strict=True):
        retiming = Retiming(file, edits, controller.id, program)
        if not retiming.keeps_phases:
            raise InputError(
                f"the plan for signal {controller.id} does not have the file's phases, rings and barriers"
            )
        retiming.write()
    return encoded_like(path, edits.text())


def clock_times(program: RingProgram, offset: float) -> dict[str, dict[str, float]]:
    """The records that Synchro works out from the splits and the stated offset, by name and column.

    `Yield` is when a green ends. `Yield170` is earlier by the pedestrian clearance if the walk is shown
    in every cycle, and otherwise the same. Local times count from the offset.
    """
    records: dict[str, dict[str, float]] = {}
    for phase, (starts, ends) in program.greens().items():
        always_walks = phase.recall in ("pedestrian", "max")
        walk_ends = ends - phase.pedestrian_clearance if always_walks else ends
        times = {"Start": starts, "Yield": ends, "Yield170": walk_ends}
        times |= {f"Local{name}": time - offset for name, time in times.items()}
        times["End"] = ends + phase.clearance
        for name, time in times.items():
            records.setdefault(name, {})[column_of(phase)] = _in_cycle(program.offset + time, program)
    return records


class Retiming:
    """One controller's change from the file's program to a new one."""

    def __init__(self, file: UtdfFile, edits: Edits, id: str, program: RingProgram) -> None:
        self._edits, self._id = edits, id
        self._plan, self._phases = file.sections["timeplans"][id], file.sections["phases"][id]
        self._old = read_controller(id, self._plan, self._phases, Notes()).timing
        self._new = _keeping_dual_entry(_with_reference_phases(program), self._old)
        self._reference_code = reference_code(self._plan)

    @property
    def keeps_phases(self) -> bool:
        """Whether both programs have the same phases, in the same rings and between the same barriers."""
        return _layout(self._old) == _layout(self._new)

    def write(self) -> None:
        if _essentials(self._old) == _essentials(self._new):
            return
        self._write_control()
        self._write_order()
        old_phases = {phase.number: phase for phase in self._old.phases}
        for phase in self._new.phases:
            self._write_phase(old_phases[phase.number], phase)
        self._write_clock()

    def _set_plan(self, name: str, value: float) -> None:
        self._edits.set("timeplans", self._id, name, "DATA", value)

    def _set_phase(self, name: str, column: str, value: float) -> None:
        self._edits.set("phases", self._id, name, column, value)

    def _write_control(self) -> None:
        old, new = self._old, self._new
        if new.kind != old.kind:
            self._set_plan("Control Type", _CONTROL_TYPES[new.kind])
        main = _main_phases(new)
        if main and main != _main_phases(old):
            self._set_plan("Reference Phase", int("".join(f"{number:02}" for number in main)))
        if new.fixed_force_offs != (inhibit_codes(new, self._phases) != {0}):
            for phase in new.phases:
                self._set_phase("InhibitMax", column_of(phase), new.fixed_force_offs)

    def _write_order(self) -> None:
        """A ring's phases take the same places, in their new order."""
        codes: dict[str, int] = {}
        for ring in self._new.rings:
            columns = [column_of(phase) for phase in ring]
            places = sorted(position_code(self._phases, column) for column in columns)
            codes.update(zip(columns, places, strict=True))
        if any(code != position_code(self._phases, column) for column, code in codes.items()):
            for column, code in codes.items():
                self._set_phase("BRP", column, code)

    def _write_phase(self, old: Phase, new: Phase) -> None:
        column = column_of(new)
        for name, field in SETTINGS.items():
            if getattr(new, field) != getattr(old, field):
                self._set_phase(name, column, getattr(new, field))
        stated_recall = RECALLS[self._phases["Recall"].whole(column)]
        other_control = self._new.kind != self._old.kind or new.coordinated != old.coordinated
        if new.recall != stated_recall and (new.recall != old.recall or other_control):
            self._set_phase("Recall", column, RECALLS.index(new.recall))
        self._write_min_green(old, new)

    def _write_min_green(self, old: Phase, new: Phase) -> None:
        """It is a matter of safety, so the file's own is never lowered."""
        column, record = column_of(new), self._phases["MinGreen"]
        if column not in record.cells:
            if new.min_green != new.max_green:
                self._set_phase("MinGreen", column, new.min_green)
        elif new.min_green > record.number(column):
            self._set_phase("MinGreen", column, new.min_green)
        elif new.max_green < old.min_green:
            logging.getLogger("clearway").warning(
                f"at signal {self._id}, the plan gives phase {new.number} a green of {new.max_green:g} s; "
                f"the export keeps its MinGreen of {record.number(column):g} s"
            )

    def _write_clock(self) -> None:
        """Synchro takes the offset from `Start` where a file has it, so the two must agree."""
        new = self._new
        offset = _in_cycle(new.offset + reference_moment(new, self._reference_code), new)
        self._set_plan("Cycle Length", new.cycle)
        self._set_plan("Offset", offset)
        for name, times in clock_times(new, offset).items():
            for column in (each for each in times if self._has_time(name, each)):
                self._set_phase(name, column, times[column])

    def _has_time(self, name: str, column: str) -> bool:
        """Only the times that the file gives are worked out again."""
        return column in self._phases[name].cells


def _with_reference_phases(program: RingProgram) -> RingProgram:
    """An offset must be measured to some phase. If the program names none, it is the first."""
    if not program.coordinated or _main_phases(program):
        return program
    (first, *others), *other_rings = program.rings
    return replace(program, rings=((replace(first, coordinated=True), *others), *other_rings))


def _keeping_dual_entry(new: RingProgram, old: RingProgram) -> RingProgram:
    """It does nothing in a pretimed plan, and a project leaves it out of one, so the file keeps its own."""
    if new.kind != "pretimed":
        return new
    had = {phase.number: phase.dual_entry for phase in old.phases}
    rings = (
        tuple(replace(phase, dual_entry=had.get(phase.number, phase.dual_entry)) for phase in ring)
        for ring in new.rings
    )
    return replace(new, rings=tuple(rings))


def _main_phases(program: RingProgram) -> list[int]:
    return [phase.number for phase in program.phases if phase.coordinated]


def _layout(program: RingProgram) -> list[dict[int, int]]:
    return [{phase.number: phase.barrier for phase in ring} for ring in program.rings]


def _essentials(program: RingProgram) -> object:
    """What the file can say of a program."""
    phases = [replace(phase, lights="", min_split=0) for phase in program.phases]
    return phases, program.coordinated, program.fixed_force_offs, _in_cycle(program.offset, program)


def _in_cycle(time: float, program: RingProgram) -> float:
    """To a tenth of a second, as Synchro writes it."""
    return round(time % program.cycle, 1) % round(program.cycle, 1)
