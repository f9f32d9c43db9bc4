"""Random draws that are pure functions of a seed, a step and a purpose.

They keep no state, so no draw depends on which others were made before it.
"""

import numpy as np
from numpy import uint64 as u64

from clearway.core.compile import Array, kernel, rule

AGENT = 0  # the purpose of the `random` agent's draws; worlds number theirs from 1
_GOLDEN_GAMMA = u64(0x9E3779B97F4A7C15)


@rule
def noise_key(seed: int) -> u64:
    """Spread a seed over 64 bits, so that neighbouring seeds share no draws."""
    return _mix(u64(seed) + _GOLDEN_GAMMA)


@rule
def bits(key: u64, step: int, purpose: int) -> u64:
    """64 random bits: SplitMix64 started at `key`, at a place given by the step and the purpose."""
    return _mix(key + (u64(step) << u64(24) | u64(purpose)) * _GOLDEN_GAMMA)


@rule
def unit(key: u64, step: int, purpose: int) -> float:
    """Uniform on [0, 1)."""
    return np.float64(np.int64(bits(key, step, purpose) >> u64(11))) * 2.0**-53


@rule
def between(key: u64, step: int, purpose: int, low: int, high: int) -> int:
    """A whole number, uniform from `low` to `high` inclusive."""
    return low + int(np.int64((bits(key, step, purpose) >> u64(32)) * u64(high - low + 1) >> u64(32)))


def uniforms(seed: int, shape: tuple[int, ...]) -> Array:
    """An array of draws from [0, 1), the same on every machine and under every version of NumPy."""
    draws = np.empty(shape)
    _fill(seed, draws.reshape(-1))
    return draws


@kernel
def _fill(seed: int, draws: Array) -> None:
    for k in range(len(draws)):
        draws[k] = unit(noise_key(seed), k, AGENT)


@rule
def _mix(z: u64) -> u64:
    z = (z ^ z >> u64(30)) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> u64(27)) * u64(0x94D049BB133111EB)
    return z ^ z >> u64(31)
