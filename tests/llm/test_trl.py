import inspect
import re
import runpy
import sys
from unittest.mock import MagicMock

import pytest

from clearway import InputError
from clearway.llm.trl import TrainingEnvironment

OVER = "The episode is over."


@pytest.mark.parametrize("name", ["basic_flow", "fair_hard", "flight4d"])
def test_the_reward_never_pays_for_stopping_early(name):
    env, rewards = TrainingEnvironment(), []
    assert "Legal actions" in env.reset(task=name, seed=2, max_steps=4, prompt="ignored")
    for _ in range(4):
        rewards.append(env.get_reward())
        assert "not a legal action" in env.act(99)
        assert env.get_reward() == rewards[-1]
        last = env.act(0)
    assert rewards == [-1, -0.875, -0.75, -0.625]
    assert last == env.act(0) == OVER
    assert 0 < env.get_reward() < 1
    assert [name for name, _ in inspect.getmembers(env, inspect.ismethod) if name[0] != "_"] == [
        "act",
        "get_reward",
        "reset",
    ]


def test_the_reward_counts_a_crash_as_stopping_early():
    env = TrainingEnvironment()
    env.reset(task="flight4d", seed=900_000, max_steps=50)
    while env.act(0) != OVER:
        pass
    assert env.get_reward() < -0.5


def test_a_row_gives_settings_and_its_gaps_are_skipped():
    env = TrainingEnvironment()
    assert env.reset(task="flight4d", seed=1, n_flights=2, arrival_rate=None).count("Aircraft 1:") == 1
    assert "Aircraft 2:" not in env.act(0)
    assert "Step 1 of 10" in env.reset(task=None, seed=1, max_steps=None, arrival_rate=0, bias=[1, 1])
    assert [env.act(0).count(": 0 cars") for _ in range(9)] == [4] * 9


def test_on_a_street_each_call_is_for_one_junction_that_has_a_choice():
    env = TrainingEnvironment()
    seen = [env.reset(task="street", seed=1, max_steps=4, grid="1x2", min_green=12)]
    while seen[-1] != OVER:
        assert env.get_reward() < 0
        seen.append(env.act(0))
    asked = [re.search(r"Step (\d) of 4.\nJunction (\S+)\.", each).groups() for each in seen[:-1]]
    assert [step for step, _ in asked] == ["3", "3", "4", "4"]
    assert asked[0][1] != asked[1][1]
    assert 0 < env.get_reward() < 1


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"task": "road"}, "unknown task 'road'; choose from .*street"),
        ({"arival_rate": 1}, "unknown setting 'arival_rate'"),
        ({"n_flights": 2}, "unknown setting 'n_flights'"),
        ({"arrival_rate": -1}, "arrival_rate=-1"),
        ({"max_steps": 0}, "max_steps=0"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_bad_row_is_refused(row, cause):
    with pytest.raises(InputError, match=cause):
        TrainingEnvironment().reset(**row)


def test_a_column_of_the_users_own_is_named_and_left():
    with pytest.warns(UserWarning, match="'difficulty' is not a setting"):
        assert "Step 1" in TrainingEnvironment().reset(difficulty="easy")


@pytest.fixture
def example(examples, monkeypatch):
    """The rows and the options that `grpo.py` hands to TRL, which the tests do not install."""
    for name in ("datasets", "transformers", "trl", "trl.chat_template_utils"):
        monkeypatch.setitem(sys.modules, name, MagicMock())
    rows = runpy.run_path(str(examples / "grpo.py"))["rows"]
    return rows, sys.modules["trl"].GRPOConfig.call_args.kwargs


def rollout(row, action):
    env = TrainingEnvironment()
    env.reset(**row)
    results = [env.act(action) for _ in range(row["max_steps"])]
    return results, env.get_reward()


def test_the_example_has_room_for_whole_episodes(example):
    """SmolLM2's tokenizer takes 50 tokens to wrap a call and its result, and 2.4 characters to a token."""
    rows, options = example
    for row in rows:
        results, _ = rollout(row, 0)
        assert results[-1] == OVER
        assert sum(50 + len(result) / 2 for result in results) < options["max_completion_length"]


def test_no_row_of_the_example_is_won_by_repeating_one_action(example):
    rows, _ = example
    assert max(rollout(row, action)[1] for row in rows for action in range(3)) < 0.5  # that of rule-based
