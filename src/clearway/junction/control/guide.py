"""The control tasks for a person who plays them by hand."""

from collections.abc import Sequence
from typing import ClassVar

from clearway.core.guide import Choice, Guide, Panel
from clearway.core.view import BatchView
from clearway.junction.config import NS_YELLOW
from clearway.junction.control.config import (
    GREEN_FLOW,
    GRIDLOCK_STEPS,
    GRIDLOCK_VEHICLES,
    MAX_URGENCY,
    YELLOW_FLOW,
    ControlConfig,
)

_PHASES = (
    "North-south green",
    "East-west green",
    "All red",
    "North-south yellow",
    "East-west yellow",
)


class ControlGuide(Guide):
    meanings: ClassVar = {
        "return": "The sum of the rewards of all steps; higher is better",
        "grade": "A mark from 0 to 1 for passing traffic with little waiting; 0 after a collision",
        "emergency_delay": "Steps waited per ambulance",
        "collisions": "1 if gridlock ended in a collision",
        "grade: throughput": "Cars passed per step, against a target",
        "grade: efficiency": "1 if nobody waits",
        "grade: em_rate": "Ambulances passed per step, against a target",
        "grade: delay": "1 if no ambulance waits",
        "grade: stability": "A bonus for few changes",
        "grade: adaptability": "1 with no changes",
    }
    term_meanings: ClassVar = {
        "throughput": "For cars passed",
        "emergency": "For ambulances passed",
        "queue": "For vehicles waiting",
        "urgency": "For ambulances waiting",
        "switch": "For changing the lights",
        "stability": "For holding a green that is in use",
        "collision": "For a collision",
    }
    wait_label = "Hold"

    def __init__(self, config: ControlConfig) -> None:
        self._config = config

    def aim(self) -> str:
        ambulances = ", and let ambulances through at once" if self._config.emergency_chance else ""
        return (
            f"Run the lights for {self._config.max_steps} steps. Keep the queues short{ambulances}. "
            "Each change costs reward and a step of yellow, and gridlock can end in a collision."
        )

    def rules(self) -> Sequence[str]:
        rules = [
            f"In a step, each approach passes {GREEN_FLOW} vehicles on green and {YELLOW_FLOW} on yellow.",
            "A yellow always leads to what you asked for. You cannot change your mind during it.",
            f"Gridlock is over {GRIDLOCK_VEHICLES} vehicles waiting, with some denied a green for over "
            f"{GRIDLOCK_STEPS} steps.",
        ]
        if self._config.emergency_chance:
            rules.append(
                f"Ambulances go first. A waiting one's urgency grows to {MAX_URGENCY}, and its cost with it."
            )
        return rules

    def panels(self, batch: BatchView, row: int) -> Sequence[Panel]:
        junction = batch.arrays["junction"][row]
        status, yellow = f"{_PHASES[junction.phase]}.", junction.phase >= NS_YELLOW
        if yellow:
            status += f" {_PHASES[junction.next_phase]} follows."
        choices = [
            Choice(label, action, "Not during a yellow" if yellow and action != junction.next_phase else "")
            for action, label in enumerate(_PHASES[:NS_YELLOW])
        ]
        return [Panel("The lights", status, choices)]

    def ending(self, batch: BatchView, row: int) -> str:
        step = batch.state.step[row]
        if batch.state.collision[row]:
            return f"Failed: the junction was gridlocked, and there was a collision in step {step}."
        return f"All {step} steps were played with no collision."
