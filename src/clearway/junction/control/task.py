"""The control tasks as `Task`s."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import spaces

from clearway.core.compile import Array
from clearway.core.engine import World
from clearway.core.guide import Guide
from clearway.core.hooks import StateView
from clearway.core.layout import Layout
from clearway.core.picture import Painter
from clearway.core.view import BatchView
from clearway.junction.config import ALL_RED, PHASES
from clearway.junction.control import controllers, describe, engine, observe, scenario, score, state
from clearway.junction.control.config import GRIDLOCK_STEPS, ControlConfig
from clearway.junction.control.draw import ControlPainter
from clearway.junction.control.guide import ControlGuide
from clearway.junction.control.planner import ControlLookahead, ControlPlanner
from clearway.junction.control.rules import Rulebook
from clearway.junction.task import JunctionTask


class ControlTask(JunctionTask[ControlConfig]):
    episode = state.EPISODE
    junction = state.JUNCTION
    terms = state.TERMS
    final_fields = ("grade",)
    reset_options = ("arrivals", "emergencies")
    columns = score.COLUMNS
    advance = engine.advance
    recipe = "clearway.junction.control.policy:RECIPE"
    action_field = "light_phase"
    env_class = "clearway.junction:ControlEnv"

    def layout(self, config: ControlConfig) -> Layout:
        observations = spaces.Box(-1, 1, (observe.LENGTH,), np.float32)
        return Layout(observations, ALL_RED + 1, config.max_steps)

    def constants(self, config: ControlConfig) -> tuple[Array, ...]:
        return _rulebook(config)

    def allocate(self, config: ControlConfig, size: int) -> dict[str, Array]:
        return super().allocate(config, size) | {"_recorded": np.zeros((size, config.max_steps, 2), np.int64)}

    def world(self, constants: tuple[Array, ...], arrays: Mapping[str, Array]) -> World:
        junctions = engine.Junctions(
            records=arrays["junction"], logs=arrays["_log"], recorded=arrays["_recorded"]
        )
        return *constants, *junctions

    def apply_options(
        self, config: ControlConfig, arrays: Mapping[str, Array], rows: Array, options: Mapping[str, Any]
    ) -> None:
        recorded = arrays["_recorded"]
        recorded[rows] = scenario.read_recorded(options, config.max_steps, len(recorded))[rows]
        arrays["junction"]["recorded_next"][rows] = True

    def outcome(self, state: StateView) -> Mapping[str, Array]:
        return score.outcome(state)

    def painter(self, config: ControlConfig) -> Painter:
        return ControlPainter()

    def guide(self, config: ControlConfig) -> Guide:
        return ControlGuide(config)

    def action_names(self, config: ControlConfig) -> Sequence[str]:
        return PHASES[: ALL_RED + 1]

    def score_so_far(self, batch: BatchView, row: int) -> dict[str, float]:
        grade = score.read_grade(batch, row)
        weights = batch.state.settings.grade_weights
        parts = {
            f"grade: {name}": part
            for (name, part), weight in zip(grade.parts.items(), weights, strict=True)
            if weight
        }
        return super().score_so_far(batch, row) | {"grade": grade.value} | parts

    def describe_rules(self, config: ControlConfig, brief: bool = False) -> str:
        return describe.BRIEF_RULES if brief else describe.rules(config)

    def describe_state(self, batch: BatchView, row: int, agent: int, brief: bool) -> str:
        return describe.brief_state(batch.episodes[row]) if brief else describe.state(batch.episodes[row])

    def idle_action(self, batch: BatchView, row: int, agent: int) -> int:
        """The phase that is showing, or during a yellow the one that follows it."""
        return int(batch.arrays["junction"][row].next_phase)

    def planner(self, config: ControlConfig, effort: float) -> object:
        return ControlPlanner(effort)

    def early_endings(self, state: StateView) -> Mapping[str, tuple[Array, Array]]:
        steps = np.maximum(GRIDLOCK_STEPS + 1 - state.without_green.max(axis=1), 1)
        return {"gridlock": (steps, np.full(len(steps), -state.settings.w_collision))}

    def named_controllers(self) -> Mapping[str, Callable[[ControlConfig], object]]:
        return {"lookahead": lambda config: ControlLookahead()}

    def default_controllers(self) -> Mapping[str, Callable[[ControlConfig], object]]:
        return {
            "fixed-time": lambda config: controllers.FixedTime(),
            "longest-queue": lambda config: controllers.LongestQueue(),
            "rule-based": controllers.RuleBasedController,
        }


@lru_cache(maxsize=8)  # environments with the same settings share their tables
def _rulebook(config: ControlConfig) -> tuple[Array, ...]:
    return tuple(Rulebook(config.pack(), scenario.arrival_cdf(config), np.array(config.urgency_costs())))


CONTROL_TASKS = (
    ControlTask("basic_flow", "clearway/BasicFlow-v0", "Keep a junction's traffic moving", ControlConfig()),
    ControlTask(
        "emergency_priority",
        "clearway/EmergencyPriority-v0",
        "Keep traffic moving, and let emergency vehicles through at once",
        ControlConfig(
            max_steps=300,
            arrival_rate=0.5,
            wave_amplitude=0.2,
            wave_period=50,
            bias=(1, 1),
            emergency_chance=0.015,
            grade_weights=(0.3, 0.15, 0.35, 0.2, 0, 0),
        ),
    ),
    ControlTask(
        "dynamic_scenarios",
        "clearway/DynamicScenarios-v0",
        "Surges and emergencies at once, with no gridlock",
        ControlConfig(
            max_steps=400,
            arrival_rate=0.7,
            wave_amplitude=0.25,
            wave_period=60,
            bias=(1.3, 0.7),
            emergency_chance=0.035,
            urgency_range=(8, 10),
            surge_chance=0.04,
            grade_weights=(0.25, 0.15, 0.3, 0.2, 0, 0.1),
        ),
    ),
)
