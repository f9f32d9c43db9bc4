"""From settings to a network, and from the network to all the tables that the kernels use."""

import logging
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from clearway.core.compile import Array
from clearway.core.errors import InputError, and_more, unknown
from clearway.core.garbage import collector_paused
from clearway.formats.loading import load_network
from clearway.roads.audit import Finding, audit, own_programs
from clearway.roads.network import records
from clearway.roads.network.description import Network
from clearway.roads.network.junction import Junction
from clearway.roads.network.programs import Program
from clearway.roads.network.road_tables import RoadTableMaker
from clearway.roads.network.roads import Movement
from clearway.roads.network.routes import Routes
from clearway.roads.settings import Retiming
from clearway.roads.signals.choices import Choices
from clearway.roads.signals.design import Design
from clearway.roads.signals.tables import SignalTableMaker
from clearway.roads.timing.plans import Retimable, retimable
from clearway.roads.timing.webster import webster_programs
from clearway.roads.traffic import state as traffic_state
from clearway.roads.traffic.faults import LONGEST_INCIDENT
from clearway.roads.traffic.loops import loop_tables
from clearway.street.approaches import approach_tables, metres_in_sight
from clearway.street.config import FAULTS, StreetConfig
from clearway.street.fault_tables import blockable_rows, detector_table
from clearway.street.observe import Blocks
from clearway.street.own_control import reads_sumos_loops, runs_in_sumo
from clearway.street.state import Settings, Tables

_GRIDLOCK_TIME = 300  # s of standing still, after which SUMO would by default have teleported a vehicle
_MOST_LISTED = 20  # ids in a message
# The audit's findings that change how a corridor is simulated.
_EFFECTS = {"conflict": "one of them yields", "short-walk": "a pedestrian can hold up the phases after it"}
# Settings that leave the streets and the signals' designs as they are. A study varies them all.
_OF_ONE_RUN = ("control", "plan", "engine", "decision_interval", "max_steps", "randomise")


@dataclass(frozen=True, eq=False)
class Model:
    """All that follows from a street's settings, and is the same in every episode."""

    network: Network
    """As the source describes it."""
    routes: Routes
    junctions: list[Junction]
    designs: list[Design]
    """Each signal's groups, stages and clearances."""
    choices: list[Choices]
    """What can be asked of each."""
    signals: SignalTableMaker
    roads: RoadTableMaker
    """These two make `tables`, and know which row stands for what."""
    blocks: Blocks
    """Where each part of a junction's observation starts."""
    tables: Tables
    """What the kernel reads."""
    controlled: list[bool]
    """For each signal: false if it keeps its own control."""

    @property
    def horizon(self) -> int:
        return int(self.tables.settings.rules[0].horizon)

    @property
    def seconds(self) -> int:
        """That the horizon's steps come to. The last step may stop short, at the end of the source's span."""
        return self.horizon * int(self.tables.settings.rules[0].interval)

    @property
    def longest_wait(self) -> int:
        """The seconds within which every signal serves a call."""
        return max(each.longest_wait for each in self.choices)


def model_of(config: StreetConfig) -> Model:
    """Built once for the same settings and the same files."""
    return _build(
        config.replace({"sumo_output": None}) if config.sumo_output else config, load_network(config)
    )


class _Streets:
    """The slow part of a model, which all the controls of a source share."""

    def __init__(self, config: StreetConfig, network: Network) -> None:
        self._network, self.routes = network, _routes(network)
        self.junctions = [Junction(signal, self.routes.flows) for signal in network.signals]
        self.designs = [Design(signal, config) for signal in network.signals]
        self._roads: RoadTableMaker | None = None

    def roads(self, signals: SignalTableMaker, blocks: Blocks) -> RoadTableMaker:
        """It takes only the signals' groups, which are the same under any programs."""
        if self._roads is None:
            widths, meet = (blocks.lanes, blocks.exits), _Meetings(self.junctions, self.designs)
            self._roads = RoadTableMaker(
                self._network, self.routes, self.junctions, widths, signals.group_of, meet
            )
        return self._roads


_streets = lru_cache(maxsize=4)(_Streets)


@lru_cache(maxsize=16)
@collector_paused()
def _build(config: StreetConfig, network: Network) -> Model:
    _check(config, network)
    controlled = _controlled(config, network)
    varied = *_OF_ONE_RUN, *FAULTS, *config.chosen_by_agents, *config.weights
    plain = {name: StreetConfig.model_fields[name].default for name in varied}
    streets = _streets(config.replace(plain | config.fixed_by_protocol), network)
    routes, junctions, designs = streets.routes, streets.junctions, streets.designs
    choices = _choices(config, network, designs)
    blocks = _blocks(config, network, junctions, choices)
    _tell(config, network, choices)
    programs = _programs(config, network, junctions, choices)
    for j, design in enumerate(designs):
        if not controlled[j]:
            # Steps tell an agent which stage a neighbour shows. A timing plan stays in its source's form.
            is_ring_plan = design.pretimed_rings and config.control not in ("agent", "actuated")
            programs[j] = design.signal.existing or (
                design.fixed_time() if is_ring_plan else design.program()
            )
    crossings = {crossing: k for k, crossing in enumerate(network.crossings)}
    signals = SignalTableMaker(
        junctions, choices, programs, crossings, _controls(config, network), blocks.lanes, config
    )
    roads = streets.roads(signals, blocks)
    serves = np.zeros((len(junctions), blocks.phases, blocks.lanes), np.float32)
    storage = np.ones((len(junctions), blocks.exits))
    for j, (junction, own) in enumerate(zip(junctions, choices, strict=True)):
        serves[j, : len(own), : len(junction.lanes)] = junction.serves(own.lights)
        storage[j, : len(junction.exits)] = [max(link.length * len(link.lanes), 1) for link in junction.exits]
    watched = junctions if config.approaches else []
    in_sight = metres_in_sight(roads.roads.lanes, config.detector_range, len(junctions), blocks.lanes)
    settings = Settings(
        _rules(config, network, signals, blocks),
        serves.reshape(len(junctions), -1),
        storage,
        *approach_tables(watched, routes.flows, signals.group_of, in_sight, blocks.exits),
        np.array(config.durations, np.int64),
        detector_table(config, junctions, blocks, len(signals.loops)),
        blockable_rows(config, junctions, roads),
    )
    tables = Tables(
        settings, roads.roads, roads.travel, loop_tables(signals.loops, roads.row_of), signals.tables
    )
    return Model(network, routes, junctions, designs, choices, signals, roads, blocks, tables, controlled)


def _controlled(config: StreetConfig, network: Network) -> list[bool]:
    ids = [signal.id for signal in network.signals]
    for name in (*config.controlled, *config.lock):
        if name not in ids:
            raise unknown("signal", name, ids if len(ids) <= _MOST_LISTED else [*ids[:_MOST_LISTED], "..."])
    for name in (each for each in config.lock if not network.signals[ids.index(each)].existing):
        raise InputError(f"signal {name} cannot be locked, because {network.title} does not give its timing")
    kept = {*config.lock, *(ids[j] for j in network.outer_signals)}
    return [name not in kept and (not config.controlled or name in config.controlled) for name in ids]


def _controls(config: StreetConfig, network: Network) -> list[str]:
    """The setting `control`, as it applies to each signal."""
    return [
        config.control if controlled else "existing" if signal.existing else "fixed-time"
        for signal, controlled in zip(network.signals, _controlled(config, network), strict=True)
    ]


def _choices(config: StreetConfig, network: Network, designs: list[Design]) -> list[Choices]:
    return [
        Choices(design, config, by_pairs=control == "actuated" or (control == "agent" and config.phase_pairs))
        for design, control in zip(designs, _controls(config, network), strict=True)
    ]


def _blocks(
    config: StreetConfig, network: Network, junctions: list[Junction], choices: list[Choices]
) -> Blocks:
    needed = (
        max(len(each.lanes) for each in junctions),
        max(len(each.exits) for each in junctions),
        max(len(each.design.stages) for each in choices),
    )
    if any(0 < given < least for given, least in zip(config.widths, needed, strict=True)):
        raise InputError(
            f"widths={config.widths} is too small for {network.title}, which needs at least {needed}"
        )
    lanes, exits, phases = map(max, config.widths, needed)
    phases = max(phases, *map(len, choices))
    return Blocks.of(lanes, exits, phases, config)


@lru_cache(maxsize=4)
def _routes(network: Network) -> Routes:
    return Routes(network)


def _check(config: StreetConfig, network: Network) -> None:
    if config.control == "existing" and not all(signal.existing for signal in network.signals):
        raise InputError(
            f"{network.title} does not give every signal's timing, so there is no `existing`; try fixed-time"
        )
    keeps_existing = "existing" in _controls(config, network)
    beyond_us = [
        *network.notes["only in SUMO"],
        *(network.notes["control only in SUMO"] if keeps_existing else ()),
    ]
    for each in network.notes["control only in SUMO"] if keeps_existing else ():
        if config.has_faulty_detectors:
            raise InputError(
                f"{network.title} has {each}, which only SUMO can run, so no fault could reach its detectors"
            )
    if config.engine == "model" and beyond_us:
        raise InputError(
            f"{network.title} has {beyond_us[0]}, which our engine cannot model; use --engine sumo"
        )


def changes_to(config: StreetConfig, network: Network, choices: list[Choices]) -> list[str]:
    """Where we depart from the source under these settings."""
    mended = defaultdict(list)
    for own, control in zip(choices, _controls(config, network), strict=True):
        design = own.design
        if control not in ("existing", "plan"):
            for text in design.mended:
                mended[text].append(design.signal.id)
        by_stages = config.control in ("agent", "actuated") and len(own) > 1
        if by_stages and own.longest_round > own.longest_wait:
            text = f"serving every stage can take more than the longest wait of {config.longest_wait} s"
            mended[text].append(design.signal.id)
    return [
        *network.notes["change"],
        *(
            f"our engine does not follow {each}"
            for each in network.notes["approximation"]
            if config.engine == "model"
        ),
        *(f"under our controllers, at signal {_and_more(ids)}, {text}" for text, ids in mended.items()),
    ]


def without_choice(choices: Sequence[Choices]) -> list[str]:
    """A clause on those of these signals that have one stage, as a ramp meter has, if any do."""
    ids = [each.design.signal.id for each in choices if len(each) == 1]
    clause = "an agent has no choice at signal {}, which has a single stage and keeps its own timing"
    return [clause.format(_and_more(ids))] if ids else []


def _and_more(ids: list[str]) -> str:
    return ids[0] + and_more(len(ids) - 1)


def _tell(config: StreetConfig, network: Network, choices: list[Choices]) -> None:
    asked = zip(choices, _controls(config, network), strict=True)
    no_choice = without_choice([own for own, control in asked if control == "agent"])
    for text in (*network.notes["doubt"], *changes_to(config, network, choices), *no_choice):
        _tell_once(network.title, tuple(network.files), text)
    for finding in _own_findings(network) if network.corridor else ():
        if effect := _EFFECTS.get(finding.kind):
            fault = finding.message[0].lower() + finding.message[1:].removesuffix(".")
            _tell_once(network.title, tuple(network.files), f"{fault}, so {effect}")


@lru_cache(maxsize=4)
def _own_findings(network: Network) -> list[Finding]:
    return audit(network, own_programs(network))


@lru_cache(maxsize=256)
def _tell_once(title: str, files: tuple[object, ...], text: str) -> None:
    """The files tell apart sources of one title, and are the same for each period and demand of a source."""
    logging.getLogger("clearway").warning("In %s, %s.", title, text)


def programs_for(plan: Sequence[Retiming], signals: Sequence[Retimable]) -> list[Program]:
    if len(plan) != len(signals):
        raise InputError(f"a plan needs times for each of the {len(signals)} signals, not for {len(plan)}")
    return [signal.program(times) for signal, times in zip(signals, plan, strict=True)]


def _programs(
    config: StreetConfig, network: Network, junctions: list[Junction], choices: list[Choices]
) -> list[Program]:
    designs = [each.design for each in choices]
    if config.control == "plan":
        return programs_for(config.plan, [retimable(design, config) for design in designs])
    if config.control == "existing":
        return [design.signal.existing or design.program() for design in designs]
    if config.control == "webster":
        return webster_programs(network, junctions, designs, _controlled(config, network), config)
    return [
        each.design.fixed_time() if config.control == "fixed-time" else each.program() for each in choices
    ]


class _Meetings:
    """Whether the lights ever let two movements go at the same time."""

    def __init__(self, junctions: list[Junction], designs: list[Design]) -> None:
        self._open: dict[Movement, tuple[Design, set[str]]] = {}
        for junction, design in zip(junctions, designs, strict=True):
            for movement, head in junction.head_of.items():
                self._open[movement] = design, {lights for lights in design.states if lights[head] != "r"}

    def __call__(self, one: Movement, other: Movement) -> bool:
        if one not in self._open or other not in self._open:
            return True
        (signal, states), (other_signal, other_states) = self._open[one], self._open[other]
        return signal is not other_signal or bool(states & other_states)


def _rules(config: StreetConfig, network: Network, signals: SignalTableMaker, blocks: Blocks) -> Array:
    seconds = min(network.span, (config.max_steps or network.span) * config.decision_interval)
    detects = config.control == "actuated" or any(map(signals.reads_zones, range(len(network.signals))))
    detects |= reads_sumos_loops(config, network, signals)
    detects &= not runs_in_sumo(config, network)
    sumo_walks = config.engine == "sumo" and network.sumo and network.crossings
    trips = network.demand.expected(0, network.span)
    ends = [*(time for time, _ in network.demand.trips), *(flow.end for flow in network.demand.flows)]
    hours = (max(ends, default=0) if network.ends_when_empty else network.span) / 3600
    gridlock_time = max(_GRIDLOCK_TIME, 2 * (config.longest_wait or 0))
    rules = dict(config) | {
        "interval": config.step_seconds,
        "reading_interval": 1 if detects or sumo_walks else config.step_seconds,
        "horizon": math.ceil(seconds / config.step_seconds),
        "span": network.span,
        "ends_when_empty": network.ends_when_empty,
        "lanes": blocks.lanes,
        "phases": blocks.phases,
        "gridlock_time": gridlock_time + LONGEST_INCIDENT * (config.incidents > 0),
        "longest_vehicle": max((each.vehicle.length for each in network.demand.journeys), default=0),
        "reroutes": any(each.routes for each in network.demand.journeys),
        "emergency_share": config.emergencies * hours / max(trips, 1),
        "weights": [getattr(config, name) for name in config.weights],
    }
    return records.table(traffic_state.RULES, [rules])
