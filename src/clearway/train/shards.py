"""Sharing a step of training between cores.

The networks are too small for PyTorch's own threads, which meet after every operation. So each thread
takes a *shard* of the rows through the whole network. Results depend on the number of shards, and not
on how many threads share them.
"""

import math
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any, TypeVar

T = TypeVar("T")


class Shards:
    def __init__(self, count: int, threads: int) -> None:
        self.count, self._threads = count, threads
        self._helpers = ThreadPoolExecutor(threads - 1, "clearway-train") if threads > 1 else None

    def map(self, work: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
        """Like the built-in. Each thread takes a stretch of the shards, and the caller the first."""
        calls = list(zip(*arguments, strict=True))
        size = math.ceil(len(calls) / self._threads)

        def stretch(first: int) -> list[T]:
            return [work(*each) for each in calls[first : first + size]]

        others = self._helpers.map(stretch, range(size, len(calls), size)) if self._helpers else ()
        return list(chain(stretch(0), chain.from_iterable(others)))
