"""Users' NumPy hooks, which reshape a task's observation, actions, mask and reward."""

import copy
import importlib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from clearway.core.actions import Actions
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.errors import InputError
from clearway.core.usercode import UserCode, load_module

_NAMES = ("observe", "allow", "reward", "translate")


class StateView:
    """A batch's state as read-only arrays, one attribute per field, each with a row per episode.

    The arrays are live: they change when the batch steps. `settings` holds the task's settings, and
    `network`, if the task has one, how its parts connect.
    """

    def __init__(self, settings: Config, arrays: Iterable[tuple[str, Array]], network: object = None) -> None:
        self.settings: Any = settings
        if network is not None:
            self.network: Any = network
        for name, array in arrays:
            if name.startswith("_"):
                continue
            fields = {key: array[key] for key in array.dtype.names} if array.dtype.names else {name: array}
            for key, values in fields.items():
                setattr(self, key, read_only(values))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the state has no field {name!r}; it has {', '.join(vars(self))}")


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


class Hooks:
    """Calls whichever of `observe`, `allow`, `reward` and `translate` an object, module or file defines.

    Each method takes the task's own result, and returns it unchanged if there is no such hook.
    """

    def __init__(self, source: object, code: UserCode | None = None) -> None:
        """`code` is that of the agent whose hooks these are, unless they are a file of their own."""
        if isinstance(source, str | Path) and Path(source).suffix != ".py":
            raise InputError(f"a hooks file must end in .py, not {str(source)!r}")
        self.source = Path(source).resolve() if isinstance(source, str | Path) else source
        owner, self.code = source, code or UserCode()
        if isinstance(self.source, Path):
            owner, self.code = load_module(self.source)
        if isinstance(owner, type):
            raise InputError(f"hooks must be an instance, not the class: pass {owner.__name__}()")
        found = {name: getattr(owner, name) for name in _NAMES if hasattr(owner, name)}
        if "translate" in found:
            found |= _own_actions(owner)
        if not found or not all(map(callable, found.values())):
            raise InputError(
                f"hooks must define a function named observe, allow, reward or translate; got {source!r}"
            )
        self.calls: dict[str, Callable[..., Any]] = {
            name: partial(self.code.call, hook) for name, hook in found.items()
        }
        self.observation_space = getattr(owner, "observation_space", None)

    @classmethod
    def of(cls, source: object, code: UserCode | None = None) -> "Hooks | None":
        return source if source is None or isinstance(source, Hooks) else cls(source, code)

    def without_reward(self) -> "Hooks | None":
        """The observation, actions and mask alone, which is what an agent is scored and drawn with."""
        others = copy.copy(self)
        others.calls = {name: call for name, call in self.calls.items() if name != "reward"}
        return others if others.calls else None

    def __copy__(self) -> "Hooks":
        twin = object.__new__(Hooks)  # `__reduce__` would run the file again
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: object) -> "Hooks":
        return self  # hooks keep no state, and a file may have changed since it was read

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self.source, ModuleType):
            return _module_hooks, (self.source.__name__,)
        return Hooks, (self.source,)

    @property
    def files(self) -> list[Path]:
        """Its file, if it is one, and the modules of its own that it has imported."""
        return [self.source, *self.code.files] if isinstance(self.source, Path) else []

    def defines(self, name: str) -> bool:
        return name in self.calls

    def allow(self, state: StateView, mask: Array) -> Array:
        if "allow" not in self.calls:
            return mask
        return _narrowed("allow", mask, self.calls["allow"](state))

    def action_masks(self, state: StateView, actions: Actions) -> Array:
        """Of the user's own actions. Without that hook, all are allowed."""
        masks = np.ones(actions.mask_shape, bool)
        if "action_masks" not in self.calls:
            return masks
        return _narrowed("action_masks", masks, self.calls["action_masks"](state))

    def translate(self, state: StateView, own: Array, task_actions: Actions) -> Array:
        """The task's actions for the user's own."""
        translated = self.calls["translate"](state, own)
        try:
            return task_actions.check(translated)
        except InputError as error:
            raise InputError(f"translate() must return the task's actions: {error}") from None

    def observe(self, state: StateView, observation: Array, shape: tuple[int, ...] | None) -> Array:
        """`shape` is that of one episode's observation, once it is known."""
        if "observe" not in self.calls:
            return observation
        own = _finite("observe", self.calls["observe"](state, read_only(observation)), np.float32)
        if own.ndim < 2 or len(own) != len(observation):
            raise InputError(
                f"observe() must return a row per episode, shape ({len(observation)}, ...), not {own.shape}"
            )
        if shape not in (None, own.shape[1:]):
            raise InputError(f"observe() must always give the same shape: {shape}, then {own.shape[1:]}")
        return own

    def reward(self, state: StateView, terms: Mapping[str, Array], reward: Array, agents: int = 0) -> Array:
        """[episode], or if there are several `agents` and the hook tells them apart, [episode, agent]."""
        if "reward" not in self.calls:
            return reward
        terms = {name: read_only(values) for name, values in terms.items()}
        own = _finite("reward", self.calls["reward"](state, terms), np.float64)
        each = (len(reward), agents)
        if own.shape != reward.shape and not (agents and own.shape == each):
            choice = f", or one per agent, shape {each}" if agents else ""
            raise InputError(
                f"reward() must return one per episode, shape {reward.shape}{choice}, not {own.shape}"
            )
        return own


def with_reward(hooks: Hooks | None, reward: Callable[..., Any]) -> object:
    """The observation, actions and mask of any `hooks`, with this reward."""
    if hooks is None:
        return SimpleNamespace(reward=reward)
    return SimpleNamespace(**{**hooks.calls, "reward": reward}, observation_space=hooks.observation_space)


def _own_actions(owner: Any) -> dict[str, Callable[..., Any]]:
    """The hooks that go with `translate`. The space may be given as it is, or as a function of settings."""
    if not hasattr(owner, "action_space"):
        raise InputError("hooks with translate() need an action_space, such as gymnasium.spaces.Discrete(3)")
    space = owner.action_space
    found = {"action_space": space if callable(space) else lambda settings: space}
    return found | ({"action_masks": owner.action_masks} if hasattr(owner, "action_masks") else {})


def _narrowed(hook: str, mask: Array, answer: object) -> Array:
    allowed = np.asarray(answer)
    if allowed.dtype != bool or allowed.shape not in (mask.shape, mask.shape[1:], mask.shape[-1:]):
        raise InputError(
            f"{hook}() must return booleans of shape {mask.shape}, not {allowed.dtype} of {allowed.shape}"
        )
    narrowed: Array = mask & allowed
    if not narrowed.any(axis=-1).all():
        raise InputError(f"{hook}() left an episode with no legal action; keep at least one")
    return narrowed


def _module_hooks(name: str) -> Hooks:
    return Hooks(importlib.import_module(name))


def _finite(hook: str, values: object, dtype: type[np.floating[Any]]) -> Array:
    """A copy of what a hook returned, which may be a view on state that is about to change."""
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{hook}() must return an array of numbers, not {type(values).__name__}")
    array = array.astype(dtype, order="C")
    if not np.isfinite(array).all():
        raise InputError(f"{hook}() returned NaN or infinity; every value must be finite")
    return array
