"""What both rule sets share: approaches, phases, and the bounds of their settings."""

from typing import Annotated

from pydantic import Field

from clearway.core.config import Config

APPROACHES = ("N", "S", "E", "W")  # approach a is on axis a // 2
NS, EW = 0, 1
PHASES = ("NS_GREEN", "EW_GREEN", "ALL_RED", "NS_YELLOW", "EW_YELLOW")
NS_GREEN, EW_GREEN, ALL_RED, NS_YELLOW, EW_YELLOW = range(len(PHASES))  # a green's number is its axis

MAX_ARRIVALS = 10_000  # on one approach in one step

Steps = Annotated[int, Field(ge=1, le=10_000)]
Vehicles = Annotated[int, Field(ge=0, le=1_000)]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(ge=1e-6, le=1e6)]


class JunctionConfig(Config):
    max_steps: Steps = 100
    """The most steps in an episode."""
