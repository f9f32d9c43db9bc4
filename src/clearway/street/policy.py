"""The street network's policy: one for junctions of any shape."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.core.hooks import StateView
from clearway.core.policy import Policy, Recipe, layer, masked_log_softmax
from clearway.formats.generated.signals import MOST_STAGES
from clearway.street.config import StreetConfig
from clearway.street.features import OBSERVED, USUALLY_ZERO, WIDTH, Features

_HIDDEN = 48
_BUSY = 24.0  # vehicles that stand at a junction. Beyond that, each counts for ever less in training
_TRAINING_NETWORKS = 2**31  # the network seeds from here up are for training


class StreetPolicy(Policy):
    """Scores each phase from its `Features`. Phases and junctions share weights."""

    def __init__(self, config: StreetConfig) -> None:
        super().__init__()
        self._features, first = Features(config), layer(WIDTH, _HIDDEN)
        with torch.no_grad():  # so that an input which training never shows has no effect later
            first.weight[:, USUALLY_ZERO] = 0
        self.encode = nn.Sequential(first, nn.ReLU())
        self.own, self.context = layer(_HIDDEN, _HIDDEN, 1.0), layer(_HIDDEN, _HIDDEN, 1.0)
        self.head = layer(_HIDDEN, 2, 0.01)  # its logit, and its share of the value

    def fitted(self, name: str, stored: Tensor) -> Tensor:
        """A network that was trained on the observation alone gives the other inputs no weight."""
        if name == "encode.0.weight" and stored.shape == (_HIDDEN, OBSERVED):
            return nn.functional.pad(stored, (0, WIDTH - OBSERVED))
        return stored

    def tensor_features(self, observation: Tensor) -> Tensor:
        return self._features(observation)

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        real = features[..., :1]
        hidden = self.encode(features) * real
        out = self.head((self.own(hidden) + self.context(hidden.sum(1, keepdim=True) / 3)).relu())
        return masked_log_softmax(out[..., 0], mask), (out[..., 1:] * real).sum((1, 2))


def softened_losses(state: StateView, terms: Mapping[str, Array], progress: float) -> Array:
    """Each junction's own reward, growing only as a logarithm once it is large.

    A jam reaches far beyond the detectors, so its size is mostly noise to the policy. The constant centres
    the reward, and changes no choice, as no episode ends early for its sake.
    """
    return _softened(state, -state.junction_rewards)


def losses_beyond_the_detectors(state: StateView) -> Array:
    """The part of `softened_losses` that the vehicles in sight cannot account for, even if all stand."""
    losses = -state.junction_rewards
    in_sight = (state.stopped + state.moving).reshape(*losses.shape, -1).sum(axis=-1)
    seen = np.minimum(losses, in_sight * state.settings.decision_interval)
    unseen: Array = _softened(state, losses) - _softened(state, seen)
    return unseen


def _softened(state: StateView, losses: Array) -> Array:
    busy = _BUSY * state.settings.decision_interval
    reward: Array = busy * (0.4 - np.log1p(np.maximum(losses, 0) / busy))
    return reward


def _another_network(config: StreetConfig, seed: int, number: int) -> StreetConfig:
    """They are padded to one number of phases, so that their steps fit in one minibatch."""
    if not config.scenario:
        raise InputError("--networks draws them from the generator, so it needs a --scenario, such as varied")
    lanes, exits, phases = config.widths
    drawn = int(np.random.default_rng([seed, config.network_seed, number]).integers(_TRAINING_NETWORKS))
    widths = lanes, exits, max(phases, MOST_STAGES)
    return config.replace({"network_seed": _TRAINING_NETWORKS + drawn, "widths": widths})


RECIPE = Recipe(
    StreetPolicy,
    {
        "steps": 6_000_000,
        "n_envs": 960,
        "rollout": 16,
        "epochs": 2,
        "minibatch": 2048,
        "gamma": 0.96,
        "gae_lambda": 0.8,
        "target_entropy": 0.35,
        "reward_growth": 10,  # the streets start empty
    },
    reward=softened_losses,
    unseen=losses_beyond_the_detectors,
    settings={"randomise": True},
    vary=_another_network,
    validation_seeds=2,
)
