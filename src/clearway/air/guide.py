"""`flight4d` for a person who plays it by hand."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import ClassVar

from clearway.air.config import (
    FL_STEP,
    LEVEL_SEPARATION,
    LOWEST_FL,
    MAX_SPEED,
    MID_AIR,
    MIN_SPEED,
    SEPARATION,
    SPEED_STEP,
    TICK,
    Clearance,
    FlightConfig,
)
from clearway.air.demonstrations import SCRIPTS
from clearway.air.geometry import closest_approach, distance_squared
from clearway.air.rules import action_for, in_play, met, predicted_conflict
from clearway.air.score import failed
from clearway.core.compile import Array, Record
from clearway.core.guide import Choice, Guide, Panel
from clearway.core.view import BatchView

_LABELS = {
    Clearance.FL_INC: "Climb 1 level",
    Clearance.FL_DEC: "Descend 1 level",
    Clearance.FL_INC2_T: "Climb 2, then return",
    Clearance.FL_DEC2_T: "Descend 2, then return",
    Clearance.SPD_UP_T: "Speed up for a while",
    Clearance.SPD_DN_T: "Slow down for a while",
    Clearance.RESUME: "Back to planned level",
}


class FlightGuide(Guide):
    meanings: ClassVar = {
        "failed": "1 after a mid-air collision, or if the clearances ran out early",
        "congestion": "Pairs that were too close, added up over the steps",
        "exit_miss": "How far aircraft are from their planned level and exit time; 0 is on plan",
        "clearances": "Instructions given",
        "touched": "Aircraft that were given one",
    }
    term_meanings: ClassVar = {
        "safety": "For conflicts that lie ahead",
        "timeliness": "For aircraft that are off their plan",
        "action": "For giving a clearance",
        "crash": "For a mid-air collision",
    }
    wait_label = "Wait"
    unsuitable_agents = tuple(SCRIPTS)  # each is scripted for one seed, with two aircraft converging

    def __init__(self, config: FlightConfig) -> None:
        self._config = config

    def aim(self) -> str:
        config = self._config
        return (
            f"Keep every two aircraft {SEPARATION:,.0f} m or {LEVEL_SEPARATION} levels apart, and have each "
            f"leave on its planned level. You have {config.max_steps} steps, and can give one clearance "
            f"(instruction) in each. Using all {config.max_clearances} clearances fails the episode."
        )

    def rules(self) -> Sequence[str]:
        hold = self._config.hold_steps
        return [
            f"Aircraft fly straight, and a step is {TICK:g} s. You can change only their level and speed.",
            f"Levels go up from FL{LOWEST_FL} by {FL_STEP}. The label “2: {flight_level(1)}” is aircraft 2, "
            f"at FL{flight_level(1)}.",
            f"Two aircraft that pass within {MID_AIR:g} m, less than a level apart, collide. "
            "That ends the episode.",
            "A change of 1 level lasts until you undo it. "
            f"A change of 2 undoes itself after {hold - 1} steps, so give it just before the two meet.",
            f"A change of speed is {SPEED_STEP:g} m/s for {hold} steps, and is made up in the next {hold}.",
            "An aircraft takes no other clearance until one that undoes itself is over.",
            "Lower scores are better, and each counts for more than those after it.",
        ]

    def panels(self, batch: BatchView, row: int) -> Sequence[Panel]:
        fleet, mask = batch.arrays["fleet"][row], batch.action_masks()[row]
        panels = []
        for i, aircraft in enumerate(fleet):
            choices = []
            for clearance, label in _LABELS.items():
                action = action_for(i, int(clearance))
                choices.append(Choice(label, action, "" if mask[action] else _refusal(aircraft, clearance)))
            conflicts = self._conflicts(fleet, i, int(batch.state.step[row]))
            panels.append(Panel(f"Aircraft {i}", _status(aircraft, conflicts), choices, bool(conflicts)))
        return panels

    def ending(self, batch: BatchView, row: int) -> str:
        step = batch.state.step[row]
        if batch.state.collided[row]:
            pairs = ", and ".join(f"{i} and {j}" for i, j in collisions(batch.arrays["fleet"][row]))
            return f"Failed: aircraft {pairs} collided in step {step}."
        if failed(batch.state)[row]:
            return (
                f"Failed: all {self._config.max_clearances} clearances were spent by step {step} "
                f"of {self._config.max_steps}."
            )
        return f"All {step} steps were flown with no collision."

    def _conflicts(self, fleet: Array, i: int, step: int) -> list[str]:
        """A warning for each aircraft that aircraft `i` is or will be too close to, the soonest first."""
        now, horizon = step * TICK, self._config.max_steps * TICK
        found = []
        for j in range(len(fleet)):
            if j != i and fleet[i].severity:
                severity, closest_in = predicted_conflict(fleet[i], fleet[j], now, horizon)
                if severity:
                    found.append((_steps_until_too_close(fleet[i], fleet[j]), round(closest_in / TICK), j))
        return [
            f"Too close to aircraft {j} {_in_steps(begins)}, and closest {_in_steps(max(closest, begins))}."
            for begins, closest, j in sorted(found)
        ]


def _steps_until_too_close(a: Record, b: Record) -> int:
    """For a pair whose tracks bring them within the separation. The step in which they come within it."""
    if distance_squared(a, b) <= SEPARATION**2:
        return 0
    seconds, miss_squared = closest_approach(a, b, 0.0, math.inf)
    share_inside = math.sqrt((SEPARATION**2 - miss_squared) / (distance_squared(a, b) - miss_squared))
    return math.ceil(seconds * (1 - share_inside) / TICK)


def flight_level(level: int) -> int:
    return int(LOWEST_FL + FL_STEP * level)


def collisions(fleet: Array) -> list[tuple[int, int]]:
    """The pairs that had a mid-air in the step just flown."""
    pairs = combinations(range(len(fleet)), 2)
    return [(i, j) for i, j in pairs if in_play(fleet[i], fleet[j]) and met(fleet[i], fleet[j])]


def _status(aircraft: Record, conflicts: list[str]) -> str:
    status = f"At FL{flight_level(aircraft.level)}, "
    if aircraft.level == aircraft.plan_level:
        status += "as planned."
    else:
        status += f"but planned for FL{flight_level(aircraft.plan_level)}."
    if not aircraft.active:
        return f"{status} It has left the sector."
    return " ".join([status, *(conflicts or ["No conflict ahead."])])


def _in_steps(count: int) -> str:
    return {0: "now", 1: "in 1 step"}.get(count, f"in {count} steps")


def _refusal(aircraft: Record, clearance: Clearance) -> str:
    """Why the mask forbids a clearance."""
    if not aircraft.active:
        return "It has left the sector"
    if aircraft.timer:
        return f"Busy; free again {_in_steps(int(aircraft.timer))}"
    if clearance in (Clearance.FL_INC, Clearance.FL_INC2_T):
        return "No such level above it"
    if clearance in (Clearance.FL_DEC, Clearance.FL_DEC2_T):
        return "No such level below it"
    if clearance is Clearance.RESUME:
        return "It is on that level"
    if clearance is Clearance.SPD_UP_T and aircraft.speed >= MAX_SPEED:
        return "It is at its top speed"
    if clearance is Clearance.SPD_DN_T and aircraft.speed <= MIN_SPEED:
        return "It is at its lowest speed"
    return "Too near its exit"
