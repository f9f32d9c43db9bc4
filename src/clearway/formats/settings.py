"""The settings that name a network's source. Lengths are in metres and flows in vehicles an hour."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from clearway.core.config import Config
from clearway.roads.settings import MAX_SECONDS, SimulationSettings

MAX_GRID = 32

Lanes = Annotated[int, Field(ge=1, le=5)]


class SourceSettings(Config):
    """One source gives the network: `scenario`, `counts`, `project`, `utdf`, `sumo`, `cityflow` or `grid`."""

    grid: str = "4x4"
    """A grid of junctions, as ROWSxCOLUMNS, up to 32x32. It is used unless you give a scenario or a file."""
    block: float = Field(200, ge=50, le=2000)
    """For a grid: the distance between junctions, in metres."""
    demand: float = Field(300, ge=0, le=3600)
    """For a grid: the vehicles that arrive at each entry in an hour."""
    turning: tuple[Annotated[float, Field(ge=0, le=0.4)], Annotated[float, Field(ge=0, le=0.4)]] = (0.1, 0.1)
    """For a grid: the share of vehicles that turn left at each junction, and the share that turn right."""

    scenario: str | None = None
    """A kind of generated network: easy, arterial, town, rush-hour, saturated, varied or mixed."""
    network_seed: int = Field(0, ge=0, lt=2**32)
    """For a scenario: which network of that kind to generate. An episode's seed changes only the traffic."""

    counts: Path | None = None
    """A file of turning counts, for one junction."""
    site: str | None = None
    """For counts: which site to use, if the file has several."""
    day: str | None = None
    """For counts: which day to use. With `all`, the busiest day is used."""
    start: str | None = None
    """For counts: use the hour that starts at this time, as HH:MM. By default, the peak hour."""
    date_order: Literal["dmy", "mdy"] | None = None
    """For counts: whether a date such as 03/04/2025 has the day first (dmy) or the month first (mdy)."""
    add_repeats: bool = False
    """For counts: add up rows that have the same time and movement."""
    lanes: tuple[Lanes, Lanes] = (2, 2)
    """For counts: the through lanes on each north-south approach, and on each east-west approach."""
    left_lanes: bool = True
    """For counts: whether left turns have a lane of their own."""
    right_lanes: bool = False
    """For counts: whether right turns have a lane of their own."""
    left_turns: Literal["auto", "permissive", "protected", "protected-permissive"] = "auto"
    """For counts: permissive, protected, protected-permissive or auto. With auto, a street's left turns are
    protected-permissive if they are heavy and opposed, and otherwise permissive."""
    drives_on: Literal["right", "left"] = "right"
    """For counts: the side of the road that traffic keeps to, right or left. With left, the settings
    left_lanes, right_lanes and left_turns swap left and right."""

    project: Path | None = None
    """A project file, which describes a junction or a corridor."""
    period: str | None = None
    """For a project or counts: which period of the day to use, such as AM or PM."""
    alternative: str | None = None
    """For a project: the name of one of its alternatives, whose changes are then applied."""
    time_of_day: bool = False
    """For a project or counts: divide a long count into the periods that each need their own timing plan."""
    utdf: Path | None = None
    """A Synchro model, exported as one combined UTDF file."""
    nodes: str | None = None
    """For UTDF: the signals to use, as node numbers such as 94,93,82, or as a street's name."""
    neighbours: bool = False
    """For UTDF: also simulate the signals next to `nodes`, on their existing timing. A study does this unless
    you give --no-neighbours."""

    cityflow: tuple[Path, ...] = ()
    """Two CityFlow files: the roadnet, and then the flow."""
    duration: int = Field(3600, ge=1, le=MAX_SECONDS)
    """For CityFlow: the length of an episode, in seconds."""

    sumo: Path | None = None
    """A SUMO configuration (.sumocfg), or a SUMO network (.net.xml) if you also give `routes`."""
    routes: tuple[Path, ...] = ()
    """For SUMO: the route files. They replace any that the configuration names."""

    speed: float = Field(50, ge=10, le=120)
    """For a grid or counts: the speed limit, in km/h."""
    pedestrians: float = Field(0, ge=0, le=3600)
    """For a grid, a scenario or counts: the pedestrians who use each crossing in an hour."""

    @field_validator("grid")
    @classmethod
    def _rows_by_columns(cls, grid: str) -> str:
        sides = grid.lower().replace("\N{MULTIPLICATION SIGN}", "x").split("x")
        if len(sides) != 2 or not all(
            side.strip().isdecimal() and 1 <= int(side) <= MAX_GRID for side in sides
        ):
            raise ValueError(f"it should be rows x columns, from 1x1 to {MAX_GRID}x{MAX_GRID}")
        return "x".join(str(int(side)) for side in sides)

    @field_validator("routes", mode="before")
    @classmethod
    def _one_file_or_several(cls, routes: object) -> object:
        return (routes,) if isinstance(routes, str | Path) else routes

    @field_validator("cityflow", mode="before")
    @classmethod
    def _roadnet_and_flow(cls, files: object) -> object:
        if not isinstance(files, list | tuple) or len(files) not in (0, 2):
            raise ValueError("it should be two files, the roadnet and then the flow")
        return files

    @property
    def source(self) -> str:
        return next((name for name in SOURCE_SETTINGS if name != "grid" and getattr(self, name)), "grid")


class NetworkSettings(SimulationSettings, SourceSettings):
    """All that a network is built from: a source, and the simulation that it is laid out for."""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        for name, field in type(self).model_fields.items():
            sources = [source for source, names in SOURCE_SETTINGS.items() if name in names]
            applies = not sources or self.source in sources or name in _FOR_ANY_SOURCE
            if not applies and getattr(self, name) != field.default:
                if name in SOURCE_SETTINGS:
                    raise ValueError(f"{self.source} and {name} each describe the streets; give only one")
                raise ValueError(
                    f"the setting {name} is for {' and '.join(sources)}, but the source is {self.source}"
                )
        return self


# The settings that each source's network depends on.
_FOR_ANY_SOURCE = (
    *("min_green", "yellow", "all_red", "walk"),
    *("saturation_flow", "lost_time", "critical_gap", "demand_scale"),
)
_LAID_OUT = ("speed", "cycle", "pedestrians", *_FOR_ANY_SOURCE)
SOURCE_SETTINGS = {
    "grid": ("grid", "block", "demand", "turning", *_LAID_OUT),
    "scenario": ("scenario", "network_seed", "cycle", "pedestrians", *_FOR_ANY_SOURCE),
    "counts": (
        *("counts", "site", "day", "start", "date_order", "add_repeats", "period", "time_of_day"),
        *("lanes", "left_lanes", "right_lanes", "left_turns", "drives_on"),
        *_LAID_OUT,
    ),
    "project": ("project", "period", "alternative", "time_of_day", *_FOR_ANY_SOURCE),
    "utdf": ("utdf", "nodes", "neighbours", *_FOR_ANY_SOURCE),
    "sumo": ("sumo", "routes", "demand_scale"),
    "cityflow": ("cityflow", "duration", "demand_scale"),
}
