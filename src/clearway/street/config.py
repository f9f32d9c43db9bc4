"""The settings of `street`: those of its source, those of the simulation, and the task's own."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from clearway.core.config import Weight
from clearway.formats.settings import NetworkSettings
from clearway.roads.protocols import PROTOCOLS
from clearway.roads.settings import Retiming

Width = Annotated[int, Field(ge=0, le=128)]
Share = Annotated[float, Field(ge=0, le=1)]

FAULTS = {"detector_noise": 0.2, "detector_failures": 0.2, "incidents": 6.0}
"""The settings that break something, each with the level that a robustness table tries by default."""


class StreetConfig(NetworkSettings):
    """What an agent sees, sets and is paid. Times are in seconds."""

    weights = ("w_vehicles", "w_pedestrians", "w_emergency")
    set_by_controllers = ("control", "plan")
    chosen_by_agents = (
        *("each_second", "phase_pairs", "durations"),
        *("approaches", "whole_lanes", "cells", "vehicles"),
    )

    randomise: bool = False
    """Vary the demand, the drivers and the times of listed trips between episodes. Training turns this on."""
    v2x: Share = 0
    """The share of vehicles that report where they are (V2X). Above 0, the observation forecasts arrivals."""
    v2x_noise: float = Field(2.0, ge=0, le=30)
    """The standard deviation of the error in each forecast arrival time, in seconds."""
    detector_noise: Share = 0
    """The share of vehicles that a junction's detectors miss or count twice."""
    detector_failures: Share = 0
    """The share of detectors that are dead or stuck for the whole episode."""
    incidents: float = Field(0, ge=0, le=600)
    """How many times in an hour, in the whole network, a lane at a signal is blocked for 3 to 10 minutes."""

    control: Literal["agent", "existing", "fixed-time", "webster", "actuated", "plan"] = "agent"
    """What runs the signals in an environment: agent (your actions), existing, fixed-time, webster, actuated
    or plan. Any but agent ignores the actions. On the command line, use --agent instead."""
    plan: tuple[Retiming, ...] = ()
    """Each signal's offset and green times, for control=plan. The agent `optimised` sets this for itself."""
    each_second: bool = False
    """Make each step one second long. An episode still lasts max_steps times decision_interval seconds."""
    phase_pairs: bool = False
    """At a ring-and-barrier controller, let the agent choose any pair of phases that may run together.
    Otherwise it chooses among the stages of the timing plan."""
    durations: Annotated[tuple[Annotated[int, Field(ge=1, le=600)], ...], Field(max_length=32)] = ()
    """Lengths of green, in seconds. If any are given, an action chooses both a phase and one of these."""
    approaches: bool = False
    """Add finer readings of each lane to the observation, such as the vehicles about to reach the stop line
    and those on their way from other signals."""
    whole_lanes: bool = False
    """Add to the observation the stopped and the moving vehicles on the whole of each lane and exit."""
    cells: int = Field(0, ge=0, le=200)
    """Cut each lane's detector range into this many cells, and add each cell's vehicles to the
    observation."""
    vehicles: bool = False
    """Show each vehicle's lane, position and speed to hooks and to controllers."""
    widths: tuple[Width, Width, Width] = (0, 0, 0)
    """Pad each junction's observation to this many lanes, exits and phases, so that one policy fits several
    networks. 0 means the most that any junction of this network has."""

    w_vehicles: Weight = 1.0
    """Reward: the penalty for each second that a vehicle loses."""
    w_pedestrians: Weight = 1.0
    """Reward: the penalty for each second that a pedestrian waits."""
    w_emergency: Weight = 20.0
    """Reward: the penalty for each second that an emergency vehicle loses, on top of w_vehicles."""

    @property
    def step_seconds(self) -> int:
        return 1 if self.each_second else self.decision_interval

    @property
    def actions_per_phase(self) -> int:
        return len(self.durations) or 1

    @property
    def has_faulty_detectors(self) -> bool:
        return bool(self.detector_noise or self.detector_failures)

    @property
    def fixed_by_protocol(self) -> dict[str, Any]:
        return _fixed_by(self.protocol)

    def __init__(self, **settings: Any) -> None:
        super().__init__(**_fixed_by(settings.get("protocol")) | settings)

    def replace(self, changes: Mapping[str, Any]) -> Self:
        return super().replace({**_fixed_by(changes.get("protocol")), **changes})

    @field_validator("durations")
    @classmethod
    def _each_duration_once(cls, durations: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(durations)) < len(durations):
            raise ValueError("it should list each duration once")
        return durations

    @model_validator(mode="after")
    def _keeps_to_its_protocol(self) -> Self:
        for name, fixed in self.fixed_by_protocol.items():
            is_free = name == "decision_interval" and self.control == "plan"  # a plan makes no decisions
            if getattr(self, name) != fixed and not is_free:
                value = "leaves it out" if fixed is None else f"fixes it at {fixed:g}"
                raise ValueError(f"{name} is {getattr(self, name)}, but the protocol {self.protocol} {value}")
        return self

    @model_validator(mode="after")
    def _plan_goes_with_its_control(self) -> Self:
        if bool(self.plan) != (self.control == "plan"):
            raise ValueError("a plan and control=plan go together")
        return self


def _fixed_by(protocol: object) -> dict[str, Any]:
    """Nothing for a name that is unknown, which the field's own check refuses."""
    return PROTOCOLS[protocol].settings if isinstance(protocol, str) and protocol in PROTOCOLS else {}
