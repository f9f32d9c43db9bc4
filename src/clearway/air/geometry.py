"""Straight lines in a square: boundaries and closest approaches."""

import math

from clearway.air.config import SECTOR
from clearway.core.compile import Record, rule


@rule
def is_inside(x: float, y: float) -> bool:
    return max(abs(x), abs(y)) < SECTOR


@rule
def to_boundary(x: float, y: float, east: float, north: float) -> float:
    """The distance along a unit direction at which a line leaves the sector."""
    return min(_to_far_side(x, east), _to_far_side(y, north))


@rule
def _to_far_side(position: float, direction: float) -> float:
    return (math.copysign(SECTOR, direction) - position) / direction if direction else math.inf


@rule
def distance_squared(a: Record, b: Record) -> float:
    return float((a.x - b.x) ** 2 + (a.y - b.y) ** 2)


@rule
def closest_approach(a: Record, b: Record, earliest: float, latest: float) -> tuple[float, float]:
    """When, between two times from now, two aircraft are closest, and their squared distance then."""
    x, y = a.x - b.x, a.y - b.y
    vx, vy = a.east * a.speed - b.east * b.speed, a.north * a.speed - b.north * b.speed
    closing = vx * vx + vy * vy + 1e-100  # so that equal velocities give 0, and not 0 / 0
    time = min(max(-(x * vx + y * vy) / closing, earliest), latest)
    return time, (x + vx * time) ** 2 + (y + vy * time) ** 2
