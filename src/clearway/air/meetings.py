"""What `MeetingsPolicy` derives from an observation: whom each aircraft will meet, when and how high."""

import math

import numpy as np

from clearway.air import observe as seen
from clearway.air.config import LEVEL_SEPARATION, MID_AIR, SEPARATION, TICK
from clearway.air.geometry import closest_approach
from clearway.air.observe import TRACK, count_flights, mask_offset, read_track
from clearway.air.status import STATUS_WIDTH, write_status
from clearway.core.compile import Array, Record, kernel, rule

REACH = 4  # the levels above and below its own that an aircraft looks at
SOON = 6  # the steps that it looks at one by one

# For each of those levels: whether someone there is too close after each of the next steps, then these.
_LATER, _NEARNESS, _COLLISION, _PER_LEVEL = range(SOON, SOON + 4)
# After the levels: the aircraft's own features.
_OWN = (2 * REACH + 1) * _PER_LEVEL
_PLAN_NOW, _PLAN_EVER, _PLAN_NEARNESS, _WAY_BACK, _MEETINGS, _THREATS, _STATUS = range(_OWN, _OWN + 7)
IN_PLAY = _STATUS  # 1 for an aircraft that is off its plan, or will meet another within reach
WIDTH = _STATUS + STATUS_WIDTH


def flight_features(observation: Array, max_steps: int, hold: int) -> Array:
    """[episode, aircraft, WIDTH]; all zero for an aircraft that has been handed off."""
    n = count_flights(observation.shape[-1])
    features = np.zeros((len(observation), n, WIDTH), np.float32)
    _fill(observation, max_steps, hold, np.empty(n, TRACK), np.empty(n, np.int64), features)
    return features


@kernel
def _fill(
    observations: Array, max_steps: int, hold: int, tracks: Array, timers: Array, features: Array
) -> None:
    n = len(tracks)
    for b in range(len(observations)):
        observation = observations[b]
        time_left = TICK * max_steps * (1 - observation[mask_offset(n) - 2]) / 2
        for i in range(n):
            own = observation[seen.N_FEATS * i :]
            read_track(own, tracks[i])
            timers[i] = round((own[seen.HOLD_LEFT] + 1) * hold)
            if tracks[i].to_exit > 0:
                budget = (observation[mask_offset(n) - 1] + 1) / 2
                write_status(
                    tracks[i], timers[i], own[seen.DT_EXIT], time_left, budget, features[b, i, _STATUS:]
                )
        for i in range(n):
            for j in range(i):
                first, last, collision = _meeting(tracks[i], tracks[j], time_left)
                if last >= first or collision:
                    _write_meeting(tracks[i], tracks[j], timers[j], first, last, collision, features[b, i])
                    _write_meeting(tracks[j], tracks[i], timers[i], first, last, collision, features[b, j])


@rule
def _meeting(a: Record, b: Record, time_left: float) -> tuple[int, int, int]:
    """The first and last steps from now that a pair ends too close, and the step of a collision, or 0."""
    window = math.ceil(min(a.to_exit, b.to_exit, time_left) / TICK - 1e-4)
    time, closest = closest_approach(a, b, -math.inf, math.inf)
    if window <= 0 or closest > SEPARATION**2:
        return 1, 0, 0
    closing = math.hypot(a.east * a.speed - b.east * b.speed, a.north * a.speed - b.north * b.speed) + 1e-3
    half = math.sqrt(SEPARATION**2 - closest) / closing
    first, last = max(math.ceil((time - half) / TICK), 1), min(math.floor((time + half) / TICK), window)
    collision, half = 0, math.sqrt(max(MID_AIR**2 - closest, 0.0)) / closing
    if closest <= MID_AIR**2 and time + half > 0 and time - half < window * TICK:
        collision = max(math.ceil((time - half) / TICK), 1)
    return first, last, collision


@rule
def _write_meeting(
    own: Record, other: Record, timer: int, first: int, last: int, collision: int, out: Array
) -> None:
    out[_MEETINGS] += 1 / 3
    for step in range(first, min(last, SOON) + 1):
        _mark(out, _level_at(other, timer, step) - own.level, step - 1, 1.0)
    if last > SOON:
        gap = _level_at(other, timer, max(first, SOON + 1)) - own.level
        _mark(out, gap, _LATER, 0.5 + min(last - first, 10) / 10)
        _mark(out, gap, _NEARNESS, 2 * SOON / max(first, SOON) - 0.5)
    if collision:
        _mark(out, _level_at(other, timer, collision) - own.level, _COLLISION, 4 / (2 + collision))
    for level in (_level_at(other, timer, first), _level_at(other, timer, last)):
        out[_THREATS] += (abs(level - own.level) < LEVEL_SEPARATION) / 4
        if abs(level - own.plan_level) < LEVEL_SEPARATION and last >= first:
            out[_PLAN_EVER] = 1.0
            out[_PLAN_NOW] = max(out[_PLAN_NOW], first == 1)
            out[_PLAN_NEARNESS] = max(out[_PLAN_NEARNESS], 2 / (1 + last))
    if collision == 1 and min(own.level, own.plan_level) <= other.level <= max(own.level, own.plan_level):
        out[_WAY_BACK] = 1.0


@rule
def _level_at(track: Record, timer: int, step: int) -> int:
    return int(track.plan_level if 0 < timer <= step else track.level)


@rule
def _mark(out: Array, gap: int, feature: int, value: float) -> None:
    if abs(gap) <= REACH:
        place = (gap + REACH) * _PER_LEVEL + feature
        out[place], out[IN_PLAY] = max(out[place], value), 1.0
