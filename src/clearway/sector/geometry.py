"""Vectors on the globe and on the radar's plane."""

import math
from typing import TypeAlias

from clearway.core.compile import Record, rule
from clearway.formats.tracks.atmosphere import EARTH_RADIUS

Pair: TypeAlias = tuple[float, float]  # east and north, or x and y
Vector: TypeAlias = tuple[float, float, float]
_NEVER = 1e9  # s


@rule
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@rule
def mix(a: Vector, of_a: float, b: Vector, of_b: float) -> Vector:
    return a[0] * of_a + b[0] * of_b, a[1] * of_a + b[1] * of_b, a[2] * of_a + b[2] * of_b


@rule
def length(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@rule
def direction(x: float, y: float) -> Pair:
    scale = 1 / max(length(x, y), 1e-12)
    return x * scale, y * scale


@rule
def turned(way: Pair, cosine: float, sine: float) -> Pair:
    """By an angle to the right."""
    return way[0] * cosine + way[1] * sine, way[1] * cosine - way[0] * sine


@rule
def seen_along(way: Pair, x: float, y: float) -> Pair:
    """A vector's parts ahead and to the right, for one who faces this way."""
    return x * way[0] + y * way[1], x * way[1] - y * way[0]


@rule
def place_of(aircraft: Record) -> Vector:
    return aircraft.globe_x, aircraft.globe_y, aircraft.globe_z


@rule
def compass(place: Vector) -> tuple[Vector, Vector]:
    """East and north at a place."""
    x, y = direction(-place[1], place[0])
    return (x, y, 0.0), (-place[2] * y, place[2] * x, place[0] * y - place[1] * x)


@rule
def _radar_axes(rules: Record) -> tuple[Vector, Vector]:
    return (rules.east[0], rules.east[1], rules.east[2]), (rules.north[0], rules.north[1], rules.north[2])


@rule
def on_radar(rules: Record, vector: Vector) -> Pair:
    """A place over the earth's radius, or a velocity."""
    east, north = _radar_axes(rules)
    return dot(vector, east), dot(vector, north)


@rule
def on_globe(rules: Record, x: float, y: float) -> Vector:
    east, north = _radar_axes(rules)
    across = mix(east, x / EARTH_RADIUS, north, y / EARTH_RADIUS)
    return mix(across, 1.0, (rules.up[0], rules.up[1], rules.up[2]), math.sqrt(1 - dot(across, across)))


@rule
def times_within(radius: float, apart_squared: float, approach: float, speed_squared: float) -> Pair:
    """When two that move steadily come within a radius of each other, and when they part.

    `approach` is the dot product of their relative place and velocity. If they never do, the first is later.
    """
    if speed_squared < 1e-18:
        return (-_NEVER, _NEVER) if apart_squared < radius**2 else (_NEVER, -_NEVER)
    closest = -approach / speed_squared
    half_squared = closest**2 + (radius**2 - apart_squared) / speed_squared
    if half_squared <= 0:
        return _NEVER, -_NEVER
    return closest - math.sqrt(half_squared), closest + math.sqrt(half_squared)


@rule
def times_in_conflict(a: Record, b: Record, radius: float) -> Pair:
    """`times_within`, on the radar and at their present velocities."""
    x, y, vx, vy = b.x - a.x, b.y - a.y, b.vx - a.vx, b.vy - a.vy
    return times_within(radius, x * x + y * y, x * vx + y * vy, vx * vx + vy * vy)
