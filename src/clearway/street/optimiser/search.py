"""The search for a timing plan.

1. At each cycle length, splits in proportion to the flows are tried with random offsets.
2. That gives drafts: a common cycle with its best offsets, and with some signals on half of it or their own.
3. The best few drafts and the source's own plan are refined, and then the best of those some more.
4. The result must beat the source's plan on further seeds, or that plan is kept.

The plans of one round meet the same traffic. All seeds are validation seeds.
"""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle as repeat_over
from itertools import islice
from typing import Any

import numpy as np

from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.core.search import Search, checked_effort
from clearway.core.seeds import VALIDATION
from clearway.core.task import Task
from clearway.street.config import StreetConfig
from clearway.street.model import Model, model_of
from clearway.street.network.neighbours import neighbours, next_signals
from clearway.street.optimiser.offsets import best_angles, fit_waves
from clearway.street.optimiser.refining import POPULATION, Draft, Refiner
from clearway.street.optimiser.trials import Plan, Trial, costs, trial_settings
from clearway.street.timing.capacity import peak_saturation
from clearway.street.timing.plans import retimable
from clearway.street.timing.splits import Splitter

_WORK_PER_SIGNAL, _MOST_WORK = 1.5e8, 1.4e9  # vehicle-seconds to simulate, at an effort of 1
_TRIALS_PER_SIGNAL, _FEWEST_TRIALS, _MOST_TRIALS = 900, 160, 6000
_SHORT_TRIAL = 1200  # s, where the demand is steady
_EMPTY_WAIT = 15  # s at a signal with little traffic
_CYCLE_STEP = 10  # s
_SCAN, _FIRST_ROUND = 0.2, 0.4  # shares of the trials. The rest go to the first round's winner
_MOST_OFFSET_DRAWS, _MOST_LONE_DAYS = 48, 6  # at each cycle of the scan, with neighbours and without
_TRIALS_PER_FINAL_SEED = 300
_LEAST_SPARE_CAPACITY = 0.15  # a share. It bounds the guess at an overloaded signal's waits
_SHIFTS = 0.2  # more trials, as a share, for one signal with fixed trips
_FINALISTS = 3
_GAIN_KEPT = 0.6  # of the most that coordination with each neighbour could save, since they cannot all be had


def optimise(task: Task[Any], config: StreetConfig, search: Search) -> Plan:
    effort = checked_effort(search.effort)
    plain = model_of(config.replace({"control": "fixed-time", "sumo_output": None}))
    if beyond_us := plain.network.only_in_sumo:
        raise InputError(f"optimised searches in our engine, which cannot model {beyond_us[0]}")
    own = tuple(retimable(design, config).own for design in plain.designs)
    settings = trial_settings(config, own)
    with search.workers(task, settings, costs) as try_out:
        optimiser = _Optimiser(
            model_of(settings), settings, try_out or partial(costs, task, settings), effort
        )
        with search.progress("optimising", optimiser.trials) as advance:
            try:
                optimiser.run(advance)
            except KeyboardInterrupt:
                logging.getLogger("clearway").warning(
                    "The search was stopped; optimised is its best plan so far."
                )
    return optimiser.best


class _Optimiser:
    """`best` is the best plan so far."""

    def __init__(
        self, model: Model, config: StreetConfig, try_out: Callable[[Sequence[Trial]], Array], effort: float
    ) -> None:
        self._try_out, self._seeds = try_out, iter(VALIDATION)
        self._random = np.random.default_rng(VALIDATION.start)
        self._splitters = [
            Splitter(retimable(design, config), junction, peak_saturation(model.network, j, config))
            for j, (design, junction) in enumerate(zip(model.designs, model.junctions, strict=True))
        ]
        self._neighbours = neighbours(next_signals(model.network, [each.exits for each in model.junctions]))
        self._own = self.best = config.plan
        own_cycles = (each.cycle_of(each.own_splits) for each in self._splitters if len(each.own_splits) > 1)
        self._longest = max(config.max_cycle, *own_cycles, 0)
        demand, self._span = model.network.demand, model.horizon * config.decision_interval
        self._has_fixed_trips = bool(demand.trips)
        is_steady = not demand.trips and all(f.begin <= 0 and f.end >= self._span for f in demand.flows)
        self._seconds = min(_SHORT_TRIAL, self._span) if is_steady else self._span
        signals = len(self._splitters)
        affordable = min(_WORK_PER_SIGNAL * signals, _MOST_WORK) / self._work(model)
        trials = min(affordable, _TRIALS_PER_SIGNAL * signals, _MOST_TRIALS)
        self.trials = math.ceil(max(trials, _FEWEST_TRIALS) * effort)

    def _work(self, model: Model) -> float:
        """The vehicle-seconds of a trial, roughly: free flow, and waits that grow with the signals' loads."""
        flows = model.routes.flows
        driving = sum(
            flow * (each.length + each.target.link.length) / each.target.speed for each, flow in flows.items()
        )
        waits = (
            _EMPTY_WAIT / max(1 - each.critical_sums()[1], _LEAST_SPARE_CAPACITY) for each in self._splitters
        )
        waiting = sum(wait * each.lane_flows.sum() for wait, each in zip(waits, model.junctions, strict=True))
        return max(float(driving + waiting) * self._seconds / 3600, 1)

    def run(self, advance: Callable[[int], None]) -> None:
        self._advance = advance
        refiners = [self._refiner(drafts) for drafts in self._drafts()]
        ranked = self._ranked(refiners, seeds=2)[:_FINALISTS]
        self.best = self._winner([self._own, ranked[0].plan()], seeds=2)
        if len(self._splitters) > 1:
            ranked.append(self._refiner(self._own_drafts()))
        for refiner in ranked:
            self._refine(refiner, _FIRST_ROUND / len(ranked))
        leader = self._ranked(ranked, seeds=4)[0]
        self.best = self._winner([self.best, leader.plan()], seeds=2)
        self._refine(leader, 1 - _SCAN - _FIRST_ROUND)
        finalists = [self._own, self.best, leader.plan(), leader.plan(0.1), leader.plan(0.5)]
        if self._has_fixed_trips:
            finalists += self._shifted(leader.plan())
        seeds = min(max(self.trials // _TRIALS_PER_FINAL_SEED, 2), 10)
        self.best = self._winner(finalists, seeds, seconds=self._span)

    def _shifted(self, plan: Plan) -> list[Plan]:
        """The best times to start the cycle, which matter where trips come in platoons at fixed times."""
        plans: list[Plan] = []
        count = round(_SHIFTS * self.trials / len(plan))
        for shift, more in self._random.integers(
            (0, -_CYCLE_STEP), (self._longest, _CYCLE_STEP), (count, 2)
        ).tolist():
            if len(plan) == 1:  # with no neighbour, the cycle can suit the platoons too
                plans.append((self._splitters[0].shifted(plan[0], shift, more, self._longest),))
            else:
                plans.append(
                    tuple(
                        each.shifted(times, shift) for each, times in zip(self._splitters, plan, strict=True)
                    )
                )
        totals = self._costs(plans).sum(axis=1) if plans else np.zeros(0)
        return [plans[k] for k in totals.argsort(kind="stable")[:_FINALISTS]]

    def _costs(self, plans: Sequence[Plan], seeds: int = 1, seconds: int | None = None) -> Array:
        """[plan, signal], as the mean over some new seeds."""
        chosen = [next(self._seeds) for _ in range(seeds)]
        found = self._try_out(
            [Trial(plan, seed, seconds or self._seconds) for plan in plans for seed in chosen]
        )
        self._advance(len(found))
        means: Array = found.reshape(len(plans), seeds, -1).mean(axis=1)
        return means

    def _winner(self, plans: Sequence[Plan], seeds: int, seconds: int | None = None) -> Plan:
        distinct = list(dict.fromkeys(plans))
        return distinct[int(self._costs(distinct, seeds, seconds).sum(axis=1).argmin())]

    def _ranked(self, refiners: Sequence[Refiner], seeds: int) -> list[Refiner]:
        totals = self._costs([each.plan() for each in refiners], seeds).sum(axis=1)
        return [refiners[k] for k in totals.argsort(kind="stable")]

    def _refiner(self, drafts: Sequence[Draft]) -> Refiner:
        return Refiner(self._splitters, drafts, self._neighbours, self._longest)

    def _refine(self, refiner: Refiner, share: float) -> None:
        for _ in range(round(share * self.trials / POPULATION)):
            refiner.tell(self._costs(refiner.ask()))

    def _own_drafts(self) -> list[Draft]:
        """A signal keeps its cycle if that is in step with a neighbour's."""
        cycles = [max(each.cycle_of(each.own_splits), each.shortest_cycle) for each in self._splitters]
        drafts = []
        for each, cycle, others in zip(self._splitters, cycles, self._neighbours, strict=True):
            in_step = any(max(cycle, cycles[k]) % min(cycle, cycles[k]) == 0 for k in others)
            drafts.append(
                Draft(
                    each.own_splits, each.own_middle, cycle if in_step and each.signal.keeps_cycle else None
                )
            )
        return drafts

    def _drafts(self) -> Iterator[list[Draft]]:
        """The plans to start from.

        The first has each signal on the cycle that suits it best. Then for each cycle, one has all of them
        coordinated, and one leaves out those that lose more by that cycle than coordination saves them.
        """
        has_neighbours = any(self._neighbours)
        first = math.ceil(min(each.shortest_cycle for each in self._splitters) / _CYCLE_STEP) * _CYCLE_STEP
        cycles = sorted({*range(first, self._longest, _CYCLE_STEP), self._longest})
        most = _MOST_OFFSET_DRAWS if has_neighbours else _MOST_LONE_DAYS
        count = min(max(round(_SCAN * self.trials / len(cycles)), 2), most)
        days = [next(self._seeds) for _ in range(1 if has_neighbours else count)]
        scans = {cycle: self._scan(cycle, list(islice(repeat_over(days), count))) for cycle in cycles}
        means = np.array([means for means, _ in scans.values()])  # [cycle, signal]
        lacks_capacity = np.array(
            [[not each.has_capacity(cycle) for each in self._splitters] for cycle in cycles]
        )
        best_cycle = np.where(lacks_capacity & ~lacks_capacity.all(axis=0), np.inf, means).argmin(axis=0)
        uncoordinated = [
            Draft(each.by_flow(max(cycles[k], each.shortest_cycle)))
            for each, k in zip(self._splitters, best_cycle, strict=True)
        ]
        yield uncoordinated
        if not has_neighbours:
            yield self._own_drafts()
            return
        for cycle, (costs_at_cycle, waves) in scans.items():
            yield self._coordinated(cycle, waves, uncoordinated)
            gains = _GAIN_KEPT * (abs(waves).sum(axis=0) + abs(waves).sum(axis=1))
            better_alone = costs_at_cycle - gains > means[best_cycle, range(len(best_cycle))]
            if better_alone.any() and not better_alone.all():
                others = self._coordinated(
                    cycle, waves * np.outer(~better_alone, ~better_alone), uncoordinated
                )
                yield [
                    self._off_cycle(j, cycle, uncoordinated[j]) if better_alone[j] else others[j]
                    for j in range(len(others))
                ]

    def _scan(self, cycle: int, seeds: list[int]) -> tuple[Array, Array]:
        lengths = [max(cycle, each.shortest_cycle) for each in self._splitters]
        splits = [each.by_flow(length) for each, length in zip(self._splitters, lengths, strict=True)]
        shares = self._random.random((len(seeds), len(splits)))
        plans = [tuple(map(Splitter.retiming, self._splitters, splits, each * lengths)) for each in shares]
        in_step = [self._can_run(j, cycle) for j in range(len(splits))]
        linked = [
            [k for k in others if in_step[j] and in_step[k]] for j, others in enumerate(self._neighbours)
        ]
        found = self._try_out(
            [Trial(plan, seed, self._seconds) for plan, seed in zip(plans, seeds, strict=True)]
        )
        self._advance(len(found))
        return fit_waves(2 * np.pi * shares, found, linked)

    def _can_run(self, j: int, cycle: int) -> bool:
        return self._splitters[j].signal.keeps_cycle and self._splitters[j].shortest_cycle <= cycle

    def _coordinated(self, cycle: int, waves: Array, uncoordinated: list[Draft]) -> list[Draft]:
        middles = best_angles(waves, self._random) * cycle / (2 * np.pi)
        return [
            Draft(each.by_flow(cycle), middles[j], cycle)
            if self._can_run(j, cycle) and self._neighbours[j]
            else uncoordinated[j]
            for j, each in enumerate(self._splitters)
        ]

    def _off_cycle(self, j: int, cycle: int, own: Draft) -> Draft:
        """On half the cycle, if that is near the one that it would choose, so that it still keeps step."""
        splitter, half = self._splitters[j], cycle // 2
        is_near = abs(splitter.cycle_of(own.splits) - half) <= _CYCLE_STEP
        if is_near and cycle % 2 == 0 and self._can_run(j, half):
            return Draft(splitter.by_flow(half), 0.0, half)
        return own
