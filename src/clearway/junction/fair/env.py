"""The plain interface to the fair tasks."""

from collections.abc import Mapping
from typing import Any

from clearway.adapters.env import TaskEnv
from clearway.core.compile import Array
from clearway.core.errors import InputError, unknown
from clearway.junction.fair.config import FairConfig
from clearway.junction.fair.task import FAIR_TASKS

_LEVELS = {task.name.removeprefix("fair_"): task for task in FAIR_TASKS}


def get_config(level: str, **settings: Any) -> FairConfig:
    """The settings of `easy`, `medium` or `hard`, with any changes."""
    task = _LEVELS.get(str(level).removeprefix("fair_"))
    if task is None:
        raise unknown("level", level, _LEVELS)
    return task.configure(settings)


class TrafficEnv:
    """A fair task without Gymnasium's conventions. Settings that `config` leaves out are `medium`'s."""

    def __init__(self, config: FairConfig | Mapping[str, Any] | None = None) -> None:
        if not isinstance(config, FairConfig | Mapping | None):
            raise InputError(f"TrafficEnv takes settings, as from get_config('medium'), not {config!r}")
        self._env = TaskEnv(_LEVELS["medium"], **dict(config or {}))
        self.config = self._env.config

    def reset(self, seed: int | None = None) -> Array:
        return self._env.reset(seed=seed)[0]

    def step(self, action: int) -> tuple[Array, float, bool, dict[str, Any]]:
        state, reward, terminated, truncated, info = self._env.step(action)
        return state, reward, terminated or truncated, info
