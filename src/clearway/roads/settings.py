"""The settings of the simulation. Times are in seconds, lengths in metres and flows in vehicles an hour."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from clearway.core.config import Config
from clearway.roads.protocols import ProtocolName

CAR_SPACE = 7.5  # a car and the gap behind it, in a queue
FORECAST_BINS, FORECAST_BIN = 3, 10.0  # V2X looks 30 s ahead
MAX_SECONDS = 86_400
USUAL_LONGEST_WAIT = 120
DEFAULT_SATURATION_FLOW = 1800.0


class Retiming(NamedTuple):
    """New times for one signal's program."""

    offset: Annotated[float, Field(ge=0, le=MAX_SECONDS)]
    """A time at which its cycle starts."""
    greens: tuple[Annotated[float, Field(ge=0.1, le=3600)], ...]
    """Of each stage, or of each phase in `order`. Under detection, these are the longest."""
    order: tuple[int, ...] = ()
    """For ring and barrier, the phases' numbers as they run, ring after ring."""


class SimulationSettings(Config):
    """How signals are timed and traffic is moved, whatever the source."""

    engine: Literal["model", "sumo"] = "model"
    """What moves the traffic: our own engine, or SUMO."""
    sumo_output: Path | None = Field(None, exclude=True)  # no result depends on it, so none stores it
    """With engine=sumo, a folder that keeps SUMO's own outputs for each agent and seed."""

    cycle: Annotated[int, Field(ge=10, le=300)] = 90
    """The cycle of fixed-time: split equally on grids and counts, and by flow in a scenario."""
    max_cycle: Annotated[int, Field(ge=20, le=600)] = 120
    """The longest cycle that webster and optimised may choose, unless the source's own is longer."""
    cycle_range: tuple[Annotated[int, Field(ge=20, le=600)], ...] = ()
    """The shortest and the longest cycle for those two, in place of max_cycle. A study tabulates them."""
    favour: Literal["NB", "NE", "EB", "SE", "SB", "SW", "WB", "NW"] | None = None
    """The direction, such as NB, whose progression weighs more when optimised searches."""
    min_green: Annotated[float, Field(ge=1, le=120)] | None = None
    """The minimum green, in place of the source's own. Grids and counts have 7."""
    yellow: Annotated[float, Field(ge=1, le=10)] | None = None
    """The yellow, in place of the source's own. Grids and counts work theirs out from the speed."""
    all_red: Annotated[float, Field(ge=0, le=10)] | None = None
    """The red clearance, in place of the source's own. Grids and counts have 2, or more if they need it."""
    walk: Annotated[int, Field(ge=1, le=60)] = 7
    """Pedestrians may start for this long, then get time to cross at 1.07 m/s."""
    longest_wait: Annotated[int, Field(ge=10, le=3600)] | None = None
    """Anyone with a call gets a green within this. By default 120, or more where a cycle needs that."""

    saturation_flow: Annotated[float, Field(ge=300, le=3600)] | None = None
    """Of cars, per lane and hour of green: the source's own, or 1800. SUMO and CityFlow keep theirs."""
    lost_time: float = Field(2.0, ge=0, le=10)
    """The seconds that a queue loses in starting. SUMO and CityFlow keep theirs."""
    critical_gap: float = Field(4.5, ge=0, le=15)
    """The gap in opposing traffic that a permissive left turn needs. SUMO and CityFlow keep theirs."""
    demand_scale: float = Field(1.0, ge=0.1, le=2)
    """Multiplies the demand of any source, as growth would."""
    emergencies: float = Field(0, ge=0, le=3600)
    """The emergency vehicles among each hour's trips, on average."""
    detector_range: float = Field(100, ge=10, le=1000)
    """How far back from the stop line detectors see."""

    protocol: ProtocolName | None = None
    """Fix the phases, the decisions, the clearances and the detectors as a line of papers does."""
    decision_interval: Annotated[int, Field(ge=1, le=60)] = 5
    """The seconds in a step."""
    max_steps: Annotated[int, Field(ge=1, le=MAX_SECONDS)] | None = None
    """The horizon, if shorter than the source's span, which for a grid or counts is an hour."""
    controlled: tuple[str, ...] = ()
    """The ids of the signals that are controlled, if not all. The rest keep existing, or else fixed-time."""
    lock: tuple[str, ...] = ()
    """The ids of signals that keep their existing timing, under every plan and controller."""

    @property
    def longest_cycle(self) -> int:
        return self.cycle_range[1] if self.cycle_range else self.max_cycle

    @property
    def shortest_cycle(self) -> int:
        return self.cycle_range[0] if self.cycle_range else 0

    @field_validator("cycle_range")
    @classmethod
    def _low_and_high(cls, cycles: tuple[int, ...]) -> tuple[int, ...]:
        if cycles and (len(cycles) != 2 or cycles[0] > cycles[1]):
            raise ValueError("it should be two cycles, the shortest and then the longest")
        return cycles

    @field_validator("favour", mode="before")
    @classmethod
    def _in_capitals(cls, bound: object) -> object:
        return bound.strip().upper() if isinstance(bound, str) else bound

    @field_validator("controlled", "lock", mode="before")
    @classmethod
    def _ids_or_a_list_with_commas(cls, ids: object) -> object:
        listed = [ids] if isinstance(ids, str | int) else ids
        if not isinstance(listed, list | tuple):
            return ids
        return tuple(each.strip() for text in listed for each in str(text).split(",") if each.strip())

    @model_validator(mode="after")
    def _outputs_need_sumo(self) -> Self:
        if self.sumo_output and self.engine != "sumo":
            raise ValueError("sumo_output keeps SUMO's own outputs, so it needs engine=sumo")
        return self
