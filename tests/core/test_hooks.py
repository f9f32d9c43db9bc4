import copy
import pickle
import sys
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from clearway import ContractError, InputError, check_contract
from clearway.air import FL_INC, FL_INC2_T, Flight4DEnv, action_for


def flight(**hooks):
    return gym.make("Flight4DEnv-v0", n_flights=2, n_range=(2, 2), hooks=SimpleNamespace(**hooks))


def test_the_worked_example_keeps_the_contract(examples):
    env = gym.make("Flight4DEnv-v0", hooks=examples / "flight_hooks.py")
    assert env.observation_space.shape == (20,)
    check_contract(env)


def test_allow_narrows_the_mask_its_copy_and_what_is_flown():
    hop = action_for(0, FL_INC2_T)
    env, plain = flight(allow=lambda state: np.arange(15) != hop), Flight4DEnv(n_flights=2, n_range=(2, 2))
    observation, _ = env.reset(seed=2)
    plain.reset(seed=2)
    expected = plain.action_masks()
    assert expected[hop]
    assert not expected.all()
    expected[hop] = False
    assert env.action_masks().tolist() == observation[env.mask_offset :].tolist() == expected.tolist()
    *_, info = env.step(hop)
    assert (info["invalids"], info["clearances"]) == (1, 0)


def test_reward_replaces_the_sum_and_leaves_the_terms():
    env = flight(reward=lambda state, terms: 10 * terms["action"] + state.step)
    env.reset(seed=2)
    _, reward, _, _, info = env.step(action_for(0, FL_INC))
    assert reward == pytest.approx(-1.5 + 1)
    assert info["reward_terms"]["action"] == -0.15


def test_each_hook_is_called_once_for_a_batch_and_a_reset_earns_nothing():
    calls = []

    def reward(state, terms):
        calls.append(len(state.step))
        return np.ones(len(state.step))

    envs = gym.make_vec("Flight4DEnv-v0", 4, max_steps=1, hooks=SimpleNamespace(reward=reward))
    envs.reset(seed=0)
    assert [envs.step(np.zeros(4, int))[1].tolist() for _ in range(2)] == [[1] * 4, [0] * 4]
    assert calls == [4, 4]


def test_an_observation_that_is_a_view_on_the_state_is_copied():
    env = flight(observe=lambda state, observation: state.x)
    first, _ = env.reset(seed=2)
    kept = first.copy()
    assert (env.step(0)[0] != kept).all()
    assert (first == kept).all()


def test_state_is_read_only():
    with pytest.raises(ValueError, match="read-only"):
        flight(allow=lambda state: state.level.fill(0)).reset()


@pytest.mark.parametrize(
    ("hooks", "cause"),
    [
        ({"observ": print}, "must define"),
        ({"allow": lambda state: np.ones((1, 3), bool)}, r"shape \(1, 15\)"),
        ({"allow": lambda state: np.zeros(15, bool)}, "no legal action"),
        ({"observe": lambda state, observation: observation[0]}, "a row per episode"),
        ({"observe": lambda state, observation: None}, "array of numbers"),
        ({"observe": lambda state, observation: observation[:, : 1 + state.step[0]]}, "same shape"),
        ({"reward": lambda state, terms: 1.0}, "one per episode"),
        ({"reward": lambda state, terms: terms["safety"] * np.nan}, "NaN"),
    ],
)
def test_a_bad_hook_is_named(hooks, cause):
    with pytest.raises(InputError, match=cause):
        env = flight(**hooks)
        env.reset(seed=0)
        env.step(0)


def test_a_module_of_hooks_can_be_wrapped_copied_and_pickled(examples, monkeypatch):
    monkeypatch.syspath_prepend(examples)
    monkeypatch.delitem(sys.modules, "flight_hooks", raising=False)
    import flight_hooks

    env = gym.wrappers.RecordEpisodeStatistics(gym.make("Flight4DEnv-v0", hooks=flight_hooks))
    env.reset(seed=0)
    assert env.spec.id == "Flight4DEnv-v0"
    twins = [pickle.loads(pickle.dumps(env)), copy.deepcopy(env)]
    observation = env.step(0)[0]
    assert all((twin.step(0)[0] == observation).all() for twin in twins)


class Endless(gym.Wrapper):
    def step(self, action):
        observation, reward, terminated, truncated, info = self.env.step(action)
        if terminated or truncated:
            observation, _ = self.env.reset()
        return observation, reward, False, False, info


class Forgetful(gym.Wrapper):
    def step(self, action):
        *result, info = self.env.step(action)
        return *result, {key: value for key, value in info.items() if key != "exit_miss"}


class Unseeded(gym.Wrapper):
    def reset(self, *, seed=None, options=None):
        return self.env.reset()


class Permissive(gym.Wrapper):
    def action_masks(self):
        return np.ones(self.action_space.n, bool)


class Remembers:
    last = None

    def observe(self, state, observation):
        self.last, last = state.x.copy(), self.last
        fresh = last is None or last.shape != state.x.shape or not state.step.any()
        return state.x * 0 if fresh else state.x - last


def test_the_contract_accepts_harmless_wrappers():
    env = gym.wrappers.RecordEpisodeStatistics(Flight4DEnv())
    assert (
        check_contract(gym.wrappers.TransformObservation(env, lambda row: row / 2, env.observation_space))
        is None
    )


def test_a_failed_hook_cannot_be_stepped_past():
    env = flight(allow=lambda state: (np.arange(15) == 0) & (state.step[:, None] == 0))
    env.reset(seed=0)
    with pytest.raises(InputError, match="no legal action"):
        env.step(0)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(1)


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("make", "clause"),
    [
        (
            lambda: flight(observe=lambda state, _: state.x, observation_space=gym.spaces.Box(-1, 1, (2,))),
            "spaces",
        ),
        (lambda: flight(reward=lambda state, terms: RNG.random(len(state.step))), "determinism"),
        (lambda: flight(observe=lambda state, _: state.x - state.x.mean()), "determinism.*batch"),
        (lambda: Flight4DEnv(hooks=Remembers()), "determinism"),
        (lambda: Endless(Flight4DEnv(max_steps=2)), "horizon"),
        (lambda: Forgetful(Flight4DEnv()), "info.*exit_miss"),
        (lambda: Unseeded(Flight4DEnv()), "seeding"),
        (lambda: Permissive(Flight4DEnv()), "mask"),
    ],
)
def test_the_contract_catches_a_broken_variant(make, clause):
    with pytest.raises(ContractError, match=f"^{clause}"):
        check_contract(make())
