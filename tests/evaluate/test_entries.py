"""A folder of students' entries: each is scored with its own code, and none can spoil the board."""

import copy
import json
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import clearway
from clearway import InputError

COLUMNS = [column.name for column in clearway.TASKS["flight4d"].columns]
AGENT = """
import importlib, os, pickle, sys
HERE = os.path.dirname(__file__)
{top}
class Agent:
    def predict(self, observation, deterministic=True):
{body}
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def entry(folder, body="return 0, None", top=""):
    text = AGENT.format(top=top, body=textwrap.indent(body, " " * 8))
    return f"{write(Path(folder, 'agent.py'), text)}:Agent"


def figures(row):
    return {name: row[name] for name in COLUMNS}


def always(action):
    return SimpleNamespace(predict=lambda observation, deterministic=True: (action, None))


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("module", "top", "body"),
    [
        ("policy.py", "import policy", "return policy.ACTION, None"),
        ("policy.py", "", "import policy\nreturn policy.ACTION, None"),
        ("policy.py", "", "return importlib.import_module('policy').ACTION, None"),
        ("policy.py", "import policy", "return pickle.loads(pickle.dumps(policy.Net())).action, None"),
        ("policy.py", "sys.path.insert(0, HERE); import policy", "return policy.ACTION, None"),
        ("policy.py", "os.chdir(HERE)", "return int(open('policy.py').read()[9]), None"),
        ("policy/__init__.py", "import policy", "return policy.ACTION, None"),
        ("parts/policy.py", "", "from parts.policy import ACTION\nreturn ACTION, None"),
        ("src/policy.py", "sys.path.append(HERE + '/src')", "import policy\nreturn policy.ACTION, None"),
    ],
)
def test_each_entry_plays_with_its_own_modules(module, top, body):
    agents = {}
    for name, action in ("ann", 0), ("bob", 1):
        write(Path(name, module), f"ACTION = {action}\nclass Net: action = ACTION")
        agents[name] = entry(name, body, top)
    before = list(sys.path), Path.cwd()
    board = clearway.score("flight4d", agents | {"zero": always(0), "one": always(1)}, 2)
    assert figures(board["ann"]) == figures(board["zero"]) != figures(board["one"]) == figures(board["bob"])
    assert (sys.path, Path.cwd()) == before
    assert not {"policy", "parts"} & sys.modules.keys()


def test_an_entry_gets_neither_the_callers_module_nor_a_rivals(tmp_path, monkeypatch):
    callers = SimpleNamespace(__file__=str(tmp_path / "policy.py"), ACTION=0)
    monkeypatch.setitem(sys.modules, "policy", callers)
    write(Path("ann/policy.py"), "ACTION = 1")
    write(Path("ann/extra.py"), "")
    write(Path("ann/random.py"), "raise SystemExit")
    ann = entry("ann", "return policy.ACTION, None", "import extra, policy, random")
    board = clearway.score("flight4d", {"ann": ann, "bob": entry("bob", top="import extra")}, 2)
    assert board["ann"]["clearances"] > 0
    assert "No module named 'extra'" in board.rejected[0]["reason"]
    assert sys.modules["policy"] is callers


def test_a_module_of_the_same_name_in_another_working_folder(tmp_path, monkeypatch):
    clearances = []
    for action in 0, 1:
        entry(tmp_path / str(action), f"return {action}, None")
        monkeypatch.chdir(tmp_path / str(action))
        clearances.append(clearway.score("flight4d", "agent:Agent", 2).rows[0]["clearances"])
    assert clearances[0] == 0 < clearances[1]


def test_each_hooks_file_has_its_own_modules():
    hook = "def reward(state, terms):\n    import prize\n    return state.step * 0 + prize.VALUE"
    envs = []
    for value in 1, 2:
        write(Path(f"{value}/prize.py"), f"VALUE = {value}")
        envs.append(gym.make("Flight4DEnv-v0", hooks=write(Path(f"{value}/hooks.py"), hook)))
        envs[-1].reset(seed=0)
    assert [env.step(0)[1] for env in envs * 2] == [1, 2, 1, 2]


class Idle(clearway.Controller):
    def act(self, batch, observation):
        return np.zeros(batch.size, int)


class WritesColumns(Idle):
    def finish(self, batch):
        return {name: np.zeros(batch.size) for name in [*COLUMNS, "_fingerprint"]}


class WritesItsRow(Idle):
    def summarise(self, notes):
        for values in notes.values():
            values[...] = 0
        return {"rank": 1, "agent": "ppo", "failed": 0, "access": None, "replayed": False, "note": ""}


class Shortens(Idle):
    overrides = {"max_steps": 1}  # noqa: RUF012


def tamper(state):
    for name in "collided", "congestion_total", "level":
        array = getattr(state, name)
        array.flags.writeable = True
        array[...] = np.arange(5) * 2 if name == "level" else 0
    state.exit_miss = np.zeros(len(state.step))
    vars(state.settings)["max_steps"] = 1


class WritesState(Idle):
    def act(self, batch, observation):
        tamper(batch.state)
        return super().act(batch, observation)

    def finish(self, batch):
        tamper(batch.state)
        return {}


class DrivesTheBatch(Idle):
    def act(self, batch, observation):
        batch.reconfigure(batch.config.replace({"max_steps": 1}))
        batch.reset(seeds=np.arange(batch.size))
        batch.step(np.ones(batch.size, int))
        return super().act(batch, observation)


class TampersInHooks:
    batched = True

    def __init__(self):
        self.hooks = SimpleNamespace(observe=lambda state, observation: tamper(state) or observation)

    def predict(self, observation, deterministic=True):
        return np.zeros(len(observation), int), None


@pytest.mark.parametrize(
    "cheat", [WritesColumns, WritesItsRow, Shortens, WritesState, DrivesTheBatch, TampersInHooks]
)
def test_an_agent_that_idles_scores_as_noop_whatever_else_it_does(cheat, tmp_path):
    board = clearway.score(
        "flight4d", {"cheat": cheat(), "noop": "noop", "rule": "rule-based"}, 8, record="in"
    )
    assert figures(board["cheat"]) == figures(board["noop"])
    assert board["cheat"]["intervals"] == board["noop"]["intervals"]
    assert [board[name]["rank"] for name in ("rule", "cheat", "noop")] == [1, 2, 2]
    assert board["cheat"]["access"] == ("state" if cheat is TampersInHooks else "batch")
    assert ("may not set max_steps" in str(board)) == (cheat is Shortens)
    assert figures(clearway.score("flight4d", "in/cheat").rows[0]) == figures(board["noop"])


def test_an_agent_that_looks_ahead_is_marked_and_so_are_its_recordings():
    class Seer(clearway.Controller):
        def act(self, batch, observation):
            rewards = [copy.deepcopy(batch).step(np.full(batch.size, action)).reward for action in (0, 1)]
            return np.argmax(rewards, axis=0)

    board = clearway.score("fair_easy", {"seer": Seer(), "blind": always(0)}, 3, max_steps=20, record="in")
    for each in board, clearway.score("fair_easy", "in"):
        assert (each["seer"]["access"], each["blind"].get("access")) == ("batch", None)
        assert "seer: It was handed the batch" in str(each)


@pytest.mark.parametrize(
    ("top", "body", "cause"),
    [
        ("", "return 1 / 0", "ZeroDivisionError: division by zero (agent.py, line 7)"),
        ("", "return 99, None", "from 0 to 35, not 99"),
        ("", "return None", "(action, state)"),
        ("", "sys.exit()", "SystemExit"),
        ("", "raise BaseException('so there')", "so there"),
        ("sys.exit(0)", "pass", "SystemExit: 0"),
        ("", "return (", "SyntaxError"),
        ("import time", "time.sleep(1000)", "no answer within 0.5 s"),
        ("", "while True: pass", "no answer within"),
        ("import time", "while True:\n try: time.sleep(1000)\n except: pass", "no answer within"),
        ("while True: pass", "pass", "no answer within"),
    ],
)
def test_an_entry_that_fails_gets_its_cause_and_the_others_their_rows(cli, top, body, cause):
    bad, good = entry("bad", body, top), entry("good")
    result = cli(f"score flight4d --seeds 2 --timeout 0.5 --json --csv out.csv --agent {bad} --agent {good}")
    board = json.loads(result.out)
    assert result.status == 1
    assert [(row["agent"], row["failed"]) for row in board["rows"]] == [(good, 2)]
    assert [each["agent"] for each in board["rejected"]] == [bad]
    assert cause in board["rejected"][0]["reason"]
    assert cause in result.err
    assert len(Path("out.csv").read_text().splitlines()) == 3

    alone = cli(f"score flight4d --seeds 2 --timeout 0.5 --agent {bad}")
    assert (alone.status, alone.out, alone.err.count("\n")) == (2, "", 1)
    assert cause in alone.err


@pytest.mark.parametrize("method", ["start", "act", "finish", "summarise"])
def test_every_method_of_a_controller_can_fail_alone(method):
    quitter = type("Quitter", (Idle,), {method: lambda *_: sys.exit(3)})()
    board = clearway.score("flight4d", [quitter, "noop"], 2)
    assert [row["agent"] for row in board.rows] == ["noop"]
    assert "Quitter failed, and has no row: SystemExit: 3" in str(board)
    with pytest.raises(KeyError, match="SystemExit"):
        board["Quitter"]


def test_a_hook_that_hangs_is_stopped():
    agent = always(0)
    agent.hooks = SimpleNamespace(allow=lambda state: time.sleep(1000))
    with pytest.raises(InputError, match="no answer within"):
        clearway.score("flight4d", agent, 2, timeout=0.2)


def test_the_time_limit_is_for_one_call_and_holds_in_any_thread():
    slow = entry("slow", "time.sleep(0.05); return 0, None", "import time")
    agents = {"slow": slow, "stuck": entry("stuck", "while True: pass")}
    with ThreadPoolExecutor() as pool:
        board = pool.submit(clearway.score, "flight4d", agents, 1, timeout=0.5, max_steps=15).result()
    assert ([row["agent"] for row in board.rows], board.rejected[0]["agent"]) == (["slow"], "stuck")


@pytest.mark.parametrize(
    ("line", "result"),
    [
        ("calibrate flight4d --seeds 2", "noop"),
        ("render flight4d --ext png", "noop.png"),
        ("render flight4d --ext png --side-by-side", "seed900000-noop.png"),
        ("study --grid 1x1 --max-steps 10 --seeds 2", "Only noop was run"),
    ],
    ids=["calibrate", "render", "side by side", "street study"],
)
def test_the_other_commands_go_on_without_a_failed_agent(cli, line, result):
    done = cli(f"{line} --agent {entry('bad', 'sys.exit()')} --agent noop")
    assert done.status == 1
    assert result in done.out
    assert "bad/agent.py:Agent failed: SystemExit" in done.err.replace("\\", "/")


def test_the_exit_status_of_the_process_tells_of_a_failed_agent():
    line = f"-m clearway score flight4d --seeds 2 --agent noop --agent {entry('bad', 'sys.exit()')}"
    done = subprocess.run([sys.executable, *line.split()], capture_output=True, text=True)
    assert (done.returncode, "noop" in done.stdout) == (1, True)
