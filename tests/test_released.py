"""What a released Clearway stored still opens, under the same rules and under later ones."""

import csv
import json
import shutil
import tomllib
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import clearway
from clearway.air.config import FL_INC2_T
from clearway.air.rules import action_for
from clearway.air.task import FLIGHT4D, FlightTask
from clearway.core.batch import Batch
from clearway.core.task import Column
from clearway.street.task import STREET, StreetTask
from clearway.train.checkpoint import unpack
from clearway.train.episodes import digest_files, pack_episodes, restore_episodes
from clearway.train.launch import resume

RELEASED = Path(__file__).parent / "data/released"
FLIGHTS = RELEASED / "3cd2592/recordings/flight4d"
STREETS = RELEASED / "a8f59a6/recordings/street"
FIRST, TODAY = "clearway/Street-v1 revision 1", f"clearway/Street-v1 revision {STREET.revision}"


def each(pattern, name="folder"):
    paths = sorted(RELEASED.glob(pattern))
    return pytest.mark.parametrize(name, paths, ids=lambda path: f"{path.parts[-3]}-{path.name}")


def changed_copy(source, target, **changes):
    target.parent.mkdir(exist_ok=True)
    target.write_text(json.dumps(json.loads(source.read_text()) | changes))
    return target


@each("*/recordings/*")
def test_recordings_show_the_result_that_they_stored(cli, folder):
    stored = [json.loads(path.read_text()) for path in sorted(folder.glob("*/*.json"))]
    task = clearway.TASKS[folder.name]
    (row,) = json.loads(cli(f"score {task.name} --json --agent", folder).out)["rows"]
    for column in task.columns:
        if column.name in stored[0]["outcome"]:
            total = sum(one["outcome"][column.name] for one in stored)
            assert row[column.name] == pytest.approx(total / len(stored) if column.kind == "mean" else total)
    is_current = (stored[0]["id"], stored[0].get("revision", 1)) == (task.id, task.revision)
    assert row["rank"] == (1 if is_current else None)


@each("*/runs/*")
@pytest.mark.slow
def test_a_run_plays_and_resumes(cli, folder, tmp_path):
    task, run = clearway.TASKS[folder.name], shutil.copytree(folder, tmp_path / "run")
    assert len(clearway.score(task.name, run, 2, max_steps=10).rows) == 2
    steps = unpack(task, run)[1].steps
    assert cli(f"train {task.name} --steps {steps + 1} --resume", run).status == 0
    assert unpack(task, run)[1].steps > steps


@each("*/projects/*.toml", "project")
def test_a_project_plays_in_each_of_its_periods(project):
    stored = tomllib.loads(project.read_text())["junction"]
    for period in stored[0]["period"]:
        board = clearway.score("street", "existing", 1, project=project, period=period, max_steps=60)
        assert board["existing"]["throughput"] > 0
        assert STREET.layout(board.config).agents == tuple(junction["name"] for junction in stored)


def test_a_flight_run_resumes_on_the_costs_that_it_began_with(tmp_path):
    run = shutil.copytree(RELEASED / "3cd2592/runs/flight4d", tmp_path / "run")
    trainer = resume(FLIGHT4D, run, {}, {"steps": 10**6}, trust_code=False, device="cpu")
    batch = Batch(FLIGHT4D, trainer.config, 1, hooks=SimpleNamespace(**trainer.recipe.reward_hook(lambda: 1)))
    batch.reset(seeds=[2])
    assert batch.step([action_for(0, FL_INC2_T)]).reward == pytest.approx([-0.15])  # today's runs pay 0.25


class NextFlightTask(FlightTask):
    """A later version, with a changed setting and with a column that only a large fleet has."""

    columns = (*FlightTask.columns, Column("steps", "mean", "higher"))

    def current_settings(self, stored, settings):
        assert self.earlier_version(stored.id) == 0
        return {**settings, "hold_steps": settings["hold_steps"] + 1}

    def columns_for(self, config):
        return self.columns if config.n_flights > 2 else FlightTask.columns

    def outcome(self, state):
        return super().outcome(state) | ({"steps": state.step} if state.settings.n_flights > 2 else {})


@pytest.fixture
def later(monkeypatch):
    task = NextFlightTask("flight4d", "Flight4DEnv-v1", "", FLIGHT4D.defaults)
    monkeypatch.setitem(clearway.TASKS, "flight4d", task)
    return task


def test_only_the_same_task_with_a_lower_number_is_an_earlier_version():
    task = replace(FLIGHT4D, id="ours/Task-v2")
    ids = ["ours/Task-v0", "ours/Task-v2", "ours/Task-v10", "ours/Other-v0", "Task-v0", "ours/Task", "?!", ""]
    assert [task.earlier_version(each) for each in ids] == [0] + [None] * 7


def test_an_earlier_recording_is_shown_but_not_replayed_or_ranked(cli, later, tmp_path):
    line = f"score flight4d --agent {FLIGHTS} --agent noop --regret --effort 0.01"
    board = json.loads(cli(f"{line} --json --csv", tmp_path / "all.csv").out)
    *played, stored = board["rows"]
    assert (board["settings"]["hold_steps"], [row["rank"] for row in played]) == (6, [1, 2])
    assert (stored["rank"], stored["replayed"], stored["clearances"]) == (None, False, 17)
    assert stored["steps"] is stored["intervals"]["steps"] is played[-1]["versus_next"] is None
    assert "regret" not in stored
    *_, last = csv.DictReader((tmp_path / "all.csv").read_text("utf-8-sig").splitlines())
    assert (last["clearances"], last["steps"]) == ("11", "")
    assert "Flight4DEnv-v0: not replayed, and not ranked" in str(clearway.score("flight4d", FLIGHTS))


@pytest.mark.parametrize("command", ["render", "calibrate"])
def test_an_earlier_recording_cannot_be_played(cli, later, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli(f"{command} flight4d --agent", FLIGHTS)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "which Flight4DEnv-v1 cannot play again" in result.err


def test_an_earlier_recording_with_an_impossible_result_is_named(cli, later, tmp_path):
    recording = json.loads((FLIGHTS / "rule-based/900000.json").read_text())
    recording["outcome"]["failed"] = 7
    (tmp_path / "odd.json").write_text(json.dumps(recording))
    assert "odd.json' claims failed=7" in cli("score flight4d --agent", tmp_path).err


@pytest.mark.slow
def test_an_earlier_run_plays_and_resumes_under_the_new_rules_and_says_so(cli, later, tmp_path, caplog):
    run = shutil.copytree(RELEASED / "3cd2592/runs/flight4d", tmp_path / "run")
    row = clearway.score("flight4d", run, 2).rows[0]
    assert (row["rank"], row["trained_on"]) == (1, "Flight4DEnv-v0")
    assert "plays under the rules of Flight4DEnv-v1" in row["note"]

    result = cli(f"train flight4d --steps {unpack(later, run)[1].steps + 1} --resume", run)
    assert result.status == 0
    assert "goes on under the rules of Flight4DEnv-v1" in caplog.text
    stored = json.loads((run / "run.json").read_text())
    assert (stored["id"], stored["settings"]["hold_steps"]) == ("Flight4DEnv-v1", 6)
    assert "trained_on" not in clearway.score("flight4d", run, 2).rows[0]


@pytest.mark.parametrize(("n_flights", "shown"), [(2, False), (3, True)])
def test_the_columns_follow_the_settings(later, tmp_path, n_flights, shown):
    board = clearway.score("flight4d", "noop", 2, n_flights=n_flights, record=tmp_path)
    recording = json.loads((tmp_path / "noop/900000.json").read_text())
    headings = str(board).splitlines()[1]
    places = board.rows[0], board.rows[0]["intervals"], headings, board.to_csv(), recording["outcome"]
    assert ["steps" in place for place in places] == [shown] * 5
    assert clearway.score("flight4d", tmp_path).rows == board.rows


def test_street_results_and_recordings_name_the_revision(tmp_path):
    board = clearway.score("street", "noop", 1, grid="1x1", max_steps=5, record=tmp_path)
    recording = json.loads((tmp_path / "noop/900000.json").read_text())
    assert board.to_dict()["revision"] == recording["revision"] == STREET.revision
    assert f"(revision {STREET.revision})" in str(board)
    assert "revision" not in clearway.score("flight4d", "noop", 1).to_dict()


def test_one_agents_recordings_of_two_revisions_get_a_row_each(tmp_path):
    shutil.copytree(STREETS / "max-pressure", tmp_path / "before")
    clearway.score("street", "max-pressure", 2, grid="1x2", max_steps=60, record=tmp_path)
    replayed, stored = clearway.score("street", tmp_path).rows
    assert (replayed["rank"], replayed["versus_next"], "replayed" in replayed) == (1, None, False)
    assert (stored["rank"], stored["replayed"], stored["recorded_on"]) == (None, False, FIRST)


@pytest.mark.parametrize(
    "settings",
    [
        {"grid": "1x2", "control": "plan", "plan": [[0, [0.01], [], "refused"]]},
        {"project": "moved.toml", "yellow": 3.0},  # as in Street-v0, where 3 was the default
    ],
)
def test_an_earlier_revisions_result_needs_neither_its_plan_nor_its_files(tmp_path, settings):
    path = changed_copy(STREETS / "max-pressure/900000.json", tmp_path / "old.json", settings=settings)
    board = clearway.score("street", path)
    assert board.rows[0]["delay"] == pytest.approx(19.43896)
    assert board.config.yellow == settings.get("yellow")


@pytest.mark.parametrize(
    "command", ["render street --agent", "compare street --method", "study --seeds 2 --agent"]
)
def test_a_recording_of_an_earlier_revision_is_never_played(cli, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli(command, STREETS)
    assert result.status == 2
    assert TODAY in result.err
    assert "clearway score shows its stored result" in result.err


def test_what_a_later_revision_stored_is_refused(cli, tmp_path):
    later = STREET.revision + 1
    recording = changed_copy(STREETS / "max-pressure/900000.json", tmp_path / "new.json", revision=later)
    assert f"revision {later}, not of {TODAY}" in cli("score street --agent", recording).err
    run = shutil.copytree(RELEASED / "a8f59a6/runs/street", tmp_path / "run")
    changed_copy(run / "run.json", run / "run.json", revision=later)
    for command in "score street --agent", "train street --steps 99999 --resume":
        assert f"revision {later}; upgrade Clearway" in cli(command, run).err


@pytest.mark.slow
def test_a_run_of_an_earlier_revision_plays_and_resumes_and_says_so(cli, tmp_path, caplog):
    run = shutil.copytree(RELEASED / "a8f59a6/runs/street", tmp_path / "run")
    row = clearway.score("street", run, 1, grid="1x2", max_steps=5).rows[0]
    assert (row["rank"], row["trained_on"]) == (1, FIRST)
    assert f"plays under the rules of {TODAY}" in row["note"]

    assert cli(f"train street --steps {unpack(STREET, run)[1].steps + 1} --resume", run).status == 0
    assert f"trained on {FIRST}, and goes on under the rules of {TODAY}" in caplog.text
    assert json.loads((run / "run.json").read_text())["revision"] == STREET.revision
    assert "trained_on" not in clearway.score("street", run, 1, grid="1x2", max_steps=5).rows[0]


def test_episodes_under_way_do_not_go_on_under_another_revision(monkeypatch):
    batch, cpu = Batch(STREET, STREET.configure({"grid": "1x1"}), 1), torch.device("cpu")
    batch.reset(seeds=[1])
    place = batch, 0, digest_files(batch), cpu
    checkpoint, snapshot = pack_episodes(*place), batch.snapshot()
    assert restore_episodes(*place, checkpoint)
    monkeypatch.setattr(StreetTask, "revision", STREET.revision + 1)
    assert not restore_episodes(*place, checkpoint)
    with pytest.raises(clearway.InputError):
        batch.restore(snapshot)
