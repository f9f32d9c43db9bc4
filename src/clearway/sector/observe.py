"""Each aircraft's observation: itself, the neighbours that most threaten it, and its mask.

Distances are in NM, heights in feet, speeds in knots, rates of climb in feet a minute and times in seconds.
*Ahead* and *right* are along and across the track that the aircraft is cleared to fly.
"""

import math

import numpy as np
from numpy import float32 as f32

from clearway.core.compile import Array, Record, rule
from clearway.sector.clearances import level_above, level_below, write_mask
from clearway.sector.config import LOOKAHEAD, MACH_STEP, NEIGHBOURS, SEPARATION, Clearance
from clearway.sector.flying import airspeed_at, cleared_track, drawn, ground_speed, wind_of
from clearway.sector.geometry import Pair, direction, length, seen_along
from clearway.sector.state import FLYING, Sky, list_flying

OWN = (
    *("is_flying", "x", "y", "ahead_x", "ahead_y", "altitude", "climb"),
    *("speed_ahead", "speed_right", "cleared_airspeed", "wind_ahead", "wind_right"),
    *("is_direct", "exit_ahead", "exit_right", "route_ahead", "route_right", "mach_steps", "knots_per_step"),
    *("cleared_above", "exit_above", "next_above", "next_below", "turn_rate", "climb_rate"),
)
NEIGHBOUR = (
    *("row", "ahead", "right", "speed_ahead", "speed_right"),
    *("above", "cleared_above", "climb_rate", "leaves_in"),
)
N_OWN, _N_VALUES, N_ACTIONS = len(OWN), len(NEIGHBOUR), len(Clearance)
MASK_OFFSET = N_OWN + NEIGHBOURS * len(NEIGHBOUR)
LENGTH = MASK_OFFSET + N_ACTIONS
LARGEST = 1e5

# The columns of `sky.radar`. A place and a velocity there are those of the line that an aircraft is turning
# on to, so that they predict where it will be.
_X, _Y, _VX, _VY, _ALTITUDE, _CLEARED, _CLIMB_RATE, _LEAVES_IN, _LOW, _HIGH, _AHEAD_X, _AHEAD_Y = range(12)
_PLACE_BITS = 10  # a rank is a threat and a place in `sky.rows`, so that ties go to the lower row
_NOBODY = np.int32(2**31 - 1)
_SOONEST = 60.0  # s, added to the time of a closest approach
_NM_PER_FOOT = 0.004  # what height beyond an aircraft's own levels counts for, against distance


@rule
def write_observations(sky: Sky, episode: Record, observation: Array, masks: Array) -> None:
    count = list_flying(sky)
    for row in range(len(sky.fleet)):
        if sky.fleet[row].stage != FLYING:
            _write_empty(observation[row], masks[row])
    for k in range(count):
        row = sky.rows[k]
        _write_own(sky, wind_of(episode), k, observation[row], masks[row])
    _rank_threats(sky, np.uint32(count))
    for k in range(count):
        _write_neighbours(sky, k, min(count - 1, NEIGHBOURS), observation[sky.rows[k]][N_OWN:])


@rule
def _write_empty(out: Array, mask: Array) -> None:
    for k in range(np.uint32(LENGTH)):
        out[k] = 0.0
    for action in range(N_ACTIONS):
        mask[action] = action == 0
    out[MASK_OFFSET] = 1.0


@rule
def _write_own(sky: Sky, wind: Pair, k: int, out: Array, mask: Array) -> None:
    """In the order of `OWN`. It also fills the aircraft's place on `sky.radar`."""
    own, radar = sky.fleet[sky.rows[k]], sky.radar
    track, airspeed = cleared_track(own), airspeed_at(own, own.mach_steps)
    speed, on_radar = ground_speed(track, airspeed, wind), drawn(sky.rules, own, track[0], track[1])
    ahead = direction(on_radar[0], on_radar[1])
    velocity = seen_along(track, own.ground_east, own.ground_north)
    way_out = seen_along(ahead, own.exit_x - own.x, own.exit_y - own.y)
    route = seen_along(ahead, own.route_x, own.route_y)
    wind_along, turn_rate = seen_along(track, wind[0], wind[1]), own.turn_acceleration / own.airspeed
    per_step = airspeed / (own.filed_mach + MACH_STEP * own.mach_steps) * MACH_STEP
    values = (
        *(1.0, own.x, own.y, ahead[0], ahead[1], own.altitude, own.climb * 60),
        *(
            velocity[0] * 3600,
            velocity[1] * 3600,
            airspeed * 3600,
            wind_along[0] * 3600,
            wind_along[1] * 3600,
        ),
        *(
            1.0 * own.is_direct,
            way_out[0],
            way_out[1],
            route[0],
            route[1],
            float(own.mach_steps),
            per_step * 3600,
        ),
        *(own.cleared_level - own.altitude, own.exit_level - own.altitude),
        *(level_above(own) - own.altitude, level_below(own) - own.altitude),
        *(math.degrees(turn_rate), own.climb_rate * 60),
    )
    for place in range(N_OWN):
        out[place] = values[place]
    write_mask(sky.run, own, direction(way_out[0], way_out[1]), mask)
    for action in range(N_ACTIONS):
        mask[action] &= action == 0 or not sky.rules.steers_itself
        out[MASK_OFFSET + action] = mask[action]
    # A steady turn ends on the same line as a sudden one half-way through it.
    vx, vy = on_radar[0] * speed, on_radar[1] * speed
    half_way = length(own.vx - vx, own.vy - vy) / own.turn_acceleration / 2
    radar[_X, k], radar[_Y, k] = own.x + (own.vx - vx) * half_way, own.y + (own.vy - vy) * half_way
    radar[_VX, k], radar[_VY, k], radar[_AHEAD_X, k], radar[_AHEAD_Y, k] = vx, vy, ahead[0], ahead[1]
    radar[_ALTITUDE, k], radar[_CLEARED, k], radar[_CLIMB_RATE, k] = (
        own.altitude,
        own.cleared_level,
        own.climb_rate,
    )
    radar[_LEAVES_IN, k] = max(own.to_go / speed, 1.0)
    radar[_LOW, k] = min(own.altitude, own.cleared_level, own.exit_level)
    radar[_HIGH, k] = max(own.altitude, own.cleared_level, own.exit_level)


@rule
def _rank_threats(sky: Sky, count: np.uint32) -> None:
    """The threat is greater, the less sideways speed it would take to lose separation.

    Each loop runs over all the aircraft with no branch, so that the processor takes several at once.
    """
    radar, ranks, candidates = sky.radar, sky.ranks, sky.ranks[NEIGHBOURS]
    for place in range(NEIGHBOURS):
        for k in range(count):
            ranks[place, k] = _NOBODY
    for other in range(count):
        x, y, vx, vy = radar[_X, other], radar[_Y, other], radar[_VX, other], radar[_VY, other]
        altitude, cleared = radar[_ALTITUDE, other], radar[_CLEARED, other]
        low, high = min(altitude, cleared), max(altitude, cleared)
        for k in range(count):
            height = max(low - radar[_HIGH, k], radar[_LOW, k] - high, f32(0))
            apart = x - radar[_X, k], y - radar[_Y, k]
            needed = _speed_needed(apart, (vx - radar[_VX, k], vy - radar[_VY, k]), height)
            candidates[k] = np.int32(needed * f32(2**17)) << np.int32(_PLACE_BITS) | np.int32(other)
        candidates[other] = _NOBODY
        for place in range(NEIGHBOURS):
            kept = ranks[place]
            for k in range(count):
                first, second = kept[k], candidates[k]
                kept[k], candidates[k] = min(first, second), max(first, second)


@rule
def _speed_needed(apart: tuple[f32, f32], velocity: tuple[f32, f32], height: f32) -> f32:
    """In NM a second, and at most 15. It is negative for a conflict."""
    (x, y), (vx, vy) = apart, velocity
    closest_in = min(max(-(x * vx + y * vy) / (vx * vx + vy * vy + f32(1e-9)), f32(0)), f32(LOOKAHEAD))
    x, y = x + vx * closest_in, y + vy * closest_in
    room = np.sqrt(x * x + y * y) - f32(SEPARATION) + height * f32(_NM_PER_FOOT)
    return f32(min(room / (closest_in + f32(_SOONEST)), f32(15)))


@rule
def _write_neighbours(sky: Sky, k: int, count: int, out: Array) -> None:
    """In the order of `NEIGHBOUR`, with all the neighbours' values of one kind side by side."""
    radar, own = sky.radar, sky.fleet[sky.rows[k]]
    way, x, y, altitude = (
        (radar[_AHEAD_X, k], radar[_AHEAD_Y, k]),
        f32(own.x),
        f32(own.y),
        radar[_ALTITUDE, k],
    )
    for place in range(count):
        other = np.uint32(sky.ranks[place, k] & (2**_PLACE_BITS - 1))
        where = seen_along(way, radar[_X, other] - x, radar[_Y, other] - y)
        velocity = seen_along(way, radar[_VX, other] * f32(3600), radar[_VY, other] * f32(3600))
        out[place], out[NEIGHBOURS + place], out[2 * NEIGHBOURS + place] = sky.rows[other], where[0], where[1]
        out[3 * NEIGHBOURS + place], out[4 * NEIGHBOURS + place] = velocity
        out[5 * NEIGHBOURS + place] = radar[_ALTITUDE, other] - altitude
        out[6 * NEIGHBOURS + place] = radar[_CLEARED, other] - altitude
        out[7 * NEIGHBOURS + place] = radar[_CLIMB_RATE, other] * f32(60)
        out[8 * NEIGHBOURS + place] = radar[_LEAVES_IN, other]
    for place in range(count, NEIGHBOURS):
        for value in range(_N_VALUES):
            out[value * NEIGHBOURS + place] = 0.0


def parts() -> dict[str, slice]:
    """Where each value is in a row of the observation."""
    own = {name: slice(k, k + 1) for k, name in enumerate(OWN)}
    starts = range(N_OWN, MASK_OFFSET, NEIGHBOURS)
    others = {
        f"neighbour_{name}": slice(k, k + NEIGHBOURS) for name, k in zip(NEIGHBOUR, starts, strict=True)
    }
    return own | others | {"mask": slice(MASK_OFFSET, LENGTH)}
