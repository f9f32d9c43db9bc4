"""The street network's policy: one for junctions of any shape."""

import numpy as np
import torch
from torch import Tensor, nn

from clearway.core.compile import Array
from clearway.core.policy import Policy, Recipe, layer, masked_log_softmax
from clearway.street.config import FORECAST_BINS, StreetConfig
from clearway.street.controllers import downstream_shares
from clearway.street.model import model_of

_PER_LANE = 7 + FORECAST_BINS
_WIDTH, _HIDDEN = 3 * _PER_LANE + 9, 48


class StreetPolicy(Policy):
    """Scores each phase from the lanes that it would serve, gain and lose.

    Phases and junctions share weights.
    """

    def __init__(self, config: StreetConfig) -> None:
        super().__init__()
        self._blocks, self._downstream = model_of(config).blocks, downstream_shares(config)
        self.encode = nn.Sequential(layer(_WIDTH, _HIDDEN), nn.ReLU())
        self.own, self.context = layer(_HIDDEN, _HIDDEN, 1.0), layer(_HIDDEN, _HIDDEN, 1.0)
        self.head = layer(_HIDDEN, 2, 0.01)  # its logit, and its share of the value

    def features(self, observation: Array) -> Array:
        """[episode and junction, phase, _WIDTH]"""
        at = self._blocks
        blocked = np.einsum("jle,bje->bjl", self._downstream, observation[..., at.occupancy : at.phase])
        seen = torch.from_numpy(observation.reshape(-1, at.length))
        stopped, moving, urgent = seen[:, : at.occupancy].split(at.lanes, 1)  # type: ignore[no-untyped-call]
        count, full = stopped + moving, torch.from_numpy(blocked).flatten(0, 1)
        forecast = (
            seen[:, at.forecast : at.mask]
            if at.mask > at.forecast
            else seen.new_zeros(len(seen), FORECAST_BINS * at.lanes)
        )
        lanes = [
            stopped / 6,
            moving / 3,
            urgent * 2,
            count.clamp(max=1) / 2,
            count.square() / 100,
            full * count / 6,
            moving.clamp(max=1) / 2,
        ]
        per_lane = torch.cat([*lanes, forecast / 3], 1).reshape(len(seen), _PER_LANE, at.lanes)

        serves = seen[:, at.serves : at.forecast].reshape(-1, at.phases, at.lanes)
        current = seen[:, at.phase : at.age, None]
        now = (serves * current).sum(1, keepdim=True)
        weights = torch.cat([serves, (serves - now).relu(), (now - serves).relu()], 2).reshape(
            len(seen), -1, at.lanes
        )
        pooled = (weights @ per_lane.mT).reshape(len(seen), at.phases, -1)
        age = seen[:, None, at.age : at.changing]
        whole = torch.cat(
            [(age / 20).clamp(max=3), 5 / (5 + age), seen[:, None, at.changing : at.pedestrians]], 2
        )
        own = [
            serves.amax(2, keepdim=True).gt(0).float(),  # 0 for padding
            current,
            seen[:, at.mask :, None],
            seen[:, at.pedestrians : at.serves, None],
            (serves * count[:, None]).amax(2, keepdim=True) / 6,
            serves.sum(2, keepdim=True) / 4,
        ]
        return torch.cat([*own, whole.expand(-1, at.phases, -1), pooled], 2).numpy()

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        real = features[..., :1]
        hidden = self.encode(features) * real
        out = self.head((self.own(hidden) + self.context(hidden.sum(1, keepdim=True) / 3)).relu())
        return masked_log_softmax(out[..., 0], mask), (out[..., 1:] * real).sum((1, 2))


RECIPE = Recipe(
    StreetPolicy,
    {
        "steps": 14_000_000,
        "n_envs": 512,
        "minibatch": 2048,
        "gamma": 0.96,
        "gae_lambda": 0.85,
        "target_entropy": 0.25,
    },
    settings={"randomise": True},
    validation_seeds=2,
)
