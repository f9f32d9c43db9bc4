"""From settings to a network, and from the network to all the tables that the kernels read."""

import logging
import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.core.extras import require
from clearway.street import layouts, state
from clearway.street.config import CONTROLS, StreetConfig
from clearway.street.network import Network
from clearway.street.observe import Blocks
from clearway.street.roads import Roads, Row, append, table
from clearway.street.routes import Routes
from clearway.street.sources.counts import Hour, read_counts
from clearway.street.state import NONE, Tables
from clearway.street.timing import Junction, TimingPlan, clearance, webster_plans

MOST_DEMAND = 1.25  # the most that `randomise` scales the demand by
_RANDOMISED_BINS = 6


@dataclass(frozen=True, eq=False)
class Model:
    network: Network
    hour: Hour | None
    junctions: list[Junction]
    roads: Roads
    blocks: Blocks
    tables: Tables
    most_trips: int

    @property
    def horizon(self) -> int:
        return int(self.tables.rules[0].horizon)


def model_of(config: StreetConfig) -> Model:
    """Built once for the same settings and the same files."""
    source = config.counts or config.sumo
    if source is None:
        return _build(config, None)
    if not source.is_file():
        raise InputError(f"there is no file {str(source)!r}")
    require("streets", "a file of counts or a SUMO network")
    files = [source]
    if config.sumo:
        from clearway.street.sumo.reader import read_configuration

        files += (path for paths in read_configuration(source)[1].values() for path in paths)
    return _build(config, (source.absolute(), hash(tuple(path.stat().st_mtime_ns for path in files))))


def allocate(model: Model, size: int) -> dict[str, Array]:
    """The state of `size` episodes, in the order of `Street`."""
    tables = model.tables
    return {
        "_run": np.zeros((size, 1), state.RUN),
        "lights": np.zeros((size, len(tables.signals)), state.LIGHTS),
        "zones": np.zeros((size, tables.incoming.size), state.ZONE),
        "walkers": np.zeros((size, len(tables.crossings)), state.WALKERS),
        "_waiting_since": np.zeros((size, len(tables.calls)), np.int32),
        "_queues": np.zeros((size, len(tables.lanes)), state.QUEUE),
        "_ready": np.zeros((size, len(tables.lanes)), np.float32),
        "_vehicles": np.zeros((size, model.most_trips), state.VEHICLE),
    }


@lru_cache(maxsize=16)
def _build(config: StreetConfig, version: tuple[Path, int] | None) -> Model:
    network, hour = _network(config, version)
    routes = Routes(network)
    junctions = [Junction(signal, routes.flows, config) for signal in network.signals]
    blocks = Blocks.of(
        lanes=max(len(each.lanes) for each in junctions),
        exits=max(len(each.exits) for each in junctions),
        phases=max(len(each.signal.phases) for each in junctions),
        v2x=config.v2x > 0,
    )
    roads = Roads(network, routes, junctions, blocks.lanes, config)
    demand = _demand(network, routes, config.randomise)
    expected = sum(routes.trips.values())
    tables = Tables(
        _rules(config, network, roads, expected),
        roads.lanes,
        roads.turns,
        roads.foes,
        roads.hops,
        roads.choices,
        *_signals(config, network, junctions, roads, blocks),
        roads.sources,
        *demand,
    )
    most = expected * MOST_DEMAND**config.randomise
    return Model(network, hour, junctions, roads, blocks, tables, math.ceil(most + 9 * math.sqrt(most)) + 20)


def _network(config: StreetConfig, version: tuple[Path, int] | None) -> tuple[Network, Hour | None]:
    if version is None:
        return layouts.grid(config), None
    if config.sumo:
        return _read_sumo(*version), None
    hour = _read_counts(*version, config.site, config.day, config.start, config.date_order)
    return layouts.counted_junction(config, hour), hour


@lru_cache(maxsize=4)
def _read_counts(path: Path, version: int, *choices: Any) -> Hour:
    return read_counts(path, *choices)


@lru_cache(maxsize=4)
def _read_sumo(path: Path, version: int) -> Network:
    from clearway.street.sumo.reader import read_sumo

    network = read_sumo(path)
    for omission in network.omissions:
        logging.getLogger("clearway").warning("Not modelled, in %s: %s.", path.name, omission)
    return network


def _rules(config: StreetConfig, network: Network, roads: Roads, trips: float) -> Array:
    horizon = math.ceil(network.span / config.decision_interval)
    rules = dict(config) | {
        "control": CONTROLS.index(config.control),
        "interval": config.decision_interval,
        "horizon": min(config.max_steps or horizon, horizon),
        "gates": roads.gates,
        "span": network.span,
        "headway": 3600 / config.saturation_flow,
        "pedestrians": config.pedestrians / 3600,
        "emergency_share": config.emergencies * network.span / 3600 / max(trips, 1),
        "weights": [getattr(config, name) for name in config.weights],
    }
    return table(state.RULES, [rules])


def _demand(network: Network, routes: Routes, randomise: bool) -> tuple[Array, Array, Array]:
    """To be varied, fixed trips become Poisson flows."""
    index = {source: k for k, source in enumerate(routes.trips)}
    times = np.array([time for time, _ in network.trips], np.float64)
    sources = np.array([index[source] for _, source in network.trips], np.int64)
    means = np.array(list(network.flows.values()), np.float64).T if network.flows else np.zeros((0, 0))
    if randomise and network.trips:
        means = np.zeros((_RANDOMISED_BINS, len(index)))
        np.add.at(means, ((times * _RANDOMISED_BINS // network.span).astype(int), sources), 1)
        times, sources = times[:0], sources[:0]
    return np.ascontiguousarray(means.cumsum(axis=1)), times, sources


def plans_of(config: StreetConfig, network: Network, junctions: list[Junction]) -> list[TimingPlan]:
    if config.control == "webster":
        return webster_plans(network, junctions)
    return [junction.own_plan() for junction in junctions]


def _signals(
    config: StreetConfig, network: Network, junctions: list[Junction], roads: Roads, blocks: Blocks
) -> tuple[Array, Array, Array, Array, Array, Array, Array]:
    """The tables from `signals` to `serves`."""
    count = len(junctions)
    phases, exits = np.zeros((count, blocks.phases), state.PHASE), np.zeros((count, blocks.exits), state.EXIT)
    incoming, serves = (
        np.zeros((count, blocks.lanes), np.uint32),
        np.zeros((count, blocks.phases, blocks.lanes), np.float32),
    )
    signals, calls, crossings = list[Row](), list[Row](), list[Row]()
    for j, (junction, plan) in enumerate(zip(junctions, plans_of(config, network, junctions), strict=True)):
        n_phases, n_lanes = junction.serves.shape
        serves[j, :n_phases, :n_lanes] = junction.serves
        incoming[j, :n_lanes] = [roads.lane_of[key] for key in junction.lanes]
        phases[j, :n_phases] = table(state.PHASE, _phases(junction, plan, own=config.control == "fixed-time"))
        for k, link in enumerate(junction.exits):
            first = roads.lane_of[link, min(link.shapes)]
            exits[j, k] = first, first + len(link.shapes), roads.lanes["storage"][first] * len(link.shapes)
        own = [
            {"phases": _bits(each.phases), "blocks": _bits(each.blocks), "clearance": clearance(each)}
            for each in junction.signal.crossings
        ]
        walks = [
            {
                "zone": NONE,
                "crossing": len(crossings) + k,
                "phase": each.phases[0],
                "phases": _bits(each.phases),
            }
            for k, each in enumerate(junction.signal.crossings)
        ]
        signals.append(
            {
                "phases": n_phases,
                "lanes": n_lanes,
                "exits": len(junction.exits),
                "cycle": plan.cycle,
                "offset": plan.offset,
            }
            | append(calls, "call", [*_lane_calls(junction, j * blocks.lanes), *walks])
            | append(crossings, "crossing", own)
        )
    others = table(state.CALL, calls), table(state.CROSSING, crossings), serves.reshape(count, -1)
    return table(state.SIGNAL, signals), phases, incoming, exits, *others


def _phases(junction: Junction, plan: TimingPlan, own: bool) -> list[Row]:
    ends = np.cumsum(np.add(plan.greens, junction.intergreens)) - junction.intergreens
    best = (junction.serves > 0) & (junction.serves >= junction.serves.max(axis=0) - 1e-6)
    return [
        vars(phase)
        | {
            "lit": _lights(phase.state, "Gg"),
            "protected": _lights(phase.state, "G"),
            "own_yellow": _lights(phase.own_yellow, "Gg") if own and phase.own_yellow else NONE,
            "slot": junction.shortest[p] + junction.intergreens[p],
            "ends": ends[p],
            "best_for": _bits(np.flatnonzero(best[p]).tolist()),
        }
        for p, phase in enumerate(junction.signal.phases)
    ]


def _lane_calls(junction: Junction, first_zone: int) -> list[Row]:
    """One for each set of phases that serves some of a lane's traffic."""
    calls = {}
    for k, shares in enumerate(junction.shares):
        for service in junction.service.T[shares > 0]:
            if phases := _bits(np.flatnonzero(service).tolist()):
                best = int(((service > 0) * junction.serves[:, k]).argmax())
                calls[k, phases] = {"zone": first_zone + k, "crossing": NONE, "phase": best, "phases": phases}
    return list(calls.values())


def _lights(state: str, letters: str) -> int:
    return _bits([k for k, letter in enumerate(state) if letter in letters])


def _bits(places: list[int]) -> int:
    return sum(1 << place for place in places)
