"""The best clearances for one aircraft, given everyone else's: dynamic programming on the real rules.

An aircraft's track depends on its own clearances alone. So it can be re-planned exactly, with the
others as moving obstacles and their clearances as steps that are taken.
"""

import math
from typing import NamedTuple

import numpy as np

from clearway.air.config import MAX_SPEED, N_CLEARANCES, N_LEVELS, SEPARATION, SPEED_STEP, TICK
from clearway.air.geometry import distance_squared
from clearway.air.rules import (
    action_for,
    give_clearance,
    in_play,
    legal_clearances,
    lost_separation,
    met,
    move,
    run_timer,
)
from clearway.air.state import AIRCRAFT
from clearway.core.compile import Array, Record, kernel, rule

# The board's order as one number. Each price outweighs all that the later ones can add up to.
MID_AIR_PRICE, CONGESTION_PRICE, MISS_PRICE, CLEARANCE_PRICE, TOUCH_PRICE = 1e14, 1e10, 1e7, 64.0, 1.0
NONE = -1  # no clearance


class Workspace(NamedTuple):
    """A state is a level, a timer, and whether and which way that timer is a speed pulse's."""

    aircraft: Array  # [2, state]: before and after the step in hand; the last is a spare
    costs: Array  # [2, state]
    spent: Array  # [2, state]: clearances
    came_from: Array  # [step, state, (state, clearance)]
    nearby: Array

    @classmethod
    def of(cls, n_flights: int, max_steps: int, hold: int) -> "Workspace":
        states = N_LEVELS * 3 * (2 * hold + 1)
        return cls(
            np.zeros((2, states + 1), AIRCRAFT),
            np.zeros((2, states)),
            np.zeros((2, states), np.int64),
            np.zeros((max_steps, states, 2), np.int16),
            np.zeros(n_flights, np.int64),
        )


@kernel
def replan(
    settings: Array,
    tracks: Array,
    plan: Array,
    i: int,
    prices: Array,
    congestion_price: float,
    work: tuple[Array, ...],
) -> None:
    """Give aircraft i its cheapest clearances in `plan`, and fly them into `tracks[i]`.

    `prices[step, clearance]` may be infinite. `tracks[aircraft, steps flown]` holds records.
    """
    aircraft, costs, spent, came_from, nearby = work
    hold, allowance = settings[0].hold_steps, settings[0].max_clearances - 1
    for step in range(len(plan)):
        plan[step] *= (plan[step] - 1) // N_CLEARANCES != i
        allowance -= plan[step] != 0
    for state in range(costs.shape[1]):
        costs[0, state] = math.inf
    first = _state_of(tracks[i, 0])
    aircraft[0, first], costs[0, first], spent[0, first] = tracks[i, 0], 0.0, 0

    for step in range(len(plan)):
        old, new, now = step % 2, 1 - step % 2, step * TICK
        others = nearby[: _list_nearby(tracks, i, step + 1, hold, nearby)]
        for state in range(costs.shape[1]):
            costs[new, state] = math.inf
        for state in range(costs.shape[1]):
            if costs[old, state] == math.inf:
                continue
            legal = legal_clearances(aircraft[old, state], now, hold)
            may_clear = plan[step] == 0 and spent[old, state] < allowance and aircraft[old, state].timer == 0
            for clearance in range(NONE, N_CLEARANCES if may_clear else 0):
                cost = costs[old, state]
                if clearance != NONE:
                    cost += prices[step, clearance] if legal[clearance] else math.inf
                if cost == math.inf:
                    continue
                aircraft[new, -1] = aircraft[old, state]
                trial = aircraft[new, -1]
                _fly_alone(trial, clearance, now, hold)
                reached = _state_of(trial)
                if cost < costs[new, reached]:
                    for j in others:
                        cost += pair_cost(trial, tracks[j, step + 1], congestion_price)
                if cost < costs[new, reached]:
                    aircraft[new, reached], costs[new, reached] = trial, cost
                    spent[new, reached] = spent[old, state] + (clearance != NONE)
                    came_from[step, reached, 0], came_from[step, reached, 1] = state, clearance

    last, best, lowest = len(plan) % 2, first, math.inf
    for state in range(costs.shape[1]):
        cost = costs[last, state] + own_cost(aircraft[last, state], hold)
        if cost < lowest:
            best, lowest = state, cost
    for step in range(len(plan) - 1, -1, -1):
        best, clearance = came_from[step, best, 0], came_from[step, best, 1]
        if clearance != NONE:
            plan[step] = action_for(i, clearance)
    _fly_track(tracks[i], plan, i, hold)


@kernel
def fly_tracks(settings: Array, tracks: Array, plan: Array, chosen: Array) -> None:
    """Fly the chosen aircraft from `tracks[:, 0]`, under a plan that is legal."""
    for i in chosen:
        _fly_track(tracks[i], plan, i, settings[0].hold_steps)


@kernel
def price_plan(settings: Array, tracks: Array, blame: Array) -> float:
    """The cost of the tracks in the board's order. `blame` gets the part that each aircraft has a hand in."""
    total = 0.0
    for i in range(len(tracks)):
        blame[i] = (
            own_cost(tracks[i, -1], settings[0].hold_steps) + CLEARANCE_PRICE * tracks[i, -1].n_clearances
        )
        total += blame[i]
        for j in range(i):
            cost = 0.0
            for step in range(1, tracks.shape[1]):
                cost += pair_cost(tracks[i, step], tracks[j, step], CONGESTION_PRICE)
            blame[i] += cost
            blame[j] += cost
            total += cost
    return total


@rule
def pair_cost(a: Record, b: Record, congestion_price: float) -> float:
    return congestion_price * lost_separation(a, b) + MID_AIR_PRICE * met(a, b) if in_play(a, b) else 0.0


@rule
def own_cost(aircraft: Record, hold: int) -> float:
    miss = abs(aircraft.dt_exit) / (TICK * hold) + abs(aircraft.level - aircraft.plan_level)
    return float(MISS_PRICE * miss + TOUCH_PRICE * (aircraft.n_clearances > 0))


@rule
def _state_of(aircraft: Record) -> int:
    return int((aircraft.timer * 3 + aircraft.pulse + 1) * N_LEVELS + aircraft.level)


@rule
def _fly_alone(aircraft: Record, clearance: int, now: float, hold: int) -> None:
    aircraft.last_level = aircraft.level
    if clearance != NONE:
        give_clearance(aircraft, clearance, now, hold)
    run_timer(aircraft, now, hold)
    move(aircraft, now)


@rule
def _fly_track(track: Array, plan: Array, i: int, hold: int) -> None:
    for step in range(len(plan)):
        track[step + 1] = track[step]
        clearance = plan[step] - action_for(i, 0)
        _fly_alone(track[step + 1], clearance if 0 <= clearance < N_CLEARANCES else NONE, step * TICK, hold)


@rule
def _list_nearby(tracks: Array, i: int, step: int, hold: int, nearby: Array) -> int:
    """The aircraft that i could meet in a step, even if pulses move it along its track."""
    reach, count = SEPARATION + TICK * (2 * MAX_SPEED + 2 * hold * SPEED_STEP), 0
    for j in range(len(tracks)):
        nearby[count] = j
        count += (
            j != i and tracks[j, step].moved and distance_squared(tracks[i, step], tracks[j, step]) < reach**2
        )
    return count
