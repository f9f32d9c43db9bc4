"""`clearway export`: under ONNX Runtime, the file takes the actions that the run takes on the board."""

import json
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import onnx
import onnxruntime
import pytest

import clearway
from clearway import InputError
from clearway.agents.loading import AgentOptions, SavedRun, load_agent
from clearway.core import extras
from clearway.core.batch import Batch
from clearway.street.config import StreetConfig

pytestmark = pytest.mark.slow
RELEASED = sorted((Path(__file__).parents[1] / "data/released").glob("*/runs/*"))


def export(cli, out, *words):
    result = cli("export", *words, "--out", out)
    assert (result.status, result.out) == (0, f"{out}\n"), result.err
    return out


def check_whole_episodes(file, source, episodes=8, noise=0.1, close_calls=0):
    """Some random actions lead to states that a good agent avoids. Returns the actions that were compared.

    `close_calls` is the number of choices that rounding may turn.
    """
    session, rng = onnxruntime.InferenceSession(file), np.random.default_rng(0)
    metadata = session.get_modelmeta().custom_metadata_map
    task = clearway.TASKS[metadata["task"]]
    config = task.configure(json.loads(metadata["settings"]))
    controller = load_agent(task, task.standard(config), source, AgentOptions(trust_code=True))
    batch = Batch(task, config, episodes, hooks=controller.hooks)
    frame, taken = batch.reset(seeds=np.arange(episodes)), []
    memory = {each.name: np.zeros((episodes, each.shape[1]), np.float32) for each in session.get_inputs()[1:]}
    while batch.running.any():
        actions, *later = session.run(None, {"observation": batch.plain_observation, **memory})
        memory = dict(zip(memory, later, strict=True))
        expected = controller.act(batch, frame.observation)
        close_calls -= np.count_nonzero(actions != expected)
        assert (actions.shape, actions.dtype) == (expected.shape, expected.dtype)
        assert close_calls >= 0, (actions, expected)
        taken.append(actions)
        at_random = (rng.random(batch.choices.mask_shape) * batch.action_masks()).argmax(-1)
        frame = batch.step(np.where(rng.random(actions.shape) < noise, at_random, actions))
    return np.array(taken)


def test_every_shipped_agent_takes_the_same_actions(task, cli, tmp_path):
    settings = ["--scenario", "town", "--pedestrians", "60", "--v2x", "0.5"] if task.name == "street" else []
    file = export(cli, tmp_path / "ppo.onnx", task.name, *settings)
    # Of a sector's 100,000 choices, a few are between two aircraft that gain the same to seven digits.
    close_calls = 5 if task.name == "sector" else 0
    taken = check_whole_episodes(file, "ppo", episodes=1 if settings else 8, close_calls=close_calls)
    assert len(np.unique(taken)) > 1
    assert Path(clearway.__file__).parent.as_posix().encode() not in file.read_bytes()


@pytest.mark.parametrize("run", RELEASED, ids=lambda run: f"{run.parents[1].name}-{run.name}")
def test_released_runs_take_the_same_actions(run, cli, tmp_path):
    check_whole_episodes(export(cli, tmp_path / "run.onnx", run), SavedRun(run, greedy=True))


@pytest.mark.parametrize("line", ["flight4d --n-flights 3", "fair_easy", "street --grid 1x2 --max-steps 60"])
def test_a_plain_network_takes_the_same_actions(line, cli, tmp_path):
    run = tmp_path / "run"
    assert cli(f"train {line} --network plain --steps 256 --n-envs 16 --out", run).status == 0
    check_whole_episodes(export(cli, tmp_path / "run.onnx", run), SavedRun(run, greedy=True))


def test_the_file_plays_alone_and_as_an_agent(cli, tmp_path):
    file = export(cli, tmp_path / "fair.onnx", "fair_hard", "--max-steps", "80")
    onnx.checker.check_model(file, full_check=True)
    script = (
        "import sys, numpy as np, onnxruntime; session = onnxruntime.InferenceSession(sys.argv[1]);"
        "inputs = {'observation': np.ones((3, 14), 'f'), 'memory': np.zeros((3, 6), 'f')};"
        "action, memory = session.run(['action', 'next_memory'], inputs);"
        "assert (action.shape, memory.shape) == ((3,), (3, 6)) and 'clearway' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", script, file], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")

    loaded = clearway.load_agent(file)
    assert (loaded.id, loaded.settings) == ("clearway/FairHard-v0", {"max_steps": 80})
    board = clearway.score("fair_hard", {"ppo": "ppo", "file": file, "loaded": loaded}, 20, max_steps=80)
    assert board["ppo"]["return"] == board["file"]["return"] == board["loaded"]["return"]
    assert "max_steps" in clearway.score("fair_hard", {"file": file}, 1)["file"]["note"]
    with pytest.raises(InputError, match="exported for fair_hard"):
        clearway.load_agent("fair_easy", file)


def test_overrides_go_into_the_file_and_come_back(cli, tmp_path, monkeypatch):
    """The shipped agent asks for a longer observation than the one that the settings give."""
    file = export(cli, tmp_path / "street.onnx", "street", "--grid", "1x2", "--max-steps", "40")
    check_whole_episodes(file, "ppo")
    for name in "ppo", file:
        agent = clearway.load_agent("street", name, grid="1x2")
        assert agent.settings.items() >= {"grid": "1x2", "approaches": True}.items()
        assert agent.predict(gym.make(agent.id, **agent.settings).reset(seed=0)[0])[0].shape == (2,)
        with pytest.raises(InputError, match=r"agent\.settings"):
            agent.predict(gym.make(agent.id, grid="1x2").reset(seed=0)[0])
    with pytest.raises(InputError, match="does not fit these settings"):
        clearway.load_agent("street", file, grid="2x2")
    others = tuple(name for name in StreetConfig.chosen_by_agents if name != "approaches")
    monkeypatch.setattr(StreetConfig, "chosen_by_agents", others)
    with pytest.raises(InputError, match="sets approaches, which an agent may not"):
        clearway.load_agent(file)


def test_only_hooks_that_play_stop_an_export(cli, tmp_path, examples):
    (tmp_path / "paid.py").write_text("def reward(state, terms):\n    return terms['safety']\n")
    out = tmp_path / "run.onnx"
    for run, hooks in ("sees", examples / "flight_hooks.py"), ("paid", tmp_path / "paid.py"):
        assert (
            cli("train flight4d --steps 256 --n-envs 16 --hooks", hooks, "--out", tmp_path / run).status == 0
        )
    refusal = cli("export", tmp_path / "sees", "--trust-code", "--out", out)
    assert (refusal.status, out.exists()) == (2, False)
    assert "cannot hold their code" in refusal.err
    export(cli, out, tmp_path / "paid", "--trust-code")
    check_whole_episodes(out, SavedRun(tmp_path / "paid", greedy=True))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("flight4d --out agent.txt", "must end in .onnx"),
        ("flight4d --out nowhere/agent.onnx", "not a writable folder"),
        ("flight4d --agent rule-based --out agent.onnx", "only ppo and the run folders"),
        ("flight4d --n-flights 0 --out agent.onnx", "n_flights"),
        ("runs/none --out agent.onnx", "is not a run folder"),
    ],
)
def test_bad_input_is_refused_in_one_line(line, message, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli(f"export {line}")
    assert (result.status, result.err.count("\n"), list(tmp_path.iterdir())) == (2, 1, [])
    assert message in result.err


def test_a_missing_extra_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: not name.startswith("onnx"))
    assert "[export]" in cli("export flight4d --out", tmp_path / "agent.onnx").err
    assert "[onnx]" in cli("score flight4d --agent agent.onnx").err


def test_other_files_are_refused(tmp_path):
    file, make = tmp_path / "other.onnx", onnx.helper
    file.write_text("not a model")
    with pytest.raises(InputError, match="damaged"):
        clearway.load_agent(file)
    x, y = (make.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1]) for name in "xy")
    graph = make.make_graph([make.make_node("Relu", ["x"], ["y"])], "other", [x], [y])
    onnx.save(make.make_model(graph, ir_version=10, opset_imports=[make.make_opsetid("", 20)]), file)
    with pytest.raises(InputError, match="not from `clearway export`"):
        clearway.load_agent(file)
