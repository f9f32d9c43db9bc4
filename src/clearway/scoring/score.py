"""`clearway.score`: load the agents, play them on the same seeds, and rank them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clearway.agents.lineup import Lineup
from clearway.agents.loading import TIMEOUT, AgentOptions, Agents, load_agent
from clearway.core.agent import Controller
from clearway.core.errors import InputError
from clearway.evaluate.board import Board, remarks_on
from clearway.evaluate.play import Outcomes, Watcher, play
from clearway.evaluate.recording import Recorder, StoredResult, check_names, file_name
from clearway.llm.options import LanguageModel
from clearway.scoring.progress import progress_bar, search_with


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
    record: str | Path | None = None,
    ray: str | None = None,
    timeout: float = TIMEOUT,
    progress: bool = True,
    **settings: Any,
) -> Board:
    """Rank `agents` on seeds seed0, seed0 + 1, ..., under the task's standard reward weights.

    An agent is a built-in name, a run folder, an SB3 zip, recordings, `module:name`, `file.py:name`
    or an object with `predict`; a mapping gives them names.
    With none, the built-in controllers are compared. The seeds default to those of the recordings,
    or else to the first 100 held-out ones.

    `hooks` gives your own agents their observation and mask. `regret` adds each agent's gap to the
    planner, whose work `effort` multiplies, like that of `optimised`. `trust_code` lets a saved agent run
    the code that it carries. `record` is a folder for recordings. `ray` is "local" or a cluster's address.
    Other keywords are the task's settings, or for language models the options of `LanguageModel`.

    An agent that raises, exits, or takes over `timeout` seconds for one call is listed in the board's
    `rejected`, and the others get their rows. If none is left, `InputError` gives the causes.
    """
    llm = LanguageModel(**{name: settings.pop(name) for name in LanguageModel.model_fields.keys() & settings})
    options = AgentOptions(hooks, effort, trust_code, llm, timeout, search_with(ray, progress))
    lineup = Lineup.of(task, agents, seeds, seed0, settings, options)
    return rank(lineup, None if record is None else Path(record), progress, regret, ray)


def rank(
    lineup: Lineup,
    record: Path | None = None,
    progress: bool = True,
    regret: bool = False,
    ray: str | None = None,
    watchers: Mapping[str, Watcher] | None = None,
) -> Board:
    """`watchers` has one for each agent, for a job that needs more from the episodes than their figures."""
    task, seeds, config = lineup.task, lineup.seeds, lineup.task.standard(lineup.config)
    yardstick = _enter_planner(lineup) if regret else None
    players = [name for name, agent in lineup.agents.items() if not isinstance(agent, StoredResult)]
    recorders = {name: Recorder(record, name, seeds) for name in players if record}
    writes_outputs = task.for_agent(config, "any") != config
    if writes_outputs and ray:
        raise InputError("the simulator's outputs would stay on Ray's machines; leave out --ray to keep them")
    if record or writes_outputs:
        check_names(players)
    if ray:
        from clearway.cluster.scoring import gathered, play_remotely

        with progress_bar("on Ray", len(seeds) * len(players), progress) as finished:
            remote = play_remotely(ray, lineup, players, config, recorders, finished)

    def outcomes_of(name: str, agent: Controller) -> Outcomes:
        if isinstance(agent, StoredResult) and not watchers:
            return agent.outcomes(seeds)
        if ray:
            return gathered(remote[name])
        with progress_bar(name, len(seeds), progress) as finished:
            own = task.for_agent(config, file_name(name))
            return play(task, own, agent, seeds, finished, recorders.get(name), (watchers or {}).get(name))

    played = lineup.with_each(outcomes_of)
    remarks = lineup.with_each(lambda name, agent: remarks_on(agent, played[name]))
    episodes = {name: played[name] for name in lineup.agents}
    return Board(task, config, seeds, episodes, remarks, yardstick, lineup.rejected)


def _enter_planner(lineup: Lineup) -> str:
    """The name of the lineup's planner, which is added if it has none."""
    for name, agent in lineup.agents.items():
        if agent.is_yardstick:
            return name
    name = "planner" if "planner" not in lineup.sources else "planner (yardstick)"
    lineup.agents[name] = load_agent(lineup.task, lineup.config, "planner", lineup.options)
    lineup.sources[name] = "planner"
    return name
