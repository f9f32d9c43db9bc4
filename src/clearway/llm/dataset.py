"""A teacher's play, as the prompts that `llm` would get and the answers that the teacher gave."""

import json
from collections import defaultdict
from typing import Any

import numpy as np

from clearway.core.batch import Batch
from clearway.core.config import Config
from clearway.core.task import Task
from clearway.llm.answer import write_action
from clearway.llm.options import LanguageModel
from clearway.llm.prompt import Prompter
from clearway.llm.situation import Situation, by_agent, rule_based, situations


class Examples:
    """A `Watcher` for `play`, which keeps a line of JSON for each choice that the teacher makes."""

    def __init__(self, task: Task[Any], config: Config, options: LanguageModel) -> None:
        self._task, self._config, self._options = task, config, options
        self._new_prompter()  # which reads any prompt file, before the teacher plays
        self._lines: dict[int, list[str]] = defaultdict(list)  # by seed

    @property
    def lines(self) -> list[str]:
        """Episode by episode."""
        return [line for seed in sorted(self._lines) for line in self._lines[seed]]

    def __call__(self, batch: Batch, step: int) -> None:
        if step == 0:
            self._prompters = [self._new_prompter() for _ in range(batch.size)]
            self._rules = rule_based(batch)
            self._rules.start(batch)
        else:
            self._note_answers(batch)
        recommended = self._rules.act(batch, batch.plain_observation) if self._options.hint else None
        self._allowed = batch.state.mask.reshape(batch.size, -1, batch.layout.n_actions).copy()
        self._open = [
            (row, now)
            for row in np.flatnonzero(batch.running).tolist()
            for now in situations(batch, row, self._options.brief, recommended)
        ]

    def _new_prompter(self) -> Prompter:
        return Prompter(self._task, self._config, self._options)

    def _note_answers(self, batch: Batch) -> None:
        for row, now in self._open:
            action = int(by_agent(batch.actions)[row, now.agent])
            if not self._allowed[row, now.agent, action]:  # the task took no notice of it
                action = now.idle
            if now.has_choice:
                self._add(int(batch.state.seed[row]), now, self._prompters[row], action)
            self._prompters[row].played(now, action)

    def _add(self, seed: int, now: Situation, prompter: Prompter, action: int) -> None:
        messages = [
            {"role": "system", "content": prompter.system},
            {"role": "user", "content": prompter.prompt(now)},
            {"role": "assistant", "content": write_action(action, self._task.action_field, prompter.answers)},
        ]
        example = {"messages": messages, "id": self._task.id, "seed": seed, "step": now.step + 1}
        self._lines[seed].append(json.dumps(example))
