"""The network of the first recipe, which chooses among stages from the plain observation."""

import torch
from torch import Tensor, nn

from clearway.core.policy import Policy, layer, masked_log_softmax
from clearway.street.config import StreetConfig
from clearway.street.learning.first_features import OBSERVED, USUALLY_ZERO, WIDTH, Features

_HIDDEN = 48


class FirstPolicy(Policy):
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
