"""An exported agent: what its ONNX file says of it, and the file as a controller."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Json, ValidationError

from clearway.core.agent import Controller
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.errors import InputError, JobError
from clearway.core.extras import require
from clearway.core.files import note_input
from clearway.core.task import Task

_FORMAT = "1"


class Metadata(BaseModel):
    """ONNX keeps each value as text."""

    format: Literal["1"]
    task: str
    id: str
    revision: int
    settings: Json[dict[str, Any]]
    """For `gym.make`, with the overrides."""
    overrides: Json[dict[str, Any]]
    agents: Json[list[str]]
    """The name of each row of an observation and each entry of an action, if the task has several."""


def metadata_for(task: Task[Any], settings: Mapping[str, Any], agent: Controller) -> dict[str, str]:
    def as_json(value: object) -> str:
        return json.dumps(value, default=lambda path: str(path.absolute()))

    return {
        "format": _FORMAT,
        "task": task.name,
        "id": task.id,
        "revision": str(task.revision),
        "settings": as_json(settings),
        "overrides": as_json(dict(agent.overrides)),
        "agents": as_json(task.layout(task.configure(settings)).agents),
    }


def open_export(path: Path) -> tuple[Any, Metadata]:
    """Its ONNX Runtime session, and its metadata."""
    require("onnx", "an ONNX file")
    import onnxruntime

    if not path.is_file():
        raise JobError(f"there is no file {str(path)!r}")
    note_input(path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the networks are small
    try:
        session = onnxruntime.InferenceSession(path.read_bytes(), options, ["CPUExecutionProvider"])
    except Exception:  # ONNX Runtime's errors share no base class
        raise InputError(f"{str(path)!r} is damaged, or is not an ONNX model") from None
    try:
        return session, Metadata.model_validate(session.get_modelmeta().custom_metadata_map)
    except ValidationError:
        raise InputError(f"{str(path)!r} is not from `clearway export`, or is from a later release") from None


class ExportedAgent(Controller):
    takes_hooks = False

    def __init__(self, task: Task[Any], config: Config, path: Path) -> None:
        self._session, metadata = open_export(path)
        if metadata.id != task.id:
            raise InputError(
                f"{str(path)!r} was exported for {metadata.task} ({metadata.id}), "
                f"not for {task.name} ({task.id})"
            )
        if refused := metadata.overrides.keys() - set(config.left_to_agents()):
            raise InputError(f"{str(path)!r} sets {', '.join(sorted(refused))}, which an agent may not")
        exported = task.configure(metadata.settings)
        self.overrides = {name: getattr(exported, name) for name in metadata.overrides}
        config = config.replace(self.overrides)
        self._shapes = {each.name: tuple(each.shape[1:]) for each in self._session.get_inputs()}
        layout = task.layout(config)
        fits = self._shapes["observation"] == layout.observation_space.shape
        if not fits or list(layout.agents) != metadata.agents:
            raise InputError(
                f"{str(path)!r} does not fit these settings; use {metadata.settings}, or export it again"
            )
        self._other_settings = [name for name, value in config if value != getattr(exported, name)]

    def without_state(self) -> Controller:
        return self

    def start(self, batch: Batch) -> None:
        self._memory = {}
        if "memory" in self._shapes:
            self._memory["memory"] = np.zeros((batch.size, *self._shapes["memory"]), np.float32)

    def act(self, batch: Batch, observation: Array) -> Array:
        actions, *memory = self._session.run(None, {"observation": observation, **self._memory})
        self._memory = dict(zip(self._memory, memory, strict=True))
        return np.asarray(actions)

    def summarise(self, notes: Mapping[str, Array]) -> dict[str, Any]:
        if not self._other_settings:
            return {}
        return {"note": f"It was exported under other settings: {', '.join(self._other_settings)}."}
