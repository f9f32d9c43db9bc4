"""Timing plans: a network's own, and Webster's."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from clearway.core.compile import Array
from clearway.street.config import WALKING_SPEED, StreetConfig
from clearway.street.network import Crossing, Link, Movement, Network, Signal

YELLOW_USED = 1  # the seconds of a yellow in which those too close to stop still cross
_SERVICE = {"G": 1.0, "g": 0.5}
LaneKey = tuple[Link, int]


@dataclass(frozen=True)
class TimingPlan:
    greens: list[int]
    cycle: int
    offset: int


class Junction:
    """A signal with its traffic: who uses each incoming lane, and what each phase does for them."""

    def __init__(self, signal: Signal, flows: Mapping[Movement, float], config: StreetConfig) -> None:
        self.signal, self._config, self._flows = signal, config, flows
        self.lanes: dict[LaneKey, list[Movement]] = defaultdict(list)
        for movement in signal.movements:
            self.lanes[movement.source, movement.lane].append(movement)
        self.exits = list(dict.fromkeys(movement.target for movement in signal.movements))
        self.flows = np.array([sum(flows.get(each, 0) for each in lane) for lane in self.lanes.values()])
        # [lane, movement]: the share of the lane's traffic. A movement that nobody uses keeps a little.
        shares = np.array(
            [
                [(flows.get(each, 0) + 0.1) * (each in lane) for each in signal.movements]
                for lane in self.lanes.values()
            ]
        )
        self.shares: Array = shares / shares.sum(axis=1, keepdims=True)
        self.service: Array = np.array(
            [
                [_SERVICE.get(phase.state[each.light or 0], 0.0) for each in signal.movements]
                for phase in signal.phases
            ]
        )
        self.serves: Array = self.service @ self.shares.T  # [phase, lane]
        self._longest_cycle = min(config.longest_wait, 120)
        self.intergreens = [phase.yellow + phase.all_red for phase in signal.phases]
        self.shortest = [
            max(
                [
                    phase.min_green,
                    *(config.walk + clearance(each) for each in signal.crossings if p in each.phases),
                ]
            )
            for p, phase in enumerate(signal.phases)
        ]

    def own_plan(self) -> TimingPlan:
        """Lengthened only where pedestrians need more."""
        greens = [
            max(phase.green, least) for phase, least in zip(self.signal.phases, self.shortest, strict=True)
        ]
        return TimingPlan(greens, sum(greens) + sum(self.intergreens), round(self.signal.offset))

    def flow_ratios(self) -> Array:
        """Per phase, the greatest flow over saturation flow among its lanes. One that yields counts as two.

        A lane belongs to the phase that lets most of its traffic go, and on a tie to the longer.
        """
        allowed = ((self.service > 0) @ self.shares.T).round(2)
        best = (allowed + 1e-6 * np.array([[phase.green] for phase in self.signal.phases])).argmax(axis=0)
        ratios = (
            self.flows / self._config.saturation_flow / np.maximum(self.serves[best, range(len(best))], 0.1)
        )
        return np.array([ratios[best == p].max(initial=0) for p in range(len(self.serves))])

    def webster_cycle(self) -> int:
        """(1.5 L + 5) / (1 - Y). A phase that needs less than its minimum green counts whole as lost time."""
        ratios, shortest = self.flow_ratios(), np.array(self.shortest)
        longest, fixed = self._longest_cycle, np.zeros(len(ratios), bool)
        while True:
            lost = sum(self.intergreens) + np.where(fixed, shortest, self._green_lost()).sum()
            total = ratios[~fixed].sum()
            cycle = min((1.5 * lost + 5) / max(1 - total, 0.01), longest)
            spare = np.where(
                fixed, np.inf, (cycle - lost) * ratios / max(total, 1e-9) + self._green_lost() - shortest
            )
            if spare.min() >= 0 or fixed.sum() == len(fixed) - 1:
                return max(math.ceil(cycle), sum(self.shortest) + sum(self.intergreens))
            fixed[spare.argmin()] = True

    def webster_plan(self, cycle: int) -> TimingPlan:
        """Each spare second goes to the phase that is then the most saturated."""
        greens, ratios = np.array(self.shortest), self.flow_ratios() + 1e-9
        for _ in range(cycle - sum(self.shortest) - sum(self.intergreens)):
            greens[(ratios / np.maximum(greens - self._green_lost(), 0.1)).argmax()] += 1
        return TimingPlan(greens.tolist(), cycle, round(self.signal.wave))

    def relieved(self, plan: TimingPlan) -> TimingPlan:
        """Lengthen greens while a lane is near capacity, as happens when lefts find too few gaps."""

        def load(plan: TimingPlan) -> float:
            return float((self.flows / self.capacities(plan)).max())

        while plan.cycle < self._longest_cycle and load(plan) > 0.9:
            steps = np.eye(len(plan.greens), dtype=int)
            longer = min(
                (TimingPlan((plan.greens + each).tolist(), plan.cycle + 1, plan.offset) for each in steps),
                key=load,
            )
            if load(longer) >= load(plan):
                break
            plan = longer
        return plan

    def capacities(self, plan: TimingPlan) -> Array:
        """Per lane and hour. A movement that yields gets the gaps after the opposing queue clears."""
        saturation, gap = self._config.saturation_flow, self._config.critical_gap
        greens = np.array(plan.greens) - self._green_lost()
        seconds_each = []
        for movement, service in zip(self.signal.movements, self.service.T, strict=True):
            per_cycle = float(greens[service == 1].sum()) * saturation / 3600
            if permissive := float(greens[service == 0.5].sum()):
                against = [self._flows.get(each, 0) for each in movement.yields_to] or [0]
                ratio, rate = min(max(against) / saturation, 0.99), sum(against) / 3600 + 1e-9
                clear = max(permissive - ratio * plan.cycle, 0) / (1 - ratio)
                per_cycle += (
                    clear * rate * math.exp(-rate * gap) / -math.expm1(-rate * 3600 / saturation)
                    + movement.bay
                )
            seconds_each.append(plan.cycle / max(per_cycle, 1e-9))
        capacities: Array = 3600 / (self.shares @ seconds_each)
        return capacities

    def _green_lost(self) -> float:
        """Green minus effective green.

        The first vehicle takes no headway, and on average half of one is wasted.
        """
        return self._config.lost_time - YELLOW_USED + 0.5 - 1800 / self._config.saturation_flow


def clearance(crossing: Crossing) -> int:
    return math.ceil(crossing.length / WALKING_SPEED)


def webster_plans(network: Network, junctions: list[Junction]) -> list[TimingPlan]:
    """Signals that are coordinated share the longest of their cycles."""
    cycles = [junction.webster_cycle() for junction in junctions]
    if any(signal.wave for signal in network.signals):
        return [junction.webster_plan(max(cycles)) for junction in junctions]
    return [
        each.relieved(each.webster_plan(cycle)) if len(each.serves) > 1 else each.own_plan()
        for each, cycle in zip(junctions, cycles, strict=True)
    ]
