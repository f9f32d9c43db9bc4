"""A Gymnasium vector environment: the compiled batch, with autoreset."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from clearway.adapters.base import METADATA, BatchAdapter
from clearway.adapters.terms import BatchTerms
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.errors import ResetNeededError, unknown
from clearway.core.frame import Frame
from clearway.core.hooks import read_only
from clearway.core.seeds import check_seed, consecutive_seeds
from clearway.core.task import Task


class TaskVectorEnv(BatchAdapter, VectorEnv[Array, Any, Array]):
    """`num_envs` episodes of any task, stepped in one compiled call per thread."""

    def __init__(
        self,
        task: Task[Any],
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        hooks: object = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        try:
            self.autoreset_mode = AutoresetMode(autoreset_mode)
        except ValueError:
            raise unknown("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode]) from None
        super().__init__(
            Batch(task, task.configure(settings), num_envs, threads=threads, hooks=hooks), render_mode
        )
        self.metadata = METADATA | {"autoreset_mode": self.autoreset_mode}
        self.num_envs = self.batch.size
        self.single_observation_space = self.batch.observation_space
        self.single_action_space = self.batch.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._everyone = read_only(np.ones(self.num_envs, bool))
        self._usual_keys = [*self._fields, *dict(self._details), "reward_terms"]
        self._usual_flags = _flags(self._usual_keys, self._everyone), _flags(task.terms, self._everyone)

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Reset all, or those in `options["reset_mask"]`. One `seed` means seed, seed + 1, ..."""
        options = dict(options or {})
        mask = options.pop("reset_mask", None)
        if seed is None or isinstance(seed, Sequence) or np.ndim(seed):
            frame = self.batch.reset(mask, seed, options)
        else:
            frame = self.batch.reset(mask, consecutive_seeds(seed, self.num_envs), options)
            super().reset(seed=check_seed(seed))
        present = self._everyone if mask is None else np.array(mask)
        if self.render_mode:
            self._watch(np.flatnonzero(present).tolist())
        return frame.observation, self._info(frame, present)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        mode = self.autoreset_mode
        if mode is AutoresetMode.DISABLED and not self.batch.running.all():
            raise ResetNeededError(
                f"environment {self.batch.running.argmin()} has no running episode: "
                "call reset(), with options={'reset_mask': ...} to keep the others"
            )
        frame = latest = self.batch.step(actions, restart=mode is AutoresetMode.NEXT_STEP)
        if self.render_mode:
            self._watch(range(self.num_envs))
        finals = {}
        if mode is AutoresetMode.SAME_STEP and (ended := frame.terminated | frame.truncated).any():
            latest, finals = self.batch.reset(ended), self._finals(frame, ended)
            if self.render_mode:
                self._watch(np.flatnonzero(ended).tolist())
        info = self._info(latest, self._everyone)
        info.update(finals)
        return latest.observation, frame.reward, frame.terminated, frame.truncated, info

    def close_extras(self, **ignored: Any) -> None:
        if hasattr(self, "batch"):  # Gymnasium also closes one whose settings were refused
            self.batch.close()

    def render(self) -> Any:
        return self._pictures() if self.render_mode else None

    def action_masks(self) -> Array:
        """Which actions are legal now, a row per environment."""
        return self.batch.action_masks()

    def _finals(self, frame: Frame, ended: Array) -> dict[str, Any]:
        observations = np.full(self.num_envs, None, object)
        for row, observation in zip(np.flatnonzero(ended).tolist(), frame.observation[ended], strict=True):
            observations[row] = observation
        finals = {"final_obs": observations, "final_info": self._info(frame, ended)}
        return finals | _flags(finals, ended)

    def _info(self, frame: Frame, present: Array) -> dict[str, Any]:
        task, report = self.batch.task, frame.report
        if present is self._everyone:
            flags, term_flags = self._usual_flags
        else:
            flags, term_flags = _flags(self._usual_keys, present), _flags(task.terms, present)
        info: dict[str, Any] = {name: report[name] for name in self._fields}
        for name, columns in self._details:
            info[name] = frame.details[:, columns]
        terms = report["terms"]
        info["reward_terms"] = {name: terms[:, k] for k, name in enumerate(task.terms)} | term_flags
        if self.autoreset_mode is AutoresetMode.SAME_STEP:  # the one mode in which TorchRL reads `info`
            info["reward_terms"] = BatchTerms(info["reward_terms"])
        info.update(flags)
        if task.final_fields:
            info.update(_flags(task.final_fields, present & (frame.terminated | frame.truncated)))
        return info


def _flags(keys: Iterable[str], present: Array) -> dict[str, Array]:
    """Gymnasium's convention: beside each key, `_key` says which environments have a value."""
    return {f"_{key}": present for key in keys}
