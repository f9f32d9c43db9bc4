"""Writing episodes as a dataset of Minari, the format for offline reinforcement learning."""

import shutil
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
import minari
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_dataset import parse_dataset_id
from minari.storage import get_dataset_path

from clearway.core.config import Config
from clearway.core.errors import InputError, JobError
from clearway.core.files import check_writable
from clearway.core.task import Task
from clearway.evaluate.trajectories import Trajectory


def new_folder(dataset_id: str) -> Path:
    """Where Minari will keep it. Refuse a bad id before the work whose result would be lost."""
    try:
        parse_dataset_id(dataset_id)
    except (ValueError, TypeError):  # the second is Minari's, for an id with no version
        raise InputError(f"a Minari id is like mine/street-actuated-v0, and not {dataset_id!r}") from None
    try:
        folder = Path(get_dataset_path(dataset_id))
    except OSError as error:
        raise JobError(f"cannot make Minari's folder {error.filename!r}: {error.strerror}") from None
    if folder.exists():
        raise JobError(f"the dataset {dataset_id} is in {str(folder)!r} already; give it another version")
    nearest = next(each for each in (folder, *folder.parents) if each.parent.exists())
    check_writable(nearest)
    return folder


def write_dataset(
    dataset_id: str, task: Task[Any], config: Config, agent: str, episodes: Sequence[Trajectory]
) -> Path:
    """A dataset that could not be finished is removed."""
    folder, registered = new_folder(dataset_id), gym.spec(task.id)
    defaults = task.defaults.model_dump(mode="json")
    settings = {name: each for name, each in config.to_store().items() if each != defaults[name]}
    spec = replace(registered, kwargs=registered.kwargs | settings)
    buffers = [EpisodeBuffer(**each._asdict()) for each in episodes]
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "`.*` is set to None")  # it asks for an author and a link
            minari.create_dataset_from_buffers(
                dataset_id,
                buffers,
                env=spec,
                algorithm_name=agent,
                description=" ".join([f"Episodes of {agent} on {task.rules}.", *task.caveats(config)]),
                requirements=["clearway"],
            )
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder
