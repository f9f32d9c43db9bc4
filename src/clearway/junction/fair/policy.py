"""The fair tasks' network, and what it observes."""

import numpy as np

from clearway.core.compile import Array
from clearway.core.hooks import StateView
from clearway.core.policy import Recipe
from clearway.junction.fair import observe as seen
from clearway.junction.fair.config import FairConfig
from clearway.junction.policy import JunctionPolicy, by_light


def with_red_times(state: StateView, observation: Array) -> Array:
    """Red times follow from past observations, as `rule-based` shows, but the network has no memory."""
    return np.column_stack([observation, state.red_time])


class FairPolicy(JunctionPolicy):
    def __init__(self, config: FairConfig) -> None:
        super().__init__(inputs=21, choices=2)
        self.config = config

    def features(self, observation: Array) -> Array:
        queues = observation[:, : seen.PRESSURES]
        to_starve = self.config.starvation_limit - observation[:, seen.LENGTH :]
        fields = [
            np.log1p(queues),
            np.minimum(queues, 6) / 3,
            2 * observation[:, seen.FLAGS : seen.PHASE],
            4 / (1 + np.maximum(to_starve, 0)),
            np.log1p(observation[:, seen.PRESSURES : seen.FLAGS]) / 3,
        ]
        clock = observation[:, seen.STEP] / self.config.max_steps
        return np.column_stack([by_light(np.concatenate(fields, axis=1), observation[:, seen.PHASE]), clock])


RECIPE = Recipe(
    FairPolicy,
    {
        "steps": 12_000_000,
        "n_envs": 2048,
        "minibatch": 4096,
        "gamma": 0.98,
        "gae_lambda": 0.8,
        "learning_rate": 5e-3,
    },
    observe=with_red_times,
)
