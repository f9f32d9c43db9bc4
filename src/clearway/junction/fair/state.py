"""The records that hold one episode of a fair task."""

import numpy as np

from clearway.core.engine import episode_record
from clearway.junction.queues import junction_record

TERMS = (
    "throughput",
    "density",
    "bottleneck",
    "switch",
    "fairness",
    "golden_window",
    "emergency_delay",
    "clip",
)
THROUGHPUT, DENSITY, BOTTLENECK, SWITCHING, FAIRNESS, GOLDEN_WINDOW, EMERGENCY_DELAY, CLIP = range(len(TERMS))

EPISODE = episode_record(
    ("total_cleared", np.int32),
    ("max_queue_length", np.int32),
    ("signal_switch_count", np.int32),
    ("avg_waiting_time", np.float64),
    ("congestion_score", np.float64),
    ("avg_ev_clear_time", np.float64),
    ("fairness_score", np.float64),
    ("total_ev_penalty", np.float64),
    terms=len(TERMS),
)

JUNCTION = junction_record(
    ("main_axis", np.int16),
    ("red_time", np.int16, (4,)),
    ("arrived", np.int32, (4,)),  # of both kinds
    ("waited", np.int64, (4,)),  # vehicle-steps by all that have arrived; `waits` has only those still here
    ("emergencies_arrived", np.int32),
    ("clear_times", np.int32),  # summed; an emergency vehicle still waiting counts with its age
)
