import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv

import clearway
from clearway import InputError
from clearway.adapters.sb3 import BatchVecEnv


def test_it_matches_sb3s_own_vector_of_single_environments(task):
    ours = BatchVecEnv(task.id, 3, max_steps=12)
    theirs = DummyVecEnv([lambda: gym.make(task.id, max_steps=12)] * 3)
    ours.seed(4), theirs.seed(4), ours.action_space.seed(0)
    assert np.array_equal(ours.reset(), theirs.reset())
    for _ in range(30):
        assert np.array_equal(ours.env_method("action_masks"), theirs.env_method("action_masks"))
        actions = np.array([ours.action_space.sample() for _ in range(3)])
        (*first, infos), (*second, expected) = ours.step(actions), theirs.step(actions)
        assert all(map(np.array_equal, first, second))
        for row in np.flatnonzero(first[2]):
            for key in "terminal_observation", "TimeLimit.truncated", "seed":
                assert np.array_equal(infos[row][key], expected[row][key])


@pytest.mark.parametrize(("algorithm", "name"), [(PPO, "basic_flow"), (MaskablePPO, "flight4d")])
def test_sb3_learns_and_its_zip_is_scored(tmp_path, algorithm, name):
    torch.set_num_threads(1)
    envs = BatchVecEnv(clearway.TASKS[name].id, 64)
    model = algorithm(
        "MlpPolicy", envs, n_steps=32, batch_size=512, n_epochs=3, learning_rate=2e-3, gamma=0.9, seed=0
    )
    model.save(tmp_path / "before.zip")
    model.learn(60_000).save(tmp_path / "after.zip")
    agents = {each: tmp_path / f"{each}.zip" for each in ("before", "after")}
    best = clearway.score(name, agents, 200, 800_000).rows[0]
    assert (best["agent"], best["versus_next"]["differs"]) == ("after", True)
    with pytest.raises(InputError, match="another task"):
        clearway.score("fair_easy", agents)


def test_a_zip_runs_its_pickles_only_on_trust(tmp_path):
    model = PPO(
        "MlpPolicy", BatchVecEnv("clearway/FairEasy-v0", 1), policy_kwargs={"activation_fn": torch.nn.ReLU}
    )
    model.save(tmp_path / "relu.zip")
    with pytest.raises(InputError, match="trust-code"):
        clearway.score("fair_easy", tmp_path / "relu.zip")
    board = clearway.score("fair_easy", [tmp_path / "relu.zip", model], 2, trust_code=True)
    assert [row["rank"] for row in board.rows] == [1, 1]
    (tmp_path / "relu.zip").write_bytes(b"PK")
    with pytest.raises(InputError, match="damaged"):
        clearway.score("fair_easy", tmp_path / "relu.zip")
