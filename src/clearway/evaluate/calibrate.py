"""What a reward pays for: each term's share, and the ways in which it could teach the wrong thing."""

import copy
from collections.abc import Callable, Mapping
from itertools import combinations
from typing import Any

import numpy as np

from clearway.core.agent import Controller
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.hooks import Hooks, with_reward
from clearway.core.task import Task
from clearway.evaluate.board import Board
from clearway.evaluate.play import Outcomes, batches, joined, steps

HOOK = "hook"  # the one term of a user's reward
_ENDED_EARLY = "ended early"


def weigh(
    task: Task[Any],
    config: Config,
    agent: Controller,
    seeds: Array,
    gamma: float,
    reward: Callable[..., Any] | None = None,
) -> Outcomes:
    """Per seed: each term's discounted sum, and for each early ending the most that it would have saved.

    A `reward` hook is judged by the endings that came, since what it would pay for others is unknown.
    """
    if reward:
        agent = copy.copy(agent)
        agent.hooks = with_reward(Hooks.of(agent.hooks), reward)
    weigh_batch = _weigh_hook if reward else _weigh_batch
    return joined(
        [weigh_batch(batch, agent, some, gamma) for batch, some in batches(task, config, agent, seeds)]
    )


def _weigh_hook(batch: Batch, agent: Controller, seeds: Array, gamma: float) -> Outcomes:
    total = np.zeros(batch.size)
    for step, frame in enumerate(steps(batch, agent, seeds)):
        total += gamma ** max(step - 1, 0) * frame.reward
    agent.finish(batch)
    return {HOOK: total, _ENDED_EARLY: frame.terminated}


def _weigh_batch(batch: Batch, agent: Controller, seeds: Array, gamma: float) -> Outcomes:
    terms = np.zeros((batch.size, len(batch.task.terms)))
    rewards, endings = [], []  # rewards[t] is of the step that led to the state of endings[t]
    for step, frame in enumerate(steps(batch, agent, seeds)):
        earned = frame.report["terms"] * (frame.report["step"] == step)[:, None]
        terms += gamma ** max(step - 1, 0) * earned
        rewards.append(earned.sum(axis=1))
        endings.append(batch.task.early_endings(batch.state))
    agent.finish(batch)

    to_go = np.zeros((len(rewards), batch.size))  # from each state to the end
    for step in range(len(rewards) - 2, -1, -1):
        to_go[step] = rewards[step + 1] + gamma * to_go[step + 1]
    # Only an episode that went the distance says what going on costs.
    survived = (batch.state.step == batch.layout.horizon) & ~frame.terminated
    results = dict(zip(batch.task.terms, terms.T, strict=True))
    for name in endings[0]:
        delay, reward = (np.array([each[name][k] for each in endings]) for k in (0, 1))
        last = (
            np.arange(len(endings))[:, None] + delay
        )  # until then, take it that the rewards stay as they were
        saving = reward - gamma * np.take_along_axis(to_go, last.clip(max=len(to_go) - 1), axis=0)
        results[name] = np.where(survived & (last < batch.layout.horizon), saving, 0).max(axis=0)
    return results


def report(board: Board, weighed: Mapping[str, Outcomes]) -> dict[str, Any]:
    """A row per agent, in the board's order, and the warnings."""
    by_hook = any(HOOK in values for values in weighed.values())
    rows, terms = [], (HOOK,) if by_hook else board.task.terms
    warnings = _paid_endings(board, weighed) if by_hook else []
    for ranked in board.rows:
        agent, values = ranked["agent"], weighed[ranked["agent"]]
        means = {name: float(values[name].mean()) for name in terms}
        size = sum(map(abs, means.values())) or 1.0
        shares = {name: abs(mean) / size for name, mean in means.items()}
        rows.append(
            {
                "rank": ranked["rank"],
                "agent": agent,
                "return": sum(means.values()),
                "terms": means,
                "shares": shares,
            }
        )
        if ranked.get("fallback_share"):
            warnings.append(f"{agent}: {ranked['note']}")
        for ending, savings in values.items():
            if not by_hook and ending not in terms and savings.max() > 1e-9:
                warnings.append(
                    f"Ending early by {ending} is cheaper for {agent} than going on, from some state in "
                    f"{(savings > 1e-9).sum()} of {len(savings)} episodes: "
                    f"by up to {savings.max():.1f}, on seed {board.seeds[savings.argmax()]}."
                )
    for above, below in combinations([row for row in rows if row["rank"]], 2):
        if above["rank"] < below["rank"] and above["return"] < below["return"]:
            warnings.append(
                f"The reward orders agents differently from the board: it pays {below['agent']} "
                f"{below['return']:.2f} and {above['agent']} {above['return']:.2f}, "
                f"but {above['agent']} ranks higher."
            )
    return {"terms": terms, "rows": rows, "warnings": warnings}


def _paid_endings(board: Board, weighed: Mapping[str, Outcomes]) -> list[str]:
    """Where an episode that ended early earned more than every one of its seed that went the distance."""
    earned, ended = (np.array([each[name] for each in weighed.values()]) for name in (HOOK, _ENDED_EARLY))
    savings = np.where(ended & ~ended.all(axis=0), earned - np.where(ended, -np.inf, earned).max(axis=0), 0)
    return [
        f"Ending early pays {agent} more than going on pays any other agent, in {(saved > 1e-9).sum()} of "
        f"{len(saved)} episodes: by up to {saved.max():.1f}, on seed {board.seeds[saved.argmax()]}."
        for agent, saved in zip(weighed, savings, strict=True)
        if saved.max() > 1e-9
    ]
