import gc
import os
import subprocess
import sys
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest

from clearway.core.cores import usable_cores


def rewards(threads, seed):
    envs = gym.make_vec("clearway/DynamicScenarios-v0", 300, threads=threads)
    envs.reset(seed=seed)
    actions = np.random.default_rng(seed).integers(3, size=(200, 300))
    return np.array([envs.step(each)[1] for each in actions])


def test_batches_that_share_helpers_do_not_disturb_each_other():
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(rewards, [3] * 4, range(4)))
    assert np.array_equal(together, [rewards(1, seed) for seed in range(4)])


def test_helpers_let_go_of_a_batch():
    envs = gym.make_vec("Flight4DEnv-v0", 64, threads=2)
    envs.reset(seed=0)
    fleet = weakref.ref(envs.batch.arrays["fleet"])
    del envs
    for _ in range(1000):
        gc.collect()
        if fleet() is None:
            break
        time.sleep(0.01)
    assert fleet() is None


def test_a_process_ends_cleanly_while_its_helpers_are_awake():
    code = "import clearway, gymnasium; gymnasium.make_vec('Flight4DEnv-v0', 64, threads=4).reset()"
    assert subprocess.run([sys.executable, "-c", code], timeout=300).returncode == 0


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
def test_jobs_keep_to_the_cores_that_the_process_may_use():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        assert usable_cores() == 1
    finally:
        os.sched_setaffinity(0, allowed)
