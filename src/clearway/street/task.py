"""`street` as a `Task`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from clearway.core.agent import Preset
from clearway.core.compile import Array
from clearway.core.cores import usable_cores
from clearway.core.engine import Engine, World
from clearway.core.errors import InputError
from clearway.core.extras import require
from clearway.core.guide import Guide
from clearway.core.hooks import StateView
from clearway.core.layout import Layout
from clearway.core.picture import Painter
from clearway.core.search import Search
from clearway.core.task import Column, Stored, Task
from clearway.core.view import BatchView
from clearway.formats.loading import load_network
from clearway.roads.protocols import PROTOCOLS
from clearway.roads.settings import MAX_SECONDS, USUAL_LONGEST_WAIT
from clearway.roads.timing.plans import retimable
from clearway.roads.traffic.state import TERMS
from clearway.street import describe, engine, score, state
from clearway.street.allocate import allocate
from clearway.street.config import FAULTS, StreetConfig
from clearway.street.controllers import MaxPressure, holding_action
from clearway.street.draw import StreetPainter
from clearway.street.guide import StreetGuide
from clearway.street.lookahead import Lookahead, StreetPlanner
from clearway.street.model import model_of, programs_for, without_choice
from clearway.street.pressure import AdvancedMaxPressure, EfficientMaxPressure, PlainMaxPressure
from clearway.street.topology import Topology

_JUNCTIONS_AT_ONCE = 256  # with more, their vehicles fall out of the processor's cache
_WORTH_THREADS = 4  # junctions. With fewer, most of a step's time is Python's
_MOST_THREADS = 8
_LOGICS = ("fixed-time", "webster", "actuated")
_PAPERS_RULES: dict[str, Callable[[StreetConfig], object]] = {
    "plain-max-pressure": PlainMaxPressure,
    "efficient-max-pressure": EfficientMaxPressure,
    "advanced-max-pressure": AdvancedMaxPressure,
}
_OWN_WAITS_FROM = 4  # the revision from which the default longest wait is each signal's own
_V0_TIMES = {"min_green": 7, "yellow": 3, "all_red": 2}  # the defaults, which are now the source's own


class StreetTask(Task[StreetConfig]):
    revision = 4
    episode = state.EPISODE
    terms = TERMS
    final_fields = ("delay_p95", "co2")
    faults = FAULTS
    tells_future = ("seed", "next_arrival")
    reset_options = ("plans",)
    columns = score.SUMO_COLUMNS
    advance = engine.advance
    recipe = "clearway.street.learning.recipes:RECIPE"

    def layout(self, config: StreetConfig) -> Layout:
        model, in_sumo = model_of(config), config.engine == "sumo"
        count, blocks = len(model.junctions), model.blocks
        threads = min(usable_cores(), _MOST_THREADS) if in_sumo or count >= _WORTH_THREADS else 1
        return Layout(
            observation_space=spaces.Box(0, MAX_SECONDS, (count, blocks.length), np.float32),
            n_actions=blocks.actions,
            horizon=model.horizon,
            step_length=config.step_seconds,
            mask_offset=blocks.mask,
            details={"junction_rewards": count},
            agents=tuple(signal.id for signal in model.network.signals),
            bystanders=frozenset(
                signal.id
                for signal, controlled in zip(model.network.signals, model.controlled, strict=True)
                if not controlled
            ),
            agent_rewards="junction_rewards",
            usual_batch=threads if in_sumo else min(max(_JUNCTIONS_AT_ONCE // count, threads), 64),
            usual_threads=threads,
            usual_seeds=4 if in_sumo else 20,
        )

    def constants(self, config: StreetConfig) -> tuple[Array, ...]:
        return tuple(array for part in model_of(config).tables for array in part)

    def allocate(self, config: StreetConfig, size: int) -> dict[str, Array]:
        return allocate(model_of(config), size)

    def world(self, constants: tuple[Array, ...], arrays: Mapping[str, Array]) -> World:
        by_name = {name.removeprefix("_"): array for name, array in arrays.items()}
        return *constants, *(by_name[name] for name in state.STATE_NAMES)

    def more_state(self, config: StreetConfig, arrays: Mapping[str, Array]) -> Mapping[str, Array]:
        accounts = arrays["_traffic.accounts"]
        return {
            "junction_rewards": accounts["reward"],
            "junction_terms": accounts["terms"],
            "occupied": arrays["_readings.occupied"],
            **({"pace": arrays["_readings.approaches"]["pace"]} if config.approaches else {}),
        }

    def network(self, config: StreetConfig) -> Topology:
        return Topology(model_of(config))

    def engine(self, config: StreetConfig, threads: int) -> Engine:
        if config.engine == "model":
            return super().engine(config, threads)
        require("streets", "the SUMO engine")
        from clearway.street.sumo_engine import SumoEngine

        return SumoEngine(config)

    def provenance(self, config: StreetConfig) -> dict[str, str | int]:
        if config.engine == "model" and not config.sumo:
            return {"revision": self.revision}
        from clearway.roads.sumo.tools import sumo_version

        return {"revision": self.revision, "sumo": sumo_version()}

    def files(self, config: StreetConfig) -> Sequence[Path]:
        return load_network(config).files

    def for_agent(self, config: StreetConfig, folder_name: str) -> StreetConfig:
        return (
            config.replace({"sumo_output": config.sumo_output / folder_name})
            if config.sumo_output
            else config
        )

    def current_settings(self, stored: Stored, settings: Mapping[str, Any]) -> dict[str, Any]:
        """A time that had its old default is now left to the source."""
        old_defaults = {"longest_wait": USUAL_LONGEST_WAIT} if stored.revision < _OWN_WAITS_FROM else {}
        if self.earlier_version(stored.id) is not None:
            old_defaults |= _V0_TIMES
        kept = {name: value for name, value in settings.items() if name != "driving_losses"}
        return kept | {name: None for name, default in old_defaults.items() if kept.get(name) == default}

    def apply_options(
        self, config: StreetConfig, arrays: Mapping[str, Array], rows: Array, options: Mapping[str, Any]
    ) -> None:
        """`plans` has one for each episode that is reset, in place of the setting `plan`."""
        if config.control != "plan" or len(options["plans"]) != len(rows):
            raise InputError(
                f"plans needs control=plan, and one for each of the {len(rows)} episodes that are reset"
            )
        model = model_of(config)
        signals = [retimable(design, config) for design in model.designs]
        made = {}
        for plan in set(options["plans"]):
            choices = zip(programs_for(plan, signals), model.signals.programs, model.controlled, strict=True)
            made[plan] = model.signals.plan_of(
                [new if controlled else own for new, own, controlled in choices]
            )
        for row, plan in zip(rows, options["plans"], strict=True):
            for name, values in made[plan]._asdict().items():
                arrays[f"_plan.{name}"][row] = values

    def columns_for(self, config: StreetConfig) -> tuple[Column, ...]:
        columns = score.SUMO_COLUMNS if config.engine == "sumo" else score.COLUMNS
        return score.ranked_by(PROTOCOLS[config.protocol].metric, columns) if config.protocol else columns

    def caveats(self, config: StreetConfig) -> list[str]:
        model = model_of(config)
        asked = [own for own, controlled in zip(model.choices, model.controlled, strict=True) if controlled]
        caveats = [f"{clause[0].upper()}{clause[1:]}." for clause in without_choice(asked)]
        if config.protocol:
            caveats.append(
                f"The protocol {config.protocol} has the papers' clearances and no longest wait, "
                "so these results do not carry over to a real street."
            )
        if config.protocol and any(signal.existing for signal in model.network.signals):
            caveats.append(
                "A signal that runs its existing control keeps its own times, and not the protocol's."
            )
        return caveats

    def outcome(self, state: StateView) -> Mapping[str, Array]:
        return {column.name: getattr(state, column.name) for column in self.columns_for(state.settings)}

    def default_controllers(self) -> Mapping[str, Callable[[StreetConfig], object]]:
        return {name: partial(_logic, name) for name in _LOGICS} | {"max-pressure": MaxPressure}

    def named_controllers(self) -> Mapping[str, Callable[[StreetConfig], object]]:
        return {
            "existing": partial(_logic, "existing"),
            "rule-based": MaxPressure,
            **_PAPERS_RULES,
        }

    def planner(self, config: StreetConfig, effort: float) -> StreetPlanner:
        return StreetPlanner(config, effort)

    def searching_controllers(self, search: Search) -> Mapping[str, Callable[[StreetConfig], object]]:
        def optimised(config: StreetConfig) -> Preset:
            require("networks", "optimised")
            from clearway.street.optimiser.search import optimise

            return optimise(self, config, search)

        return {"lookahead": partial(Lookahead, effort=search.effort), "optimised": optimised}

    def also_compared(self, config: StreetConfig) -> Sequence[str]:
        if config.protocol:
            return list(_PAPERS_RULES)
        network = load_network(config)
        can_run = config.engine == "sumo" or not network.notes["control only in SUMO"]
        return ["existing"] if can_run and all(signal.existing for signal in network.signals) else []

    def painter(self, config: StreetConfig) -> Painter:
        return StreetPainter(config)

    def guide(self, config: StreetConfig) -> Guide:
        return StreetGuide(config)

    def action_names(self, config: StreetConfig) -> Sequence[str]:
        lengths = describe.green_lengths(config)
        return [f"phase {p}{length}" for p in range(model_of(config).blocks.phases) for length in lengths]

    def describe_rules(self, config: StreetConfig, brief: bool = False) -> str:
        return describe.brief_rules(config) if brief else describe.rules(config)

    def describe_state(self, batch: BatchView, row: int, agent: int, brief: bool) -> str:
        junction = describe.JunctionInWords(batch, row, agent)
        return junction.brief_state() if brief else junction.state()

    def idle_action(self, batch: BatchView, row: int, agent: int) -> int:
        return holding_action(batch, row, agent)

    def score_so_far(self, batch: BatchView, row: int) -> dict[str, float]:
        figures = super().score_so_far(batch, row)
        unknown = self.final_fields if batch.running[row] else ()
        return {name: value for name, value in figures.items() if name not in unknown}


def _logic(name: str, config: StreetConfig) -> Preset:
    """A control that decides second by second, and so runs in the signals."""
    model_of(config.replace({"control": name}))  # refuses a control that this source cannot have
    return Preset({"control": name})


STREET = StreetTask("street", "clearway/Street-v1", "Run the signals of a network of streets", StreetConfig())
