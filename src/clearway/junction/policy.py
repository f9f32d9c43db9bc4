"""The network of the junction tasks."""

import torch
from torch import Tensor, nn

from clearway.core.policy import Policy, layer, masked_log_softmax

_HIDDEN = 64


class JunctionPolicy(Policy):
    """Its features are by green and red, not by compass, so that each lesson serves both axes.

    The actor and the critic share nothing, since the critic's noisy targets would drown the actor's.
    """

    def __init__(self, inputs: int, choices: int) -> None:
        super().__init__()
        self.actor, self.critic = (
            nn.Sequential(
                layer(inputs, _HIDDEN), nn.ReLU(), layer(_HIDDEN, _HIDDEN), nn.ReLU(), layer(_HIDDEN, *last)
            )
            for last in ((choices, 0.01), (1, 1.0))
        )

    def logits(self, features: Tensor) -> Tensor:
        logits: Tensor = self.actor(features)
        return logits

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return masked_log_softmax(self.logits(features), mask), self.critic(features).squeeze(-1)


def by_light(per_approach: Tensor, lit_axis: Tensor) -> Tensor:
    """[episode, field, approach] with the lit axis first, and each axis's greater value first."""
    pairs = torch.unflatten(per_approach, 1, (-1, 2, 2))
    pairs = torch.where(lit_axis[:, None, None, None] != 0, pairs.flip(2), pairs)
    first, second = pairs[..., 0], pairs[..., 1]
    return torch.cat([torch.maximum(first, second), torch.minimum(first, second)], dim=1).flatten(1)
