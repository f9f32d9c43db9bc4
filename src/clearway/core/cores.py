"""How many cores a job may spread its work over."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_RESERVED: ContextVar[int | None] = ContextVar("reserved cores", default=None)


def usable_cores() -> int:
    """Those reserved for the job, or else those that the system lets this process run on."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return _RESERVED.get() or allowed or 1


@contextmanager
def limited_to(cores: int) -> Iterator[None]:
    """For a job that shares its machine, as on a cluster."""
    token = _RESERVED.set(cores)
    try:
        yield
    finally:
        _RESERVED.reset(token)
