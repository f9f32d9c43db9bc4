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
    """The simulator that moves the traffic: model (Clearway's own) or sumo."""
    sumo_output: Path | None = Field(None, exclude=True)  # no result depends on it, so none stores it
    """With engine=sumo, a folder in which to keep SUMO's own output files for each agent and seed."""

    cycle: Annotated[int, Field(ge=10, le=300)] = 90
    """The cycle length of `fixed-time`, in seconds. On a grid or counts the phases share it equally, and in a
    scenario they share it by their traffic."""
    max_cycle: Annotated[int, Field(ge=20, le=600)] = 120
    """The longest cycle that `webster` and `optimised` may choose, in seconds. If the existing timing has a
    longer cycle, that is the limit."""
    cycle_range: tuple[Annotated[int, Field(ge=20, le=600)], ...] = ()
    """The shortest and the longest cycle that `webster` and `optimised` may choose, in seconds. It replaces
    max_cycle, and a study then compares the cycles in this range."""
    favour: Literal["NB", "NE", "EB", "SE", "SB", "SW", "WB", "NW"] | None = None
    """A direction of travel, such as NB, whose progression `optimised` gives more weight."""
    min_green: Annotated[float, Field(ge=1, le=120)] | None = None
    """The minimum green at every signal, in seconds. By default the network's own, or 7 on grids and
    counts."""
    yellow: Annotated[float, Field(ge=1, le=10)] | None = None
    """The yellow at every signal, in seconds. By default the network's own, which on grids and counts is
    worked out from the speed limit."""
    all_red: Annotated[float, Field(ge=0, le=10)] | None = None
    """The red clearance after every yellow, in seconds. By default the network's own, which on grids and
    counts is 2, or more at a junction that takes longer to clear."""
    walk: Annotated[int, Field(ge=1, le=60)] = 7
    """The seconds for which pedestrians may start to cross. They then get time to finish at 1.07 m/s."""
    longest_wait: Annotated[int, Field(ge=10, le=3600)] | None = None
    """The most seconds that a detected vehicle or a pedestrian waits before the signal overrules the agent
    and serves them. By default 120, or more at a signal whose cycle needs it."""

    saturation_flow: Annotated[float, Field(ge=300, le=3600)] | None = None
    """The cars that one lane passes in an hour of green. By default the network's own, or else 1800. It does
    not apply to SUMO or CityFlow files."""
    lost_time: float = Field(2.0, ge=0, le=10)
    """The seconds of green that a queue loses in starting. It does not apply to SUMO or CityFlow files."""
    critical_gap: float = Field(4.5, ge=0, le=15)
    """The gap in opposing traffic that a permissive left turn needs, in seconds. It does not apply to SUMO or
    CityFlow files."""
    demand_scale: float = Field(1.0, ge=0.1, le=2)
    """Multiply all the traffic by this. For example, 1.2 is 20% more."""
    emergencies: float = Field(0, ge=0, le=3600)
    """How many of an hour's trips are emergency vehicles, on average."""
    detector_range: float = Field(100, ge=10, le=1000)
    """How far back from the stop line detectors see, in metres."""

    protocol: ProtocolName | None = None
    """Use the phases, decision interval, clearances and detector range of published work: xlight or resco."""
    decision_interval: Annotated[int, Field(ge=1, le=60)] = 5
    """The seconds between an agent's decisions, which is the length of a step."""
    max_steps: Annotated[int, Field(ge=1, le=MAX_SECONDS)] | None = None
    """End each episode after this many steps. By default it lasts as long as the network's traffic does,
    which is an hour for a grid, a scenario or counts."""
    controlled: tuple[str, ...] = ()
    """The ids of the signals that the agent controls. By default, all. The others run their existing timing,
    or `fixed-time` if they have none."""
    lock: tuple[str, ...] = ()
    """The ids of signals that must keep their existing timing, under every plan and controller."""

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
