"""What each clearance would lead to, worked out from the observation.

`rule-based` calls this with NumPy, and the neural network with PyTorch, as `xp`. So it keeps to the functions
that the two libraries share. Arrays are [aircraft, clearance, neighbour], with 1 for an unused axis.
"""

from types import ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from clearway.core.compile import Array
from clearway.sector.config import (
    FIRST_TURN,
    HANDED_OFF_AT,
    LOOKAHEAD,
    PILOT_DELAY,
    SEPARATION,
    SLOWER,
    TURNS,
    VERTICAL_SEPARATION,
    Clearance,
)
from clearway.sector.observe import parts

Values = Any  # an array or a tensor
Pair = tuple[Values, Values]
_MARGIN = 0.5  # NM over the separation, for what the prediction leaves out
_HEIGHT_MARGIN = 10.0  # s either side of the time for which two are not vertically clear
_SETTLED = 15.0  # s, before which a turn or a change of speed has made no difference
_URGENT = 50.0  # s to a conflict at which it counts half as much as one that has begun
_IN_THE_WAY = 8.5  # NM, within which a neighbour must pass before an aircraft can turn back to its exit
_PARTS = parts()
_TURNS = np.zeros((1, len(Clearance), 1), np.float32)
_TURNS[0, FIRST_TURN:SLOWER, 0] = np.radians(TURNS)
_FIRST_EFFECTS = np.where(np.arange(len(Clearance)) < Clearance.CLIMB, _SETTLED, 0).astype(np.float32)[
    :, None
]


class Outlook(NamedTuple):
    """Each is [aircraft, clearance], for an aircraft that is given a clearance and then no other."""

    risk: Values
    """The sum over its conflicts within five minutes. One that is deep and has begun counts about 1."""
    conflict_in: Values
    """The seconds to the first of them, or five minutes."""
    closest: Values
    """Its least distance in that time from one that it is not vertically clear of, up to 20 NM."""
    off_course: Values
    """One less the cosine of the angle between its track and the way to its exit."""
    passes_at: Values
    """The NM from its exit at which it would pass."""
    slant: Values
    """The tangent of its angle to its route, if it is sent direct to its exit a minute later.
    One that comes in too far from the side is abeam its exit before it is near."""
    misses_by: Values
    """The NM from its exit at which it would leave, if it turns back once its near neighbours have passed."""
    is_direct: Values
    mach_steps: Values
    levels_off: Values
    """Between its cleared level and its exit level."""
    time_to_spare: Values
    """The seconds that it could wait at its cleared level, and still reach its exit level."""


def read(observation: Values) -> SimpleNamespace:
    """The values of some rows of an observation, by name."""
    return SimpleNamespace(**{name: observation[:, None, part] for name, part in _PARTS.items()})


def look_ahead(xp: ModuleType, seen: SimpleNamespace) -> Outlook:
    to_go = xp.clip(xp.sqrt(seen.exit_ahead**2 + seen.exit_right**2), 0.1, None)
    to_exit = seen.exit_ahead / to_go, seen.exit_right / to_go
    is_sent_direct, is_turned = _is(xp, Clearance.DIRECT), xp.asarray(np.sign(abs(_TURNS)))
    ahead = xp.asarray(np.cos(_TURNS)) + is_sent_direct * (to_exit[0] - 1)
    right = xp.asarray(np.sin(_TURNS)) + is_sent_direct * to_exit[1]
    faster = _is(xp, Clearance.FASTER) - _is(xp, Clearance.SLOWER)
    speed = _ground_speed(xp, seen, ahead, right, seen.cleared_airspeed + faster * seen.knots_per_step)
    leaves_in = (to_go - HANDED_OFF_AT) / speed * 3600
    levels = xp.concatenate([seen.cleared_above, seen.next_above, seen.next_below, seen.exit_above], 1)
    level_from, level_until = (_by_clearance(xp, each) for each in _times_on_one_level(xp, seen, levels))
    others_leave_in = xp.where(seen.neighbour_leaves_in > 0, seen.neighbour_leaves_in + _SETTLED, 0.0)
    until = xp.minimum(level_until, xp.minimum(leaves_in + _SETTLED, others_leave_in))
    times = xp.maximum(level_from, xp.asarray(_FIRST_EFFECTS)), until
    velocity = ahead * speed, right * speed
    closest, closest_in, starts_in = _closest(xp, seen, velocity, times, SEPARATION + _MARGIN)
    depth = xp.clip(1 - (closest - SEPARATION) / _MARGIN, 0, 1) * (1 - xp.clip(closest, 0.0, SEPARATION) / 15)
    held_for = xp.amax(closest_in * xp.clip(_IN_THE_WAY - closest, 0, 1), -1)[..., None] + _SETTLED
    level = _by_clearance(xp, levels)
    to_change = (abs(level) + abs(seen.exit_above - level)) / xp.clip(seen.climb_rate, 1, None) * 60
    beside = abs(ahead * to_exit[1] - right * to_exit[0]) * to_go
    alignment = ahead * to_exit[0] + right * to_exit[1]
    return Outlook(
        risk=(depth / (1 + (starts_in / _URGENT) ** 2)).sum(-1),
        conflict_in=xp.amin(xp.where(depth > 0, starts_in, LOOKAHEAD), -1),
        closest=xp.amin(closest, -1),
        off_course=(1 - alignment)[..., 0],
        passes_at=xp.where(alignment > 0, beside, to_go)[..., 0],
        slant=_slant(xp, seen, (ahead, right), xp.minimum(speed / 60, to_go / 2))[..., 0],
        misses_by=_misses_by(xp, seen, (ahead, right), speed / 3600, held_for)[..., 0],
        is_direct=xp.clip(seen.is_direct * (1 - is_turned) + is_sent_direct, 0, 1)[..., 0],
        mach_steps=(seen.mach_steps + faster)[..., 0],
        levels_off=abs(seen.exit_above - level)[..., 0] / 1000,
        time_to_spare=(leaves_in - to_change)[..., 0],
    )


def encounters(seen: SimpleNamespace, on_any_level: bool = False) -> tuple[Array, Array]:
    """[aircraft, neighbour], with no clearance: how near each comes, and how soon it is within 5 NM."""
    speed = _ground_speed(np, seen, 1.0, 0.0, seen.cleared_airspeed)
    begins, ends = _times_on_one_level(np, seen, seen.cleared_above)
    if on_any_level:
        begins, ends = 0.0, LOOKAHEAD
    leaves_in = np.minimum(
        np.hypot(seen.exit_ahead, seen.exit_right) / speed * 3600, seen.neighbour_leaves_in
    )
    closest, _, seconds = _closest(np, seen, (speed, 0.0), (begins, np.minimum(ends, leaves_in)), SEPARATION)
    return closest[:, 0], seconds[:, 0]


def _slant(xp: ModuleType, seen: SimpleNamespace, track: Pair, miles: Values) -> Values:
    """After some miles on a track."""
    ahead, right = seen.exit_ahead - track[0] * miles, seen.exit_right - track[1] * miles
    along = ahead * seen.route_ahead + right * seen.route_right
    across = ahead * seen.route_right - right * seen.route_ahead
    return xp.clip(abs(across) / xp.clip(along, HANDED_OFF_AT, None), 0, 3)


def _misses_by(xp: ModuleType, seen: SimpleNamespace, track: Pair, speed: Values, seconds: Values) -> Values:
    """After some seconds on a track, and then its tightest turn towards its exit. The speed is in NM/s."""
    along = seen.exit_ahead * seen.route_ahead + seen.exit_right * seen.route_right - HANDED_OFF_AT
    across = seen.exit_ahead * seen.route_right - seen.exit_right * seen.route_ahead
    onward = xp.clip(track[0] * seen.route_ahead + track[1] * seen.route_right, 0.2, None)
    drift = (track[0] * seen.route_right - track[1] * seen.route_ahead) / onward
    radius = speed / xp.clip(seen.turn_rate * (np.pi / 180), 1e-3, None)
    turning_for = xp.clip(along - speed * seconds * onward, 0, None)
    return xp.clip(abs(across - drift * along) - turning_for**2 / (2 * radius), 0, None)


def _is(xp: ModuleType, clearance: Clearance) -> Values:
    return xp.asarray(np.eye(len(Clearance), dtype=np.float32)[None, :, clearance, None])


def _by_clearance(xp: ModuleType, by_level: Values) -> Values:
    """From values for its cleared level, and then for each of the three clearances that change that."""
    return xp.concatenate([by_level[:, :1]] * Clearance.CLIMB + [by_level[:, 1:]], 1)


def _ground_speed(
    xp: ModuleType, seen: SimpleNamespace, ahead: Values, right: Values, knots: Values
) -> Values:
    across = seen.wind_right * ahead - seen.wind_ahead * right
    return seen.wind_ahead * ahead + seen.wind_right * right + xp.sqrt(xp.clip(knots**2 - across**2, 1, None))


def _times_on_one_level(xp: ModuleType, seen: SimpleNamespace, levels: Values) -> tuple[Values, Values]:
    """The first and the last time at which it is not vertically clear of each neighbour, on each level.

    The gap changes steadily until one of the two levels off, then until the other does, and then stays.
    """
    to_change = seen.neighbour_cleared_above - seen.neighbour_above
    own_time = abs(levels) / xp.clip(seen.climb_rate, 1, None) * 60 + 1e-3
    other_time = abs(to_change) / xp.clip(seen.neighbour_climb_rate, 1, None) * 60 + 1e-3
    first, second = xp.minimum(own_time, other_time), xp.maximum(own_time, other_time)
    gap_at_first = seen.neighbour_above + to_change * first / other_time - levels * first / own_time
    last_gap = seen.neighbour_cleared_above - levels
    spells = [
        _spell(xp, 0.0, first, seen.neighbour_above, gap_at_first),
        _spell(xp, first, second, gap_at_first, last_gap),
    ]
    stays = abs(last_gap) < VERTICAL_SEPARATION
    starts = xp.minimum(xp.minimum(spells[0][0], spells[1][0]), xp.where(stays, second, 2 * LOOKAHEAD))
    ends = xp.where(stays, LOOKAHEAD, xp.maximum(spells[0][1], spells[1][1]))
    starts, ends = starts - _HEIGHT_MARGIN, ends + _HEIGHT_MARGIN + PILOT_DELAY
    return xp.clip(starts, 0, None), xp.clip(ends, 0.0, LOOKAHEAD)


def _spell(xp: ModuleType, begins: Values, ends: Values, first_gap: Values, last_gap: Values) -> Values:
    """When a gap that changes steadily is too small: from, and until. If never, the first is the later."""
    change = last_gap - first_gap
    change = xp.where(abs(change) < 1e-2, 1e-2, change)
    middle, half = -first_gap / change, VERTICAL_SEPARATION / abs(change)
    first, last = xp.clip(middle - half, 0, 1), xp.clip(middle + half, 0, 1)
    return (
        xp.where(first < last, begins + (ends - begins) * first, 2 * LOOKAHEAD),
        xp.where(first < last, begins + (ends - begins) * last, -LOOKAHEAD),
    )


def _closest(
    xp: ModuleType, seen: SimpleNamespace, velocity: Pair, times: Pair, radius: float
) -> tuple[Values, Values, Values]:
    """Between two times, at a new velocity: the least distance, its time, and the first within a radius."""
    (ahead, right), (begins, ends) = velocity, times
    lag_ahead, lag_right = seen.speed_ahead - ahead, seen.speed_right - right
    radians = xp.sqrt(lag_ahead**2 + lag_right**2) / xp.clip(seen.cleared_airspeed, 1, None)
    half_way = (PILOT_DELAY + radians * (90 / np.pi) / xp.clip(seen.turn_rate, 0.1, None)) / 3600
    x, y = seen.neighbour_ahead - lag_ahead * half_way, seen.neighbour_right - lag_right * half_way
    vx, vy = (seen.neighbour_speed_ahead - ahead) / 3600, (seen.neighbour_speed_right - right) / 3600
    closing = vx**2 + vy**2 + 1e-9
    closest_in = -(x * vx + y * vy) / closing
    miss_squared = (x * vy - y * vx) ** 2 / closing
    wait = xp.minimum(xp.maximum(closest_in, begins), ends) - closest_in
    closest = xp.where(begins < ends, xp.clip(xp.sqrt(miss_squared + closing * wait**2), 0, 20), 20.0)
    inside_for = xp.sqrt(xp.clip(radius**2 - miss_squared, 0, None) / closing)
    return closest, closest_in + wait, xp.maximum(closest_in - inside_for, begins)
