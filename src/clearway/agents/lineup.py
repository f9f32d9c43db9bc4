"""Who plays what: the task, settings, seeds and agents that several jobs start from."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from clearway.agents.loading import (
    AgentOptions,
    Agents,
    check_hooks_reach,
    default_agents,
    load_agent,
    name_agents,
    settle_language_models,
)
from clearway.core.agent import Controller
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.errors import InputError, JobError, whole_number
from clearway.core.files import note_input
from clearway.core.hooks import Hooks
from clearway.core.seeds import HELD_OUT, consecutive_seeds
from clearway.core.task import Task
from clearway.core.usercode import describe
from clearway.core.watchdog import time_limit
from clearway.evaluate.recording import Recorded, StoredResult
from clearway.tasks import get_task

T = TypeVar("T")
MAX_SEEDS = 1_000_000


@dataclass(frozen=True)
class Lineup:
    task: Task[Any]
    config: Config
    """As given, weights included."""
    seeds: Array
    sources: dict[str, object]
    """What each agent is loaded from, under `options`."""
    options: AgentOptions
    agents: dict[str, Controller] = field(default_factory=dict)
    """Those that have not failed."""
    failures: dict[str, Exception] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        task: str,
        agents: Agents | None,
        seeds: int | None,
        seed0: int | None,
        settings: Mapping[str, Any],
        options: AgentOptions,
        pool: range = HELD_OUT,
        hooks_may_miss: bool = False,
    ) -> "Lineup":
        """Check everything before anything is played. Recordings supply the settings and seeds not given.

        With `hooks_may_miss`, the job has another use for hooks that reach none of these agents.
        """
        found = get_task(task)
        if agents is None:
            agents = [*default_agents(found), *found.also_compared(found.configure(settings))]
        named = settle_language_models(name_agents(found, agents), options.llm)
        recorded = [each for each in named.values() if isinstance(each, Recorded)]
        config = board_settings(found, settings, recorded[0].settings if recorded else None)
        if seeds is not None:
            whole_number("seeds", seeds, 1, MAX_SEEDS)
        if recorded and seed0 is None and (seeds or 0) <= len(recorded[0].seeds):
            seed_list = recorded[0].seeds[:seeds]
        else:
            first = seed0 if seed0 is not None else int(recorded[0].seeds[0]) if recorded else pool.start
            seed_list = consecutive_seeds(first, seeds or found.layout(config).usual_seeds)
        for each in recorded:
            each.check(found, config, seed_list)
        with time_limit(options.timeout):
            options = replace(options, hooks=Hooks.of(options.hooks))
        lineup = cls(found, config, seed_list, named, options)
        lineup._note_inputs()
        lineup._load_agents()
        if not (hooks_may_miss or lineup.failures):
            check_hooks_reach(Hooks.of(options.hooks), lineup.agents.values())
        return lineup

    @property
    def rejected(self) -> list[dict[str, str]]:
        """The `agent` and `reason` of each one that failed, in the order in which they were named."""
        failed = [name for name in self.sources if name in self.failures]
        return [{"agent": name, "reason": describe(self.failures[name])} for name in failed]

    def with_each(self, work: Callable[[str, Controller], T]) -> dict[str, T]:
        """`work(name, agent)` for each agent. One that fails is rejected, and the others go on."""
        results = {}
        for name, agent in list(self.agents.items()):
            with self._attempt(name):
                results[name] = work(name, agent)
        self._require_an_agent()
        return results

    def keep_only(self, name: str) -> None:
        for other in self.agents.keys() - {name}:
            del self.agents[other]

    def _note_inputs(self) -> None:
        files = [value for _, value in self.config if isinstance(value, Path)]
        if not all(isinstance(each, StoredResult) for each in self.sources.values()):
            files += self.task.files(self.config)
        note_input(*files)

    def _load_agents(self) -> None:
        standard = self.task.standard(self.config)
        for name, source in self.sources.items():
            with self._attempt(name):
                self.agents[name] = load_agent(self.task, standard, source, self.options)
        self._require_an_agent()

    @contextmanager
    def _attempt(self, name: str) -> Iterator[None]:
        with attempt(name, self.options, self.failures):
            yield
        if name in self.failures:
            self.agents.pop(name, None)

    def _require_an_agent(self) -> None:
        if self.agents:
            return
        first_with: dict[str, str] = {}
        for each in self.rejected:
            first_with.setdefault(each["reason"], each["agent"])
        message = "; ".join(f"{name}: {reason}" for reason, name in first_with.items())
        raise InputError(message) from next(iter(self.failures.values()))


def board_settings(
    task: Task[Any], settings: Mapping[str, Any], recorded: Mapping[str, Any] | None = None
) -> Config:
    """The given settings over those of any recordings, without the ones that each agent sets for itself."""
    config: Config = task.configure({**(recorded or {}), **settings})
    for name in config.set_by_controllers:
        if name in settings:
            raise InputError(f"each agent sets {name} for itself; name {settings[name]} as an agent")
    return config.replace({name: getattr(task.defaults, name) for name in config.set_by_controllers})


@contextmanager
def attempt(name: str, options: AgentOptions, failures: dict[str, Exception]) -> Iterator[None]:
    """Work with one agent, under the time limit. If the agent fails, its error goes into `failures`."""
    try:
        with time_limit(options.timeout):
            yield
    except JobError:
        raise
    except Exception as error:
        failures[name] = error
