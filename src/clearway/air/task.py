"""`flight4d` as a `Task`."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from gymnasium import spaces

from clearway.air import engine, reward, score, state
from clearway.air.config import N_CLEARANCES, FlightConfig
from clearway.air.controllers import Priority4DController
from clearway.air.demonstrations import SCRIPTS, Demonstration
from clearway.air.observe import mask_offset, observation_length
from clearway.air.planner import FlightPlanner
from clearway.core.compile import Array
from clearway.core.hooks import StateView
from clearway.core.pcg import STREAM
from clearway.core.task import Layout, Task


class FlightTask(Task[FlightConfig]):
    episode = state.EPISODE
    terms = state.TERMS
    columns = score.COLUMNS
    advance = engine.advance
    recipe = "clearway.air.policy:RECIPE"
    env_class = "clearway.air:Flight4DEnv"
    vector_env_class = "clearway.air:Flight4DVectorEnv"

    def layout(self, config: FlightConfig) -> Layout:
        n = config.n_flights
        return Layout(
            observation_space=spaces.Box(-1, 1, (observation_length(n),), np.float32),
            action_space=spaces.Discrete(1 + N_CLEARANCES * n),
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

    def outcome(self, state: StateView) -> Mapping[str, Array]:
        return score.outcome(state)

    def agents(self) -> Mapping[str, Callable[[FlightConfig], object]]:
        return {"rule-based": lambda config: Priority4DController()}

    def planner(self, config: FlightConfig, effort: float) -> object:
        return FlightPlanner(config, effort)

    def early_endings(self, state: StateView) -> Mapping[str, tuple[Array, Array]]:
        return reward.early_endings(state)

    def more_agents(self) -> Mapping[str, Callable[[FlightConfig], object]]:
        return {name: partial(Demonstration, name) for name in SCRIPTS}


FLIGHT4D = FlightTask(
    "flight4d", "Flight4DEnv-v0", "Keep aircraft apart, and deliver each on time and on level", FlightConfig()
)
