"""The records of `sector`. In them, speeds are in NM a second, and rates of climb in feet a second.

A place is kept twice. On the globe it is a unit vector from the earth's centre, which is what moves and what
separation is measured on. On the radar it is `x` and `y`, in NM east and north of the sector's centre.
"""

from typing import Any, NamedTuple

import numpy as np

from clearway.core.compile import Array, Record, record, rule, template
from clearway.core.engine import World, episode_record
from clearway.formats.tracks.description import Flight

TERMS = ("losses", "exits", "time", "clearances")
LOSSES, EXITS, TIME, CLEARANCES = range(len(TERMS))
# A row's stages. It is LEFT for a whole step, to tell a flight's end from the next's start.
FREE, WAITING, FLYING, LEFT = range(4)
GENERATED = -1  # in place of a row of the file's flights
SIDES = 32  # of the convex outline, beyond which a flight has strayed


def _floats(names: str) -> list[tuple[str, Any]]:
    return [(name, np.float64) for name in names.split()]


AIRCRAFT = record(
    ("stage", np.int8),
    ("is_flying", np.bool_),  # whether it is at that stage, as of the last observation
    ("clearance", np.int8),  # the one that it was given in the last step
    ("is_direct", np.bool_),  # whether it is flying to its exit, and not holding a track
    ("mach_steps", np.int8),  # from its filed Mach number
    ("has_missed", np.bool_),  # its exit, once it has left
    ("is_resolving", np.bool_),  # whether mvp is steering it
    ("flight", np.int32),  # its number in the episode
    ("listed", np.int32),  # the file's flight that it is or copies, or GENERATED
    ("entered", np.int32),  # the second of its hand-over
    *_floats("x y vx vy altitude climb"),
    *_floats("globe_x globe_y globe_z"),
    *_floats("heading_east heading_north airspeed ground_east ground_north"),
    *_floats("cleared_level track_east track_north"),  # the track that it holds, unless it is direct
    ("named_level", np.float64),  # in its last clearance, on which the pilot may have yet to act
    *_floats("exit_x exit_y exit_level exit_globe_x exit_globe_y exit_globe_z"),
    *_floats("route_x route_y"),  # the direction from its entry to its exit, on the radar
    *_floats("filed_mach highest_level deadline"),
    *_floats("turn_acceleration acceleration climb_rate"),  # the first is g tan(bank)
    *_floats("to_go time_lost"),  # the NM to its exit, and the seconds over the direct flight
    ("closest", np.float64),  # in the last step, to any aircraft that it was not vertically clear of
    *_floats("steered_east steered_north"),  # the ground velocity that mvp asks for
    ("aircraft_terms", np.float64, (len(TERMS),)),
    ("aircraft_rewards", np.float64),
)
EPISODE = episode_record(
    *((name, np.int32) for name in ("time", "flights", "flying", "waiting", "left", "missed")),
    *((name, np.int32) for name in ("losses", "clearances")),
    *_floats("seconds_flown seconds_direct seconds_lost wind_east wind_north"),
    terms=len(TERMS),
)
RUN = record(
    ("key", np.uint64),
    *_floats("rate lowest_level highest_level"),  # the first is of the flights that are drawn, a second
    ("fixes", np.int32),  # on the outline, through which all flights enter and leave; 0 for anywhere
    ("most_level_changes", np.int32),
    ("next_listed", np.int32),  # the first of the file's flights that has no row yet
    ("next_drawn", np.int32),  # likewise of those that are drawn,
    ("next_due", np.float64),  # and when that is due
)
RULES = record(
    *((name, np.float64, (3,)) for name in ("up", "east", "north")),  # at the sector's centre
    ("reach", np.float64, (SIDES,)),  # of the outline, in each of that many directions
    *_floats("rate kept_share lowest_level highest_level least_wind most_wind wind_from demand_scale"),
    *((name, np.int32) for name in ("horizon", "most_drawn", "first_copied")),
    *((name, np.bool_) for name in ("is_generated", "randomise", "steers_itself", "draws_wind_from")),
    ("weights", np.float64, (len(TERMS),)),
)
FLIGHT = record(*_floats(" ".join(Flight._fields)))
# A generated flight as it was planned: where it would be at time 0, its velocity, and when it would leave.
PLAN = record(*_floats("x y vx vy altitude leaves_at"))
PAIR = record(("has_lost", np.bool_), ("is_resolving_it", np.bool_))
TRAIL_POINTS, TRAIL_VALUES = 3, 4  # a step's start, middle and end; the globe's three and the altitude
RADAR_COLUMNS = 12


class Sky(NamedTuple):
    """One episode."""

    rules: Record
    listed: Array  # of `FLIGHT`
    run: Record
    fleet: Array  # of `AIRCRAFT`, one for each row of the observation
    pairs: Array  # [row, row]
    plans: Array  # of the latest generated flights
    # The rest is scratch.
    trails: Array  # [row, point, value]
    rows: Array  # those that are flying
    radar: Array  # [column, place in `rows`]
    ranks: Array  # [neighbour and one more, place in `rows`]


STATE_NAMES = "_run", "fleet", "_pairs", "_plans", "_trails", "_rows", "_radar", "_ranks"


@template  # since Numba cannot return a record in a tuple
def unpack(world: World, b: int) -> Sky:
    rules, listed, runs, fleets, pairs, plans, trails, rows, radar, ranks = world
    return Sky(
        rules[0], listed, runs[b], fleets[b], pairs[b], plans[b], trails[b], rows[b], radar[b], ranks[b]
    )


@rule
def list_flying(sky: Sky) -> int:
    """Fill `sky.rows`, and return how many there are."""
    count = 0
    for row in range(len(sky.fleet)):
        sky.rows[count] = row
        count += sky.fleet[row].stage == FLYING
    return count
