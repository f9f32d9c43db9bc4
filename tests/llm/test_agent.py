import inspect
import json
import re
import threading

import pytest

import clearway
from clearway.llm.prompt import parse_action
from clearway.llm.trl import TrainingEnvironment

WORDY = [name for name, task in clearway.TASKS.items() if task.describe_rules(task.defaults)]


@pytest.mark.parametrize(
    ("reply", "action"),
    [
        ('East is long.\n{"light_phase": 1}\n', 1),
        ('So:\n```json\n{"light_phase": 2}\n```', 2),
        ('```\n{\n  "light_phase": 0\n}\n```\n', 0),
        ('`{"light_phase": 1, "why": "cars"}`\r\n', 1),
        *(
            (reply, None)
            for reply in ("", "1", "[0] [1] [2]", '[["light_phase", 1]]', '{"light_phase": 1', '{"phase": 1}')
        ),
        *((f'{{"light_phase": {value}}}', None) for value in ("true", '"1"', "1.0", '0, "light_phase": 1')),
        ('{"light_phase": 1}\nOr perhaps not.', None),
        ('Never {"light_phase": 2}', None),
    ],
)
def test_parsing_is_strict(reply, action):
    assert parse_action(reply, "light_phase") == action


@pytest.mark.parametrize("name", WORDY)
def test_a_parrot_scores_as_the_rules_do_and_is_shown_to_be_one(endpoint, name):
    field = clearway.TASKS[name].action_field
    endpoint.script = lambda prompt: json.dumps({field: int(re.search(r"recommends (\d+)", prompt)[1])})
    board = clearway.score(name, ["rule-based", "llm"], 2, max_steps=8, hint=True)
    assert [row["rank"] for row in board.rows] == [1, 1]
    row = board["llm"]
    assert (row["fallback_share"], row["match_share"], row["prompt_tokens"], row["completion_tokens"]) == (
        0,
        1,
        7 * 16,
        2 * 16,
    )
    system, user = (message["content"] for message in endpoint.requests[-1])
    assert system.endswith(f'{{"{field}": N}}')
    assert all(
        part in user
        for part in ("Step 8 of 8", "Your last actions", "Projected score", "Legal actions: 0 = ")
    )


def test_every_kind_of_bad_reply_falls_back_and_is_counted(endpoint, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("LLM_TIMEOUT", "0.5")
    good = '{"light_phase": 2}'
    script = [good, f"```\n{good}\n```", 429, 500, good]  # the third step succeeds on its third attempt
    script += [
        "",
        f"{endpoint.key} 1",
        (good, "length"),
        '{"light_phase": 7}',
        500,
        500,
        500,
        401,
        None,
        None,
        None,
    ]
    endpoint.script = lambda prompt: script.pop(0)
    result = cli(
        "score basic_flow --agent llm --seeds 1 --max-steps 10 --fallback --json --transcripts", tmp_path
    )
    (row,) = json.loads(result.out)["rows"]
    assert row["fallbacks"] == {"unparsed": 2, "cut_off": 1, "illegal": 1, "endpoint": 2, "timeout": 1}
    assert (row["fallback_share"], row["match_share"]) == (0.7, 0)
    transcript = (tmp_path / "900000.jsonl").read_text()
    assert [json.loads(line)["action"] == 2 for line in transcript.splitlines()] == [True] * 3 + [False] * 7
    assert "recommends" not in transcript
    assert endpoint.key not in transcript + result.out + result.err


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("API_BASE_URL", "", "set API_BASE_URL"),
        ("API_KEY", "", "API_KEY or HF_TOKEN"),
        ("API_KEY", "wrong-key-456", "refused the key"),
        ("MODEL_NAME", "other", "MODEL_NAME=other"),
        ("API_BASE_URL", None, "cannot be reached"),
        ("LLM_TIMEOUT", "soon", "LLM_TIMEOUT"),
    ],
)
def test_a_bad_setting_stops_before_the_first_episode(
    endpoint, cli, monkeypatch, dead_address, name, value, cause
):
    monkeypatch.setenv(name, dead_address if value is None else value)
    result = cli("score basic_flow --agent llm")
    assert (result.status, result.out, endpoint.requests) == (2, "", [])
    assert cause in result.err
    assert "-key-" not in result.err


def test_episodes_run_at_once_up_to_the_cap(endpoint):
    together, waiting = threading.Barrier(3, timeout=20), []

    def script(prompt):
        waiting.append(len(endpoint.requests))
        together.wait()
        return '{"action": 0}'

    endpoint.script = script
    assert clearway.score("fair_easy", "llm", 6, max_steps=1, concurrency=3)["llm"]["fallback_share"] == 0
    assert max(waiting[:3]) == 3


@pytest.mark.parametrize("name", ["basic_flow", "fair_hard", "flight4d"])
def test_trl_reward_never_pays_for_stopping_early(name):
    env, rewards = TrainingEnvironment(), []
    assert "Legal actions" in env.reset(task=name, seed=2, max_steps=4, prompt="ignored")
    for _ in range(4):
        rewards.append(env.get_reward())
        assert "not a legal action" in env.act(99)
        assert env.get_reward() == rewards[-1]
        last = env.act(0)
    assert rewards == [-1, -0.875, -0.75, -0.625]
    assert last == env.act(0) == "The episode is over."
    assert 0 < env.get_reward() < 1
    assert [name for name, _ in inspect.getmembers(env, inspect.ismethod) if name[0] != "_"] == [
        "act",
        "get_reward",
        "reset",
    ]


def test_trl_reward_counts_a_crash_as_stopping_early():
    env = TrainingEnvironment()
    env.reset(task="flight4d", seed=900_000, max_steps=50)
    while env.act(0) != "The episode is over.":
        pass
    assert env.get_reward() < -0.5


def test_a_recording_keeps_its_share_of_fallbacks(endpoint, tmp_path):
    replies = iter(["no idea", '{"action": 0}', '{"action": 0}', '{"action": 0}'])
    endpoint.script = lambda prompt: next(replies) if "recommends" in prompt else ""
    clearway.score("fair_easy", "llm", 1, max_steps=4, hint=True, record=tmp_path)
    assert clearway.score("fair_easy", tmp_path)["llm"]["fallback_share"] == 0.25
