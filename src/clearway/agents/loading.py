"""Turns what a user calls an agent into a controller."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any

from clearway.agents.exported import ExportedAgent
from clearway.core.agent import Agent, Controller, Noop, Random, as_controller
from clearway.core.config import Config
from clearway.core.errors import InputError, JobError, unknown
from clearway.core.extras import require
from clearway.core.hooks import Hooks
from clearway.core.search import Search
from clearway.core.task import Task
from clearway.core.usercode import UserCode, load_module
from clearway.evaluate.guard import Guarded
from clearway.evaluate.recording import Recorded, check_names, file_name, load_replays
from clearway.llm.options import LanguageModel
from clearway.train.options import SHIPPED

Agents = str | Path | Iterable[object] | Mapping[str, object]
Maker = Callable[[Any], object]
TIMEOUT = 60.0  # seconds: long enough to import a framework and load a model


@dataclass(frozen=True)
class AgentOptions:
    hooks: object = None
    """For the user's own agents. The built-in ones always meet the task as it is."""
    effort: float = 1.0
    """For `planner` and `optimised`."""
    trust_code: bool = False
    """Whether a saved agent may run the code that it carries."""
    llm: LanguageModel = field(default_factory=LanguageModel)
    """For every language model, but where one has options of its own."""
    timeout: float = TIMEOUT
    """The seconds that a user's code may take to load, or to answer one call."""
    search: Search = field(default_factory=Search)
    """The progress bar and the workers for `optimised`."""

    def __post_init__(self) -> None:
        if not (isinstance(self.timeout, Real) and float(self.timeout) > 0):
            raise InputError(f"timeout must be a number of seconds above 0, not {self.timeout!r}")


@dataclass(frozen=True)
class SavedRun:
    """One way to play a training run's folder."""

    folder: Path
    greedy: bool

    @property
    def name(self) -> str:
        return f"{self.folder} ({'greedy' if self.greedy else 'sampled'})"

    def load(self, task: Task[Any], config: Config, trust_code: bool = False) -> Controller:
        require("train", "a trained agent")
        from clearway.train.agent import load_run

        return load_run(task, config, self.folder, self.greedy, trust_code)


def default_agents(task: Task[Any]) -> dict[str, Maker]:
    """Makers of the controllers that a board compares when it is given none."""
    return {"noop": lambda config: Noop(), "random": lambda config: Random(), **task.default_controllers()}


def built_in_agents(task: Task[Any], options: AgentOptions | None = None) -> dict[str, Maker]:
    options = options or AgentOptions()
    makers = default_agents(task)
    makers["ppo"] = lambda config: SavedRun(SHIPPED / task.name, greedy=True).load(task, config)
    if task.planner(task.defaults, options.effort):
        makers["planner"] = lambda config: task.planner(config, options.effort)
    makers["llm"] = lambda config: _language_model(options.llm)
    searching = task.searching_controllers(replace(options.search, effort=options.effort))
    return {**makers, **task.named_controllers(), **searching}


def settle_language_models(named: Mapping[str, object], shared: LanguageModel) -> dict[str, object]:
    """The agents, with each language model as all of its options. Several get a transcript folder each."""
    models = {name: model for name, agent in named.items() if (model := _as_language_model(agent, shared))}
    for name, model in models.items():
        if model.transcripts and len(models) > 1:
            models[name] = model.replace({"transcripts": model.transcripts / file_name(name)})
    if any(model.transcripts for model in models.values()):
        check_names(list(models))
    return {**named, **models}


def _as_language_model(agent: object, shared: LanguageModel) -> LanguageModel | None:
    if isinstance(agent, LanguageModel):
        return shared.replace(agent.model_dump(exclude_unset=True))
    if not isinstance(agent, str) or agent.partition(":")[0] != "llm":
        return None
    return shared if agent == "llm" else shared.replace({"model": agent.removeprefix("llm:")})


def _language_model(options: LanguageModel) -> Controller:
    """If the endpoint refuses a model that has been named, only that model loses its row."""
    require("llm", "the llm agent")
    from clearway.llm.agent import LanguageModelAgent

    try:
        return LanguageModelAgent(options)
    except InputError as error:
        raise (error if options.model else JobError(str(error))) from None


def name_agents(task: Task[Any], agents: Agents) -> dict[str, object]:
    """Each agent under its name on the board, with folders opened. A mapping gives the names."""
    if isinstance(agents, str | Path) or not isinstance(agents, Iterable):
        agents = [agents]
    named: dict[str, object] = {}
    for label, agent in agents.items() if isinstance(agents, Mapping) else ((None, each) for each in agents):
        for each in _open_folder(task, agent):
            own = str(each) if isinstance(each, str | Path) else getattr(each, "name", type(each).__name__)
            name = base = str(own if label is None else label)
            count = 1
            while name in named:
                count += 1
                name = f"{base} ({count})"
            named[name] = each
    if not named:
        raise InputError("name at least one agent")
    return named


def load_agent(task: Task[Any], config: Config, agent: object, options: AgentOptions) -> Controller:
    """`agent` is one of the values from `name_agents`. Whatever runs a user's code comes back guarded."""
    if isinstance(agent, Recorded):
        return agent
    if isinstance(agent, SavedRun):
        return agent.load(task, config, options.trust_code)
    if model := _as_language_model(agent, options.llm):
        return _language_model(model)
    if not isinstance(agent, str | Path):
        return _guard(task, agent, UserCode(), options)
    if Path(agent).suffix == ".zip":
        return _load_zip(task, Path(agent), options)
    if Path(agent).suffix == ".onnx":
        return ExportedAgent(task, config, Path(agent))
    if ":" in str(agent):
        return _guard(task, *_import_agent(str(agent)), options)
    if Path(agent).suffix == ".py":
        raise JobError(f"name the agent's class after its file, as in {agent}:Agent")
    built_in = built_in_agents(task, options)
    try:
        if agent not in built_in:
            saved = ["a run folder", "an SB3 zip", "an ONNX file", "recordings"]
            others = ["llm:NAME", *saved, "module:name", "file.py:name"]
            raise unknown("agent", str(agent), [*built_in, *others])
        return as_controller(built_in[str(agent)](config))
    except InputError as error:
        raise JobError(str(error)) from error


def _guard(task: Task[Any], agent: object, code: UserCode, options: AgentOptions) -> Controller:
    def wrap() -> Controller:  # even reading an attribute can run the user's code
        controller = _sb3_controller(agent) or as_controller(agent)
        guarded = Guarded(task, controller, code, gets_batch=isinstance(agent, Controller))
        return _give_hooks(guarded, Hooks.of(controller.hooks or None, code), options)

    return code.call(wrap)


def _sb3_controller(agent: object) -> Controller | None:
    sb3 = sys.modules.get("stable_baselines3.common.base_class")  # loaded already, if this is one of its
    if sb3 is None or not isinstance(agent, sb3.BaseAlgorithm):
        return None
    from clearway.train.sb3 import ModelAgent

    return ModelAgent(agent)


def _load_zip(task: Task[Any], path: Path, options: AgentOptions) -> Controller:
    require("sb3", "a Stable-Baselines3 zip")
    from clearway.train.sb3 import ZipAgent

    if not path.is_file():
        raise JobError(f"there is no file {str(path)!r}")
    if not options.trust_code:
        return _give_hooks(ZipAgent(path, trust_code=False), None, options)
    code = UserCode(path.parent)  # its pickles may import the modules beside it
    guarded = Guarded(task, code.call(ZipAgent, path, True), code, gets_batch=False)
    return _give_hooks(guarded, None, options)


def _give_hooks(agent: Controller, own: Hooks | None, options: AgentOptions) -> Controller:
    """Its own hooks, or else the job's."""
    hooks = own or (Hooks.of(options.hooks) if agent.takes_hooks else None)
    agent.hooks = hooks.without_reward() if hooks else None
    if agent.hooks and not agent.access:
        agent.access = "state"
    return agent


def check_hooks_reach(hooks: Hooks | None, agents: Iterable[Controller]) -> None:
    """Refuse hooks that would change what an agent sees or does, unless one of these agents has them."""
    if not (hooks and hooks.without_reward()):
        return
    if hooks.source not in [each.hooks.source for each in agents if isinstance(each.hooks, Hooks)]:
        raise InputError(
            "the hooks reach none of these agents: they are for your own objects and SB3 zips, while a "
            "built-in agent meets the plain task and a run folder keeps the hooks that it trained with. "
            "For faults that reach every controller of street, set detector_noise or detector_failures"
        )


def _open_folder(task: Task[Any], agent: object) -> Iterable[object]:
    if isinstance(agent, str | Path) and agent not in built_in_agents(task):
        path = Path(agent)
        if runs := [each for each in (path, *sorted(path.glob("seed-*"))) if _is_run(each)]:
            return [SavedRun(each, greedy) for each in runs for greedy in (True, False)]
        if agent and (inside := sorted(each for each in path.glob("*") if _is_run(each))):
            raise InputError(
                f"{str(path)!r} is not a training run, but has runs inside it; "
                f"name one, such as {str(inside[0])!r}"
            )
        if agent and (path.is_dir() or (path.suffix == ".json" and path.is_file())):
            return load_replays(task, path)
    return [agent]


def _is_run(folder: Path) -> bool:
    return (folder / "run.json").exists() or (folder / "checkpoint.safetensors").exists()


def _import_agent(reference: str) -> tuple[object, UserCode]:
    """The agent that `source:name` is, or that it returns when called with no arguments."""
    source, _, name = reference.rpartition(":")
    module, code = load_module(source)
    if not hasattr(module, name):
        raise InputError(f"{source!r} defines no {name!r}; it needs a class or function of that name")
    found = getattr(module, name)
    if not callable(found) or (isinstance(found, Agent | Controller) and not isinstance(found, type)):
        return found, code
    try:
        inspect.signature(found).bind()
    except TypeError:
        raise InputError(
            f"{reference!r} must be an object with predict(), or a class or function that makes one "
            "from no arguments"
        ) from None
    return code.call(found), code
