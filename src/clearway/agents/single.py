"""One agent with its task and settings, for the jobs that take it away from the board."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clearway.agents.exported import open_export
from clearway.agents.lineup import board_settings
from clearway.agents.loading import AgentOptions, SavedRun, check_hooks_reach, load_agent, name_agents
from clearway.core.agent import Controller
from clearway.core.config import Config
from clearway.core.errors import InputError
from clearway.core.extras import require
from clearway.core.files import note_input, read_model
from clearway.core.hooks import Hooks
from clearway.core.task import Task
from clearway.core.watchdog import time_limit
from clearway.evaluate.recording import Recorded
from clearway.roads.protocols import PROTOCOLS
from clearway.tasks import TASKS, get_task


@dataclass(frozen=True)
class SingleAgent:
    task: Task[Any]
    controller: Controller
    config: Config
    """What it plays under: the settings given, with its overrides."""
    settings: dict[str, Any]
    """The same as keywords, without the defaults that nobody has named."""

    @classmethod
    def of(
        cls,
        task: Task[Any],
        agent: object,
        given: Mapping[str, Any],
        stored: Mapping[str, Any],
        options: AgentOptions,
    ) -> "SingleAgent":
        """The settings that are `given` go on top of those that were `stored` with it."""
        config = board_settings(task, given, stored)
        note_input(*task.files(config))
        with time_limit(options.timeout):
            controller = load_agent(task, task.standard(config), _only_source(task, agent), options)
        check_hooks_reach(Hooks.of(options.hooks), [controller])
        config = config.replace(controller.overrides)
        named = {*given, *controller.overrides}
        settings = {
            name: value for name, value in config if name in named or value != getattr(task.defaults, name)
        }
        return cls(task, controller, config, settings)


def saved_with(path: Path) -> tuple[Task[Any], dict[str, Any]]:
    """The task and the settings of a run folder or an ONNX file."""
    if path.suffix == ".onnx":
        _, metadata = open_export(path)
        return get_task(metadata.task), without_protocols_settings(metadata.settings)
    if not path.is_dir():
        raise InputError(
            f"{str(path)!r} is not a run folder or an ONNX file; for any other agent, name its task first, "
            f"from {', '.join(TASKS)}"
        )
    require("train", "a trained agent")
    from clearway.train.checkpoint import RUN, Run

    run = read_model(min(path.glob(f"seed-*/{RUN}"), default=path / RUN), Run, "training run")
    task = get_task(run.task)
    return task, without_protocols_settings(task.current_settings(run, run.settings))


def without_protocols_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Leave out those that follow from `protocol`, so that another protocol, or none, can take its place."""
    protocol = PROTOCOLS.get(str(settings.get("protocol")))
    fixed = protocol.settings if protocol else {}
    return {name: value for name, value in settings.items() if name not in fixed}


@contextmanager
def on_top_of(saved: object) -> Iterator[None]:
    """For checking settings that are right by themselves, and may clash with a saved agent's own."""
    try:
        yield
    except InputError as error:
        raise InputError(
            f"{error}; settings go on top of those in {str(saved)!r}, unless you name the task too"
        ) from None


def _only_source(task: Task[Any], agent: object) -> object:
    sources = name_agents(task, [agent]).values()
    if any(isinstance(each, Recorded) for each in sources):
        raise InputError(f"{str(agent)!r} has recordings, which only repeat their episodes; name an agent")
    first, *others = (each for each in sources if not isinstance(each, SavedRun) or each.greedy)
    if others and isinstance(first, SavedRun):
        raise InputError(f"{str(agent)!r} has several runs; name one, such as {str(first.folder)!r}")
    return first
