"""The observation of the control tasks: the fields in `info`, and the vector made from them."""

import numpy as np

from clearway.core.compile import Array, Record, rule
from clearway.junction.config import PHASES
from clearway.junction.control.config import MAX_URGENCY
from clearway.junction.control.state import EPISODE
from clearway.junction.queues import waiting

# Where each field starts in the vector. The phase is one-hot, and four fields have a value per approach.
PHASE, TIME_IN_PHASE, QUEUES, EMERGENCIES, URGENCIES, TRENDS = 0, 5, 6, 10, 14, 18
PASSED, EMERGENCY_PASSED, MEAN_WAIT, COLLIDED, CLOCK, LENGTH = range(22, 28)

# Counts have no cap, so x becomes x / (|x| + k), which is a half at x = k.
_MANY, _FEW = 5, 1


@rule
def publish(episode: Record, junction: Record) -> None:
    """Copy what an observer sees of the junction into the episode's record."""
    waited = vehicles = 0
    episode.current_phase = junction.phase
    for a in range(4):
        episode.queue_lengths[a], episode.emergency_queue[a] = junction.regular[a], junction.emergency[a]
        waited += junction.waits[a]
        vehicles += waiting(junction, a)
    episode.avg_wait_time = waited / max(vehicles, 1)


@rule
def write_observation(episode: Record, max_steps: int, out: Array) -> None:
    for phase in range(len(PHASES)):
        out[PHASE + phase] = 0
    out[PHASE + np.uint8(episode.current_phase)] = 1
    out[TIME_IN_PHASE] = _squash(episode.time_in_phase, _MANY)
    for a in range(4):
        out[QUEUES + a] = _squash(episode.queue_lengths[a], _MANY)
        out[EMERGENCIES + a] = _squash(episode.emergency_queue[a], _FEW)
        out[URGENCIES + a] = episode.emergency_urgency[a] * (1 / MAX_URGENCY)
        out[TRENDS + a] = _squash(episode.queue_trend[a], _MANY)
    out[PASSED] = _squash(episode.vehicles_passed, _MANY)
    out[EMERGENCY_PASSED] = _squash(episode.emergency_passed, _FEW)
    out[MEAN_WAIT] = _squash(episode.avg_wait_time, _MANY)
    out[COLLIDED] = episode.collision
    out[CLOCK] = episode.step / max_steps


@rule
def _squash(count: float, half: int) -> np.float32:
    return np.float32(count) / (abs(np.float32(count)) + np.float32(half))


def read_observation(observation: Array) -> Array:
    """The fields that controllers use, read back into records of the observations' leading shape."""

    def unsquash(values: Array, half: int) -> Array:
        counts: Array = np.rint(half * values / np.maximum(1 - values, 1e-8))
        return counts

    seen = np.zeros(observation.shape[:-1], EPISODE)
    seen["current_phase"] = observation[..., PHASE:TIME_IN_PHASE].argmax(axis=-1)
    seen["time_in_phase"] = unsquash(observation[..., TIME_IN_PHASE], _MANY)
    seen["queue_lengths"] = unsquash(observation[..., QUEUES:EMERGENCIES], _MANY)
    seen["emergency_queue"] = unsquash(observation[..., EMERGENCIES:URGENCIES], _FEW)
    seen["emergency_urgency"] = np.rint(observation[..., URGENCIES:TRENDS] * MAX_URGENCY).clip(0, MAX_URGENCY)
    return seen
