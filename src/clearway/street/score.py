"""The reward of `street`, and its board."""

from dataclasses import replace

from clearway.core.compile import Array, Record, rule
from clearway.core.task import Column
from clearway.roads.traffic.state import EMERGENCY, PEDESTRIANS, TERMS, VEHICLES, Traffic

COLUMNS = (
    Column("delay", "mean", "lower", decimals=1),
    Column("delay_p95", "mean", decimals=1, wanted="lower"),
    Column("travel_time", "mean", decimals=1, wanted="lower"),
    Column("junction_travel_time", "mean", decimals=1, wanted="lower"),
    Column("stops", "mean", decimals=2, wanted="lower"),
    Column("throughput", "mean", wanted="higher"),
    Column("longest_queue", "mean", decimals=1, wanted="lower"),
    Column("gridlocked", "count", wanted="lower"),
    Column("pedestrian_delay", "mean", decimals=1, wanted="lower"),
    Column("emergency_delay", "mean", decimals=1, wanted="lower"),
)
SUMO_COLUMNS = (*COLUMNS, Column("co2", "mean", decimals=1, wanted="lower"))
_N_TERMS = len(TERMS)


def ranked_by(metric: str, columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """The same columns, for a board that ranks by one of them alone. That one comes first."""
    first = next(each for each in columns if each.name == metric)
    others = (
        replace(each, better=None, wanted=each.better or each.wanted) for each in columns if each is not first
    )
    return replace(first, better="lower", wanted=None), *others


@rule
def open_episode(episode: Record) -> None:
    episode.time = episode.departed = episode.throughput = episode.longest_queue = 0
    episode.delay = episode.pedestrian_delay = episode.emergency_delay = episode.delay_p95 = 0.0
    episode.travel_time = episode.junction_travel_time = episode.stops = episode.co2 = 0.0
    episode.gridlocked = False


@rule
def charge(rules: Record, traffic: Traffic, episode: Record) -> float:
    """Charge each junction for the time lost in this step, and bring the columns up to date.

    Returns the mean reward.
    """
    run, accounts, reward = traffic.run[0], traffic.accounts, 0.0
    for j in range(len(accounts)):
        accounts[j].reward = 0.0
    for term in range(_N_TERMS):
        total = 0.0
        for j in range(len(accounts)):
            accounts[j].terms[term] = 0.0 - rules.weights[term] * accounts[j].lost[term]
            accounts[j].reward += accounts[j].terms[term]
            total += accounts[j].lost[term]
            accounts[j].lost[term] = 0.0
        run.seconds_lost[term] += total
        episode.terms[term] = 0.0 - rules.weights[term] * total / len(accounts)
        reward += episode.terms[term]
    episode.departed, episode.throughput, episode.longest_queue = run.due, run.arrived, run.longest_queue
    episode.delay = run.seconds_lost[VEHICLES] / max(run.due, 1)
    episode.travel_time = run.seconds_travelled / max(run.due, 1)
    episode.junction_travel_time = run.seconds_approaching / max(run.approached, 1)
    episode.stops = run.stops / max(run.due, 1)
    episode.pedestrian_delay = run.seconds_lost[PEDESTRIANS] / max(run.pedestrians_due, 1)
    episode.emergency_delay = run.seconds_lost[EMERGENCY] / max(run.emergencies_due, 1)
    episode.gridlocked = run.longest_standing >= rules.gridlock_time
    return reward


@rule
def close_our_run(traffic: Traffic, episode: Record) -> None:
    """Give each unfinished trip the time that it has lost so far, or -1 if it is not yet due."""
    run, trips = traffic.run[0], traffic.trips
    for k in range(run.trips):
        if not trips[k].finished:
            trips[k].lost = episode.time - trips[k].departs if trips[k].departs <= episode.time - 1 else -1.0
    for k in range(run.driving):
        vehicle = traffic.vehicles[traffic.on_road[k]]
        trips[vehicle.trip].lost = vehicle.lost
    episode.delay_p95 = _delay_p95(trips[: run.trips], run.due, episode.time)


@rule
def _delay_p95(trips: Array, due: int, now: int) -> float:
    """The least delay that 95% of trips are within, by bisection: a kernel has no room to sort in."""
    low, high = 0.0, now + 1.0
    while high - low > 0.01:
        middle, beyond = (low + high) / 2, 0
        for k in range(len(trips)):
            beyond += trips[k].lost > middle
        low, high = (low, middle) if due - beyond >= 0.95 * due else (middle, high)
    return round(high * 10) / 10
