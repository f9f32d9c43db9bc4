"""An entry in a process of its own, as a controller in ours.

We send it pickles, and it answers in lines of JSON, so that nothing it sends can run here.
"""

import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any, Self

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from clearway.contest.entries import find_agent
from clearway.core.agent import Controller
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.errors import InputError
from clearway.core.task import Task
from clearway.processes.child import Child

_LONGEST_ANSWER = 16 * 2**20  # bytes
_LONGEST_REASON = 500  # characters
# It gets only these of the organiser's variables, and so no keys or tokens.
_VARIABLES = ("PATH", "HOME", "USERPROFILE", "SYSTEMROOT", "LANG", "XDG_CACHE_HOME")
_PREFIXES = ("PYTHON", "NUMBA_", "OMP_", "OPENBLAS_", "MKL_", "CUDA_", "LC_", "LD_LIBRARY_", "SUMO_")


@dataclass(frozen=True)
class Limits:
    seconds: float
    """For all that it does: loading, and every step of every episode. Our engine's time is not counted."""
    megabytes: float
    """Resident at once, in its process and any that it starts."""

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if not limit > 0:
                raise InputError(f"the limit in {name} must be above 0, not {limit}")


class Answer(BaseModel):
    error: str | None = None
    episodes_at_once: int = Field(1, ge=1)
    overrides: dict[str, bool | int | list[int]] = {}
    actions: list[int] | list[list[int]] = []
    forbidden: list[bool] | list[list[bool]] = []
    """For each action, whether the entry's own `allow` hook has masked it."""


class EntryProcess(Controller):
    """Use it in a `with`, which loads the entry and at the end stops its processes."""

    # With a hook, a batch renews its masks at every step, and a recording notes what was forbidden.
    hooks = SimpleNamespace(allow=lambda state: state.mask)

    def __init__(self, entry: Path, task: Task[Any], config: Config, limits: Limits) -> None:
        self._agent, self._task, self._config = find_agent(entry).absolute(), task, config
        self._limits, self._seconds_left = limits, limits.seconds

    def __enter__(self) -> Self:
        # It is killed at the end, so it cannot remove its own temporary files.
        self._scratch = tempfile.TemporaryDirectory(prefix="clearway-entry-", ignore_cleanup_errors=True)
        variables = {
            name: value
            for name, value in os.environ.items()
            if name in _VARIABLES or name.startswith(_PREFIXES)
        }
        variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), self._scratch.name)
        variables["PYTHONDONTWRITEBYTECODE"] = "1"
        self._child = Child("clearway.contest.worker", self._limits.megabytes, env=variables)
        try:
            self._exchange("prepare", (self._agent, self._task.name, self._config))  # none of its own code
            loaded = self._call("load")
            self.episodes_at_once = loaded.episodes_at_once
            self.overrides = self._config.choosable(loaded.overrides)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self._child.close()
        self._scratch.cleanup()

    def start(self, batch: Batch) -> None:
        self._is_first_step = True

    def act(self, batch: Batch, observation: Array) -> Array:
        answer = self._call("act", batch.present_state(), observation, self._is_first_step)
        self._is_first_step, actions = False, batch.check_actions(answer.actions)
        batch.forbid(actions, np.reshape(answer.forbidden, actions.shape))
        return actions

    def _call(self, method: str, *arguments: object) -> Answer:
        started = time.monotonic()
        answer = self._exchange(method, arguments, self._seconds_left)
        self._seconds_left -= time.monotonic() - started
        return answer

    def _exchange(self, method: str, arguments: tuple[object, ...], seconds: float | None = None) -> Answer:
        limits = self._limits
        try:
            answer = self._child.call(_read_answer, method, arguments, seconds=seconds)
        except TimeoutError:
            raise InputError(f"it went over its time limit of {limits.seconds:g} s (--seconds)") from None
        except MemoryError:
            raise InputError(f"it went over its memory limit of {limits.megabytes:g} MB (--memory)") from None
        except ChildProcessError as status:
            raise InputError(f"its process ended, with status {status}, before it had answered") from None
        if answer.error is not None:
            raise InputError("".join(filter(str.isprintable, answer.error[:_LONGEST_REASON])))
        return answer


def _read_answer(answers: IO[bytes]) -> Answer:
    if not (line := answers.readline(_LONGEST_ANSWER)):
        raise EOFError
    try:
        return Answer.model_validate_json(line)
    except ValidationError:
        return Answer(error="its process sent something that is not an answer")
