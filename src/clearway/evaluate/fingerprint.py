"""Telling episodes that are identical from different ones that happen to tie.

Two seeds give the same episode where the traffic leaves nothing to chance. Then they are one piece of
evidence and not two. We call episodes identical if they start with the same observation, earn the
same reward at every step and end with the same figures.
"""

import math
import zlib
from collections.abc import Iterable, Mapping

import numpy as np

from clearway.core.batch import Batch
from clearway.core.compile import Array

FINGERPRINT = "_fingerprint"  # its key among an agent's outcomes


class Fingerprints:
    """A number per episode, which identical episodes share and others almost never do."""

    def __init__(self, batch: Batch) -> None:
        """Call when `batch` has just been reset."""
        shown = batch.plain_observation[..., : batch.layout.mask_offset]  # hooks can change the mask
        self._sums = checksums(row.tobytes() for row in shown)
        self._count = 0

    def add(self, values: Array) -> None:
        """Mix in a step's rewards or a column. An episode that has ended earns 0, which changes nothing."""
        self._count += 1
        self._sums += math.sin(self._count) * values  # sin(1), sin(2), ...: a weight for each, and no pattern

    def finish(self, outcome: Mapping[str, Array]) -> Array:
        self._count = -1000  # the columns' weights must not depend on how many steps the batch took
        for values in outcome.values():
            self.add(values)
        return self._sums


def checksums(contents: Iterable[bytes]) -> Array:
    return np.array([zlib.crc32(content) / 2**32 for content in contents])


def distinct(*agents: Mapping[str, Array]) -> Array:
    """The places of the seeds that do not repeat, for all of these agents, an earlier seed's episode."""
    if any(FINGERPRINT not in each for each in agents):
        return np.arange(len(next(iter(agents[0].values()))))
    return np.sort(np.unique([each[FINGERPRINT] for each in agents], axis=1, return_index=True)[1])
