"""How the tables and the state of a street are handed to the kernels, and taken apart again.

A kernel is given one flat tuple: the arrays of each part of `Tables`, then those of each part of `State`.
"""

from itertools import accumulate
from typing import NamedTuple, get_type_hints

import numpy as np

from clearway.core.compile import Array, rule
from clearway.core.engine import World, episode_record
from clearway.roads.network.records import fields
from clearway.roads.network.tables import Roads, Travel
from clearway.roads.signals.state import PlanTables, Signals, SignalState, SignalTables
from clearway.roads.traffic.loops import LoopTables
from clearway.roads.traffic.state import TERMS, FineReadings, Readings, Traffic

EPISODE = episode_record(
    *fields(np.int32, "time departed throughput longest_queue"),
    *fields(np.float64, "delay pedestrian_delay emergency_delay delay_p95 travel_time stops co2"),
    ("junction_travel_time", np.float64),
    ("gridlocked", np.bool_),
    terms=len(TERMS),
)


class Settings(NamedTuple):
    rules: Array  # of one record
    serves: Array  # [junction, stage * lanes + lane]: the share of the lane's traffic, halved if it yields
    storage: Array  # [junction, outgoing link]: metres of lane
    lanes: Array  # per zone, with the setting `approaches`: an `INCOMING_LANE`
    feeds: Array  # of `FEED`
    durations: Array  # the setting
    detectors: Array  # with the setting `detector_failures`: each that can fail, as a `DETECTOR`
    blockable: Array  # with the setting `incidents`: the rows of the lanes that one can block


class Tables(NamedTuple):
    settings: Settings
    roads: Roads
    travel: Travel
    loops: LoopTables
    signals: SignalTables


class State(NamedTuple):
    """Each array has a row per episode."""

    plan: PlanTables
    signals: SignalState
    traffic: Traffic
    readings: Readings
    fine: FineReadings


class Street(NamedTuple):
    """The tables, with the state of one episode."""

    settings: Settings
    roads: Roads
    travel: Travel
    loops: LoopTables
    signals: Signals
    traffic: Traffic
    readings: Readings
    fine: FineReadings


STATE_NAMES = [f"{part}.{name}" for part, kind in get_type_hints(State).items() for name in kind._fields]
_PARTS = Settings, Roads, Travel, LoopTables, SignalTables, PlanTables, SignalState, Traffic, Readings
_ROADS, _TRAVEL, _LOOPS, _SIGNALS, _PLAN, _SIGNAL_STATE, _TRAFFIC, _READINGS, _FINE = accumulate(
    len(part._fields) for part in _PARTS
)


@rule
def unpack(world: World, b: int) -> Street:
    timings, steps, phases = world[_PLAN:_SIGNAL_STATE]
    controllers, groups, rings, called, waiting_since, loops = world[_SIGNAL_STATE:_TRAFFIC]
    traffic_arrays = world[_TRAFFIC:_READINGS]
    run, trips, due, entrances, waiting, vehicles, on_road = traffic_arrays[:7]
    picked, notices, lanes, accounts, visits = traffic_arrays[7:]
    zones, occupied, walkers, approaches, departures, failures = world[_READINGS:_FINE]
    whole_lanes, whole_exits, cells, listed = world[_FINE:]
    signals = Signals(
        SignalTables(*world[_SIGNALS:_PLAN]),
        PlanTables(timings[b], steps[b], phases[b]),
        SignalState(controllers[b], groups[b], rings[b], called[b], waiting_since[b], loops[b]),
        zones[b],
        walkers[b],
    )
    traffic = Traffic(
        run[b],
        trips[b],
        due[b],
        entrances[b],
        waiting[b],
        vehicles[b],
        on_road[b],
        picked[b],
        notices[b],
        lanes[b],
        accounts[b],
        visits[b],
    )
    return Street(
        Settings(*world[:_ROADS]),
        Roads(*world[_ROADS:_TRAVEL]),
        Travel(*world[_TRAVEL:_LOOPS]),
        LoopTables(*world[_LOOPS:_SIGNALS]),
        signals,
        traffic,
        Readings(zones[b], occupied[b], walkers[b], approaches[b], departures[b], failures[b]),
        FineReadings(whole_lanes[b], whole_exits[b], cells[b], listed[b]),
    )
