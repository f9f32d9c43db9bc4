"""The rule-based controller: move the most urgent conflict apart, and resume each aircraft once clear."""

import math

import numpy as np

from clearway.air import observe as feature
from clearway.air.config import (
    FL_DEC,
    FL_INC,
    IDLE,
    LEVEL_SEPARATION,
    N_LEVELS,
    RESUME,
    SEPARATION,
    TICK,
)
from clearway.air.geometry import closest_approach
from clearway.air.rules import action_for
from clearway.core.compile import Array, Record, kernel, rule
from clearway.core.errors import InputError

_IMMINENT = 4 * TICK
_TIME_TO_PASS = 3 * TICK  # enter another's level only with this long to leave it again


class Priority4DController:
    """Gives converging aircraft levels two apart in order of urgency, and resumes each once it is clear.

    It sees only the observation and remembers nothing, so one instance serves any number of
    aircraft and episodes.
    """

    batched = True

    def predict(self, observation: Array, deterministic: bool = True) -> tuple[Array, None]:
        """The action for one observation, or for each row of several."""
        rows = np.array(observation, np.float32, order="C", ndmin=2)
        if rows.ndim > 2:
            raise InputError(f"expected an observation or a row of them, not shape {rows.shape}")
        tracks = np.empty(feature.count_flights(rows.shape[-1]), feature.TRACK)
        actions = np.empty(len(rows), np.int64)
        _decide_each(rows, tracks, actions)
        return actions if np.ndim(observation) > 1 else actions[0], None


@rule
def _decide(tracks: Array, legal: Array) -> int:
    # 1. Move an aircraft in conflict one step towards the nearest level where it meets nobody.
    #    First come those about to collide, then the shortest climb, then the soonest conflict.
    action, best = IDLE, (True, N_LEVELS, math.inf)
    for i in range(len(tracks)):
        level = tracks[i].level
        conflict = _first_meeting(tracks, i, level, LEVEL_SEPARATION)
        if conflict == math.inf:
            continue
        climb = _nearest_free_level(tracks, i) - level
        way, move = (1, action_for(i, FL_INC)) if climb > 0 else (-1, action_for(i, FL_DEC))
        priority = (_first_meeting(tracks, i, level, 1) > _IMMINENT, abs(climb), conflict)
        way_is_clear = _first_meeting(tracks, i, level + way, 1) > _TIME_TO_PASS
        if climb and legal[move] and way_is_clear and priority < best:
            action, best = move, priority
    if action != IDLE:
        return action

    # 2. Otherwise resume an aircraft whose way back is clear, the nearest to its exit first.
    soonest = math.inf
    for i in range(len(tracks)):
        if legal[action_for(i, RESUME)] and tracks[i].to_exit < soonest and _may_resume(tracks, i):
            action, soonest = action_for(i, RESUME), tracks[i].to_exit
    return action


@rule
def _meeting(a: Record, b: Record, after: float) -> float:
    """When two tracks come closest, if that is within the separation; otherwise infinity."""
    window = min(a.to_exit, b.to_exit)
    time, closest = closest_approach(a, b, after, window + TICK)
    return time if window > 0 and closest <= SEPARATION**2 else math.inf


@rule
def _first_meeting(tracks: Array, i: int, level: int, within: int) -> float:
    """When, after this step, aircraft i would first meet one fewer than `within` levels from `level`."""
    first = math.inf
    for j in range(len(tracks)):
        if j != i and abs(tracks[j].level - level) < within:
            first = min(first, _meeting(tracks[i], tracks[j], TICK))
    return first


@rule
def _nearest_free_level(tracks: Array, i: int) -> int:
    """The nearest level at which aircraft i meets nobody, or its own if there is none."""
    own = int(tracks[i].level)
    for distance in range(1, N_LEVELS):
        for level in (own + distance, own - distance):
            if 0 <= level < N_LEVELS and _first_meeting(tracks, i, level, LEVEL_SEPARATION) == math.inf:
                return level
    return own


@rule
def _may_resume(tracks: Array, i: int) -> bool:
    """Whether the plan's level is free, and nobody close by is on a level on the way there."""
    own = tracks[i]
    low, high = min(own.level, own.plan_level), max(own.level, own.plan_level)
    for j in range(len(tracks)):
        if j != i and low <= tracks[j].level <= high and _meeting(own, tracks[j], 0.0) <= TICK:
            return False
    return _first_meeting(tracks, i, own.plan_level, LEVEL_SEPARATION) == math.inf


@kernel
def _decide_each(observations: Array, tracks: Array, actions: Array) -> None:
    for b in range(len(observations)):
        for i in range(len(tracks)):
            feature.read_track(observations[b, feature.N_FEATS * i :], tracks[i])
        actions[b] = _decide(tracks, observations[b, feature.mask_offset(len(tracks)) :])
