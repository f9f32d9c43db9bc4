"""Putting what SUMO reports where our own traffic would be, for the detectors and the pictures."""

import numpy as np

from clearway.core.compile import Array, record, rule
from clearway.roads.network.records import fields
from clearway.roads.traffic.draws import driver_key
from clearway.roads.traffic.state import Traffic

SIGHTING = record(
    *fields(np.int64, "lane next_lane"),
    *fields(np.float64, "position speed lost charged"),  # the last two as in `VEHICLE`
    *fields(np.int64, "standing legs_done number serial name"),
    *fields(np.float64, "length min_gap"),
    *fields(np.bool_, "emergency connected"),
)


@rule
def take_sightings(traffic: Traffic, sightings: Array) -> None:
    run = traffic.run[0]
    run.driving = min(len(sightings), len(traffic.vehicles))
    for k in range(run.driving):
        seen, vehicle = sightings[k], traffic.vehicles[k]
        vehicle.lane, vehicle.next_lane = seen.lane, seen.next_lane
        vehicle.position, vehicle.speed, vehicle.standing = seen.position, seen.speed, seen.standing
        vehicle.length, vehicle.min_gap = seen.length, seen.min_gap
        vehicle.emergency, vehicle.connected = seen.emergency, seen.connected
        vehicle.lost, vehicle.charged, vehicle.legs_done = seen.lost, seen.charged, seen.legs_done
        vehicle.trip, vehicle.key = seen.number, driver_key(run.key, seen.name)
        vehicle.serial = seen.serial
