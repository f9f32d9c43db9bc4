"""The search for a timing plan.

1. At each cycle length, the splits that a formula gives are tried with random offsets.
2. That gives drafts: each cycle that does well, and the best of them with some signals on half of it or on
   their own. Coordinated signals are in step in every draft. A model of platoons suggests offsets and
   orders of phases for each, and for the source's own splits.
3. The best few drafts and the source's own plan are refined, and the worse half drops out after each heat.
4. The winner is refined until that gains little more, or the trials are spent.
5. The result must beat the source's plan on further seeds, or that plan is kept.

The plans of one round meet the same traffic. All seeds are validation seeds.
"""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from clearway.core.agent import Preset
from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.core.search import Search, checked_effort
from clearway.core.seeds import VALIDATION
from clearway.core.task import Task
from clearway.roads.timing.plans import retimable
from clearway.street.config import StreetConfig
from clearway.street.model import Model, model_of
from clearway.street.optimiser.cycles import CYCLE_STEP
from clearway.street.optimiser.drafts import Drafter
from clearway.street.optimiser.racing import race
from clearway.street.optimiser.refining import POPULATION, Draft, Refiner, may_have_gained
from clearway.street.optimiser.starts import Starts
from clearway.street.optimiser.trials import (
    Plan,
    Trial,
    TrialPlayer,
    costs,
    favoured_zones,
    trial_lengths,
    trial_settings,
)
from clearway.street.optimiser.waves import WaveFinder

_WORK_PER_SIGNAL, _MOST_WORK = 6e7, 7e8  # vehicle-seconds to simulate, at an effort of 1
_TRIALS_PER_SIGNAL, _FEWEST_TRIALS, _MOST_TRIALS = 900, 160, 1600
_EMPTY_WAIT = 15  # s at a signal with little traffic
_SCAN, _HEAT = 0.15, 0.12  # shares of the trials. What the drafts and the heats leave goes to the winner
_MOST_LONE_DAYS = 6  # at each cycle of the scan, where no signal has a neighbour
_TRIALS_PER_WAVE, _MOST_WAVES = 30, 16  # the search's trials for each try at a green wave, and the most tries
_FIRST_CHECK = 10  # generations of the winner, after which it is first asked whether it has converged
_WORTH_GOING_ON = 0.01  # of the cost: the gain from the last half of the generations, at an effort of 1
_RACE, _FINAL_RACE = 0.15, 0.4  # the most further trials, as shares, to choose among drafts and at the end
_FEWEST_GENERATIONS = 2  # in a heat. One alone is mostly chance
_LEAST_SPARE_CAPACITY = 0.15  # a share. It bounds the guess at an overloaded signal's waits
_SHIFTS = 0.2  # more trials, as a share, for one signal with fixed trips
_FINALISTS = 3
_EACH_CYCLE = 0.06  # more trials, as a share, for each cycle of a range


class Optimised(Preset):
    """The plan that a search found. `by_cycle` has a rougher one for each cycle of `cycle_range`."""

    def __init__(self, plan: Plan, by_cycle: Mapping[int, Plan]) -> None:
        super().__init__({"control": "plan", "plan": plan})
        self.plan, self.by_cycle = plan, by_cycle


def optimise(task: Task[Any], config: StreetConfig, search: Search) -> Optimised:
    effort, settings = checked_effort(search.effort), _for_trials(config)
    with search.workers(task, settings, costs) as try_out:
        optimiser = _Optimiser(task, settings, try_out or TrialPlayer(task, settings), effort)
        with search.progress("optimising", optimiser.trials) as advance:
            try:
                optimiser.run(advance)
            except KeyboardInterrupt:
                logging.getLogger("clearway").warning(
                    "The search was stopped; optimised is its best plan so far."
                )
    return Optimised(optimiser.best, optimiser.by_cycle)


def check_choices(config: StreetConfig) -> None:
    """Refuse a range of cycles or a favoured direction that a search would refuse. Nothing is played."""
    settings = _for_trials(config)
    Drafter(model_of(settings), settings)
    favoured_zones(model_of(settings), settings)


def _for_trials(config: StreetConfig) -> StreetConfig:
    plain = model_of(config.replace({"control": "fixed-time", "sumo_output": None}))
    if beyond_us := plain.network.notes["only in SUMO"]:
        raise InputError(f"optimised searches in our engine, which cannot model {beyond_us[0]}")
    return trial_settings(config, tuple(retimable(design, config).own for design in plain.designs))


class _Optimiser:
    """`best` is the best plan so far."""

    def __init__(
        self,
        task: Task[Any],
        config: StreetConfig,
        try_out: Callable[[Sequence[Trial]], Array],
        effort: float,
    ) -> None:
        self._try_out, self._seeds = try_out, iter(VALIDATION)
        self._random = np.random.default_rng(VALIDATION.start)
        model = model_of(config)
        self._drafter = Drafter(model, config)
        self._splitters, self._cycles = self._drafter.splitters, self._drafter.cycles
        self._own = self.best = self._drafter.own_plan
        self.by_cycle: dict[int, Plan] = {}
        demand, self._span = model.network.demand, model.seconds
        self._has_fixed_trips = bool(demand.trips)
        self._early_seconds, self._seconds = trial_lengths(demand, self._span)
        wave_finder = WaveFinder(task, config, self._splitters, self._random)
        self._starts = Starts(self._drafter, wave_finder, self._play, self._early_seconds, self._random)
        signals = max(len(self._cycles.changing), 1)
        affordable = min(_WORK_PER_SIGNAL * signals, _MOST_WORK) / self._work(model)
        trials = min(affordable, _TRIALS_PER_SIGNAL * signals, _MOST_TRIALS)
        self.trials = math.ceil(max(trials, _FEWEST_TRIALS) * effort)
        """The most that the scan, the heats and the winner may take. A short trial counts as part of one."""
        self._played, self._worth_going_on = 0.0, _WORTH_GOING_ON / effort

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
        if not self._cycles.changing:
            return
        distinct = {each.plan(): each for each in [*map(self._refiner, self._drafts()), *self._tabulated()]}
        own = self._refiner(self._drafter.own_drafts())
        racing = self._best_of(list(distinct.values()), _FINALISTS)
        self.best = self._winner([self._own, racing[0].plan()], share=0)
        if len(self._splitters) > 1 and own.plan() not in [each.plan() for each in racing]:
            racing.append(own)
        # With fixed trips, refining on the start of the run would fit a plan to those few.
        seconds = self._seconds if self._has_fixed_trips else self._early_seconds
        while len(racing) > 1:
            generations = round(self._trials_of(seconds, _HEAT) / len(racing) / POPULATION)
            for refiner in racing:
                self._refine(refiner, generations if generations >= _FEWEST_GENERATIONS else 0, seconds)
            racing = self._best_of(racing, math.ceil(len(racing) / 2))
        (leader,) = racing
        self.best = self._winner([self.best, leader.plan()], share=0)
        self._refine_until_converged(leader)
        finalists = [self._own, self.best, leader.plan(), leader.plan(0.1), leader.plan(0.5)]
        if self._has_fixed_trips:
            finalists += self._shifted(leader.plan())
        self.best = self._winner(finalists, _FINAL_RACE, self._span)

    def _drafts(self) -> list[list[Draft]]:
        if not any(self._drafter.neighbours):
            each_cycle = self._trials_of(self._early_seconds, _SCAN) / len(self._cycles.to_try())
            days = min(max(round(each_cycle), 2), _MOST_LONE_DAYS)
            return self._starts.without_neighbours([next(self._seeds) for _ in range(days)])
        tries = min(max(self.trials // _TRIALS_PER_WAVE, 2), _MOST_WAVES)
        return self._starts.with_neighbours(next(self._seeds), tries)[: max(tries, 2 * _FINALISTS)]

    def _tabulated(self) -> list[Refiner]:
        """Fill `by_cycle`, with the same work at each cycle. Returns those that a plan may start from."""
        if not self._cycles.has_range:
            return []
        allowed, played, day = [], self._played, next(self._seeds)
        generations = math.ceil(self._trials_of(self._early_seconds, _EACH_CYCLE) / POPULATION)
        for cycle in self._cycles.to_try():
            if drafts := self._drafter.all_on(cycle):
                refiner = self._refiner(self._starts.waves(drafts, day, _FINALISTS)[0].drafts)
                self._refine(refiner, generations, self._early_seconds)
                self.by_cycle[cycle] = refiner.plan()
                if all(self._cycles.may_run(j, cycle) for j in self._cycles.changing):
                    allowed.append(refiner)
        self._played = played  # the table takes nothing from the search for the best plan
        return allowed

    def _shifted(self, plan: Plan) -> list[Plan]:
        """The best times to start the cycle, which matter where trips come in platoons at fixed times."""
        plans, longest = list[Plan](), self._cycles.longest
        count = round(_SHIFTS * self.trials / len(plan))
        for shift, more in self._random.integers(
            (0, -CYCLE_STEP), (longest, CYCLE_STEP), (count, 2)
        ).tolist():
            if len(plan) == 1 and not self._cycles.has_range:  # the cycle can suit the platoons too
                plans.append((self._splitters[0].shifted(plan[0], shift, more, longest),))
            else:
                moved = list(plan)
                for j in self._cycles.changing:
                    moved[j] = self._splitters[j].shifted(plan[j], shift)
                plans.append(tuple(moved))
        totals = self._costs(plans).sum(axis=1) if plans else np.zeros(0)
        return [plans[k] for k in totals.argsort(kind="stable")[:_FINALISTS]]

    def _trials_of(self, seconds: int, share: float) -> float:
        """How many of this length a share of the search pays for."""
        return share * self.trials * self._seconds / seconds

    def _play(self, trials: Sequence[Trial]) -> Array:
        found = self._try_out(trials)
        before, self._played = self._played, self._played + len(found) * trials[0].seconds / self._seconds
        self._advance(int(self._played) - int(before))
        return found

    def _daily_costs(self, plans: Sequence[Plan], seeds: int, seconds: int | None = None) -> Array:
        """[plan, seed, signal], on some new seeds."""
        chosen = [next(self._seeds) for _ in range(seeds)]
        trials = [Trial(plan, seed, seconds or self._seconds) for plan in plans for seed in chosen]
        return self._play(trials).reshape(len(plans), seeds, -1)

    def _costs(self, plans: Sequence[Plan], seeds: int = 1, seconds: int | None = None) -> Array:
        """[plan, signal], as the mean over some new seeds."""
        means: Array = self._daily_costs(plans, seeds, seconds).mean(axis=1)
        return means

    def _race(self, plans: Sequence[Plan], places: int, share: float, seconds: int) -> list[int]:
        """Its trials come on top of the search's, since only a street whose days differ much needs many."""

        def play(chosen: Sequence[int], days: int) -> Array:
            totals: Array = self._daily_costs([plans[k] for k in chosen], days, seconds).sum(axis=2)
            return totals

        played = self._played
        winners = race(len(plans), play, places, self._trials_of(seconds, share))
        self._played = played
        return winners

    def _winner(self, plans: Sequence[Plan], share: float, seconds: int | None = None) -> Plan:
        distinct = list(dict.fromkeys(plans))
        return distinct[self._race(distinct, 1, share, seconds or self._seconds)[0]]

    def _best_of(self, refiners: Sequence[Refiner], places: int) -> list[Refiner]:
        return [
            refiners[k] for k in self._race([each.plan() for each in refiners], places, _RACE, self._seconds)
        ]

    def _refiner(self, drafts: Sequence[Draft]) -> Refiner:
        return Refiner(self._splitters, drafts, self._drafter.neighbours, self._cycles)

    def _refine(self, refiner: Refiner, generations: int, seconds: int) -> None:
        for _ in range(generations):
            refiner.tell(self._costs(refiner.ask(), seconds=seconds))

    def _refine_until_converged(self, refiner: Refiner) -> None:
        """The generations are doubled for as long as the last doubling may have been worth while."""
        while (left := int(self.trials - self._played) // POPULATION) > 0:
            before, more = refiner.plan(), max(refiner.generations, _FIRST_CHECK)
            self._refine(refiner, min(more, left), self._seconds)
            if more >= left:
                return
            old, new = self._daily_costs([before, refiner.plan()], max(more // 2, 4)).sum(axis=2)
            if not may_have_gained(old, new, self._worth_going_on):
                return
