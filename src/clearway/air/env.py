"""The Gymnasium environments of `flight4d`."""

from typing import Any

from clearway.adapters.base import BatchAdapter
from clearway.adapters.env import TaskEnv
from clearway.adapters.vector import TaskVectorEnv
from clearway.air.task import FLIGHT4D, FlightTask


class _Curriculum(BatchAdapter):
    def set_n_range(self, lo: int, hi: int) -> None:
        """Change how many aircraft converge, from the next episode on. The spaces stay the same."""
        self.batch.reconfigure(self.config.replace({"n_range": (lo, hi)}))


class Flight4DEnv(TaskEnv, _Curriculum):
    """One `flight4d` episode at a time. Takes `hooks` and the settings of `FlightConfig`."""

    def __init__(self, *, task: FlightTask = FLIGHT4D, **options: Any) -> None:
        super().__init__(task, **options)


class Flight4DVectorEnv(TaskVectorEnv, _Curriculum):
    """The batch behind `gym.make_vec("Flight4DEnv-v0")`."""

    def __init__(self, num_envs: int = 1, *, task: FlightTask = FLIGHT4D, **options: Any) -> None:
        super().__init__(task, num_envs, **options)
