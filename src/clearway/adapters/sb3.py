"""A Stable-Baselines3 `VecEnv` over the compiled batch."""

import math
from functools import partial
from typing import Any, cast

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from clearway.adapters.vector import TaskVectorEnv
from clearway.core.compile import Array
from clearway.core.errors import InputError, whole_number
from clearway.core.hooks import Hooks, with_reward
from clearway.core.policy import recipe_of
from clearway.core.task import CURRICULUM_SHARE


class BatchVecEnv(VecEnv):
    """`BatchVecEnv("Flight4DEnv-v0", 64)`. Keywords are those of `gym.make_vec`.

    With `shaped` it pays the reward that `clearway train` uses, and with `curriculum` it starts on easier
    traffic. Both change over training, so they need `total_steps`: what you will pass to `learn`.

    A dict per environment per step would cost more than the step, so only the last `info` is filled in.
    """

    def __init__(
        self,
        id: str,
        num_envs: int,
        *,
        shaped: bool = False,
        curriculum: bool = False,
        total_steps: int | None = None,
        **options: Any,
    ) -> None:
        make = partial(gym.make_vec, id, autoreset_mode="SameStep", **options)
        envs = make(num_envs=1 if shaped else num_envs)
        if not isinstance(envs, TaskVectorEnv):
            raise InputError(f"{id!r} is not a Clearway task")
        if shaped or curriculum:
            total_steps = whole_number("for shaped or curriculum, total_steps", total_steps, 1, 2**63)
        self._recipe, self._config = recipe_of(envs.batch.task), envs.config
        self._curriculum, self._steps, self._total_steps = curriculum, 0, total_steps or math.inf
        if shaped:
            envs.close()
            envs = cast(
                TaskVectorEnv, make(num_envs=num_envs, hooks=self._with_shaped_reward(envs.batch.hooks))
            )
        self.envs = envs
        super().__init__(num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata["render_fps"] = envs.metadata["render_fps"]
        self._returns = np.zeros(num_envs)

    @property
    def progress(self) -> float:
        """The share of `total_steps` that has been taken."""
        return min(self._steps / self._total_steps, 1.0)

    def reset(self) -> Array:
        self._set_stage()
        observations, _ = self.envs.reset(seed=self._seeds, options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = 0
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        self._set_stage()
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
        self._steps += self.num_envs
        self._returns += rewards
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for row in np.flatnonzero(terminated | truncated).tolist():
            final = _row_of(info["final_info"], row)
            infos[row] = final | {
                "terminal_observation": info["final_obs"][row],
                "TimeLimit.truncated": bool(truncated[row]),
                "episode": {"r": self._returns[row], "l": final["step"]},  # as SB3's Monitor would add
            }
            self._returns[row] = 0
        return observations, rewards.astype(np.float32), terminated | truncated, infos

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Called once, on the whole batch."""
        result = getattr(self.envs, method_name)(*args, **kwargs)
        return [
            result[row] if isinstance(result, np.ndarray) else result for row in self._get_indices(indices)
        ]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self.envs, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> list[Array | None]:
        """A picture per environment, which `render()` tiles. It needs `render_mode="rgb_array"`."""
        return list(self.envs.render() or [None] * self.num_envs)

    def close(self) -> None:
        self.envs.close()

    def _set_stage(self) -> None:
        if self._curriculum:
            self._recipe.set_stage(self.envs.batch, self._config, self.progress / CURRICULUM_SHARE)

    def _with_shaped_reward(self, own: Hooks | None) -> object:
        if own and own.defines("reward"):
            raise InputError("shaped would replace the reward hook; leave one of them out")
        shaped = self._recipe.reward_hook(lambda: self.progress)
        return with_reward(own, **shaped) if shaped else own


def _row_of(info: dict[str, Any], row: int) -> dict[str, Any]:
    return {
        key: _row_of(values, row) if isinstance(values, dict) else values[row]
        for key, values in info.items()
        if not key.startswith("_")
    }
