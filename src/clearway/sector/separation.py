"""Finding each loss of separation in a step, at whatever instant it comes."""

import math

import numpy as np

from clearway.core.compile import Array, Record, rule
from clearway.formats.tracks.atmosphere import EARTH_RADIUS
from clearway.sector.config import SEPARATION, VERTICAL_SEPARATION
from clearway.sector.geometry import Vector, dot, mix, times_within
from clearway.sector.state import LOSSES, TRAIL_POINTS, Sky

NEAR = 11.0  # NM. A pair that ends a step further apart cannot have lost separation in it
_HEIGHT = 3  # the altitude's place in a point of a trail


@rule
def mark_trail(aircraft: Record, point: Array) -> None:
    point[0], point[1], point[2] = aircraft.globe_x, aircraft.globe_y, aircraft.globe_z
    point[_HEIGHT] = aircraft.altitude


@rule
def find_losses(sky: Sky, episode: Record, count: int) -> None:
    """Among the first `count` of `sky.rows`. A pair counts once, however long or often it is too close."""
    x, y, low, high = sky.radar[0], sky.radar[1], sky.radar[2], sky.radar[3]
    for k in range(count):
        aircraft, trail = sky.fleet[sky.rows[k]], sky.trails[sky.rows[k]]
        x[k], y[k], aircraft.closest = aircraft.x, aircraft.y, NEAR
        low[k] = min(trail[0, _HEIGHT], trail[1, _HEIGHT], trail[2, _HEIGHT]) - VERTICAL_SEPARATION
        high[k] = max(trail[0, _HEIGHT], trail[1, _HEIGHT], trail[2, _HEIGHT])
    for k in range(np.uint32(count)):
        for other in range(k):
            is_near = (x[k] - x[other]) ** 2 + (y[k] - y[other]) ** 2 < np.float32(NEAR**2)
            if is_near & (low[k] <= high[other]) & (low[other] <= high[k]):
                _judge(sky, episode, sky.rows[other], sky.rows[k])


@rule
def _judge(sky: Sky, episode: Record, first: int, second: int) -> None:
    a, b, closest = sky.fleet[first], sky.fleet[second], NEAR
    for point in range(TRAIL_POINTS - 1):
        closest = min(closest, _closest(sky.trails[first], sky.trails[second], point))
    a.closest, b.closest = min(a.closest, closest), min(b.closest, closest)
    if closest < SEPARATION and not sky.pairs[first, second].has_lost:
        sky.pairs[first, second].has_lost = sky.pairs[second, first].has_lost = True
        episode.losses += 1
        a.aircraft_terms[LOSSES] -= sky.rules.weights[LOSSES]
        b.aircraft_terms[LOSSES] -= sky.rules.weights[LOSSES]


@rule
def _closest(a: Array, b: Array, point: int) -> float:
    """From one point of two trails to the next, while they are not vertically clear. Both move steadily."""
    gap = b[point, _HEIGHT] - a[point, _HEIGHT]
    rise = b[point + 1, _HEIGHT] - a[point + 1, _HEIGHT] - gap
    starts, ends = times_within(VERTICAL_SEPARATION, gap**2, gap * rise, rise**2)
    starts, ends = max(starts, 0.0), min(ends, 1.0)
    if starts > ends:
        return NEAR
    apart = _between(a[point], b[point])
    move = mix(_between(a[point + 1], b[point + 1]), 1.0, apart, -1.0)
    share = min(max(-dot(apart, move) / max(dot(move, move), 1e-30), starts), ends)
    apart = mix(apart, 1.0, move, share)
    return math.sqrt(dot(apart, apart)) * EARTH_RADIUS


@rule
def _between(a: Array, b: Array) -> Vector:
    return b[0] - a[0], b[1] - a[1], b[2] - a[2]
