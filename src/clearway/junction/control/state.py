"""The records that hold one episode of a control task."""

import numpy as np

from clearway.core.engine import episode_record
from clearway.junction.queues import junction_record

TERMS = ("throughput", "emergency", "queue", "urgency", "switch", "stability", "collision")
THROUGHPUT, EMERGENCY, QUEUE, URGENCY, SWITCH, STABILITY, COLLISION = range(len(TERMS))

EPISODE = episode_record(
    ("current_phase", np.int32),
    ("time_in_phase", np.int32),
    ("queue_lengths", np.int32, (4,)),
    ("emergency_queue", np.int32, (4,)),
    ("emergency_urgency", np.int32, (4,)),
    ("queue_trend", np.int32, (4,)),
    ("vehicles_passed", np.int32),
    ("emergency_passed", np.int32),
    ("avg_wait_time", np.float64),
    ("total_waiting_time", np.int64),
    ("total_emergency_delay", np.int32),
    ("total_vehicles_passed", np.int32),
    ("total_emergency_passed", np.int32),
    ("total_collisions", np.int32),
    ("total_phase_changes", np.int32),
    ("collision", np.bool_),
    ("grade", np.float64),  # 0 until the last step is reached
    terms=len(TERMS),
)

JUNCTION = junction_record(
    ("next_phase", np.int16),  # what a yellow leads to
    ("without_green", np.int16, (2,)),  # steps in a row, per axis
    ("recorded", np.bool_),  # this episode has recorded traffic
    ("recorded_next", np.bool_),  # the same, for the episode about to start
)
