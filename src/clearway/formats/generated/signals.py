"""The phases of a generated junction, how heavily they are loaded, and a pretimed plan for them."""

from collections import defaultdict
from dataclasses import replace

from clearway.formats.generated.kinds import Draws, Kind, Phasing
from clearway.formats.settings import NetworkSettings
from clearway.roads.layout.phasing import guess_phases, guess_timing
from clearway.roads.network.corridor import Approach, Node, turned
from clearway.roads.network.phases import Phase
from clearway.roads.network.programs import RingProgram

# NEMA's phases that run together: each street's through phases, and then its left turns.
_STAGES = {("NB", "SB"): ((2, 6), (1, 5)), ("EB", "WB"): ((4, 8), (3, 7))}
MOST_STAGES = 6  # those four, and on each street one in which an approach has the road to itself
MOST_PAIRS = 8  # of phases: four on each street
# Vehicles an hour. For each such flow that it must cross, a permissive left uses one more car's green.
# That is near the Highway Capacity Manual's through-car equivalents for planning.
_OPPOSING_FLOW = 300.0


def draw_phases(node: Node, kind: Kind, draws: Draws) -> None:
    for bounds, (through_phases, left_phases) in _STAGES.items():
        street = {bound: node.approaches[bound] for bound in bounds if bound in node.approaches}
        phasing = _suited(draws.one_of(kind.phasings), list(street.values()))
        if phasing == "split":
            for approach, number in zip(street.values(), (through_phases[0], left_phases[0]), strict=True):
                for turning in approach.turnings.values():
                    turning.protected, turning.permitted = (number,), ()
            continue
        guess_phases(Node(node.id, node.place, street), phasing)
        turning_left = [each for each in street.values() if "L" in each.turnings]
        if len(turning_left) == 1 and "T" in turning_left[0].turnings:  # nothing crosses that through traffic
            turning_left[0].turnings["T"].protected += turning_left[0].turnings["L"].protected
    used = sorted({number for *_, turning in node.turnings() for number in turning.phases})
    if draws.chance(0.4):  # right turns that have a lane to themselves may go at any time, if they yield
        for approach in (each for each in node.approaches.values() if _has_own_lane(each, "R")):
            right = approach.turnings["R"]
            right.permitted = tuple(number for number in used if number not in right.protected)


def _suited(phasing: Phasing, street: list[Approach]) -> Phasing:
    if len(street) == 1:
        return "auto"
    shares_a_lane = any("L" in each.turnings and not _has_own_lane(each, "L") for each in street)
    return "protected-permissive" if phasing == "protected" and shares_a_lane else phasing


def _has_own_lane(approach: Approach, turn: str) -> bool:
    return any(lane.turns == (turn,) for lane in approach.lanes)


def flow_ratio(node: Node) -> float:
    """The share of the time that the junction's busiest lanes need a green, stage after stage."""
    ratios = _phase_ratios(node)
    return sum(max(ratios[number] for number in stage) for street in _STAGES.values() for stage in street)


def _phase_ratios(node: Node) -> dict[int, float]:
    """For each phase, the volume of its busiest lane over the saturation flow."""
    ratios: dict[int, float] = defaultdict(float)
    for bound, approach in node.approaches.items():
        opposite = node.approaches.get(turned(bound, 4))
        opposing = (
            sum(each.volume for turn, each in opposite.turnings.items() if turn != "L") if opposite else 0
        )
        cars = {turn: each.volume for turn, each in approach.turnings.items()}
        if (left := approach.turnings.get("L")) and left.permitted:
            if not left.protected:
                cars["L"] *= 1 + opposing / _OPPOSING_FLOW
            elif not _has_own_lane(approach, "L"):  # only some of them are first in line for their own phase
                cars["L"] *= 1 + min(opposing / _OPPOSING_FLOW, 1)
        through_lanes = [lane for lane in approach.lanes if "T" in lane.turns]
        for lane in approach.lanes:
            group = through_lanes if "T" in lane.turns else [lane]  # drivers spread over the through lanes
            volume = sum(cars[turn] for turn in cars if any(turn in each.turns for each in group))
            phase = approach.turnings["T" if "T" in lane.turns else lane.turns[0]].phases[0]
            ratios[phase] = max(ratios[phase], volume / len(group) / approach.base_flow)
    return ratios


def draw_timing(node: Node, kind: Kind, config: NetworkSettings, draws: Draws) -> RingProgram:
    """Each stage gets its least green, and shares the rest of the cycle by its flow ratio."""
    program, ratios = guess_timing([node], config), _phase_ratios(node)
    stages = list(zip(*program.rings, strict=True))
    greens = {each.number: max(map(_least_green, stage)) for stage in stages for each in stage}
    for bounds, (through_phases, left_phases) in _STAGES.items():
        lefts = [node.approaches[each].turnings.get("L") for each in bounds if each in node.approaches]
        if sum(bool(left and left.phases[0] in left_phases and not left.permitted) for left in lefts) == 2:
            # Between the two stages, one approach has its through traffic and its left turn together.
            ring = draws.one_of(kind.longer_rings)
            for number in () if ring is None else (through_phases[ring], left_phases[1 - ring]):
                greens[number] += stages[0][0].min_green + stages[0][0].clearance
    spare = max(config.cycle - sum(greens[each.number] + each.clearance for each in program.rings[0]), 0)
    for stage in stages:
        share = max(ratios[each.number] for each in stage) / flow_ratio(node)
        for each in stage:
            greens[each.number] += round(spare * share, 1)
    left_over = config.cycle - sum(greens[each.number] + each.clearance for each in program.rings[0])
    for each in stages[0]:  # takes up the rounding
        greens[each.number] += left_over if spare > 0 else 0
    rings = (
        tuple(replace(each, max_green=round(greens[each.number], 1)) for each in ring)
        for ring in program.rings
    )
    return replace(program, rings=tuple(rings))


def lengthened(program: RingProgram, cycle: float) -> RingProgram:
    """The first stage takes the time that a longer cycle adds."""
    more = cycle - program.cycle
    rings = (
        (replace(first, max_green=round(first.max_green + more, 1)), *rest) for first, *rest in program.rings
    )
    return replace(program, rings=tuple(rings))


def _least_green(phase: Phase) -> float:
    return max(phase.min_green, phase.pedestrian_green)
