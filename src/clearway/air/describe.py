"""`flight4d` in words."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from clearway.air.config import TICK, Clearance, FlightConfig
from clearway.air.rules import exit_time, predicted_conflict
from clearway.core.view import BatchView

BRIEF_RULES = (
    "Keep aircraft in conflict 2 levels apart, and each on its planned level when it exits. "
    f"Action 0 idles. Action 1 + {len(Clearance)} i + c gives aircraft i clearance c: "
    f"{', '.join(f'{each.value} {each.name}' for each in Clearance)}."
)


class _Pair(NamedTuple):
    first: int
    second: int
    steps: float
    """Until they are closest."""
    levels_apart: int
    in_conflict: bool


def rules(config: FlightConfig) -> str:
    return (
        "You are an air-traffic controller. Aircraft fly straight, at levels 0 to 9. Each step, give "
        "one clearance or idle. "
        "Two aircraft within 1000 m must be at least 2 levels apart, and on the same level they may collide. "
        "In order of importance: no collision; few steps too close; every aircraft back on its "
        "planned level when it exits; "
        f"few clearances. Using all {config.max_clearances} clearances fails the episode.\n"
        "FL_DEC and FL_INC move one level, to stay. RESUME returns to the planned level. "
        f"FL_DEC2_T and FL_INC2_T move two levels for {config.hold_steps - 1} steps, then return to plan. "
        "SPD_DN_T and SPD_UP_T shift an aircraft a little along its track, and back. "
        "An aircraft takes no clearance while one of those _T timers runs."
    )


def state(batch: BatchView, row: int) -> str:
    lines = _aircraft(batch, row)
    for pair in _close_pairs(batch, row):
        lines.append(
            f"{pair.first} and {pair.second} come within 1000 m, closest in {pair.steps:.1f} steps, "
            f"{pair.levels_apart} levels apart: {'CONFLICT' if pair.in_conflict else 'safe'}."
        )
    return "\n".join(lines) or "Every aircraft has left."


def brief_state(batch: BatchView, row: int) -> str:
    lines = _aircraft(batch, row)
    for pair in _close_pairs(batch, row):
        if pair.in_conflict:
            lines.append(f"Conflict: {pair.first} and {pair.second}, closest in {pair.steps:.1f} steps.")
    return "\n".join(lines) or "Every aircraft has left."


def _aircraft(batch: BatchView, row: int) -> list[str]:
    """A line for each one that is in the sector."""
    now, lines = batch.state.step[row] * TICK, []
    for i, each in enumerate(batch.arrays["fleet"][row]):
        if each.active:
            steps_left = (exit_time(each) - now) / TICK
            line = (
                f"Aircraft {i}: level {each.level} (plan {each.plan_level}), exits in {steps_left:.1f} steps"
            )
            if each.timer:
                line += f", timer {each.timer}"
            lines.append(f"{line}.")
    return lines


def _close_pairs(batch: BatchView, row: int) -> Iterator[_Pair]:
    """The aircraft whose tracks will bring them too close, whatever their levels."""
    now, end = batch.state.step[row] * TICK, batch.layout.horizon * TICK
    inside = [(i, aircraft) for i, aircraft in enumerate(batch.arrays["fleet"][row]) if aircraft.active]
    for (i, a), (j, b) in combinations(inside, 2):
        level_with_a = b.copy()
        level_with_a.level = a.level
        close, time = predicted_conflict(a, level_with_a, now, end)
        if close:
            yield _Pair(
                i, j, time / TICK, abs(a.level - b.level), bool(predicted_conflict(a, b, now, end)[0])
            )
