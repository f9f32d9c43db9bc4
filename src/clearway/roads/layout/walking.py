"""The time that a phase must leave for its pedestrians, in any timing that we make."""

import math
from collections.abc import Sequence
from dataclasses import replace

from clearway.roads.layout.junctions import crossing_length, crossing_phase
from clearway.roads.network.corridor import Node
from clearway.roads.network.phases import Phase
from clearway.roads.signals.clearance import WALKING_SPEED


def with_walk(nodes: Sequence[Node], phase: Phase, walk: float) -> Phase:
    """The phase with times for its longest crossing, if it has one."""
    if not (length := _longest_crossing(nodes, phase.number)):
        return phase
    return replace(phase, walk=walk, pedestrian_clearance=math.ceil(length / WALKING_SPEED))


def with_time_to_cross(nodes: Sequence[Node], phase: Phase, walk: float) -> Phase:
    """The phase with a `min_split` that lets pedestrians cross, if it has no times for them or too little."""
    if phase.pedestrian_green:  # its times say more than a length that we worked out
        length = stated_crossings(nodes).get(phase.number, 0)
        given = phase.pedestrian_clearance + phase.clearance
    else:
        length, given = _longest_crossing(nodes, phase.number), 0
    if length / WALKING_SPEED <= given:
        return phase
    needed = (phase.walk or walk) + math.ceil(length / WALKING_SPEED) + phase.clearance
    return replace(phase, min_split=max(phase.min_split, needed))


def stated_crossings(nodes: Sequence[Node]) -> dict[int, float]:
    """By phase, the length of the longest crossing that the source gives one for."""
    longest: dict[int, float] = {}
    for node in nodes:
        for leg, each in node.approaches.items():
            if each.crossing_length and (phase := crossing_phase(node, leg)):
                longest[phase] = max(longest.get(phase, 0), each.crossing_length)
    return longest


def _longest_crossing(nodes: Sequence[Node], phase: int) -> float:
    """A leg is known to have a crossing if it has pedestrians, or its length or its phase is stated."""
    lengths = (
        crossing_length(node, leg)
        for node in nodes
        for leg, each in node.approaches.items()
        if (each.pedestrians or each.crossing_length or each.walk_phase)
        and crossing_phase(node, leg) == phase
    )
    return max(lengths, default=0)
