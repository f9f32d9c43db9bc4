"""`clearway calibrate`: play the agents under the weights given, and set the result beside the board."""

from collections.abc import Mapping
from typing import Any

from clearway.agents.lineup import Lineup
from clearway.agents.loading import AgentOptions, Agents, check_hooks_reach
from clearway.core.errors import InputError
from clearway.core.hooks import Hooks
from clearway.core.seeds import VALIDATION
from clearway.evaluate.calibrate import report, weigh
from clearway.scoring.score import rank


def calibrate(
    task: str,
    agents: Agents | None,
    seeds: int | None,
    seed0: int | None,
    gamma: float,
    settings: Mapping[str, Any],
    options: AgentOptions,
) -> dict[str, Any]:
    """Choosing weights is tuning, so the seeds default to the validation ones."""
    if not 0 < gamma <= 1:
        raise InputError(f"gamma must be above 0 and at most 1, not {gamma}")
    lineup = Lineup.of(task, agents, seeds, seed0, settings, options, VALIDATION, hooks_may_miss=True)
    hooks = Hooks.of(lineup.options.hooks)
    reward = hooks.calls.get("reward") if hooks else None
    if not (reward or lineup.failures):
        check_hooks_reach(hooks, lineup.agents.values())
    weighed = lineup.with_each(
        lambda name, agent: weigh(lineup.task, lineup.config, agent, lineup.seeds, gamma, reward)
    )
    board = rank(lineup)
    return (
        board.to_dict()
        | {"settings": lineup.config.model_dump(mode="json"), "gamma": gamma}
        | report(board, weighed)
    )
