"""The settings of the fair tasks. The defaults are those of `fair_medium`."""

from typing import Annotated

import numpy as np
from pydantic import Field

from clearway.core.compile import Array
from clearway.core.config import Range, Weight
from clearway.junction.config import JunctionConfig, Share, Steps, Vehicles

MAINTAIN, SWITCH = 0, 1
BURST = (3, 6)  # vehicles, inclusive


class FairConfig(JunctionConfig):
    """The settings of `fair_easy`, `fair_medium` and `fair_hard`. Rates are for the whole junction."""

    arrivals: Range[Vehicles] = (1, 3)
    """Vehicles per step, uniform and inclusive."""
    discharge: Range[Vehicles] = (3, 5)
    """What the green axis can pass per step, uniform and inclusive."""
    burst_chance: Share = 0.10
    """Per step."""
    emergency_chance: Share = 0.05
    """Per step."""
    golden_window: Steps = 5
    """The steps within which an emergency vehicle should clear."""
    starvation_limit: Steps = 15
    """An approach is starved while its red time exceeds this."""
    lane_capacity: Annotated[int, Field(ge=1, le=10**6)] = 40
    """Nominal: it scales the reward and the congestion score, and caps nothing."""

    w_throughput: Weight = 0.20
    """Earned per vehicle cleared."""
    w_density: Weight = 0.40
    """Paid when all four lanes are at capacity, and in proportion below."""
    w_bottleneck: Weight = 0.15
    """Paid when the longest queue is at capacity, and in proportion below."""
    w_switch: Weight = 0.20
    """Paid per switch."""
    w_fairness: Weight = 0.10
    """Earned when no approach is starved."""
    w_starved: Weight = 0.30
    """Paid per starved approach."""
    w_golden_window: Weight = 0.25
    """Earned per emergency vehicle cleared within the window."""
    w_delay: Weight = 0.05
    """Paid per emergency vehicle present, in its step of arrival."""
    w_delay_growth: float = Field(4.0, ge=1, le=1e6)
    """What that is multiplied by over each golden window of waiting."""
    w_delay_cap: Weight = 1.0
    """The most that one emergency vehicle costs per step."""

    @property
    def overloaded(self) -> bool:
        """Whether more arrives than can pass, so that a waiting vehicle may never clear."""
        return sum(self.arrivals) >= sum(self.discharge)

    def delay_costs(self) -> Array:
        """What an emergency vehicle costs per step, by age. The last entry holds for all later ages."""
        windows = np.arange(self.max_steps) / self.golden_window
        growth = np.exp(np.minimum(windows * np.log(self.w_delay_growth), 500))  # short of overflow
        costs: Array = np.minimum(self.w_delay * growth, self.w_delay_cap)
        return costs[: costs.argmax() + 1].copy()


FairConfig.weights = tuple(name for name in FairConfig.model_fields if name.startswith("w_"))
