"""What a model is told at each step, and what counts as its answer."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clearway.core.batch import Batch
from clearway.core.config import Config
from clearway.core.task import Task

HISTORY = 5  # steps


@dataclass(frozen=True)
class Situation:
    """One episode at one step, from a batch or from a server."""

    step: int
    state: str
    legal: Sequence[int]
    score: Mapping[str, float]
    last_reward: float
    recommended: int
    """By `rule-based`."""
    default: int
    """What is played if the model's reply cannot be used."""

    @classmethod
    def of(cls, batch: Batch, row: int, recommended: int, default: int) -> "Situation":
        return cls(
            int(batch.state.step[row]),
            batch.task.describe_state(batch, row),
            np.flatnonzero(batch.state.mask[row]).tolist(),
            batch.task.score_so_far(batch, row),
            float(batch.state.terms[row].sum()),
            recommended,
            default,
        )


def instructions(task: Task[Any], config: Config) -> str:
    return (
        f"{task.describe_rules(config)}\n\nThink briefly. Then give your action as JSON, "
        "alone on the last line:\n"
        f'{{"{task.action_field}": N}}'
    )


def briefing(
    task: Task[Any], config: Config, now: Situation, history: Sequence[tuple[int, float]], hint: bool
) -> str:
    """`history` has the action and the reward of every step so far."""
    names = task.action_names(config)
    recent = [f"{names[action]} ({reward:+.2f})" for action, reward in history[-HISTORY:]]
    lines = [
        f"Step {now.step + 1} of {task.layout(config).horizon}.",
        now.state,
        *[f"Your last actions and their rewards, oldest first: {'; '.join(recent)}."] * bool(recent),
        "Projected score: " + ", ".join(f"{name} {value:.3g}" for name, value in now.score.items()) + ".",
        "Legal actions: " + "; ".join(f"{action} = {names[action]}" for action in now.legal) + ".",
        *[f"A rule-based controller recommends {now.recommended} = {names[now.recommended]}."] * hint,
    ]
    return "\n".join(lines)


def parse_action(reply: str, field: str) -> int | None:
    """The whole number in a JSON object that is the reply's last line, or its closing code block."""
    reply = reply.strip()
    if reply.endswith("```") and reply.count("```") % 2 == 0:
        last = re.sub(r"^json", "", reply.split("```")[-2], flags=re.IGNORECASE)
    else:
        last = reply.rpartition("\n")[2].strip().strip("`")
    try:
        pairs = json.loads(last, object_pairs_hook=tuple)
    except (ValueError, RecursionError):
        return None
    values = [value for key, value in pairs if key == field] if isinstance(pairs, tuple) else []
    return values[0] if len(values) == 1 and type(values[0]) is int else None
