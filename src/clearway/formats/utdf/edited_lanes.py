"""An engineer's own changes to an approach, as cells under [Links] and [Lanes]."""

from clearway.formats.utdf.edits import Edits
from clearway.formats.utdf.lanes import FREE, SHARES_LEFT, SHARES_RIGHT, LaneReader, growth_factor
from clearway.formats.utdf.records import UtdfFile
from clearway.roads.network.corridor import (
    LEFT_TURNS,
    TURNS,
    Approach,
    ApproachLane,
    Node,
    Turning,
    Units,
    scales,
)

_OWNERS = ("T", "L", "R", "L2", "R2", "U")
_MOST_PHASES = 4  # protected, or permitted, of one movement


def owner_of(lane: ApproachLane) -> str:
    """UTDF counts a lane under one of its turns, which then shares it with the others."""
    return min(lane.turns, key=_OWNERS.index)


class EditedApproach:
    """`old` is the approach as it was read, and `new` as it was edited. `units` are the file's."""

    def __init__(
        self, file: UtdfFile, edits: Edits, units: Units, node: str, bound: str, old: Approach, new: Approach
    ) -> None:
        self._file, self._edits, self._units = file, edits, units
        self._node, self._bound, self._old, self._new = node, bound, old, new
        self._records, self._links = file.records("lanes", node), file.records("links", node)

    def write(self) -> None:
        old, new = self._old, self._new
        if new.street != old.street and self._links.by_name:
            self._edits.set_text("links", self._node, "Name", self._bound, " ".join(new.street.split()))
        if new.speed != old.speed:
            self._write_speed()
        if new.lanes != old.lanes:
            self._write_lanes()
        for turn in (each for each in TURNS if each in old.turnings and each not in new.turnings):
            self._remove_movement(turn)
        for turn, turning in new.turnings.items():
            self._write_movement(turn, old.turnings.get(turn), turning)
        # A turn that shares a lane may have its phases from another, so all are written if any has changed.
        if new.lanes != old.lanes or _phasing(new) != _phasing(old):
            for turn, turning in new.turnings.items():
                self._write_phases(turn, turning)

    def _set(self, name: str, turn: str, value: float | None) -> None:
        """None leaves the cell blank."""
        if value is None:
            self._edits.set_text("lanes", self._node, name, self._bound + turn, "")
        else:
            self._edits.set("lanes", self._node, name, self._bound + turn, value)

    def _has(self, name: str, turn: str) -> bool:
        return self._bound + turn in self._records[name].cells

    def _write_speed(self) -> None:
        speed = self._new.speed / scales(self._units)[1]
        turns = [turn for turn in TURNS if self._has("Speed", turn)]
        if self._bound in self._links["Up ID"].cells:
            self._edits.set("links", self._node, "Speed", self._bound, speed)
        elif not turns:
            turns = list(self._new.turnings)
        for turn in turns:
            self._set("Speed", turn, speed)

    def _write_lanes(self) -> None:
        for turn in self._new.turnings:
            own = [lane for lane in self._new.lanes if owner_of(lane) == turn]
            self._set("Lanes", turn, len(own))
            shared = _shared_code(turn, own) if own else None
            if shared or self._has("Shared", turn):
                self._set("Shared", turn, shared)
            bays = [lane.bay for lane in own if lane.bay and turn != "T"]
            self._set("Storage", turn, max(bays) / scales(self._units)[0] if bays else None)
            self._set("StLanes", turn, len(bays) or None)

    def _remove_movement(self, turn: str) -> None:
        for name in "Lanes", "Volume":
            self._set(name, turn, 0)
        for name in "Shared", "Storage", "StLanes":
            self._set(name, turn, None)
        self._write_phases(turn, Turning("", 0))

    def _write_movement(self, turn: str, old: Turning | None, new: Turning) -> None:
        if old is None:
            self._connect(turn, new)
        if old is None or new.volume != old.volume:
            growth = growth_factor(self._records, self._file.records("network", ""), self._bound + turn)
            self._set("Volume", turn, new.volume / (growth or 1))
        if old is None or new.peak_hour_factor != old.peak_hour_factor:
            self._set("PHF", turn, new.peak_hour_factor)
        if old is None or new.heavy_share != old.heavy_share:
            self._set("HeavyVehicles", turn, 100 * new.heavy_share)
        if TURNS[turn] > 0 and (old is None or new.on_red != old.on_red):
            for each in TURNS:  # Synchro repeats it under every movement of the approach
                if each == turn or self._has("Allow RTOR", each):
                    self._set("Allow RTOR", each, new.on_red)

    def _connect(self, turn: str, turning: Turning) -> None:
        """Name the nodes that a new movement comes from and goes to."""
        towards = LaneReader(Node(self._node, (0, 0)), self._file, self._units).towards
        for name, leg in ("Up Node", self._bound), ("Dest Node", turning.to):
            if self._records[name].cells:
                self._edits.set_text("lanes", self._node, name, self._bound + turn, towards.get(leg, ""))

    def _write_phases(self, turn: str, turning: Turning) -> None:
        permitted = (*turning.permitted, *[FREE] * self._was_free(turn, turning))
        if self._goes_with_its_lane(turn, turning):
            return
        for name, phases in ("Phase", turning.protected), ("PermPhase", permitted):
            for k in range(_MOST_PHASES):
                self._set(f"{name}{k + 1}", turn, phases[k] if k < len(phases) else None)
        old = self._old.turnings.get(turn)
        if self._records["DetectPhase1"].cells and (old is None or old.phases != turning.phases):
            self._set("DetectPhase1", turn, next(iter(turning.phases), None))

    def _was_free(self, turn: str, turning: Turning) -> bool:
        """Whether the file says so with a phase, and not with a channel."""
        return turning.free and str(FREE) in self._phase_cells(turn)

    def _phase_cells(self, turn: str) -> list[str]:
        names = (f"{name}{k + 1}" for name in ("Phase", "PermPhase") for k in range(_MOST_PHASES))
        return [self._records[name].cells[self._bound + turn] for name in names if self._has(name, turn)]

    def _goes_with_its_lane(self, turn: str, turning: Turning) -> bool:
        """Synchro gives no phase to a right turn that only shares the through traffic's lane and phase."""
        lanes = [lane for lane in self._new.lanes if turn in lane.turns]
        if turn in (*LEFT_TURNS, "T") or [lane.turns for lane in lanes] != [("T", turn)]:
            return False
        through = self._new.turnings["T"]
        is_alike = (turning.protected, turning.permitted) == (through.protected, through.permitted)
        return is_alike and not self._phase_cells(turn)


def _shared_code(turn: str, own: list[ApproachLane]) -> int:
    with_left = any(TURNS[each] < TURNS[turn] for each in own[0].turns)
    with_right = any(TURNS[each] > TURNS[turn] for each in own[-1].turns)
    return SHARES_LEFT * with_left + SHARES_RIGHT * with_right


def _phasing(approach: Approach) -> dict[str, object]:
    return {turn: (each.protected, each.permitted) for turn, each in approach.turnings.items()}
