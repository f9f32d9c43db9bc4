"""The traffic of one episode.

trips      every trip of the run. `due[second]` starts a list of those that are due in that second
entrances  each has a list of the trips that wait outside. `waiting` names those that have any
vehicles   a pool. The first `run.driving` entries of `on_road` name those in use, and the rest are free
lanes      each has a list of its vehicles, from `front` to `back`, linked by `ahead` and `behind`
accounts   for each junction, the seconds lost on its approaches, which make its reward

A *path* is the way through a junction from one lane to another, and is a row of `lanes` too. A *leg* is
one link of a journey.
"""

from typing import NamedTuple

import numpy as np

from clearway.core.compile import Array, record
from clearway.roads.network.records import fields
from clearway.roads.network.tables import VEHICLE_TYPE_FIELDS

TERMS = ("vehicles", "pedestrians", "emergency")  # whose seconds are lost
VEHICLES, PEDESTRIANS, EMERGENCY = range(len(TERMS))
STANDING = 0.1  # m/s, below which a vehicle has stopped, as SUMO counts it
CREEP = 0.01  # m/s. A driver who cannot go faster stays put

TRIP = record(
    *fields(np.float64, "departs lost"),  # `lost` is filled in when the trip, or the run, ends
    *fields(np.int32, "journey next"),
    *fields(np.bool_, "emergency finished"),
)
# The fields that every second needs come first, so that they share the processor's cache lines.
VEHICLE = record(
    ("position", np.float64),  # of its front, from the start of its lane
    ("speed", np.float64),
    ("braking", np.float64),  # the metres in which it could stop from that
    ("approach_speed", np.float64),  # planned from the vehicle ahead alone. Others judge it by this
    ("next_speed", np.float64),
    ("least_speed", np.float64),  # below which it does not dawdle, having found a gap
    ("limit", np.float64),  # its desired speed on this lane
    ("pace", np.float64),  # its speed, or what it had lately if that was more
    ("advice", np.float64),  # the most that it will drive in the next second, to help a change of lane
    ("horizon", np.float64),  # how many metres ahead it must plan in this second
    ("plain_until", np.float64),  # the position up to which only the vehicle ahead can matter: see `join`
    ("next_event", np.float64),  # the position past which it needs more than moving, likewise
    ("lost", np.float64),  # seconds
    ("key", np.uint64),  # of its random draws
    *fields(np.uint32, "trip lane"),
    *fields(np.int32, "ahead behind"),
    ("standing", np.int32),  # seconds, without a break
    ("red_light", np.int32),  # the signal group at whose red light it stands, or NONE
    *fields(np.bool_, "emergency is_train connected must_change may_pass"),
    ("minds_left", np.bool_),  # on an open road, where it must not pass those in the lane to its left
    ("is_pressed", np.bool_),  # it must change lane now
    ("hindered", np.bool_),  # by the vehicle ahead
    *fields(np.float64, f"{VEHICLE_TYPE_FIELDS} speed_factor exit_position"),
    ("dwells_until", np.float64),  # NEVER, unless it is at a stop
    ("charged", np.float64),  # what `lost` was at the last reading of the detectors
    ("odometer", np.float64),  # at the start of its lane
    ("stood_at", np.float64),  # what the odometer and the position came to when it last stood
    *fields(np.uint32, "leg choice"),
    ("legs_done", np.int32),
    ("path", np.int32),  # the one that it will take from the end of its lane, or NONE
    # At junctions.
    ("saw_a_stop", np.int32),  # the last second in which it slowed or stood for one
    ("gives_way_at", np.int32),  # the path on which it is looking for a gap, or NONE
    *fields(np.float64, "gives_way_in gives_way_after"),  # metres to the place, and to it from the stop line
    ("way_out_speed", np.float64),  # the most that those in and beyond that junction leave it
    ("stops_in", np.float64),  # metres to where it must stop for want of a view or of a gap, or NEVER
    ("entered", np.float64),  # when it came onto its path, or NEVER
    ("committed", np.float64),  # when it passed the place there where it could have waited, or NEVER
    # For changing lane.
    ("full_room", np.float64),  # the metres in which it could react and stop from its desired speed
    ("queue_beyond", np.float64),  # metres of vehicles on its way past this link, or NEVER until it looks
    ("urge", np.float64),  # to pass on the left if positive, and on the right if negative
    ("kept_left", np.float64),  # seconds for which the lane to the right would have done as well
    ("beside", np.int32, (2,)),  # a vehicle that was near it in the lane to the right and the left, or NONE
    ("next_lane", np.int32),  # for a connected vehicle: where it will queue on its next link, or NONE
    ("approaches", np.int32),  # the junction on whose incoming road it is, or NONE
    *fields(np.int32, "visited visit"),  # how many it has come to, and that one's place in its `visits`
    ("serial", np.int32),  # how many came before it. The number of its trip would hint at those to come
)
LANE_STATE = record(
    *fields(np.int32, "front back count"),
    ("occupied", np.float64),  # the metres that its vehicles would fill in a queue
    # The nearest vehicle that means to come onto it, as of the second `claimed_at`.
    *fields(np.int32, "claimant claimed_at"),
    ("claim_distance", np.float64),
    # The last vehicle to leave its end, whose tail may still be on it, its trip, and its odometer at the
    # lane's start.
    *fields(np.int32, "last_out last_out_trip"),
    ("last_out_mark", np.float64),
    ("slowed_by", np.float64),  # m/s: how far below the limit its link's traffic has lately been
    ("held_until", np.int32),  # by pedestrians
    ("blocked_until", np.int32),  # at its end, by an incident
    # On a path that others yield to: its list in `notices`, as of the second `noticed_at`.
    *fields(np.int32, "first_notice noticed_at"),
    # On a path: how far off the first vehicle was that found no room beyond it, in the second `jammed_at`.
    ("jammed_at", np.int32),
    ("jammed_from", np.float64),
)
# That a vehicle means to take a path which is further on than the end of its own lane.
NOTICE = record(("distance", np.float64), *fields(np.int32, "vehicle next"))
ENTRANCE_STATE = record(
    *fields(np.int32, "front back count emergencies"),
    ("lost", np.float64, (len(TERMS),)),  # since the last reading
)
# Of a junction, in this step: the seconds lost so far, and at its end the reward with its terms.
ACCOUNT = record(*fields((np.float64, (len(TERMS),)), "lost terms"), ("reward", np.float64))
RUN = record(
    ("key", np.uint64),
    *fields(np.int32, "trips driving waiting notices"),  # the entries in use. `driving` counts `on_road`
    ("seats", np.int32),  # the most vehicles that have been in use at once
    *fields(np.int32, "cancelled first_cancelled"),  # trips that a fork has dropped, and where those start
    *fields(np.int32, "due arrived stops emergencies_due pedestrians_due"),  # counts so far
    *fields(np.int32, "longest_queue longest_standing"),
    *fields(np.int32, "approaching approached"),  # vehicles on a signal's incoming road: now, and ever
    ("clock", np.int32),  # the second that is being played
    # How the day's drivers differ from the usual, under `randomise`. The last is in seconds.
    *fields(np.float64, "reaction_factor acceleration_factor gap_reduction"),
    *fields(np.float64, "seconds_travelled seconds_approaching"),
    ("seconds_lost", np.float64, (len(TERMS),)),
)
RULES = record(
    *fields(np.int64, "interval span horizon"),  # a step's seconds, a run's seconds, and a run's steps
    *fields(np.int64, "reading_interval gridlock_time"),
    *fields(np.int64, "lanes phases cells"),  # that each junction is padded to, and the cells of a lane
    *fields(np.float64, "detector_noise detector_failures incidents"),
    *fields(np.float64, "longest_vehicle detector_range emergency_share v2x v2x_noise"),
    ("weights", np.float64, (len(TERMS),)),
    *fields(np.bool_, "randomise ends_when_empty reroutes approaches whole_lanes vehicles"),
)
PICKED_LISTS = 5


class Traffic(NamedTuple):
    run: Array  # of one record, since compiled code cannot return a bare one in a tuple
    trips: Array
    due: Array
    entrances: Array
    waiting: Array
    vehicles: Array
    on_road: Array
    picked: Array  # scratch: lists of the vehicles that later passes must attend to
    notices: Array  # scratch
    lanes: Array
    accounts: Array
    visits: Array  # [vehicle, visit]: see `visits.py`


class Readings(NamedTuple):
    """What the detectors report."""

    zones: Array
    occupied: Array  # metres of each outgoing link
    walkers: Array
    approaches: Array  # per zone, with the setting `approaches`
    departures: Array  # [outgoing link, second modulo HISTORY]: the vehicles that have entered it so far
    failures: Array  # with the setting `detector_failures`: whether each detector works, is dead or is stuck


class FineReadings(NamedTuple):
    """What the settings `whole_lanes`, `cells` and `vehicles` add."""

    whole_lanes: Array  # per zone
    whole_exits: Array  # per outgoing link
    cells: Array  # [zone, cell], from the stop line back
    vehicles: Array
