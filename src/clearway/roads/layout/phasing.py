"""Which phases serve which turns, and a first timing for a junction that has none.

A "left" here is the turn across traffic, which is the right where traffic keeps left.
"""

from collections.abc import Sequence
from dataclasses import replace

from clearway.core.errors import InputError
from clearway.roads.layout.junctions import crossing_length
from clearway.roads.layout.paths import CORNER
from clearway.roads.layout.walking import with_walk
from clearway.roads.network.corridor import Controller, Corridor, Node, turned
from clearway.roads.network.phases import Phase
from clearway.roads.network.programs import RingProgram
from clearway.roads.settings import SimulationSettings
from clearway.roads.signals.clearance import ALL_RED, MIN_GREEN, approach_yellow, time_to_clear

# NEMA's numbers for each approach's through phase and left-turn phase, with north-south first.
_NEMA = {"NB": (2, 5), "SB": (6, 1), "EB": (4, 7), "WB": (8, 3)}
# The Highway Capacity Manual's planning rule: a left turn should have a phase of its own if it has two lanes,
# if its volume is over the first figure, or if that times the opposing volume is over the second,
# which is for one opposing through lane, for two, and for more.
_HEAVY_LEFT, _CROSS_PRODUCTS = 240, (50_000, 90_000, 110_000)


def inherit_phases(node: Node, timing: RingProgram) -> None:
    """A turn with no phase of its own goes with the nearest one that has, and yields if it is a left."""
    angles, across = node.side.turns, node.side.across
    numbers = {phase.number for phase in timing.phases}
    for bound, approach in node.approaches.items():
        served = {turn: each for turn, each in approach.turnings.items() if each.phases}
        for turn, turning in approach.turnings.items():
            if not turning.phases and not turning.free:
                if not served:
                    raise InputError(f"at node {node.id}, no phase serves {bound}{turn}")
                shares_with = {each for lane in approach.lanes if turn in lane.turns for each in lane.turns}
                nearest = min(
                    served, key=lambda each: (each not in shares_with, abs(angles[each] - angles[turn]))
                )
                turning.protected, turning.permitted = served[nearest].protected, served[nearest].permitted
                if turn in across and nearest not in across:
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
            if turn not in node.side.across:
                turning.protected = (through,)
            else:
                turning.protected = (left,) * (mode != "permissive")
                turning.permitted = (through,) * (mode != "protected")
    return phasing


def _needs_protection(node: Node, bound: str) -> bool:
    own, opposite = node.approaches.get(bound), node.approaches.get(turned(bound, 4))
    if not own or not opposite:
        return False
    lefts = sum(each.volume for turn, each in own.turnings.items() if turn in node.side.across)
    opposing = sum(each.volume for turn, each in opposite.turnings.items() if turn not in node.side.across)
    limit = _CROSS_PRODUCTS[min(max(len(opposite.lanes_for("T")), 1), len(_CROSS_PRODUCTS)) - 1]
    lanes = len(own.lanes_for(node.side.plain_across))
    return opposing > 0 and (lanes > 1 or lefts > _HEAVY_LEFT or lefts * opposing > limit)


def guess_timing(
    nodes: Sequence[Node], config: SimulationSettings, cycle: float | None = None
) -> RingProgram:
    """For the junctions of one controller: pretimed, with lagging lefts.

    The stages share the setting `cycle` equally, and one whose pedestrians need more makes it longer. A
    `cycle` that is given here is kept if it can be, by shortening the other stages.
    """
    used = {number for node in nodes for _, _, each in node.turnings() for number in each.phases}
    if odd := used - {number for pair in _NEMA.values() for number in pair}:
        raise InputError(f"junction {nodes[0].id} has phase {min(odd)}, so it needs its timing stated")
    pairs = [pair for pair in ((2, 6), (1, 5), (4, 8), (3, 7)) if used & set(pair)]
    sides, least = sorted({pair[0] > 2 for pair in pairs}), config.min_green or MIN_GREEN
    plain = Phase(0, "", 0, least, least, *_clearances(nodes, config), recall="max")
    stages = []
    for pair in pairs:
        placed = replace(plain, barrier=sides.index(pair[0] > 2), coordinated=pair == pairs[0])
        stages.append([with_walk(nodes, replace(placed, number=number), config.walk) for number in pair])
    needed = [max(least, *(phase.pedestrian_green for phase in stage)) for stage in stages]
    if cycle is None:
        equal = config.cycle / len(stages) - plain.clearance
        cycle = round(sum(max(equal, each) + plain.clearance for each in needed), 1)
    greens = _levelled(needed, cycle - len(stages) * plain.clearance)
    timed = (
        [replace(each, max_green=green) for each in stage]
        for stage, green in zip(stages, greens, strict=True)
    )
    return RingProgram(tuple(zip(*timed, strict=True)), coordinated=True)


def guess_in_step(corridor: Corridor, guessed: Sequence[Controller], config: SimulationSettings) -> None:
    """Time these controllers on one cycle: the longest that they would choose, or a coordinated neighbour's.

    If they do not all fit in the neighbour's, they take double.
    """
    nodes = [[corridor.nodes[id] for id in each.nodes] for each in guessed]
    cycle = max(guess_timing(each, config).cycle for each in nodes)
    shortest = max(guess_timing(each, config, 0).cycle for each in nodes)
    beside = {approach.neighbour for own in nodes for node in own for approach in node.approaches.values()}
    stated = [each for each in corridor.controllers if each.timing.coordinated and each not in guessed]
    if nearest := min(stated, key=lambda each: beside.isdisjoint(each.nodes), default=None):
        theirs = nearest.timing.cycle
        cycle = next((each for each in (theirs, 2 * theirs) if each >= shortest), cycle)
    for controller, own in zip(guessed, nodes, strict=True):
        controller.timing = guess_timing(own, config, cycle)


def _clearances(nodes: Sequence[Node], config: SimulationSettings) -> tuple[float, float]:
    """The yellow and the red clearance. Every phase has those of the approach that needs most."""
    arriving = [
        (node, bound, each) for node in nodes for bound, each in node.approaches.items() if each.lanes
    ]
    yellow = max(approach_yellow(each.speed, each.grade) for *_, each in arriving)
    all_red = max(
        ALL_RED, *(time_to_clear(_width(node, bound), each.speed) for node, bound, each in arriving)
    )
    return config.yellow or yellow, all_red if config.all_red is None else config.all_red


def _levelled(needed: list[float], total: float) -> list[float]:
    """Greens in tenths that add up to the total if they can, and are as equal as their needs allow."""
    greens, left = list(needed), total
    neediest_first = sorted(range(len(needed)), key=lambda k: -needed[k])
    for done, k in enumerate(neediest_first):
        greens[k] = max(needed[k], round(left / (len(needed) - done), 1))
        left -= greens[k]
    return greens


def _width(node: Node, bound: str) -> float:
    """From an approach's stop line to the far side of the junction."""
    across = (turned(bound, side) for side in (2, -2))
    return 2 * CORNER + max(
        (crossing_length(node, leg) for leg in across if leg in node.approaches), default=0
    )
