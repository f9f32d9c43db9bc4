"""The fair tasks' network, and what it observes."""

import numpy as np
import torch
from torch import Tensor

from clearway.core.compile import Array
from clearway.core.hooks import StateView
from clearway.core.policy import Recipe
from clearway.junction.fair import observe as seen
from clearway.junction.fair.config import FairConfig
from clearway.junction.fair.controllers import red_time_after
from clearway.junction.policy import JunctionPolicy, by_light


def with_red_times(state: StateView, observation: Array) -> Array:
    """Red times follow from past observations, as `rule-based` shows, but the network has no memory."""
    return np.column_stack([observation, state.red_time])


class FairPolicy(JunctionPolicy):
    memory_size = 4 + 2  # each approach's red time, and then the phase and the step of the last observation

    def __init__(self, config: FairConfig) -> None:
        super().__init__(inputs=21, choices=2)
        self.config = config

    def tensor_features(self, observation: Tensor) -> Tensor:
        queues = observation[:, : seen.PRESSURES]
        to_starve = self.config.starvation_limit - observation[:, seen.LENGTH :]
        fields = [
            queues.log1p(),
            queues.clamp(max=6) / 3,
            2 * observation[:, seen.FLAGS : seen.PHASE],
            4 / (1 + to_starve.clamp(min=0)),
            observation[:, seen.PRESSURES : seen.FLAGS].log1p() / 3,
        ]
        clock = observation[:, seen.STEP] / self.config.max_steps
        return torch.column_stack([by_light(torch.cat(fields, dim=1), observation[:, seen.PHASE]), clock])

    def recall(self, observation: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        red_time, last_phase, last_step = memory[:, :4], memory[:, 4:5], memory[:, 5:]
        phase, step = observation[:, seen.PHASE, None], observation[:, seen.STEP, None]
        was_red = torch.arange(4) // 2 != last_phase
        red_time = red_time_after(red_time, step - last_step, observation[:, : seen.PRESSURES], was_red)
        return torch.cat([observation, red_time], dim=1), torch.cat([red_time, phase, step], dim=1)


RECIPE = Recipe(
    FairPolicy,
    {
        "steps": 12_000_000,
        "n_envs": 2048,
        "minibatch": 4096,
        "gamma": 0.98,
        "gae_lambda": 0.8,
        "learning_rate": 5e-3,
    },
    observe=with_red_times,
)
