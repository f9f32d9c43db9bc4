"""The days that a study plays in SUMO, on every core, while the study goes on with its other work."""

from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, nullcontext

import numpy as np

from clearway.core.agent import Preset
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.cores import limited_to, usable_cores
from clearway.core.process_engine import MAX_PROCESSES
from clearway.evaluate.fingerprint import FINGERPRINT
from clearway.evaluate.play import Outcomes, joined, play_batch
from clearway.street.config import StreetConfig
from clearway.street.sumo_engine import SumoEngine
from clearway.street.task import STREET

_FIGURES = "delay", "gridlocked", FINGERPRINT  # all that a verdict needs


class SumoDays:
    """A queue of days, for controls that run the signals by themselves. Each day is played only once."""

    def __init__(self, config: StreetConfig) -> None:
        self._config = config.replace({"engine": "sumo", "sumo_output": None, "randomise": False})
        self._threads = ThreadPoolExecutor(min(usable_cores(), MAX_PROCESSES))  # each waits for its SUMO
        self._days: dict[tuple[Preset, int], Future[Outcomes]] = {}
        self._is_closed = False

    def start(self, control: Preset, seeds: Array) -> None:
        for seed in seeds.tolist():
            if (control, seed) not in self._days:
                batch = Batch(STREET, self._config.replace(control.overrides), 1)
                self._days[control, seed] = self._threads.submit(self._play, batch, control, seed)

    def outcomes(self, control: Preset, seeds: Array) -> Outcomes:
        """Waits for these days."""
        self.start(control, seeds)
        return joined([self._days[control, seed].result() for seed in seeds.tolist()])

    def leaving_it_the_cores(self) -> AbstractContextManager[None]:
        """For work in our engine, whose threads wait for each other in a busy loop and so need idle cores."""
        return nullcontext() if all(day.done() for day in self._days.values()) else limited_to(1)

    def close(self) -> None:
        """Gives up the days that have not ended."""
        self._is_closed = True
        self._threads.shutdown(cancel_futures=True)

    def _play(self, batch: Batch, control: Preset, seed: int) -> Outcomes:
        assert isinstance(batch.engine, SumoEngine)
        batch.engine.measures_all = False
        batch.engine.hurry()
        with closing(batch):
            outcomes = play_batch(batch, control, np.array([seed]), watch=self._stop_if_closed)
        return {name: outcomes[name] for name in _FIGURES}

    def _stop_if_closed(self, batch: Batch, step: int) -> None:
        if self._is_closed:
            raise CancelledError
