"""Sharing a step of training between cores.

The networks are too small for PyTorch's own threads, which meet after every operation. So each thread
takes a *shard* of the rows through the whole network. Results depend on the number of shards, and not
on that of the threads.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


class Shards:
    def __init__(self, count: int, threads: int) -> None:
        self.count = count
        self._helpers = ThreadPoolExecutor(threads - 1, "clearway-train") if threads > 1 else None

    def map(self, work: Callable[..., T], *arguments: Iterable[Any]) -> list[T]:
        """Like the built-in. The calling thread takes the first shard itself."""
        first, *rest = zip(*arguments, strict=True)
        if self._helpers is None:
            return [work(*each) for each in (first, *rest)]
        others = [self._helpers.submit(work, *each) for each in rest]
        return [work(*first), *(each.result() for each in others)]
