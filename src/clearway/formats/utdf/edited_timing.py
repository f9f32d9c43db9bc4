"""An engineer's own changes to a controller, as cells under [Timeplans] and [Phases]."""

from itertools import count

from clearway.formats.utdf.edits import Edits
from clearway.formats.utdf.export import SETTINGS, Retiming
from clearway.formats.utdf.records import UtdfFile
from clearway.formats.utdf.timing import RECALLS, REFERENCES, column_of, position_code
from clearway.roads.network.corridor import Controller
from clearway.roads.network.phases import Phase


class EditedTiming(Retiming):
    """Unlike a new plan, an engineer may add or remove a phase, lower a minimum, or lock the timing."""

    def __init__(self, file: UtdfFile, edits: Edits, id: str, edited: Controller) -> None:
        super().__init__(file, edits, id, edited.timing)
        self._edited = edited

    def write(self) -> None:
        self._write_control()
        if self.keeps_phases:
            self._write_order()
        else:
            self._write_rings()
        old_phases = {phase.number: phase for phase in self._old.phases}
        for phase in self._new.phases:
            if old := old_phases.pop(phase.number, None):
                self._write_phase(old, phase)
            else:
                self._add_phase(phase)
        for phase in old_phases.values():
            self._remove_phase(phase)
        self._write_clock()

    def _write_control(self) -> None:
        super()._write_control()
        if self._edited.locked != bool(self._plan["Lock Timings"].whole("DATA")):
            self._set_plan("Lock Timings", self._edited.locked)
        if self._new.coordinated and REFERENCES[self._reference_code] != self._edited.reference:
            self._reference_code = REFERENCES.index(self._edited.reference)
            self._set_plan("Referenced To", self._reference_code)

    def _write_rings(self) -> None:
        """A phase that is not in use has a place too. It moves along if another has taken that."""
        codes = {}
        for number, ring in enumerate(self._new.rings, 1):
            for phase in ring:
                position = [each for each in ring if each.barrier == phase.barrier].index(phase) + 1
                codes[column_of(phase)] = 100 * (phase.barrier + 1) + 10 * number + position
        for column in [each for each in self._phases["BRP"].cells if each not in codes]:
            code = position_code(self._phases, column)
            codes[column] = next(each for each in count(code - code % 10 + 1) if each not in codes.values())
        for column, code in codes.items():
            self._set_phase("BRP", column, code)

    def _write_phase(self, old: Phase, new: Phase) -> None:
        super()._write_phase(old, new)
        if new.min_split != old.min_split:
            self._set_phase("MinSplit", column_of(new), new.min_split)

    def _write_min_green(self, old: Phase, new: Phase) -> None:
        """One that is longer than the green, or is missing, is read as the green."""
        stated = self._phases["MinGreen"].number(column_of(new), new.max_green)
        if new.min_green != min(stated, new.max_green):
            self._set_phase("MinGreen", column_of(new), new.min_green)

    def _add_phase(self, phase: Phase) -> None:
        values = {name: getattr(phase, field) for name, field in SETTINGS.items()}
        values |= {
            "MinGreen": phase.min_green,
            "MinSplit": phase.min_split,
            "Recall": RECALLS.index(phase.recall),
            "InhibitMax": self._new.fixed_force_offs,
        }
        for name, value in values.items():
            if value or name not in ("Walk", "DontWalk", "MinSplit"):  # which Synchro leaves blank
                self._set_phase(name, column_of(phase), value)

    def _remove_phase(self, phase: Phase) -> None:
        for record in self._phases.by_name.values():
            if record is not self._phases["BRP"]:
                self._edits.set_text("phases", self._id, record.name, column_of(phase), "")

    def _has_time(self, name: str, column: str) -> bool:
        """A phase that is added gets the times that the others have."""
        return bool(self._phases[name].cells)
