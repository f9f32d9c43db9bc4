"""A Gymnasium environment for the one agent that acts, in a task that can have several."""

from typing import Any

import gymnasium as gym
import numpy as np

from clearway.adapters.base import METADATA, agent_spaces
from clearway.adapters.env import TaskEnv
from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.core.task import Task


class SingleAgentEnv(gym.Env[Array, Any]):
    """That agent's own observation and reward, and a `Discrete` action."""

    metadata = METADATA

    def __init__(self, task: Task[Any], **options: Any) -> None:
        self._env = TaskEnv(task, **options)
        self.batch, self.config, self.render_mode = self._env.batch, self._env.config, self._env.render_mode
        self.network, layout = self._env.network, self.batch.layout
        acting = np.flatnonzero(layout.acting)
        if len(acting) != 1:
            raise InputError(
                f"this environment is for one agent, and these settings have {len(acting)}; "
                f"choose one, as in controlled={layout.agents[acting[0]]!r}"
            )
        self._row = int(acting[0])
        self.observation_space = agent_spaces(self.batch)[self._row]
        self.action_space = self.batch.choices.of_agent

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        observation, info = self._env.reset(seed=seed, options=options)
        super().reset(seed=None if seed is None else int(seed))
        return observation[self._row], info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        layout = self.batch.layout
        observation, reward, terminated, truncated, info = self._env.step([action] * len(layout.agents))
        rewards = self.batch.rewards_per_agent(np.array([reward]), info[layout.agent_rewards][None])
        return observation[self._row], float(rewards[0, self._row]), terminated, truncated, info

    def action_masks(self) -> Array:
        """Which actions are legal now."""
        mask: Array = self._env.action_masks()[self._row]
        return mask

    def render(self) -> Any:
        return self._env.render()

    def close(self) -> None:
        self._env.close()
