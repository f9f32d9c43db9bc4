"""The settings of `sector`, and its fixed rules. Distances are in NM, heights in feet and speeds in knots."""

from enum import IntEnum
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from clearway.core.config import Config, Weight

STEP = 10  # s
PILOT_DELAY = 5  # s from a clearance until the pilot acts on it
SEPARATION = 5.0
VERTICAL_SEPARATION = 990.0  # 1,000 ft, less a tolerance so that adjacent levels are always separated
CLEAR_FOR = 120.0  # s for which a flight must be clear of the traffic, to be handed over
LOOKAHEAD = 300.0  # s
HANDED_OFF_AT = 2.0  # short of the line through its exit, at right angles to its direct route
EXIT_WIDTH, EXIT_HEIGHT = 5.0, 200.0  # how far a flight may leave from its exit, and from its exit level
STRAYS_AT = 10.0  # beyond the sector's convex outline
MACH_STEP, MOST_MACH_STEPS = 0.02, 2  # either way from the filed Mach number
NEIGHBOURS = 10  # in an observation
MOST_AIRCRAFT = 1000
RADIUS = 50.0  # of a generated sector


class Clearance(IntEnum):
    NONE = 0
    DIRECT = 1
    LEFT_5 = 2
    LEFT_10 = 3
    LEFT_20 = 4
    LEFT_40 = 5
    RIGHT_5 = 6
    RIGHT_10 = 7
    RIGHT_20 = 8
    RIGHT_40 = 9
    SLOWER = 10
    FASTER = 11
    CLIMB = 12
    DESCEND = 13
    EXIT_LEVEL = 14


NONE, DIRECT, FIRST_TURN = 0, 1, int(Clearance.LEFT_5)
SLOWER, FASTER, CLIMB, DESCEND, EXIT_LEVEL = range(Clearance.SLOWER, len(Clearance))
TURNS = -5, -10, -20, -40, 5, 10, 20, 40  # degrees to the right


class Scenario(NamedTuple):
    aircraft: int
    """In the sector at once, on average."""
    levels: int


SCENARIOS = {"quiet": Scenario(12, 6), "busy": Scenario(40, 6), "one-level": Scenario(25, 1)}


class SectorConfig(Config):
    weights = ("w_loss", "w_exit", "w_time", "w_clearance")
    set_by_controllers = ("control",)

    scenario: Literal["quiet", "busy", "one-level"] | None = None
    """Generated traffic, in a circle of 50 NM radius. With no other source, it is busy."""
    tracks: Path | None = None
    """A CSV file of ADS-B points, as OpenSky or the traffic library writes it. It may be compressed."""
    scn: Path | None = None
    """A BlueSky scenario."""
    boundary: Path | None = None
    """The sector's outline for either of those, as GeoJSON or as a BlueSky scenario's shapes."""
    start: str | None = Field(None, max_length=40)
    """When to start in the file, as 2018-08-01 09:00, or as 09:00 on its first day. By default, at once."""
    floor: float = Field(19_500, ge=0, le=60_000)
    """The altitude below which a file's traffic is outside the sector."""
    demand_scale: float = Field(1, gt=0, le=20)
    """Multiplies the number of flights."""
    wind: float | None = Field(None, ge=0, le=150)
    """Its speed. By default each seed draws up to 60 kt for generated traffic, and files have none."""
    wind_from: float | None = Field(None, ge=0, le=360)
    """Its direction, in degrees. By default each seed draws one."""
    max_steps: int = Field(360, ge=1, le=8640)
    """The steps of 10 s in an episode."""
    randomise: bool = False
    """Vary a generated sector's levels, traffic and routes from episode to episode, as training does."""
    capacity: int | None = Field(None, ge=1, le=MOST_AIRCRAFT)
    """The rows of the observation. A flight that finds none free waits. By default there are plenty."""

    engine: Literal["model", "bluesky"] = "model"
    """What flies the aircraft: our own model, or BlueSky."""
    control: Literal["agent", "mvp"] = "agent"
    """Under mvp every aircraft steers itself, and the actions are ignored."""

    w_loss: Weight = 100
    """The cost to each aircraft of a pair that loses separation."""
    w_exit: Weight = 30
    """The cost of a missed exit."""
    w_time: Weight = 0.1
    """The cost of a second over the direct flight."""
    w_clearance: Weight = 0.5
    """The cost of a clearance."""

    @property
    def source(self) -> Path | None:
        """The file that the traffic comes from, if any."""
        return self.tracks or self.scn

    @property
    def generated(self) -> Scenario:
        return SCENARIOS[self.scenario or "busy"]

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        given = [name for name in ("scenario", "tracks", "scn") if getattr(self, name)]
        if len(given) > 1:
            raise ValueError(f"{given[0]} and {given[1]} are both sources of traffic; give one")
        for name in "boundary", "start", "floor":
            if not self.source and getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"{name} is for traffic from a file; give tracks or scn too")
        if self.source and self.randomise:
            raise ValueError("randomise varies a generated sector, and not a file's")
        return self
