"""The observation of `flight4d`: features per aircraft, the clock and the budget, then the mask."""

import numpy as np

from clearway.air.config import IDLE, MAX_SPEED, MIN_SPEED, N_CLEARANCES, N_LEVELS, SECTOR, TICK
from clearway.air.rules import action_for, legal_clearances
from clearway.core.compile import Array, Record, rule
from clearway.core.errors import InputError

N_FEATS, N_GLOBALS = 13, 2
(X, Y, ALT, VEL, SIN_HDG, COS_HDG, DT_EXIT, D_ALT, N_CLEARED, HOLD_LEFT, SEVERITY, T_CONFLICT, ACTIVE) = (
    range(N_FEATS)
)

_D_ALT = np.tanh(np.arange(1 - N_LEVELS, N_LEVELS) / 2)  # by levels off plan, from -9


@rule
def mask_offset(n_flights: int) -> int:
    return N_FEATS * n_flights + N_GLOBALS


def observation_length(n_flights: int) -> int:
    return mask_offset(n_flights) + 1 + N_CLEARANCES * n_flights


def count_flights(length: int) -> int:
    """The number of aircraft in an observation of this length."""
    n_flights, rest = divmod(length - observation_length(0), N_FEATS + N_CLEARANCES)
    if rest or n_flights < 1:
        raise InputError(f"a flight4d observation has 20 values per aircraft and 3 more, not {length}")
    return n_flights


@rule
def write_observation(
    settings: Record, episode: Record, fleet: Array, observation: Array, mask: Array
) -> None:
    hold, offset = settings.hold_steps, mask_offset(len(fleet))
    time_left = TICK * max(settings.max_steps - episode.step, 1)
    mask[IDLE] = observation[offset + IDLE] = True
    for i in range(len(fleet)):
        _write_features(fleet[i], hold, time_left, observation[N_FEATS * i :])
        legal = legal_clearances(fleet[i], episode.step * TICK, hold)
        flags, copies = mask[action_for(i, 0) :], observation[offset + action_for(i, 0) :]
        for clearance in range(N_CLEARANCES):
            flags[clearance] = copies[clearance] = legal[clearance]
    observation[offset - 2] = 2 * episode.step / settings.max_steps - 1
    observation[offset - 1] = 1 - 2 * episode.clearances / settings.max_clearances


@rule
def _write_features(aircraft: Record, hold: int, time_left: float, out: Array) -> None:
    out[X] = min(max(aircraft.x * (1 / SECTOR), -1.0), 1.0)
    out[Y] = min(max(aircraft.y * (1 / SECTOR), -1.0), 1.0)
    out[ALT] = aircraft.level * (2 / (N_LEVELS - 1)) - 1
    out[VEL] = (aircraft.speed - MIN_SPEED) * (2 / (MAX_SPEED - MIN_SPEED)) - 1
    out[SIN_HDG] = aircraft.east
    out[COS_HDG] = aircraft.north
    out[DT_EXIT] = aircraft.lateness
    out[D_ALT] = _D_ALT[aircraft.level - aircraft.plan_level + N_LEVELS - 1]
    out[N_CLEARED] = min(aircraft.n_clearances, 6) * (2 / 6) - 1
    out[HOLD_LEFT] = aircraft.timer / hold - 1
    out[SEVERITY] = 2 * aircraft.severity - 1
    out[T_CONFLICT] = 1 - (aircraft.severity > 0) * 2 * time_left / (aircraft.t_cpa + time_left)
    out[ACTIVE] = aircraft.active
