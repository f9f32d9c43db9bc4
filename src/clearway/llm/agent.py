"""The `llm` agent: a pilot for each episode of a batch, and a request for each choice that they have."""

from collections.abc import Mapping, Sequence
from functools import partial
from multiprocessing.pool import ThreadPool
from typing import Any

import numpy as np

from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.core.files import make_folder
from clearway.evaluate.fallbacks import Assistance, Assisted
from clearway.llm.endpoint import Endpoint
from clearway.llm.options import LanguageModel
from clearway.llm.pilot import COUNTS, Pilot, account
from clearway.llm.reply import Reply
from clearway.llm.situation import by_agent, rule_based, situations

_MOST_KEPT = 100_000  # replies, for reuse


class LanguageModelAgent(Assisted):
    def __init__(self, options: LanguageModel) -> None:
        self.episodes_at_once = options.concurrency
        self._options, self._endpoint = options, Endpoint(options=options)
        self._kept: dict[str, Reply] = {}
        if folder := options.transcripts:
            make_folder(folder)
            if any(folder.glob("*.jsonl")):
                raise InputError(f"{str(folder)!r} already has transcripts; name another folder")
        self._endpoint.check()

    def start(self, batch: Batch) -> None:
        self._rules = rule_based(batch)
        self._rules.start(batch)
        folder = self._options.transcripts
        paths = [folder and folder / f"{seed}.jsonl" for seed in batch.state.seed]
        self._pilots = [
            Pilot(self._endpoint, batch.task, batch.config, self._options, path) for path in paths
        ]

    def act(self, batch: Batch, observation: Array) -> Array:
        recommended = self._rules.act(batch, observation)
        actions, choices = recommended.copy(), []
        for row in np.flatnonzero(batch.running).tolist():
            for now in situations(batch, row, self._options.brief, recommended):
                if now.has_choice:
                    choices.append((row, now))
                else:
                    by_agent(actions)[row, now.agent] = now.idle
                    self._pilots[row].prompter.played(now, now.idle)
        pilots = [self._pilots[row] for row, _ in choices]
        prompts = [self._pilots[row].prompter.prompt(now) for row, now in choices]
        for (row, now), prompt, reply in zip(choices, prompts, self._replies(pilots, prompts), strict=True):
            by_agent(actions)[row, now.agent] = self._pilots[row].take(now, prompt, reply)
        return actions

    def assistance(self, row: int) -> Assistance:
        pilot, options = self._pilots[row], self._options
        decisions = int(pilot.counts["decisions"])
        return Assistance(
            fallbacks=pilot.fallbacks, decisions=decisions, hint=options.hint, fallback=options.fallback
        )

    def finish(self, batch: Batch) -> dict[str, Array]:
        return {name: np.array([pilot.counts[name] for pilot in self._pilots]) for name in COUNTS}

    def summarise(self, notes: Mapping[str, Array]) -> dict[str, Any]:
        return account(self._endpoint, {name: float(notes[name].sum()) for name in COUNTS}, self._options)

    def _replies(self, pilots: Sequence[Pilot], prompts: Sequence[str]) -> list[Reply]:
        """A model that refuses temperature 0 is sampled, so its replies are never reused."""
        if not (self._options.reuse_replies and self._endpoint.form.temperature == 0):
            return self._ask(pilots, prompts)
        new = {
            prompt: pilot for pilot, prompt in zip(pilots, prompts, strict=True) if prompt not in self._kept
        }
        fresh = dict(zip(new, self._ask(list(new.values()), list(new)), strict=True))
        if len(self._kept) < _MOST_KEPT:
            self._kept |= {
                key: each for key, each in fresh.items() if each.fault not in ("timeout", "endpoint")
            }
        return [fresh[prompt] if prompt in fresh else self._kept[prompt] for prompt in prompts]

    def _ask(self, pilots: Sequence[Pilot], prompts: Sequence[str]) -> list[Reply]:
        if not prompts:
            return []
        # The pool's threads are daemons, so Ctrl-C waits for no request.
        with ThreadPool(min(len(prompts), self._options.concurrency)) as pool:
            replies = pool.map(partial(self._endpoint.ask, pilots[0].prompter.system), prompts, chunksize=1)
        for pilot, reply in zip(pilots, replies, strict=True):
            pilot.count_request(reply)
        return replies
