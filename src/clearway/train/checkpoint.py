"""A run folder: what was asked for in `run.json`, and how far it got in `checkpoint.safetensors`."""

import hashlib
import json
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import safetensors.torch
import torch
from pydantic import BaseModel, ConfigDict, Field
from safetensors import SafetensorError, safe_open
from torch import Tensor

from clearway.core.errors import InputError
from clearway.core.files import make_folder, note_input, read_model, write_whole
from clearway.core.hooks import Hooks
from clearway.core.policy import Recipe, recipe_of
from clearway.core.task import Task

RUN, CHECKPOINT, HOOKS = "run.json", "checkpoint.safetensors", "hooks.py"


class Run(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)

    format: Literal[1]
    task: str
    id: str
    revision: Annotated[int, Field(ge=1)] = 1
    """Of the simulator that it last trained in: see `Task.revision`."""
    settings: dict[str, Any]
    options: dict[str, Any]
    hooks: bool
    """Whether the folder has a copy of the user's hooks."""
    added_features: Annotated[int, Field(ge=0)] = 0
    """For each aircraft, those that the task's own network takes from the `observe` hook."""
    recipe_version: Annotated[int, Field(ge=1)] = 1
    """Which of the task's neural networks and shaped rewards it has: see `Recipe.versions`."""

    def recipe(self, task: Task[Any]) -> Recipe:
        latest = recipe_of(task)
        return latest.others.get(
            self.options.get("network", "task"), latest.versions[self.recipe_version - 1]
        )


class Standing(BaseModel):
    """How far a run has got."""

    steps: int = 0
    updates: int = 0
    seconds: float = 0.0
    entropy_weight: float
    reward_scale: float = 0.0
    history: list[dict[str, float]] = []
    """The steps, the seconds and the board's figures at each validation."""


def create_run(folder: Path, run: Run, hooks: Hooks | None, checkpoint: bytes) -> None:
    """The folder appears whole, with a first checkpoint, or not at all."""
    make_folder(folder.parent)
    draft = folder.with_name(f".{secrets.token_hex(8)}.part")
    try:
        make_folder(draft)
        save_run(draft, run)
        write_whole(draft / CHECKPOINT, checkpoint)
        if hooks:
            _copy_hooks(hooks, draft)
        draft.rename(folder)  # fails if another run has got there first
    except OSError as error:
        raise InputError(f"cannot start a run in {str(folder)!r}: {error.strerror}") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _copy_hooks(hooks: Hooks, folder: Path) -> None:
    """With the modules beside them that they import, so that the run needs no other folder."""
    source, *modules = hooks.files
    copies = {each.relative_to(source.parent): each for each in modules if each.is_relative_to(source.parent)}
    if copies.setdefault(Path(HOOKS), source) != source:
        raise InputError(f"a run keeps its hooks as {HOOKS}, so they cannot import a module of that name")
    for place, original in copies.items():
        make_folder((folder / place).parent)
        write_whole(folder / place, original.read_bytes())


def save_run(folder: Path, run: Run) -> None:
    write_whole(folder / RUN, run.model_dump_json(indent=2).encode(), update=True)


def read_run(task: Task[Any], folder: Path) -> Run:
    run = read_model(folder / RUN, Run, "training run")
    if not _fits(task, run.id):
        raise InputError(
            f"{str(folder)!r} was trained on {run.task} ({run.id}), not on {task.name} ({task.id})"
        )
    if not (task.is_current(run) or task.is_earlier(run)):
        raise InputError(f"{str(folder)!r} was trained on {task.rules_of(run)}; upgrade Clearway")
    if run.recipe_version > len(recipe_of(task).versions):
        raise InputError(f"{str(folder)!r} has a network from a later release; upgrade Clearway")
    return run


def pack(task: Task[Any], tensors: Mapping[str, Tensor], standing: Standing) -> bytes:
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    notes = {"format": "1", "id": task.id, "standing": standing.model_dump_json()}
    return safetensors.torch.save(tensors, notes | {"sha256": _digest(tensors, notes)})


def unpack(task: Task[Any], folder: Path) -> tuple[dict[str, Tensor], Standing]:
    path = folder / CHECKPOINT
    note_input(path)
    try:
        # For PyTorch the library opens the path twice, and a run may replace the file in between.
        with safe_open(path, "numpy") as file:
            notes = file.metadata() or {}
            tensors = {name: torch.tensor(file.get_tensor(name)) for name in list(file.keys())}
    except (SafetensorError, OSError) as error:
        raise InputError(f"{str(path)!r} is missing or damaged: {error}") from None
    if notes.pop("sha256", None) != _digest(tensors, notes):
        raise InputError(f"{str(path)!r} is damaged: its checksum does not match")
    if not _fits(task, notes["id"]):
        raise InputError(f"{str(path)!r} is a checkpoint for {notes['id']}, not for {task.id}")
    return tensors, Standing.model_validate_json(notes["standing"])


def _fits(task: Task[Any], stored_id: str) -> bool:
    """A network from an earlier version of the task plays under today's rules."""
    return stored_id == task.id or task.earlier_version(stored_id) is not None


def _digest(tensors: Mapping[str, Tensor], notes: Mapping[str, str]) -> str:
    digest = hashlib.sha256(json.dumps(notes, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(name.encode() + tensors[name].numpy().tobytes())
    return digest.hexdigest()
