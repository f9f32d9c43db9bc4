"""The fair tasks in words."""

from clearway.core.view import BatchView
from clearway.junction.config import APPROACHES, PHASES
from clearway.junction.describe import brief_queues
from clearway.junction.fair.config import FairConfig
from clearway.junction.queues import emergency_vehicle

BRIEF_RULES = "Maintain the green (0) or switch it (1). Keep queues and waits short, emergencies first."


def rules(config: FairConfig) -> str:
    return (
        "You run the lights of a junction with two axes, NS and EW. Each step, maintain the "
        "green or switch it. "
        f"The green axis passes {config.discharge[0]} to {config.discharge[1]} vehicles a step, "
        "emergency vehicles first. "
        "In the step of a switch it passes half as many, and the other axis flows from the next.\n"
        f"Reward per step, cut to -1..1: +{config.w_throughput:g} per vehicle cleared, "
        f"-{config.w_switch:g} for a switch, "
        f"-{config.w_starved:g} per approach that has waited on red for over "
        f"{config.starvation_limit} steps, "
        f"+{config.w_golden_window:g} per emergency vehicle cleared within {config.golden_window} steps, "
        "and costs for long queues and for each waiting emergency vehicle, which grow quickly."
    )


def state(batch: BatchView, row: int) -> str:
    junction, step = batch.arrays["junction"][row], batch.state.step[row]
    lines = [f"The phase is {PHASES[junction.phase]}."]
    for a, name in enumerate(APPROACHES):
        line = f"{name}: {junction.regular[a]} cars waiting, {junction.red_time[a]} steps on red"
        if junction.emergency[a]:
            age = step - emergency_vehicle(junction, batch.arrays["_log"][row], a, 0).step
            line += f", {junction.emergency[a]} EMERGENCY, the first of which came {age} steps ago"
        lines.append(f"{line}.")
    return "\n".join(lines)


def brief_state(batch: BatchView, row: int) -> str:
    junction = batch.arrays["junction"][row]
    queues = brief_queues(junction.phase, junction.regular, junction.emergency)
    return f"{queues}\nSteps on red: {junction.red_time.max()}"
