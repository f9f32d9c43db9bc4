"""The four phases that most papers on CityFlow's data choose from."""

import math
from dataclasses import replace

from clearway.core.errors import InputError
from clearway.roads.network.lights import GREENS
from clearway.roads.network.programs import Signal
from clearway.roads.network.roads import Link, turn_across
from clearway.roads.signals.cycle import Stage

_PAIRS = 4


def paired_stages(signal: Signal, stages: list[Stage]) -> list[Stage]:
    """Those that serve two approaches' through traffic alone, or their lefts alone.

    Ties go to the first, so they are in the papers' order: through east-west, north-south, then the lefts.
    Turns on the kerb side may have any light. The changes between the stages are left to be worked out.
    """
    counted = "through", turn_across(signal.drives_on_left)
    paired: dict[frozenset[tuple[Link, str]], Stage] = {}
    for stage in stages:
        shown = zip(signal.heads, stage.lights, strict=True)
        green = (each for head, light in shown if light in GREENS for each in head.movements)
        served = frozenset((each.source.link, each.turn) for each in green if each.turn in counted)
        if len(served) == 2 and len({turn for _, turn in served}) == 1:
            paired.setdefault(served, replace(stage, change=()))
    if len(paired) != _PAIRS:
        raise InputError(
            f"the protocol xlight needs {_PAIRS} phases that each serve two opposite lefts or two opposite "
            f"through movements, and signal {signal.id} has {len(paired)}; "
            "the protocol resco keeps a signal's own phases"
        )
    for k, head in enumerate(signal.heads):
        was_served = head.movements and any(stage.lights[k] in GREENS for stage in stages)
        if was_served and not any(stage.lights[k] in GREENS for stage in paired.values()):
            lost = head.movements[0]
            raise InputError(
                f"at signal {signal.id}, the way from {lost.source.link.id} to {lost.target.link.id} has no "
                "green in the four phases of the protocol xlight; the protocol resco keeps a signal's own"
            )
    return [paired[served] for served in sorted(paired, key=_place_in_order)]


def _place_in_order(served: frozenset[tuple[Link, str]]) -> tuple[bool, float]:
    """Whether it is of the turns, and then how nearly its approaches run north and south."""
    northward = 0.0
    for link, _ in served:
        (x0, y0), (x1, y1) = link.lanes[0].shape[-2:]
        northward += abs(math.sin(math.atan2(y1 - y0, x1 - x0)))
    return any(turn != "through" for _, turn in served), northward
