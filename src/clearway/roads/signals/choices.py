"""What a controller can ask for at one signal, and what each change between those takes.

The choices are the program's stages or, at a ring controller, each *pair*: a phase from every ring, all on
one side of the barriers. The kernels call either a stage.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

from clearway.roads.network.lights import GREENS, combined
from clearway.roads.network.phases import Phase
from clearway.roads.network.programs import Program, RingProgram
from clearway.roads.settings import MAX_SECONDS, USUAL_LONGEST_WAIT, SimulationSettings
from clearway.roads.signals.design import Design, rounded_up
from clearway.roads.signals.opposed import crossing_heads
from clearway.roads.signals.pretimed import with_each_phase

MAX_STAGES = 63  # each is a bit of a call


@dataclass(frozen=True)
class Choice:
    """Times are in seconds."""

    lights: str
    min_green: float
    max_green: float
    longest_hold: float
    """The longest that it can be held against a request: its minimum green, or a whole walk."""
    split: float
    """What the program gives it, with the change that follows."""
    phases: tuple[Phase | None, ...] = ()
    """For a pair, each ring's. A ring has None on a side where it has no phase."""
    in_round: bool = True
    """Whether it is one of the few that together serve everyone. The longest wait forces only those."""


class Change(NamedTuple):
    is_own: bool
    """Whether the program's own times apply."""
    restarted: frozenset[int]
    """The groups that must end and start again, since a left turn that yields to them loses its green."""
    seconds: int
    """Until the new greens start, roughly."""


class Choices:
    """`rings` is the program whose pairs they are, or None if they are stages."""

    def __init__(self, design: Design, config: SimulationSettings, by_pairs: bool) -> None:
        self.design, self._config = design, config
        has_pairs = by_pairs and not config.protocol and _has_pairs(design)
        self.rings = design.pretimed_rings if has_pairs else None
        self.all = self._pairs(self.rings) if self.rings else self._stages()
        self.lights = [each.lights for each in self.all]
        self._round = [each for each in self.all if each.in_round]

    def __len__(self) -> int:
        return len(self.all)

    def program(self) -> Program:
        """What the kernels read its times from. Rings run free, and no phase is recalled."""
        if not self.rings:
            return self.design.program()
        unrecalled = with_each_phase(self.rings, lambda phase: replace(phase, recall="none"))
        return replace(unrecalled, coordinated=False)

    @property
    def longest_round(self) -> float:
        """How long it can take to serve everyone once, each as briefly as is safe."""
        return sum(each.longest_hold + self.design.longest_change for each in self._round)

    @property
    def longest_wait(self) -> int:
        """The setting, or else a limit that never forces a change while the source's own cycle is followed.

        A change is forced early enough for the worst case, in which another stage starts a walk first.
        """
        if self._config.protocol:  # the papers have no limit
            return MAX_SECONDS
        if self._config.longest_wait:
            return self._config.longest_wait
        change = self.design.longest_change
        turns = sorted(max(each.split, each.longest_hold + change) for each in self._round)
        worst_case = 2 * (change + 1) + max(each.longest_hold for each in self.all)
        needed = sum(turns[1:]) + worst_case + self._config.decision_interval
        return max(USUAL_LONGEST_WAIT, math.ceil(needed), math.ceil(self.longest_round))

    @cached_property
    def changes(self) -> list[list[Change]]:
        """[from][to]"""
        return [[self._change(old, new) for new in range(len(self))] for old in range(len(self))]

    def _stages(self) -> list[Choice]:
        design = self.design
        return [
            Choice(
                stage.lights,
                design.min_green(stage),
                design.max_green(stage),
                design.longest_hold(stage.lights, design.min_green(stage)),
                stage.green_time + stage.change_time,
            )
            for stage in design.stages
        ]

    def _pairs(self, program: RingProgram) -> list[Choice]:
        """A round has each ring's first phases together, then their second, and so on."""
        pairs = []
        for side in _sides(program):
            places = range(max(map(len, side)))
            in_round = [tuple(ring[min(place, len(ring) - 1)] for ring in side) for place in places]
            for members in product(*side):
                phases = [each for each in members if each]
                lights = combined([each.lights for each in phases])
                least, longest = (max(each.min_green for each in phases), max(p.max_green for p in phases))
                own_walk = max(each.pedestrian_green for each in phases) + 1
                walks = any(head.crossings and light in GREENS for head, light in self.design.shown(lights))
                hold = max(self.design.longest_hold(lights, least), own_walk * walks)
                split = max(each.split for each in phases)
                pairs.append(Choice(lights, least, longest, hold, split, members, members in in_round))
        return pairs

    def _change(self, old: int, new: int) -> Change:
        design, before, after = self.design, self.lights[old], self.lights[new]
        if old == new:
            return Change(False, frozenset(), 0)
        was, will_be = self._greens(before), self._greens(after)
        restarted = self._restarted(was, will_be)
        ending = (was - will_be) | restarted | (self._greens(before, "G") & self._greens(after, "g"))
        if not self.rings and new == (old + 1) % len(self):
            return Change(True, restarted, rounded_up(design.stages[old].change_time))
        phases = [each for each in self.all[old].phases if each and self._greens(each.lights) & ending]
        starting = (will_be - was) | restarted
        if self.rings and all(self._is_cleared_for(each, ending, starting) for each in phases):
            return Change(True, restarted, max((rounded_up(each.clearance) for each in phases), default=0))
        seconds = [0.0]
        for group in (design.groups[k] for k in ending):
            waiting = group.waiting_clearance if before[group.heads[0]] == "g" else 0
            seconds.append(group.yellow + max(group.red_clearance, waiting))
        return Change(False, restarted, rounded_up(max(seconds)))

    def _greens(self, lights: str, letters: str = GREENS) -> frozenset[int]:
        """The drivers' groups that show one of these letters."""
        groups = enumerate(self.design.groups)
        return frozenset(k for k, group in groups if group.movements and lights[group.heads[0]] in letters)

    def _restarted(self, was: frozenset[int], will_be: frozenset[int]) -> frozenset[int]:
        """Left to run on, they would make a yellow trap. The papers' signals leave them on."""
        if self._config.protocol:
            return frozenset()
        ending = list(was - will_be)
        for left in ending:  # grows as it goes
            ending += [k for k in self._opposing.get(left, ()) if k in was and k not in ending]
        return frozenset(ending) & will_be

    @cached_property
    def _opposing(self) -> dict[int, set[int]]:
        """For each group that turns across through traffic, the groups of that traffic."""
        opposing, group_of = dict[int, set[int]](), self.design.group_of
        for left, through in crossing_heads(self.design.signal):
            opposing.setdefault(group_of[left], set()).add(group_of[through])
        return opposing

    def _is_cleared_for(self, phase: Phase, ending: frozenset[int], starting: frozenset[int]) -> bool:
        """Whether all who now cross the paths of a phase follow straight after it in the program too."""
        groups = self.design.groups
        crossing = {other for k in self._greens(phase.lights) & ending for other in groups[k].conflicts}
        return crossing & starting <= self._followers[phase]

    @cached_property
    def _followers(self) -> dict[Phase, frozenset[int]]:
        """The groups that turn green as each phase's clearance ends, when the program runs in full."""
        assert self.rings
        greens, cycle = self.rings.greens(), self.rings.cycle

        def starting_at(time: float) -> Iterable[int]:
            for phase, (starts, _) in greens.items():
                if round(time - starts, 2) % cycle == 0:
                    yield from self._greens(phase.lights)

        return {phase: frozenset(starting_at(ends + phase.clearance)) for phase, (_, ends) in greens.items()}


def _sides(program: RingProgram) -> list[list[list[Phase | None]]]:
    """[side of the barriers][ring]: its phases there, or one None."""
    return [
        [[*(each for each in ring if each.barrier == barrier)] or [None] for ring in program.rings]
        for barrier in sorted({phase.barrier for phase in program.phases})
    ]


def _has_pairs(design: Design) -> bool:
    if not design.pretimed_rings or len(design.stages) == 1:
        return False
    return sum(math.prod(map(len, side)) for side in _sides(design.pretimed_rings)) <= MAX_STAGES
