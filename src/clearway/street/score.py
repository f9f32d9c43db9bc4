"""The reward of `street`, and its board."""

from clearway.core.compile import Array, Record, rule
from clearway.core.hooks import StateView
from clearway.core.task import Column
from clearway.street.state import EMERGENCY, PEDESTRIANS, TERMS, VEHICLES, Street, Tables

COLUMNS = (
    Column("delay", "mean", "lower", decimals=1),
    Column("delay_p95", "mean", decimals=1),
    Column("throughput", "mean"),
    Column("longest_queue", "mean", decimals=1),
    Column("pedestrian_delay", "mean", decimals=1),
    Column("emergency_delay", "mean", decimals=1),
)
_N_TERMS = len(TERMS)


@rule
def charge(net: Tables, street: Street, episode: Record) -> float:
    """Charge each junction for the time lost since the last step. Returns the mean reward."""
    run, count, reward = street.run[0], len(street.lights), 0.0
    for term in range(_N_TERMS):
        total, weight = 0.0, net.rules[0].weights[term]
        for j in range(count):
            lights = street.lights[j]
            lost = lights.settled[term] + lights.pending[term] - lights.charged[term]
            lights.charged[term] += lost
            lights.reward = lights.reward * (term > 0) - weight * lost
            total += lost
        run.seconds_lost[term] += total
        episode.terms[term] = 0.0 - weight * total / count
        reward += episode.terms[term]
    episode.delay = run.seconds_lost[VEHICLES] / max(episode.departed, 1)
    episode.pedestrian_delay = run.seconds_lost[PEDESTRIANS] / max(run.pedestrians_due, 1)
    episode.emergency_delay = run.seconds_lost[EMERGENCY] / max(run.emergencies_due, 1)
    return reward


@rule
def delay_p95(vehicles: Array, now: int) -> float:
    """The least delay that 95% of vehicles are within, by bisection: a kernel has no room to sort in."""
    low, high = 0.0, now + 1000.0
    while high - low > 0.01:
        middle, within = (low + high) / 2, 0
        for k in range(len(vehicles)):
            within += vehicles[k].lost + max(now - vehicles[k].due, 0.0) <= middle
        low, high = (low, middle) if within >= 0.95 * len(vehicles) else (middle, high)
    return round(high * 10) / 10


def outcome(state: StateView) -> dict[str, Array]:
    return {column.name: getattr(state, column.name) for column in COLUMNS}
