import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import supersuit
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import clearway
from clearway import InputError
from clearway.adapters.sb3 import BatchVecEnv
from clearway.street import junction_env, parallel_env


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


STREET = {"grid": "1x2", "max_steps": 30}
TINY = {
    PPO: {"n_steps": 32, "batch_size": 32, "n_epochs": 1},
    DQN: {"learning_starts": 20, "buffer_size": 200},
}


def trained(algorithm, envs, seed=0):
    torch.set_num_threads(1)
    model = algorithm("MlpPolicy", envs, seed=seed, **TINY[algorithm])
    torch.manual_seed(0)
    for weights in model.policy.parameters():  # so that its actions depend on what it sees
        torch.nn.init.normal_(weights, std=0.3)
    return model.learn(100)


class ByHand:
    """Each row on its own, through SB3's own code."""

    def __init__(self, model, normalise=lambda observation: observation):
        self.model, self.normalise = model, normalise

    def predict(self, observation, deterministic=True):
        if observation.shape != self.model.observation_space.shape:
            return [self.predict(row)[0] for row in observation], None
        return self.model.predict(self.normalise(observation), deterministic=True)


def results(name, agents, **options):
    board = clearway.score(name, agents, 3, **options)
    assert not board.rejected
    return [[row[column.name] for column in board.columns] for row in map(board.__getitem__, agents)]


def test_a_policy_shared_through_supersuit_is_scored(tmp_path):
    envs = supersuit.pettingzoo_env_to_vec_env_v1(parallel_env(**STREET))
    envs = supersuit.concat_vec_envs_v1(envs, 2, base_class="stable_baselines3")
    model = trained(PPO, envs, seed=None)  # SuperSuit's environments cannot be seeded by SB3
    model.save(tmp_path / "shared.zip")
    agents = {"zip": tmp_path / "shared.zip", "model": model, "by hand": ByHand(model), "noop": "noop"}
    for grid in "1x2", "2x2":
        from_zip, from_model, by_hand, noop = results("street", agents, grid=grid, max_steps=30)
        assert from_zip == from_model == by_hand != noop
    with pytest.raises(InputError, match=r"shape \(74,\), and these are \(2, 98\)"):
        clearway.score("street", tmp_path / "shared.zip", v2x=0.5, **STREET)


def test_dqn_learns_on_one_junction_and_its_zip_needs_no_trust(tmp_path):
    model = trained(DQN, junction_env(controlled="J_0_0", **STREET))
    model.save(tmp_path / "dqn.zip")
    agents = {"zip": tmp_path / "dqn.zip", "by hand": ByHand(model), "noop": "noop"}
    from_zip, by_hand, noop = results("street", agents, controlled="J_0_0", **STREET)
    assert from_zip == by_hand != noop


class Unbounded:
    def observe(self, state, observation):
        return observation * 0.37 - 0.11


CASES = {
    "street": ("street", STREET, lambda: junction_env(**STREET, controlled="J_0_0")),
    "basic_flow": ("basic_flow", {}, lambda: gym.make("clearway/BasicFlow-v0")),
    "hooked": (
        "fair_easy",
        {"hooks": Unbounded()},
        lambda: gym.make("clearway/FairEasy-v0", hooks=Unbounded()),
    ),
}


@pytest.mark.parametrize("algorithm", [PPO, DQN])
@pytest.mark.parametrize("case", CASES)
def test_a_normalised_model_is_never_given_raw_observations(tmp_path, algorithm, case):
    name, options, make = CASES[case]
    envs, path = VecNormalize(DummyVecEnv([make] * 2)), tmp_path / "model.zip"
    model = trained(algorithm, envs)
    model.save(path)
    with pytest.raises(InputError, match=r"VecNormalize\.save\(.*model\.pkl"):
        clearway.score(name, path, 2, **options)
    with pytest.raises(InputError, match=r"VecNormalize\.load"):
        clearway.score(name, algorithm.load(path), 2, **options)
    envs.save(tmp_path / "model.pkl")
    agents = {"zip": path, "model": model, "by hand": ByHand(model, envs.normalize_obs), "raw": ByHand(model)}
    from_zip, from_model, by_hand, raw = results(name, agents, **options)
    assert from_zip == from_model == by_hand != raw


@pytest.mark.parametrize("algorithm", [PPO, DQN])
@pytest.mark.parametrize("case", CASES)
def test_a_model_that_normalised_only_rewards_needs_no_statistics(tmp_path, algorithm, case):
    name, options, make = CASES[case]
    envs = VecNormalize(DummyVecEnv([make] * 2), norm_obs=False)
    model = trained(algorithm, envs)
    model.save(tmp_path / "model.zip")
    from_zip, by_hand = results(name, {"zip": tmp_path / "model.zip", "by hand": ByHand(model)}, **options)
    assert from_zip == by_hand


def test_statistics_are_found_beside_a_checkpoint_and_run_no_code(tmp_path):
    class Runs:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    model = PPO("MlpPolicy", VecNormalize(BatchVecEnv("clearway/BasicFlow-v0", 2)), **TINY[PPO])
    model.learn(64, CheckpointCallback(32, tmp_path, save_vecnormalize=True))
    (path,), (statistics,) = tmp_path.glob("*.zip"), tmp_path.glob("*.pkl")
    assert statistics.name in clearway.score("basic_flow", path, 2).rows[0]["note"]
    for content in pickle.dumps(Runs()), statistics.read_bytes()[:200], b"":
        statistics.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            clearway.score("basic_flow", path, 2)
    assert not (tmp_path / "ran").exists()


def test_it_renders_its_environments_side_by_side():
    envs = BatchVecEnv("clearway/BasicFlow-v0", 2, render_mode="rgb_array")
    envs.seed(0), envs.reset()
    single = gym.make("clearway/BasicFlow-v0", render_mode="rgb_array")
    single.reset(seed=0)
    picture, tiled = single.render(), envs.render()
    assert tiled.size == 2 * picture.size
    assert np.array_equal(tiled[: picture.shape[0], : picture.shape[1]], picture)
