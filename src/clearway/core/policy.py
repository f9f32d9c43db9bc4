"""What a world gives the trainer: a network, and a recipe for training it. Needs PyTorch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from clearway.core.compile import Array
from clearway.core.config import Config

FORBIDDEN = -1e9  # the logit of a masked action; finite, so that its share of the entropy is 0


class Policy(nn.Module, ABC):
    """An actor and a critic."""

    @abstractmethod
    def features(self, observation: Array) -> Array:
        """The network's input, with a row per agent.

        It is worked out once per step, and kept for the update.
        """

    @abstractmethod
    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probability of each action, and the state's value."""

    def greedy(self, log_probabilities: Tensor) -> Tensor:
        return log_probabilities.argmax(-1)

    def fitted(self, name: str, stored: Tensor) -> Tensor:
        """A checkpoint's tensor for a parameter, in the shape that the parameter has now."""
        return stored


def layer(inputs: int, outputs: int, gain: float = 2**0.5) -> nn.Linear:
    linear = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(linear.weight, gain)
    nn.init.zeros_(linear.bias)
    return linear


def masked_log_softmax(logits: Tensor, mask: Tensor) -> Tensor:
    return logits.masked_fill(~mask, FORBIDDEN).log_softmax(-1)


class PlainPolicy(Policy):
    """Two hidden layers, for any observation. A signed logarithm tames those that are not scaled."""

    def __init__(self, inputs: int, actions: int, width: int = 64) -> None:
        super().__init__()
        self._inputs = inputs
        self.body = nn.Sequential(layer(inputs, width), nn.ReLU(), layer(width, width), nn.ReLU())
        self.actor, self.critic = layer(width, actions, 0.01), layer(width, 1, 1.0)

    def features(self, observation: Array) -> Array:
        flat = observation.reshape(-1, self._inputs)
        tamed: Array = np.sign(flat) * np.log1p(abs(flat))
        return tamed

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(features)
        return masked_log_softmax(self.actor(hidden), mask), self.critic(hidden).squeeze(-1)


@dataclass(frozen=True)
class Recipe:
    """How a task is best trained."""

    policy: Callable[[Any], Policy]
    """Makes the network, from the task's settings."""
    options: Mapping[str, Any]
    """The tuned values of `TrainOptions`."""
    observe: Callable[..., Array] | None = None
    """An `observe` hook that the network needs, in training and afterwards."""
    reward: Callable[..., Array] | None = None
    """A `reward` hook that also takes `progress`, the share of training that is done."""
    curriculum: Callable[[Any, float], Config] | None = None
    """Easier settings for a stage from 0 to 1, with the same spaces."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Changes to the task for training, and not for validation."""
    vary: Callable[[Any, int, int], Config] | None = None
    """The settings of another network of the same kind, from the run's seed and a serial number."""
    validation_seeds: int = 200


def to_device(array: Array, device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device)
