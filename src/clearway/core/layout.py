"""The shapes of a task's observations, actions and `info`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np
from gymnasium import spaces

from clearway.core.compile import Array


@dataclass(frozen=True)
class Layout:
    """The sizes that follow from a task's settings."""

    observation_space: spaces.Box
    n_actions: int
    """Of one agent."""
    horizon: int
    """No episode has more steps."""
    mask_offset: int | None = None
    """Where the observation's copy of the mask starts; None if the task allows every action."""
    step_length: int = 1
    """In the task's own unit of time, where a setting can change it."""
    details: Mapping[str, int] = field(default_factory=dict)
    """The `info` arrays whose length depends on the settings, and their lengths."""
    agents: tuple[str, ...] = ()
    """Their names, if there are several. Observations, actions and masks then have a row for each."""
    bystanders: frozenset[str] = frozenset()
    """Those of them that run themselves. They keep their rows, and their actions are ignored."""
    agent_rewards: str = ""
    """The detail that holds each one's reward."""
    occupied: str = ""
    """Where agents come and go: the field of the state that says which rows have one. A row stays empty for
    a step between one agent and the next."""
    usual_batch: int = 4096
    """As many episodes as are worth playing at once."""
    usual_threads: int = 1
    """On which a board steps those."""
    usual_seeds: int = 100
    """On a board."""

    @property
    def action_shape(self) -> tuple[int, ...]:
        """Of one episode's action."""
        return (len(self.agents),) if self.agents else ()

    @property
    def acting(self) -> Array:
        """For each agent, or for the only one: whether its actions count."""
        return np.array([name not in self.bystanders for name in self.agents or [""]])

    @property
    def mask_columns(self) -> slice | None:
        """Where an agent's observation has the copy of its mask, if it has one."""
        if self.mask_offset is None:
            return None
        return slice(self.mask_offset, self.mask_offset + self.n_actions)

    def detail_columns(self) -> dict[str, slice]:
        ends = accumulate(self.details.values())
        return {
            name: slice(end - length, end)
            for (name, length), end in zip(self.details.items(), ends, strict=True)
        }
