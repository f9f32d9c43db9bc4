"""An environment for TRL's `GRPOTrainer(environment_factory=...)`. It runs in process, and needs no extra."""

import math
import warnings
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np

from clearway.core.agent import Controller, Random
from clearway.core.batch import Batch
from clearway.core.errors import InputError
from clearway.core.task import Task
from clearway.evaluate.play import steps
from clearway.llm.options import LanguageModel
from clearway.llm.prompt import Prompter
from clearway.llm.situation import Situation, by_agent, rule_based, situations
from clearway.tasks import TASKS, get_task

_DEFAULT_STEPS = 10
_TRL_COLUMNS = ("prompt", "image", "images", "environment")


class TrainingEnvironment:
    """TRL offers the model every public method but `reset` and `get_reward` as a tool, so `act` is the only
    other.
    """

    _batch: Batch | None = None
    _choices: list[Situation]  # those of this step that are still to be made

    def reset(
        self,
        task: str | None = None,
        seed: int | None = None,
        max_steps: int | None = None,
        brief: bool | None = None,
        **row: Any,
    ) -> str:
        """Start the episode that a row of the dataset names: by default, ten steps of `basic_flow`.

        Other columns give the task's settings. None counts as not given, because a dataset fills its gaps
        with it. Give seeds, so that a group shares its traffic.
        """
        self._batch = None
        found = get_task("basic_flow" if task is None else task)
        settings = _settings_in(row, found)
        settings["max_steps"] = _DEFAULT_STEPS if max_steps is None else max_steps
        batch = Batch(found, found.configure(settings), 1)
        batch.reset(seeds=[seed])
        self._batch = batch
        self._rewards: list[float] = []
        self._brief = bool(brief)
        self._prompter = Prompter(found, batch.config, LanguageModel(brief=self._brief))
        self._open_step(batch)
        self._play_to_next_choice(batch)
        rules, turn = (
            found.describe_rules(batch.config, self._brief),
            "choice" if batch.layout.agents else "step",
        )
        return f"\n{rules}\n\nCall act once per {turn}, to the end.\n\n{self._scene(batch)}"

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
        legal = self._choices[0].legal
        if isinstance(action, bool) or not isinstance(action, int | np.integer) or action not in legal:
            return f"That is not a legal action, and no step was taken. Choose from {legal}."
        by_agent(self._actions)[0, self._choices.pop(0).agent] = action
        steps_before = len(self._rewards)
        self._play_to_next_choice(batch)
        if batch.running[0] and (earned := self._rewards[steps_before:]):
            return f"Reward {sum(earned):+.2f}.\n{self._scene(batch)}"
        return self._scene(batch)

    def get_reward(self) -> float:
        """0..1 for reaching the horizon, where 0.5 is the return of `rule-based` on the same traffic.

        Stopping early, by choice or by a crash, gives -1..-0.5, and the earlier the less.
        """
        if self._batch is None:
            raise InputError("call reset() before get_reward()")
        batch = self._batch
        if len(self._rewards) < batch.layout.horizon or batch.look().terminated[0]:
            return len(self._rewards) / batch.layout.horizon / 2 - 1
        rules = _return_of(batch, rule_based(batch))
        lead = sum(self._rewards) - rules
        return 0.5 + math.atan(lead / max(abs(rules - _return_of(batch, Random())), 1.0)) / math.pi

    def _open_step(self, batch: Batch) -> None:
        """On `street`, a step has a choice for each junction that is free to change, and maybe none."""
        self._actions, self._choices = np.zeros_like(batch.actions), []
        for now in situations(batch, 0, self._brief):
            by_agent(self._actions)[0, now.agent] = now.idle
            if now.has_choice or not batch.layout.agents:
                self._choices.append(now)

    def _play_to_next_choice(self, batch: Batch) -> None:
        while batch.running[0] and not self._choices:
            self._rewards.append(batch.step(self._actions).reward.item())
            self._open_step(batch)

    def _scene(self, batch: Batch) -> str:
        """No more than this, because TRL counts what a tool returns against `max_completion_length`."""
        return self._prompter.scene(self._choices[0]) if batch.running[0] else "The episode is over."


def _settings_in(row: Mapping[str, Any], task: Task[Any]) -> dict[str, Any]:
    """The columns that are meant as settings, for the task to check.

    TRL passes every column, those for the user's own reward functions too. So a column is taken as a setting
    only if it is spelled like one, of any task.
    """
    every_setting = {name for each in TASKS.values() for name, _ in each.defaults}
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


def _return_of(like: Batch, agent: Controller) -> float:
    frames = steps(Batch(like.task, like.config, 1), agent, like.state.seed.copy())
    return float(sum(frame.reward[0] for frame in frames))
