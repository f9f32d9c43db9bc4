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
    """The horizon."""
    arrival_rate: float = Field(0.4, ge=0, le=10)
    """Regular vehicles per approach per step, on average."""
    wave_amplitude: Share = 0.15
    """How far the rate swings, as a share of itself."""
    wave_period: Positive = 40
    """The steps in one swing."""
    bias: tuple[Bias, Bias] = (1.2, 0.8)
    """What the rate is multiplied by on NS and on EW."""
    emergency_chance: Share = 0.0
    """Per approach per step."""
    urgency_range: Range[Annotated[int, Field(ge=1, le=MAX_URGENCY)]] = (7, 10)
    """An emergency vehicle's urgency on arrival, uniform and inclusive."""
    surge_chance: Share = 0.0
    """Per step."""

    w_throughput: Weight = 0.30
    """Earned per regular vehicle passed."""
    w_emergency: Weight = 12.0
    """Earned per emergency vehicle passed."""
    w_queue: Weight = 0.08
    """Paid per waiting vehicle."""
    w_urgency: Weight = 0.5
    """Paid per waiting emergency vehicle, times its urgency to the next setting's power."""
    w_urgency_power: float = Field(1.5, ge=0, le=10)
    """The power of the urgency."""
    w_switch: Weight = 0.5
    """Paid per change."""
    w_switch_away: Weight = 1.5
    """Paid per change, times the share of waiting vehicles not on the axis asked for."""
    w_stability: Weight = 0.05
    """Earned for a step with no change in which a regular vehicle passed."""
    w_collision: Weight = 200.0
    """Paid for a collision."""

    grade_weights: tuple[Weight, Weight, Weight, Weight, Weight, Weight] = (0.6, 0.4, 0, 0, 1, 0)
    """Of throughput, efficiency, em_rate, delay, stability and adaptability."""
    grade_target_flow: Positive = 1.8
    """The regular vehicles per step that earn full throughput."""
    grade_wait_scale: Weight = 0.1
    """What a mean queue of one vehicle adds to efficiency's divisor."""
    grade_emergency_scale: Weight = 20.0
    """Multiplies the emergency vehicles passed per step, for em_rate."""
    grade_delay_limit: Positive = 12.0
    """The mean emergency delay that earns nothing."""
    grade_stability_bonus: Weight = 0.05
    """Stability with no change at all."""
    grade_stability_scale: Weight = 4.0
    """Multiplies the changes per step, for stability."""
    grade_adaptability_scale: Weight = 0.5
    """What a change per step adds to adaptability's divisor."""

    def urgency_costs(self) -> list[float]:
        """What a waiting emergency vehicle costs per step, by urgency. Urgency 0 is no vehicle."""
        return [
            0.0,
            *(self.w_urgency * urgency**self.w_urgency_power for urgency in range(1, MAX_URGENCY + 1)),
        ]


ControlConfig.weights = tuple(
    name for name in ControlConfig.model_fields if name.startswith(("w_", "grade_"))
)
