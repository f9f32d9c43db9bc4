"""The process in which an entry runs. It holds no episode, and sees only what it is sent."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from clearway.agents.loading import AgentOptions, SavedRun, load_agent
from clearway.contest.entries import AGENT, HOOKS, RUN
from clearway.contest.process import Answer
from clearway.core.agent import Noop
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.errors import InputError
from clearway.core.usercode import describe
from clearway.tasks import get_task


class Worker:
    def prepare(self, path: Path, task: str, config: Config) -> Answer:
        """Load and compile what is ours, so that it does not count against the entry's time."""
        self._path, self._task, self._config = path, get_task(task), config
        self._batches: dict[int, Batch] = {}  # by size
        shipped = load_agent(self._task, config, "ppo", AgentOptions()) if path.name == RUN else Noop()
        batch = Batch(self._task, config.replace(shipped.overrides), 1)
        if path.name != AGENT or (path.parent / HOOKS).is_file():
            shipped.act(batch, batch.reset(seeds=[0]).observation)
            batch.close()
        return Answer()

    def load(self) -> Answer:
        folder = self._path.parent
        os.chdir(folder)  # so that it finds its own files
        sources = {AGENT: f"{AGENT}:Agent", RUN: SavedRun(Path(), greedy=True)}
        options = AgentOptions(hooks=Path(HOOKS) if Path(HOOKS).is_file() else None, trust_code=True)
        source = sources.get(self._path.name, self._path.name)
        self._agent = load_agent(self._task, self._config, source, options)
        if self._agent.access == "batch":
            raise InputError(
                "an entry is not handed the batch, so its Agent cannot be a clearway.Controller; "
                "write a plain class with a predict() method"
            )
        overrides = self._config.choosable(self._agent.overrides)
        self._config = self._config.replace(overrides)
        return Answer(episodes_at_once=self._agent.episodes_at_once, overrides=overrides)

    def act(self, state: dict[str, Array], observation: Array, is_first_step: bool) -> Answer:
        if (size := len(observation)) not in self._batches:
            self._batches[size] = Batch(self._task, self._config, size, hooks=self._agent.hooks)
        batch = self._batches[size]
        observation = batch.mirror(state, observation.view(np.float32))
        if is_first_step:
            self._agent.start(batch)
        actions = batch.check_actions(self._agent.act(batch, observation))
        was_legal = np.take_along_axis(state["mask"], actions[..., None], -1)[..., 0]
        return Answer(actions=actions.tolist(), forbidden=(was_legal & ~batch.allows(actions)).tolist())


def answer_calls(calls: Iterator[Any], send: Callable[[bytes], None]) -> None:
    worker = Worker()
    for method, arguments in calls:
        try:
            answer = getattr(worker, method)(*arguments)
        except Exception as error:
            answer = Answer(error=describe(error).encode(errors="replace").decode())
        send(answer.model_dump_json().encode() + b"\n")
