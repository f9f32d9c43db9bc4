import csv
import json
import re
import subprocess
import sys

import pytest
import typer

from clearway.cli import app


def test_tasks(cli, task):
    assert task.id in cli("tasks").out
    assert "--max-steps" in cli("tasks", task.name).out
    assert "rule-based" in json.loads(cli("tasks --json", task.name).out)["agents"]


def test_the_help_lists_each_command_once_with_a_whole_sentence(cli):
    listed = re.findall(r"^  ([a-z]+)  +[A-Z].*[^.]\.$", cli("--help").out, re.MULTILINE)
    assert sorted(listed) == sorted(typer.main.get_command(app).commands)


@pytest.mark.parametrize("line", ["score --help", "train --help", "study --help", "tasks street"])
def test_descriptions_of_settings_are_wrapped(cli, line):
    assert max(map(len, cli(line).out.partition("--")[2].splitlines())) <= 100


def test_score_as_json_and_csv(cli, tmp_path):
    result = cli("score flight4d --agent noop --json --csv", tmp_path / "episodes.csv")
    board = json.loads(result.out)
    assert (board["id"], board["seed0"], board["seeds"]) == ("Flight4DEnv-v0", 900_000, 100)
    assert board["rows"][0]["intervals"]["failed"] == pytest.approx([96.3, 100], abs=0.05)
    episodes = list(csv.DictReader((tmp_path / "episodes.csv").read_text("utf-8-sig").splitlines()))
    assert sum(int(episode["congestion"]) for episode in episodes) == board["rows"][0]["congestion"] == 563


def test_settings_are_options(cli):
    result = cli("score flight4d --n-flights=2 --n-range 2 2 --seed0 2 --seeds 1 --agent fl_inc")
    assert "n_flights=2, n_range=(2, 2): seeds 2..2" in result.out
    assert "0.500" in result.out


@pytest.mark.parametrize("reference", ["talker.py:Agent", "talker.py:agent", "talker:make"])
def test_a_users_agent_loads_and_its_printing_stays_out_of_the_result(cli, tmp_path, monkeypatch, reference):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "talker.py").write_text(
        "class Agent:\n"
        "    def predict(self, observation, deterministic=True):\n"
        "        print('thinking')\n"
        "        return 0, None\n"
        "agent = Agent()\n"
        "make = lambda: agent\n"
    )
    result = cli("score flight4d --seeds 2 --json --agent", reference)
    assert json.loads(result.out)["rows"][0]["failed"] == 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fly", "fly"),
        ("score", "TASK"),
        ("score flight5d", "flight4d"),
        ("score flight4d --agent best", "rule-based"),
        ("score flight4d --agent nowhere.py:Agent", "no file"),
        ("score flight4d --agent agent.py", "as in agent.py:Agent"),
        ("score flight4d --agent json:JSONDecoder", "JSONDecoder has none; write `def predict(self, "),
        ("score flight4d --agent nowhere:Agent", "No module"),
        ("score flight4d --agent json:Agent", "defines no"),
        ("score flight4d --agent json:loads", "predict()"),
        ("score flight4d --hold-steps 0", "it must be at least 1"),
        ("score flight4d --n-range 2", "2 values"),
        ("score flight4d --n-flights", "--n-flights takes one value"),
        ("score flight4d --n-range 2 3 4", "unexpected argument '4'"),
        ("score flight4d --w-safe -1", "it must be at least 0"),
        ("score flight4d --n-flight 2", "--n-flights"),
        ("score street --senario town", "did you mean --scenario?"),
        ("score street --agents ppo", "did you mean --agent?"),
        ("train street --step 5", "did you mean --steps"),
        ("score street --colour red", "`clearway tasks TASK` lists"),
        ("score flight4d noop", "unexpected"),
        ("score flight4d --seeds many", "--seeds"),
        ("score flight4d --seeds 0", "seeds"),
        ("score flight4d --seed0 -1", "seed"),
        ("score flight4d --csv nowhere/episodes.csv", "nowhere"),
        ("bench flight4d --n-envs 1000000000", "GiB"),
    ],
)
def test_bad_input_exits_2_with_one_line(cli, line, cause):
    result = cli(line)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err


def test_bench_reports_each_form_beside_cartpole(cli):
    rows = json.loads(cli("bench flight4d --n-envs 64 --seconds 0.01 --json").out)["rows"]
    forms = [(row["task"], row["envs"], row["threads"]) for row in rows]
    assert forms[:3] == [("flight4d", 1, 1), ("flight4d", 64, 1), ("flight4d", 64, 2)]
    assert [row["vs_cartpole"] for row in rows[3:]] == [1, 1]


def test_counts_projects_and_pettingzoo_need_no_sumo(examples):
    code = f"""
import sys
sys.modules.update(dict.fromkeys(["sumolib", "libsumo", "sumo", "traci"]))  # so that importing them fails
import clearway, clearway.cli
clearway.street.parallel_env(counts={str(examples / "main-and-first.csv")!r}).reset()
clearway.score("street", "existing", 1, project={str(examples / "corridor/elm.toml")!r}, max_steps=2)
clearway.cli.main(["counts", {str(examples / "main-and-first.csv")!r}])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_importing_loads_no_extra():
    code = "import sys, clearway.cli; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "clearway.air" in loaded
    assert not {"torch", "matplotlib", "openenv", "openai", "pettingzoo", "ray", "pandas", "sumolib"} & set(
        loaded
    )
