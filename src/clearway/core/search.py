"""What a job lends to a built-in agent that searches before it plays."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from numbers import Real
from typing import Any

from clearway.core.errors import InputError

MAX_EFFORT = 100

Progress = Callable[[str, int], AbstractContextManager[Callable[[int], None]]]
Workers = Callable[[Any, Any, Callable[..., Any]], AbstractContextManager[Callable[..., Any] | None]]


def checked_effort(effort: float) -> float:
    if not (isinstance(effort, Real) and 0 < effort <= MAX_EFFORT):
        raise InputError(f"effort must be above 0 and at most {MAX_EFFORT}, not {effort!r}")
    return float(effort)


def _unseen(label: str, total: int) -> AbstractContextManager[Callable[[int], None]]:
    return nullcontext(lambda count: None)


def _none(task: Any, config: Any, job: Callable[..., Any]) -> AbstractContextManager[None]:
    return nullcontext()


@dataclass(frozen=True)
class Search:
    effort: float = 1.0
    """Multiplies its work."""
    progress: Progress = _unseen
    """Given a label and a total, it opens a bar and yields the function that advances it."""
    workers: Workers = _none
    """Given a task, its settings and `job(task, config, items, threads)`, which returns a row for each item.

    It yields a function that has other machines do the job for some items, or None if there are none.
    """
