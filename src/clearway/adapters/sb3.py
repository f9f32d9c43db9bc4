"""A Stable-Baselines3 `VecEnv` over the compiled batch."""

from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from clearway.adapters.vector import TaskVectorEnv
from clearway.core.compile import Array
from clearway.core.errors import InputError


class BatchVecEnv(VecEnv):
    """`BatchVecEnv("Flight4DEnv-v0", 64)`. Keywords are those of `gym.make_vec`.

    A dict per environment per step would cost more than the step, so only the last `info` is filled in.
    """

    def __init__(self, id: str, num_envs: int, **options: Any) -> None:
        envs = gym.make_vec(id, num_envs, autoreset_mode="SameStep", **options)
        if not isinstance(envs, TaskVectorEnv):
            raise InputError(f"{id!r} is not a Clearway task")
        self.envs = envs
        super().__init__(num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata["render_fps"] = envs.metadata["render_fps"]
        self._returns = np.zeros(num_envs)

    def reset(self) -> Array:
        observations, _ = self.envs.reset(seed=self._seeds, options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = 0
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.envs.step(self._actions)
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


def _row_of(info: dict[str, Any], row: int) -> dict[str, Any]:
    return {
        key: _row_of(values, row) if isinstance(values, dict) else values[row]
        for key, values in info.items()
        if not key.startswith("_")
    }
