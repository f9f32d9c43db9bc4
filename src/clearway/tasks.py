"""The one list of tasks, and their Gymnasium ids."""

from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from clearway.adapters.base import METADATA
from clearway.air.task import FLIGHT_TASKS
from clearway.core.errors import unknown
from clearway.core.task import Task
from clearway.junction.control.task import CONTROL_TASKS
from clearway.junction.fair.task import FAIR_TASKS
from clearway.sector.task import SECTOR
from clearway.street.task import STREET

TASKS: dict[str, Task[Any]] = {
    task.name: task for task in (*FLIGHT_TASKS, *CONTROL_TASKS, *FAIR_TASKS, STREET, SECTOR)
}


def get_task(name: str) -> Task[Any]:
    """The task with this name or Gymnasium id."""
    for task in TASKS.values():
        if name in (task.name, task.id):
            return task
    raise unknown("task", name, TASKS)


def is_task(name: object) -> bool:
    return any(name in (task.name, task.id) for task in TASKS.values())


def make_env(task: str, **options: Any) -> Any:
    found = get_task(task)
    return load_env_creator(found.env_class)(task=found, **options)


make_env.metadata = METADATA  # type: ignore[attr-defined]  # where `gym.make` looks for render modes


def make_vector_env(task: str, **options: Any) -> Any:
    found = get_task(task)
    return load_env_creator(found.vector_env_class)(task=found, **options)


def register_tasks() -> None:
    for task in TASKS.values():
        # The environments check their own input and order, so `gym.make` need not wrap them.
        gym.register(
            task.id,
            entry_point=f"{__name__}:make_env",
            vector_entry_point=f"{__name__}:make_vector_env",
            kwargs={"task": task.name},
            order_enforce=False,
            disable_env_checker=True,
        )
