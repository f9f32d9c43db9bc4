"""The `flight4d` planner: re-plan the aircraft around one conflict at a time, then try for a proof."""

import math
from typing import NamedTuple

import numpy as np

from clearway.air.config import LEVEL_SEPARATION, N_CLEARANCES, SEPARATION, SPD_DN_T, SPD_UP_T, FlightConfig
from clearway.air.proof import prove
from clearway.air.replan import (
    CLEARANCE_PRICE,
    CONGESTION_PRICE,
    MID_AIR_PRICE,
    MISS_PRICE,
    Workspace,
    fly_tracks,
    price_plan,
    replan,
)
from clearway.air.state import Sectors
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.core.noise import uniforms
from clearway.core.planner import Plan, Planner

MAX_STEPS, MAX_HOLD = 500, 50  # the search's tables grow with their product
_ROUNDS = 12  # at effort 1, per clearance in the plan, and per step of congestion
_RESCUE_ROUNDS = 300  # at effort 1, while a mid-air is left
_PROOF_STEPS = 150_000  # at effort 1
_PROVABLE = 4  # clearances; longer plans have too many rivals to try
_LENIENT_DRAFTS = 0.6  # the share in which congestion costs less than a clearance
_ROUNDS_WITH_PULSES = 0.2  # a share. Speed pulses seldom help, and they multiply the states by five
_GROUP = 5  # the most aircraft re-planned in one round


class FlightPlanner(Planner):
    """Searches for the best result in the board's order. It needs nothing that an observation lacks."""

    def __init__(self, config: FlightConfig, effort: float = 1.0) -> None:
        super().__init__(effort)
        if config.max_steps > MAX_STEPS or config.hold_steps > MAX_HOLD:
            raise InputError(f"the planner takes max_steps up to {MAX_STEPS} and hold_steps up to {MAX_HOLD}")

    def plan(self, batch: Batch, row: int) -> Plan:
        search = _Search(batch, row)
        search.improve(self.effort / 4)
        search.end_mid_airs(self.effort)
        if search.prove(self.effort):
            return Plan(search.plan, True)
        size = np.count_nonzero(search.plan)
        search.improve(self.effort)
        return Plan(search.plan, bool(np.count_nonzero(search.plan) < size) and search.prove(self.effort))


class _Trial(NamedTuple):
    plan: Array
    tracks: Array
    cost: float
    blame: Array


class _Search:
    """Large-neighbourhood search over one episode's plan: an action per step."""

    def __init__(self, batch: Batch, row: int) -> None:
        sectors = Sectors(*batch.world)
        self.settings, fleets = sectors.settings, sectors.fleets
        self.episode, self.pairs = batch.episodes[row : row + 1], sectors.pairs[row].copy()
        steps, n = batch.layout.horizon, fleets.shape[1]
        self.work = tuple(Workspace.of(n, steps, int(self.settings[0].hold_steps)))
        self.plan = np.zeros(steps, np.int64)
        self.tracks = np.repeat(fleets[row][:, None], steps + 1, axis=1)
        fly_tracks(self.settings, self.tracks, self.plan, np.arange(n))
        self.blame = np.zeros(n)
        self.cost = price_plan(self.settings, self.tracks, self.blame)
        self.draws = 0

        # Who comes near whom, and who loses separation, if all are left alone.
        flown = self.tracks[:, 1:]
        x, y, level = flown["x"], flown["y"], flown["level"][:, 0]
        gaps = np.where(
            flown["moved"] & flown["moved"][:, None], np.hypot(x - x[:, None], y - y[:, None]), np.inf
        )
        closest, levels_apart = gaps.min(axis=-1), abs(level - level[:, None])
        self.near = (closest < 1.5 * SEPARATION) & (levels_apart < 3 * LEVEL_SEPARATION)
        self.cliques = _cliques((closest < SEPARATION - 1e-6) & (levels_apart < LEVEL_SEPARATION))

    def improve(self, effort: float) -> None:
        rounds = 0
        while self.cost and rounds < effort * _ROUNDS * self._difficulty():
            rounds += 1
            if (trial := self._replanned(self._pick_group())).cost <= self.cost:
                self.plan, self.tracks, self.cost, self.blame = trial

    def end_mid_airs(self, effort: float) -> None:
        """In a crowd, the steps before a mid-air may all have gone to other aircraft. Take some back.

        Congestion is no object here, so that the search can wander until it finds a way.
        """
        for _ in range(int(effort * _RESCUE_ROUNDS)):
            if self.cost < MID_AIR_PRICE:
                return
            trial = self._replanned(self._pick_rescue())
            if trial.cost // MID_AIR_PRICE <= self.cost // MID_AIR_PRICE:
                self.plan, self.tracks, self.cost, self.blame = trial

    def _replanned(self, group: Array) -> _Trial:
        plan, tracks = self.plan.copy(), self.tracks.copy()
        plan[((plan[:, None] - 1) // N_CLEARANCES == group).any(axis=1)] = 0
        fly_tracks(self.settings, tracks, plan, group)
        # A draft at odd prices lets aircraft share the work; then each in turn does its best.
        for draft in (True, False):
            for i in group.tolist():
                replan(self.settings, tracks, plan, i, *self._prices(draft), self.work)
        blame = np.empty_like(self.blame)
        return _Trial(plan, tracks, price_plan(self.settings, tracks, blame), blame)

    def prove(self, effort: float) -> bool:
        flawless = self.cost < CLEARANCE_PRICE * (np.count_nonzero(self.plan) + 1)
        if not flawless or np.count_nonzero(self.plan) > _PROVABLE + math.log10(effort):
            return False
        depth = len(self.plan) + 1
        stack = np.repeat(self.episode, depth), np.repeat(self.tracks[None, :, 0], depth, axis=0)
        path, budget = np.zeros_like(self.plan), int(effort * _PROOF_STEPS)
        proven = prove(self.settings, *stack, self.pairs, self.cliques, path, self.plan, budget)
        fly_tracks(self.settings, self.tracks, self.plan, np.arange(len(self.tracks)))
        self.cost = price_plan(self.settings, self.tracks, self.blame)
        return proven

    def _difficulty(self) -> float:
        flaws = min(self.cost / CONGESTION_PRICE, 10) + (self.cost % CONGESTION_PRICE > MISS_PRICE / 100)
        return float(np.count_nonzero(self.plan) + 4 * flaws)

    def _pick_group(self) -> Array:
        """An aircraft that costs something, and most of those near it, in a random order."""
        luck, keep, order = self._uniform(3, len(self.blame))
        centre = int((luck * np.log1p(self.blame)).argmax())
        keep[centre] = 0
        group = np.flatnonzero(self.near[centre] & (keep < 0.8))
        group = group[np.argsort(keep[group], kind="stable")[:_GROUP]]
        return group[np.argsort(order[group], kind="stable")]

    def _pick_rescue(self) -> Array:
        """An aircraft that has a mid-air, and then a few that have clearances, the earlier the likelier."""
        centre = (self._uniform(len(self.blame)) * (self.blame >= MID_AIR_PRICE)).argmax()
        steps = np.flatnonzero(self.plan)
        steps = steps[np.argsort(self._uniform(len(steps)) * (steps + 1))[: _GROUP - 2]]
        return np.array(list(dict.fromkeys([centre, *(self.plan[steps] - 1) // N_CLEARANCES])))

    def _prices(self, draft: bool) -> tuple[Array, float]:
        """Of each clearance at each step, with noise to settle ties, and of a step of congestion.

        A draft gets random prices, so that the rounds of the search explore different plans.
        """
        noise = self._uniform(len(self.plan) + 2, N_CLEARANCES)
        tie_breaks, by_kind = noise[:-2], noise[-2]
        pulse_draw, leniency_draw, congestion_share, earliness, *_ = noise[-1]
        prices, congestion_price = CLEARANCE_PRICE + 0.01 * tie_breaks, CONGESTION_PRICE
        if draft:
            prices = prices * (0.3 + by_kind) + (earliness - 0.5) * 0.01 * np.arange(len(prices))[:, None]
            if leniency_draw < _LENIENT_DRAFTS:
                congestion_price = congestion_share * CLEARANCE_PRICE
        if pulse_draw > _ROUNDS_WITH_PULSES:
            prices[:, SPD_DN_T : SPD_UP_T + 1] = np.inf
        return prices, congestion_price

    def _uniform(self, *shape: int) -> Array:
        self.draws += 1
        return uniforms(self.draws, shape)


def _cliques(conflicts: Array) -> Array:
    """Split the aircraft into groups within which every pair conflicts, each numbered by its first."""
    cliques = np.arange(len(conflicts))
    for i in range(len(conflicts)):
        cliques[i] = next((first for first in cliques[:i] if conflicts[i, cliques == first].all()), i)
    return cliques
