"""The observation of `flight4d`: features per aircraft, the clock and the budget, then the mask."""

import math

import numpy as np

from clearway.air.config import IDLE, MAX_SPEED, MIN_SPEED, N_CLEARANCES, N_LEVELS, SECTOR, TICK
from clearway.air.geometry import to_boundary
from clearway.air.rules import action_for, legal_clearances
from clearway.core.compile import Array, Record, record, rule
from clearway.core.errors import InputError

N_FEATS, N_GLOBALS = 13, 2
(X, Y, ALT, VEL, SIN_HDG, COS_HDG, DT_EXIT, D_ALT, N_CLEARED, HOLD_LEFT, SEVERITY, T_CONFLICT, ACTIVE) = (
    range(N_FEATS)
)

# The features that take only a few values are looked up.
_ALT = np.linspace(-1, 1, N_LEVELS, dtype=np.float32)
_D_ALT = np.tanh(np.arange(1 - N_LEVELS, N_LEVELS) / 2).astype(np.float32)  # by levels off plan, from -9
_N_CLEARED = np.linspace(-1, 1, 7, dtype=np.float32)

# What can be read from the observation about each aircraft, in metres, seconds and levels.
TRACK = record(
    *[(name, np.float64) for name in ("x", "y", "east", "north", "speed", "to_exit")],
    *[(name, np.int64) for name in ("level", "plan_level")],
)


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
    now, index = episode.step * TICK, np.uint32  # unsigned indices are not checked for wrapping
    mask[IDLE] = True
    for i in range(len(fleet)):
        _write_features(fleet[i], hold, time_left, observation, index(N_FEATS * i))
        legal = legal_clearances(fleet[i], now, hold)
        for clearance in range(N_CLEARANCES):
            mask[index(action_for(i, clearance))] = legal[clearance]
    copy = observation[offset:]
    for action in range(len(mask)):
        copy[action] = mask[action]
    observation[offset - 2] = 2 * episode.step / settings.max_steps - 1
    observation[offset - 1] = 1 - 2 * episode.clearances / settings.max_clearances


@rule
def _write_features(aircraft: Record, hold: int, time_left: float, out: Array, at: np.uint32) -> None:
    out[at + X] = min(max(aircraft.x * (1 / SECTOR), -1.0), 1.0)
    out[at + Y] = min(max(aircraft.y * (1 / SECTOR), -1.0), 1.0)
    out[at + ALT] = _ALT[np.uint8(aircraft.level)]
    out[at + VEL] = (aircraft.speed - MIN_SPEED) * (2 / (MAX_SPEED - MIN_SPEED)) - 1
    out[at + SIN_HDG] = aircraft.east
    out[at + COS_HDG] = aircraft.north
    out[at + DT_EXIT] = aircraft.lateness
    out[at + D_ALT] = _D_ALT[np.uint8(aircraft.level - aircraft.plan_level + N_LEVELS - 1)]
    out[at + N_CLEARED] = _N_CLEARED[np.uint8(min(aircraft.n_clearances, 6))]
    out[at + HOLD_LEFT] = np.float32(aircraft.timer) / np.float32(hold) - np.float32(1)
    out[at + SEVERITY] = 2 * aircraft.severity - 1
    out[at + T_CONFLICT] = 1 - (aircraft.severity > 0) * 2 * time_left / (aircraft.t_cpa + time_left)
    out[at + ACTIVE] = aircraft.active


@rule
def read_track(features: Array, track: Record) -> None:
    """From one aircraft's features. `to_exit` is 0 once it has been handed off."""
    track.x, track.y = features[X] * SECTOR, features[Y] * SECTOR
    track.east, track.north = features[SIN_HDG], features[COS_HDG]
    track.speed = MIN_SPEED + (features[VEL] + 1) / 2 * (MAX_SPEED - MIN_SPEED)
    track.level = round((features[ALT] + 1) / 2 * (N_LEVELS - 1))
    track.plan_level = track.level - round(2 * math.atanh(features[D_ALT]))
    to_go = to_boundary(track.x, track.y, track.east, track.north)
    track.to_exit = to_go / track.speed if features[ACTIVE] else 0.0
