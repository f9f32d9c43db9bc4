"""An environment for TRL's `GRPOTrainer(environment_factory=...)`. It runs in process, and needs no extra."""

import math
import warnings
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np

from clearway.core.agent import Controller, Random, as_controller
from clearway.core.batch import Batch
from clearway.core.errors import InputError
from clearway.core.task import Task
from clearway.evaluate.play import steps
from clearway.llm.prompt import Situation, scene
from clearway.tasks import TASKS, get_task

_DEFAULT_STEPS = 10
_PLAYABLE = {name: task for name, task in TASKS.items() if task.describe_rules(task.defaults)}
_TRL_COLUMNS = ("prompt", "image", "images", "environment")


class TrainingEnvironment:
    """TRL offers the model every public method but `reset` and `get_reward` as a tool, so `act` is the only
    other.
    """

    _batch: Batch | None = None

    def reset(
        self, task: str | None = None, seed: int | None = None, max_steps: int | None = None, **row: Any
    ) -> str:
        """Start the episode that a row of the dataset names: by default, ten steps of `basic_flow`.

        Other columns give the task's settings. None counts as not given, because a dataset fills its gaps
        with it. Give seeds, so that a group shares its traffic.
        """
        self._batch = None
        found = get_task("basic_flow" if task is None else task)
        if found.name not in _PLAYABLE:
            raise InputError(f"language models cannot play {found.name}; choose from {', '.join(_PLAYABLE)}")
        settings = _settings_in(row, found)
        settings["max_steps"] = _DEFAULT_STEPS if max_steps is None else max_steps
        batch = Batch(found, found.configure(settings), 1)
        batch.reset(seeds=[seed])
        self._batch = batch
        self._rewards: list[float] = []
        rules = found.describe_rules(batch.config)
        return f"\n{rules}\n\nCall act once per step, to the end.\n\n{_scene(batch)}"

    def act(self, action: int) -> str:
        """Take one action, and see the next step.

        Args:
            action: The number of one of the legal actions.

        Returns:
            The reward and the new state, or word that the episode is over.
        """
        batch = self._batch
        if batch is None or not batch.running[0]:
            return "The episode is over."
        legal = np.flatnonzero(batch.action_masks()[0]).tolist()
        if isinstance(action, bool) or not isinstance(action, int | np.integer) or action not in legal:
            return f"That is not a legal action, and no step was taken. Choose from {legal}."
        reward = batch.step([action]).reward.item()
        self._rewards.append(reward)
        return f"Reward {reward:+.2f}.\n{_scene(batch)}" if batch.running[0] else "The episode is over."

    def get_reward(self) -> float:
        """0..1 for reaching the horizon, where 0.5 is the return of `rule-based` on the same traffic.

        Stopping early, by choice or by a crash, gives -1..-0.5, and the earlier the less.
        """
        if self._batch is None:
            raise InputError("call reset() before get_reward()")
        batch = self._batch
        if len(self._rewards) < batch.layout.horizon or batch.look().terminated[0]:
            return len(self._rewards) / batch.layout.horizon / 2 - 1
        rules = _return_of(batch, as_controller(batch.task.agents()["rule-based"](batch.config)))
        lead = sum(self._rewards) - rules
        return 0.5 + math.atan(lead / max(abs(rules - _return_of(batch, Random())), 1.0)) / math.pi


def _settings_in(row: Mapping[str, Any], task: Task[Any]) -> dict[str, Any]:
    """The columns that are meant as settings, for the task to check.

    TRL passes every column, those for the user's own reward functions too. So a column is taken as a setting
    only if it is spelled like one, of any task.
    """
    every_setting = {name for each in _PLAYABLE.values() for name, _ in each.defaults}
    own = [name for name, _ in task.defaults] + ["task", "seed"]
    settings = {}
    for name, value in row.items():
        if value is None or name in _TRL_COLUMNS:
            continue
        if name in every_setting or get_close_matches(name, own, cutoff=0.85):
            settings[name] = value
        else:
            warnings.warn(f"{name!r} is not a setting of {task.name}, so it is left to TRL", stacklevel=3)
    return settings


def _scene(batch: Batch) -> str:
    """No more than this, because TRL counts what a tool returns against `max_completion_length`."""
    return scene(batch.task, batch.config, Situation.of(batch, 0, recommended=0, default=0))


def _return_of(like: Batch, agent: Controller) -> float:
    frames = steps(Batch(like.task, like.config, 1), agent, like.state.seed.copy())
    return float(sum(frame.reward[0] for frame in frames))
