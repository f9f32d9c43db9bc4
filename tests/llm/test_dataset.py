"""`clearway dataset` writes the very prompts that `llm` gets."""

import json

import pytest

import clearway

SMALL = {"street": {"grid": "1x2"}}


def written(cli, tmp_path, line, *more):
    result = cli(f"dataset {line}", *more, "--out", tmp_path / "examples.jsonl")
    assert result.status == 0, result.err
    return [json.loads(each) for each in (tmp_path / "examples.jsonl").read_text().splitlines()], result.err


@pytest.mark.parametrize("options", [{}, {"brief": True, "hint": True}], ids=["full", "brief"])
@pytest.mark.parametrize("name", ["emergency_priority", "fair_hard", "flight4d", "street"])
def test_a_model_that_knows_the_dataset_by_heart_plays_as_its_teacher(endpoint, cli, tmp_path, name, options):
    settings = {"max_steps": 20, **SMALL.get(name, {}), **options}
    words = [f"--{key.replace('_', '-')}={value}" for key, value in settings.items()]
    examples, _ = written(cli, tmp_path, f"{name} --agent random --seeds 1", *words)
    answers = [each["messages"][-1]["content"] for each in examples]
    endpoint.script = lambda prompt: answers.pop(0)
    board = clearway.score(name, ["llm", "random"], 1, 0, concurrency=1, **settings)
    assert endpoint.requests == [each["messages"][:-1] for each in examples]
    assert [row["rank"] for row in board.rows] == [1, 1]
    assert (board["llm"]["fallback_share"], answers) == (0, [])


def test_a_teachers_own_mask_does_not_show_in_the_prompt(cli, tmp_path, examples):
    teacher = [
        "--agent",
        f"{examples / 'entries/idle/agent.py'}:Agent",
        "--hooks",
        examples / "flight_hooks.py",
    ]
    (first, *_), _ = written(cli, tmp_path, "flight4d --seeds 1", *teacher)
    assert "SPD_UP_T" in first["messages"][1]["content"]


def test_a_teacher_that_knew_the_future_is_warned_of(cli, tmp_path, caplog):
    written(cli, tmp_path, "basic_flow --agent rule-based --seeds 1 --max-steps 5")
    assert "future" not in caplog.text
    written(cli, tmp_path, "basic_flow --agent planner --seeds 1 --max-steps 5")
    assert "planner knew the future" in caplog.text


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("basic_flow --seed0 899999 --seeds 2", "held out"),
        ("basic_flow --seeds 100000", "over 1,000,000 examples"),
        ("street --agent actuated", "answers no prompt"),
        ("basic_flow --prompt absent.txt", "cannot read the prompt file"),
    ],
)
def test_what_cannot_teach_is_refused(cli, tmp_path, line, cause):
    result = cli(f"dataset {line} --out", tmp_path / "examples.jsonl")
    assert (result.status, list(tmp_path.iterdir())) == (2, [])
    assert cause in result.err


def test_recordings_of_held_out_seeds_are_refused(cli, tmp_path):
    clearway.score("fair_easy", "rule-based", 1, record=tmp_path / "played")
    assert (
        "held out" in cli("dataset fair_easy --agent", tmp_path / "played", "--out", tmp_path / "a.jsonl").err
    )
