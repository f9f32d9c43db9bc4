"""The board of `flight4d`."""

import math
from dataclasses import replace

from clearway.air.config import FlightConfig
from clearway.core.compile import Array
from clearway.core.hooks import StateView
from clearway.core.task import Column

COLUMNS = (
    Column("failed", "count", "lower"),
    Column("congestion", "total", "lower"),
    Column("exit_miss", "mean", "lower", decimals=3, rank_decimals=2),
    Column("clearances", "total", "lower"),
    Column("touched", "total", "lower"),
)


def columns(config: FlightConfig) -> tuple[Column, ...]:
    """`COLUMNS`, with the most that an episode can give under these settings."""
    clearances = min(config.max_clearances, config.max_steps)
    highest = {
        "congestion": math.comb(config.n_flights, 2) * config.max_steps,
        "clearances": clearances,
        "touched": min(config.n_flights, clearances),
    }
    return tuple(replace(column, highest=highest.get(column.name)) for column in COLUMNS)


def failed(state: StateView) -> Array:
    """A mid-air, or the budget spent before the horizon."""
    spent = (state.clearances >= state.settings.max_clearances) & (state.step < state.settings.max_steps)
    either: Array = state.collided | spent
    return either


def outcome(state: StateView) -> dict[str, Array]:
    """Each episode's value in each column."""
    return {
        "failed": failed(state),
        "congestion": state.congestion_total,
        "exit_miss": state.exit_miss,
        "clearances": state.clearances,
        "touched": state.aircraft_involved,
    }
