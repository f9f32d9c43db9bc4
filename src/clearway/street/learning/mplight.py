"""MPLight (Chen and others, AAAI 2020): one FRAP network for all junctions, on each movement's pressure.

The paper trains it by deep Q-learning. Here its score for each phase is a logit, and PPO trains it.
"""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from clearway.core.compile import Array
from clearway.core.hooks import StateView
from clearway.core.policy import Policy, layer, masked_log_softmax
from clearway.street.config import StreetConfig
from clearway.street.learning.movements import MovementReader

_EMBEDDING, _DEMAND, _HIDDEN = 4, 16, 20  # units, as in the code of Zhang and others (2022)
_TIE = 1e-4


class MPLight(Policy):
    """Each phase competes with each other phase, on the demand of the movements that it serves."""

    def __init__(self, config: StreetConfig) -> None:
        super().__init__()
        self._reader = MovementReader(config)
        self.of_pressure, self.of_light = layer(1, _EMBEDDING), layer(1, _EMBEDDING)
        self.demand = layer(2 * _EMBEDDING, _DEMAND)
        self.pair, self.relation = layer(2 * _DEMAND, _HIDDEN), nn.Linear(1, _HIDDEN)
        self.contest = nn.Sequential(layer(_HIDDEN, _HIDDEN), nn.ReLU(), layer(_HIDDEN, 1, 0.01))
        self.critic = nn.Sequential(layer(_DEMAND, 2 * _HIDDEN), nn.ReLU(), layer(2 * _HIDDEN, 1, 1.0))
        nn.init.ones_(self.relation.bias)

    def tensor_features(self, observation: Tensor) -> Tensor:
        """[episode and junction, movement]: its pressure, its light, and the phases that serve it."""
        seen = self._reader.rows(observation)
        own = torch.stack([self._reader.pressure(seen), self._reader.is_green(seen)], dim=-1)
        serving = self._reader.greens.expand(seen.shape[0], -1, -1, -1)
        return torch.cat([own, serving], dim=-1).flatten(0, 1)

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        pressure, is_green, serves = features[..., :1], features[..., 1:2], features[..., 2:].transpose(1, 2)
        embedded = torch.cat([self.of_pressure(pressure), self.of_light(is_green)], dim=-1).sigmoid()
        demand = serves @ self.demand(embedded).relu()  # of each phase
        rival = demand[:, None].expand(-1, demand.shape[1], -1, -1)
        own = rival.transpose(1, 2)
        shares_a_movement = (serves @ serves.transpose(1, 2)).clamp(max=1)[..., None]
        pairs = self.pair(torch.cat([own, rival], dim=-1)).relu() * self.relation(shares_a_movement).relu()
        is_real = serves.amax(-1)  # the others are padding
        is_rival = is_real[:, None] * (1 - torch.eye(serves.shape[1], device=features.device))
        scores = (self.contest(pairs)[..., 0] * is_rival).sum(-1)
        # Phases with the same traffic have the same score. The first must win, however the sums are rounded.
        scores = scores - _TIE * torch.arange(serves.shape[1], device=features.device)
        return masked_log_softmax(scores, mask), (self.critic(demand)[..., 0] * is_real).sum(-1)


def junction_pressure(state: StateView, terms: Mapping[str, Array], progress: float) -> Array:
    """Its reward: minus the gap between the vehicles that stand before a junction and those beyond it."""
    before, beyond = map(state.network.by_junction, (state.lane_stopped, state.exit_stopped))
    reward: Array = -abs(before.sum(axis=-1) - beyond.sum(axis=-1))
    return reward
