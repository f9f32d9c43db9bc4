"""`Task`: all that the shared layers know about a world."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, Protocol, TypeVar

import gymnasium
import numpy as np
from gymnasium.envs.registration import parse_env_id

from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.engine import CompiledEngine, Engine, World
from clearway.core.guide import Guide
from clearway.core.hooks import StateView
from clearway.core.layout import Layout
from clearway.core.picture import Painter
from clearway.core.search import Search
from clearway.core.view import BatchView

C = TypeVar("C", bound=Config)
CURRICULUM_SHARE = 0.1  # of a training run, over which the traffic grows to the task's own


@dataclass(frozen=True)
class Column:
    """One column of the board, made from one number per episode."""

    name: str
    kind: Literal["count", "total", "mean"]
    """`count` is the number of episodes in which something happened."""
    better: Literal["lower", "higher"] | None = None
    """The board ranks by the columns that have a direction, in their order."""
    decimals: int = 0
    """Shown in the table."""
    rank_decimals: int | None = None
    """Rounded to this for ranking, so that later columns settle near-ties."""
    signed: bool = False
    """Whether it can be negative. If not, its interval stops at zero."""
    highest: float | None = None
    """The most that one episode can give, either way if it is signed. Its interval stops there."""
    wanted: Literal["lower", "higher"] | None = None
    """The good direction of a column that the board does not rank by."""


class ScenarioWriter(Protocol):
    extension: str

    def see(self, batch: BatchView, row: int) -> None:
        """As `Painter.see`."""

    def text(self) -> str: ...


class Stored(Protocol):
    """What names the rules that it was made under, as a recording or a training run does."""

    @property
    def id(self) -> str: ...

    @property
    def revision(self) -> int: ...


@dataclass(frozen=True)
class Task(ABC, Generic[C]):
    """A rule set with its default settings. A subclass per rule set; an instance per task."""

    name: str
    id: str
    """The Gymnasium id. Its version changes with the task's observations, actions, rewards or rules."""
    summary: str
    defaults: C

    revision: ClassVar[int] = 1
    """Of the simulator under the task. It rises when that changes trajectories, and the id stays."""
    episode: ClassVar[np.dtype[Any]]
    """From `episode_record`."""
    terms: ClassVar[tuple[str, ...]]
    """The names of the reward terms, which add up to the reward."""
    final_fields: ClassVar[tuple[str, ...]] = ()
    """The keys of `info` whose values are 0 until an episode has ended."""
    faults: ClassVar[Mapping[str, float]] = {}
    """The settings that break something, each with the level that a robustness table tries by default."""
    illegal_actions_field: ClassVar[str | None] = None
    """The key of `info` that counts the masked actions which an episode has been given, if it has one."""
    tells_future: ClassVar[tuple[str, ...]] = ("seed",)
    """The fields of the state from which the traffic to come could be worked out."""
    reset_options: ClassVar[tuple[str, ...]] = ()
    """The keys that `apply_options` takes."""
    columns: ClassVar[tuple[Column, ...]]
    """Every column that its board can have: see `columns_for`."""
    advance: ClassVar[Callable[..., int]]
    """The kernel: see `clearway.core.engine`."""
    recipe: ClassVar[str]
    """Where its `Recipe` for training is, as `module:name`, so that PyTorch loads only when needed."""
    action_field: ClassVar[str] = "action"
    """The action's name in JSON, for OpenEnv and for language models."""
    agent_kind: ClassVar[str] = "junction"
    """What messages and transcripts call each of its agents, if it has several."""
    answers_in_words: ClassVar[bool] = False
    """Whether a language model answers with an action's name, and not with its number."""
    env_class: ClassVar[str] = "clearway.adapters.env:TaskEnv"
    vector_env_class: ClassVar[str] = "clearway.adapters.vector:TaskVectorEnv"

    @abstractmethod
    def layout(self, config: C) -> Layout: ...

    @abstractmethod
    def constants(self, config: C) -> tuple[Array, ...]:
        """What the kernel reads and never writes, such as the packed settings."""

    @abstractmethod
    def allocate(self, config: C, size: int) -> dict[str, Array]:
        """The state of `size` episodes, beyond their records. Each array has a row per episode.

        Hooks see the arrays, or their fields, unless the name starts with an underscore.
        """

    @abstractmethod
    def world(self, constants: tuple[Array, ...], arrays: Mapping[str, Array]) -> World:
        """The constants and the state's arrays, in the order in which the kernel takes them apart."""

    def more_state(self, config: C, arrays: Mapping[str, Array]) -> Mapping[str, Array]:
        """Further fields for hooks, as views on the arrays that they do not see."""
        return {}

    def network(self, config: C) -> object:
        """How the task's agents and roads connect, if it has several agents."""
        return None

    def engine(self, config: C, threads: int) -> Engine:
        """What steps one batch."""
        return CompiledEngine(type(self).advance, threads)

    def provenance(self, config: C) -> dict[str, str | int]:
        """The `revision` and the versions of other programs that results depend on, to go with them."""
        return {}

    def for_agent(self, config: C, folder_name: str) -> C:
        """The settings for one agent of a board, if the task writes files that each must have apart."""
        return config

    def files(self, config: C) -> Sequence[Path]:
        """Every file that these settings read."""
        return ()

    def apply_options(
        self, config: C, arrays: Mapping[str, Array], rows: Array, options: Mapping[str, Any]
    ) -> None:
        """Check the options of a reset, and only then prepare those rows of the state for it."""

    def columns_for(self, config: C) -> tuple[Column, ...]:
        """The columns that a board has under these settings."""
        return self.columns

    @abstractmethod
    def outcome(self, state: StateView) -> Mapping[str, Array]:
        """Each finished episode's value in each of `columns_for(state.settings)`."""

    def caveats(self, config: C) -> list[str]:
        """Sentences that must stand beside any result under these settings."""
        return []

    @abstractmethod
    def default_controllers(self) -> Mapping[str, Callable[[C], object]]:
        """Makers of the controllers that a board compares by default, besides `noop` and `random`."""

    @abstractmethod
    def painter(self, config: C) -> Painter:
        """A painter for one episode."""

    @abstractmethod
    def guide(self, config: C) -> Guide:
        """How a web page puts the task to a person."""

    @abstractmethod
    def action_names(self, config: C) -> Sequence[str]: ...

    @abstractmethod
    def describe_rules(self, config: C, brief: bool = False) -> str:
        """The rules, for a language model, or `brief` for a small one."""

    @abstractmethod
    def describe_state(self, batch: BatchView, row: int, agent: int, brief: bool) -> str:
        """One episode's state in words, as one of its agents sees it. The only agent is number 0."""

    def needs_attention(self, batch: BatchView, row: int) -> Array:
        """For each agent of one episode, whether a language model is asked about it. If not, it idles."""
        return batch.layout.acting

    def scenario_writer(self, config: C) -> ScenarioWriter | None:
        """What writes one episode as a file for another simulator to play, if there is one."""
        return None

    def idle_action(self, batch: BatchView, row: int, agent: int) -> int:
        """The action that changes nothing in one episode: it holds the signal, or gives no clearance."""
        return 0

    def score_so_far(self, batch: BatchView, row: int) -> dict[str, float]:
        """What the board would show if one episode ended now, and any parts of that."""
        return {name: float(values[row]) for name, values in self.outcome(batch.state).items()}

    def planner(self, config: C, effort: float) -> object | None:
        """The task's yardstick, if it has one."""
        return None

    def early_endings(self, state: StateView) -> Mapping[str, tuple[Array, Array]]:
        """For each way to end an episode early from this state: the steps it takes, and the reward for it."""
        return {}

    def named_controllers(self) -> Mapping[str, Callable[[C], object]]:
        """Makers of the controllers that take part only when they are named."""
        return {}

    def searching_controllers(self, search: Search) -> Mapping[str, Callable[[C], object]]:
        """Makers of more such controllers, which search for their settings before they play."""
        return {}

    def also_compared(self, config: C) -> Sequence[str]:
        """Those of `named_controllers` that a board compares by default under these settings."""
        return ()

    @property
    def info_fields(self) -> tuple[str, ...]:
        """The fields of `episode` that go into `info` as they are: all but `terms` and `status`."""
        return tuple(name for name in self.episode.names or () if name not in ("terms", "status"))

    def configure(self, settings: Mapping[str, Any]) -> C:
        return self.defaults.replace(settings)

    def earlier_version(self, stored_id: str) -> int | None:
        """The version in `stored_id`, if that is the id of an earlier version of this task."""
        try:
            *stored_name, stored_version = parse_env_id(stored_id)
        except gymnasium.error.Error:
            return None
        *name, version = parse_env_id(self.id)
        if stored_name == name and stored_version is not None and stored_version < (version or 0):
            return stored_version
        return None

    def is_current(self, stored: Stored) -> bool:
        return (stored.id, stored.revision) == (self.id, self.revision)

    def is_earlier(self, stored: Stored) -> bool:
        """Whether it is from an earlier version of this task, or an earlier revision of its simulator."""
        if stored.id == self.id:
            return stored.revision < self.revision
        return self.earlier_version(stored.id) is not None

    def rules_of(self, stored: Stored) -> str:
        """Its id, with the revision if there is more than one to tell apart."""
        if stored.id == self.id and max(stored.revision, self.revision) > 1:
            return f"{stored.id} revision {stored.revision}"
        return stored.id

    @property
    def rules(self) -> str:
        """The name of today's rules."""
        return self.rules_of(self)

    def current_settings(self, stored: Stored, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Settings that were stored under earlier rules or today's, as the task takes them today."""
        return dict(settings)

    def standard(self, config: C) -> C:
        """`config` with the task's standard reward weights, and nothing that a controller has set."""
        return config.replace(
            {name: getattr(self.defaults, name) for name in (*config.weights, *config.set_by_controllers)}
        )
