"""How many cores a job may spread its work over."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_RESERVED: ContextVar[int | None] = ContextVar("reserved cores", default=None)


def usable_cores() -> int:
    return _RESERVED.get() or os.cpu_count() or 1


@contextmanager
def limited_to(cores: int) -> Iterator[None]:
    """For a job that shares its machine, as on a cluster."""
    token = _RESERVED.set(cores)
    try:
        yield
    finally:
        _RESERVED.reset(token)
