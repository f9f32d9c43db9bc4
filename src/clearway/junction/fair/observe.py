"""The observation of the fair tasks: 14 numbers, unscaled."""

from clearway.core.compile import Array, Record, rule
from clearway.junction.queues import waiting

QUEUES, PRESSURES, FLAGS, PHASE, STEP, LENGTH = 0, 4, 8, 12, 13, 14


@rule
def write_observation(episode: Record, junction: Record, out: Array) -> None:
    for a in range(4):
        out[QUEUES + a] = waiting(junction, a)
        out[PRESSURES + a] = junction.waits[a]
        out[FLAGS + a] = junction.emergency[a] > 0
    out[PHASE], out[STEP] = junction.phase, episode.step
