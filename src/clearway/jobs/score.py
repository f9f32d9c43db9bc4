"""`clearway.score`: load the agents, play them on the same seeds, and rank them."""

from typing import Any

from clearway.agents import Agents, load_agents
from clearway.core.errors import InputError, whole_number
from clearway.core.seeds import HELD_OUT, consecutive_seeds
from clearway.evaluate.board import Board
from clearway.evaluate.play import play
from clearway.jobs.progress import progress_bar
from clearway.tasks import get_task

MAX_SEEDS = 1_000_000


def score(
    task: str,
    agents: Agents | None = None,
    seeds: int = 100,
    seed0: int = HELD_OUT.start,
    *,
    hooks: object = None,
    progress: bool = True,
    **settings: Any,
) -> Board:
    """Rank `agents` on seeds seed0, seed0 + 1, ..., under the task's standard reward weights.

    An agent is a built-in name, `module:name`, `file.py:name` or an object with `predict`; a
    mapping gives them names. With none, the built-in controllers are compared. `hooks` gives
    your own agents their observation and mask. Other keywords are the task's settings.
    """
    found = get_task(task)
    config = found.standard(found.configure(settings))
    seed_list = consecutive_seeds(seed0, whole_number("seeds", seeds, 1, MAX_SEEDS))
    episodes = {}
    for name, agent in load_agents(found, config, agents, hooks).items():
        with progress_bar(name, seeds, progress) as finished:
            try:
                episodes[name] = play(found, config, agent, seed_list, finished)
            except InputError as error:
                raise InputError(f"while playing {name}: {error}") from error
    return Board(found, config, seed_list, episodes)
