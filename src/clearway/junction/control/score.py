"""The one grader of the control tasks, and their board."""

from typing import NamedTuple

import numpy as np

from clearway.core.compile import Array, Record, rule
from clearway.core.hooks import StateView
from clearway.core.task import Column
from clearway.core.view import BatchView
from clearway.junction.control.rules import Rulebook
from clearway.junction.task import RETURN

PARTS = ("throughput", "efficiency", "em_rate", "delay", "stability", "adaptability")

COLUMNS = (
    RETURN,
    Column("grade", "mean", decimals=3, highest=1),
    Column("emergency_delay", "mean", decimals=2),
    Column("collisions", "count"),
)


class Grade(NamedTuple):
    value: float
    """0..1. Projected from the steps so far, until `final`."""
    parts: dict[str, float]
    final: bool


@rule
def grade_parts(settings: Record, episode: Record) -> tuple[float, ...]:
    """The parts that `PARTS` names, over the steps so far."""
    steps = max(episode.step, 1)
    arrived = episode.total_emergency_passed
    for a in range(4):
        arrived += episode.emergency_queue[a]
    delay = episode.total_emergency_delay / max(arrived, 1)
    changes = episode.total_phase_changes / steps
    return (
        min(episode.total_vehicles_passed / steps / settings.grade_target_flow, 1.0),
        1 / (1 + settings.grade_wait_scale * episode.total_waiting_time / steps),
        min(settings.grade_emergency_scale * episode.total_emergency_passed / steps, 1.0),
        max(0.0, 1 - delay / settings.grade_delay_limit),
        settings.grade_stability_bonus * (1 - min(settings.grade_stability_scale * changes, 1.0)),
        1 / (1 + settings.grade_adaptability_scale * changes),
    )


@rule
def grade(settings: Record, episode: Record) -> float:
    parts, total = grade_parts(settings, episode), 0.0
    for k in range(len(parts)):
        total += settings.grade_weights[k] * parts[k]
    return 0.0 if episode.collision else min(total, 1.0)


def read_grade(batch: BatchView, row: int) -> Grade:
    """The grade of one episode of a batch, as it stands."""
    settings, episode = Rulebook(*batch.constants).settings[0], batch.episodes[row]
    parts = dict(zip(PARTS, map(float, grade_parts(settings, episode)), strict=True))
    return Grade(float(grade(settings, episode)), parts, final=not batch.running[row])


def outcome(state: StateView) -> dict[str, Array]:
    arrived = state.total_emergency_passed + state.emergency.sum(axis=1)
    return {
        "return": state.total_reward,
        "grade": state.grade,
        "emergency_delay": state.total_emergency_delay / np.maximum(arrived, 1),
        "collisions": state.collision,
    }
