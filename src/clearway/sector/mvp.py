"""The Modified Voltage Potential method, in which every aircraft steers itself, once a second.

For each conflict, an aircraft changes its velocity just enough to move the closest approach to the edge of
the protected zone, and the changes add up. It resumes its route once it has passed them all. Like BlueSky's
by default, it resolves by heading and speed, looks five minutes ahead and allows a margin of 5%.
"""

import math

from clearway.core.compile import Record, rule
from clearway.sector.config import LOOKAHEAD, MOST_MACH_STEPS, SEPARATION, VERTICAL_SEPARATION
from clearway.sector.flying import airspeed_at, climb_or_descend, fly, fly_as_cleared, ground_speed
from clearway.sector.geometry import Pair, direction, length, times_in_conflict, times_within
from clearway.sector.state import Sky

_ZONE = 1.05 * SEPARATION
_HEAD_ON = 0.005  # NM. A closest approach that is nearer has no side to move to, so both turn the same way
_ALONGSIDE = math.cos(math.radians(30))  # of the angle between tracks that could drift back together


@rule
def speed_limits(aircraft: Record, wind: Pair) -> Pair:
    """The ground speeds, on its present track, of the slowest and the fastest that its pilot would accept."""
    track = direction(aircraft.ground_east, aircraft.ground_north)
    return (
        ground_speed(track, airspeed_at(aircraft, -MOST_MACH_STEPS), wind),
        ground_speed(track, airspeed_at(aircraft, MOST_MACH_STEPS), wind),
    )


@rule
def steer(sky: Sky, count: int, wind: Pair) -> None:
    """Choose the velocity of each of the first `count` of `sky.rows`."""
    for k in range(count):
        own = sky.fleet[sky.rows[k]]
        own.is_resolving, change_x, change_y = False, 0.0, 0.0
        for j in range(count):
            other, pair = sky.fleet[sky.rows[j]], sky.pairs[sky.rows[k], sky.rows[j]]
            if j != k and _are_in_conflict(own, other):
                away = _change_for(own, other)
                change_x, change_y, pair.is_resolving_it = change_x + away[0], change_y + away[1], True
            pair.is_resolving_it = pair.is_resolving_it and not _has_passed(own, other)
            own.is_resolving |= pair.is_resolving_it
        _ask_for(own, change_x, change_y, wind)


@rule
def fly_as_steered(aircraft: Record, wind: Pair, seconds: float) -> None:
    """While it resolves a conflict, it keeps its present rate of climb."""
    if not aircraft.is_resolving:
        fly_as_cleared(aircraft, wind, seconds)
        return
    airspeed = length(aircraft.steered_east - wind[0], aircraft.steered_north - wind[1])
    fly(aircraft, direction(aircraft.steered_east, aircraft.steered_north), airspeed, wind, seconds)
    climb_or_descend(aircraft, abs(aircraft.climb), seconds)


@rule
def _are_in_conflict(own: Record, other: Record) -> bool:
    gap, rise = other.altitude - own.altitude, other.climb - own.climb
    level_from, level_until = times_within(VERTICAL_SEPARATION, gap**2, gap * rise, rise**2)
    if level_from >= LOOKAHEAD or level_until <= 0:
        return False
    near_from, near_until = times_in_conflict(own, other, SEPARATION)
    return max(near_from, level_from, 0.0) < min(near_until, level_until, LOOKAHEAD)


@rule
def _change_for(own: Record, other: Record) -> Pair:
    """In its velocity on the radar. It does the whole job, whatever the other does."""
    x, y, vx, vy = other.x - own.x, other.y - own.y, other.vx - own.vx, other.vy - own.vy
    until_closest = -(x * vx + y * vy) / max(vx * vx + vy * vy, 1e-12)
    miss_x, miss_y = x + vx * until_closest, y + vy * until_closest
    miss, distance = length(miss_x, miss_y), length(x, y)
    side = direction(miss_x, miss_y) if miss > _HEAD_ON else direction(y, -x)
    needed = _ZONE
    if distance > max(_ZONE, miss):  # the new path is a tangent to the zone, and so touches it sooner
        needed /= math.cos(math.asin(_ZONE / distance) - math.asin(miss / distance))
    speed = (needed - miss) / max(abs(until_closest), 1e-3)
    return -side[0] * speed, -side[1] * speed


@rule
def _has_passed(own: Record, other: Record) -> bool:
    x, y = other.x - own.x, other.y - own.y
    own_way, other_way = direction(own.vx, own.vy), direction(other.vx, other.vy)
    is_alongside = own_way[0] * other_way[0] + own_way[1] * other_way[1] > _ALONGSIDE
    is_parting = x * (other.vx - own.vx) + y * (other.vy - own.vy) > 0
    return bool(is_parting and length(x, y) >= (_ZONE if is_alongside else SEPARATION))


@rule
def _ask_for(own: Record, change_x: float, change_y: float, wind: Pair) -> None:
    """The radar's axes differ a little from east and north, so the change is taken along its track."""
    on_radar, track = direction(own.vx, own.vy), direction(own.ground_east, own.ground_north)
    ahead = length(own.ground_east, own.ground_north) + change_x * on_radar[0] + change_y * on_radar[1]
    right = change_x * on_radar[1] - change_y * on_radar[0]
    slowest, fastest = speed_limits(own, wind)
    speed = min(max(length(ahead, right), slowest), fastest)
    way = direction(track[0] * ahead + track[1] * right, track[1] * ahead - track[0] * right)
    own.steered_east, own.steered_north = way[0] * speed, way[1] * speed
