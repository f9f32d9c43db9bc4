"""Making room in a timing for the phase that an alternative gives to a turn."""

from collections.abc import Sequence

from clearway.core.errors import InputError
from clearway.formats.project.schema import TimingTable
from clearway.formats.project.timing import PER_PHASE, controller_of, sides_of
from clearway.roads.layout.walking import with_time_to_cross
from clearway.roads.network.corridor import Node, turned
from clearway.roads.network.phases import Phase
from clearway.roads.signals.clearance import MIN_GREEN

_SHARE = 0.25  # of the split that it is taken from. Our assumption
Rings = list[list[list[int]]]  # each ring's phases, on each side of the barriers


def with_phase(
    table: TimingTable, number: int, node: Node, movement: str, controlled: Sequence[Node], walk: float
) -> tuple[TimingTable, str]:
    """The timing with this phase for a movement at `node`, and a sentence that says what was assumed.

    `controlled` are all the junctions that the timing runs. `walk` is for a crossing that has no times.
    """
    bound, turn = movement[:2], movement[2:]
    phases = {each.number: each for each in controller_of(node.id, table).timing.phases}
    crosses = turn in node.side.across
    opposing = [each for each in _through_phases(node, turned(bound, 4)) if crosses and each in phases]
    rings = [sides_of(ring) for ring in table.rings]
    side = _side_with(rings, number)
    if side is None and opposing:
        side = _side_with(rings, opposing[0]) or []
        side.insert(side.index(opposing[0]), number)
    others = [each for each in side or () if each in phases and (each in opposing or not opposing)]
    if not others:
        beside = f"the opposing phase {opposing[0]}" if opposing else "another phase"
        raise InputError(
            f"phase {number} cannot be added for {movement}, since rings does not put it in one ring with "
            f"{beside}, on one side of the barrier; give it another number, or state the whole timing"
        )
    donor = max((phases[each] for each in others), key=lambda each: each.split)
    through = next((phases[each] for each in _through_phases(node, bound) if each in phases), donor)

    added = Phase(number, "", donor.barrier, MIN_GREEN, MIN_GREEN, through.yellow, through.red_clearance)
    least, room = _least_split(added, controlled, walk), donor.split - _least_split(donor, controlled, walk)
    if round(room - least, 3) < 0:
        raise InputError(
            f"there is no room for phase {number}: it needs {least:g} s, and phase {donor.number} can spare "
            f"{max(room, 0):g} s over its minimum green and its pedestrians' time; state the whole timing"
        )
    split = round(min(max(least, round(_SHARE * donor.split)), room), 3)
    own = {"split": split, "min_green": MIN_GREEN, "yellow": through.yellow, "red": through.red_clearance}
    columns = {}
    for name in PER_PHASE:
        values = getattr(table, name)
        new = own[name] if name in own else getattr(TimingTable(), name)[0]
        columns[name] = [*values * (len(table.phases) // len(values)), new]
    columns["split"][table.phases.index(donor.number)] = round(donor.split - split, 3)
    written = [" | ".join(" ".join(map(str, each)) for each in ring) for ring in rings]
    changed = {"phases": [*table.phases, number], "rings": written, **columns}
    changed["dual_entry"] = [each for each in table.dual_entry if each != number]
    how = "may also turn in a gap" if node.approaches[bound].turnings[turn].permitted else "is protected only"
    return table.model_copy(update=changed), (
        f"phase {number} is added for {movement}, which {how}. It has a minimum green of {MIN_GREEN:g} s, "
        f"the yellow and red of phase {through.number}, and a split of {split:g} s from phase {donor.number}."
    )


def _side_with(rings: Rings, number: int) -> list[int] | None:
    return next((side for ring in rings for side in ring if number in side), None)


def _through_phases(node: Node, bound: str) -> tuple[int, ...]:
    approach = node.approaches.get(bound)
    return approach.turnings["T"].phases if approach and "T" in approach.turnings else ()


def _least_split(phase: Phase, nodes: Sequence[Node], walk: float) -> float:
    green = max(phase.leading_walk + max(phase.min_green, 1), phase.pedestrian_green)
    return max(green + phase.clearance, with_time_to_cross(nodes, phase, walk).min_split)
