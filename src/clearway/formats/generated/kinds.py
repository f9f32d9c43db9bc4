"""The named scenarios, and the draws that make one network of a kind."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

T = TypeVar("T")
# How a street's left turns are served. `auto` is permissive unless they are heavy, and `split` gives each
# of the street's two approaches a green of its own.
Phasing = Literal["auto", "protected-permissive", "protected", "split"]


@dataclass(frozen=True)
class Kind:
    """What a network is drawn from. A choice that is listed twice is twice as likely."""

    sizes: tuple[tuple[int, int], ...]
    """The numbers of east-west and of north-south streets."""
    load: tuple[float, float]
    """The range of the busiest junction's flow ratio: the share of an hour that its traffic needs green."""
    peak: tuple[float, float] = (0.2, 0.5)
    """The range of how far the busiest minutes are above the quietest, as a share of those."""
    blocks: tuple[float, float] = (120, 400)  # m
    bays: tuple[float, float] = (30, 90)  # m
    main_lanes: tuple[int, ...] = (1, 2, 2, 3)
    side_lanes: tuple[int, ...] = (1, 1, 2)
    """Through lanes each way, on the east-west streets and on the others."""
    t_junctions: float = 0.3
    """The chance that a junction loses a leg."""
    left_lanes: tuple[float, ...] = (0.7,)
    """The chance that a street has left-turn lanes at a junction."""
    heaviest_turn: float = 0.5
    """The most traffic that a turn draws, against 1 for going straight on, between streets that are alike."""
    phasings: tuple[Phasing, ...] = ("auto", "auto", "protected-permissive", "protected", "split")
    flow_factors: tuple[float, ...] = (1,)
    """What the saturation flows that are usual at each speed are multiplied by."""
    longer_rings: tuple[int | None, ...] = (0, 1)
    """On a street with protected lefts, the ring whose through phase outlasts the other's, if one does."""
    yellows: tuple[float | None, ...] = (None,)
    all_reds: tuple[float | None, ...] = (None,)
    min_greens: tuple[float | None, ...] = (None,)
    """In seconds, or None for those that a grid has."""
    pedestrians: tuple[float, ...] = (0,)
    """An hour at each crossing, unless the setting gives some."""
    surges: tuple[float, ...] = (1,)
    """The most that an approach's traffic is multiplied or divided by, for ten minutes at a time."""


KINDS = {
    "easy": Kind(((1, 2),), (0.3, 0.3), peak=(0, 0), main_lanes=(1, 2), side_lanes=(1,), phasings=("auto",)),
    "arterial": Kind(((1, 6),), (0.55, 0.55), main_lanes=(2, 3)),
    "town": Kind(((3, 3),), (0.5, 0.5)),
    "rush-hour": Kind(((3, 4),), (0.65, 0.65), peak=(1.0, 1.5)),
    "saturated": Kind(((3, 3),), (0.95, 0.95), blocks=(100, 220)),
    "varied": Kind(
        sizes=((1, 1), (1, 1), (1, 2), (1, 2), (1, 3), (1, 5), (2, 2), (2, 3)),
        load=(0.25, 0.75),
        peak=(0, 0.7),
        blocks=(80, 500),
        bays=(10, 50),
        main_lanes=(1, 2, 2, 2, 3),
        side_lanes=(1, 1, 2, 2),
        t_junctions=0.25,
        left_lanes=(0.1, 0.1, 0.6, 1),
        heaviest_turn=1.2,
        phasings=("auto", *("protected-permissive",) * 4, "protected", "protected", "split"),
        yellows=(None, None, None, 5),
        all_reds=(None, 0, 0),
        min_greens=(None, 5, 5),
    ),
}
KINDS["mixed"] = replace(
    KINDS["varied"],
    sizes=((1, 1), (1, 1), (1, 2), (1, 2), (1, 3), (1, 3), (1, 4), (2, 2)),
    load=(0.15, 0.85),
    blocks=(60, 600),
    bays=(10, 70),
    main_lanes=(1, 2, 2, 3),
    side_lanes=(1, 1, 2, 2, 3),
    left_lanes=(0.1, 0.5, 1, 1),
    phasings=("auto", *("protected-permissive",) * 4, *("protected",) * 3, "split"),
    flow_factors=(1, 1.15),
    longer_rings=(0, 1, None, None, None, None),
    all_reds=(None, 0, 0, 0),
    pedestrians=(0, 0, 0, 8, 30),
    surges=(1, 1.6, 2.5, 2.5),
)


class Draws:
    """Built on `random.random` alone, the one stream that Python promises to keep from version to version."""

    def __init__(self, name: str, seed: int) -> None:
        self._unit = random.Random(f"{name} {seed}").random

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self._unit()

    def chance(self, probability: float) -> bool:
        return self._unit() < probability

    def one_of(self, choices: Sequence[T]) -> T:
        return choices[int(len(choices) * self._unit())]
