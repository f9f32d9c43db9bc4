"""Advanced-CoLight (Zhang and others, ICML 2022): CoLight's attention to the nearest junctions, on each
movement's efficient pressure and running vehicles.

The paper trains it by deep Q-learning. Here its score for each phase is a logit, and PPO trains it.
"""

from collections.abc import Mapping

import torch
from scipy.spatial import KDTree
from torch import Tensor, nn

from clearway.core.compile import Array
from clearway.core.hooks import StateView
from clearway.core.policy import Policy, layer, masked_log_softmax
from clearway.street.config import StreetConfig
from clearway.street.learning.movements import MovementReader
from clearway.street.model import model_of

_ATTENDED, _HEADS, _WIDTH = 5, 5, 32  # junctions with its own, heads and units, as in the authors' code


class AdvancedCoLight(Policy):
    def __init__(self, config: StreetConfig) -> None:
        super().__init__()
        self._reader = MovementReader(config)
        self._nearest = _nearest_junctions(config)
        _, movements, phases = self._reader.greens.shape
        self.embed = nn.Sequential(layer(3 * movements, _WIDTH), nn.ReLU(), layer(_WIDTH, _WIDTH), nn.ReLU())
        self.query, self.key, self.message = (layer(_WIDTH, _HEADS * _WIDTH, 1.0) for _ in range(3))
        self.merge = layer(_WIDTH, _WIDTH)
        self.actor, self.critic = layer(_WIDTH, phases, 0.01), layer(_WIDTH, 1, 1.0)
        with torch.no_grad():  # so that a junction starts by attending most to itself
            self.key.weight.copy_(self.query.weight)

    def tensor_features(self, observation: Tensor) -> Tensor:
        """[episode and junction, nearby junction, state]. A junction's own state comes first."""
        reader, seen = self._reader, self._reader.rows(observation)
        states = torch.cat([reader.is_green(seen), reader.efficient_pressure(seen), reader.running(seen)], -1)
        return states[:, self._nearest].flatten(0, 1)

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        embedded = self.embed(features)
        query = _by_head(self.query(embedded[:, :1]))
        keys, messages = _by_head(self.key(embedded)), _by_head(self.message(embedded))
        attention = (query * keys).sum(-1, keepdim=True).softmax(dim=1)
        hidden = self.merge((attention * messages).sum(dim=1).mean(dim=1)).relu()
        return masked_log_softmax(self.actor(hidden), mask), self.critic(hidden).squeeze(-1)


def queue_length(state: StateView, terms: Mapping[str, Array], progress: float) -> Array:
    """Its reward: minus the vehicles that stand before a junction."""
    reward: Array = -state.network.by_junction(state.lane_stopped).sum(axis=-1)
    return reward


def _by_head(values: Tensor) -> Tensor:
    """[row, junction, head, unit]"""
    return torch.unflatten(values.relu(), -1, (_HEADS, _WIDTH))


def _nearest_junctions(config: StreetConfig) -> Tensor:
    """[junction, place]: itself, and then the others by their distance in a straight line."""
    places = [signal.place for signal in model_of(config).network.signals]
    count = min(_ATTENDED, len(places))
    nearest = KDTree(places).query(places, k=list(range(1, count + 1)))[1].tolist()
    return torch.tensor([[j, *(k for k in row if k != j)][:count] for j, row in enumerate(nearest)])
