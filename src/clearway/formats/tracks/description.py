"""What every source of air traffic describes."""

from dataclasses import dataclass
from typing import NamedTuple

from clearway.core.compile import Array

LEVEL = 1000  # ft between flight levels


class Flight(NamedTuple):
    """Places are on the radar's plane, in NM east and north of the centre. Levels are in feet."""

    due: float
    """Seconds after the start."""
    entry_x: float
    entry_y: float
    exit_x: float
    exit_y: float
    entry_level: float
    exit_level: float
    mach: float


@dataclass(frozen=True)
class Airspace:
    centre: tuple[float, float]
    """Its latitude and longitude. The radar's plane is the orthographic projection about it."""
    outlines: list[Array]
    """A ring of points on that plane, for each part of the sector."""
    flights: list[Flight]
    """In the order in which they are due."""
    callsigns: list[str]
    notes: list[str]
    """Sentences on what was left out."""
