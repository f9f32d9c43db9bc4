"""Which phases serve which turns, and a first timing for a junction that has none."""

from collections.abc import Sequence
from dataclasses import replace

from clearway.core.errors import InputError
from clearway.street.config import StreetConfig
from clearway.street.network.corridor import BOUNDS, LEFT_TURNS, RIGHT_TURNS, TURNS, Node, turned
from clearway.street.network.programs import Phase, RingProgram
from clearway.street.signals.clearance import WALKING_SPEED, kinematic_yellow, time_to_clear
from clearway.street.sources.corridor.junctions import crossing_length, walking_phase
from clearway.street.sources.crossroads import ALL_RED, MIN_GREEN
from clearway.street.sources.layout import CORNER

# NEMA's numbers for each approach's through phase and left-turn phase, with north-south first.
_NEMA = {"NB": (2, 5), "SB": (6, 1), "EB": (4, 7), "WB": (8, 3)}
# The Highway Capacity Manual's planning rule: a left turn should have a phase of its own if it has two lanes,
# if its volume is over the first figure, or if that times the opposing volume is over the second,
# which is for one opposing through lane, for two, and for more.
_HEAVY_LEFT, _CROSS_PRODUCTS = 240, (50_000, 90_000, 110_000)


def inherit_phases(node: Node, timing: RingProgram) -> None:
    """A turn with no phase of its own goes with the nearest one that has, and yields unless it is a right."""
    numbers = {phase.number for phase in timing.phases}
    for bound, approach in node.approaches.items():
        served = {turn: each for turn, each in approach.turnings.items() if each.phases}
        for turn, turning in approach.turnings.items():
            if not turning.phases and not turning.free:
                if not served:
                    raise InputError(f"at node {node.id}, no phase serves {bound}{turn}")
                shares_with = {each for lane in approach.lanes if turn in lane.turns for each in lane.turns}
                nearest = min(
                    served, key=lambda each: (each not in shares_with, abs(TURNS[each] - TURNS[turn]))
                )
                turning.protected, turning.permitted = served[nearest].protected, served[nearest].permitted
                if turn in LEFT_TURNS and nearest not in LEFT_TURNS:
                    turning.protected, turning.permitted = (), served[nearest].phases
            if untimed := set(turning.phases) - numbers:
                raise InputError(
                    f"at node {node.id}, {bound}{turn} has phase {min(untimed)}, which has no timing"
                )
        if approach.walk_phase and approach.walk_phase not in numbers:
            raise InputError(
                f"at node {node.id}, pedestrians have phase {approach.walk_phase}, which has no timing"
            )


def guess_phases(node: Node, left_turns: str = "auto", other_hours: Sequence[Node] = ()) -> dict[str, str]:
    """Give the turns NEMA's phases, to suit other hours too. Returns each street's phasing of left turns."""
    if odd := [bound for bound, each in node.approaches.items() if each.lanes and bound not in _NEMA]:
        raise InputError(
            f"junction {node.id} has the diagonal approach {odd[0]}, so it needs its phases stated"
        )
    phasing = {}
    for street, bounds in ("north-south", ("NB", "SB")), ("east-west", ("EB", "WB")):
        needed = any(_needs_protection(hour, bound) for hour in (node, *other_hours) for bound in bounds)
        mode = left_turns if left_turns != "auto" else "protected-permissive" if needed else "permissive"
        phasing[street] = mode
        for bound, turn, turning in (each for each in node.turnings() if each[0] in bounds):
            through, left = _NEMA[bound]
            if turn not in LEFT_TURNS:
                turning.protected = (through,)
            else:
                turning.protected = (left,) * (mode != "permissive")
                turning.permitted = (through,) * (mode != "protected")
    return phasing


def _needs_protection(node: Node, bound: str) -> bool:
    own, opposite = node.approaches.get(bound), node.approaches.get(turned(bound, 4))
    if not own or not opposite:
        return False
    lefts = sum(each.volume for turn, each in own.turnings.items() if turn in LEFT_TURNS)
    opposing = sum(each.volume for turn, each in opposite.turnings.items() if turn in ("T", *RIGHT_TURNS))
    limit = _CROSS_PRODUCTS[min(max(len(opposite.lanes_for("T")), 1), len(_CROSS_PRODUCTS)) - 1]
    return opposing > 0 and (len(own.lanes_for("L")) > 1 or lefts > _HEAVY_LEFT or lefts * opposing > limit)


def guess_timing(node: Node, config: StreetConfig) -> RingProgram:
    """Pretimed, with lagging lefts. The stages share the cycle equally, unless pedestrians need more."""
    used = {number for _, _, each in node.turnings() for number in each.phases}
    if odd := used - {number for pair in _NEMA.values() for number in pair}:
        raise InputError(f"junction {node.id} has phase {min(odd)}, so it needs its timing stated")
    stages = [pair for pair in ((2, 6), (1, 5), (4, 8), (3, 7)) if used & set(pair)]
    sides = sorted({pair[0] > 2 for pair in stages})
    arriving = [bound for bound in BOUNDS if bound in node.approaches and node.approaches[bound].lanes]
    yellow = config.yellow or max(kinematic_yellow(node.approaches[bound].speed) for bound in arriving)
    all_red = config.all_red
    if all_red is None:
        all_red = max(
            ALL_RED, *(time_to_clear(_width(node, each), node.approaches[each].speed) for each in arriving)
        )
    least = config.min_green or MIN_GREEN
    green = max(round(config.cycle / len(stages) - yellow - all_red, 1), least)
    rings: tuple[list[Phase], ...] = [], []
    for pair in stages:
        side = sides.index(pair[0] > 2)
        plain = Phase(0, "", side, least, green, yellow, all_red, recall="max", coordinated=pair == stages[0])
        phases = [_with_walk(node, replace(plain, number=number), config.walk) for number in pair]
        longest = max(green, *(phase.pedestrian_green for phase in phases))
        for ring, phase in zip(rings, phases, strict=True):
            ring.append(replace(phase, max_green=longest))
    return RingProgram(tuple(map(tuple, rings)), coordinated=True)


def _width(node: Node, bound: str) -> float:
    """From an approach's stop line to the far side of the junction."""
    across = (turned(bound, side) for side in (2, -2))
    return 2 * CORNER + max(
        (crossing_length(node, leg) for leg in across if leg in node.approaches), default=0
    )


def _with_walk(node: Node, phase: Phase, walk: float) -> Phase:
    lengths = [
        crossing_length(node, leg)
        for leg, each in node.approaches.items()
        if each.pedestrians and (each.walk_phase or walking_phase(node, leg)) == phase.number
    ]
    if not lengths:
        return phase
    return replace(phase, walk=walk, pedestrian_clearance=-(-max(lengths) // WALKING_SPEED))
