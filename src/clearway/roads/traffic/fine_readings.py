"""Counts on whole lanes, a grid of cells, and a list of the vehicles. Both engines use this."""

import numpy as np

from clearway.core.compile import Array, Record, record, rule
from clearway.roads.network.records import NONE, fields
from clearway.roads.network.tables import Roads
from clearway.roads.traffic.faults import times_counted
from clearway.roads.traffic.lanes import distance_to_line
from clearway.roads.traffic.state import STANDING, FineReadings, Traffic

# The vehicles on all of the road that leads to one stop line, and those on an exit.
WHOLE_LANE = record(*fields(np.float32, "lane_stopped lane_moving"))
WHOLE_EXIT = record(*fields(np.float32, "exit_stopped exit_moving"))
# The vehicles whose fronts are in one cell, and the sum of their speeds over the limit.
CELL = record(*fields(np.float32, "cell_count cell_pace"))
LISTED_VEHICLE = record(
    ("vehicle_id", np.int32),  # it stays the same for a whole trip. NONE in a row that is not in use
    ("vehicle_lane", np.int32),  # a row of the roads' lanes and paths
    *fields(np.float32, "vehicle_position vehicle_speed"),
    ("vehicle_approach", np.int32),  # the zone of the stop line that it is coming to, or NONE
    ("vehicle_distance", np.float32),  # to that line, or 0
)


@rule
def open_fine_readings(fine: FineReadings) -> None:
    _clear_counts(fine)
    for k in range(len(fine.vehicles)):
        _clear_row(fine.vehicles[k])


@rule
def take_fine_readings(rules: Record, roads: Roads, traffic: Traffic, fine: FineReadings) -> None:
    """Each array is empty unless its setting is on."""
    if rules.whole_lanes or rules.cells:
        _clear_counts(fine)
        for k in range(np.uint32(traffic.run[0].driving)):
            vehicle = traffic.vehicles[traffic.on_road[k]]
            _count(rules, fine, vehicle, roads.lanes[vehicle.lane])
    if rules.vehicles:
        _list_vehicles(roads, traffic, fine.vehicles)


@rule
def _clear_counts(fine: FineReadings) -> None:
    for k in range(len(fine.whole_lanes)):
        fine.whole_lanes[k].lane_stopped = fine.whole_lanes[k].lane_moving = 0.0
    for k in range(len(fine.whole_exits)):
        fine.whole_exits[k].exit_stopped = fine.whole_exits[k].exit_moving = 0.0
    for k in range(len(fine.cells)):
        for cell in range(fine.cells.shape[1]):
            fine.cells[k, cell].cell_count = fine.cells[k, cell].cell_pace = 0.0


@rule
def _count(rules: Record, fine: FineReadings, vehicle: Record, lane: Record) -> None:
    counted = times_counted(rules.detector_noise, vehicle, lane.owner)
    stopped = counted * (vehicle.speed < STANDING)
    if rules.whole_lanes and lane.zone != NONE:
        fine.whole_lanes[lane.zone].lane_stopped += stopped
        fine.whole_lanes[lane.zone].lane_moving += counted - stopped
    if rules.whole_lanes and lane.exit_road != NONE:
        fine.whole_exits[lane.exit_road].exit_stopped += stopped
        fine.whole_exits[lane.exit_road].exit_moving += counted - stopped
    place = int(distance_to_line(lane, vehicle) / rules.detector_range * rules.cells)
    if lane.zone != NONE and place < rules.cells:
        cell = fine.cells[lane.zone, max(place, 0)]
        cell.cell_count += counted
        cell.cell_pace += counted * vehicle.speed / lane.speed


@rule
def _list_vehicles(roads: Roads, traffic: Traffic, rows: Array) -> None:
    """Where they truly are, whatever faults the detectors have."""
    count = traffic.run[0].driving
    for k in range(count):
        vehicle, row = traffic.vehicles[traffic.on_road[k]], rows[k]
        lane = roads.lanes[vehicle.lane]
        row.vehicle_id, row.vehicle_lane, row.vehicle_approach = vehicle.serial, vehicle.lane, lane.zone
        row.vehicle_position, row.vehicle_speed = vehicle.position, vehicle.speed
        row.vehicle_distance = distance_to_line(lane, vehicle) if lane.zone != NONE else 0.0
    while count < len(rows) and rows[count].vehicle_id != NONE:
        _clear_row(rows[count])
        count += 1


@rule
def _clear_row(row: Record) -> None:
    row.vehicle_id = row.vehicle_lane = row.vehicle_approach = NONE
    row.vehicle_position = row.vehicle_speed = row.vehicle_distance = 0.0
