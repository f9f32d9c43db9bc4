"""An environment for TRL's `GRPOTrainer(environment_factory=...)`. It runs in process, and needs no extra."""

import math
from typing import Any

import numpy as np

from clearway.core.agent import Controller, Random, as_controller
from clearway.core.batch import Batch
from clearway.core.errors import InputError
from clearway.evaluate.play import steps
from clearway.llm.prompt import Situation, briefing
from clearway.tasks import get_task


class TrainingEnvironment:
    """TRL offers the model every public method but `reset` and `get_reward` as a tool, so `act` is the only
    other.
    """

    _batch: Batch | None = None

    def reset(
        self, task: str = "basic_flow", seed: int | None = None, max_steps: int = 10, **row: Any
    ) -> str:
        """Start the episode that a row of the dataset names.

        Give seeds, so that a group shares its traffic.
        """
        found = get_task(task)
        self._batch = batch = Batch(found, found.configure({"max_steps": max_steps}), 1)
        batch.reset(seeds=[seed])
        self._history: list[tuple[int, float]] = []
        return (
            f"\n{found.describe_rules(batch.config)}\n\nCall act once per step, to the "
            f"end.\n\n{self._briefing(batch)}"
        )

    def act(self, action: int) -> str:
        """Take one action, and see the next step.

        Args:
            action: The number of one of the legal actions.

        Returns:
            The new state, or word that the episode is over.
        """
        batch = self._batch
        if batch is None or not batch.running[0]:
            return "The episode is over."
        if type(action) is not int or action not in np.flatnonzero(batch.action_masks()[0]).tolist():
            return f"That is not a legal action, and no step was taken.\n{self._briefing(batch)}"
        self._history.append((action, batch.step([action]).reward.item()))
        return self._briefing(batch) if batch.running[0] else "The episode is over."

    def get_reward(self) -> float:
        """0..1 for reaching the horizon, where 0.5 is the return of `rule-based` on the same traffic.

        Stopping early, by choice or by a crash, gives -1..-0.5, and the earlier the less.
        """
        if self._batch is None:
            raise InputError("call reset() before get_reward()")
        batch = self._batch
        if len(self._history) < batch.layout.horizon or batch.look().terminated[0]:
            return len(self._history) / batch.layout.horizon / 2 - 1
        rules = _return_of(batch, as_controller(batch.task.agents()["rule-based"](batch.config)))
        lead = sum(reward for _, reward in self._history) - rules
        return 0.5 + math.atan(lead / max(abs(rules - _return_of(batch, Random())), 1.0)) / math.pi

    def _briefing(self, batch: Batch) -> str:
        return briefing(
            batch.task,
            batch.config,
            Situation.of(batch, 0, recommended=0, default=0),
            self._history,
            hint=False,
        )


def _return_of(like: Batch, agent: Controller) -> float:
    frames = steps(Batch(like.task, like.config, 1), agent, like.state.seed.copy())
    return float(sum(frame.reward[0] for frame in frames))
