"""The flight network, and the reward and curriculum that it trains on."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from clearway.air import forecast, meetings
from clearway.air.config import IDLE, N_CLEARANCES, TICK, FlightConfig
from clearway.air.observe import observation_length
from clearway.air.score import failed
from clearway.air.tensors.forecast import forecast_tensor
from clearway.air.tensors.meetings import meetings_tensor
from clearway.core.compile import Array
from clearway.core.hooks import StateView
from clearway.core.policy import Policy, Recipe, layer, masked_log_softmax, tamed

_HIDDEN = 64
_UNLIKELY = -25.0  # the logit of a clearance to an aircraft that is not in play
_NEAR_EXIT = 8  # steps
# Shares of a training run:
_MISS_STARTS = 0.15  # after which being off plan starts to cost, in full after twice as long
_GUIDE_ENDS = 0.5  # over which the standard safety term fades out
_CONTEXT_WEIGHT = 0.3  # of the other aircraft in play, beside an aircraft's own features


class Costs(NamedTuple):
    """Of `board_reward`."""

    first_failure: float  # as a share of the last; it rises over training
    failure: float
    congestion: float
    clearance: float
    near_exit: float  # per level off plan, for each step near the exit
    miss: float  # per level off plan at the exit
    guide: float  # the share of the standard safety term at the start


# A high cost of failure at the start would put the policy off the two-level clearances, which are risky
# until it has learned to time them.
_QUIET = Costs(
    first_failure=0.05, failure=150, congestion=2, clearance=0.25, near_exit=0.04, miss=0.8, guide=0.02
)
# Those of `flight4d` run folders from release 0.1.
_OLD_COSTS = Costs(
    first_failure=0.2, failure=30, congestion=0.9, clearance=0.15, near_exit=0.02, miss=0.4, guide=0.02
)
# A crowd cannot avoid congestion, and a mid-air must never be the cheaper way out of it.
_CROWDED = Costs(
    first_failure=0.5, failure=30, congestion=0.2, clearance=0.08, near_exit=0.02, miss=0.3, guide=0.02
)


class FlightPolicy(Policy):
    """Chooses idle or an aircraft, then its clearance. Aircraft share weights, so it flies any number.

    Each aircraft sees what would come of each clearance.
    """

    width, in_play = forecast.WIDTH, forecast.IN_PLAY
    derive = staticmethod(forecast.forecast_features)
    derive_tensor = staticmethod(forecast_tensor)

    def __init__(self, config: FlightConfig, added: int = 0) -> None:
        """The observation is followed by `added` features of the user's for each aircraft."""
        super().__init__()
        self.config, self._added = config, added
        self.encode = nn.Sequential(layer(self.width + added, _HIDDEN), nn.ReLU(inplace=True))
        self.own, self.context = layer(_HIDDEN, _HIDDEN, 1.0), layer(_HIDDEN, _HIDDEN, 1.0)
        # An aircraft's logit, those of its clearances, and its share of the value.
        self.head = layer(_HIDDEN, 1 + N_CLEARANCES + 1, 0.01)

    def tensor_features(self, observation: Tensor) -> Tensor:
        """Only an export calls this, and a run with added features cannot be exported."""
        return self.derive_tensor(observation, self.config)

    def features(self, observation: Array) -> Array:
        """From a kernel, which skips the aircraft that are out of trouble."""
        config = self.config
        if not self._added:
            return self.derive(observation, config.max_steps, config.hold_steps)
        plain, added = np.hsplit(observation, [observation_length(config.n_flights)])
        derived = self.derive(plain.copy(), config.max_steps, config.hold_steps)
        added = tamed(torch.tensor(added)).numpy().reshape(-1, config.n_flights, self._added)
        return np.concatenate([derived, added], axis=-1)

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        # Most aircraft, most of the time, are on plan and clear of everyone. The network skips them.
        episodes, n_flights, _ = features.shape
        everyone = features.flatten(0, 1)
        aircraft = everyone[:, self.in_play].nonzero()[:, 0]
        episode = aircraft // n_flights

        def summed(values: Tensor) -> Tensor:
            if torch.compiler.is_exporting():  # ONNX Runtime's threads may race over a repeated index
                spread = values.new_zeros(episodes * n_flights, *values.shape[1:])
                spread = spread.index_copy(0, aircraft, values)
                return torch.unflatten(spread, 0, (episodes, n_flights)).sum(1)
            return values.new_zeros(episodes, *values.shape[1:]).index_add_(0, episode, values)

        hidden = self.encode(everyone.index_select(0, aircraft))
        context = self.context(hidden)
        others = summed(context).index_select(0, episode).sub_(context)
        out = self.head(self.own(hidden).add_(others, alpha=_CONTEXT_WEIGHT).relu_())
        who, what, value = out.split([1, N_CLEARANCES, 1], 1)

        legal = mask[:, 1:].reshape(-1, N_CLEARANCES)
        logits = out.new_full(legal.shape, _UNLIKELY)
        logits.index_copy_(0, aircraft, who + masked_log_softmax(what, legal.index_select(0, aircraft)))
        logits = nn.functional.pad(logits.view(episodes, n_flights * N_CLEARANCES), (1, 0))  # idle's is 0
        return masked_log_softmax(logits, mask), summed(value[:, 0])

    def attends(self, features: Tensor) -> Tensor:
        return features[..., self.in_play].sum(-1) > 0

    def greedy(self, log_probabilities: Tensor) -> Tensor:
        """The likeliest clearance, unless idle is likelier than all of them together."""
        idle = log_probabilities[:, IDLE] > np.log(0.5)
        return torch.where(idle, IDLE, 1 + log_probabilities[:, 1:].argmax(-1))


class MeetingsPolicy(FlightPolicy):
    """The network in run folders of `flight4d` from release 0.1. Each aircraft sees whom it will meet."""

    width, in_play = meetings.WIDTH, meetings.IN_PLAY
    derive = staticmethod(meetings.flight_features)
    derive_tensor = staticmethod(meetings_tensor)


def board_reward(state: StateView, terms: dict[str, Array], progress: float, costs: Costs) -> Array:
    """Costs that mirror the board, with a share of the standard reward that fades over training."""
    settings = state.settings
    cost = (
        costs.failure * (costs.first_failure + (1 - costs.first_failure) * progress) * failed(state)
        + costs.congestion * state.congestion_events
        + costs.clearance * (terms["action"] < 0)
    )
    steps_left = np.minimum((state.slot + state.dt_exit) / TICK, settings.max_steps) - state.step[:, None]
    exits, is_near = steps_left <= 0, (steps_left < _NEAR_EXIT) & (state.timer == 0)
    lateness = np.where(exits, abs(state.dt_exit) / (TICK * settings.hold_steps), 0)
    miss = abs(state.level - state.plan_level) + lateness
    price = np.where(state.moved, costs.near_exit * is_near + costs.miss * exits, 0)
    # Charged from the start, this would trap the policy in the clearances that undo themselves.
    cost = cost + np.clip(progress / _MISS_STARTS - 1, 0, 1) * (price * miss).sum(axis=1)
    reward: Array = costs.guide * max(1 - progress / _GUIDE_ENDS, 0) * terms["safety"] - cost
    return reward


def fewer_converging(config: FlightConfig, stage: float) -> FlightConfig:
    """Raises the most that converge, from the fewest to the setting."""
    low, high = config.n_range
    return config.replace({"n_range": (low, min(low + int(stage * (high - low + 1)), high))})


# A run's critic and its scale of rewards are fitted to its costs, so it must resume on the same ones.
_OLD_RECIPE = Recipe(
    MeetingsPolicy,
    options={},  # each run has stored its own
    reward=partial(board_reward, costs=_OLD_COSTS),
    curriculum=fewer_converging,
    units=lambda config: config.n_flights,
)

RECIPE = replace(
    _OLD_RECIPE,
    earlier=(_OLD_RECIPE,),
    policy=FlightPolicy,
    options={
        "steps": 24_000_000,
        "n_envs": 4096,
        "rollout": 16,
        "minibatch": 4096,
        "learning_rate": 6e-3,
        "shards": 2,
    },
    reward=partial(board_reward, costs=_QUIET),
)

CROWDED_RECIPE = replace(
    RECIPE,
    earlier=(),
    options={
        "steps": 4_000_000,
        "n_envs": 512,
        "epochs": 2,
        "minibatch": 2048,
        "learning_rate": 4e-3,
        "shards": 2,
    },
    reward=partial(board_reward, costs=_CROWDED),
)
