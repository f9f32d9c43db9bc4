"""The reward of the control tasks."""

from clearway.core.compile import Record, rule
from clearway.junction.config import EW, NS
from clearway.junction.control.state import (
    COLLISION,
    EMERGENCY,
    QUEUE,
    STABILITY,
    SWITCH,
    THROUGHPUT,
    URGENCY,
)
from clearway.junction.queues import waiting_on_axis


@rule
def charge(
    settings: Record, episode: Record, junction: Record, action: int, changed: bool, urgency_cost: float
) -> float:
    """Fill in the terms of the step just played, and return their sum."""
    ns, ew = waiting_on_axis(junction, NS), waiting_on_axis(junction, EW)
    left_out = (ns * (action != NS) + ew * (action != EW)) / max(ns + ew, 1)
    terms = episode.terms  # costs are subtracted from zero, so that none shows as -0.0
    terms[THROUGHPUT] = settings.w_throughput * episode.vehicles_passed
    terms[EMERGENCY] = settings.w_emergency * episode.emergency_passed
    terms[QUEUE] = 0.0 - settings.w_queue * (ns + ew)
    terms[URGENCY] = 0.0 - urgency_cost
    terms[SWITCH] = 0.0 - changed * (settings.w_switch + settings.w_switch_away * left_out)
    terms[STABILITY] = settings.w_stability * ((not changed) & (episode.vehicles_passed > 0))
    terms[COLLISION] = 0.0 - settings.w_collision * episode.collision
    reward = 0.0
    for term in range(COLLISION + 1):
        reward += terms[term]
    return reward
