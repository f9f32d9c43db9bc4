"""What the worlds' planners share: plan each episode whole when it starts, then follow the plan."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import numpy as np

from clearway.core.agent import Controller
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.cores import usable_cores
from clearway.core.search import checked_effort

T = TypeVar("T")


class Plan(NamedTuple):
    actions: Array
    """One for each step to the horizon."""
    proven: bool
    """True if no plan is better. False if it is only the best found."""


class Planner(Controller):
    """`effort` multiplies the work that a search may do. It counts work and not time, so plans repeat."""

    episodes_at_once = 50
    is_yardstick = True

    def __init__(self, effort: float = 1.0) -> None:
        self.effort = checked_effort(effort)
        self.plans: list[Plan] = []

    @abstractmethod
    def plan(self, batch: Batch, row: int) -> Plan:
        """Plan an episode that has just been reset. Several threads call this at once."""

    def start(self, batch: Batch) -> None:
        self.plans = on_every_core(lambda row: self.plan(batch, row), batch.size)
        self._actions = np.stack([np.append(plan.actions, 0) for plan in self.plans])

    def act(self, batch: Batch, observation: Array) -> Array:
        actions: Array = self._actions[np.arange(batch.size), batch.state.step]
        return actions

    def finish(self, batch: Batch) -> dict[str, Array]:
        return {"proven": np.array([plan.proven for plan in self.plans])}

    def summarise(self, notes: Mapping[str, Array]) -> dict[str, Any]:
        proven, plans = int(notes["proven"].sum()), len(notes["proven"])
        note = f"{proven} of {plans} plans are proven best"
        if proven < plans:
            note += "; the rest are the best found"
        if self.clairvoyant:
            note = f"It knows the traffic in advance, so it is not ranked. {note}"
        return {"proven": proven / plans, "clairvoyant": self.clairvoyant, "note": f"{note}."}


def on_every_core(work: Callable[[int], T], count: int) -> list[T]:
    """`work(0)`, `work(1)`, ..., for work that spends its time in kernels."""
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(work, range(count)))
