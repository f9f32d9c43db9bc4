"""What a new plan may change in a signal's program, and the program with those changes."""

from abc import ABC, abstractmethod
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from clearway.core.errors import InputError
from clearway.street.config import Retiming, StreetConfig
from clearway.street.network.programs import GREENS, Phase, Program, RingProgram, StepProgram
from clearway.street.signals.design import Design


class Green(NamedTuple):
    """A stage or a phase. Times are in seconds."""

    lights: str
    time: float
    least: float
    change: float
    """The yellow and the red clearance after it."""
    is_fixed: bool = False


class Retimable(ABC):
    greens: list[Green]
    sides: list[list[list[int]]]
    """For each side of the barriers and each ring, its places in `greens`. A stage is a side of its own."""
    keeps_cycle: bool
    """Whether it has a cycle and an offset, or else runs free."""
    own: Retiming
    """The times that it has now."""
    lead_or_lag: list[tuple[int, int]]
    """The pairs of greens that may change places."""

    def __init__(self, design: Design) -> None:
        self._design = design

    def program(self, times: Retiming) -> Program:
        name, places = self._design.signal.id, self._places(times)
        if len(times.greens) != len(self.greens) or sorted(places) != list(range(len(self.greens))):
            raise InputError(
                f"the plan for signal {name} must have each of its {len(self.greens)} greens once"
            )
        for place, time in zip(places, times.greens, strict=True):
            if time < (least := self.greens[place].least) - 1e-6:
                raise InputError(
                    f"the plan for signal {name} has a green of {time:g} s, below its minimum {least:g}"
                )
        return self._program(times)

    def retiming(self, offset: float, greens: list[float], order: list[int]) -> Retiming:
        """`order` has the places of `greens` as they run, ring after ring."""
        numbers = tuple(self.own.order[place] for place in order) if self.own.order else ()
        return Retiming(offset, tuple(greens[place] for place in order), numbers)

    def _places(self, times: Retiming) -> list[int]:
        if not self.own.order:
            return list(range(len(times.greens)))
        return [self.own.order.index(each) if each in self.own.order else -1 for each in times.order]

    @abstractmethod
    def _program(self, times: Retiming) -> Program: ...


class _Stages(Retimable):
    """The source's own steps stay as they are written, unless the design had to change more than lights."""

    def __init__(self, design: Design, program: StepProgram) -> None:
        super().__init__(design)
        jumps = any(step.next for step in program.steps) and not program.actuated
        self._written = program if design.has_own_times and not jumps else None
        self.keeps_cycle = not (self._written and program.actuated)
        self.greens, self.lead_or_lag = [], []
        for stage in design.stages:
            longest = None if self.keeps_cycle else stage.flexible.longest
            time = stage.fixed_time + (longest or stage.flexible.duration)
            least = min(max(design.shortest_green(stage), stage.fixed_time + 1), time)
            self.greens.append(Green(stage.lights, time, least, stage.change_time, len(design.stages) == 1))
        self.sides = [[[place]] for place in range(len(self.greens))]
        cycle = sum(each.time + each.change for each in self.greens)
        self.own = Retiming(design.offset % cycle, tuple(each.time for each in self.greens))

    def _program(self, times: Retiming) -> Program:
        if self._written is None:
            return self._design.program(times.greens, times.offset)
        steps, stages = list(self._written.steps), self._design.stages
        for stage, time in zip(stages, times.greens, strict=True):
            assert stage.flexible.origin is not None
            step, seconds = steps[stage.flexible.origin], round(time - stage.fixed_time, 3)
            if self.keeps_cycle or not step.longest:
                steps[stage.flexible.origin] = replace(step, duration=seconds)
            else:
                steps[stage.flexible.origin] = replace(
                    step, duration=min(step.duration, seconds), longest=seconds
                )
        if not self.keeps_cycle:
            return replace(self._written, steps=tuple(steps))
        return StepProgram(tuple(steps), times.offset, stages[0].green[0].origin or 0)


class _Rings(Retimable):
    def __init__(self, design: Design, program: RingProgram, config: StreetConfig) -> None:
        super().__init__(design)
        rings = tuple(tuple(_as_set(phase, config) for phase in ring) for ring in program.rings)
        self._written = program = replace(program, rings=rings)
        phases, self.keeps_cycle = program.phases, program.coordinated
        self.greens = [_green_of(phase) for phase in phases]
        self.sides = [
            list(
                filter(
                    None, ([phases.index(each) for each in ring if each.barrier == side] for ring in rings)
                )
            )
            for side in range(program.barriers)
        ]
        self.sides = list(filter(None, self.sides))
        self.lead_or_lag = [
            (ring[0], ring[1])
            for side in self.sides
            for ring in side
            if not config.sumo and len(ring) == 2 and self._may_swap(ring, side)  # SUMO's keep their order
        ]
        times, order = tuple(each.max_green for each in phases), tuple(each.number for each in phases)
        self.own = Retiming(round(program.offset % program.cycle, 3), times, order)

    def _may_swap(self, pair: list[int], side: list[list[int]]) -> bool:
        """A left turn and a through phase, where no left is permissive and so none can meet a yellow trap."""
        heads = self._design.signal.heads

        def turns(place: int, letters: str) -> set[str]:
            shown = zip(heads, self.greens[place].lights, strict=True)
            return {each.turn for head, light in shown for each in head.movements if light in letters}

        first, second = (turns(place, GREENS) for place in pair)
        one_goes_through = ("through" in first) != ("through" in second)
        is_permissive = any("left" in turns(place, "g") for ring in side for place in ring)
        return self.keeps_cycle and one_goes_through and "left" in first | second and not is_permissive

    def _program(self, times: Retiming) -> Program:
        written = {phase.number: (r, phase) for r, ring in enumerate(self._written.rings) for phase in ring}
        placed = [(*written[number], time) for number, time in zip(times.order, times.greens, strict=True)]
        if [(r, phase.barrier) for r, phase, _ in placed] != [
            (r, phase.barrier) for r, phase in written.values()
        ]:
            raise InputError(
                f"the plan for signal {self._design.signal.id} moves a phase across a ring or barrier"
            )
        rings = tuple(
            tuple(replace(phase, max_green=time) for _, phase, time in ring)
            for _, ring in groupby(placed, lambda each: each[0])
        )
        return replace(self._written, rings=rings, offset=times.offset)


def retimable(design: Design, config: StreetConfig) -> Retimable:
    program = design.signal.program
    return _Rings(design, program, config) if isinstance(program, RingProgram) else _Stages(design, program)


def _as_set(phase: Phase, config: StreetConfig) -> Phase:
    """With the settings that override any source."""
    least = config.min_green or phase.min_green
    red = phase.red_clearance if config.all_red is None else config.all_red
    yellow, longest = config.yellow or phase.yellow, max(phase.max_green, least)
    return replace(phase, min_green=least, max_green=longest, yellow=yellow, red_clearance=red)


def _green_of(phase: Phase) -> Green:
    """A phase that serves nobody whom we know of, such as one for a train, keeps its time."""
    is_fixed = not set(phase.lights) & set(GREENS)
    least = max(phase.min_green, phase.pedestrian_green, phase.min_split - phase.clearance, 1)
    least = phase.max_green if is_fixed else min(least, phase.max_green)
    return Green(phase.lights, phase.max_green, least, phase.clearance, is_fixed)
