"""What stands between a user's agent and the board.

It stops mistakes and the easy ways to cheat. The agent still runs in our process, so it is no sandbox.
"""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from clearway.core.agent import Controller
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.errors import InputError, whole_number
from clearway.core.task import Task
from clearway.core.usercode import UserCode
from clearway.evaluate.board import ROW_KEYS
from clearway.evaluate.fallbacks import Assistance, Assisted, assistance_of


class Guarded(Assisted):
    """Passes each call on through `UserCode`, and takes from the answer only what is the agent's to say."""

    def __init__(self, task: Task[Any], agent: Controller, code: UserCode, gets_batch: bool) -> None:
        """`gets_batch` is whether the user's code is handed the batch. It is then handed a replica."""
        self._agent, self.code, self._gets_batch = agent, code, gets_batch
        self._reserved = {"seed", *ROW_KEYS, *(column.name for column in task.columns)}
        self._batch: Batch | None = None
        self.episodes_at_once = whole_number("episodes_at_once", agent.episodes_at_once, 1, 2**63)
        self.clairvoyant, self.takes_hooks = bool(agent.clairvoyant), bool(agent.takes_hooks)
        self.access = "batch" if gets_batch else None
        wanted, allowed = dict(agent.overrides), task.defaults.left_to_agents()
        self.overrides = {name: value for name, value in wanted.items() if name in allowed}
        self._refused = [str(name) for name in wanted if name not in allowed]

    def start(self, batch: Batch) -> None:
        self.code.call(self._agent.start, self._shown(batch))

    def act(self, batch: Batch, observation: Array) -> Array:
        return self.code.call(self._agent.act, self._shown(batch), observation)

    def assistance(self, row: int) -> Assistance:
        return self.code.call(assistance_of, self._agent, row)

    def finish(self, batch: Batch) -> dict[str, Array]:
        """A note that has a name of the board's is kept as `own_NAME`."""
        notes = {}
        for name, values in (self.code.call(self._agent.finish, self._shown(batch)) or {}).items():
            array = np.array(values)
            if array.shape[:1] != (batch.size,):
                raise InputError(f"finish() must give {name!r} a value per episode, not shape {array.shape}")
            taken = name in self._reserved or name.startswith("_")
            notes[f"own_{name}" if taken else name] = array
        return notes

    def summarise(self, notes: Mapping[str, Array]) -> dict[str, Any]:
        copies = {name: values.copy() for name, values in notes.items()}
        remarks = dict(self.code.call(self._agent.summarise, copies) or {})
        remarks = {name: value for name, value in remarks.items() if name not in self._reserved}
        if self.clairvoyant:
            remarks["clairvoyant"] = True
        if self._refused:
            refusal = f"It may not set {', '.join(self._refused)}, and played under the board's settings."
            remarks["note"] = f"{remarks.get('note', '')} {refusal}".lstrip()
        try:
            return dict(json.loads(json.dumps(remarks, allow_nan=False, default=lambda each: each.tolist())))
        except (AttributeError, TypeError, ValueError):
            raise InputError("summarise() must return text, finite numbers, and lists of them") from None

    def _shown(self, batch: Batch) -> Batch:
        if not self._gets_batch:
            return batch
        if batch is not self._batch:
            self._batch, self._replica = batch, batch.replica()
        batch.copy_to(self._replica)
        return self._replica
