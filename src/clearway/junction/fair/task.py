"""The fair tasks as `Task`s."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from gymnasium import spaces

from clearway.core.compile import Array
from clearway.core.engine import World
from clearway.core.guide import Guide
from clearway.core.hooks import StateView
from clearway.core.layout import Layout
from clearway.core.picture import Painter
from clearway.core.view import BatchView
from clearway.junction.fair import controllers, describe, engine, score, state
from clearway.junction.fair.config import BURST, FairConfig
from clearway.junction.fair.draw import FairPainter
from clearway.junction.fair.guide import FairGuide
from clearway.junction.fair.planner import FairLookahead, FairPlanner
from clearway.junction.fair.rules import Rulebook
from clearway.junction.task import JunctionTask


class FairTask(JunctionTask[FairConfig]):
    episode = state.EPISODE
    junction = state.JUNCTION
    terms = state.TERMS
    columns = score.COLUMNS
    advance = engine.advance
    recipe = "clearway.junction.fair.policy:RECIPE"

    def layout(self, config: FairConfig) -> Layout:
        steps = config.max_steps
        longest = steps * (config.arrivals[1] + BURST[1] + 1)
        highest = np.array([longest] * 4 + [longest * steps] * 4 + [1] * 5 + [steps], np.float32)
        return Layout(spaces.Box(np.zeros_like(highest), highest), 2, steps)

    def constants(self, config: FairConfig) -> tuple[Array, ...]:
        return tuple(Rulebook(config.pack(), config.delay_costs()))

    def world(self, constants: tuple[Array, ...], arrays: Mapping[str, Array]) -> World:
        return *constants, *engine.Junctions(records=arrays["junction"], logs=arrays["_log"])

    def outcome(self, state: StateView) -> Mapping[str, Array]:
        return score.outcome(state)

    def painter(self, config: FairConfig) -> Painter:
        return FairPainter()

    def guide(self, config: FairConfig) -> Guide:
        return FairGuide(config)

    def action_names(self, config: FairConfig) -> Sequence[str]:
        return "MAINTAIN", "SWITCH"

    def describe_rules(self, config: FairConfig, brief: bool = False) -> str:
        return describe.BRIEF_RULES if brief else describe.rules(config)

    def describe_state(self, batch: BatchView, row: int, agent: int, brief: bool) -> str:
        return describe.brief_state(batch, row) if brief else describe.state(batch, row)

    def planner(self, config: FairConfig, effort: float) -> object:
        return FairPlanner(effort)

    def named_controllers(self) -> Mapping[str, Callable[[FairConfig], object]]:
        return {"lookahead": lambda config: FairLookahead()}

    def default_controllers(self) -> Mapping[str, Callable[[FairConfig], object]]:
        return {
            "fixed-time": lambda config: controllers.FixedTime(),
            "longest-queue": lambda config: controllers.LongestQueue(),
            "rule-based": controllers.RuleBasedAgent,
        }


FAIR_TASKS = (
    FairTask(
        "fair_easy",
        "clearway/FairEasy-v0",
        "Light traffic: switch seldom, and starve nobody",
        FairConfig(
            arrivals=(0, 1),
            discharge=(4, 5),
            burst_chance=0,
            emergency_chance=0.01,
            golden_window=8,
            starvation_limit=20,
        ),
    ),
    FairTask(
        "fair_medium",
        "clearway/FairMedium-v0",
        "Bursts of traffic and more emergencies: starve nobody",
        FairConfig(),
    ),
    FairTask(
        "fair_hard",
        "clearway/FairHard-v0",
        "More traffic than the junction can pass: share the wait fairly",
        FairConfig(
            arrivals=(2, 5),
            discharge=(2, 4),
            burst_chance=0.2,
            emergency_chance=0.15,
            golden_window=3,
            starvation_limit=10,
        ),
    ),
)
