"""A street network and its demand, as every source describes them."""

from dataclasses import dataclass, field
from pathlib import Path

from clearway.street.config import CAR_SPACE

Point = tuple[float, float]  # metres east and north
ACCELERATION, BRAKING = 2.6, 4.5  # m/s², of a car


@dataclass(eq=False)
class Link:
    """A one-way stretch of road."""

    id: str
    length: float
    speed: float  # m/s
    shapes: dict[int, list[Point]]
    """Its lanes for traffic, by index from the kerb."""


@dataclass(eq=False)
class Movement:
    """The way from the end of one lane into the next link."""

    source: Link
    lane: int
    target: Link
    target_lane: int
    length: float
    speed: float
    turn: str
    """left, through, right or U-turn."""
    light: int | None = None
    """Its place in the states of its signal's phases."""
    yields_to: list["Movement"] = field(default_factory=list)
    """Whenever it has no protected green."""
    bay: int = 0
    """The vehicles that can wait for a gap past the stop line, out of the lane's way."""


@dataclass
class Phase:
    """A green, and what follows it. `state` has a letter per light: G protected, g permissive, r red."""

    state: str
    green: int
    yellow: int
    all_red: int
    min_green: int
    max_green: int = 50
    own_yellow: str | None = None
    """The lights during its yellow in the network's own program, where that is not worked out."""


@dataclass
class Crossing:
    length: float
    phases: list[int]
    blocks: list[int]
    """The lights of the turns that yield to its pedestrians."""


@dataclass(eq=False)
class Signal:
    id: str
    place: Point
    movements: list[Movement]
    phases: list[Phase]
    offset: float = 0
    """When the first phase of its own program turns green."""
    wave: float = 0
    """When a platoon that Webster's plan should favour gets here."""
    crossings: list[Crossing] = field(default_factory=list)


@dataclass(eq=False)
class Leg:
    """A place on a route. A fixed route is a chain of legs; random turning is a leg per link."""

    link: Link
    onward: list[tuple["Leg", float]] = field(default_factory=list)
    """Each with its chance. With none, the trip ends at the end of the link."""


@dataclass(frozen=True)
class Source:
    """A kind of trip."""

    leg: Leg
    space: float = CAR_SPACE
    from_rest: bool = False
    """It enters standing still, on one lane, as SUMO's trips do unless they say otherwise."""


@dataclass
class Network:
    title: str
    links: list[Link]
    movements: list[Movement]
    signals: list[Signal]
    span: int = 3600
    flows: dict[Source, list[float]] = field(default_factory=dict)
    """Poisson arrivals: the mean number in each of the equal bins that make up the span."""
    trips: list[tuple[float, Source]] = field(default_factory=list)
    """Or fixed departures, in order."""
    remarks: list[str] = field(default_factory=list)
    """What was assumed about the source."""
    omissions: list[str] = field(default_factory=list)
    """What the source has that is not modelled."""
    routes_xml: str = ""
    """A SUMO source's trips, for SUMO itself. Times are its own, which start at `begin`."""
    files: list[Path] = field(default_factory=list)
    """Those that a SUMO source names, its network first."""
    begin: float = 0
