"""The reward of the fair tasks."""

from clearway.core.compile import Array, Record, rule
from clearway.junction.fair.state import (
    BOTTLENECK,
    CLIP,
    DENSITY,
    EMERGENCY_DELAY,
    FAIRNESS,
    GOLDEN_WINDOW,
    SWITCHING,
    THROUGHPUT,
)
from clearway.junction.queues import emergency_vehicle, total_waiting, waiting


@rule
def congestion(settings: Record, junction: Record) -> float:
    return float(min(1.0, total_waiting(junction) / (4 * settings.lane_capacity)))


@rule
def charge(
    settings: Record,
    delay_costs: Array,
    episode: Record,
    junction: Record,
    log: Array,
    cleared: int,
    in_time: int,
    switch: bool,
) -> float:
    """Fill in the terms of the step just played, and return the reward."""
    longest, starved, delay = 0, 0, 0.0
    for a in range(4):
        longest = max(longest, waiting(junction, a))
        starved += junction.red_time[a] > settings.starvation_limit
        delay += _delay_cost(delay_costs, junction, log, episode.step, a)
    episode.total_ev_penalty += delay
    terms = episode.terms  # costs are subtracted from zero, so that none shows as -0.0
    terms[THROUGHPUT] = settings.w_throughput * cleared
    terms[DENSITY] = 0.0 - settings.w_density * congestion(settings, junction)
    terms[BOTTLENECK] = 0.0 - settings.w_bottleneck * min(1.0, longest / settings.lane_capacity)
    terms[SWITCHING] = 0.0 - settings.w_switch * switch
    terms[FAIRNESS] = settings.w_fairness * (starved == 0) - settings.w_starved * starved
    terms[GOLDEN_WINDOW] = settings.w_golden_window * in_time
    terms[EMERGENCY_DELAY] = 0.0 - delay
    total = 0.0
    for term in range(CLIP):
        total += terms[term]
    reward = min(max(total, -1.0), 1.0)
    terms[CLIP] = reward - total
    return reward


@rule
def _delay_cost(costs: Array, junction: Record, log: Array, step: int, a: int) -> float:
    cost = 0.0
    for place in range(junction.emergency[a] - 1, -1, -1):
        age = step - emergency_vehicle(junction, log, a, place).step
        if age >= len(costs) - 1:  # this one and all before it have reached the cap
            return float(cost + (place + 1) * costs[len(costs) - 1])
        cost += costs[age]
    return cost
