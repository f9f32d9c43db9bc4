"""Minari and TorchRL, as their users would call them."""

import json
import pickle

import gymnasium as gym
import minari
import numpy as np
import pytest
import torch
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics
from torchrl.envs import GymWrapper, PettingZooWrapper, check_env_specs

import clearway
from clearway.street import parallel_env

pytestmark = pytest.mark.filterwarnings("ignore:`.*` is set to None")  # Minari asks for an author


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    return tmp_path / "datasets"


def shapes(info):
    return {name: shapes(each) if isinstance(each, dict) else np.shape(each) for name, each in info.items()}


@pytest.mark.parametrize("size", [None, 3], ids=["single", "vector"])
def test_info_has_the_same_keys_and_shapes_from_the_reset_to_the_last_step(task, size):
    env = gym.make_vec(task.id, size, max_steps=8) if size else gym.make(task.id, max_steps=8)
    first, ended = shapes(env.reset(seed=0)[1]), False
    while not ended:
        *_, terminated, truncated, info = env.step(env.action_space.sample())
        assert shapes(info) == first
        ended = np.any(terminated | truncated)


def test_minari_collects_every_task_with_its_infos(task):
    env = minari.DataCollector(gym.make(task.id, max_steps=8), record_infos=True)
    for seed in range(2):
        env.reset(seed=seed)
        while not any(env.step(env.action_space.sample())[2:4]):
            pass
    episode = env.create_dataset("collected-v0")[1]
    assert episode.infos["step"].tolist() == list(range(len(episode) + 1))
    assert sum(episode.infos["reward_terms"].values())[1:] == pytest.approx(episode.rewards)


@pytest.mark.parametrize(
    "line",
    [
        "flight4d --agent ppo",
        "flight4d --agent {examples}/entries/idle/agent.py:Agent --hooks {examples}/flight_hooks.py",
        "fair_hard --agent planner --max-steps 20",
        "emergency_priority --agent random",
        "street --agent ppo --grid 1x2 --max-steps 10",
        "street --agent actuated --grid 1x1 --max-steps 30",
        "street --agent plain-max-pressure --protocol xlight --grid 1x1 --max-steps 10 --incidents 60",
        "street --agent random --durations 10 20 --cityflow {examples}/cityflow/roadnet.json "
        "{examples}/cityflow/flow.json --max-steps 20 --engine sumo",
    ],
    ids=lambda line: "-".join(line.split()[:3:2]),
)
def test_a_minari_dataset_replays_in_the_environment_that_it_names(
    cli, examples, datasets, monkeypatch, line
):
    monkeypatch.chdir(examples)
    result = cli(f"dataset {line.format(examples='.')} --seeds 3 --minari mine/play-v0")
    monkeypatch.chdir(datasets)
    assert result.status == 0, result.err
    dataset = minari.load_dataset("mine/play-v0")
    assert f"{dataset.total_steps:,} steps" in result.err
    env = dataset.recover_environment()
    for seed, episode in enumerate(dataset):
        assert next(dataset.storage.get_episode_metadata([seed]))["seed"] == seed
        observation, info = env.reset(seed=seed)
        for step, action in enumerate(episode.actions):
            assert np.array_equal(episode.observations[step], observation)
            assert np.array_equal(episode.infos["action_mask"][step], env.unwrapped.action_masks())
            observation, *results, info = env.step(action)
            assert results == [
                each[step] for each in (episode.rewards, episode.terminations, episode.truncations)
            ]
        assert any(results[1:])
        assert np.array_equal(episode.observations[-1], observation)
        assert all(
            np.array_equal(episode.infos[name][-1], info[name]) for name in info.keys() - {"reward_terms"}
        )
    env.close()
    assert seed == 2


def test_the_actions_of_a_control_inside_the_signals_are_the_phases_that_it_came_to(cli, caplog):
    cli("dataset street --agent actuated --grid 1x1 --max-steps 60 --seeds 1 --minari rule-v0")
    episode, phase = minari.load_dataset("rule-v0")[0], clearway.street.network_of(grid="1x1").parts["phase"]
    assert "decides inside the signals" in caplog.text
    assert np.array_equal(episode.actions, episode.observations[1:, :, phase].argmax(axis=-1))
    assert len(np.unique(episode.actions)) == 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "either --out FILE"),
        ("--minari new-v0 --out lines.jsonl", "either --out FILE"),
        ("--minari no-version", "a Minari id is like"),
        ("--minari ../up-v0", "a Minari id is like"),
        ("--minari kept-v0", "already"),
        ("--minari new-v0 --seed0 900000", "held out"),
        ("--minari new-v0 --seeds 500000", "GiB of observations"),
    ],
)
def test_a_dataset_that_cannot_be_written_is_refused_and_nothing_is_lost(cli, datasets, options, cause):
    assert cli("dataset flight4d --seeds 2 --minari kept-v0").status == 0
    result = cli(f"dataset flight4d {options}")
    assert (result.status, cause in result.err) == (2, True), result.err
    assert [each.name for each in datasets.iterdir()] == ["kept-v0"]
    assert minari.load_dataset("kept-v0").total_episodes == 2


def test_torchrl_plays_the_pettingzoo_form():
    env = PettingZooWrapper(parallel_env(grid="1x2", max_steps=6), use_mask=True, return_state=True)
    check_env_specs(env)
    rollout = env.rollout(20)
    group = next(iter(env.group_map))
    terms, rewards = rollout["next", group, "info", "reward_terms"], rollout["next", group, "reward"]
    assert (len(rollout), terms.shape[-1]) == (6, 3)
    own = rollout["next", group, "info", "junction_rewards"]
    assert torch.allclose(terms.sum(-1).float(), own.mean(-1).float(), atol=1e-4)
    assert rewards.sum() < 0


def test_torchrl_plays_the_vector_environment_through_its_resets(task):
    envs = gym.make_vec(task.id, 3, autoreset_mode="SameStep", max_steps=5)
    env = GymWrapper(envs, categorical_action_encoding=True)
    rollout = env.rollout(12, tensordict=env.reset(seed=0), auto_reset=False, break_when_any_done=False)
    ended = rollout["next", "done"][0, :, 0]
    assert rollout.shape == (3, 12)
    assert rollout["next", "step"][0].tolist() == [1, 2, 3, 4, 5] * 2 + [1, 2]
    plain = gym.make_vec(task.id, 3, autoreset_mode="SameStep", max_steps=5)
    plain.reset(seed=0)
    for step in range(5):  # TorchRL starts other episodes once all have ended
        observation, reward, _, _, info = plain.step(rollout["action"][:, step].numpy())
        last = info["final_obs"][0] if ended[step] else observation[0]
        assert np.array_equal(rollout["next", "observation"][0, step], last)
        assert rollout["next", "reward"][:, step, 0].numpy() == pytest.approx(reward)


def test_the_reward_terms_are_still_dicts_to_other_readers():
    envs = gym.make_vec(clearway.TASKS["basic_flow"].id, 2, autoreset_mode="SameStep")
    envs.reset(seed=0)
    terms = envs.step([0, 1])[-1]["reward_terms"]
    assert isinstance(terms, dict)
    assert pickle.loads(pickle.dumps(terms)).keys() == dict(terms).keys() == {**terms}.keys()
    listed = DictInfoToList(RecordEpisodeStatistics(envs))
    listed.reset(seed=0)
    first, _ = listed.step([0, 1])[-1]
    assert first["reward_terms"] == {name: terms[name][0] for name in clearway.TASKS["basic_flow"].terms}


def test_the_info_of_a_last_step_can_be_written_as_json():
    envs = gym.make_vec(clearway.TASKS["basic_flow"].id, 2, autoreset_mode="SameStep", max_steps=1)
    envs.reset(seed=0)
    _, rewards, *_, info = envs.step([0, 1])
    terms = json.loads(json.dumps(info, default=lambda value: value.tolist()))["final_info"]["reward_terms"]
    parts = [terms[name] for name in clearway.TASKS["basic_flow"].terms]
    assert np.sum(parts, axis=0) == pytest.approx(rewards)
