"""A Gymnasium environment: a batch of one."""

from typing import Any

import gymnasium as gym

from clearway.adapters.base import METADATA, BatchAdapter
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.errors import ResetNeededError
from clearway.core.frame import Frame
from clearway.core.seeds import check_seed
from clearway.core.task import Task


class TaskEnv(BatchAdapter, gym.Env[Array, Any]):
    """One episode at a time of any task. The task's settings are keyword arguments."""

    metadata = METADATA

    def __init__(
        self, task: Task[Any], *, hooks: object = None, render_mode: str | None = None, **settings: Any
    ) -> None:
        super().__init__(Batch(task, task.configure(settings), 1, hooks=hooks), render_mode)
        self.observation_space = self.batch.observation_space
        self.action_space = self.batch.action_space
        self._ended = False
        self._place_of_terms = (task.episode.names or ()).index("terms")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if seed is not None:
            super().reset(seed=check_seed(seed))
        frame = self.batch.reset(seeds=[seed], options=options)
        self._ended = False
        if self.render_mode:
            self._watch([0])
        return frame.observation[0], self._info(frame)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._ended:
            raise ResetNeededError("the episode has ended: call reset() before stepping again")
        frame = self.batch.step((action,))
        terminated, truncated = frame.terminated.item(), frame.truncated.item()
        self._ended = terminated or truncated
        if self.render_mode:
            self._watch([0])
        return frame.observation[0], frame.reward.item(), terminated, truncated, self._info(frame)

    def close(self) -> None:
        self.batch.close()

    def render(self) -> Any:
        return self._pictures()[0] if self.render_mode else None

    def action_masks(self) -> Array:
        """Which actions are legal now."""
        mask: Array = self.batch.action_masks()[0]
        return mask

    def _info(self, frame: Frame) -> dict[str, Any]:
        values = frame.report.item()
        info = dict(zip(self._fields, values, strict=False))
        for name, columns in self._details:
            info[name] = frame.details[0, columns]
        info["reward_terms"] = dict(
            zip(self.batch.task.terms, values[self._place_of_terms].tolist(), strict=True)
        )
        return info
