"""`sector` as a `Task`."""

from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
from gymnasium import spaces

from clearway.core.compile import Array
from clearway.core.cores import usable_cores
from clearway.core.engine import Engine, World
from clearway.core.extras import require
from clearway.core.guide import Guide
from clearway.core.hooks import StateView
from clearway.core.layout import Layout
from clearway.core.picture import Painter
from clearway.core.task import Task
from clearway.core.view import BatchView
from clearway.sector import describe, engine, observe, score, state
from clearway.sector.commands import ScenarioWriter
from clearway.sector.config import STEP, SectorConfig
from clearway.sector.controllers import ProbingController, VoltagePotential
from clearway.sector.draw import RadarPainter
from clearway.sector.guide import SectorGuide
from clearway.sector.model import Sector, allocate, files_of, sector_of

_ROWS_AT_ONCE = 2048  # with more, the observations fall out of the processor's cache
_MOST_PROCESSES = 8


class SectorTask(Task[SectorConfig]):
    episode = state.EPISODE
    terms = state.TERMS
    columns = score.COLUMNS
    advance = engine.advance
    recipe = "clearway.sector.policy:RECIPE"
    agent_kind = "row"
    answers_in_words = True

    def layout(self, config: SectorConfig) -> Layout:
        rows, in_bluesky = sector_of(config).capacity, config.engine == "bluesky"
        return Layout(
            observation_space=spaces.Box(
                -observe.LARGEST, observe.LARGEST, (rows, observe.LENGTH), np.float32
            ),
            n_actions=observe.N_ACTIONS,
            horizon=config.max_steps,
            mask_offset=observe.MASK_OFFSET,
            step_length=STEP,
            details={"aircraft_rewards": rows, "flight_numbers": rows},
            agents=tuple(f"row {row}" for row in range(rows)),
            agent_rewards="aircraft_rewards",
            occupied="is_flying",
            usual_batch=min(usable_cores(), _MOST_PROCESSES) if in_bluesky else max(_ROWS_AT_ONCE // rows, 1),
            usual_seeds=4 if in_bluesky else 20,
        )

    def constants(self, config: SectorConfig) -> tuple[Array, ...]:
        return sector_of(config).rules, sector_of(config).listed

    def allocate(self, config: SectorConfig, size: int) -> dict[str, Array]:
        return allocate(config, size)

    def world(self, constants: tuple[Array, ...], arrays: Mapping[str, Array]) -> World:
        return *constants, *(arrays[name] for name in state.STATE_NAMES)

    def network(self, config: SectorConfig) -> Sector:
        return sector_of(config)

    def engine(self, config: SectorConfig, threads: int) -> Engine:
        if config.engine == "model":
            return super().engine(config, threads)
        require("bluesky", "engine=bluesky")
        from clearway.sector.bluesky_engine import BlueSkyEngine

        return BlueSkyEngine(config)

    def provenance(self, config: SectorConfig) -> dict[str, str | int]:
        return {"bluesky": version("bluesky-simulator")} if config.engine == "bluesky" else {}

    def files(self, config: SectorConfig) -> Sequence[Path]:
        return files_of(config)

    def outcome(self, state: StateView) -> Mapping[str, Array]:
        return score.outcome(state)

    def caveats(self, config: SectorConfig) -> list[str]:
        return sector_of(config).airspace.notes

    def default_controllers(self) -> Mapping[str, Callable[[SectorConfig], object]]:
        return {"rule-based": lambda config: ProbingController(), "mvp": lambda config: VoltagePotential()}

    def painter(self, config: SectorConfig) -> Painter:
        return RadarPainter(config)

    def scenario_writer(self, config: SectorConfig) -> ScenarioWriter:
        return ScenarioWriter(config)

    def guide(self, config: SectorConfig) -> Guide:
        return SectorGuide(config)

    def action_names(self, config: SectorConfig) -> Sequence[str]:
        return describe.PHRASES

    def describe_rules(self, config: SectorConfig, brief: bool = False) -> str:
        return describe.BRIEF_RULES if brief else describe.rules(config)

    def describe_state(self, batch: BatchView, row: int, agent: int, brief: bool) -> str:
        return describe.state(batch, row, agent, brief)

    def needs_attention(self, batch: BatchView, row: int) -> Array:
        return describe.needs_attention(batch, row)


SECTOR = SectorTask(
    "sector", "clearway/Sector-v0", "Keep real or generated en-route traffic separated", SectorConfig()
)
