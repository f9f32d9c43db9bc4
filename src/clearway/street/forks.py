"""`Forks`: copies of a running episode, in which to try choices before making one."""

import math
from typing import Any

import numpy as np

from clearway.core import engine
from clearway.core.batch import Batch, batch_of
from clearway.core.compile import Array, kernel
from clearway.core.errors import InputError, whole_number
from clearway.core.frame import Frame
from clearway.core.seeds import check_seed
from clearway.roads.network.records import NEVER
from clearway.roads.settings import MAX_SECONDS
from clearway.roads.traffic.faults import WORKING
from clearway.roads.traffic.future import draw_future
from clearway.street.config import StreetConfig
from clearway.street.model import model_of
from clearway.street.state import unpack

# Only the start of each of these is in use, and this field of the run says how much.
_IN_USE = {
    "_traffic.vehicles": "seats",
    "_traffic.visits": "seats",
    "_traffic.notices": "notices",
    "_traffic.trips": "trips",
}
_SCRATCH = "_traffic.picked"


class Forks:
    """`size` copies of an episode of `source`, which is one of our environments or a controller's batch.

    Nothing that is done in them changes the source. They have the task's own observations, actions and
    rewards, whatever hooks the source has.
    """

    def __init__(self, source: Any, size: int, *, threads: int = 1) -> None:
        batch = batch_of(source)
        if not (batch and isinstance(batch.config, StreetConfig)):
            raise InputError(f"a fork needs an environment of the task street, or its batch, not {source!r}")
        self._source, task, config = batch, batch.task, batch.config
        require_our_engine(config, "a fork")
        self.batch = Batch(task, config, size, threads=threads)
        self._bytes = [
            (name, _as_bytes(self._source.arrays[name]), _as_bytes(array), _item_size(array))
            for name, array in self.batch.arrays.items()
            if name != _SCRATCH
        ]
        self._span, self._step_seconds = model_of(config).network.span, config.step_seconds
        by_seconds = task.constants(config.replace({"each_second": True}))
        rules = by_seconds[0].copy()
        rules["horizon"] = self._span
        self._world_by_seconds = task.world((rules, *by_seconds[1:]), self.batch.arrays)
        self._frame = self.batch.blank_frame()

    def draw_futures(self, futures: Any, episode: int = 0, seconds: int = MAX_SECONDS) -> None:
        """Copy the episode as it is now, and give each fork the future that its seed in `futures` draws.

        Forks with the same seed meet the same traffic. To save time, trips are drawn for only `seconds`.
        """
        seeds = np.asarray(futures)
        if seeds.shape != (self.batch.size,) or seeds.dtype.kind not in "iu":
            raise InputError(f"futures needs a seed for each of the {self.batch.size} forks")
        check_seed(int(seeds.min()))
        seconds = whole_number("seconds", seconds, 1, MAX_SECONDS)
        self.keep_future(episode)
        self.batch.episodes["seed"] = seeds
        _draw_futures(self.batch.world, self.batch.episodes, seconds)

    def mend_detectors(self) -> None:
        """End the faults of the forks' detectors, so that `actuated` sees the traffic as it is."""
        batch = self.batch
        batch.arrays["_readings.failures"][...] = WORKING
        if batch.state.settings.detector_noise:
            batch.reconfigure(batch.config.replace({"detector_noise": 0}))

    def keep_future(self, episode: int = 0) -> None:
        """Copy the episode as it is now, with the very traffic that is to come."""
        source = self._source
        source.require_reset()
        row = whole_number("episode", episode, 0, source.size - 1)
        run = source.arrays["_traffic.run"][row, 0]
        for name, original, copies, item_size in self._bytes:
            used = run[_IN_USE[name]] * item_size if name in _IN_USE else None
            copies[:, :used] = original[row, :used]
        self.batch.count_as_reset()

    def observe(self) -> Array:
        """[fork, junction, ...]"""
        return self.batch.look().observation

    def step(self, actions: Any) -> Frame:
        """One of the task's steps, with an action for each junction of each fork."""
        return self.batch.step(actions)

    def play(self, actions: Any, seconds: Any, actuated_after: Any = NEVER) -> Array:
        """Ask for `actions`, and play on for `seconds`. Returns each junction's reward over all that time.

        `actuated` takes a signal over when `actuated_after` seconds have passed. That is one number, or one
        for each junction of each fork. `seconds` is one number, or one for each fork.
        It chooses among the phases that the agent has, so it runs rings freely only under `phase_pairs`.
        """
        batch = self.batch
        batch.require_reset()
        episodes, checked, running = batch.episodes, batch.check_actions(actions), batch.running
        seconds = _seconds("seconds", seconds, (batch.size,), least=1)
        after = _seconds("actuated_after", actuated_after, checked.shape, least=0)
        controllers = batch.arrays["signals.controllers"]
        controllers["actuated_from"] = np.minimum(episodes["time"][:, None] + after, NEVER)
        episodes["step"] = episodes["time"] + seconds - 1  # with steps of a second, the next ends there
        buffers = (checked, episodes, batch.arrays["mask"], *self._frame)
        batch.engine.run(engine.STEP, buffers, self._world_by_seconds)
        episodes["step"] = episodes["time"] // self._step_seconds
        controllers["actuated_from"] = NEVER
        rewards: Array = self._frame.details * running[:, None]
        return rewards


def require_our_engine(config: StreetConfig, what: str) -> None:
    if config.engine != "model":
        raise InputError(f"{what} copies the state of our own engine, so it cannot run with engine=sumo")


def _item_size(array: Array) -> int:
    """The bytes that an episode has for one vehicle, trip or the like."""
    return array.itemsize * math.prod(array.shape[2:])


def _as_bytes(array: Array) -> Array:
    """A row for each episode. NumPy would copy records a field at a time."""
    return array.reshape(len(array), -1).view(np.uint8)


def _seconds(name: str, given: Any, shape: tuple[int, ...], least: int) -> Array:
    seconds = np.asarray(given)
    is_whole = seconds.dtype.kind in "iuf" and (seconds >= least).all() and (seconds == seconds // 1).all()
    if not is_whole or seconds.shape not in ((), shape):
        raise InputError(f"{name} must be a whole number from {least} up, or an array of {shape} of them")
    whole: Array = np.minimum(seconds, NEVER).astype(np.int64)
    return whole


@kernel
def _draw_futures(world: engine.World, episodes: Array, seconds: int) -> None:
    for b in range(len(episodes)):
        street, now = unpack(world, b), episodes[b].time
        rules, walkers = street.settings.rules[0], street.readings.walkers
        draw_future(rules, street.travel, street.traffic, walkers, episodes[b].seed, now, now + seconds)
