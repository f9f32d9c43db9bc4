"""`Situation`: all that a prompt is written from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from clearway.core.agent import Controller, as_controller
from clearway.core.batch import Batch
from clearway.core.compile import Array


@dataclass(frozen=True)
class Situation:
    """One agent of one episode at one step, from a batch or from a server."""

    step: int
    state: str
    legal: Sequence[int]
    score: Mapping[str, float]
    last_reward: float
    recommended: int | None
    """By `rule-based`, if it was asked."""
    idle: int
    """The legal action that holds the signal, or gives no clearance."""
    agent: int = 0
    """Which junction, in a network of them."""

    @property
    def has_choice(self) -> bool:
        return len(self.legal) > 1


def situations(batch: Batch, row: int, brief: bool, recommended: Array | None = None) -> list[Situation]:
    """One for each agent of an episode whose actions count. `recommended` has the whole batch's actions."""
    task, layout, state = batch.task, batch.layout, batch.state
    masks = batch.plain_masks[row].reshape(-1, layout.n_actions)
    rewards = getattr(state, layout.agent_rewards)[row] if layout.agents else [state.terms[row].sum()]
    score, found = task.score_so_far(batch, row), []
    is_asked = task.needs_attention(batch, row)
    for agent in np.flatnonzero(layout.acting).tolist():
        idle = task.idle_action(batch, row, agent)
        legal = np.flatnonzero(masks[agent]).tolist() if is_asked[agent] else [idle]
        now = Situation(
            step=int(state.step[row]),
            state=task.describe_state(batch, row, agent, brief) if is_asked[agent] else "",
            legal=legal,
            score=score,
            last_reward=float(rewards[agent]),
            recommended=None if recommended is None else int(by_agent(recommended)[row, agent]),
            idle=idle if idle in legal else legal[0],  # a signal may be forced to change
            agent=agent,
        )
        found.append(now)
    return found


def rule_based(batch: Batch) -> Controller:
    makers = {**batch.task.default_controllers(), **batch.task.named_controllers()}
    return as_controller(makers["rule-based"](batch.config))


def by_agent(actions: Array) -> Array:
    """A view of a batch's actions as [episode, agent], also where there is only one agent."""
    return actions.reshape(len(actions), -1)
