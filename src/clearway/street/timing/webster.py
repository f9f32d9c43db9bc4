"""Webster's plan (Road Research Technical Paper 39): his cycle, with greens that even out the loads."""

import math
from collections.abc import Sequence

import numpy as np

from clearway.core.compile import Array
from clearway.street.config import StreetConfig
from clearway.street.network.description import Network
from clearway.street.network.junction import Junction
from clearway.street.network.programs import RingProgram, StepProgram
from clearway.street.signals.cycle import fixed_cycle
from clearway.street.signals.design import Design
from clearway.street.timing.capacity import Capacity, peak_saturation
from clearway.street.timing.plans import retimable
from clearway.street.timing.splits import Splitter

_SHARPNESS = 12  # loads are compared by this norm: nearly the greatest, but with ties broken by the others


class Webster:
    def __init__(self, junction: Junction, design: Design, config: StreetConfig, saturation: float) -> None:
        self.capacity, self._longest = Capacity(junction, design, config, saturation), config.max_cycle
        self._changes = sum(stage.change_time for stage in design.stages)
        self._steps = [np.ceil([design.shortest_green(stage) for stage in design.stages])]
        rounded_up = sum(math.ceil(stage.change_time - 1e-6) for stage in design.stages)  # as they are shown
        self.shortest_cycle = int(self._steps[0].sum()) + rounded_up

    def greens(self, cycle: int) -> Array:
        """Each second beyond the minimums goes to the stage where it does most for the fullest lanes."""
        while len(self._steps) <= cycle - self.shortest_cycle:
            options = self._steps[-1] + np.eye(len(self._steps[0]))
            self._steps.append(min(options, key=lambda each: (self.capacity.loads(each) ** _SHARPNESS).sum()))
        greens: Array = self._steps[cycle - self.shortest_cycle].copy()
        greens[greens.argmax()] += cycle - self._changes - greens.sum()  # what the changes leave of a second
        return greens

    def cycle(self) -> int:
        """The shortest that is at least (1.5 L + 5) / (1 - Y), up to `max_cycle`.

        Y, the sum of the critical flow ratios, is the greatest load times the share of the cycle that is
        not lost. That holds for permissive turns and minimum greens too, which have no fixed flow ratio.
        """
        lost = self._changes + self.capacity.green_lost * len(self._steps[0])
        for cycle in range(self.shortest_cycle, self._longest):
            flow_ratios = self.capacity.loads(self.greens(cycle)).max() * (1 - lost / cycle)
            if cycle >= _websters_cycle(lost, flow_ratios):
                return cycle
        return max(self._longest, self.shortest_cycle)


def _for_rings(junction: Junction, design: Design, config: StreetConfig, saturation: float) -> StepProgram:
    """A controller that is on the street keeps its own phases, with their minimum and pedestrian times."""
    splitter = Splitter(retimable(design, config), junction, saturation)
    lost, flow_ratios = splitter.critical_sums()
    wanted = _websters_cycle(lost, flow_ratios)
    cycle = max(math.ceil(min(wanted, config.max_cycle)), splitter.shortest_cycle)
    program = splitter.signal.program(splitter.retiming(splitter.by_flow(cycle), 0))
    return StepProgram(tuple(fixed_cycle(program, design.signal.heads)[0]))


def _websters_cycle(lost: float, flow_ratios: float) -> float:
    return (1.5 * lost + 5) / (1 - flow_ratios) if flow_ratios < 1 else math.inf


def webster_programs(
    network: Network, junctions: Sequence[Junction], designs: Sequence[Design], config: StreetConfig
) -> list[StepProgram]:
    """Coordinated signals share the longest of their cycles. One with a single stage keeps its own."""
    programs, methods = {}, {}
    for j, (junction, design) in enumerate(zip(junctions, designs, strict=True)):
        inputs = junction, design, config, peak_saturation(network, j, config)
        if len(design.stages) == 1:
            programs[j] = design.program()
        elif isinstance(design.signal.existing, RingProgram):
            programs[j] = _for_rings(*inputs)
        else:
            methods[j] = Webster(*inputs)
    cycles = {j: method.cycle() for j, method in methods.items()}
    if any(design.signal.wave for design in designs):
        cycles = dict.fromkeys(cycles, max(cycles.values(), default=0))
    for j, method in methods.items():
        programs[j] = designs[j].program(method.greens(cycles[j]).tolist(), designs[j].signal.wave)
    return [programs[j] for j in range(len(designs))]
