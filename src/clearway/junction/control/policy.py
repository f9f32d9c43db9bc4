"""The control tasks' network, and the reward that it trains on."""

import numpy as np
import torch
from torch import Tensor

from clearway.core.compile import Array
from clearway.core.hooks import StateView
from clearway.core.policy import Recipe
from clearway.junction.config import ALL_RED, EW_GREEN, EW_YELLOW, NS_YELLOW
from clearway.junction.control import observe as seen
from clearway.junction.control.config import ControlConfig
from clearway.junction.policy import JunctionPolicy, by_light

_INPUTS = 6 + 12  # the signal and the wave, then three figures for each approach
_TRAFFIC_SCALE = 3  # brings the usual queues' features near 1


class ControlPolicy(JunctionPolicy):
    def __init__(self, config: ControlConfig) -> None:
        super().__init__(inputs=_INPUTS, choices=3)
        self._waves = 2 * np.pi * config.max_steps / config.wave_period

    def tensor_features(self, observation: Tensor) -> Tensor:
        east = observation[:, EW_GREEN] + observation[:, EW_YELLOW]
        yellow = observation[:, NS_YELLOW] + observation[:, EW_YELLOW]
        wave = self._waves * observation[:, seen.CLOCK]
        signal = [
            east,
            yellow,
            observation[:, ALL_RED],
            observation[:, seen.TIME_IN_PHASE],
            wave.sin(),
            wave.cos(),
        ]
        traffic = by_light(observation[:, seen.QUEUES : seen.TRENDS], east)
        return torch.column_stack([*signal, _TRAFFIC_SCALE * traffic])

    def logits(self, features: Tensor) -> Tensor:
        """The network scores holding, changing and all-red. The first two swap when EW is lit (feature 0)."""
        hold_change_stop = super().logits(features)
        return torch.where(features[:, :1] > 0, hold_change_stop[:, [1, 0, 2]], hold_change_stop)


def costs_only(state: StateView, terms: dict[str, Array], progress: float) -> Array:
    """Every vehicle passes sooner or later, so the rewards for passing would only add noise."""
    reward: Array = np.sum([terms[name] for name in terms if name not in ("throughput", "emergency")], axis=0)
    return reward


RECIPE = Recipe(
    ControlPolicy,
    {
        "steps": 12_000_000,
        "n_envs": 2048,
        "minibatch": 4096,
        "gamma": 0.95,
        "gae_lambda": 0.5,
        "learning_rate": 5e-3,
    },
    reward=costs_only,
)
