"""The four phases that most papers on CityFlow's data choose from."""

from dataclasses import replace

from clearway.core.errors import InputError
from clearway.roads.network.lights import GREENS
from clearway.roads.network.programs import Signal
from clearway.roads.network.roads import Link, turn_across
from clearway.roads.signals.cycle import Stage

_PAIRS = 4


def paired_stages(signal: Signal, stages: list[Stage]) -> list[Stage]:
    """Those that serve two approaches' through traffic alone, or their lefts alone, in the program's order.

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
    return list(paired.values())
