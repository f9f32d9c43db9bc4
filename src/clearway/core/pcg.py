"""NumPy's `default_rng` as compiled rules: SeedSequence into PCG64, draw for draw.

NumPy does not promise its streams across versions, and a `Generator` is slow to pass to
compiled code. The state here is a `STREAM` record, so it is copied with the episode.
"""

import numpy as np
from numpy import uint64 as u64

from clearway.core.compile import Record, record, rule

STREAM = record(
    ("high", np.uint64),  # the 128-bit state
    ("low", np.uint64),
    ("increment_high", np.uint64),
    ("increment_low", np.uint64),
    ("spare", np.int64),  # the unused half of the last 64 bits, or -1
    ("pool", np.uint64, (4,)),  # SeedSequence's entropy pool, as 32-bit words
)

_WORD = u64(0xFFFFFFFF)
_HALF = u64(32)
_MULTIPLIER_HIGH = u64(0x2360ED051FC65DA4)
_MULTIPLIER_LOW = u64(0x4385DF649FCCF645)


def _powers(first: int, factor: int, count: int) -> np.ndarray:
    return np.array([first * factor**k % 2**32 for k in range(count)], np.uint64)


# SeedSequence salts each hash with the next term of one of these series.
_POOL_SALTS = _powers(0x43B0D7E5, 0x931E8875, 17)
_STATE_SALTS = _powers(0x8B51F9DD, 0x58F38DED, 9)


@rule
def seed_stream(stream: Record, seed: int) -> None:
    """Put `stream` where `default_rng(seed)` starts."""
    pool = stream.pool
    pool[0] = _hash(u64(seed) & _WORD, _POOL_SALTS, 0)
    pool[1] = _hash(u64(seed) >> _HALF, _POOL_SALTS, 1)
    pool[2] = _hash(u64(0), _POOL_SALTS, 2)
    pool[3] = _hash(u64(0), _POOL_SALTS, 3)
    turn = 4
    for source in range(4):
        for target in range(4):
            if source != target:
                hashed = _hash(pool[source], _POOL_SALTS, turn)
                pool[target] = _fold(u64(0xCA01F9DD) * pool[target] - u64(0x4973F715) * hashed)
                turn += 1
    high, low = _state_word(stream, 2), _state_word(stream, 3)
    stream.increment_high = high << u64(1) | low >> u64(63)
    stream.increment_low = low << u64(1) | u64(1)
    stream.high, stream.low = _state_word(stream, 0), _state_word(stream, 1)
    _add_increment(stream)
    _next64(stream)
    stream.spare = -1


@rule
def uniform(stream: Record, low: float, high: float) -> float:
    """`Generator.uniform(low, high)`."""
    return low + (high - low) * (np.float64(_next64(stream) >> u64(11)) * 2.0**-53)


@rule
def integers(stream: Record, low: int, high: int) -> int:
    """`Generator.integers(low, high)` for a span under 2^32, by Lemire's rejection method."""
    span = u64(high - low)
    if span == u64(1):
        return low
    scaled = _next32(stream) * span
    if scaled & _WORD < span:
        while scaled & _WORD < (u64(2**32) - span) % span:
            scaled = _next32(stream) * span
    return low + int(np.int64(scaled >> _HALF))


@rule
def _fold(value: u64) -> u64:
    word = value & _WORD
    return word ^ word >> u64(16)


@rule
def _hash(word: u64, salts: np.ndarray, turn: int) -> u64:
    return _fold((word ^ salts[turn]) * salts[turn + 1])


@rule
def _state_word(stream: Record, k: int) -> u64:
    low = _hash(stream.pool[2 * k % 4], _STATE_SALTS, 2 * k)
    return low | _hash(stream.pool[(2 * k + 1) % 4], _STATE_SALTS, 2 * k + 1) << _HALF


@rule
def _add_increment(stream: Record) -> None:
    stream.low += stream.increment_low
    stream.high += stream.increment_high + u64(stream.low < stream.increment_low)


@rule
def _upper_product(a: u64, b: u64) -> u64:
    """The upper 64 bits of a * b."""
    middle = (a >> _HALF) * (b & _WORD) + ((a & _WORD) * (b & _WORD) >> _HALF)
    carry = (a & _WORD) * (b >> _HALF) + (middle & _WORD)
    return (a >> _HALF) * (b >> _HALF) + (middle >> _HALF) + (carry >> _HALF)


@rule
def _next64(stream: Record) -> u64:
    high, low = stream.high, stream.low
    stream.high = _upper_product(low, _MULTIPLIER_LOW) + high * _MULTIPLIER_LOW + low * _MULTIPLIER_HIGH
    stream.low = low * _MULTIPLIER_LOW
    _add_increment(stream)
    mixed, turn = stream.high ^ stream.low, stream.high >> u64(58)
    return u64(mixed >> turn | mixed << ((u64(64) - turn) & u64(63)))


@rule
def _next32(stream: Record) -> u64:
    if stream.spare >= 0:
        word = u64(stream.spare)
        stream.spare = -1
        return word
    both = _next64(stream)
    stream.spare = both >> _HALF
    return both & _WORD
