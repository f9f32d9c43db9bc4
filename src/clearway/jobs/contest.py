"""Who plays what: the task, settings, seeds and agents that several jobs start from."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from clearway.agents import AgentOptions, Agents, load_agent, name_agents
from clearway.core.agent import Controller
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.errors import InputError, whole_number
from clearway.core.seeds import HELD_OUT, consecutive_seeds
from clearway.core.task import Task
from clearway.evaluate.recording import Replay
from clearway.tasks import get_task

MAX_SEEDS = 1_000_000


@dataclass(frozen=True)
class Contest:
    task: Task[Any]
    config: Config
    """As given, weights included."""
    seeds: Array
    agents: dict[str, Controller]
    sources: dict[str, object]
    """What each was loaded from, under `options`."""
    options: AgentOptions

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
    ) -> "Contest":
        """Check everything before anything is played. Recordings supply the settings and seeds not given."""
        found = get_task(task)
        named = name_agents(found, agents)
        replays = [each for each in named.values() if isinstance(each, Replay)]
        config = found.configure({**(replays[0].settings if replays else {}), **settings})
        for name in settings.keys() & set(config.set_by_controllers):
            raise InputError(f"each agent sets {name} for itself; name {settings[name]} as an agent")
        config = config.replace({name: getattr(found.defaults, name) for name in config.set_by_controllers})
        if seeds is not None:
            whole_number("seeds", seeds, 1, MAX_SEEDS)
        if replays and seed0 is None and (seeds or 0) <= len(replays[0].seeds):
            seed_list = replays[0].seeds[:seeds]
        else:
            first = seed0 if seed0 is not None else int(replays[0].seeds[0]) if replays else pool.start
            seed_list = consecutive_seeds(first, seeds or found.layout(config).usual_seeds)
        for replay in replays:
            replay.check(found, config, seed_list)
        standard = found.standard(config)
        loaded = {name: load_agent(found, standard, each, options) for name, each in named.items()}
        return cls(found, config, seed_list, loaded, named, options)


@contextmanager
def playing(agent: str) -> Iterator[None]:
    """Names the agent in any complaint about its play."""
    try:
        yield
    except InputError as error:
        raise InputError(f"while playing {agent}: {error}") from error
