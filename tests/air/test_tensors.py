"""The features that an export traces are those that the kernels give the policies in training."""

import gymnasium as gym
import numpy as np
import pytest
import torch

import clearway
from clearway.air.policy import FlightPolicy, MeetingsPolicy


@pytest.mark.parametrize("kind", [FlightPolicy, MeetingsPolicy])
@pytest.mark.parametrize(
    ("name", "episodes", "settings"),
    [
        ("flight4d", 60, {}),
        ("flight4d", 40, {"n_flights": 3, "hold_steps": 2, "max_steps": 23}),
        ("flight4d_dense", 4, {}),
    ],
)
def test_tensors_agree_with_the_kernel_over_whole_episodes(kind, name, episodes, settings):
    envs = gym.make_vec(clearway.TASKS[name].id, episodes, **settings)
    policy, rng = kind(envs.config), np.random.default_rng(0)
    observation, _ = envs.reset(seed=0)
    in_play = 0
    for _ in range(envs.config.max_steps + 1):
        expected = policy.features(observation)
        np.testing.assert_allclose(policy.tensor_features(torch.tensor(observation)), expected, atol=1e-5)
        in_play += expected[..., policy.in_play].sum()
        masks = envs.action_masks()
        legal = (rng.random(masks.shape) * masks).argmax(axis=1)
        observation, *_ = envs.step(legal * (rng.random(episodes) < 0.6))
    assert in_play > 20
