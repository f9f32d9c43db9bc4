"""The settings of `street`. Times are in seconds, lengths in metres and flows in vehicles an hour."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from clearway.core.config import Config, Weight

CAR_SPACE = 7.5  # a car and the gap behind it, in a queue
FORECAST_BINS, FORECAST_BIN = 3, 10.0  # V2X looks 30 s ahead
MAX_GRID, MAX_SECONDS = 32, 86_400
DEFAULT_SATURATION_FLOW = 1800.0

Lanes = Annotated[int, Field(ge=1, le=5)]
Width = Annotated[int, Field(ge=0, le=128)]


class Retiming(NamedTuple):
    """New times for one signal's program."""

    offset: Annotated[float, Field(ge=0, le=MAX_SECONDS)]
    """A time at which its cycle starts."""
    greens: tuple[Annotated[float, Field(ge=0.1, le=3600)], ...]
    """Of each stage, or of each phase in `order`. Under detection, these are the longest."""
    order: tuple[int, ...] = ()
    """For ring and barrier, the phases' numbers as they run, ring after ring."""


class StreetConfig(Config):
    """One source gives the network: `scenario`, `counts`, `project`, `utdf`, `sumo`, `cityflow` or `grid`."""

    weights = ("w_vehicles", "w_pedestrians", "w_emergency")
    set_by_controllers = ("control", "plan")

    grid: str = "4x4"
    """Rows x columns of junctions, up to 32x32."""
    block: float = Field(200, ge=50, le=2000)
    """Grid: the distance between junctions."""
    demand: float = Field(300, ge=0, le=3600)
    """Grid: the flow at each entry."""
    turning: tuple[Annotated[float, Field(ge=0, le=0.4)], Annotated[float, Field(ge=0, le=0.4)]] = (0.1, 0.1)
    """Grid: the shares that turn left and right at each junction."""

    scenario: str | None = None
    """A generated network: easy, arterial, town, rush-hour, saturated, or varied for any of those kinds."""
    network_seed: int = Field(0, ge=0, lt=2**32)
    """Scenario: which network of that kind. An episode's own seed only draws the day's traffic."""

    counts: Path | None = None
    """A file of turning counts, for one junction."""
    site: str | None = None
    """Counts: which site, if the file has several."""
    day: str | None = None
    """Counts: which day, or all for the busiest."""
    start: str | None = None
    """Counts: the hour from this time, as HH:MM, in place of the peak hour."""
    date_order: Literal["dmy", "mdy"] | None = None
    """Counts: how to read a date such as 03/04/2025."""
    add_repeats: bool = False
    """Counts: add up rows that repeat a time and a movement."""
    lanes: tuple[Lanes, Lanes] = (2, 2)
    """Counts: through lanes on each north-south and each east-west approach."""
    left_lanes: bool = True
    """Counts: left turns have a lane of their own."""
    right_lanes: bool = False
    """Counts: right turns have a lane of their own."""
    left_turns: Literal["auto", "permissive", "protected", "protected-permissive"] = "auto"
    """Counts: auto is protected-permissive on an axis with heavy, opposed lefts, and otherwise permissive."""

    project: Path | None = None
    """A project file, for a junction or a corridor."""
    period: str | None = None
    """Project and counts: which period, such as AM or PM."""
    utdf: Path | None = None
    """Synchro's combined UTDF export."""
    nodes: str | None = None
    """UTDF: the part of the model to take, as node numbers such as 94,93,82."""

    cityflow: tuple[Path, ...] = ()
    """CityFlow's roadnet file and its flow file."""
    duration: int = Field(3600, ge=1, le=MAX_SECONDS)
    """CityFlow: how long a run lasts."""

    sumo: Path | None = None
    """A .sumocfg file, or a SUMO network to go with `routes`."""
    routes: tuple[Path, ...] = ()
    """SUMO: the files of demand, in place of those that a configuration names."""
    engine: Literal["model", "sumo"] = "model"
    """What moves the traffic: our own engine, or SUMO."""
    sumo_output: Path | None = Field(None, exclude=True)  # no result depends on it, so none stores it
    """With engine=sumo, a folder that keeps SUMO's own outputs for each agent and seed."""

    speed: float = Field(50, ge=10, le=120)
    """Grid and counts: the speed limit in km/h."""
    cycle: Annotated[int, Field(ge=10, le=300)] = 90
    """The cycle of fixed-time: split equally on grids and counts, and by flow in a scenario."""
    max_cycle: Annotated[int, Field(ge=20, le=600)] = 120
    """The longest cycle that webster and optimised may choose, unless the source's own is longer."""
    min_green: Annotated[float, Field(ge=1, le=120)] | None = None
    """In place of the source's own, like the next two. Grids and counts have 7."""
    yellow: Annotated[float, Field(ge=1, le=10)] | None = None
    """Grids and counts work theirs out from the speed."""
    all_red: Annotated[float, Field(ge=0, le=10)] | None = None
    """Grids and counts have 2, or more if the junction takes longer to cross."""
    walk: Annotated[int, Field(ge=1, le=60)] = 7
    """Pedestrians may start for this long, then get time to cross at 1.07 m/s."""
    longest_wait: Annotated[int, Field(ge=10, le=3600)] = 120
    """Anyone with a call gets a green within this."""

    saturation_flow: Annotated[float, Field(ge=300, le=3600)] | None = None
    """Of cars, per lane and hour of green: the source's own, or 1800. SUMO and CityFlow keep theirs."""
    lost_time: float = Field(2.0, ge=0, le=10)
    """The start-up loss: how much later a queue clears than it would at the saturation flow. Likewise."""
    critical_gap: float = Field(4.5, ge=0, le=15)
    """The gap in opposing traffic that a permissive left turn needs. Likewise."""
    demand_scale: float = Field(1.0, ge=0.1, le=2)
    """Multiplies the demand of any source, as growth would."""
    randomise: bool = False
    """Vary the demand, the drivers and the times of fixed trips from episode to episode, as training does."""

    pedestrians: float = Field(0, ge=0, le=3600)
    """Grid, scenario and counts: per crossing and hour."""
    emergencies: float = Field(0, ge=0, le=3600)
    """The emergency vehicles among each hour's trips, on average."""
    v2x: float = Field(0, ge=0, le=1)
    """The share of vehicles that are connected. Above 0, the observation has their forecast."""
    v2x_noise: float = Field(2.0, ge=0, le=30)
    """The standard deviation of each forecast arrival."""
    detector_range: float = Field(100, ge=10, le=1000)
    """How far back from the stop line detectors see."""

    decision_interval: Annotated[int, Field(ge=1, le=60)] = 5
    """The length of a step."""
    max_steps: Annotated[int, Field(ge=1, le=MAX_SECONDS)] | None = None
    """The horizon, if shorter than the source's span, which for a grid or counts is an hour."""
    control: Literal["agent", "existing", "fixed-time", "webster", "actuated", "plan"] = "agent"
    """Other than agent, the signals run themselves second by second, and ignore the actions."""
    plan: tuple[Retiming, ...] = ()
    """With control=plan, each signal's times, as optimised finds them."""
    controlled: tuple[str, ...] = ()
    """The ids of the signals that are controlled, if not all. The rest keep existing, or else fixed-time."""
    widths: tuple[Width, Width, Width] = (0, 0, 0)
    """The lanes, exits and phases to pad each junction to, so that networks match. 0 is the network's own."""

    w_vehicles: Weight = 1.0
    """Paid per vehicle-second lost."""
    w_pedestrians: Weight = 1.0
    """Paid per pedestrian-second waited."""
    w_emergency: Weight = 20.0
    """Paid per second that an emergency vehicle loses, on top of the first."""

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

    @field_validator("controlled", mode="before")
    @classmethod
    def _ids_or_a_list_with_commas(cls, ids: object) -> object:
        listed = [ids] if isinstance(ids, str | int) else ids
        if not isinstance(listed, list | tuple):
            return ids
        return tuple(each.strip() for text in listed for each in str(text).split(",") if each.strip())

    @field_validator("cityflow", mode="before")
    @classmethod
    def _roadnet_and_flow(cls, files: object) -> object:
        if not isinstance(files, list | tuple) or len(files) not in (0, 2):
            raise ValueError("it should be two files, the roadnet and then the flow")
        return files

    @property
    def source(self) -> str:
        return next((name for name in SOURCE_SETTINGS if name != "grid" and getattr(self, name)), "grid")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        for name, field in type(self).model_fields.items():
            sources = [source for source, names in SOURCE_SETTINGS.items() if name in names]
            applies = not sources or self.source in sources or name in _FOR_ANY_SOURCE
            if not applies and getattr(self, name) != field.default:
                raise ValueError(
                    f"the setting {name} is for {' and '.join(sources)}, but the source is {self.source}"
                )
        if bool(self.plan) != (self.control == "plan"):
            raise ValueError("a plan and control=plan go together")
        if self.sumo_output and self.engine != "sumo":
            raise ValueError("sumo_output keeps SUMO's own outputs, so it needs engine=sumo")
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
        *("counts", "site", "day", "start", "date_order", "add_repeats", "period"),
        *("lanes", "left_lanes", "right_lanes", "left_turns"),
        *_LAID_OUT,
    ),
    "project": ("project", "period", *_FOR_ANY_SOURCE),
    "utdf": ("utdf", "nodes", *_FOR_ANY_SOURCE),
    "sumo": ("sumo", "routes", "demand_scale"),
    "cityflow": ("cityflow", "duration", "demand_scale"),
}
