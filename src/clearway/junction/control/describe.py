"""The control tasks in words."""

from typing import Any

from clearway.junction.config import APPROACHES, PHASES
from clearway.junction.control.config import (
    GREEN_FLOW,
    GRIDLOCK_STEPS,
    GRIDLOCK_VEHICLES,
    YELLOW_FLOW,
    ControlConfig,
)
from clearway.junction.describe import brief_queues

BRIEF_RULES = "Give green to NS (0), EW (1) or neither (2). Keep queues short, emergencies first."


def rules(config: ControlConfig) -> str:
    return (
        "You run the lights of a junction with two axes, NS and EW. Each step, ask for a phase. "
        f"Each approach passes {GREEN_FLOW} vehicles a step on green, emergency vehicles first. "
        "Leaving a green takes one step "
        f"of yellow, which passes {YELLOW_FLOW}, and the action after it is ignored.\n"
        f"Reward per step: +{config.w_throughput:g} per car passed, +{config.w_emergency:g} per "
        "emergency vehicle passed, "
        f"-{config.w_queue:g} per vehicle waiting, -{config.w_urgency:g} x "
        f"urgency^{config.w_urgency_power:g} per emergency vehicle "
        f"waiting, and -{config.w_switch:g} to -{config.w_switch + config.w_switch_away:g} for a change. "
        f"Over {GRIDLOCK_VEHICLES} waiting, with an axis denied green for over {GRIDLOCK_STEPS} "
        "steps, risks a collision."
    )


def state(seen: Any) -> str:
    """From the observation's fields by name: an episode's record, or what a server sent."""
    lines = [f"The phase is {PHASES[seen['current_phase']]}, and has been for {seen['time_in_phase']} steps."]
    for a, name in enumerate(APPROACHES):
        line = f"{name}: {seen['queue_lengths'][a]} cars waiting ({seen['queue_trend'][a]:+d} last step)"
        if seen["emergency_queue"][a]:
            line += f", {seen['emergency_queue'][a]} EMERGENCY with urgency {seen['emergency_urgency'][a]}"
        lines.append(f"{line}.")
    return "\n".join(lines)


def brief_state(seen: Any) -> str:
    return brief_queues(seen["current_phase"], seen["queue_lengths"], seen["emergency_queue"])
