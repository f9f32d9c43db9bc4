"""The reward of `flight4d`: four named costs, kept as negative terms."""

import math
from typing import Any

import numpy as np

from clearway.air.config import N_LEVELS, TICK
from clearway.air.state import ACTION, CRASH, SAFETY, TIMELINESS
from clearway.core.compile import Array, Record, rule
from clearway.core.hooks import StateView


@rule
def deviation(aircraft: Record, max_steps: int) -> float:
    """How far an aircraft is from its plan, 0..1."""
    late = aircraft.dt_exit * (1 / (TICK * max_steps))
    off_level = (aircraft.level - aircraft.plan_level) * (1 / (N_LEVELS - 1))
    return min(1.0, math.sqrt(late * late + off_level * off_level))


@rule
def crash_cost(settings: Record, step: Any) -> Any:
    return settings.collision_rate * settings.w_safe * (settings.max_steps - step)


@rule
def charge(settings: Record, episode: Record, fleet: Array, severities: float, cleared: bool) -> float:
    """Fill in the terms of the step just flown, and return their sum."""
    deviations = 0.0
    for i in range(len(fleet)):
        deviations += deviation(fleet[i], settings.max_steps)
    terms = episode.terms  # subtracted from zero, so that no cost shows as -0.0
    terms[SAFETY] = 0.0 - settings.w_safe * severities
    terms[TIMELINESS] = 0.0 - settings.w_safe / len(fleet) * deviations
    terms[ACTION] = 0.0 - settings.w_clearance * cleared
    terms[CRASH] = 0.0 - crash_cost(settings, episode.step) * episode.collided
    return float(terms[SAFETY] + terms[TIMELINESS] + terms[ACTION] + terms[CRASH])


def early_endings(state: StateView) -> dict[str, tuple[Array, Array]]:
    unspent = state.settings.max_clearances - state.clearances
    return {
        "a crash": (np.ones_like(unspent), -crash_cost(state.settings, state.step + 1)),
        "spending the budget": (unspent, -state.settings.w_clearance * unspent),
    }
