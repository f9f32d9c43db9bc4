"""The reward of `sector`, and its board."""

from collections.abc import Mapping

import numpy as np

from clearway.core.compile import Array, Record, rule
from clearway.core.hooks import StateView
from clearway.core.task import Column
from clearway.sector.config import STEP
from clearway.sector.flying import airspeed_at, distance_to_exit, ground_speed, way_to_exit, wind_of
from clearway.sector.state import TERMS, TIME, Sky

COLUMNS = (
    Column("losses_per_hour", "mean", "lower", decimals=3),
    Column("missed_exits", "mean", "lower", decimals=1, highest=100),
    Column("extra_time", "mean", "lower", decimals=2),
    Column("clearances_per_flight", "mean", "lower", decimals=2),
)
_N_TERMS = len(TERMS)


@rule
def open_accounts(episode: Record) -> None:
    episode.time = episode.flights = episode.flying = episode.waiting = episode.left = episode.missed = 0
    episode.losses = episode.clearances = 0
    episode.seconds_flown = episode.seconds_direct = episode.seconds_lost = 0.0


@rule
def count_progress(sky: Sky, episode: Record, aircraft: Record) -> None:
    """Of a step's flight: how long it would have taken to come as much nearer the exit, direct as filed."""
    to_go = distance_to_exit(aircraft)
    speed = ground_speed(way_to_exit(aircraft), airspeed_at(aircraft, 0), wind_of(episode))
    gained, aircraft.to_go = (aircraft.to_go - to_go) / speed, to_go
    episode.seconds_flown += STEP
    episode.seconds_direct += gained
    lose_time(sky, episode, aircraft, STEP - gained)


@rule
def lose_time(sky: Sky, episode: Record, aircraft: Record, seconds: float) -> None:
    """A flight can make up the time that it has lost, but earns nothing by being early."""
    charged = max(aircraft.time_lost + seconds, 0.0) - max(aircraft.time_lost, 0.0)
    aircraft.time_lost += seconds
    episode.seconds_lost += charged
    aircraft.aircraft_terms[TIME] -= sky.rules.weights[TIME] * charged


@rule
def add_up_rewards(sky: Sky, episode: Record) -> float:
    """The episode's terms and reward are the means over the rows."""
    for term in range(_N_TERMS):
        episode.terms[term] = 0.0
    for row in range(len(sky.fleet)):
        aircraft = sky.fleet[row]
        aircraft.aircraft_rewards = 0.0
        for term in range(_N_TERMS):
            aircraft.aircraft_rewards += aircraft.aircraft_terms[term]
            episode.terms[term] += aircraft.aircraft_terms[term]
    reward = 0.0
    for term in range(_N_TERMS):
        episode.terms[term] /= len(sky.fleet)
        reward += episode.terms[term]
    return reward


def outcome(state: StateView) -> Mapping[str, Array]:
    """Under mvp nobody gives a clearance, so there is no count of them."""
    figures = {
        "losses_per_hour": state.losses * 3600.0 / np.maximum(state.seconds_flown, STEP),
        "missed_exits": state.missed * 100.0 / np.maximum(state.left, 1),
        "extra_time": np.maximum(state.seconds_lost, 0) * 100 / np.maximum(state.seconds_direct, STEP),
    }
    if state.settings.control == "agent":
        figures["clearances_per_flight"] = state.clearances / np.maximum(state.flights, 1)
    return figures
