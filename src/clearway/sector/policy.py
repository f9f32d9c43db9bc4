"""The neural network for `sector`, and how it is trained. One set of weights flies every aircraft."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from clearway.core.compile import Array
from clearway.core.hooks import StateView
from clearway.core.policy import Policy, Recipe, layer, masked_log_softmax
from clearway.sector.config import EXIT_WIDTH, LOOKAHEAD, SEPARATION, SectorConfig
from clearway.sector.controllers import costs, rivals_gain
from clearway.sector.observe import LENGTH, N_ACTIONS
from clearway.sector.probe import look_ahead, read

_WIDTH, _PER_CLEARANCE, _PER_AIRCRAFT = 13, 24, 64  # features of a row, and hidden units
_REGRET, _IS_FLYING = 0, 0  # places in a clearance's row, and in the aircraft's
_TRUST = 8.0  # times the feature of the rule's regret is taken from a logit, so that training starts near it
_TOO_CLOSE = 5.2  # NM, within which training charges for each step
_PER_STEP_TOO_CLOSE = 5  # the charge, for one that is at the separation
_EMPHASES = 3.0, 6.0, 0.2, 1.2  # on the reward's terms in training


class SectorPolicy(Policy):
    """Scores each clearance from what it would lead to, in the light of the others."""

    def __init__(self, config: SectorConfig) -> None:
        super().__init__()
        self.overview = layer((N_ACTIONS + 1) * _WIDTH, _PER_AIRCRAFT, 1.0)
        self.clearance, self.setting = (
            layer(_WIDTH, _PER_CLEARANCE),
            layer(_PER_AIRCRAFT, _PER_CLEARANCE, 1.0),
        )
        self.kinds = nn.Parameter(torch.zeros(N_ACTIONS, _PER_CLEARANCE))
        self.actor, self.preference = layer(_PER_CLEARANCE, 1, 0.01), layer(_PER_AIRCRAFT, N_ACTIONS, 0.01)
        self.critic = nn.Sequential(
            layer(_PER_AIRCRAFT, _PER_CLEARANCE), nn.ReLU(), layer(_PER_CLEARANCE, 1, 0.1)
        )

    def tensor_features(self, observation: Tensor) -> Tensor:
        """[episode and row, each clearance and then the aircraft itself, feature]"""
        rows = observation.reshape(-1, LENGTH)
        return _features(rows, torch.arange(rows.shape[0]), observation.shape[1])

    def features(self, observation: Array) -> Array:
        """The same, but with zeros for the rows that have no aircraft, which saves working those out."""
        rows = torch.tensor(observation).reshape(-1, LENGTH)
        flying, features = rows[:, 0].nonzero()[:, 0], torch.zeros(len(rows), N_ACTIONS + 1, _WIDTH)
        features[flying] = _features(rows, flying, observation.shape[1])
        return features.numpy()

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        clearances, overview = features[:, :-1], self.overview(features.flatten(1)).relu()
        hidden = (self.clearance(clearances) + self.kinds + self.setting(overview)[:, None]).relu()
        logits = self.actor(hidden)[..., 0] + self.preference(overview) - _TRUST * clearances[..., _REGRET]
        return masked_log_softmax(logits, mask), self.critic(overview)[:, 0] * features[:, -1, _IS_FLYING]


def _features(rows: Tensor, chosen: Tensor, capacity: int) -> Tensor:
    """Of some of the rows. Each input is scaled to be near 1."""
    seen = read(rows[chosen])
    outlook = look_ahead(torch, seen)
    cost, is_legal = costs(torch, seen, outlook), seen.mask[:, 0]
    least = cost.amin(1)
    gain = cost[:, 0] - least
    gains = torch.zeros_like(rows[:, 0]).index_put((chosen,), gain)
    rival = rivals_gain(torch, seen, gains, chosen - chosen % capacity)
    waits = (gain < rival).float()
    regret = cost - least[:, None]
    regret = torch.cat([regret[:, :1] * (1 - waits[:, None]), regret[:, 1:] + 4 * waits[:, None]], 1)
    clearances = [
        (2 * regret).log1p() / 3,
        (outlook.risk * 20).log1p() / 2,
        ((outlook.risk - outlook.risk[:, :1]) * 10).tanh(),
        1 - outlook.conflict_in / LOOKAHEAD,
        ((SEPARATION - outlook.closest) / 2).clamp(-1.5, 1.0),
        (2 * outlook.off_course.clamp(min=0) + 1e-4).sqrt() * 2,
        (outlook.passes_at / EXIT_WIDTH).clamp(max=3) / 2,
        outlook.slant,
        (outlook.misses_by / EXIT_WIDTH).clamp(max=2),
        outlook.is_direct,
        outlook.mach_steps / 2,
        outlook.levels_off.clamp(max=4) / 2,
        (1 - outlook.time_to_spare / 400).clamp(0.0, 1.5) * outlook.levels_off.clamp(max=1),
    ]
    to_go = (seen.exit_ahead**2 + seen.exit_right**2).sqrt().flatten()
    is_there = seen.neighbour_leaves_in[:, 0] > 0
    is_on_its_level = is_there & (seen.neighbour_cleared_above - seen.cleared_above)[:, 0].abs().lt(500)
    distances = (seen.neighbour_ahead**2 + seen.neighbour_right**2)[:, 0].sqrt()
    aircraft = [
        seen.is_flying.flatten(),
        (to_go / 50).clamp(max=2),
        (1 - to_go / 25).clamp(min=0),
        (1 - (seen.exit_ahead * seen.route_ahead + seen.exit_right * seen.route_right).flatten() / 20).clamp(
            min=0
        ),
        gain.log1p() / 3,
        rival.log1p() / 3,
        waits,
        least.log1p() / 3,
        seen.is_direct.flatten(),
        (is_on_its_level * (1 - distances / 60).clamp(min=0)).sum(1) / 4,
        is_on_its_level.float().mean(1),
        (seen.speed_right.abs() / 60).clamp(max=2).flatten(),
        (seen.climb.abs() / 1500).clamp(max=2).flatten(),
    ]
    by_clearance = torch.stack(clearances, -1) * is_legal[..., None]
    return torch.cat([by_clearance, torch.stack(aircraft, -1)[:, None]], 1)


def safety_first(state: StateView, terms: Mapping[str, Array], progress: float) -> Array:
    """Each aircraft's own reward, weighted more as the board ranks, and less a charge for being too close.

    Losses are too rare to learn from alone, and cost nothing more once they have begun.
    """
    depth = np.clip((_TOO_CLOSE - state.closest) / (_TOO_CLOSE - SEPARATION), 0, 3) * state.is_flying
    reward: Array = state.aircraft_terms @ _EMPHASES - _PER_STEP_TOO_CLOSE * depth
    return reward


def _varied(config: SectorConfig) -> SectorConfig:
    return config.replace({"randomise": True}) if not (config.source or config.scenario) else config


RECIPE = Recipe(
    SectorPolicy,
    {
        "steps": 60_000_000,
        "n_envs": 2400,
        "rollout": 48,
        "epochs": 1,
        "minibatch": 4096,
        "learning_rate": 0.002,
        "gamma": 0.985,
        "gae_lambda": 0.9,
        "entropy": 0.003,
        "target_entropy": 0.15,
        "shards": 2,
        "checkpoint_every": 60,
    },
    reward=safety_first,
    for_training=_varied,
    validation_seeds=8,
    validations=10,
)
