"""Signs that a project's `direction` or `at` has joined its junctions in the wrong way."""

import cmath
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from clearway.roads.layout.streets import heading
from clearway.roads.network.corridor import Node, turned

_SIDE_STREET_SHARE = 0.4  # of a junction's traffic, below which a street looks minor; our assumption
# Real counts seldom balance, so the reverse order must halve the share of the traffic that is unaccounted
# for, and cut it by this much. Our assumption.
_CLEARLY_LESS = 0.1


def bound_of(direction: str) -> str:
    return f"{direction[0].upper()}B"


def doubts_about_direction(in_line: Sequence[Node], direction: str) -> Iterator[str]:
    """`in_line` are the junctions that have one distance each, in that order."""
    if len(in_line) < 2:
        return
    onward = bound_of(direction)
    if all(_is_side_street(node, onward) for node in in_line):
        yield (
            f'the direction is "{direction}", but at every junction most of the traffic is on '
            "the street that crosses it, so the junctions may be joined by their side streets"
        )
        return
    stated, reverse = _imbalance(in_line, onward), _imbalance(in_line[::-1], onward)
    if stated > max(2 * reverse, reverse + _CLEARLY_LESS):
        yield (
            f'the direction is "{direction}", which puts {in_line[-1].id} {direction} of {in_line[0].id}, '
            f"but neighbouring junctions' counts then differ by {stated:.0%}, and by only {reverse:.0%} "
            "in the reverse order"
        )


def neighbours_ahead(nodes: Mapping[str, Node]) -> Iterator[str]:
    """Traffic comes from behind. Streets bend, so only a neighbour within 45 degrees of ahead counts."""
    for node in nodes.values():
        for bound, approach in node.approaches.items():
            if not approach.neighbour:
                continue
            towards = complex(*nodes[approach.neighbour].place) - complex(*node.place)
            if towards and abs(cmath.phase(towards / heading(bound))) < math.pi / 4:
                yield (
                    f"at {node.id}, {bound} traffic comes from {approach.neighbour}, but `direction` and "
                    f"`at` put {approach.neighbour} ahead of that traffic, so the order may be reversed"
                )


def _is_side_street(node: Node, onward: str) -> bool:
    along = (each for bound, _, each in node.turnings() if bound in (onward, turned(onward, 4)))
    total = sum(each.volume for *_, each in node.turnings())
    return sum(each.volume for each in along) < _SIDE_STREET_SHARE * total


def _imbalance(in_line: Sequence[Node], onward: str) -> float:
    """The share of the traffic between these junctions that is counted at only one end of its block."""
    difference = total = 0.0
    for nodes, bound in (in_line, onward), (in_line[::-1], turned(onward, 4)):
        for before, after in pairwise(nodes):
            sent = sum(each.volume for *_, each in before.turnings() if each.to == turned(bound, 4))
            counted = sum(each.volume for own, _, each in after.turnings() if own == bound)
            difference, total = difference + abs(sent - counted), total + max(sent, counted)
    return difference / total if total else 0.0
