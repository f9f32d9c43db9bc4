"""The records that hold one `flight4d` episode."""

from typing import NamedTuple

import numpy as np

from clearway.core.compile import Array, record
from clearway.core.engine import episode_record

TERMS = ("safety", "timeliness", "action", "crash")
SAFETY, TIMELINESS, ACTION, CRASH = range(len(TERMS))


class Sectors(NamedTuple):
    """What the kernel works on. All but the settings have a row for each episode."""

    settings: Array  # of one record
    fleets: Array
    streams: Array  # of random numbers
    pairs: Array


EPISODE = episode_record(
    ("n", np.int32),  # converging aircraft; they come first in the fleet
    ("m", np.int32),  # background aircraft
    ("congestion_events", np.int32),  # pairs in loss of separation after this step
    ("congestion_total", np.int32),
    ("clearances", np.int32),
    ("invalids", np.int32),
    ("aircraft_involved", np.int32),
    ("collided", np.bool_),
    ("exit_miss", np.float64),
    terms=len(TERMS),
)

AIRCRAFT = record(
    ("x", np.float64),
    ("y", np.float64),
    ("east", np.float64),  # the unit direction
    ("north", np.float64),
    ("speed", np.float64),
    ("plan_speed", np.float64),
    ("slot", np.float64),  # when the plan reaches the boundary
    ("flown", np.float64),  # whole metres, so that a repaid pulse leaves exactly no delay
    ("dt_exit", np.float64),  # exit time - slot
    ("lateness", np.float64),  # dt_exit as observed; it changes seldom, and tanh is slow
    ("severity", np.float64),  # of its worst predicted conflict, or 0
    ("t_cpa", np.float64),  # until that conflict's closest approach
    ("level", np.int16),
    ("plan_level", np.int16),
    ("last_level", np.int16),  # before this step's clearance
    ("timer", np.int16),
    ("pulse", np.int16),  # -1 or 1 while a speed timer runs: the way its first half went
    ("n_clearances", np.int16),
    ("band", np.int16),  # a bit for each level that it flew through this step, and for the one above them
    ("active", np.bool_),  # inside, and not handed off
    ("moved", np.bool_),  # began this step inside
)
