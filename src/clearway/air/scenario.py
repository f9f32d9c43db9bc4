"""From a seed to the aircraft at step 0. The order of the draws is part of the task."""

import math

from clearway.air.config import HOTSPOT, MID_AIR, MIN_SPEED, N_LEVELS, N_SPEEDS, SPEED_STEP, TICK
from clearway.air.geometry import closest_approach, is_inside, to_boundary
from clearway.air.rules import file_plan
from clearway.core.compile import Array, Record, rule
from clearway.core.pcg import integers, seed_stream, uniform

MAX_DRAWS = 1_000
_MAX_LEAD_IN = 200  # steps in which everyone must come inside
_GRACE = 6.0  # s. No mid-air may be due this soon
_JITTER = 10.0  # m, either way, on each converging aircraft's place
_BACKGROUND_AREA = 9_000.0  # m. Each background track passes a point with |x| and |y| below this
_BACKGROUND_DISTANCE = 1_000.0  # m, the least from that point to where the others meet


@rule
def generate(stream: Record, seed: int, fewest: int, most: int, fleet: Array) -> int:
    """Fill `fleet`. Returns how many of its aircraft converge, or -1 if every draw fails."""
    seed_stream(stream, seed)
    n = integers(stream, min(fewest, len(fleet)), min(most, len(fleet)) + 1)
    seed_stream(stream, integers(stream, 0, 2**31 - 1))
    for _ in range(MAX_DRAWS):
        x = uniform(stream, -HOTSPOT, HOTSPOT)
        y = uniform(stream, -HOTSPOT, HOTSPOT)
        level = integers(stream, 0, N_LEVELS)
        _place_converging(stream, fleet[:n], x, y, level)
        for i in range(n, len(fleet)):
            _place_background(stream, fleet[i], x, y, level)
        if _bring_inside(fleet) and not _doomed(fleet):
            for i in range(len(fleet)):
                file_plan(fleet[i])
            return n
    return -1


@rule
def _place_converging(stream: Record, group: Array, x: float, y: float, level: int) -> None:
    steps = 0
    for i in range(len(group)):
        aircraft = group[i]
        aircraft.x, aircraft.y, aircraft.level = x, y, level
        _draw_direction(stream, aircraft)
        _draw_speed(stream, aircraft)
        steps = max(steps, _steps_back_to_outside(aircraft))
    for i in range(len(group)):
        aircraft = group[i]
        _shift(aircraft, 1 - steps)
        aircraft.x += uniform(stream, -_JITTER, _JITTER)
        aircraft.y += uniform(stream, -_JITTER, _JITTER)


@rule
def _place_background(stream: Record, aircraft: Record, x: float, y: float, meeting_level: int) -> None:
    while True:
        aircraft.x = uniform(stream, -_BACKGROUND_AREA, _BACKGROUND_AREA)
        aircraft.y = uniform(stream, -_BACKGROUND_AREA, _BACKGROUND_AREA)
        if (aircraft.x - x) ** 2 + (aircraft.y - y) ** 2 >= _BACKGROUND_DISTANCE**2:
            break
    level = integers(stream, 0, N_LEVELS - 1)
    aircraft.level = level + (level >= meeting_level)
    _draw_speed(stream, aircraft)
    _draw_direction(stream, aircraft)
    _shift(aircraft, 1 - _steps_back_to_outside(aircraft) - integers(stream, 0, 10))


@rule
def _draw_direction(stream: Record, aircraft: Record) -> None:
    angle = math.radians(uniform(stream, 0.0, 360.0))
    aircraft.east, aircraft.north = math.cos(angle), math.sin(angle)


@rule
def _draw_speed(stream: Record, aircraft: Record) -> None:
    aircraft.speed = MIN_SPEED + SPEED_STEP * integers(stream, 0, N_SPEEDS)


@rule
def _shift(aircraft: Record, steps: int) -> None:
    aircraft.x += aircraft.east * aircraft.speed * TICK * steps
    aircraft.y += aircraft.north * aircraft.speed * TICK * steps


@rule
def _steps_since_entry(aircraft: Record) -> float:
    """Negative for an aircraft that has yet to enter."""
    behind = to_boundary(aircraft.x, aircraft.y, -aircraft.east, -aircraft.north)
    return float(behind / (aircraft.speed * TICK))


@rule
def _steps_back_to_outside(aircraft: Record) -> int:
    return math.ceil(_steps_since_entry(aircraft))


@rule
def _bring_inside(fleet: Array) -> bool:
    """Fly on until the last aircraft has entered. False if another has left by then."""
    steps = 0
    for i in range(len(fleet)):
        steps = max(steps, math.floor(-_steps_since_entry(fleet[i])) + 1)
    inside = steps < _MAX_LEAD_IN
    for i in range(len(fleet)):
        _shift(fleet[i], steps)
        inside &= is_inside(fleet[i].x, fleet[i].y)
    return inside


@rule
def _doomed(fleet: Array) -> bool:
    for i in range(len(fleet)):
        for j in range(i + 1, len(fleet)):
            a, b = fleet[i], fleet[j]
            if a.level == b.level and closest_approach(a, b, 0.0, _GRACE)[1] <= MID_AIR**2:
                return True
    return False
