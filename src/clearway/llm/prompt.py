"""What a model is told at each step, and what counts as its answer."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from clearway.core.batch import Batch
from clearway.core.config import Config
from clearway.core.task import Task

HISTORY = 5  # steps
_THINKING_TAG = re.compile(r"(</?(?:think|thinking|thought|reasoning)>|\[/?think\])", re.IGNORECASE)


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


def scene(task: Task[Any], config: Config, now: Situation) -> str:
    """The step, the state and the legal actions."""
    names = task.action_names(config)
    legal = "; ".join(f"{action} = {names[action]}" for action in now.legal)
    return f"Step {now.step + 1} of {task.layout(config).horizon}.\n{now.state}\nLegal actions: {legal}."


def briefing(
    task: Task[Any], config: Config, now: Situation, history: Sequence[tuple[int, float]], hint: bool
) -> str:
    """`history` has the action and the reward of every step so far."""
    names, lines = task.action_names(config), [scene(task, config, now)]
    if history:
        recent = "; ".join(f"{names[action]} ({reward:+.2f})" for action, reward in history[-HISTORY:])
        lines.append(f"Your last actions and their rewards, oldest first: {recent}.")
    score = ", ".join(f"{name} {value:.3g}" for name, value in now.score.items())
    lines.append(f"Projected score: {score}.")
    if hint:
        lines.append(f"A rule-based controller recommends {now.recommended} = {names[now.recommended]}.")
    return "\n".join(lines)


def parse_action(reply: str, field: str) -> int | None:
    """The whole number in the last JSON object that has `field`, outside the model's thinking."""
    values: list[object] = []
    for pairs in _json_objects(_without_thinking(reply)):
        values = [value for key, value in pairs if key == field] or values
    if len(values) == 1 and type(values[0]) is int:
        return values[0]
    return None


def _without_thinking(reply: str) -> str:
    """Thinking may never be closed, and its opening tag may be in the chat template and not in the reply."""
    pieces = _THINKING_TAG.split(reply)  # text, tag, text, ..., text
    outside, depth = pieces[:1], 0
    for tag, text in zip(pieces[1::2], pieces[2::2], strict=True):
        if "/" not in tag:
            depth += 1
        elif depth:
            depth -= 1
        else:
            outside.clear()
        if not depth:
            outside.append(text)
    return "\n".join(outside)


def _json_objects(text: str) -> Iterator[list[tuple[str, object]]]:
    """Each outermost object, as its keys and values, so that a repeated key can be seen."""
    decoder, end = json.JSONDecoder(object_pairs_hook=list, strict=False), 0
    for opening in re.finditer(r'\{\s*"', text):
        if opening.start() >= end:
            try:
                pairs, end = decoder.raw_decode(text, opening.start())
            except (ValueError, RecursionError):
                continue
            yield pairs
