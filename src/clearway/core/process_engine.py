"""An engine whose episodes another simulator moves, each in a process of its own."""

from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar, Generic, TypeVar

import numpy as np

from clearway.core.compile import Array, Record, in_python
from clearway.core.engine import PENDING, Buffers, Engine, World, drive
from clearway.core.errors import InputError, ResetNeededError
from clearway.core.threads import alone

MAX_PROCESSES = 64


class ProcessEpisode(ABC):
    """One row of a batch. `start`, `step` and `observe` are as the rules that `drive` takes."""

    _b: int
    """The row."""
    _records: Array
    """Of this one episode, since Python cannot hand a kernel a single record."""

    def run(self, command: int, buffers: Buffers, world: World) -> int:
        own = tuple(each[self._b : self._b + 1] for each in buffers)
        self._records = own[1]
        with np.errstate(over="ignore"):  # the next seed is found modulo 2^64
            return int(in_python(drive)(self.start, self.step, self.observe, 0, alone(), command, own, world))

    @abstractmethod
    def start(self, world: World, _: int, episode: Record) -> bool: ...

    @abstractmethod
    def step(
        self, world: World, _: int, episode: Record, actions: Array, masks: Array
    ) -> tuple[float, int]: ...

    @abstractmethod
    def observe(self, world: World, _: int, episode: Record, *outputs: Array) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


E = TypeVar("E", bound=ProcessEpisode)


class ProcessEngine(Engine, Generic[E]):
    """The episodes of a batch run side by side."""

    simulator: ClassVar[str]

    def __init__(self) -> None:
        self.episodes: list[E] = []

    @abstractmethod
    def open_episode(self, b: int) -> E: ...

    def check_restorable(self) -> None:
        raise InputError(f"{self.simulator}'s state cannot be copied or restored; reset the environment")

    def close(self) -> None:
        while self.episodes:
            self.episodes.pop().close()

    def run(self, command: int, buffers: Buffers, world: World) -> int:
        statuses = buffers[1]["status"]
        if len(statuses) > MAX_PROCESSES:
            raise InputError(
                f"{self.simulator} takes a process per environment, and the most is {MAX_PROCESSES}"
            )
        if not self.episodes:
            if (statuses != PENDING).any():
                raise ResetNeededError(f"{self.simulator} has been closed: call reset() first")
            self.episodes = list(map(self.open_episode, range(len(statuses))))
        try:
            if len(self.episodes) == 1:
                return self.episodes[0].run(command, buffers, world)
            with ThreadPoolExecutor(len(statuses)) as threads:  # each waits for its own process
                return sum(threads.map(lambda each: each.run(command, buffers, world), self.episodes))
        except BaseException:
            self.close()
            raise
