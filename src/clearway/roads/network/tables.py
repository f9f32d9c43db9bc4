"""A network's roads and demand as the tables that the kernels read. Rows refer to each other by number."""

from typing import NamedTuple

import numpy as np

from clearway.core.compile import Array, record
from clearway.roads.network.records import fields, rows_of

# A lane of a link, or the path of a movement through a junction. The lanes of a link are adjacent rows.
LANE = record(
    *fields(np.float64, "length speed"),
    *fields(np.bool_, "is_path in_roundabout keep_clear yields_at_line looks_at_exit is_zipper ends_block"),
    ("first_come", np.bool_),  # at an all-way stop
    ("has_priority", np.bool_),  # over some other path
    ("passing_on_the_left", np.bool_),  # only, if it is an open road. That is the rule in a SUMO source
    ("sign", np.int8),  # the light that stands for a path's right of way, if it has no signal group
    ("group", np.int32),
    *fields(np.uint32, "source target"),  # the lanes that a path joins
    ("feeder", np.int32),  # the first path that leads into a lane, or the next with a path's target. Or NONE
    *fields(np.float64, "waits_at stops_short visibility"),
    *rows_of("conflict"),
    *fields(np.int32, "place siblings"),  # from the kerb, and how many lanes its link has
    ("zone", np.int32),  # that of the signal's lane which it leads to, or NONE
    ("zone_behind", np.int32),  # that of the stop line at which a signal's path starts, or NONE
    ("offset", np.float64),  # from its end to the stop line of that zone
    ("approaches", np.int32),  # the junction whose incoming road it is part of, or NONE
    ("owner", np.uint32),  # the junction that pays for time lost on it
    ("exit", np.int32),  # which of the junctions' outgoing links it is part of, or NONE
    ("exit_road", np.int32),  # the same for the whole road that such a link starts, with any bays
)

# How another path, the foe, meets a path. Distances are from each one's stop line.
# Paths that part start from the same lane. A track closes the roads over its level crossing.
CROSSES, MERGES, PARTS, CLOSES = range(4)
CONFLICT = record(
    ("foe", np.uint32),
    ("kind", np.int8),
    *fields(np.bool_, "outranked outranks"),  # by the right of way, whatever the lights
    *fields(np.bool_, "yields yields_inside"),  # its drivers need a gap: at the line, and in the junction
    *fields(np.float64, "starts ends foe_starts foe_ends"),  # where each comes close, and is clear again
)
LEG = record(
    *rows_of("lane"),
    ("first_choice", np.uint32),  # a row of `choices` for each of those lanes
    *rows_of("onward"),
    ("stop_lane", np.int32),  # NONE, unless the leg ends at a stop
    *fields(np.float64, "stop_position stop_duration stop_until"),
)
ONWARD = record(("leg", np.uint32), ("cumulative_chance", np.float64))  # among those of a leg
CHOICE = record(  # see `LaneChoice`
    ("path", np.int32),
    ("shift", np.int8),
    *fields(np.bool_, "may_pass_right may_pass_left has_left_lane"),
    *fields(np.float64, "reach circling"),
)
# `lists` has three numbers for each path that a crossing's pedestrians hold up: its row, and the seconds for
# which they do so from the near end and from the far end. It has two for each pedestrian who comes on every
# day: the second, and the end.
NEAR_END, FAR_END = 1, 2
CROSSING = record(
    *rows_of("hold"),
    *rows_of("arrival"),
    ("rate", np.float64),  # the chance that one comes in a second
    ("group", np.int32),  # NONE where pedestrians have priority
    ("owner", np.uint32),
)


class Roads(NamedTuple):
    lanes: Array
    conflicts: Array
    legs: Array
    onward: Array
    choices: Array


VEHICLE_TYPE_FIELDS = (
    "length min_gap acceleration deceleration reaction_time dawdle top_speed "
    "gap_margin impatience growing_impatience eagerness"
)
FASTEST, AVERAGE = -1.0, -2.0  # in place of an entry speed
AT_START, AT_RANDOM = -1.0, -2.0  # in place of an entry position
JOURNEY = record(
    *fields(np.uint32, "leg entrance"),
    *fields(np.float64, "entry_speed entry_position exit_position"),
    *fields(np.float64, f"{VEHICLE_TYPE_FIELDS} speed_factor speed_deviation"),
    *rows_of("route"),  # in `lists`: the journeys to choose among
    ("free_time", np.float64),
    *fields(np.bool_, "emergency is_train"),
)
# Where trips wait to enter: one queue for each set of lanes that they may enter on.
ENTRANCE = record(*rows_of("lane"))  # in `lists`
DEPARTURE = record(("time", np.float64), ("journey", np.uint32))
SPACINGS = ("poisson", "each second", "even")
POISSON, EACH_SECOND, EVEN = range(len(SPACINGS))
FLOW = record(*rows_of("journey"), *fields(np.float64, "begin end rate"), *fields(np.int32, "spacing most"))


class Travel(NamedTuple):
    """The demand."""

    journeys: Array
    entrances: Array
    departures: Array
    flows: Array
    crossings: Array
    lists: Array
