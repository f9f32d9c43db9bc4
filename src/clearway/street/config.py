"""The settings of `street`: those of its source, those of the simulation, and the task's own."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from clearway.core.config import Weight
from clearway.formats.settings import NetworkSettings
from clearway.roads.settings import Retiming

Width = Annotated[int, Field(ge=0, le=128)]


class StreetConfig(NetworkSettings):
    """What an agent sees, sets and is paid. Times are in seconds."""

    weights = ("w_vehicles", "w_pedestrians", "w_emergency")
    set_by_controllers = ("control", "plan")
    chosen_by_agents = ("each_second", "phase_pairs", "approaches")

    randomise: bool = False
    """Vary the demand, the drivers and the times of fixed trips from episode to episode, as training does."""
    v2x: float = Field(0, ge=0, le=1)
    """The share of vehicles that are connected. Above 0, the observation has their forecast."""
    v2x_noise: float = Field(2.0, ge=0, le=30)
    """The standard deviation of each forecast arrival."""

    control: Literal["agent", "existing", "fixed-time", "webster", "actuated", "plan"] = "agent"
    """Other than agent, the signals run themselves second by second, and ignore the actions."""
    plan: tuple[Retiming, ...] = ()
    """With control=plan, each signal's times, as optimised finds them."""
    each_second: bool = False
    """Make a step one second. max_steps is still counted in decision intervals."""
    phase_pairs: bool = False
    """At a ring controller, offer every pair of phases that may run together, and not just its stages."""
    approaches: bool = False
    """Add to the observation where each lane's vehicles are, and the platoons that neighbours have sent."""
    widths: tuple[Width, Width, Width] = (0, 0, 0)
    """The lanes, exits and phases to pad each junction to, so that networks match. 0 is the network's own."""

    w_vehicles: Weight = 1.0
    """Paid per vehicle-second lost."""
    w_pedestrians: Weight = 1.0
    """Paid per pedestrian-second waited."""
    w_emergency: Weight = 20.0
    """Paid per second that an emergency vehicle loses, on top of the first."""

    @property
    def step_seconds(self) -> int:
        return 1 if self.each_second else self.decision_interval

    @model_validator(mode="after")
    def _plan_goes_with_its_control(self) -> Self:
        if bool(self.plan) != (self.control == "plan"):
            raise ValueError("a plan and control=plan go together")
        return self
