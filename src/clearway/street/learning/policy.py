"""The street policy: one network for junctions of any shape."""

import torch
from torch import Tensor, nn

from clearway.core.policy import Policy, layer, masked_log_softmax, tamed
from clearway.street.config import StreetConfig
from clearway.street.learning.features import IS_ACTUATED, IS_BARRED, IS_REAL, USUALLY_ZERO, WIDTH, Features

_PER_PHASE, _PER_JUNCTION = 48, 96  # hidden units
_TRUST = 3.0  # added to the logit of the phase that `actuated` would ask for, so that training starts near it


class StreetPolicy(Policy):
    """Scores each phase from its `Features`, in the light of the others. All of them share weights."""

    def __init__(self, config: StreetConfig) -> None:
        super().__init__()
        self._features = Features(config)
        self.phase, self.junction = layer(WIDTH, _PER_PHASE, 1.0), layer(WIDTH, _PER_JUNCTION)
        with torch.no_grad():  # so that an input which training never shows has no effect later
            self.phase.weight[:, USUALLY_ZERO] = self.junction.weight[:, USUALLY_ZERO] = 0
        self.setting = layer(_PER_JUNCTION, _PER_PHASE, 1.0)
        self.overview = layer(_PER_JUNCTION + _PER_PHASE, _PER_JUNCTION)
        self.own, self.others = layer(_PER_PHASE, _PER_PHASE, 1.0), layer(_PER_JUNCTION, _PER_PHASE, 1.0)
        self.actor = layer(_PER_PHASE, 1, 0.01)
        self.critic = nn.Sequential(
            layer(_PER_JUNCTION + 1, _PER_PHASE), nn.ReLU(), layer(_PER_PHASE, 2, 0.1)
        )

    def tensor_features(self, observation: Tensor) -> Tensor:
        return self._features(observation)

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return self.with_unseen(features, mask, torch.zeros_like(features[:, 0, 0]))

    def with_unseen(self, features: Tensor, mask: Tensor, unseen: Tensor) -> tuple[Tensor, Tensor]:
        """A queue out of sight may last or may clear with the next green, so the critic judges how far."""
        rows, junction = features[:, :-1], self.junction(features[:, -1]).relu()
        phases = (self.phase(rows) + self.setting(junction)[:, None]).relu()
        is_real = rows[..., IS_REAL, None]
        mean = (phases * is_real).sum(1) / is_real.sum(1)
        overview = self.overview(torch.cat([junction, mean], dim=-1)).relu()
        logits = self.actor((self.own(phases) + self.others(overview)[:, None]).relu())
        value, lasts = self.critic(torch.cat([overview, tamed(unseen)[:, None]], dim=-1)).unbind(-1)
        allowed = mask & (rows[..., IS_BARRED] == 0)
        log_probabilities = masked_log_softmax(logits[..., 0] + _TRUST * rows[..., IS_ACTUATED], allowed)
        return log_probabilities, value + unseen * lasts.sigmoid()
