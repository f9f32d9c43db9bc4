"""`flight4d` in words."""

from itertools import combinations

from clearway.air.config import TICK, FlightConfig
from clearway.air.rules import exit_time, predicted_conflict
from clearway.core.batch import Batch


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


def state(batch: Batch, row: int) -> str:
    fleet, now = batch.arrays["fleet"][row], batch.state.step[row] * TICK
    inside = [(i, aircraft) for i, aircraft in enumerate(fleet) if aircraft.active]
    lines = [
        f"Aircraft {i}: level {each.level} (plan {each.plan_level}), exits in "
        f"{(exit_time(each) - now) / TICK:.1f} steps" + f", timer {each.timer}" * bool(each.timer) + "."
        for i, each in inside
    ]
    for (i, a), (j, b) in combinations(inside, 2):
        level_with_a = b.copy()
        level_with_a.level = a.level
        close, time = predicted_conflict(a, level_with_a, now, batch.layout.horizon * TICK)
        if close:
            verdict = "CONFLICT" if predicted_conflict(a, b, now, batch.layout.horizon * TICK)[0] else "safe"
            lines.append(
                f"{i} and {j} come within 1000 m, closest in {time / TICK:.1f} steps, "
                f"{abs(a.level - b.level)} levels apart: {verdict}."
            )
    return "\n".join(lines) or "Every aircraft has left."
