"""The eight indicators of the fair tasks, and their board."""

from clearway.core.compile import Array, Record, rule
from clearway.core.hooks import StateView
from clearway.core.task import Column
from clearway.junction.fair.reward import congestion
from clearway.junction.task import RETURN

INDICATORS = (
    Column("total_cleared", "mean", decimals=1),
    Column("avg_waiting_time", "mean", decimals=2),
    Column("max_queue_length", "mean", decimals=1),
    Column("signal_switch_count", "mean", decimals=1),
    Column("congestion_score", "mean", decimals=3, highest=1),
    Column("avg_ev_clear_time", "mean", decimals=2),
    Column("fairness_score", "mean", decimals=3, highest=1),
    Column("total_ev_penalty", "mean", decimals=2),
)
COLUMNS = (RETURN, *INDICATORS)


@rule
def update_indicators(settings: Record, episode: Record, junction: Record) -> None:
    """Work out the indicators that are not running totals."""
    arrived = waited = used = 0
    means = squares = 0.0
    for a in range(4):
        arrived += junction.arrived[a]
        waited += junction.waited[a]
        used += junction.arrived[a] > 0
        mean = junction.waited[a] / max(junction.arrived[a], 1)
        means, squares = means + mean, squares + mean * mean
    episode.avg_waiting_time = waited / max(arrived, 1)
    episode.congestion_score = congestion(settings, junction)
    episode.avg_ev_clear_time = junction.clear_times / max(junction.emergencies_arrived, 1)
    episode.fairness_score = min(means * means / (used * squares), 1.0) if used else 1.0


def outcome(state: StateView) -> dict[str, Array]:
    return {"return": state.total_reward} | {
        column.name: getattr(state, column.name) for column in INDICATORS
    }
