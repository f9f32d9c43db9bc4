"""What the flight policy derives from an observation: the outcome of each clearance.

An aircraft's *course* is where it will be, and how high, if it gets no further clearance. For each
aircraft in trouble, a forecast counts the mid-airs and losses of separation on each course that it could
be given, with everyone else on their present ones.
"""

import math

import numpy as np

from clearway.air import observe as seen
from clearway.air.config import (
    LEVEL_SEPARATION,
    MAX_SPEED,
    MID_AIR,
    MIN_SPEED,
    N_CLEARANCES,
    N_LEVELS,
    SEPARATION,
    SPEED_STEP,
    TICK,
)
from clearway.air.geometry import closest_approach
from clearway.air.observe import TRACK, count_flights, mask_offset, read_track
from clearway.air.rules import action_for, effect_of, within_speeds
from clearway.air.status import STATUS_WIDTH, write_status
from clearway.core.compile import Array, Record, kernel, record, rule

COURSE = record(
    *[(name, TRACK[name]) for name in TRACK.names or ()],
    ("next_level", np.int64),  # after this step's clearance
    ("timer", np.int64),  # the step, from now, in which it returns to its plan; 0 for never
    ("plan_speed", np.float64),
    ("repaying_speed", np.float64),  # in the second half of a pulse
    ("repays_at", np.float64),  # seconds from now
    ("on_plan_at", np.float64),
)

# The courses that are tried: each clearance, and then some that take several clearances or a later one.
FAR_LEVELS = (-4, -3, -2, 2, 3, 4)
SHIFTS = (-1, 1)  # along its track, as far as a pulse moves it
_TRIALS = N_CLEARANCES + len(FAR_LEVELS) + len(SHIFTS)
SOON = 8  # the steps until a mid-air that are told apart one by one

# An aircraft's features: these for each trial, then its present course, then its status.
MORE_MID_AIRS, MORE_LOSSES, _SAFE, _URGENCY, PER_TRIAL = range(5)
MID_AIRS, LOSSES, _LOSS_NEARNESS, _MID_AIR_STEP = range(_TRIALS * PER_TRIAL, _TRIALS * PER_TRIAL + 4)
IN_PLAY = _MID_AIR_STEP + SOON + 1  # 1 for an aircraft that is heading for a conflict, or needs to resume
WIDTH = IN_PLAY + STATUS_WIDTH
MID_AIR_UNIT, LOSS_UNIT = 2, 8  # counts are divided by these


def forecast_features(observation: Array, max_steps: int, hold: int) -> Array:
    """[episode, aircraft, WIDTH]; all zero for an aircraft that is not in play."""
    n = count_flights(observation.shape[-1])
    features = np.zeros((len(observation), n, WIDTH), np.float32)
    courses = np.zeros(n + 1, COURSE)  # the last is the trial's
    _fill(observation, max_steps, hold, courses, np.empty(n, np.int64), features)
    return features


@kernel
def _fill(
    observations: Array, max_steps: int, hold: int, courses: Array, nearby: Array, features: Array
) -> None:
    n = len(nearby)
    for b in range(len(observations)):
        observation = observations[b]
        time_left = TICK * round(max_steps * (1 - observation[mask_offset(n) - 2]) / 2)
        budget = (observation[mask_offset(n) - 1] + 1) / 2
        for i in range(n):
            _read_course(observation[seen.N_FEATS * i :], hold, courses[i])
        for i in range(n):
            own, out = courses[i], features[b, i]
            if own.to_exit <= 0:
                continue
            others = nearby[: _list_nearby(courses, i, hold, nearby)]
            present = _forecast(own, courses, others, time_left)
            mid_airs, losses, first_mid_air, first_loss = present
            if not (mid_airs or losses or (own.level != own.plan_level and own.timer == 0)):
                continue
            lateness = observation[seen.N_FEATS * i + seen.DT_EXIT]
            write_status(own, own.timer, lateness, time_left, budget, out[IN_PLAY:])
            out[IN_PLAY], out[MID_AIRS], out[LOSSES] = 1.0, mid_airs / MID_AIR_UNIT, losses / LOSS_UNIT
            out[_LOSS_NEARNESS] = _nearness(first_loss)
            if mid_airs:
                out[_MID_AIR_STEP + min(int(first_mid_air / TICK), SOON)] = 1.0
            legal = observation[mask_offset(n) + action_for(i, 0) :]
            for trial in range(_TRIALS if own.timer == 0 else 0):
                courses[n] = own
                if _try(courses[n], trial, legal, hold):
                    changed = _forecast(courses[n], courses, others, time_left)
                    _write_trial(present, changed, out[trial * PER_TRIAL :])


@rule
def _write_trial(
    present: tuple[int, int, float, float], changed: tuple[int, int, float, float], out: Array
) -> None:
    mid_airs, losses, first_mid_air, _ = changed
    present_mid_airs, present_losses, _, _ = present
    out[MORE_MID_AIRS] = (mid_airs - present_mid_airs) / MID_AIR_UNIT
    out[MORE_LOSSES] = (losses - present_losses) / LOSS_UNIT
    out[_SAFE] = mid_airs == 0
    out[_URGENCY] = _nearness(first_mid_air) ** 2


@rule
def _nearness(time: float) -> float:
    """1 within this step, and falling to 0 for never."""
    return 2 / (1 + max(time / TICK, 1.0))


@rule
def _read_course(features: Array, hold: int, course: Record) -> None:
    read_track(features, course)
    course.next_level, course.timer = course.level, round((features[seen.HOLD_LEFT] + 1) * hold)
    course.plan_speed = course.repaying_speed = course.speed
    course.repays_at = course.on_plan_at = 0.0
    if course.timer > 0 and features[seen.DT_EXIT] != 0:  # a pulse: it is early while fast, late while slow
        excess = -math.copysign(SPEED_STEP, features[seen.DT_EXIT])
        course.plan_speed = within_speeds(course.speed - excess)
        _schedule_pulse(course, hold)


@rule
def _schedule_pulse(course: Record, hold: int) -> None:
    if course.timer > hold:  # in its first half
        course.repaying_speed = within_speeds(2 * course.plan_speed - course.speed)
        course.repays_at = TICK * (course.timer - hold - 1)
    course.on_plan_at = TICK * (course.timer - 1)


@rule
def _try(course: Record, trial: int, legal: Array, hold: int) -> bool:
    """Change a course that has no timer into a trial's. False if the aircraft cannot fly that."""
    if trial < N_CLEARANCES:
        course.next_level, course.timer, pulse = effect_of(course, trial, hold)
        if pulse:
            course.speed += pulse * SPEED_STEP
            _schedule_pulse(course, hold)
        return bool(legal[trial])
    trial -= N_CLEARANCES
    if trial < len(FAR_LEVELS):
        course.level = course.next_level = course.level + FAR_LEVELS[trial]
        return bool(0 <= course.level < N_LEVELS)
    way = SHIFTS[trial - len(FAR_LEVELS)]
    course.x += course.east * way * pulse_reach(hold)
    course.y += course.north * way * pulse_reach(hold)
    return bool(MIN_SPEED - 1 < course.speed + way * SPEED_STEP < MAX_SPEED + 1)


@rule
def pulse_reach(hold: int) -> float:
    """The metres that an aircraft gains or loses in the first half of a pulse."""
    return SPEED_STEP * TICK * hold


@rule
def _list_nearby(courses: Array, i: int, hold: int, nearby: Array) -> int:
    """List the aircraft that i could come near, even if both fly pulses, and return their number."""
    own, count = courses[i], 0
    for j in range(len(nearby)):
        other = courses[j]
        if j != i and other.to_exit > 0:
            closest = closest_approach(own, other, 0.0, min(own.to_exit, other.to_exit) + TICK)[1]
            if closest < (SEPARATION + 2 * pulse_reach(hold)) ** 2 or own.on_plan_at or other.on_plan_at:
                nearby[count] = j
                count += 1
    return count


@rule
def _forecast(own: Record, courses: Array, others: Array, time_left: float) -> tuple[int, int, float, float]:
    """A course's mid-airs and steps in loss of separation, and the seconds until the first of each."""
    mid_airs, losses, first_mid_air, first_loss = 0, 0, math.inf, math.inf
    lowest, highest = _levels_flown(own)
    for j in others:
        low, high = _levels_flown(courses[j])
        if low - highest < LEVEL_SEPARATION and lowest - high < LEVEL_SEPARATION:
            steps, mid_air, loss = _encounter(own, courses[j], time_left)
            mid_airs, losses = mid_airs + (mid_air < math.inf), losses + steps
            first_mid_air, first_loss = min(first_mid_air, mid_air), min(first_loss, loss)
    return mid_airs, losses, first_mid_air, first_loss


@rule
def _levels_flown(course: Record) -> tuple[int, int]:
    last = course.plan_level if course.timer else course.next_level
    return min(course.level, course.next_level, last), max(course.level, course.next_level, last)


@rule
def _encounter(a: Record, b: Record, time_left: float) -> tuple[int, float, float]:
    """A pair's steps in loss of separation, and the seconds until its mid-air and its first loss."""
    window = TICK * math.ceil(min(a.to_exit, b.to_exit, time_left) / TICK - 1e-4)
    x, y = a.x - b.x, a.y - b.y
    losses, mid_air, first_loss, start = 0, math.inf, math.inf, 0.0
    while start < window:  # over each stretch in which both keep their speeds
        (speed_a, end_a), (speed_b, end_b) = _speed_from(a, start), _speed_from(b, start)
        end = min(end_a, end_b, window)
        vx, vy = a.east * speed_a - b.east * speed_b, a.north * speed_a - b.north * speed_b

        enters, leaves = _within(x, y, vx, vy, SEPARATION, end - start)
        for step in range(max(math.ceil(enters / TICK), 1), math.floor(leaves / TICK) + 1):
            time = start + step * TICK
            if abs(_level_at(a, time) - _level_at(b, time)) < LEVEL_SEPARATION:
                losses, first_loss = losses + 1, min(first_loss, time)

        enters, leaves = _within(x, y, vx, vy, MID_AIR, end - start)
        if enters <= leaves:
            before = _level_at(a, start + enters) - _level_at(b, start + enters)
            after = _level_at(a, start + leaves) - _level_at(b, start + leaves)
            if min(before, after) < 1 and max(before, after) > -1:
                mid_air = min(mid_air, start + enters)

        x, y, start = x + vx * (end - start), y + vy * (end - start), end
    return losses, mid_air, first_loss


@rule
def _speed_from(course: Record, time: float) -> tuple[float, float]:
    """Its speed from this time on, and when that next changes."""
    if time < course.repays_at:
        return course.speed, course.repays_at
    if time < course.on_plan_at:
        return course.repaying_speed, course.on_plan_at
    return course.plan_speed, math.inf


@rule
def _within(x: float, y: float, vx: float, vy: float, radius: float, duration: float) -> tuple[float, float]:
    """The part of `duration` that a moving point spends within `radius` of the origin; (1, 0) for none."""
    closing = vx * vx + vy * vy + 1e-9
    nearest = -(x * vx + y * vy) / closing
    room = radius**2 - (x + vx * nearest) ** 2 - (y + vy * nearest) ** 2
    if room < 0:
        return 1.0, 0.0
    half = math.sqrt(room / closing)
    return max(nearest - half, 0.0), min(nearest + half, duration)


@rule
def _level_at(course: Record, time: float) -> float:
    """Levels change linearly over a step."""
    steps = time / TICK
    level = course.level + (course.next_level - course.level) * min(steps, 1.0)
    if course.timer:
        level += (course.plan_level - course.next_level) * min(max(steps - course.timer + 1, 0.0), 1.0)
    return float(level)
