"""What a world gives the trainer: a network, and a recipe for training it. Needs PyTorch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

import torch
from torch import Tensor, nn

from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.hooks import StateView
from clearway.core.task import Task

FORBIDDEN = -1e9  # the logit of a masked action; finite, so that its share of the entropy is 0


class Policy(nn.Module, ABC):
    """An actor and a critic."""

    memory_size = 0
    """The numbers that `recall` keeps for each episode."""

    @abstractmethod
    def tensor_features(self, observation: Tensor) -> Tensor:
        """The network's input, with a row per agent, from observations with a row per episode.

        An export traces this, `recall`, `forward` and `greedy`. So they use only tensor operations, take no
        branch on a tensor's values, and read the number of rows from `shape`, since `len` would fix it.
        """

    def features(self, observation: Array) -> Array:
        """The same for an array. It is worked out once per step, and kept for the update."""
        return self.tensor_features(torch.tensor(observation, dtype=torch.float32)).numpy()

    def recall(self, observation: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """What the recipe's `observe` hook gives, but from past observations and not from the state.

        Returns that and the memory for the next step. The memory starts as zeros.
        """
        return observation, memory

    @abstractmethod
    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probability of each action, and the state's value."""

    def with_unseen(self, features: Tensor, mask: Tensor, unseen: Tensor) -> tuple[Tensor, Tensor]:
        """As `forward`, in training. `unseen` is the value of the recipe's unseen reward, if it lasts."""
        log_probabilities, value = self(features, mask)
        return log_probabilities, value + unseen

    def attends(self, features: Tensor) -> Tensor:
        """For each row, whether the weights bear on its results. An update skips the other rows."""
        return features.new_ones(len(features), dtype=torch.bool)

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


def tamed(values: Tensor) -> Tensor:
    """A signed logarithm, for inputs that may not have been scaled."""
    return values.sign() * values.abs().log1p()


class PlainPolicy(Policy):
    """Two hidden layers, for any observation."""

    def __init__(self, inputs: int, actions: int, width: int = 64) -> None:
        super().__init__()
        self._inputs = inputs
        self.body = nn.Sequential(layer(inputs, width), nn.ReLU(), layer(width, width), nn.ReLU())
        self.actor, self.critic = layer(width, actions, 0.01), layer(width, 1, 1.0)

    def tensor_features(self, observation: Tensor) -> Tensor:
        return tamed(observation.reshape(-1, self._inputs))

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(features)
        return masked_log_softmax(self.actor(hidden), mask), self.critic(hidden).squeeze(-1)


@dataclass(frozen=True)
class Recipe:
    """How a task is best trained."""

    policy: Callable[..., Policy]
    """Makes the network, from the task's settings."""
    options: Mapping[str, Any]
    """The tuned values of `TrainOptions`."""
    earlier: tuple["Recipe", ...] = ()
    """Those that run folders from earlier releases began with, and keep. The oldest is first."""
    observe: Callable[..., Array] | None = None
    """An `observe` hook that the network needs. Its `Policy.recall` must give the same."""
    reward: Callable[..., Array] | None = None
    """A `reward` hook that also takes `progress`, the share of training that is done."""
    unseen: Callable[[StateView], Array] | None = None
    """The part of each agent's reward that its observation cannot explain, such as a queue out of sight."""
    curriculum: Callable[[Any, float], Config] | None = None
    """Easier settings for a stage from 0 to 1, with the same spaces."""
    for_training: Callable[[Any], Config] = lambda config: config
    """The settings to train under, from those of the run. Validation keeps the run's."""
    chosen: Mapping[str, Any] = field(default_factory=dict)
    """Those of the task's `chosen_by_agents` that a new run has, unless the user gives them."""
    suits: Callable[[Mapping[str, Any]], bool] = lambda settings: True
    """Whether a user's settings allow for those. If not, a new run takes the recipe before this one."""
    retuned: Callable[[Mapping[str, Any]], Mapping[str, Mapping[str, Any]]] = lambda settings: {}
    """Other `chosen` settings and `options`, under those names, where a user's settings call for them."""
    unread: tuple[str, ...] = ()
    """Settings that add actions or inputs which the network lacks. With one, a run takes a plain network."""
    others: Mapping[str, "Recipe"] = field(default_factory=dict)
    """Published methods, which the option `network` can name."""
    vary: Callable[[Any, int, int], Config] | None = None
    """The settings of another road network of the same kind, from the run's seed and a serial number."""
    units: Callable[[Any], int] | None = None
    """The number of things, such as aircraft, that the network scores one by one.

    `policy` then also takes a count of a user's features for each, which follow the observation.
    """
    validation_seeds: int = 200
    validations: int = 20
    """In a run."""

    @property
    def versions(self) -> tuple["Recipe", ...]:
        """A run's `recipe_version` counts these from 1."""
        return *self.earlier, self

    def reward_hook(self, progress: Callable[[], float]) -> dict[str, Callable[..., Array]]:
        """The shaped reward as a hook, by its name, if there is one."""
        if (shaped := self.reward) is None:
            return {}
        return {"reward": lambda state, terms: shaped(state, terms, progress())}

    def set_stage(self, batch: Batch, config: Config, stage: float) -> None:
        """Give the episodes that start from now the curriculum's settings, which reach `config` at 1."""
        if self.curriculum and (easier := self.curriculum(config, min(stage, 1.0))) != batch.config:
            batch.reconfigure(easier)


def recipe_of(task: Task[Any]) -> Recipe:
    recipe: Recipe = resolve_name(task.recipe)
    return recipe


def to_device(array: Array, device: torch.device) -> Tensor:
    return torch.from_numpy(array).to(device)
