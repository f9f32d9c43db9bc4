"""Sharing a batch between threads.

Waking a sleeping thread costs a large part of a step, so threads wait in a busy loop. The
caller starts at once, helpers join it, and whoever is free takes the next few episodes. A helper
then stays awake for a moment, in case another step follows. Episodes are independent, so who steps
which changes nothing.
"""

import atexit
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeAlias

import numba
import numpy as np

from clearway.core.compile import Array, rule
from clearway.core.intrinsics import atomic_add

MAX_THREADS = 256
_MOST_TAKEN = 32  # episodes at a time
_FEWEST_TURNS = 16  # in which a thread takes its share, so that a slow one can be relieved of some
_POLLS = 100_000  # for the next call, before a helper goes to sleep: a few tenths of a millisecond

# A ledger holds the counters that the threads of one call share. Row t, padded to a cache line, counts the
# episodes TAKEN from thread t's part of the batch. Row 0 also has the totals of those FINISHED and FAILED,
# and FOLLOWED, which the next call sets. Adding 0 to a counter reads it.
_CACHE_LINE = 8  # counters
_TAKEN, _FINISHED, _FAILED, _FOLLOWED = range(4)
Ledgers: TypeAlias = tuple[Array, Array]  # of this call, and of the one before


def new_ledger(threads: int) -> Array:
    return np.zeros((threads, _CACHE_LINE), np.int64)


def alone() -> Ledgers:
    """For a call with no helpers."""
    ledger = new_ledger(1)
    return ledger, ledger


class _Helpers:
    """Threads that join in calls. An executor would take a tenth of a step to hand them one."""

    def __init__(self) -> None:
        self.last_ledger = new_ledger(1)
        self.calls: SimpleQueue[Callable[[], int] | None] = SimpleQueue()
        self._threads: list[Thread] = []
        atexit.register(self._dismiss)

    def grow_to(self, count: int) -> None:
        while len(self._threads) < count:
            thread = Thread(target=self._work, name="clearway", daemon=True)
            thread.start()
            self._threads.append(thread)

    def _work(self) -> None:
        while call := self.calls.get():
            with suppress(Exception):  # it failed to compile, which the caller raises too
                call()
            del call  # it holds a whole batch

    def _dismiss(self) -> None:
        for _ in self._threads:
            self.calls.put(None)
        for thread in self._threads:
            thread.join()


@cache
def _helpers(process: int) -> _Helpers:
    """Each process has its own: a forked child inherits its parent's object, but none of the threads."""
    return _Helpers()


def spread(kernel: Callable[..., int], threads: int, *arguments: Any) -> int:
    """Call `kernel(thread, ledgers, *arguments)` on each thread, and return the caller's result."""
    if threads == 1 or numba.config.DISABLE_JIT:  # plain Python has no atomic counters
        return kernel(0, alone(), *arguments)
    helpers, ledger = _helpers(os.getpid()), new_ledger(threads)
    helpers.grow_to(threads - 1)
    ledgers, helpers.last_ledger = (ledger, helpers.last_ledger), ledger
    for thread in range(1, threads):
        helpers.calls.put(partial(kernel, thread, ledgers, *arguments))
    return kernel(0, ledgers, *arguments)


@rule
def release_helpers(earlier_ledger: Array) -> None:
    """Release the helpers that linger in the call before.

    It is done in compiled code, because they need the GIL on their way here, and would sleep if it were held.
    """
    atomic_add(earlier_ledger[0], _FOLLOWED, 1)


@rule
def take(ledger: Array, thread: int, size: int) -> tuple[int, int]:
    """The next range of episodes, from this thread's own share while it lasts. Empty at the end."""
    threads = len(ledger)
    count = min(1 + size // (threads * _FEWEST_TURNS), _MOST_TAKEN)
    for turn in range(threads):
        share = (thread + turn) % threads
        first = size * share // threads + atomic_add(ledger[share], _TAKEN, count)
        last = min(first + count, size * (share + 1) // threads)
        if first < last:
            return first, last
    return 0, 0


@rule
def finish(ledger: Array, thread: int, size: int, finished: int, failed: int) -> int:
    """Report this thread's work. The caller's thread waits for all of it, and gets the failures."""
    totals = ledger[0]
    atomic_add(totals, _FAILED, failed)
    atomic_add(totals, _FINISHED, finished)
    while thread == 0 and atomic_add(totals, _FINISHED, 0) < size:
        pass
    polls = _POLLS if thread else 0
    while polls and not atomic_add(totals, _FOLLOWED, 0):
        polls -= 1
    return atomic_add(totals, _FAILED, 0)
