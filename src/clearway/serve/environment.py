"""The tasks as OpenEnv environments."""

import asyncio
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from openenv.core.env_server.interfaces import Environment
from openenv.core.env_server.types import EnvironmentMetadata
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from clearway.adapters.env import TaskEnv
from clearway.air.task import FlightTask
from clearway.core.compile import Array
from clearway.core.errors import InputError, ResetNeededError, unknown
from clearway.core.seeds import MAX_SEED, follow_seeds
from clearway.evaluate.recording import recording_of
from clearway.serve import models
from clearway.serve.guard import describe_faults
from clearway.serve.scenarios import ScenarioChoice
from clearway.serve.store import entry_of
from clearway.serve.writer import Receipt, Writer
from clearway.street.task import STREET
from clearway.tasks import TASKS

# One thread, since the networks that have been built are kept in a plain dictionary.
_BUILDER = ThreadPoolExecutor(1, "street builder")


class Reset(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    task_id: str | None = Field(None, description="By default the last one, or at first the easiest")
    seed: int | None = Field(None, ge=0, le=MAX_SEED)
    episode_id: str | None = Field(None, max_length=255)
    agent: str = Field("client", min_length=1, max_length=100, description="A label for the episode store")

    def settings(self, task: str) -> dict[str, Any]:
        return {}


class ScenarioReset(ScenarioChoice, Reset):
    """With none of `scenario`, `network_seed` and `max_steps`, those of the last episode are kept."""


@dataclass(frozen=True)
class Family:
    """Tasks that share their models, and so a path on the server."""

    name: str
    path: str
    tasks: tuple[str, ...]
    action: Any
    observation: Any
    state: Any = models.EpisodeState
    reset: type[Reset] = Reset
    slow_to_reset: bool = False
    """Whether a reset builds a network, and the first may compile for minutes."""


FAMILIES = (
    Family(
        "fair_signal",
        "/fair",
        ("fair_easy", "fair_medium", "fair_hard"),
        models.FairAction,
        models.FairObservation,
    ),
    Family(
        "flight4d",
        "/flight4d",
        tuple(name for name, task in TASKS.items() if isinstance(task, FlightTask)),
        models.FlightAction,
        models.FlightObservation,
    ),
    Family(
        "street",
        "/street",
        ("street",),
        models.StreetAction,
        models.StreetObservation,
        models.StreetState,
        ScenarioReset,
        slow_to_reset=True,
    ),
    Family(
        "sector",
        "/sector",
        ("sector",),
        models.SectorAction,
        models.SectorObservation,
        models.SectorState,
        ScenarioReset,
        slow_to_reset=True,
    ),
    Family(
        "traffic_control",
        "",
        ("basic_flow", "emergency_priority", "dynamic_scenarios"),
        models.TrafficAction,
        models.TrafficObservation,
        models.TrafficState,
    ),
)


class ServedEnvironment(Environment):  # type: ignore[misc]
    """One session. A step takes microseconds, so it runs on the event loop and not on a thread."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, family: Family, writer: Writer) -> None:
        super().__init__()
        self._family, self._writer = family, writer
        self._fields = tuple(family.observation.model_fields)
        self._env: TaskEnv | None = None
        self._settings: dict[str, Any] = {}
        self.episode_id: str | None = None
        self.task_id: str | None = None
        self._receipt: Receipt | None = None
        self._last_observation: Any = None
        """Of an episode that has ended, until the caller has been given it."""

    def reset(self, /, **arguments: Any) -> Any:
        return self.start(arguments, self.next_reset())

    def next_reset(self) -> dict[str, Any]:
        """What a reset without arguments means: the same task, and the seed that follows this one."""
        if self._env is None:
            return {}
        seeds = np.array([self._seed])
        follow_seeds(seeds)
        return self.same_task() | {"seed": int(seeds[0])}

    def same_task(self) -> dict[str, Any]:
        return {"task_id": self.task_id, "settings": self._settings}

    def start(self, arguments: dict[str, Any], defaults: dict[str, Any]) -> Any:
        """Reset. `defaults` is from the `next_reset` of the caller's last episode."""
        if arguments.keys().isdisjoint(ScenarioChoice.model_fields):
            arguments = defaults.get("settings", {}) | arguments
        try:
            request = self._family.reset.model_validate(arguments)
        except ValidationError as error:
            raise InputError(describe_faults(error.errors())) from None
        name, seed = request.task_id, request.seed
        if name is None:
            name = defaults.get("task_id", self._family.tasks[0])
        if name not in self._family.tasks:
            raise unknown("task_id", name, self._family.tasks)
        if seed is None and name == defaults.get("task_id"):
            seed = defaults.get("seed")
        settings = request.settings(name)
        self._writer.require_room()
        if self._env is None or (name, settings) != (self.task_id, self._settings):
            self._env, self._settings = TaskEnv(TASKS[name], **settings), settings
        observation, self._info = self._env.reset(seed=seed)
        self.task_id, self.episode_id = name, request.episode_id or str(uuid.uuid4())
        self._agent, self._seed = request.agent, int(self._info["seed"])
        self._actions: list[Any] = []
        self._receipt = self._last_observation = None
        return self._observe(observation, 0.0, False)

    def start_again(self) -> None:
        """Take back every step."""
        self.reset(**self.names, seed=self._seed, agent=self._agent)

    def step(self, action: Any, **ignored: Any) -> Any:
        if self._env is None:
            raise ResetNeededError(
                "this session has no episode: call reset first. A new connection is a new session"
            )
        batch = self._env.batch
        chosen = getattr(action, batch.task.action_field)
        if (rows := len(batch.layout.agents)) and len(chosen) != rows:
            each = "phase" if batch.task.agent_kind == "junction" else "clearance"
            raise InputError(
                f"action needs a {each} for each of the {rows} {batch.task.agent_kind}s, not {len(chosen)}"
            )
        if self._last_observation is not None and chosen == self._actions[-1]:
            return self._last_observation  # the last step again, since the store was failing
        vector, reward, terminated, truncated, self._info = self._env.step(chosen)
        self._actions.append(chosen)
        observation = self._observe(vector, reward, terminated or truncated)
        if observation.done:
            recording = recording_of(batch, 0, self._agent, self._actions)
            self._receipt = self._writer.submit([entry_of(recording, "client", self.episode_id)])
            self._last_observation = observation
        return observation

    async def reset_async(self, /, **arguments: Any) -> Any:
        return await self.start_async(arguments, self.next_reset())

    async def start_async(self, arguments: dict[str, Any], defaults: dict[str, Any]) -> Any:
        if self._family.slow_to_reset:
            return await asyncio.wrap_future(_BUILDER.submit(self.start, arguments, defaults))
        return self.start(arguments, defaults)

    async def step_async(self, action: Any, **ignored: Any) -> Any:
        """The last step is answered only once its episode is on the disk."""
        observation = self.step(action)
        if self._receipt:
            await self._writer.confirm(self._receipt)
            self._last_observation = None
        return observation

    @property
    def names(self) -> dict[str, Any]:
        """Of the episode and its task, which every reply gives."""
        return {"episode_id": self.episode_id, "task_id": self.task_id}

    @property
    def finished(self) -> bool:
        """Whether the episode has ended, and its caller has been told."""
        return self._receipt is not None and self._last_observation is None

    @property
    def state(self) -> Any:
        model = self._family.state
        if self._env is None:
            return model()
        batch = self._env.batch
        return model(
            **{name: value for name, value in self._known_info().items() if name in model.model_fields},
            **self.names,
            **self._network(),
            step_count=self._info["step"],
            done=not batch.running[0],
            stored=self._receipt is not None and self._receipt.done(),
            score=batch.task.score_so_far(batch, 0),
        )

    def get_metadata(self) -> Any:
        tasks = "; ".join(f"{name}: {TASKS[name].summary}" for name in self._family.tasks)
        return EnvironmentMetadata(name=self._family.name, description=tasks)

    def _known_info(self) -> dict[str, Any]:
        """Without the figures that come only at the end, which replies have as null until then."""
        if self._env is None or not self._env.batch.running[0]:
            return self._info
        unknown = self._env.batch.task.final_fields
        return {name: value for name, value in self._info.items() if name not in unknown}

    def _network(self) -> dict[str, Any]:
        """What the state says of a street's junctions or a sector's rows."""
        if self._env is None or self._env.network is None:
            return {}
        network, config, task = self._env.network, self._env.config, self._env.batch.task
        known = config.model_dump(include=set(ScenarioChoice.model_fields))
        known["parts"] = {name: (part.start, part.stop) for name, part in network.parts.items()}
        if task is STREET:
            return known | {"junctions": network.junctions, "neighbours": network.neighbours}
        return known | {"clearances_by_number": task.action_names(config)}

    def _observe(self, vector: Array, reward: float, done: bool) -> Any:
        known = {**self._known_info(), **self.names, "vector": vector, "reward": reward, "done": done}
        if self._env and "action_mask" in self._fields:
            known["action_mask"] = self._env.action_masks()
        values = {name: known[name] for name in self._fields if name in known}
        return self._family.observation(
            **{name: value.tolist() if type(value) is np.ndarray else value for name, value in values.items()}
        )
