import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import clearway
from clearway import InputError
from clearway.junction import ALL_RED, EW_GREEN, NS_GREEN, RuleBasedController

EPISODES = [json.loads(line) for line in (Path(__file__).parents[1] / "data/control.jsonl").open()]
NAMES = ["basic_flow", "emergency_priority", "dynamic_scenarios"]
N, S, E, W = range(4)


def scene(arrivals=(), emergencies=(), steps=400, seed=0):
    """An episode whose only traffic is these (step, approach, count or urgency)."""
    tables = np.zeros((2, steps, 4), int)
    for table, entries in zip(tables, (arrivals, emergencies), strict=True):
        for step, approach, amount in entries:
            table[step - 1, approach] = amount
    env = gym.make("clearway/DynamicScenarios-v0", max_steps=steps)
    env.reset(seed=seed, options={"arrivals": tables[0], "emergencies": tables[1]})
    return env


@pytest.mark.parametrize("golden", EPISODES, ids=lambda golden: golden["task"])
def test_golden_episode(golden):
    env = gym.make(clearway.TASKS[golden["task"]].id)
    env.reset(options={key: golden[key] for key in ("arrivals", "emergencies")})
    steps = [info | {"reward": reward} for _, reward, _, _, info in map(env.step, golden["actions"])]
    for field, expected in golden["steps"].items():
        np.testing.assert_allclose(
            [step[field] for step in steps], expected, atol=1e-4, rtol=0, err_msg=field
        )
    assert [step["grade"] for step in steps[:-1]] == [0] * (len(steps) - 1)
    assert steps[-1]["grade"] == env.grade().value == pytest.approx(golden["grade"], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "fixed", "spread", "grade", "to_reach"),
    [(NAMES[0], 34.6, 4, 0.851, 39.5), (NAMES[1], -61, 108, 0.920, 87), (NAMES[2], -539, 211, 0.884, 76)],
)
def test_reference_means(name, fixed, spread, grade, to_reach):
    board = clearway.score(name, ["fixed-time", "rule-based"], 3000)
    error = 3 * spread * (2 / 3000) ** 0.5  # three standard errors of a difference between two samples
    assert board["fixed-time"]["return"] == pytest.approx(fixed, abs=error)
    assert board["fixed-time"]["grade"] == pytest.approx(grade, abs=0.003)
    rules = board["rule-based"]
    assert rules["return"] >= to_reach
    assert (rules["rank"], rules["versus_next"]["differs"], rules["collisions"]) == (1, True, 0)
    assert rules["emergency_delay"] < 3


@pytest.mark.parametrize("name", NAMES)
def test_two_agents_meet_the_same_traffic_lose_no_vehicle_and_get_a_safe_signal(name):
    envs = gym.make_vec(clearway.TASKS[name].id, 200)
    _, last = envs.reset(seed=[*range(100)] * 2)  # each seed twice, with different actions
    rng, arrived, live = np.random.default_rng(0), 0, np.ones(200, bool)
    for _ in range(200):
        _, _, terminated, _, info = envs.step(rng.integers(0, 3, 200))
        passed = info["total_vehicles_passed"] + info["total_emergency_passed"]
        came = info["queue_trend"].sum(axis=1) + info["vehicles_passed"] + info["emergency_passed"]
        both = live[:100] & live[100:]
        assert (came[:100] == came[100:])[both].all()
        arrived += came
        assert (arrived == passed + (info["queue_lengths"] + info["emergency_queue"]).sum(axis=1))[live].all()
        for green in NS_GREEN, EW_GREEN:
            was_green = live & (last["current_phase"] == green)
            assert np.isin(info["current_phase"][was_green], [green, green + 3]).all()
        unlit = (
            live & np.isin(info["current_phase"], [0, 2, 3]),
            live & np.isin(info["current_phase"], [1, 2, 4]),
        )
        assert (info["queue_trend"][unlit[0], 2:] >= 0).all()
        assert (info["queue_trend"][unlit[1], :2] >= 0).all()
        live, last = live & ~terminated, info
    assert live.sum() > 150


def test_every_recorded_vehicle_is_passed_or_waiting():
    arrivals = np.random.default_rng(0).integers(0, 10_001, (20, 4))
    env = gym.make("clearway/BasicFlow-v0", max_steps=20)
    env.reset(options={"arrivals": arrivals})
    *_, (*_, info) = (env.step(step // 3 % 2) for step in range(20))
    assert info["total_vehicles_passed"] + info["queue_lengths"].sum() == arrivals.sum()


def steps_to_collision(actions, vehicles, seed):
    env = scene([(1, E, vehicles)], seed=seed)
    for step in range(1, 401):
        _, _, terminated, _, info = env.step(actions[step % len(actions)])
        if terminated:
            assert (info["reward_terms"]["collision"], info["grade"], env.grade().value) == (-200, 0, 0)
            return step
    return None


@pytest.mark.parametrize("actions", [[NS_GREEN], [NS_GREEN, ALL_RED, ALL_RED]], ids=["holding", "flicking"])
def test_gridlock_starts_at_step_21_and_all_red_does_not_escape_it(actions):
    ends = [steps_to_collision(actions, 41, seed) for seed in range(200)]
    assert min(ends) == 21
    assert np.mean(ends) - 20 == pytest.approx(1 / 0.04, rel=0.2)
    assert steps_to_collision(actions, 40, 0) is None


def test_urgency_grows_with_waiting_and_each_vehicle_is_charged():
    env = scene(emergencies=[(1, E, 1), (2, E, 9), (30, E, 2), (60, E, 3)])
    for step in range(1, 121):
        *_, info = env.step(NS_GREEN)
        vehicles = [(1, 1), (2, 9), (30, 2), (60, 3)]
        urgencies = [min(10, start + (step - came + 1) // 5) for came, start in vehicles if came <= step]
        assert info["emergency_urgency"][E] == max(urgencies)
        assert info["reward_terms"]["urgency"] == pytest.approx(-0.5 * sum(u**1.5 for u in urgencies))


def test_the_projected_grade_and_its_parts():
    env = scene([(1, N, 3), (1, E, 2)], [(1, E, 9)], steps=3)
    env.step(NS_GREEN), env.step(EW_GREEN)
    grade = env.grade()
    parts = [1.5 / 1.8, 1 / 1.3, 0, 1 - 2 / 12, 0, 1 / 1.25]
    assert list(grade.parts.values()) == pytest.approx(parts)
    assert grade.value == pytest.approx(np.dot(parts, [0.25, 0.15, 0.3, 0.2, 0, 0.1]))
    assert not grade.final
    assert env.step(EW_GREEN)[4]["grade"] == env.grade().value
    assert env.grade().final


def test_two_emergencies_never_get_all_red():
    env = scene(emergencies=[(2, N, 8), (2, E, 10)])
    env.step(ALL_RED)
    observation, *_ = env.step(ALL_RED)
    assert RuleBasedController().predict(observation)[0] == EW_GREEN


def test_recorded_traffic_lasts_one_episode_and_can_differ_by_environment():
    envs = gym.make_vec("clearway/DynamicScenarios-v0", 2, max_steps=1)
    envs.reset(seed=0, options={"arrivals": [[[0, 0, 70, 0]], [[0, 0, 0, 90]]]})
    assert envs.step([0, 0])[4]["queue_lengths"].tolist() == [[0, 0, 70, 0], [0, 0, 0, 90]]
    envs.step([0, 0])
    assert envs.step([0, 0])[4]["queue_lengths"].max() < 30


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"arrivals": np.ones((200, 3))}, "4 columns"),
        ({"arrivals": [[1, 1, 1, 1], [1]]}, "differ in length"),
        ({"arrivals": np.ones((199, 4))}, "too short"),
        ({"arrivals": -np.eye(200, 4)}, r"arrivals\[0, 0\] is -1"),
        ({"arrivals": np.full((200, 4), 0.5)}, "whole number"),
        ({"arrivals": np.full((200, 4), np.nan)}, "whole number"),
        ({"arrivals": np.full((200, 4), "1")}, "numbers"),
        ({"arrivals": np.ones((200, 4)), "emergencies": np.full((200, 4), 11)}, "emergencies.* 0 to 10"),
        ({"emergencies": np.ones((200, 4))}, "needs 'arrivals'"),
        ({"arivals": np.ones((200, 4))}, "unknown reset option 'arivals'"),
    ],
)
def test_bad_recorded_traffic_is_named_and_changes_nothing(options, cause):
    env = gym.make("clearway/BasicFlow-v0")
    env.reset(seed=1)
    env.step(0)
    before = env.batch.snapshot()
    with pytest.raises(InputError, match=cause):
        env.reset(seed=2, options=options)
    assert all((array == before[name]).all() for name, array in env.batch.snapshot().items())


def test_a_hook_can_forbid_an_action_for_a_while():
    class NoChangeAtFirst:
        def allow(self, state):
            return (np.arange(3) == NS_GREEN) | (state.step[:, None] > 0)

    env = gym.make("clearway/BasicFlow-v0", hooks=NoChangeAtFirst())
    env.reset(seed=0)
    assert [env.step(EW_GREEN)[4]["current_phase"] for _ in range(3)] == [0, 3, 1]
