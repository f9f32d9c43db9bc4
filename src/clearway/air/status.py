"""What a flight policy knows of an aircraft by itself, whatever the traffic around it."""

from clearway.air.config import N_LEVELS, TICK
from clearway.core.compile import Array, Record, rule

ROOM = 3  # it is told whether it has no level above or below it, at most one, or at most two

_BUSY, _CLIMB, _LEVELS_OFF, _IS_OFF, _HAS_TIMER, _TIMER, _LATENESS = range(7)
_LEAVING, _EXIT_NEARNESS, _STEPS_LEFT, _NEAR_FLOOR = range(7, 11)
_NEAR_CEILING = _NEAR_FLOOR + ROOM
_BUDGET_SPENT = _NEAR_CEILING + ROOM
STATUS_WIDTH = _BUDGET_SPENT + 1


@rule
def write_status(
    track: Record, timer: int, lateness: float, time_left: float, budget: float, out: Array
) -> None:
    """An aircraft's own state, as `STATUS_WIDTH` features that are scaled to be near 1."""
    off_plan, steps = track.level - track.plan_level, min(track.to_exit, time_left) / TICK
    out[_BUSY] = off_plan != 0 or timer > 0
    out[_CLIMB], out[_LEVELS_OFF], out[_IS_OFF] = off_plan / 3, abs(off_plan) / 3, off_plan != 0
    out[_HAS_TIMER], out[_TIMER], out[_LATENESS] = timer > 0, timer / 5, lateness
    out[_LEAVING], out[_EXIT_NEARNESS], out[_STEPS_LEFT] = steps <= 1, 3 / (2 + steps), steps / 30
    for room in range(ROOM):
        out[_NEAR_FLOOR + room] = track.level <= room
        out[_NEAR_CEILING + room] = track.level >= N_LEVELS - 1 - room
    out[_BUDGET_SPENT] = 1 - budget
