"""Which seeds are for what, and the seed of an episode that is not given one."""

import secrets

import numpy as np
from numpy import uint64 as u64

from clearway.core.compile import Array, kernel, rule
from clearway.core.errors import whole_number

VALIDATION = range(800_000, 900_000)  # tune on these
HELD_OUT = range(900_000, 1_000_000)  # report on these
MAX_SEED = 2**63 - 1
DRAWN_FROM, DRAWN_TO = 2**32, 2**53  # far from both, and exact in JSON


def check_seed(seed: object) -> int:
    return whole_number("a seed", seed, 0, MAX_SEED)


def consecutive_seeds(first: object, count: int) -> Array:
    return whole_number("the first seed", first, 0, MAX_SEED - count + 1) + np.arange(count, dtype=np.int64)


def fresh_seeds(count: int) -> Array:
    """Seeds from the operating system's entropy."""
    return np.random.default_rng(secrets.randbits(128)).integers(DRAWN_FROM, DRAWN_TO, count)


@rule
def next_seed(seed: int) -> int:
    """The seed that follows `seed` when an environment is reset without one.

    It depends on nothing else, so a run of episodes is the same in any batch. The map is a
    full-period congruence modulo 2^53, so a run never repeats itself.
    """
    drawn = u64(seed)
    while True:
        drawn = (drawn * u64(6364136223846793005) + u64(1442695040888963407)) & u64(DRAWN_TO - 1)
        if drawn >= u64(DRAWN_FROM):
            return int(np.int64(drawn))


@kernel
def follow_seeds(seeds: Array) -> None:
    """Replace each seed with the one that follows it."""
    for k in range(len(seeds)):
        seeds[k] = next_seed(seeds[k])
