"""A corridor as an engineer describes it, in one period: what a project, Synchro or count file says.

Lengths are in metres, speeds in m/s, times in seconds and volumes in vehicles an hour.
"""

from dataclasses import dataclass, field
from typing import Literal

from clearway.street.network.programs import RingProgram
from clearway.street.network.roads import Point

BOUNDS = ("NB", "NE", "EB", "SE", "SB", "SW", "WB", "NW")  # directions of travel, clockwise
TURNS = ("U", "L2", "L", "T", "R", "R2")  # from left to right. L2 and R2 are the sharper of two
Units = Literal["feet", "metres"]


@dataclass
class Turning:
    """The traffic that makes one turn from one approach, such as NBL."""

    to: str
    """The node that it leaves towards."""
    volume: float
    bins: tuple[float, ...] = ()
    """Its count in each equal part of the hour, if known. They add up to the volume."""
    peak_hour_factor: float = 1.0
    heavy_share: float = 0.0
    pedestrians: float = 0.0
    """An hour, on the crossing that it turns over."""
    protected: tuple[int, ...] = ()
    permitted: tuple[int, ...] = ()
    """The phases that give it a protected green, and a permissive one."""
    on_red: bool = False
    free: bool = False
    """Whether it passes the signal by, as in a slip lane."""
    base_flow: float = 1900.0
    """The saturation flow of a lane under ideal conditions."""
    measured_flow: float | None = None
    """The saturation flow of each of its lanes, if it was measured."""


@dataclass
class ApproachLane:
    turns: tuple[str, ...]
    bay: float | None = None
    """Its length, if it does not run back to the node before."""
    width: float = 3.66


@dataclass
class Approach:
    upstream: str
    """The node that it comes from."""
    street: str
    length: float
    """From the centre of one node to the centre of the other."""
    speed: float
    lanes: list[ApproachLane]
    """From left to right."""
    turnings: dict[str, Turning]
    """By turn."""
    sign: Literal["none", "give way", "stop"] = "none"
    """Where the node has no signal."""
    crossing_length: float | None = None
    """Of the crossing over this leg, if it was measured."""
    grade: float = 0.0
    """Per cent, uphill."""
    parking_manoeuvres: float | None = None
    """An hour, or None where there is no parking."""
    bus_stops: float = 0.0
    """An hour."""


@dataclass
class Node:
    """A junction, or with no approaches, a place where a street leaves the corridor."""

    id: str
    place: Point
    name: str = ""
    approaches: dict[str, Approach] = field(default_factory=dict)
    """By bound."""
    central_business_district: bool = False


@dataclass
class Controller:
    """A signal's controller, and the timing that it runs."""

    id: str
    nodes: tuple[str, ...]
    timing: RingProgram
    """Its phases have no lights: the turnings name the phases that serve them."""
    reference: Literal["first green", "last green", "yellow", "end"] = "first green"
    """Which moment of the coordinated phases the source's offset is measured to."""
    on_the_street: bool = True
    """False if the timing is our own guess, as it is for bare counts."""


@dataclass
class Corridor:
    title: str
    units: Units
    """Those that the source uses, and that a report should."""
    nodes: dict[str, Node]
    controllers: list[Controller]
    period: str = ""
    periods: tuple[str, ...] = ()
    """All that the source has, such as AM and PM."""
