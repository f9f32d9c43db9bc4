"""Left turns that wait for gaps in opposing traffic, and the phases that could leave them trapped."""

from collections.abc import Iterator
from typing import NamedTuple

from clearway.roads.network.lights import GREENS
from clearway.roads.network.phases import Phase
from clearway.roads.network.programs import RingProgram, Signal


class Opposed(NamedTuple):
    """`phase` serves a left turn, and `opposing` the through traffic that it crosses but not the turn."""

    left: int
    """The turn's head."""
    phase: Phase
    opposing: Phase


def opposed_lefts(signal: Signal, program: RingProgram) -> Iterator[Opposed]:
    """The two phases are on one side of the barriers. They run together, or that traffic has both."""
    for left, through in crossing_heads(signal):
        serving = [each for each in program.phases if each.lights[left] in GREENS]
        others = [each for each in program.phases if each.lights[through] in GREENS and each not in serving]
        for phase in serving:
            for other in (each for each in others if each.barrier == phase.barrier):
                if phase.lights[through] in GREENS or program.run_together([phase.number], [other.number]):
                    yield Opposed(left, phase, other)


def crossing_heads(signal: Signal) -> list[tuple[int, int]]:
    """Each turn with the through traffic that it crosses. Where traffic keeps left, those are rights."""
    head_of = {movement: k for k, head in enumerate(signal.heads) for movement in head.movements}
    pairs = {
        (k, head_of[foe])
        for movement, k in head_of.items()
        if movement.turn in ("left", "right")
        for foe in movement.conflicts
        if foe in head_of and foe.turn == "through" and foe.target.link is not movement.target.link
    }
    return sorted(pairs)
