"""The tasks as OpenEnv environments."""

import uuid
from dataclasses import dataclass
from typing import Any

import numpy as np
from openenv.core.env_server.interfaces import Environment
from openenv.core.env_server.types import EnvironmentMetadata
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from clearway.adapters.env import TaskEnv
from clearway.core.compile import Array
from clearway.core.errors import InputError, ResetNeededError, unknown
from clearway.core.seeds import MAX_SEED
from clearway.evaluate.recording import recording_of
from clearway.serve import models
from clearway.serve.guard import describe_faults
from clearway.serve.store import Store
from clearway.tasks import TASKS


@dataclass(frozen=True)
class Family:
    """Tasks that share their models, and so a path on the server."""

    name: str
    path: str
    tasks: tuple[str, ...]
    action: Any
    observation: Any
    state: Any = models.EpisodeState


FAMILIES = (
    Family(
        "fair_signal",
        "/fair",
        ("fair_easy", "fair_medium", "fair_hard"),
        models.FairAction,
        models.FairObservation,
    ),
    Family("flight4d", "/flight4d", ("flight4d",), models.FlightAction, models.FlightObservation),
    Family(
        "traffic_control",
        "",
        ("basic_flow", "emergency_priority", "dynamic_scenarios"),
        models.TrafficAction,
        models.TrafficObservation,
        models.TrafficState,
    ),
)


class Reset(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    task_id: str | None = Field(None, description="By default the last one, or at first the easiest")
    seed: int | None = Field(None, ge=0, le=MAX_SEED)
    episode_id: str | None = Field(None, max_length=255)
    agent: str = Field("client", min_length=1, max_length=100, description="A label for the episode store")


class ServedEnvironment(Environment):  # type: ignore[misc]
    """One session. A step takes microseconds, so it runs on the event loop and not on a thread."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, family: Family, store: Store) -> None:
        super().__init__()
        self._family, self._store = family, store
        self._fields = tuple(family.observation.model_fields)
        self._env: TaskEnv | None = None

    def reset(self, /, **arguments: Any) -> Any:
        try:
            request = Reset(**arguments)
        except ValidationError as error:
            raise InputError(describe_faults(error.errors())) from None
        last = self._env and self._env.batch.task.name
        name = request.task_id if request.task_id is not None else last or self._family.tasks[0]
        if name not in self._family.tasks:
            raise unknown("task_id", name, self._family.tasks)
        if self._env is None or name != last:
            self._env = TaskEnv(TASKS[name])
        observation, self._info = self._env.reset(seed=request.seed)
        self._agent, self._id = request.agent, request.episode_id or str(uuid.uuid4())
        self._actions: list[int] = []
        return self._observe(observation, 0.0, False)

    def step(self, action: Any, **ignored: Any) -> Any:
        if self._env is None:
            raise ResetNeededError(
                "this session has no episode: call reset first. A new connection is a new session"
            )
        batch = self._env.batch
        number = getattr(action, batch.task.action_field)
        observation, reward, terminated, truncated, self._info = self._env.step(number)
        self._actions.append(number)
        if terminated or truncated:
            self._store.add([recording_of(batch, 0, self._agent, self._actions)], "client", self._id)
        return self._observe(observation, reward, terminated or truncated)

    async def reset_async(self, /, **arguments: Any) -> Any:
        return self.reset(**arguments)

    async def step_async(self, action: Any, **ignored: Any) -> Any:
        return self.step(action)

    @property
    def finished(self) -> bool:
        return self._env is None or not self._env.batch.running[0]

    @property
    def state(self) -> Any:
        model = self._family.state
        if self._env is None:
            return model()
        batch = self._env.batch
        return model(
            **{name: value for name, value in self._info.items() if name in model.model_fields},
            episode_id=self._id,
            step_count=self._info["step"],
            task_id=batch.task.name,
            done=not batch.running[0],
            score=batch.task.score_so_far(batch, 0),
        )

    def get_metadata(self) -> Any:
        tasks = "; ".join(f"{name}: {TASKS[name].summary}" for name in self._family.tasks)
        return EnvironmentMetadata(name=self._family.name, description=tasks)

    def _observe(self, vector: Array, reward: float, done: bool) -> Any:
        known = {**self._info, "vector": vector, "reward": reward, "done": done}
        values = {name: known[name] for name in self._fields if name in known}
        return self._family.observation(
            **{name: value.tolist() if type(value) is np.ndarray else value for name, value in values.items()}
        )
