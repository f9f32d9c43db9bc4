"""What holds on every task, single and batched."""

import multiprocessing
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from clearway import InputError, check_contract


def same(first, second):
    return data_equivalence(first, second, exact=True)


def actions_for(envs, steps, seed=0):
    envs.action_space.seed(seed)
    return [envs.action_space.sample() for _ in range(steps)]


def test_contract(task):
    check_contract(gym.make(task.id))


def test_the_reward_is_the_sum_of_its_terms(task):
    envs = gym.make_vec(task.id, 16)
    envs.reset(seed=0)
    for actions in actions_for(envs, 60):
        _, reward, _, _, info = envs.step(actions)
        assert reward == pytest.approx(sum(info["reward_terms"][name] for name in task.terms))


@pytest.mark.parametrize(("size", "threads"), [(1, 1), (7, 2), (200, 3)])
def test_an_episode_from_any_batch_replays_from_its_seed(task, size, threads):
    envs, env = gym.make_vec(task.id, size, threads=threads, max_steps=12), gym.make(task.id, max_steps=12)
    observations, info = envs.reset(seed=5)
    row, ended, episodes = size - 1, True, 0
    for actions in actions_for(envs, 45):
        if ended:
            observation, _ = env.reset(seed=int(info["seed"][row]))
            assert same(observation, observations[row])
            episodes += 1
        *batched, info = envs.step(actions)
        *single, _ = env.step(actions[row])
        assert all(np.array_equal(ours, theirs[row]) for ours, theirs in zip(single, batched, strict=True))
        if ended := single[2] or single[3]:
            observations, *_, info = envs.step(actions)
            assert 2**32 <= info["seed"][row] < 2**53
    assert episodes >= 3


@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_batch_is_gymnasiums_own_vector_of_single_environments(task, mode):
    ours = gym.make_vec(task.id, 4, autoreset_mode=mode, max_steps=15)
    theirs = gym.make_vec(task.id, 4, "sync", vector_kwargs={"autoreset_mode": mode}, max_steps=15)
    assert ours.metadata["autoreset_mode"] is mode
    assert_same_result(task, ours.reset(seed=3), theirs.reset(seed=3))
    for step, actions in enumerate(actions_for(ours, 50)):
        result = ours.step(actions)
        is_final = (result[2] | result[3]) & (mode is not AutoresetMode.SAME_STEP)
        assert_same_result(task, result, theirs.step(actions), is_final)
        ended = result[2] | result[3] | [step == 4, False, False, False]
        if mode is AutoresetMode.DISABLED and ended.any():
            assert_same_result(task, *(envs.reset(options={"reset_mask": ended}) for envs in (ours, theirs)))


def assert_same_result(task, ours, theirs, is_final=False):
    assert same(ours[:-1], theirs[:-1])
    assert_same_info(task, ours[-1], theirs[-1], is_final)


def assert_same_info(task, ours, theirs, is_final):
    """A figure that is known only at the end is always there, and our flag says when it is known."""
    assert ours.keys() == theirs.keys()
    for key in (key for key in ours if not key.startswith("_")):
        present = theirs[f"_{key}"]
        assert same(ours[f"_{key}"], present & is_final if key in task.final_fields else present)
        if isinstance(ours[key], dict):
            assert_same_info(task, ours[key], theirs[key], is_final | (key == "final_info"))
        else:
            np.testing.assert_array_equal(list(ours[key][present]), list(theirs[key][present]))


def test_what_was_returned_is_never_written_again(task):
    envs = gym.make_vec(task.id, 8, max_steps=5, autoreset_mode="SameStep")
    results = [envs.reset(seed=0)]
    copies = [pickle.dumps(results[0])]
    for actions in actions_for(envs, 12):
        results.append(envs.step(actions))
        copies.append(pickle.dumps(results[-1]))
    assert [pickle.dumps(result) for result in results] == copies


@pytest.mark.parametrize("make", [gym.make, lambda id: gym.make_vec(id, 3, threads=2)])
def test_a_pickled_environment_carries_on_by_itself(task, make):
    env = make(task.id)
    env.reset(seed=1)
    first, *rest = actions_for(env, 4)
    env.step(first)
    twin = pickle.loads(pickle.dumps(env))
    expected = [*map(env.step, rest), env.reset()]
    assert same([*map(twin.step, rest), twin.reset()], expected)


def test_a_snapshot_restores(task):
    envs = gym.make_vec(task.id, 3)
    envs.reset(seed=1)
    snapshot, actions = envs.batch.snapshot(), actions_for(envs, 20)
    expected = list(map(envs.step, actions))
    envs.batch.restore(snapshot)
    assert same(list(map(envs.step, actions)), expected)
    for other in gym.make_vec(task.id, 2), gym.make_vec(task.id, 3, max_steps=2):
        with pytest.raises(InputError, match="another task, size or settings"):
            other.batch.restore(snapshot)


def test_common_wrappers(task):
    wrappers = gym.wrappers
    env = wrappers.RecordEpisodeStatistics(gym.make(task.id, max_episode_steps=2))
    env = wrappers.Autoreset(wrappers.FrameStackObservation(wrappers.NormalizeObservation(env), 2))
    env.reset(seed=0)
    (_, first, *_), (_, second, _, truncated, info), _ = map(env.step, actions_for(env, 3))
    assert truncated
    assert info["episode"]["r"] == pytest.approx(first + second)

    envs = wrappers.vector.RecordEpisodeStatistics(gym.make_vec(task.id, 2, max_steps=2))
    envs = wrappers.vector.DictInfoToList(wrappers.vector.NormalizeReward(envs))
    envs.reset(seed=0)
    *_, (*_, infos) = map(envs.step, actions_for(envs, 2))
    assert [(info["seed"], info["episode"]["l"]) for info in infos] == [(0, 2), (1, 2)]


@pytest.mark.parametrize("bad", [-1, 10**6, 10**30, 0.5, float("nan"), float("inf"), "0", None, True, [0, 0]])
def test_a_bad_action_changes_nothing(task, bad):
    env, envs = gym.make(task.id), gym.make_vec(task.id, 2)
    bad = [bad] * env.action_space.shape[0] if env.action_space.shape else bad
    for each, action in ((env, bad), (envs, [bad, bad]), (envs, [0, 0, 0]), (envs, [0, [0, 0]])):
        each.reset(seed=0)
        before = each.batch.snapshot()
        with pytest.raises(InputError, match="action"):
            each.step(action)
        assert all((array == before[name]).all() for name, array in each.batch.snapshot().items())


@pytest.mark.parametrize(
    "make", [gym.make, lambda id, **more: gym.make_vec(id, 2, autoreset_mode="Disabled", **more)]
)
def test_a_step_needs_a_running_episode(task, make):
    env = make(task.id, max_steps=1)
    (action,) = actions_for(env, 1)
    with pytest.raises(gym.error.ResetNeeded, match="reset"):
        env.step(action)
    env.reset()
    env.step(action)
    with pytest.raises(gym.error.ResetNeeded, match="reset"):
        env.step(action)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"num_envs": 10**9}, "2 GiB"),
        ({"num_envs": 0}, "number of environments"),
        ({"threads": 0}, "threads"),
        ({"autoreset_mode": "sometimes"}, "NextStep"),
        ({"max_step": 3}, "unknown setting 'max_step'.*max_steps"),
        ({"max_steps": 0}, "max_steps=0"),
        ({"max_steps": 2.5}, "max_steps=2.5"),
        ({"max_steps": True}, "max_steps=True"),
    ],
)
def test_a_bad_setting_is_named(task, options, cause):
    with pytest.raises(InputError, match=cause):
        gym.make_vec(task.id, **options)


@pytest.mark.parametrize("seed", [-1, 2**63, 1.5, "7", [1], [1, -1]])
def test_a_bad_seed_is_named(task, seed):
    for env in gym.make(task.id), gym.make_vec(task.id, 2):
        with pytest.raises(InputError, match="seed"):
            env.reset(seed=seed)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_threads_survive_a_fork():
    envs = gym.make_vec("Flight4DEnv-v0", 256, threads=2)
    envs.reset(seed=0)
    child = multiprocessing.get_context("fork").Process(target=envs.step, args=(np.zeros(256, int),))
    child.start()
    child.join(60)
    assert child.exitcode == 0
