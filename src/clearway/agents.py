"""Turns what a user calls an agent into a controller."""

import copy
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from clearway.core.agent import Agent, Controller, Noop, Random, as_controller
from clearway.core.config import Config
from clearway.core.errors import InputError, unknown
from clearway.core.hooks import Hooks
from clearway.core.task import Task
from clearway.core.usercode import load_module

Agents = str | Iterable[object] | Mapping[str, object]


def default_agents(task: Task[Any]) -> dict[str, Callable[[Any], object]]:
    """Makers of the controllers that a board compares when it is given none."""
    return {"noop": lambda config: Noop(), "random": lambda config: Random(), **task.agents()}


def built_in_agents(task: Task[Any]) -> dict[str, Callable[[Any], object]]:
    return {**default_agents(task), **task.more_agents()}


def load_agents(
    task: Task[Any], config: Config, agents: Agents | None, hooks: object = None
) -> dict[str, Controller]:
    """Load each agent under its name on the board. A mapping gives the names."""
    hooks = Hooks.of(hooks)
    if agents is None:
        agents = list(default_agents(task))
    if isinstance(agents, Mapping):
        named = {str(name): agent for name, agent in agents.items()}
    else:
        named = _name_each(
            [agents] if isinstance(agents, str) or not isinstance(agents, Iterable) else agents
        )
    if not named:
        raise InputError("name at least one agent")
    return {name: load_agent(task, config, agent, hooks) for name, agent in named.items()}


def load_agent(task: Task[Any], config: Config, agent: object, hooks: object = None) -> Controller:
    """`agent` is an object, a built-in name, `module:name` or `file.py:name`.

    `hooks` are for the user's own agents. The built-in ones always meet the task as it is.
    """
    built_in = built_in_agents(task)
    if isinstance(agent, str):
        if agent in built_in:
            return as_controller(built_in[agent](config))
        if ":" not in agent:
            raise unknown("agent", agent, [*built_in, "module:name", "file.py:name"])
        agent = _import_agent(agent)
    controller = copy.copy(as_controller(agent)) if hooks else as_controller(agent)
    controller.hooks = controller.hooks or hooks
    return controller


def _name_each(agents: Iterable[object]) -> dict[str, object]:
    named: dict[str, object] = {}
    for agent in agents:
        name = base = agent if isinstance(agent, str) else str(getattr(agent, "name", type(agent).__name__))
        count = 1
        while name in named:
            count += 1
            name = f"{base} ({count})"
        named[name] = agent
    return named


def _import_agent(reference: str) -> object:
    """The agent that `source:name` is, or that it returns when called with no arguments."""
    source, _, name = reference.rpartition(":")
    module = load_module(source)
    if not hasattr(module, name):
        raise InputError(f"{source!r} defines no {name!r}")
    found = getattr(module, name)
    if not callable(found) or (isinstance(found, Agent | Controller) and not isinstance(found, type)):
        return found
    try:
        inspect.signature(found).bind()
    except TypeError:
        raise InputError(
            f"{reference!r} must be an object with predict(), or a class or function that makes one "
            "from no arguments"
        ) from None
    return found()
