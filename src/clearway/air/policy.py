"""The flight network, and the reward and curriculum that it trains on."""

import numpy as np
import torch
from torch import Tensor, nn

from clearway.air.config import IDLE, N_CLEARANCES, TICK, FlightConfig
from clearway.air.features import IN_PLAY, WIDTH, flight_features
from clearway.air.score import failed
from clearway.core.compile import Array
from clearway.core.hooks import StateView
from clearway.core.policy import FORBIDDEN, Policy, Recipe, layer, masked_log_softmax

_HIDDEN = 64
_UNLIKELY = -25.0  # the logit of an aircraft that is not in play

# The costs of `board_reward`. The two for a miss are per level off plan: each step near the exit, and at it.
_FAILURE, _CONGESTION, _CLEARANCE, _NEAR_EXIT, _MISS = 30.0, 0.9, 0.15, 0.02, 0.4
_GUIDE = 0.02  # the share of the standard safety term at the start


class FlightPolicy(Policy):
    """Chooses idle or an aircraft, then its clearance. Aircraft share weights, so it flies any number."""

    def __init__(self, config: FlightConfig) -> None:
        super().__init__()
        self.config = config
        self.encode = nn.Sequential(layer(WIDTH, _HIDDEN), nn.ReLU())
        self.own, self.context = layer(_HIDDEN, _HIDDEN, 1.0), layer(_HIDDEN, _HIDDEN, 1.0)
        self.head = layer(
            _HIDDEN, 1 + N_CLEARANCES + 1, 0.01
        )  # its logit, its clearances', its share of the value

    def features(self, observation: Array) -> Array:
        return flight_features(observation, self.config.max_steps, self.config.hold_steps)

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        # Most aircraft, most of the time, are on plan and clear of everyone. The network skips them.
        episode, aircraft = features[..., IN_PLAY].nonzero().unbind(1)
        hidden = self.encode(features[episode, aircraft])
        others = self.context(hidden).mul(0.3)
        others = (
            others.new_zeros(len(features), _HIDDEN).index_add(0, episode, others).index_select(0, episode)
            - others
        )
        out = self.head((self.own(hidden) + others).relu())

        legal = mask[:, 1:].reshape(len(mask), -1, N_CLEARANCES)
        who = out.new_full(legal.shape[:2], _UNLIKELY).index_put((episode, aircraft), out[:, 0])
        who = torch.cat([torch.zeros_like(who[:, :1]), who], 1)  # idle's logit is 0
        who = masked_log_softmax(who, torch.cat([mask[:, :1], legal.any(-1)], 1))
        what = masked_log_softmax(out[:, 1:-1], legal[episode, aircraft])
        what = (FORBIDDEN * ~legal).index_put((episode, aircraft), what)
        joint = torch.cat([who[:, :1], (who[:, 1:, None] + what).flatten(1)], 1)
        return joint, out.new_zeros(len(features)).index_add(0, episode, out[:, -1])

    def greedy(self, log_probabilities: Tensor) -> Tensor:
        """The likeliest clearance, unless idle is likelier than all of them together."""
        idle = log_probabilities[:, IDLE] > np.log(0.5)
        return torch.where(idle, IDLE, 1 + log_probabilities[:, 1:].argmax(-1))


def board_reward(state: StateView, terms: dict[str, Array], progress: float) -> Array:
    """Costs that mirror the board, with a share of the standard reward that fades over training."""
    settings = state.settings
    # A dear failure from the start would scare the policy off the two-level hops before it can time them.
    cost = (
        _FAILURE * (0.2 + 0.8 * progress) * failed(state)
        + _CONGESTION * state.congestion_events
        + _CLEARANCE * (terms["action"] < 0)
    )
    steps_left = np.minimum((state.slot + state.dt_exit) / TICK, settings.max_steps) - state.step[:, None]
    miss = abs(state.level - state.plan_level) + abs(state.dt_exit) / (TICK * settings.hold_steps) * (
        steps_left <= 0
    )
    leaving = state.moved * (_NEAR_EXIT * (steps_left < 8) * (state.timer == 0) + _MISS * (steps_left <= 0))
    # Charged from the start, this would trap the policy in the clearances that undo themselves.
    cost = cost + np.clip(progress / 0.15 - 1, 0, 1) * (leaving * miss).sum(axis=1)
    reward: Array = _GUIDE * max(1 - progress / 0.5, 0) * terms["safety"] - cost
    return reward


def fewer_converging(config: FlightConfig, stage: float) -> FlightConfig:
    """Raises the most that converge, from the fewest to the setting."""
    low, high = config.n_range
    return config.replace({"n_range": (low, min(low + int(stage * (high - low + 1)), high))})


RECIPE = Recipe(
    FlightPolicy,
    {"steps": 15_000_000, "n_envs": 1024, "epochs": 2, "minibatch": 4096, "learning_rate": 6e-3},
    reward=board_reward,
    curriculum=fewer_converging,
)
