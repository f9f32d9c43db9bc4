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
    """The fewest and the most vehicles that arrive at the junction in a step."""
    discharge: Range[Vehicles] = (3, 5)
    """The fewest and the most vehicles that the road with the green can pass in a step."""
    burst_chance: Share = 0.10
    """The chance, in each step, that 3 to 6 extra vehicles arrive on one approach."""
    emergency_chance: Share = 0.05
    """The chance, in each step, that an emergency vehicle arrives."""
    golden_window: Steps = 5
    """The steps within which an emergency vehicle should get through the junction."""
    starvation_limit: Steps = 15
    """An approach counts as starved once it has had a red for more than this many steps."""
    lane_capacity: Annotated[int, Field(ge=1, le=10**6)] = 40
    """The queue that counts as a full lane in the reward and the congestion score. Queues can grow longer."""

    w_throughput: Weight = 0.20
    """Reward: earned for each vehicle that passes."""
    w_density: Weight = 0.40
    """Reward: the penalty for a step in which all four lanes are full. Fewer vehicles cost in proportion."""
    w_bottleneck: Weight = 0.15
    """Reward: the penalty for a step in which the longest queue fills its lane. Less costs in proportion."""
    w_switch: Weight = 0.20
    """Reward: the penalty for each switch of the green."""
    w_fairness: Weight = 0.10
    """Reward: earned for each step in which no approach is starved."""
    w_starved: Weight = 0.30
    """Reward: the penalty for each starved approach, in each step."""
    w_golden_window: Weight = 0.25
    """Reward: earned for each emergency vehicle that gets through within golden_window steps."""
    w_delay: Weight = 0.05
    """Reward: the penalty for a waiting emergency vehicle in its first step. It then grows with each step."""
    w_delay_growth: float = Field(4.0, ge=1, le=1e6)
    """Reward: an emergency vehicle's penalty is multiplied by this for each golden_window that it waits."""
    w_delay_cap: Weight = 1.0
    """Reward: the largest penalty for one emergency vehicle in one step."""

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
