"""SUMO in place of our kernel: the same calls, passed to a process per episode."""

import os
import pickle
import subprocess
import sys
import tempfile
import weakref
from contextlib import suppress
from typing import Any

import numpy as np

from clearway.core import engine
from clearway.core.compile import Array
from clearway.core.errors import InputError, ResetNeededError
from clearway.core.seeds import follow_seeds
from clearway.street.config import StreetConfig
from clearway.street.state import Street, Tables
from clearway.street.sumo.tools import sumo_home, sumo_version

MAX_PROCESSES = 64


class SumoEngine(engine.Engine):
    """Processes start when first needed. They end with this object, or with this process however it ends."""

    def __init__(self, config: StreetConfig) -> None:
        sumo_version()
        if config.randomise:
            raise InputError(
                "randomise varies our own model, so it cannot be used with engine=sumo; train in the model"
            )
        self._config, self._workers = config, list[_Worker]()
        weakref.finalize(self, _stop, self._workers)

    def close(self) -> None:
        _stop(self._workers)

    def check_restorable(self) -> None:
        raise InputError("SUMO's state cannot be copied or restored; reset the environment")

    def run(self, command: int, buffers: engine.Buffers, world: engine.World) -> int:
        actions, episodes, masks, observations, rewards, terminated, truncated, reports, details = buffers
        if len(episodes) > MAX_PROCESSES:
            raise InputError(f"SUMO takes a process per environment, and the most is {MAX_PROCESSES}")
        self._workers += (_Worker(self._config) for _ in range(len(episodes) - len(self._workers)))
        street = Street(*world[len(Tables._fields) :])
        shared = {
            "episodes": episodes,
            "lights": street.lights,
            "zones": street.zones,
            "_queues": street.queues,
        }
        try:
            asked = [
                worker.ask(_order(command, episodes[b], actions[b], masks[b]))
                for b, worker in enumerate(self._workers)
            ]
            for b, worker in enumerate(self._workers):
                reward, observations[b], masks[b], details[b], state = worker.answer(asked[b])
                rewards[b] = reward * asked[b]
                for name, array in shared.items():
                    array[b] = np.frombuffer(state[name], array.dtype).reshape(array.shape[1:])
        except BaseException:
            _stop(self._workers)
            episodes["status"] = engine.EMPTY
            raise
        terminated[:], truncated[:], reports[:] = False, episodes["status"] == engine.TRUNCATED, episodes
        return 0


def _order(command: int, episode: Any, actions: Array, masks: Array) -> tuple[Any, ...] | None:
    if episode.status == engine.RUNNING:
        return None if command == engine.LOOK else ("step", actions, masks)
    if episode.status == engine.PENDING:
        return "reset", int(episode.seed)
    if command == engine.STEP_OR_RESTART:
        follow_seeds(seed := np.array([episode.seed]))
        return "reset", int(seed[0])
    return None


class _Worker:
    def __init__(self, config: StreetConfig) -> None:
        self.log = tempfile.TemporaryFile()  # noqa: SIM115 (closed by _stop)
        self.process: Any = subprocess.Popen(
            [sys.executable, "-P", "-m", "clearway.street.sumo.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=os.environ | {"SUMO_HOME": sumo_home()},
        )
        self._last: Any = None
        self.ask(config)

    def ask(self, order: object) -> bool:
        if order is not None:
            with suppress(BrokenPipeError):  # `answer` says why
                pickle.dump(order, self.process.stdin)
                self.process.stdin.flush()
        return order is not None

    def answer(self, new: bool) -> Any:
        try:
            self._last = pickle.load(self.process.stdout) if new else self._last
        except (EOFError, pickle.UnpicklingError):
            status = self.process.wait()
            self.log.seek(0)
            lines = self.log.read().decode(errors="replace").splitlines()
            cause = " ".join(
                [*(line for line in lines if line.startswith("Error")), *lines[-1:] * (status > 0)]
            )
            raise InputError(f"SUMO stopped with status {status}. {cause}".strip()) from None
        if self._last is None:
            raise ResetNeededError("SUMO has been closed: call reset() first")
        return self._last


def _stop(workers: list[_Worker]) -> None:
    """A worker ends, and removes its files, when its pipes close."""
    for worker in workers:
        for stream in worker.process.stdin, worker.process.stdout, worker.log:
            with suppress(OSError):
                stream.close()
    while workers:
        process = workers.pop().process
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
