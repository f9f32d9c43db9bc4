"""From a source's signal to what our controllers run: safe stages, and signal groups with their times."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby

from clearway.roads.network.lights import GREENS, Head, Step, change_steps
from clearway.roads.network.phases import Phase
from clearway.roads.network.programs import Program, RingProgram, Signal, StepProgram
from clearway.roads.network.roads import Crossing, Movement
from clearway.roads.protocols import PROTOCOLS
from clearway.roads.settings import SimulationSettings
from clearway.roads.signals import clearance
from clearway.roads.signals.cycle import Stage, find_stages
from clearway.roads.signals.paired_phases import paired_stages
from clearway.roads.signals.pretimed import as_set, pretimed, with_each_phase

_USUAL_MIN_GREEN, _USUAL_MAX_GREEN = 5.0, 50.0  # s, where a source gives none: those of SUMO's own programs
_BELIEVABLE_YELLOWS = 1.0, clearance.LONGEST_YELLOW  # s


@dataclass
class Group:
    """Heads that always show the same light. Times are in seconds."""

    heads: list[int]
    movements: list[Movement]
    crossings: list[Crossing]
    conflicts: list[int] = field(default_factory=list)
    min_green: float = 0
    yellow: float = 0
    """This and the next two are for changes that the source's program lacks. On a crossing, the clearance."""
    red_clearance: float = 0
    waiting_clearance: float = 0
    """In place of the red clearance, if drivers can be waiting inside the junction."""
    own_yellow: float = 0
    own_red_clearance: float = 0
    """These two are the least that the source's program gives it, in the changes that it has."""


class Design:
    """`stages` are the program's, mended where it is unsafe, and `mended` says how."""

    def __init__(self, signal: Signal, config: SimulationSettings) -> None:
        self.signal, self._config = signal, config
        self.mended: list[str] = []
        self.has_own_times = config.min_green is None and config.yellow is None and config.all_red is None
        """False once a setting, or a yellow that had to be mended, has changed the source's times."""
        self._conflicts, self._gives_way = _head_conflicts(signal)
        self.leading_phases = _leading_phases(signal.program)
        """Those with a leading walk. The stages leave it out, and the safety layer puts it in."""
        steps, offset = _without_leading_walks(signal.program).fixed_cycle(signal.heads)
        self.stages, lead = find_stages([self._with_one_priority(step) for step in steps], signal.heads)
        if config.protocol and PROTOCOLS[config.protocol].paired_phases:
            self.stages = paired_stages(signal, self.stages)
        self.offset = offset + lead
        """A time at which the first stage turns green."""
        if signal.switched_off:
            self.mended.clear()
        else:
            following = [*self.stages[1:], self.stages[0]]
            self.stages = list(map(self._made_safe, self.stages, following))
        self.pretimed_rings: RingProgram | None = None
        """A ring-and-barrier program with no detection, mended as the stages are."""
        if isinstance(signal.program, RingProgram):
            self.pretimed_rings = self._mended_rings(pretimed(as_set(signal.program, config)))
        programs = self.program(), signal.program, signal.existing, self.pretimed_rings
        self.states = {state for program in programs if program for state in program.states}
        """Every set of lights that the stages, or the existing control, can show."""
        self.groups = self._find_groups()
        self.group_of = {head: k for k, group in enumerate(self.groups) for head in group.heads}
        for group in self.groups:
            others = {self.group_of[other] for head in group.heads for other in self._conflicts[head]}
            group.conflicts = sorted(others - {self.group_of[group.heads[0]]})
        for group in self.groups:
            self._time(group)

    def program(self, greens: Sequence[float] | None = None, offset: float | None = None) -> StepProgram:
        """The stages in order, with their own green times and offset or with others."""
        stages = self.stages if greens is None else list(map(Stage.lasting, self.stages, greens))
        steps = tuple(step for stage in stages for step in (*stage.green, *stage.change))
        return StepProgram(steps, self.offset if offset is None else offset)

    def fixed_time(self) -> Program:
        """Rings run as they are written. Steps run under the safety layer, which rounds minimum greens and
        changes up to whole seconds. With no room for that, the lights would fall ever further behind."""
        if self.pretimed_rings:
            return self.signal.program if self.signal.locked else self.pretimed_rings
        least = [rounded_up(self.min_green(each)) + rounded_up(each.change_time) for each in self.stages]
        if len(self.stages) == 1 or self.program().cycle >= sum(least) - 1e-6:
            return self.program()
        return self.program([time - each.change_time for time, each in zip(least, self.stages, strict=True)])

    def min_green(self, stage: Stage) -> float:
        if self._config.min_green is not None:
            return self._config.min_green
        given = [step.shortest for step in stage.green if step.shortest is not None]
        return max(min(sum(given) if given else _USUAL_MIN_GREEN, stage.green_time), 1)

    def max_green(self, stage: Stage) -> float:
        given = [step.longest for step in stage.green if step.longest is not None]
        return max(sum(given) if given else _USUAL_MAX_GREEN, stage.green_time)

    def shortest_green(self, stage: Stage) -> float:
        """In a timing plan, which must leave room for the stage's pedestrians."""
        shown = {light for head, light in self.shown(stage.flexible.lights) if head.crossings}
        if "y" in shown:  # the pedestrians' clearance cannot be cut
            kept = math.inf
        elif shown & set(GREENS):
            kept = self._config.walk
        else:
            kept = 0
        kept = max(kept, self._left_to_cross(stage))
        return max(self.min_green(stage), stage.fixed_time + min(kept, stage.flexible.duration))

    def _left_to_cross(self, stage: Stage) -> float:
        """What a stage's flexible step must add to its others, for those who set out as their walk starts."""
        left, flexible = 0.0, stage.green.index(stage.flexible)
        for k, head in enumerate(self.signal.heads):
            walks = [place for place, step in enumerate(stage.green) if step.lights[k] in "gGy"]
            if head.crossings and walks and walks[0] <= flexible:
                others = sum(step.duration for step in stage.green[walks[0] :]) - stage.flexible.duration
                left = max(left, max(map(clearance.pedestrian_clearance, head.crossings)) - others)
        return left

    def longest_hold(self, lights: str, min_green: float) -> float:
        """The longest that these lights can be held against a request: the minimum green, or a whole walk."""
        walks = (each for each in self.groups if not each.movements and lights[each.heads[0]] in GREENS)
        return max([rounded_up(min_green), *(self._config.walk + each.yellow + 1 for each in walks)])

    @cached_property
    def longest_change(self) -> float:
        driven = [group for group in self.groups if group.movements]
        red = max(max(group.red_clearance, group.waiting_clearance) for group in driven)
        worked_out = max(group.yellow for group in driven) + red
        longest = rounded_up(max([worked_out, *(stage.change_time for stage in self.stages)])) + 1
        return longest + max((rounded_up(each.leading_walk) + 1 for each in self.leading_phases), default=0)

    def shown(self, lights: str) -> Iterable[tuple[Head, str]]:
        return zip(self.signal.heads, lights, strict=True)

    def _note(self, mend: str) -> None:
        if mend not in self.mended:
            self.mended.append(mend)

    def _with_one_priority(self, step: Step) -> Step:
        """Of two conflicting greens, the one that gives way is permissive."""
        lights = list(step.lights)
        for head, others in enumerate(self._gives_way):
            if lights[head] == "G" and any(step.lights[other] == "G" for other in others):
                lights[head] = "g"
                self._note("two conflicting greens are both protected, so one of them now yields")
        return replace(step, lights="".join(lights))

    def _mended_rings(self, program: RingProgram) -> RingProgram:
        """The yellows that are replaced on one side of the barriers are alike, so that their greens can
        still end together."""

        def mended(phase: Phase) -> Phase:
            side = [each for each in program.phases if each.barrier == phase.barrier]
            beside = [each.lights for each in side if program.run_together([phase.number], [each.number])]
            protected = {k for lights in beside for k, light in enumerate(lights) if light == "G"}
            lights = "".join(
                "g" if light == "G" and protected & self._gives_way[k] else light
                for k, light in enumerate(phase.lights)
            )
            yellow = phase.yellow
            if self._yellow_for(lights) and not _BELIEVABLE_YELLOWS[0] <= yellow <= _BELIEVABLE_YELLOWS[1]:
                yellow = max(self._yellow_for(each.lights) for each in side)
            return replace(phase, lights=lights, yellow=yellow)

        return with_each_phase(program, mended)

    def _yellow_for(self, lights: str) -> float:
        """The worked-out yellow to end these greens."""
        greens = (head for head, light in self.shown(lights) if light in GREENS)
        return max(map(clearance.yellow_time, greens), default=0)

    def _made_safe(self, stage: Stage, following: Stage) -> Stage:
        if self._config.min_green is not None and stage.green_time < self._config.min_green:
            stage = stage.lasting(self._config.min_green)
        before, after = stage.green[-1].lights, following.green[0].lights
        states = [before, *(step.lights for step in stage.change), after]
        ending = {head for head in range(len(before)) if self._must_end(head, states)}
        if not ending:
            return stage
        yellows = [sum(step.duration for step in stage.change if step.lights[k] == "y") for k in ending]
        believable = _BELIEVABLE_YELLOWS[0] <= min(yellows) and max(yellows) <= _BELIEVABLE_YELLOWS[1]
        yellow, all_red = self._config.yellow, self._config.all_red
        if believable and yellow is None and all_red is None:
            return stage
        if yellow is None and believable:
            yellow = max(yellows)
        elif yellow is None:
            yellow = max(clearance.yellow_time(self.signal.heads[k]) for k in ending)
            odd = min(yellows) if min(yellows) < _BELIEVABLE_YELLOWS[0] else max(yellows)
            self.has_own_times = False
            self._note(f"a yellow of {odd:g} s is replaced by {yellow:g} s")
        own_red = sum(step.duration for step in stage.change if "y" not in step.lights)
        walking = any(not head.movements and light in GREENS for head, light in self.shown(before))
        if all_red is None or (walking and all_red < own_red):  # it clears the crossing too
            all_red = own_red
        return replace(stage, change=tuple(change_steps(before, after, ending, yellow, all_red)))

    def _must_end(self, head: int, states: list[str]) -> bool:
        """Whether drivers lose their green in a change, or lose their priority to others who start."""
        if not self.signal.heads[head].movements or states[0][head] not in GREENS:
            return False
        if any(state[head] not in GREENS for state in states):
            return True
        starting = (
            k for k in self._conflicts[head] if states[0][k] not in GREENS and states[-1][k] in GREENS
        )
        return states[0][head] == "G" and states[-1][head] == "g" and any(True for _ in starting)

    def _find_groups(self) -> list[Group]:
        """Each approach and turn has a group of its own, so that a conflict holds up nobody else."""
        groups: dict[object, Group] = {}
        for k, head in enumerate(self.signal.heads):
            users = (head.movements[0].source.link, head.movements[0].turn) if head.movements else k
            shown = (state[k] for state in self.states)
            held = (k in phase.over_crossing for phase in self.leading_phases)
            group = groups.setdefault((users, *shown, *held), Group([], [], []))
            group.heads.append(k)
            group.movements += head.movements
            group.crossings += head.crossings
        return list(groups.values())

    def _time(self, group: Group) -> None:
        head, config, steps = group.heads[0], self._config, self.program().steps
        serving = [stage for stage in self.stages if stage.lights[head] in GREENS]
        own_greens = _stretches(steps, head, GREENS)
        group.min_green = min([*map(self.min_green, serving), *own_greens], default=0)
        if self.pretimed_rings and config.min_green is None and group.movements:
            phases = (each for each in self.pretimed_rings.phases if each.lights[head] in GREENS)
            group.min_green = min([*(each.min_green for each in phases), *own_greens], default=0)
        if not group.movements:
            group.min_green = min([config.walk, *own_greens])
        own_yellows = _stretches(steps, head, "y")
        group.own_yellow = min(own_yellows, default=0)
        if not group.movements:
            group.yellow = max(map(clearance.pedestrian_clearance, group.crossings), default=0)
        else:
            worked_out = (clearance.yellow_time(self.signal.heads[k]) for k in group.heads)
            group.yellow = config.yellow or max([*own_yellows, *worked_out])
            group.red_clearance = max(map(clearance.red_clearance, group.movements))
            group.waiting_clearance = max(map(clearance.waiting_clearance, group.movements))
            if config.all_red is not None:
                group.red_clearance = group.waiting_clearance = config.all_red
            group.own_yellow = group.own_yellow or group.yellow
        others = [self.groups[k].heads[0] for k in group.conflicts]
        least = min(_red_clearances(steps, head, others), default=math.inf)
        within_a_change = least <= max(stage.change_time for stage in self.stages)
        group.own_red_clearance = least if within_a_change else min(least, group.red_clearance)


def _leading_phases(program: Program) -> list[Phase]:
    phases = program.phases if isinstance(program, RingProgram) else []
    return [each for each in phases if each.leading_walk]


def _without_leading_walks(program: Program) -> Program:
    if not isinstance(program, RingProgram):
        return program
    return with_each_phase(program, lambda phase: replace(phase, leading_walk=0))


def rounded_up(seconds: float) -> int:
    return math.ceil(seconds - 1e-6)


def _head_conflicts(signal: Signal) -> tuple[list[set[int]], list[set[int]]]:
    """For each head, the heads that it conflicts with, and those of them that it gives way to."""
    head_of = {each: k for k, head in enumerate(signal.heads) for each in head.movements}
    conflicts = [set[int]() for _ in signal.heads]
    gives_way = [set[int]() for _ in signal.heads]
    for k, head in enumerate(signal.heads):
        for movement in head.movements:
            conflicts[k] |= {head_of[each] for each in movement.conflicts if each in head_of}
            gives_way[k] |= {head_of[each] for each in movement.yields_to if each in head_of}
        for movement in (each for crossing in head.crossings for each in crossing.conflicts):
            if movement in head_of:
                conflicts[k].add(head_of[movement])
                gives_way[head_of[movement]].add(k)
    for k, others in enumerate(conflicts):
        for other in others - {k}:
            conflicts[other].add(k)
            if k > other and k not in gives_way[other]:  # where neither has priority, the later head yields
                gives_way[k].add(other)
    return [each - {k} for k, each in enumerate(conflicts)], [each - {k} for k, each in enumerate(gives_way)]


def _stretches(steps: Sequence[Step], head: int, letters: str) -> list[float]:
    """How long a head shows one of these lights, each time that it does in the cycle."""
    start = next((k for k, step in enumerate(steps) if step.lights[head] not in letters), 0)
    runs = groupby((*steps[start:], *steps[:start]), lambda step: step.lights[head] in letters)
    return [round(sum(step.duration for step in run), 3) for shown, run in runs if shown]


def _red_clearances(steps: Sequence[Step], head: int, others: list[int]) -> list[float]:
    """The seconds from the end of each of a head's yellows until it, or one that conflicts, gains a green."""
    clearances, red_for = [], math.inf
    for before, step in zip((steps[-1], *steps, *steps), (*steps, *steps), strict=False):
        if before.lights[head] == "y" and step.lights[head] != "y":
            red_for = 0.0
        if any(step.lights[k] in GREENS and step.lights[k] != before.lights[k] for k in (head, *others)):
            clearances.append(round(red_for, 3))
        red_for += step.duration
    return clearances
