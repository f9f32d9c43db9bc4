"""`street` as a `Task`."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from clearway.core.compile import Array
from clearway.core.engine import Engine
from clearway.core.errors import InputError
from clearway.core.extras import installed, require
from clearway.core.hooks import StateView
from clearway.core.picture import Painter
from clearway.core.task import Layout, Task
from clearway.street import engine, score, state
from clearway.street.config import CONTROLS, MAX_SECONDS, StreetConfig
from clearway.street.controllers import MaxPressure, SignalLogic
from clearway.street.draw import StreetPainter
from clearway.street.model import allocate, model_of


class StreetTask(Task[StreetConfig]):
    episode = state.EPISODE
    terms = state.TERMS
    final_fields = ("delay_p95",)
    columns = score.COLUMNS
    advance = engine.advance
    recipe = "clearway.street.policy:RECIPE"

    def layout(self, config: StreetConfig) -> Layout:
        model, in_sumo = model_of(config), config.engine == "sumo"
        count, blocks = len(model.junctions), model.blocks
        return Layout(
            observation_space=spaces.Box(0, MAX_SECONDS, (count, blocks.length), np.float32),
            action_space=spaces.MultiDiscrete([blocks.phases] * count),
            horizon=model.horizon,
            mask_offset=blocks.mask,
            details={"junction_rewards": count},
            agents=tuple(signal.id for signal in model.network.signals),
            agent_rewards="junction_rewards",
            usual_batch=min(os.cpu_count() or 1, 8) if in_sumo else max(512 // count, 1),  # fits the cache
            usual_seeds=4 if in_sumo else 20,
        )

    def constants(self, config: StreetConfig) -> tuple[Array, ...]:
        return tuple(model_of(config).tables)

    def allocate(self, config: StreetConfig, size: int) -> dict[str, Array]:
        return allocate(model_of(config), size)

    def engine(self, config: StreetConfig, threads: int) -> Engine:
        if config.engine == "model":
            return super().engine(config, threads)
        require("streets", "the SUMO engine")
        from clearway.street.sumo.engine import SumoEngine

        return SumoEngine(config)

    def provenance(self, config: StreetConfig) -> dict[str, str]:
        if config.engine == "model" and not config.sumo:
            return {}
        from clearway.street.sumo.tools import sumo_version

        return {"sumo": sumo_version()}

    def peers(self, config: StreetConfig) -> Mapping[str, Mapping[str, Any]]:
        return {"SUMO": {"engine": "sumo"}} if installed("streets") and config.engine == "model" else {}

    def files(self, config: StreetConfig) -> Sequence[Path]:
        return [*filter(None, (config.counts, config.sumo)), *model_of(config).network.files]

    def outcome(self, state: StateView) -> Mapping[str, Array]:
        return score.outcome(state)

    def agents(self) -> Mapping[str, Callable[[StreetConfig], object]]:
        logics = {name: partial(_logic, name) for name in CONTROLS[1:]}
        return logics | {"max-pressure": MaxPressure}

    def more_agents(self) -> Mapping[str, Callable[[StreetConfig], object]]:
        return {"rule-based": MaxPressure}

    def painter(self, config: StreetConfig) -> Painter:
        if config.engine == "sumo":
            raise InputError("pictures are of our own model; leave out engine=sumo")
        return StreetPainter(config)

    def action_names(self, config: StreetConfig) -> Sequence[str]:
        return [f"phase {p}" for p in range(model_of(config).blocks.phases)]


def _logic(name: str, config: StreetConfig) -> SignalLogic:
    return SignalLogic(name)


STREET = StreetTask("street", "clearway/Street-v0", "Run the signals of a network of streets", StreetConfig())
