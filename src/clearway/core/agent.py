"""What an agent is, and the two that every task has."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np

from clearway.core.batch import Batch
from clearway.core.compile import Array, kernel
from clearway.core.errors import InputError
from clearway.core.noise import AGENT, noise_key, unit

Access = Literal["batch", "state"]
_PREDICT = "def predict(self, observation, deterministic=True)"


@runtime_checkable
class Agent(Protocol):
    """Stable-Baselines3's interface: it sees only the observation.

    It is given one episode at a time, with `reset()` called before each if it has one.
    With `batched = True` it is given a row per episode instead, and returns an action per row.
    If `predict` has an `action_masks` parameter, as MaskablePPO's has, it is given the masks too.
    """

    def predict(self, observation: Array, deterministic: bool = True) -> tuple[Any, Any]: ...


class Controller(ABC):
    """An agent that needs more than the observation: the seeds, the mask or the state."""

    episodes_at_once = 1024
    clairvoyant = False
    """Whether it knows the future. The board does not rank an agent that does."""
    is_yardstick = False
    """Whether it is the task's planner, from which regret is measured."""
    overrides: Mapping[str, Any] = MappingProxyType({})
    """Settings that it plays under, from those that the task leaves to controllers."""
    takes_hooks = True
    """Whether the hooks that a user gives a whole job apply to it."""
    hooks: object = None
    """The observation and mask that it was made for."""
    access: Access | None = None
    """What a user's code sees beyond the observation. Clearway sets it, and the board marks it."""

    def start(self, batch: Batch) -> None:  # noqa: B027 (optional)
        """Called when `batch` has just been reset."""

    @abstractmethod
    def act(self, batch: Batch, observation: Array) -> Array:
        """An action per episode. An episode that has ended needs one too, and ignores it."""

    def finish(self, batch: Batch) -> dict[str, Array]:
        """Called when every episode has ended. Returns any notes of its own, with a value per episode."""
        return {}

    def summarise(self, notes: Mapping[str, Array]) -> dict[str, Any]:
        """Further keys for its row on the board, from all its notes. The table prints `note`."""
        return {}

    def without_state(self) -> "Controller | None":
        """One that plays the same from observations and masks alone, if there is one. Often it is itself."""
        return None


class Noop(Controller):
    """Always action 0."""

    def without_state(self) -> Controller:
        return self

    def act(self, batch: Batch, observation: Array) -> Array:
        return np.zeros_like(batch.actions)


class Preset(Noop):
    """A built-in control that runs inside the engine, so that its settings are all there is to it."""

    def __init__(self, overrides: Mapping[str, Any]) -> None:
        self.overrides = overrides


class Random(Controller):
    """Uniform over the legal actions. Its draws depend on the episode's seed and step alone."""

    def act(self, batch: Batch, observation: Array) -> Array:
        legal = batch.action_masks().cumsum(axis=-1, dtype=np.int16)
        actions: Array = (legal <= agent_draws(batch)[..., None] * legal[..., -1:]).sum(axis=-1)
        return actions


def agent_draws(batch: Batch) -> Array:
    """A draw on [0, 1) per action, which depends on the episode's seed and step alone."""
    draws = np.empty(batch.actions.shape)
    _draw(batch.episodes["seed"].copy(), batch.episodes["step"].copy(), draws.reshape(batch.size, -1))
    return draws


@kernel
def _draw(seeds: Array, steps: Array, draws: Array) -> None:
    for b in range(len(draws)):
        for agent in range(draws.shape[1]):
            draws[b, agent] = unit(noise_key(seeds[b]) + np.uint64(agent), steps[b], AGENT)


class Predictor(Controller):
    """An `Agent`, as a controller."""

    def __init__(self, agent: Agent) -> None:
        try:
            signature = inspect.signature(agent.predict)
            self._takes_masks = "action_masks" in signature.parameters
            signature.bind(None, deterministic=True, **({"action_masks": None} if self._takes_masks else {}))
        except TypeError:
            raise InputError(f"write the agent's method as `{_PREDICT}`") from None
        self.agent = agent
        self.batched = bool(getattr(agent, "batched", False))
        if not self.batched:
            self.episodes_at_once = 1
        self.hooks = getattr(agent, "hooks", None)
        self.overrides = getattr(agent, "overrides", {})

    def without_state(self) -> Controller:
        return self

    def start(self, batch: Batch) -> None:
        if hasattr(self.agent, "reset"):
            self.agent.reset()

    def act(self, batch: Batch, observation: Array) -> Array:
        rows = slice(None) if self.batched else 0
        masks = {"action_masks": batch.action_masks()[rows]} if self._takes_masks else {}
        answer = self.agent.predict(observation[rows], deterministic=True, **masks)
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise InputError(
                f"predict() must return (action, state), not {type(answer).__name__}; "
                "write `return action, None`"
            )
        action, shape = np.asarray(answer[0]), batch.choices.shape
        if self.batched:
            return action
        return action.reshape(shape if action.size == math.prod(shape) else (1, -1))


def as_controller(agent: object) -> Controller:
    if isinstance(agent, Controller):
        return agent
    if isinstance(agent, Agent) and not isinstance(agent, type):
        return Predictor(agent)
    if isinstance(agent, type):
        raise InputError(f"an agent is an object with predict(), not a class; write {agent.__name__}()")
    raise InputError(
        f"an agent is an object with predict(), and {type(agent).__name__} has none; write `{_PREDICT}`"
    )
