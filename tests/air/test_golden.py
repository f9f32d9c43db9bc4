"""Whole episodes pinned to the task's rules. A change to any of them is a new task version."""

import json
from pathlib import Path

import numpy as np
import pytest

from clearway.air import Flight4DEnv

EPISODES = [json.loads(line) for line in (Path(__file__).parents[1] / "data/flight.jsonl").open()]


@pytest.mark.parametrize("golden", EPISODES, ids=lambda golden: str(golden["seed"]))
def test_golden_episode(golden):
    env = Flight4DEnv(**golden["settings"])
    observation, info = env.reset(seed=golden["seed"])
    state = env.batch.state
    start = np.column_stack([state.x[0], state.y[0], 290 + 12 * state.level[0], state.speed[0]])
    expected = [[each[key] for key in ("x", "y", "level", "speed")] for each in golden["start"]]
    np.testing.assert_allclose(start, expected, atol=1e-4, rtol=0)
    assert info["n"] == golden["n"]

    observations, rewards, congestion = [observation], [], []
    for action in golden["actions"]:
        observation, reward, terminated, truncated, info = env.step(action)
        observations.append(observation)
        rewards.append(reward)
        congestion.append(info["congestion_total"])

    np.testing.assert_allclose(rewards, golden["rewards"], atol=1e-5, rtol=0)
    assert congestion == golden["congestion_total"]
    for step, expected in golden["observations"].items():
        np.testing.assert_allclose(observations[int(step)], expected, atol=1e-5, rtol=0)
    final = info | {"terminated": terminated, "truncated": truncated}
    assert {key: final[key] for key in golden["final"]} == pytest.approx(golden["final"], abs=1e-5)
