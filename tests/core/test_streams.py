import numba
import numpy as np
import pytest
from scipy import stats

from clearway.core import noise, pcg, seeds


@numba.njit
def draw(streams, seed, spans):
    stream = streams[0]
    pcg.seed_stream(stream, seed)
    return [
        pcg.integers(stream, 3, 3 + span) * 1.0 if span else pcg.uniform(stream, -7.0, 9.0) for span in spans
    ]


@pytest.mark.parametrize("seed", [0, 1, 900_000, 2**32 - 1, 2**32, 2**53 - 1, 2**63 - 1])
def test_the_stream_is_numpys(seed):
    # A span of 1 draws nothing, and 3 * 2**30 rejects a quarter of its draws.
    spans = np.random.default_rng(1).choice([0, 1, 3, 10, 2**31 - 1, 3 * 2**30], 500)
    rng = np.random.default_rng(seed)
    expected = [rng.integers(3, 3 + span) if span else rng.uniform(-7, 9) for span in spans]
    assert draw(np.zeros(1, pcg.STREAM), seed, spans) == pytest.approx(expected, rel=1e-15, abs=1e-14)


@numba.njit
def units(seed, step, purpose):
    return np.array([noise.unit(noise.noise_key(seed[k]), step[k], purpose[k]) for k in range(len(seed))])


@pytest.mark.parametrize("varied", range(3))
def test_noise_is_uniform_and_uncorrelated_along_each_argument(varied):
    arguments = np.ones((3, 20_000), np.int64)
    arguments[varied] = np.arange(20_000)
    values = units(*arguments)
    assert stats.kstest(values, "uniform").pvalue > 0.001
    assert abs(np.corrcoef(values[1:], values[:-1])[0, 1]) < 0.03


def test_drawn_seeds_avoid_the_held_out_ones_and_each_other():
    drawn = np.arange(899_000, 901_000)
    seen = set(seeds.fresh_seeds(2000))
    for _ in range(20):
        seeds.follow_seeds(drawn)
        seen.update(drawn)
    assert len(seen) == 21 * 2000
    assert 2**32 <= min(seen) < max(seen) < 2**53
