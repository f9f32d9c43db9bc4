"""`sector` for PettingZoo, with an agent for each flight. Agents come and go as their flights do."""

from collections.abc import Mapping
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


class SectorParallelEnv(ParallelEnv):  # type: ignore[misc]
    """An agent is named by its callsign. It terminates when it leaves, or is truncated at the end.

    Steps in which the sector is empty are played through, so `agents` is empty only once it has ended.
    """

    def __init__(self, task: Task[Any], **options: Any) -> None:
        self._env = env = TaskEnv(task, **options)
        self.metadata, self.render_mode = METADATA | {"name": task.id}, env.render_mode
        self.config, self.network = env.config, env.network
        self.possible_agents = list(map(self.network.callsign, range(self.network.most_flights)))
        self._rows: dict[str, int] = {}
        self._observation_space, self._action_space = agent_spaces(env.batch)[0], env.batch.choices.of_agent
        whole = env.batch.observation_space
        self.state_space = spaces.Box(whole.low.ravel(), whole.high.ravel())

    @property
    def agents(self) -> list[str]:
        return list(self._rows)

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self._observation_space

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._action_space

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], ...]:
        """PettingZoo asks that unknown options be ignored, and there are no others."""
        self._observation, self._info = self._env.reset(seed=seed)
        self._rows = self._next_flights()
        return self._seen_by(self._rows)

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        if self._rows and (odd := actions.keys() ^ self._rows.keys()):
            raise InputError(f"step() takes an action for each agent and no other; see {min(odd, key=str)!r}")
        chosen: list[Any] = [0] * len(self._env.batch.layout.agents)
        for agent, row in self._rows.items():
            chosen[row] = actions[agent]
        self._observation, reward, _, is_over, self._info = self._env.step(chosen)
        own = self._env.batch.rewards_per_agent(np.array([reward]), self._info["aircraft_rewards"][None])[0]
        rewards = {agent: float(own[row]) for agent, row in self._rows.items()}
        terminations = {
            agent: bool(self._info["flight_numbers"][row] < 0) for agent, row in self._rows.items()
        }
        truncations = {agent: is_over and not has_left for agent, has_left in terminations.items()}
        observations, infos = self._seen_by(self._rows)
        self._rows = self._next_flights()
        new = {agent: row for agent, row in self._rows.items() if agent not in rewards}
        first_observations, first_infos = self._seen_by(new)
        going_on = dict.fromkeys(new, False)
        return (
            observations | first_observations,
            rewards | dict.fromkeys(new, 0.0),
            terminations | going_on,
            truncations | going_on,
            infos | first_infos,
        )

    def state(self) -> Array:
        """Every row of the observation, end to end."""
        self._env.batch.require_reset()
        return self._observation.flatten()

    def close(self) -> None:
        self._env.close()

    def render(self) -> Any:
        return self._env.render()

    def _next_flights(self) -> dict[str, int]:
        """The row of each that is flying, once there are any."""
        batch = self._env.batch
        while batch.running[0] and not self._info["flying"]:
            self._observation, *_, self._info = self._env.step(np.zeros(len(batch.layout.agents), int))
        numbers = self._info["flight_numbers"].astype(int).tolist() if batch.running[0] else []
        return {self.network.callsign(number): row for row, number in enumerate(numbers) if number >= 0}

    def _seen_by(self, rows: Mapping[str, int]) -> tuple[dict[str, Any], dict[str, Any]]:
        masks = self._env.action_masks().astype(np.int8)
        info = self._info | {"reward_terms": AgentTerms(self._info["reward_terms"])}
        return (
            {agent: self._observation[row] for agent, row in rows.items()},
            {agent: info | {"action_mask": masks[row], "row": row} for agent, row in rows.items()},
        )
