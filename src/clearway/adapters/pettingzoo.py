"""A PettingZoo `ParallelEnv`, for a task whose action is one per agent."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from clearway.adapters.base import METADATA, agent_spaces
from clearway.adapters.env import TaskEnv
from clearway.adapters.terms import AgentTerms
from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.core.task import Task


class TaskParallelEnv(ParallelEnv):  # type: ignore[misc]
    """Each agent's `info` has its `action_mask`, and the keys of the whole episode's."""

    def __init__(self, task: Task[Any], **options: Any) -> None:
        self._env = env = TaskEnv(task, **options)
        self.metadata, self.render_mode = METADATA | {"name": task.id}, env.render_mode
        self.config, self.network, layout = env.config, env.network, env.batch.layout
        self._rows = {name: row for row, name in enumerate(layout.agents) if name not in layout.bystanders}
        self.possible_agents, self.agents = list(self._rows), list[str]()
        self.observation_spaces: dict[str, spaces.Box] = self._each(agent_spaces(env.batch))
        self.action_spaces = {agent: deepcopy(env.batch.choices.of_agent) for agent in self.possible_agents}
        whole = env.batch.observation_space
        self.state_space = spaces.Box(whole.low.ravel(), whole.high.ravel())

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], ...]:
        """PettingZoo asks that unknown options be ignored, and there are no others."""
        observation, info = self._env.reset(seed=seed)
        self.agents, self._state = list(self.possible_agents), observation.flatten()
        return self._each(observation), self._infos(info)

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        if self.agents and (odd := actions.keys() ^ set(self.agents)):
            raise InputError(f"step() takes an action for each agent and no other; see {min(odd, key=str)!r}")
        observation, reward, terminated, truncated, info = self._env.step(
            [actions.get(agent, 0) for agent in self._env.batch.layout.agents]
        )
        self._state = observation.flatten()
        rewards = self._env.batch.rewards_per_agent(
            np.array([reward]), info[self._env.batch.layout.agent_rewards][None]
        )
        if terminated or truncated:
            self.agents = []
        endings = (dict.fromkeys(self.possible_agents, each) for each in (terminated, truncated))
        return self._each(observation), self._each(rewards[0].tolist()), *endings, self._infos(info)

    def state(self) -> Array:
        """Every row of the observation, end to end, those of agents that run themselves included."""
        self._env.batch.require_reset()
        return self._state.copy()

    def close(self) -> None:
        self._env.close()

    def render(self) -> Any:
        return self._env.render()

    def _each(self, values: Array | list[Any]) -> dict[str, Any]:
        return {agent: values[row] for agent, row in self._rows.items()}

    def _infos(self, info: dict[str, Any]) -> dict[str, Any]:
        info["reward_terms"] = AgentTerms(info["reward_terms"])
        return self._each([info | {"action_mask": mask} for mask in self._env.action_masks().astype(np.int8)])
