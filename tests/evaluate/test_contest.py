"""`clearway contest`, with a class's worth of good, broken and cheating entries."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from playwright.sync_api import expect
from stable_baselines3 import PPO

import clearway
from clearway.adapters.sb3 import BatchVecEnv
from clearway.contest import secret_seeds
from clearway.contest.entries import find_agent, find_entries, left_out
from clearway.core.batch import Batch
from clearway.core.errors import InputError

MARKUP = "Zoë <img src=x onerror=alert(1)> $task"
ONLY_IDLE = (
    "def allow(state):\n    allowed = state.mask.copy()\n    allowed[:, 1:] = False\n    return allowed\n"
)


def agent(body, before=""):
    return (
        f"{before}\nclass Agent:\n    def predict(self, observation, deterministic=True):\n        {body}\n"
    )


RULE = "from clearway.air import Priority4DController as Agent\n"
FILES = {
    "rule/agent.py": RULE,
    f"{MARKUP}/unzipped/agent.py": agent("print('noise'); return int(open('action.txt').read()), None"),
    f"{MARKUP}/unzipped/action.txt": "0",
    "masked/agent.py": agent("return 2, None"),
    "masked/hooks.py": ONLY_IDLE,
    "peeker/agent.py": agent("return 0, None", "import os\nassert 'API_KEY' not in os.environ"),
    "peeker/hooks.py": "def observe(state, seen):\n    return seen / (state.seed < 10)[:, None]\n",
    "raises/agent.py": agent("return 1 // 0"),
    "illegal/agent.py": agent("return 99, None"),
    "exits/agent.py": agent("os._exit(0)", "import os"),
    "hoards/agent.py": agent("time.sleep(60)", "import time\nhoard = b'x' * 2**30"),
    "hangs/agent.py": agent(
        "child = subprocess.Popen(['sleep', '600']); open('pid', 'w').write(str(child.pid)); child.wait()",
        "import subprocess",
    ),
    "batch/agent.py": "import clearway\nclass Agent(clearway.Controller):\n    def act(self, *given): ...\n",
    "empty/notes.txt": "",
    "loose.py": RULE,
    "README.md": "",
    "__MACOSX/rule/._agent.py": "",
}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    home = tmp_path_factory.mktemp("contest")
    entries = write(home / "entries", FILES)
    shutil.copytree(Path(clearway.__file__).parent / "train/shipped/flight4d", entries / "trained/runs/first")
    (entries / "zipped").mkdir()
    PPO("MlpPolicy", BatchVecEnv("Flight4DEnv-v0", 1), seed=0).save(entries / "zipped/model.zip")
    line = "contest flight4d entries --secret spring --seeds 6 --seconds 15 --memory 900 --agent noop --json"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("API_KEY", "the organiser's")
        command = [sys.executable, "-m", "clearway", *line.split(), "--record", "recordings"]
        done = subprocess.run(command, cwd=home, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    return home, json.loads(done.stdout)


def figures(row):
    return [row[name] for name in ("failed", "congestion", "exit_miss", "clearances")]


def test_entries_score_as_they_do_in_our_own_process(held):
    home, board = held
    rows = {row["agent"]: row for row in board["rows"]}
    idlers = dict.fromkeys([MARKUP, "masked", "peeker", "noop"], "noop")
    twins = {"rule": "rule-based", "trained": "ppo", "zipped": home / "entries/zipped/model.zip", **idlers}
    expected = clearway.score("flight4d", twins, seeds=6, seed0=board["seed0"])
    assert {name: figures(row) for name, row in rows.items()} == {
        name: figures(expected[name]) for name in twins
    }
    replayed = clearway.score("flight4d", home / "recordings")
    assert all(figures(replayed[name]) == figures(row) for name, row in rows.items())


def test_each_broken_entry_gets_its_cause(held):
    home, board = held
    causes = {
        "batch": "not handed the batch",
        "empty": "it has no agent",
        "exits": "its process ended, with status 0",
        "hangs": "time limit of 15 s",
        "hoards": "memory limit of 900 MB",
        "illegal": "from 0 to 35, not 99",
        "loose.py": "move it to loose/agent.py",
        "raises": "ZeroDivisionError: integer division or modulo by zero (agent.py, line 4)",
    }
    assert [each["agent"] for each in board["rejected"]] == list(causes)
    for each in board["rejected"]:
        assert causes[each["agent"]] in each["reason"]
    child = int((home / "entries/hangs/pid").read_text())
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize("width", [390, 1024])
def test_the_page_needs_nothing_else_and_replays(held, browser_page, width):
    home, board = held
    page, address = browser_page, (home / "leaderboard.html").as_uri()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": width, "height": 700})
    page.goto(address)
    expect(page.locator(".card > table td.text")).to_have_text([row["agent"] for row in board["rows"]])
    expect(page.locator("#rejected p")).to_have_count(8)
    expect(page.locator("dt")).to_have_text(page.locator(".card > table th").all_inner_texts()[2:])
    expect(page.locator("dd")).to_have_text(list(board["meanings"].values()))
    page.locator("[name=second]").select_option(MARKUP)
    page.get_by_role("slider").fill("50")
    expect(page.locator(".ending").last).to_contain_text("Failed: aircraft")
    expect(page.locator(".ending").first).to_have_text("All 50 steps were flown with no collision.")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert [each for each in requests if not each.startswith("blob:")] == [address]


def test_a_student_checks_one_entry_on_any_task(cli, tmp_path):
    write(tmp_path / "mine", {"agent.py": agent("return np.zeros(2, int), None", "import numpy as np")})
    options = ["--json", "--seeds=2", "--grid=1x2", "--max-steps=20", "--out", tmp_path / "page.html"]
    result = cli("contest street", tmp_path / "mine", *options)
    board = json.loads(result.out)
    expected = clearway.score("street", "noop", 2, board["seed0"], grid="1x2", max_steps=20)
    assert (result.status, board["rows"][0]["agent"]) == (0, "mine")
    assert board["rows"][0]["delay"] == expected["noop"]["delay"]
    assert secret_seeds(result.err.split("--secret ")[1].split()[0], 2)[0] == board["seed0"]


@pytest.mark.parametrize("second", ["ann", "bob"])
def test_a_second_contest_does_not_record_into_the_folder_of_the_first(cli, tmp_path, second):
    write(tmp_path, {"ann/agent.py": RULE, "bob/agent.py": RULE})
    options = "--seeds=2", "--out", tmp_path / "page.html", "--record", tmp_path / "kept"
    assert cli("contest flight4d --secret spring", tmp_path / "ann", *options).status == 0
    refused = cli("contest flight4d --secret autumn", tmp_path / second, *options)
    assert (refused.status, refused.out) == (2, "")
    assert "record into a new folder" in refused.err
    kept = {path.relative_to(tmp_path / "kept").as_posix() for path in (tmp_path / "kept").rglob("*")}
    assert kept == {"ann", *(f"ann/{seed}.json" for seed in secret_seeds("spring", 2))}


def test_a_student_whose_entry_fails_gets_the_cause(cli, tmp_path):
    write(tmp_path / "mine", {"agent.py": "import absent"})
    result = cli("contest fair_easy", tmp_path / "mine", "--out", tmp_path / "page.html")
    assert result.status == 1
    assert "No module named 'absent' (agent.py, line 1)" in result.err
    assert "Ranked by" not in result.out  # no empty board buries it


def test_what_an_entry_is_sent_has_no_trace_of_the_seed(task):
    """A seed, a key or a time far ahead would be a large number."""
    batch = Batch(task, task.configure({"pedestrians": 1} if task.name == "street" else {}), 4)
    batch.reset(seeds=secret_seeds("any", 4))
    for array in batch.present_state().values():
        for values in (array[name] for name in array.dtype.names or ()):
            assert values.dtype.kind == "f" or np.abs(values).max(initial=0) < 2**31
            assert "next_arrival" not in array.dtype.names or not array["next_arrival"].any()


def test_an_entry_with_two_agents_is_not_guessed_at(tmp_path):
    write(tmp_path, {"a/old.zip": "", "a/new.zip": "", "b.zip": "", "hooks.py": ""})
    assert find_entries(tmp_path) == {"a": tmp_path / "a", "b": tmp_path / "b.zip"}
    with pytest.raises(InputError, match=r"several agents \(new.zip, old.zip\)"):
        find_agent(tmp_path / "a")


@pytest.mark.parametrize("stray", ["agent.py", "run.json"])
@pytest.mark.parametrize(
    "others", [["ann/agent.py"], ["ann/runs/first/run.json"], ["ann/model.zip"], ["ann.zip", "bob.zip"]]
)
def test_a_stray_file_does_not_stand_for_the_whole_class(cli, tmp_path, stray, others):
    folder = write(tmp_path / "class", dict.fromkeys([stray, *others], RULE))
    result = cli("contest flight4d", folder, "--out", tmp_path / "page.html")
    assert (result.status, result.out) == (2, "")
    assert f"has its own {stray}, and also what could be other entries (ann" in result.err
    assert find_entries(folder, one_entry=True) == {"class": folder}


def test_a_student_may_keep_modules_and_weights_beside_the_agent(tmp_path):
    folder = write(tmp_path / "mine", dict.fromkeys(["agent.py", "model.zip", "parts/net.py"], ""))
    assert find_entries(folder) == {"mine": folder}


def test_one_entry_names_the_agents_that_it_does_not_play(cli, tmp_path):
    folder = write(tmp_path / "mine", {"agent.py": RULE, "old/agent.py": ""})
    result = cli("contest flight4d --one-entry --seeds 1 --json", folder, "--out", tmp_path / "page.html")
    assert (result.status, [row["agent"] for row in json.loads(result.out)["rows"]]) == (0, ["mine"])
    assert "The agent of mine is agent.py, so these are not played: old/agent.py." in result.err


def test_whatever_was_handed_in_is_an_entry_or_is_named(tmp_path):
    handed_in = ["__ann__/agent.py", "bob.tar.gz", "cy.ipynb", "pair/di/agent.py", "pair/ed/model.zip"]
    write(tmp_path, dict.fromkeys([*handed_in, ".git/config", "__MACOSX/bob/agent.py"], ""))
    entries = find_entries(tmp_path)
    assert list(entries) == ["__ann__", "pair"]
    assert left_out(tmp_path, entries) == [
        "These are not entries, so they are not played: bob.tar.gz, cy.ipynb.",
        "The agent of pair is di/agent.py, so these are not played: ed/model.zip.",
    ]


@pytest.mark.parametrize("names", [["noop/agent.py", "noop (entry)/agent.py"], ["a.py", "a.py.zip"]])
def test_no_entry_takes_the_place_of_another_of_its_name(tmp_path, names):
    with pytest.raises(InputError, match="would both be"):
        find_entries(write(tmp_path, dict.fromkeys(names, "")), taken=["noop"])
