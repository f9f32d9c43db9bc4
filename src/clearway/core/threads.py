"""Spreading a kernel's episodes over threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any

MAX_THREADS = 256


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process: a forked child inherits the parent's pool, but none of its threads."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="clearway")


def spread(kernel: Callable[..., int], command: int, size: int, threads: int, *arguments: Any) -> int:
    """Call `kernel(command, first, last, *arguments)` on shares of 0..size, and add up the results."""
    bounds = [size * k // threads for k in range(threads + 1)]
    pool = _pool(os.getpid())
    others = [pool.submit(kernel, command, bounds[k], bounds[k + 1], *arguments) for k in range(1, threads)]
    own = kernel(command, 0, bounds[1], *arguments)
    return own + sum(other.result() for other in others)
