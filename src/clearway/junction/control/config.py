"""The settings of the control tasks. The defaults are those of `basic_flow`."""

from typing import Annotated

from pydantic import Field

from clearway.core.config import Range, Weight
from clearway.junction.config import JunctionConfig, Positive, Share, Steps

GREEN_FLOW, YELLOW_FLOW = 3, 1  # vehicles per approach per step
MAX_URGENCY, URGENCY_STEPS = 10, 5  # one more at each fifth step of waiting
SURGE_MEAN, SURGE_SPREAD = 9.0, 3.0  # vehicles
GRIDLOCK_VEHICLES, GRIDLOCK_STEPS, COLLISION_CHANCE = 40, 20, 0.04

Bias = Annotated[float, Field(ge=0, le=5)]


class ControlConfig(JunctionConfig):
    """The settings of `basic_flow`, `emergency_priority` and `dynamic_scenarios`."""

    max_steps: Steps = 200
    """The most steps in an episode."""
    arrival_rate: float = Field(0.4, ge=0, le=10)
    """The regular vehicles that arrive on each approach in a step, on average."""
    wave_amplitude: Share = 0.15
    """How far the arrival rate rises and falls around its average, as a share of the average."""
    wave_period: Positive = 40
    """The steps that the arrival rate takes to rise, fall and come back to its average."""
    bias: tuple[Bias, Bias] = (1.2, 0.8)
    """What the arrival rate is multiplied by on the north-south road, and on the east-west road."""
    emergency_chance: Share = 0.0
    """The chance that an emergency vehicle arrives, on each approach in each step."""
    urgency_range: Range[Annotated[int, Field(ge=1, le=MAX_URGENCY)]] = (7, 10)
    """The lowest and the highest urgency with which an emergency vehicle arrives."""
    surge_chance: Share = 0.0
    """The chance, in each step, that a surge of about nine vehicles arrives on one approach."""

    w_throughput: Weight = 0.30
    """Reward: earned for each regular vehicle that passes."""
    w_emergency: Weight = 12.0
    """Reward: earned for each emergency vehicle that passes."""
    w_queue: Weight = 0.08
    """Reward: the penalty for each waiting vehicle, in each step."""
    w_urgency: Weight = 0.5
    """Reward: in each step, a waiting emergency vehicle costs this times urgency ** w_urgency_power."""
    w_urgency_power: float = Field(1.5, ge=0, le=10)
    """Reward: the power to which a waiting emergency vehicle's urgency is raised in its penalty."""
    w_switch: Weight = 0.5
    """Reward: the penalty for each change of phase."""
    w_switch_away: Weight = 1.5
    """Reward: a further penalty for each change of phase. It is multiplied by the share of waiting vehicles
    that the new phase does not serve."""
    w_stability: Weight = 0.05
    """Reward: earned for each step in which the phase does not change and a regular vehicle passes."""
    w_collision: Weight = 200.0
    """Reward: the penalty for a collision."""

    grade_weights: tuple[Weight, Weight, Weight, Weight, Weight, Weight] = (0.6, 0.4, 0, 0, 1, 0)
    """Grade: the weights of its six parts: throughput, efficiency, em_rate, delay, stability,
    adaptability."""
    grade_target_flow: Positive = 1.8
    """Grade: the regular vehicles that must pass in each step for full marks in throughput."""
    grade_wait_scale: Weight = 0.1
    """Grade: efficiency is 1 / (1 + this * the mean number of waiting vehicles)."""
    grade_emergency_scale: Weight = 20.0
    """Grade: em_rate is this times the emergency vehicles passed per step, up to 1."""
    grade_delay_limit: Positive = 12.0
    """Grade: the mean delay of emergency vehicles, in steps, at which the delay part falls to 0."""
    grade_stability_bonus: Weight = 0.05
    """Grade: the value of stability if the phase never changes."""
    grade_stability_scale: Weight = 4.0
    """Grade: stability falls to 0 when this times the changes of phase per step reaches 1."""
    grade_adaptability_scale: Weight = 0.5
    """Grade: adaptability is 1 / (1 + this * the changes of phase per step)."""

    def urgency_costs(self) -> list[float]:
        """What a waiting emergency vehicle costs per step, by urgency. Urgency 0 is no vehicle."""
        return [
            0.0,
            *(self.w_urgency * urgency**self.w_urgency_power for urgency in range(1, MAX_URGENCY + 1)),
        ]


ControlConfig.weights = tuple(
    name for name in ControlConfig.model_fields if name.startswith(("w_", "grade_"))
)
