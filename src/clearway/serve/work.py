"""The dashboard's long jobs. They run in other processes, so that no session waits for them."""

import asyncio
import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakSet

import numpy as np

from clearway.agents import AgentOptions, built_in_agents
from clearway.core.agent import Controller, as_controller
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.core.seeds import consecutive_seeds
from clearway.core.task import Task
from clearway.evaluate.board import Board
from clearway.evaluate.film import Film
from clearway.evaluate.play import play
from clearway.evaluate.recording import Recording, Replay, Tape
from clearway.evaluate.table import figure
from clearway.serve.store import PERSON
from clearway.tasks import get_task

T = TypeVar("T")
_pools: WeakSet[ProcessPoolExecutor] = WeakSet()


class BusyError(Exception):
    """A worker has all the jobs that it takes."""


class Worker:
    """Processes that are started as they are needed, and take `capacity` jobs, running or waiting."""

    def __init__(self, name: str, capacity: int, processes: int = 1) -> None:
        self._name, self._capacity, self._processes = name, capacity, processes
        self._jobs = 0
        self._pool: ProcessPoolExecutor | None = None

    async def run(self, job: Callable[..., T], *arguments: Any) -> T:
        if self._jobs >= self._capacity:
            raise BusyError(
                f"the {self._name} is busy, and takes {self._capacity} at a time; try again shortly"
            )
        if self._pool is None:
            self._pool = ProcessPoolExecutor(
                self._processes, multiprocessing.get_context("spawn"), _settle_in
            )
            _pools.add(self._pool)
        self._jobs += 1
        try:
            return await asyncio.wrap_future(self._pool.submit(job, *arguments))
        except BrokenProcessPool:
            self._pool = None
            raise BusyError(f"the {self._name}'s process died; try again") from None
        finally:
            self._jobs -= 1


def stop_workers() -> None:
    for child in multiprocessing.active_children():
        child.terminate()
    for pool in list(_pools):
        pool.shutdown()  # which frees its semaphores


def _settle_in() -> None:
    """Yield to the server, leave Ctrl-C to it, and do not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(10)

    def follow_parent() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


def arena(name: str, agents: list[str], seed0: int, count: int) -> tuple[dict[str, Any], list[Recording]]:
    task, seeds = get_task(name), consecutive_seeds(seed0, count)
    controllers = {agent: _built_in(task, agent) for agent in agents}
    recordings: list[Recording] = []

    def keep(agent: str, tape: Tape, row: int) -> None:
        recordings.append(tape.recording(row, agent))

    episodes = {
        agent: play(task, task.defaults, each, seeds, record=partial(keep, agent))
        for agent, each in controllers.items()
    }
    remarks = {agent: each.summarise(episodes[agent]) for agent, each in controllers.items()}
    board = Board(task, task.defaults, seeds, episodes, remarks)
    figures = {row["agent"]: _figures(task, row) for row in board.rows}
    return board.to_dict() | {"figures": figures}, recordings


def _figures(task: Task[Any], row: dict[str, Any]) -> dict[str, list[str]]:
    """For each column, the lines that `clearway score` prints: the figure, then any interval."""
    return {
        column.name: figure(column, row[column.name], row["intervals"][column.name]).plain.splitlines()
        for column in task.columns
    }


def watch(name: str, agent: str, seed: int) -> tuple[str, Recording | None]:
    """An episode's frames as JSON, and its recording."""
    task = get_task(name)
    return _film(Film(task, task.defaults, _built_in(task, agent), seed), agent)


def drive(name: str, actions: list[int], seed: int, first_step: int) -> tuple[str, Recording | None]:
    """A person's game from `first_step` to their last action, and the recording if that ends the episode."""
    task = get_task(name)
    return _film(Film(task, task.defaults, _Script(actions), seed), PERSON, first_step, len(actions))


def replay(recording: Recording) -> str:
    task = get_task(recording.task)
    agent = Replay(task, {Path("the stored episode"): recording})
    return _film(Film(task, task.configure(recording.settings), agent, recording.seed), recording.agent)[0]


def _built_in(task: Task[Any], name: str) -> Controller:
    """Looked up in the list and nowhere else, so that a request can never name a file or a module."""
    return as_controller(built_in_agents(task, AgentOptions())[name](task.defaults))


class _Script(Controller):
    def __init__(self, actions: list[int]) -> None:
        self._actions = actions

    def act(self, batch: Batch, observation: Array) -> Array:
        return np.array([self._actions[batch.state.step[0]]])


def _film(
    film: Film, agent: str, first_step: int = 0, last_step: int | None = None
) -> tuple[str, Recording | None]:
    batch, frames = film.batch, []
    for step, _ in enumerate(film):
        if step >= first_step:
            frames.append(film.frame(agent))
        if step == last_step:
            break
    if last_step is not None and step < last_step:
        raise InputError(f"the episode ended after {step} actions, but {last_step} were given")
    recording = None if batch.running[0] else film.tape.recording(0, agent)
    return json.dumps(frames, separators=(",", ":")), recording
