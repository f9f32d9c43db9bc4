"""`clearway.compare`: score every run of every method on every scenario."""

import glob
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from clearway.agents.lineup import MAX_SEEDS, Lineup
from clearway.agents.loading import (
    TIMEOUT,
    AgentOptions,
    SavedRun,
    built_in_agents,
    check_hooks_reach,
    name_agents,
)
from clearway.comparison.curves import History, checked_history, read_history
from clearway.comparison.paper import Paper, prepare_folder
from clearway.comparison.results import Entry, Scenario
from clearway.comparison.robustness import Case, with_each_fault
from clearway.core.config import Config
from clearway.core.errors import InputError, JobError, check_known, unknown, whole_number
from clearway.core.hooks import Hooks
from clearway.core.seeds import HELD_OUT, consecutive_seeds
from clearway.core.task import Column, Task
from clearway.evaluate.recording import StoredResult, file_name
from clearway.scoring.progress import search_with
from clearway.scoring.score import rank
from clearway.street.task import STREET
from clearway.tasks import get_task

_ONE_RUN = "It has one run, so its results do not show what another training seed would give."
_TWO_RUNS = "It has only two runs, which say little about how training varies. Its p-values may be too small."


def compare(
    task: str,
    methods: Mapping[str, object] | Sequence[str],
    scenarios: Mapping[str, Mapping[str, Any]] | None = None,
    seeds: int | None = None,
    seed0: int | None = None,
    *,
    columns: Sequence[str] = (),
    sampled: bool = False,
    robustness: bool = False,
    hooks: object = None,
    out: str | Path | None = None,
    effort: float = 1.0,
    trust_code: bool = False,
    timeout: float = TIMEOUT,
    progress: bool = True,
    **settings: Any,
) -> Paper:
    """A row for each method, over all its training runs, on each scenario.

    `methods` maps a name to its runs: anything that `score` takes as an agent, a pattern such as
    `dqn/*.zip`, or a list of those. In a path, `{scenario}` stands for the scenario's name. A mapping
    from scenarios' names to runs does the same for objects.
    `scenarios` maps a name to its settings, and other keywords are settings for them all.

    `columns` names those that get a table, by default the ones that the board ranks by. Run folders play
    greedily unless `sampled`. `hooks` may be a mapping from methods' names. `out` is a folder for the files.
    With `robustness`, each scenario is played with no fault, and with each of the task's faults in turn.
    The rest is as in `score`. A method with a run that fails has no result on that scenario.
    """
    found = get_task(task)
    if not isinstance(methods, Mapping):
        methods = {str(each): each for each in ([methods] if isinstance(methods, str | Path) else methods)}
    if not methods:
        raise InputError("name at least one method")
    hooks_of = hooks if isinstance(hooks, Mapping) else dict.fromkeys(methods, hooks)
    check_known("method", hooks_of, methods)
    options = AgentOptions(None, effort, trust_code, timeout=timeout, search=search_with(None, progress))
    named = {name: {**settings, **own} for name, own in (scenarios or {found.name: {}}).items()}
    cases = with_each_fault(found, named) if robustness else [Case(name, name, named[name]) for name in named]
    planned = {case.heading: _scenario(found, case.heading, case.settings, seeds, seed0) for case in cases}
    shown = _shown(found, planned.values(), [columns] if isinstance(columns, str) else columns)
    runs = {
        (case.heading, method): _runs(found, method, given, case.scenario, list(named), sampled)
        for case in cases
        for method, given in methods.items()
    }
    lineups = {}
    for (name, method), own in runs.items():  # load them all before any is played
        if own:
            label, given = f"{name} {method}", replace(options, hooks=hooks_of.get(method))
            lineups[name, method] = _load(found, planned[name], label, own, given)
    _check_hooks_reach(hooks_of, lineups)
    if out is not None:
        prepare_folder(Path(out))
    for (name, method), lineup in lineups.items():
        result = _play(lineup, progress) if isinstance(lineup, Lineup) else lineup
        if isinstance(result, Entry):
            planned[name].entries[method] = result
        else:
            planned[name].failures[method] = result
    paper = Paper(found, list(methods), planned, shown)
    if not paper.rows:
        raise InputError("; ".join(f"{each['agent']}: {each['reason']}" for each in paper.rejected))
    if out is not None:
        paper.write(out)
    return paper


def _scenario(
    task: Task[Any], name: str, settings: Mapping[str, Any], seeds: int | None, seed0: int | None
) -> Scenario:
    try:
        for each in task.defaults.set_by_controllers:
            if each in settings:
                raise InputError(f"each method sets {each} for itself; name {settings[each]} as a method")
        config = task.standard(task.configure(settings))
        usual = task.layout(config).usual_seeds
    except InputError as error:
        raise InputError(f"in the scenario {name}, {error}") from None
    count = usual if seeds is None else whole_number("seeds", seeds, 1, MAX_SEEDS)
    return Scenario(config, consecutive_seeds(HELD_OUT.start if seed0 is None else seed0, count))


def _shown(task: Task[Any], scenarios: Iterable[Scenario], names: Sequence[str]) -> list[Column]:
    known = {column.name: column for each in scenarios for column in task.columns_for(each.config)}
    for name in names:
        if name not in known:
            raise unknown("column", name, known)
    return [known[name] for name in dict.fromkeys(names)] or [each for each in known.values() if each.better]


def _runs(
    task: Task[Any], method: str, given: object, scenario: str, scenarios: Sequence[str], sampled: bool
) -> dict[str, object]:
    """A method's runs on one scenario, each once. None at all if a mapping leaves the scenario out."""
    if isinstance(given, Mapping):
        check_known("scenario", given, scenarios)
        if scenario not in given:
            return {}
        given = given[scenario]
    sources: list[object] = []
    for each in given if isinstance(given, list | tuple) else [given]:
        sources += _matches(task, str(each).replace("{scenario}", scenario)) if _is_text(each) else [each]
    if not sources:
        raise InputError(f"the method {method} has no runs")
    once: dict[object, tuple[str, object]] = {}
    for name, run in name_agents(task, sources).items():
        if isinstance(run, StoredResult):
            raise InputError(
                f"{name} was recorded under earlier rules than {task.rules}, so it cannot be compared; "
                "clearway score shows its stored result"
            )
        if not isinstance(run, SavedRun):
            once.setdefault(Path(str(run)).resolve() if _is_text(run) else id(run), (name, run))
        elif run.greedy != sampled:
            once.setdefault(run.folder.resolve(), (name, run))
    return dict(once.values())


def _is_text(source: object) -> bool:
    return isinstance(source, str | Path)


def _matches(task: Task[Any], source: str) -> list[str]:
    if source in built_in_agents(task) or Path(source).exists() or not any(each in source for each in "*?["):
        return [source]
    if found := sorted(glob.glob(source)):  # noqa: PTH207 (Path.glob takes no absolute pattern)
        return found
    raise InputError(f"nothing matches {source!r}")


def _load(
    task: Task[Any], scenario: Scenario, label: str, runs: Mapping[str, object], options: AgentOptions
) -> Lineup | str:
    """Or else why it cannot play, if that is no reason to stop the other methods."""
    config: Config = task.for_agent(scenario.config, file_name(label))
    settings = {name: value for name, value in config if name not in config.set_by_controllers}
    try:
        seeds = len(scenario.seeds), int(scenario.seeds[0])
        lineup = Lineup.of(task.name, runs, *seeds, settings, options, hooks_may_miss=True)
    except InputError as error:
        if isinstance(error, JobError) and not all(_is_built_in(task, run) for run in runs.values()):
            raise
        return str(error)  # such as `existing`, on a network that has no timing of its own
    for run in runs.values():
        _history(task, run)  # so that a damaged one is refused now
    return _failures(lineup) or lineup


def _check_hooks_reach(
    hooks_of: Mapping[str, object], lineups: Mapping[tuple[str, str], Lineup | str]
) -> None:
    """Hooks that several methods were given need only reach one of them."""
    for source in {id(each): each for each in hooks_of.values()}.values():
        given = [each for (_, method), each in lineups.items() if hooks_of.get(method) == source]
        loaded = [each for each in given if isinstance(each, Lineup)]
        if loaded and len(loaded) == len(given):
            agents = [agent for lineup in loaded for agent in lineup.agents.values()]
            check_hooks_reach(Hooks.of(loaded[0].options.hooks), agents)


def _is_built_in(task: Task[Any], run: object) -> bool:
    return isinstance(run, str) and run in built_in_agents(task)


def _failures(lineup: Lineup) -> str:
    """Leaving out a run that failed would flatter its method."""
    return "; ".join(f"{each['agent']}: {each['reason']}" for each in lineup.rejected)


def _play(lineup: Lineup, progress: bool) -> Entry | str:
    task, sources, tallies = lineup.task, list(lineup.sources.values()), {}
    if task is STREET:
        from clearway.comparison.by_junction import JunctionTally

        tallies = {name: JunctionTally(STREET.configure(dict(lineup.config))) for name in lineup.agents}
    try:
        board = rank(lineup, progress=progress, watchers=tallies)
    except JobError:
        raise
    except InputError as error:  # every run failed
        return str(error)
    if lineup.rejected:
        return _failures(lineup)
    notes = list(dict.fromkeys(row["note"] for row in board.rows if "note" in row))
    if len(sources) == 1 and (sources[0] == "ppo" or not _is_built_in(task, sources[0])):
        notes.append(_ONE_RUN)
    if len(sources) == 2:
        notes.append(_TWO_RUNS)
    if clairvoyant := any(row.get("clairvoyant") for row in board.rows):
        notes.append("It knows the future, so it is never marked as the best.")
    junctions = [each.by_junction() for each in tallies.values()]
    histories, hooked = [_history(task, run) for run in sources], any("hooked" in row for row in board.rows)
    return Entry(board.outcomes, junctions, histories, notes, clairvoyant, hooked)


def _history(task: Task[Any], run: object) -> History:
    """A run folder's own, NAME.curve.csv beside a zip, or an object's `learning_curve`."""
    if isinstance(run, SavedRun):
        from clearway.train.checkpoint import unpack

        return unpack(task, run.folder)[1].history
    if not _is_text(run):
        return checked_history(getattr(run, "learning_curve", ()), "an agent's learning_curve")
    path = Path(str(run))
    if path.suffix == ".zip" and (curve := path.with_suffix(".curve.csv")).is_file():
        return read_history(curve)
    return ()
