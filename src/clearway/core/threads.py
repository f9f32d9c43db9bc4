"""Sharing a batch between threads.

A step lasts about as long as waking a thread a few times, so nobody sleeps while it runs. The
caller starts at once, helpers join when they wake, and whoever is free takes the next few
episodes. Episodes are independent, so who steps which changes nothing.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from clearway.core.compile import Array, rule
from clearway.core.intrinsics import atomic_add

MAX_THREADS = 256
_CHUNK = 32  # episodes taken at a time

# The ledger of one call has a row for each thread's share, a cache line long.
_TAKEN, _FINISHED, _FAILED = range(3)


@cache
def _pool(process: int, helpers: int) -> ThreadPoolExecutor:
    """One pool per process: a forked child inherits its parent's pool, but none of the threads."""
    return ThreadPoolExecutor(helpers, thread_name_prefix="clearway")


def spread(kernel: Callable[..., int], threads: int, *arguments: Any) -> int:
    """Call `kernel(thread, ledger, *arguments)` on each thread, and return the caller's result."""
    ledger = np.zeros((threads, 8), np.int64)
    for thread in range(1, threads):
        _pool(os.getpid(), threads - 1).submit(kernel, thread, ledger, *arguments)
    return kernel(0, ledger, *arguments)


@rule
def take(ledger: Array, thread: int, size: int) -> tuple[int, int]:
    """The next range of episodes, from this thread's own share while it lasts. Empty at the end."""
    threads = len(ledger)
    for turn in range(threads):
        share = (thread + turn) % threads
        first = size * share // threads + atomic_add(ledger[share], _TAKEN, _CHUNK)
        last = min(first + _CHUNK, size * (share + 1) // threads)
        if first < last:
            return first, last
    return 0, 0


@rule
def finish(ledger: Array, thread: int, size: int, finished: int, failed: int) -> int:
    """Report this thread's work. The caller's thread waits for all of it, and gets the failures."""
    atomic_add(ledger[0], _FAILED, failed)
    atomic_add(ledger[0], _FINISHED, finished)
    while thread == 0 and atomic_add(ledger[0], _FINISHED, 0) < size:
        pass
    return atomic_add(ledger[0], _FAILED, 0)
