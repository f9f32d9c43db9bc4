"""The `llm` agent: a pilot for each episode of a batch, asked at the same time."""

from collections.abc import Mapping
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any

import numpy as np

from clearway.core.agent import Controller, as_controller
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.errors import InputError, whole_number
from clearway.core.files import make_folder
from clearway.llm.endpoint import Endpoint
from clearway.llm.pilot import COUNTS, Pilot, account
from clearway.llm.prompt import Situation

MAX_CONCURRENCY = 64


class LanguageModelAgent(Controller):
    hint: bool
    fallback: bool

    def __init__(self, hint: bool, fallback: bool, concurrency: int, transcripts: Path | None) -> None:
        self.episodes_at_once = whole_number("concurrency", concurrency, 1, MAX_CONCURRENCY)
        self.hint, self.fallback = hint, fallback
        self._transcripts, self._endpoint = transcripts, Endpoint()
        if transcripts:
            make_folder(transcripts)
            if any(transcripts.glob("*.jsonl")):
                raise InputError(f"{str(transcripts)!r} already has transcripts; name another folder")
        self._endpoint.check()

    def start(self, batch: Batch) -> None:
        self._rules = as_controller(batch.task.agents()["rule-based"](batch.config))
        self._rules.start(batch)
        paths = [self._transcripts and self._transcripts / f"{seed}.jsonl" for seed in batch.state.seed]
        self._pilots = [Pilot(self._endpoint, batch.task, batch.config, self.hint, path) for path in paths]

    def act(self, batch: Batch, observation: Array) -> Array:
        actions, rows = self._rules.act(batch, observation), np.flatnonzero(batch.running).tolist()
        jobs = [(self._pilots[row], self._situation(batch, row, int(actions[row]))) for row in rows]
        with ThreadPool(len(jobs)) as pool:  # its threads are daemons, so Ctrl-C waits for no request
            actions[rows] = pool.starmap(Pilot.decide, jobs, chunksize=1)
        return actions

    def _situation(self, batch: Batch, row: int, recommended: int) -> Situation:
        default = recommended if self.fallback else batch.task.idle_action(batch, row)
        return Situation.of(batch, row, recommended, default)

    def fallbacks(self, row: int) -> int:
        return self._pilots[row].fallbacks

    def finish(self, batch: Batch) -> dict[str, Array]:
        return {name: np.array([pilot.counts[name] for pilot in self._pilots]) for name in COUNTS}

    def summarise(self, notes: Mapping[str, Array]) -> dict[str, Any]:
        totals = {name: float(notes[name].sum()) for name in COUNTS}
        return account(self._endpoint, totals, hint=self.hint, fallback=self.fallback)
