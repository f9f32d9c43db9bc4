"""A trained agent that keeps a memory of its observations, in place of reading the state."""

import torch

from clearway.core.agent import Controller
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.policy import Policy


class Remembering(Controller):
    """Gives `agent` what the `observe` hook of its recipe would, by `Policy.recall`."""

    def __init__(self, agent: Controller, policy: Policy) -> None:
        self._agent, self._policy = agent, policy

    def start(self, batch: Batch) -> None:
        self._memory = torch.zeros(batch.size, self._policy.memory_size)
        self._agent.start(batch)

    def act(self, batch: Batch, observation: Array) -> Array:
        recalled, self._memory = self._policy.recall(torch.tensor(observation), self._memory)
        return self._agent.act(batch, recalled.numpy())
