"""The records of the street world: first those that describe a network, then those of one episode."""

from typing import Any, NamedTuple

import numpy as np

from clearway.core.compile import Array, record
from clearway.core.engine import episode_record
from clearway.street.config import FORECAST_BINS

NONE = -1
NEVER = 1e9  # a time
GREEN, YELLOW, ALL_RED = range(3)  # the stages of a signal
TERMS = ("vehicles", "pedestrians", "emergency")
VEHICLES, PEDESTRIANS, EMERGENCY = range(len(TERMS))


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


def _stretch(name: str) -> list[tuple[str, Any]]:
    """Rows first..last - 1 of another table."""
    return _fields(np.uint32, f"first_{name} last_{name}")


# A lane of a link, a bay inside a junction, or a gate: the queue of those waiting to enter a link.
LANE = record(
    *_fields(np.float32, "storage speed"),
    ("travel", np.float32),  # seconds to its end, driving losses included
    ("drag", np.float32),  # the part of that which is lost
    ("offset", np.float32),  # from its end to the stop line of its zone
    ("zone", np.int32),  # the detector zone that it is in, or NONE
    ("owner", np.uint32),  # the junction that pays for time lost on it
    ("lights", np.int64),  # a bit for each light that it ends at
)
# A way out of a lane.
TURN = record(
    ("lane", np.uint32),
    ("bay", np.int32),  # the turn that follows from a bay, or NONE
    ("signal", np.uint32),
    ("light", np.int64),  # its bit, or 0
    *_fields(np.float32, "travel drag"),  # as for a lane
    ("pull_away", np.float32),  # more time lost, by a vehicle that had stopped
    ("headway", np.float32),  # as a share of the saturation headway
    *_stretch("foe"),
)
# A step of a route: along one link and out of it, by any of its choices of turn.
HOP = record(*_stretch("choice"), *_stretch("next"), ("odds", np.float32))  # cumulative among its siblings
SIGNAL = record(
    *_fields(np.uint32, "phases lanes exits"),
    *_stretch("call"),
    *_stretch("crossing"),
    *_fields(np.int32, "cycle offset"),  # of the timing plan in force
)
PHASE = record(
    *_fields(np.int64, "lit protected own_yellow"),  # a bit per light
    *_fields(np.int32, "min_green max_green yellow all_red"),
    ("slot", np.int32),  # the longest that serving it and leaving it can take
    ("ends", np.int32),  # when its green ends, in the plan's cycle
    ("best_for", np.int64),  # a bit for each incoming lane that no phase serves better
)
# Someone who can wait for a green: the traffic of a zone for some lights, or a crossing's pedestrians.
CALL = record(*_fields(np.int32, "zone crossing phase"), ("phases", np.int64))
CROSSING = record(*_fields(np.int64, "phases blocks"), ("clearance", np.int32))
EXIT = record(*_stretch("lane"), ("storage", np.float32))
SOURCE = record(("hop", np.uint32), ("space", np.float32))
RULES = record(
    *_fields(np.int64, "control interval horizon walk longest_wait gates"),  # gates are the first lanes
    *_fields(
        np.float64,
        "span headway lost_time critical_gap detector_range pedestrians emergency_share v2x v2x_noise",
    ),
    ("weights", np.float64, (len(TERMS),)),
    ("randomise", np.bool_),
)


class Tables(NamedTuple):
    """A network, as the kernels read it."""

    rules: Array
    lanes: Array
    turns: Array
    foes: Array
    hops: Array
    choices: Array
    signals: Array
    phases: Array  # [junction, phase]
    incoming: Array  # [junction, k]: a lane. Its zone is junction * width + k
    exits: Array  # [junction, k]
    calls: Array
    crossings: Array
    serves: Array  # [junction, phase * width + k]: the share of the lane's traffic, halved where permissive
    sources: Array
    odds: Array  # [bin, source]: the cumulative mean number of Poisson arrivals
    departures: Array  # or the times of fixed trips,
    trip_sources: Array  # and their sources


VEHICLE = record(
    *_fields(np.float32, "departs due"),  # due is when it would reach the end of its lane, were nobody ahead
    *_fields(np.float32, "lost space"),
    *_fields(np.int32, "behind turn"),  # the next vehicle in its lane, and how it will leave the lane
    ("next_hop", np.int32),  # NONE on its last link
    ("hops", np.int16),
    *_fields(np.bool_, "emergency connected"),
)
QUEUE = record(
    *_fields(np.int32, "front back count"),
    *_fields(np.float32, "used free_at"),  # storage, and when the next vehicle may cross
    *_fields(np.float32, "blocked_at flowing_since"),
    *_fields(np.int32, "standing longest"),  # queued at the last look, and the most ever
    ("due_sums", np.float64, (2,)),  # for a gate: of all who wait, and of the emergency vehicles
    ("emergencies", np.int32),
)
LIGHTS = record(
    *_fields(np.int64, "lit protected amber go"),  # go is what traffic may use in this second
    *_fields(np.int32, "phase target request forced stage stage_ends green_since held_until"),
    # Seconds lost, per term: by those who have moved on, by those still waiting, and as of the last reward.
    *_fields((np.float64, (len(TERMS),)), "settled pending charged"),
    ("reward", np.float64),
)
ZONE = record(*_fields(np.float32, "stopped moving urgent near"), ("forecast", np.float32, (FORECAST_BINS,)))
WALKERS = record(*_fields(np.int32, "on_kerb walk_ends busy_until"))
RUN = record(
    ("key", np.uint64),
    *_fields(np.int32, "trips emergencies_due pedestrians_due pedestrians_crossed"),
    *_fields(np.float32, "saturation_headway start_loss gap"),
    ("seconds_lost", np.float64, (len(TERMS),)),
)
EPISODE = episode_record(
    *_fields(np.int32, "time departed throughput longest_queue"),
    *_fields(np.float64, "delay pedestrian_delay emergency_delay delay_p95"),
    terms=len(TERMS),
)


class Street(NamedTuple):
    """The state of one episode, or with a row per episode of a batch."""

    run: Array  # of one record, since compiled code cannot return a bare one in a tuple
    lights: Array
    zones: Array
    walkers: Array
    waiting_since: Array  # per call
    queues: Array
    ready: Array  # per lane: when its front vehicle next tries to leave
    vehicles: Array
