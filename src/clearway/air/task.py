"""`flight4d` as a `Task`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np
from gymnasium import spaces

from clearway.air import describe, engine, reward, score, state
from clearway.air.config import N_CLEARANCES, Clearance, FlightConfig
from clearway.air.controllers import Priority4DController
from clearway.air.demonstrations import SCRIPTS, Demonstration
from clearway.air.draw import FlightPainter
from clearway.air.guide import FlightGuide
from clearway.air.observe import mask_offset, observation_length
from clearway.air.planner import FlightPlanner
from clearway.core.compile import Array
from clearway.core.engine import World
from clearway.core.guide import Guide
from clearway.core.hooks import StateView
from clearway.core.layout import Layout
from clearway.core.pcg import STREAM
from clearway.core.picture import Painter
from clearway.core.task import Column, Task
from clearway.core.view import BatchView


class FlightTask(Task[FlightConfig]):
    episode = state.EPISODE
    terms = state.TERMS
    illegal_actions_field = "invalids"
    columns = score.COLUMNS
    advance = engine.advance
    recipe = "clearway.air.policy:RECIPE"
    env_class = "clearway.air:Flight4DEnv"
    vector_env_class = "clearway.air:Flight4DVectorEnv"

    def layout(self, config: FlightConfig) -> Layout:
        n = config.n_flights
        return Layout(
            observation_space=spaces.Box(-1, 1, (observation_length(n),), np.float32),
            n_actions=1 + N_CLEARANCES * n,
            horizon=config.max_steps,
            mask_offset=mask_offset(n),
            details={"dt_exit": n, "d_alt_exit": n},
        )

    def constants(self, config: FlightConfig) -> tuple[Array, ...]:
        return (config.pack(),)

    def allocate(self, config: FlightConfig, size: int) -> dict[str, Array]:
        n = config.n_flights
        return {
            "fleet": np.zeros((size, n), state.AIRCRAFT),
            "_stream": np.zeros(size, STREAM),
            "_pairs": np.zeros((size, n * (n - 1) // 2), np.uint16),
        }

    def world(self, constants: tuple[Array, ...], arrays: Mapping[str, Array]) -> World:
        (settings,) = constants
        return tuple(
            state.Sectors(settings, fleets=arrays["fleet"], streams=arrays["_stream"], pairs=arrays["_pairs"])
        )

    def columns_for(self, config: FlightConfig) -> tuple[Column, ...]:
        return score.columns(config)

    def outcome(self, state: StateView) -> Mapping[str, Array]:
        return score.outcome(state)

    def default_controllers(self) -> Mapping[str, Callable[[FlightConfig], object]]:
        return {"rule-based": lambda config: Priority4DController()}

    def painter(self, config: FlightConfig) -> Painter:
        return FlightPainter(config)

    def guide(self, config: FlightConfig) -> Guide:
        return FlightGuide(config)

    def action_names(self, config: FlightConfig) -> Sequence[str]:
        return [
            "IDLE",
            *(f"aircraft {i}: {each.name}" for i in range(config.n_flights) for each in Clearance),
        ]

    def describe_rules(self, config: FlightConfig, brief: bool = False) -> str:
        return describe.BRIEF_RULES if brief else describe.rules(config)

    def describe_state(self, batch: BatchView, row: int, agent: int, brief: bool) -> str:
        return describe.brief_state(batch, row) if brief else describe.state(batch, row)

    def planner(self, config: FlightConfig, effort: float) -> object:
        return FlightPlanner(config, effort)

    def early_endings(self, state: StateView) -> Mapping[str, tuple[Array, Array]]:
        return reward.early_endings(state)

    def named_controllers(self) -> Mapping[str, Callable[[FlightConfig], object]]:
        return {name: partial(Demonstration, name) for name in SCRIPTS}


class CrowdedFlightTask(FlightTask):
    """The same rules, with a network and a shaped reward for more traffic."""

    recipe = "clearway.air.policy:CROWDED_RECIPE"


FLIGHT4D = FlightTask(
    "flight4d", "Flight4DEnv-v0", "Keep aircraft apart, and deliver each on time and on level", FlightConfig()
)
FLIGHT_TASKS = (
    FLIGHT4D,
    CrowdedFlightTask(
        "flight4d_busy",
        "clearway/Flight4DBusy-v0",
        "Keep 10 aircraft apart, of which 4 to 6 converge",
        FlightConfig(n_flights=10, n_range=(4, 6)),
    ),
    CrowdedFlightTask(
        "flight4d_dense",
        "clearway/Flight4DDense-v0",
        "Keep 20 aircraft apart, of which 4 to 8 converge",
        FlightConfig(n_flights=20, n_range=(4, 8)),
    ),
)
