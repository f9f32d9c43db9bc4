"""`clearway.score`: load the agents, play them on the same seeds, and rank them."""

from pathlib import Path
from typing import Any

from clearway.agents import AgentOptions, Agents, load_agent
from clearway.core.errors import InputError
from clearway.core.planner import Planner
from clearway.evaluate.board import Board
from clearway.evaluate.play import play
from clearway.evaluate.recording import Recorder
from clearway.jobs.contest import Contest, playing
from clearway.jobs.progress import progress_bar


def score(
    task: str,
    agents: Agents | None = None,
    seeds: int | None = None,
    seed0: int | None = None,
    *,
    hooks: object = None,
    regret: bool = False,
    effort: float = 1.0,
    trust_code: bool = False,
    hint: bool = False,
    fallback: bool = False,
    concurrency: int = 8,
    transcripts: str | Path | None = None,
    record: str | Path | None = None,
    ray: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> Board:
    """Rank `agents` on seeds seed0, seed0 + 1, ..., under the task's standard reward weights.

    An agent is a built-in name, a run folder, an SB3 zip, recordings, `module:name`, `file.py:name`
    or an object with `predict`; a mapping gives them names.
    With none, the built-in controllers are compared. The seeds default to those of the recordings,
    or else to the first 100 held-out ones.

    `hooks` gives your own agents their observation and mask. `regret` adds each agent's gap to the
    planner, whose work `effort` multiplies. `trust_code` lets a saved agent run the code that it
    carries. `hint`, `fallback`, `concurrency` and `transcripts` are for `llm`. `record` is a folder for
    recordings. `ray` is "local" or a cluster's address. Other keywords are the task's settings.
    """
    options = AgentOptions(
        hooks, effort, trust_code, hint, fallback, concurrency, Path(transcripts) if transcripts else None
    )
    contest = Contest.of(task, agents, seeds, seed0, settings, options)
    yardstick = _enter_planner(contest) if regret else None
    return rank(contest, None if record is None else Path(record), progress, yardstick, ray)


def rank(
    contest: Contest,
    record: Path | None = None,
    progress: bool = True,
    yardstick: str | None = None,
    ray: str | None = None,
) -> Board:
    task, seeds, config = contest.task, contest.seeds, contest.task.standard(contest.config)
    recorders = {name: Recorder(record, name, seeds) for name in contest.agents if record}
    if len({each.folder for each in recorders.values()}) < len(recorders):
        raise InputError("two agents' names differ only in punctuation, so they would share a folder")
    episodes = {}
    if ray:
        from clearway.jobs.remote_score import play_remotely

        with progress_bar("on Ray", len(seeds) * len(contest.agents), progress) as finished:
            episodes = play_remotely(ray, contest, config, recorders, finished)
    for name, agent in () if ray else contest.agents.items():
        with progress_bar(name, len(seeds), progress) as finished, playing(name):
            episodes[name] = play(task, config, agent, seeds, finished, recorders.get(name))
    remarks = {name: agent.summarise(episodes[name]) for name, agent in contest.agents.items()}
    return Board(task, config, seeds, episodes, remarks, yardstick)


def _enter_planner(contest: Contest) -> str:
    """The name of the contest's planner, which is added if it has none."""
    for name, agent in contest.agents.items():
        if isinstance(agent, Planner):
            return name
    name = "planner" if "planner" not in contest.agents else "planner (yardstick)"
    contest.agents[name] = load_agent(contest.task, contest.config, "planner", contest.options)
    contest.sources[name] = "planner"
    return name
