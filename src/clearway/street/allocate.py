"""Making room for the state of a batch of episodes."""

import math

import numpy as np

from clearway.core.compile import Array
from clearway.roads.network import records
from clearway.roads.signals import state as signal_state
from clearway.roads.signals.state import PlanTables, SignalState
from clearway.roads.traffic import fine_readings
from clearway.roads.traffic import state as traffic_state
from clearway.roads.traffic.approaches import APPROACH, HISTORY
from clearway.roads.traffic.day import MOST_DEMAND
from clearway.roads.traffic.state import FineReadings, Readings, Traffic
from clearway.roads.traffic.visits import MOST_VISITS, VISIT
from clearway.street.model import Model
from clearway.street.state import State

_SEEN_BY_HOOKS = {"signals.controllers", "signals.groups", "readings.zones", "readings.walkers"}


def allocate(model: Model, size: int) -> dict[str, Array]:
    """The state of `size` episodes, in the order of `State`."""
    tables, rules, demand = model.tables, model.tables.settings.rules[0], model.network.demand
    expected = demand.expected(0, rules.span) * (MOST_DEMAND if rules.randomise else 1)
    most_trips = math.ceil(expected + 9 * math.sqrt(expected)) + 20
    last_trip = max([*(time for time, _ in demand.trips), *(flow.end for flow in demand.flows)], default=0)
    smallest = min((each.vehicle.space for each in model.roads.journeys), default=1)
    most_vehicles = int((tables.roads.lanes["length"] // max(smallest, 1) + 2).sum())
    if not model.network.notes["only in SUMO"]:  # otherwise SUMO may add vehicles of its own
        most_vehicles = min(most_vehicles, 2 * most_trips)

    def rows(count: int, dtype: np.typing.DTypeLike) -> Array:
        return np.zeros((size, count), dtype)

    zones, exits = len(model.junctions) * model.blocks.lanes, tables.settings.storage.size
    state = State(
        PlanTables(*(np.tile(each, (size, 1)) for each in model.signals.plan)),
        SignalState(
            controllers=rows(len(model.junctions), signal_state.CONTROLLER),
            groups=rows(len(tables.signals.groups), signal_state.GROUP_STATE),
            rings=rows(len(tables.signals.rings), signal_state.RING_STATE),
            called=rows(len(model.signals.plan.phases), bool),
            waiting_since=rows(len(tables.signals.calls), np.int32),
            loops=rows(len(tables.signals.loops), records.LOOP_STATE),
        ),
        Traffic(
            run=rows(1, traffic_state.RUN),
            trips=rows(most_trips, traffic_state.TRIP),
            due=rows(math.ceil(min(last_trip, rules.span)) + 2, np.int32),
            entrances=rows(len(tables.travel.entrances), traffic_state.ENTRANCE_STATE),
            waiting=rows(len(tables.travel.entrances), np.uint32),
            vehicles=rows(most_vehicles, traffic_state.VEHICLE),
            on_road=rows(most_vehicles, np.uint32),
            picked=np.zeros((size, traffic_state.PICKED_LISTS, most_vehicles + 1), np.uint32),
            notices=rows(most_vehicles, traffic_state.NOTICE),
            lanes=rows(len(tables.roads.lanes), traffic_state.LANE_STATE),
            accounts=rows(len(model.junctions), traffic_state.ACCOUNT),
            visits=np.zeros((size, most_vehicles, min(len(model.junctions), MOST_VISITS)), VISIT),
        ),
        Readings(
            zones=rows(zones, records.ZONE),
            occupied=rows(exits, np.float64),
            walkers=rows(len(model.network.crossings), records.WALKERS),
            approaches=rows(len(tables.settings.lanes), APPROACH),
            departures=np.zeros((size, exits * rules.approaches, HISTORY), np.int32),
            failures=rows(len(tables.settings.detectors), np.int8),
        ),
        FineReadings(
            whole_lanes=rows(zones * rules.whole_lanes, fine_readings.WHOLE_LANE),
            whole_exits=rows(exits * rules.whole_lanes, fine_readings.WHOLE_EXIT),
            cells=np.zeros((size, zones, rules.cells), fine_readings.CELL),
            vehicles=rows(most_vehicles * rules.vehicles, fine_readings.LISTED_VEHICLE),
        ),
    )
    named = {
        f"{part_name}.{name}": array
        for part_name, part in state._asdict().items()
        for name, array in part._asdict().items()
    }
    seen = _SEEN_BY_HOOKS | {f"fine.{name}" for name, array in state.fine._asdict().items() if array.size}
    return {name if name in seen else f"_{name}": array for name, array in named.items()}
