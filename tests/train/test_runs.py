import itertools
import json
import shlex
import shutil
import signal
import subprocess
import sys
import time

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import clearway
from clearway.air.policy import FlightPolicy
from clearway.core.policy import Policy
from clearway.train.checkpoint import unpack
from clearway.train.ppo import PPO

TINY = "--n-envs 8 --rollout 8 --epochs 2 --max-steps 10"
FLIGHT = clearway.TASKS["flight4d"]


@pytest.fixture
def run(cli, tmp_path):
    assert cli(f"train flight4d {TINY} --steps 128 --out", tmp_path / "run").status == 0
    return tmp_path / "run"


def test_a_run_leaves_logs_and_a_curve_and_repeats_from_its_seed(cli, run, tmp_path):
    assert (run / "learning_curve.png").read_bytes().startswith(b"\x89PNG")
    logs = EventAccumulator(str(run / "tensorboard")).Reload()
    assert [event.step for event in logs.Scalars("validation/failed")] == [64, 128]
    for seed, same in (0, True), (1, False):
        cli(f"train flight4d {TINY} --steps 128 --seed {seed} --out", tmp_path / str(seed))
        first, second = unpack(FLIGHT, run)[0], unpack(FLIGHT, tmp_path / str(seed))[0]
        assert all(torch.equal(first[name], second[name]) for name in first) == same


def test_a_run_never_overwrites_another(cli, run, tmp_path, monkeypatch):
    assert "in use" in cli("train flight4d --steps 1 --out", run).err
    monkeypatch.chdir(tmp_path)
    folders = [cli(f"train flight4d {TINY} --steps 1 --no-curriculum").out.strip() for _ in range(2)]
    assert folders == ["runs/flight4d-1", "runs/flight4d-2"]


def test_a_folder_of_different_runs_is_refused_with_one_to_name(cli, run):
    assert f"name one, such as {str(run)!r}" in cli("score flight4d --agent", run.parent).err


@pytest.mark.parametrize(
    ("settings", "title"),
    [
        ("flight4d --n-flights 3 --n-range 2 3 --w-safe 1", "n_flights=3, n_range=(2, 3), max_steps=10:"),
        ("street --grid 1x2 --protocol xlight", "grid=1x2, min_green=5.0"),
    ],
)
def test_training_ends_with_a_command_that_scores_the_run_as_it_was_trained(cli, tmp_path, settings, title):
    trained = cli(f"train {settings} {TINY} --steps 64 --out", tmp_path / "my run")
    words = shlex.split(trained.err.partition("To score it: clearway")[2])
    board = cli("", *words, "--seeds", 2).out
    assert title in board and "my run (greedy)" in board and "It was trained" not in board


def test_resume_goes_on_with_the_same_optimiser(cli, run):
    assert "give more --steps" in cli("train flight4d --resume", run).err
    assert "keeps its gamma" in cli("train flight4d --gamma 0.5 --resume", run).err
    assert cli("train flight4d --steps 192 --resume", run).status == 0
    tensors, standing = unpack(FLIGHT, run)
    assert (standing.steps, tensors["optimiser.0.step"].item()) == (192, 3 * 2)  # updates times epochs


def stop_after(cli, monkeypatch, steps, line):
    """Press Ctrl-C during the update that follows this many steps."""
    iterate = PPO.iterate
    updates = itertools.count()

    def interrupted(self, batch, progress):
        if next(updates) * 64 == steps:
            signal.raise_signal(signal.SIGINT)
        return iterate(self, batch, progress)

    with monkeypatch.context() as patch:
        patch.setattr(PPO, "iterate", interrupted)
        assert cli(line).status == 130


@pytest.mark.parametrize(
    "task",
    [
        "flight4d --curriculum-frac 0.8",
        "dynamic_scenarios",
        "fair_hard",
        "street --grid 1x2",
        "street --scenario easy --networks 2",
    ],
)
def test_a_resumed_run_ends_as_an_unbroken_one(cli, tmp_path, monkeypatch, task):
    monkeypatch.chdir(tmp_path)
    name, line = task.split()[0], f"train {task} {TINY} --steps 512"
    cli(f"{line} --out whole")
    stop_after(cli, monkeypatch, 64, f"{line} --out broken")
    stop_after(cli, monkeypatch, 128, f"train {name} --resume broken")
    assert cli(f"train {name} --resume broken").status == 0
    whole, broken = (unpack(clearway.TASKS[name], tmp_path / each)[0] for each in ("whole", "broken"))
    assert whole.keys() == broken.keys()
    assert all(torch.equal(whole[key], broken[key]) for key in whole)


def test_a_street_run_resumes_from_any_folder_and_after_its_source_moves(
    cli, tmp_path, monkeypatch, examples
):
    shutil.copy(examples / "main-and-first.csv", tmp_path / "counts.csv")
    monkeypatch.chdir(tmp_path)
    assert cli(f"train street --counts counts.csv {TINY} --steps 64 --out run").status == 0
    monkeypatch.chdir(tmp_path / "run")
    assert cli("train street --steps 128 --resume .").status == 0
    (tmp_path / "counts.csv").rename(tmp_path / "moved.csv")
    assert "counts.csv" in cli("train street --steps 192 --resume .").err
    assert cli("train street --steps 192 --counts ../moved.csv --resume .").status == 0
    assert "keeps its max_steps" in cli("train street --steps 256 --max-steps 5 --resume .").err


def test_each_run_keeps_the_modules_that_its_hooks_import(cli, tmp_path):
    for action in 1, 2:
        source = tmp_path / "source"
        source.mkdir()
        (source / "choice.py").write_text(f"import numpy\nONLY = numpy.isin(range(36), [0, {action}])")
        (source / "mine.py").write_text("import choice\ndef allow(state): return choice.ONLY")
        cli(f"train flight4d {TINY} --steps 64 --hooks {source}/mine.py --out {tmp_path}/run{action}")
        shutil.rmtree(source)
    runs = {action: tmp_path / f"run{action}" for action in (1, 2)}
    clearway.score("flight4d", runs, 5, trust_code=True, record=tmp_path / "played")
    for action in runs:
        recordings = [json.loads(path.read_text()) for path in tmp_path.glob(f"played/{action}*/*")]
        assert {each for recording in recordings for each in recording["actions"]} - {0} == {action}


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_run_resumes(cli, tmp_path, stop):
    folder, line = tmp_path / "run", f"-m clearway train flight4d {TINY} --checkpoint-every 0.001 --out"
    with subprocess.Popen([sys.executable, *line.split(), folder]) as process:
        try:
            while process.poll() is None and not (folder.exists() and unpack(FLIGHT, folder)[1].steps > 500):
                time.sleep(0.05)
            assert "another process" in cli("train flight4d --resume", folder).err
        finally:
            process.send_signal(getattr(signal, stop))
    assert process.returncode == (130 if stop == "SIGINT" else -9)
    steps = unpack(FLIGHT, folder)[1].steps
    assert cli(f"train flight4d --steps {steps + 64} --resume", folder).status == 0
    assert unpack(FLIGHT, folder)[1].steps == steps + 64


def test_a_checkpoint_that_is_replaced_while_it_is_read_comes_whole(cli, run, tmp_path):
    later = shutil.copytree(run, tmp_path / "later")
    assert cli("train flight4d --steps 192 --resume", later).status == 0
    versions = [
        folder / "checkpoint.safetensors" for folder in (shutil.copytree(run, tmp_path / "first"), later)
    ]
    replace_for_ever = (
        "import itertools, os, shutil, sys\n"
        "for version in itertools.cycle(sys.argv[1:]):\n"
        "    os.replace(shutil.copy(version, 'next'), 'checkpoint.safetensors')"
    )
    with subprocess.Popen([sys.executable, "-c", replace_for_ever, *versions], cwd=run) as writer:
        try:
            steps = []
            while writer.poll() is None and steps.count(192) < 150:
                steps.append(unpack(FLIGHT, run)[1].steps)
        finally:
            writer.kill()
    assert set(steps) == {128, 192}


@pytest.mark.parametrize(
    ("file", "damage", "cause"),
    [
        ("checkpoint.safetensors", lambda data: data[:-100], "damaged"),
        ("checkpoint.safetensors", lambda data: data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        ("run.json", lambda data: data[:20], "cut off"),
        ("run.json", lambda data: data.replace(b"Flight4DEnv-v0", b"Other-v0"), "trained on"),
    ],
)
def test_a_damaged_run_is_named(cli, run, file, damage, cause):
    (run / file).write_bytes(damage((run / file).read_bytes()))
    for command in "score flight4d --agent", "train flight4d --steps 999 --resume":
        result = cli(command, run)
        assert result.status == 2
        assert cause in result.err


def test_a_run_keeps_its_hooks_and_runs_them_only_on_trust(cli, tmp_path, examples):
    hooks, run = shutil.copy(examples / "flight_hooks.py", tmp_path), tmp_path / "run"
    assert cli(f"train flight4d {TINY} --steps 64 --hooks", hooks, "--out", run).status == 0
    (tmp_path / "flight_hooks.py").unlink()
    assert "--trust-code" in cli("score flight4d --agent", run).err
    cli("score flight4d --trust-code --seeds 5 --agent", run, "--record", tmp_path / "played")
    actions = {a for path in tmp_path.glob("played/*/*") for a in json.loads(path.read_text())["actions"]}
    assert {(action - 1) % 7 for action in actions if action} == {0, 1, 6}
    assert "does not fit" in cli("score flight4d --trust-code --n-flights 3 --agent", run).err


def test_a_reward_weight_selects_the_standard_reward(cli, run, tmp_path):
    cli(f"train flight4d {TINY} --steps 1 --w-safe 1 --out", tmp_path / "weighted")
    rewards = [
        json.loads((each / "run.json").read_text())["options"]["reward"]
        for each in (run, tmp_path / "weighted")
    ]
    assert rewards == ["shaped", "standard"]


@pytest.mark.parametrize(
    "options", ["--device abacus", "--steps 0", "--n-envs 10000000", "--hooks nowhere.py"]
)
def test_bad_options_leave_no_folder(cli, tmp_path, options):
    assert cli(f"train flight4d {options} --out", tmp_path / "run").status == 2
    assert not list(tmp_path.iterdir())


def test_the_current_folder_is_not_replaced(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "cannot use the current one" in cli("train fair_easy --out .").err


def test_the_runs_of_several_seeds_are_scored_together(cli, tmp_path):
    cli("train fair_easy --steps 1 --n-envs 2 --rollout 2 --seed 0 --seed 1 --out", tmp_path)
    assert len(clearway.score("fair_easy", tmp_path, 2).rows) == 4


def test_the_threads_do_not_change_a_run(cli, tmp_path):
    for threads in 1, 2:
        cli(f"train flight4d {TINY} --steps 256 --threads {threads} --out", tmp_path / str(threads))
    first, second = (unpack(FLIGHT, tmp_path / name)[0] for name in "12")
    assert all(torch.equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize("task", ["flight4d --max-steps 50", "street --scenario easy --networks 2"])
def test_shards_and_skipped_rows_leave_the_gradient_as_it_is(cli, tmp_path, monkeypatch, task):
    """After one step, Adam's first moment is a tenth of the gradient."""

    def gradient(shards):
        options = f"--n-envs 48 --rollout 40 --minibatch 9999 --epochs 1 --steps 1 --shards {shards}"
        assert cli(f"train {task} {options} --out", tmp_path / str(shards)).status == 0
        tensors = unpack(clearway.TASKS[task.split()[0]], tmp_path / str(shards))[0]
        return torch.cat([tensors[name].ravel() for name in sorted(tensors) if name.endswith(".exp_avg")])

    shared = gradient(3)
    monkeypatch.setattr(FlightPolicy, "attends", Policy.attends)
    whole = gradient(1)
    assert whole.abs().max() > 1e-3
    assert torch.allclose(shared, whole, atol=1e-5)


def test_a_network_from_a_later_release_is_refused(cli, run):
    stored = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(stored | {"recipe_version": stored["recipe_version"] + 1}))
    assert "upgrade Clearway" in cli("score flight4d --agent", run).err
