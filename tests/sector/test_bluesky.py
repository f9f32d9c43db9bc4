"""Against the real BlueSky. Each of its processes takes some seconds to start."""

import subprocess
import sys

import numpy as np
import psutil
import pytest

import clearway
from clearway.benchmarks.bluesky import losses_with_no_action, track_errors
from clearway.sector import Clearance

pytestmark = pytest.mark.slow

# BlueSky as its users run it: its own reader of scenarios, its own performance model and its own detection.
PLAY_A_SCENARIO = """
import pathlib, sys, bluesky
folder = pathlib.Path.cwd()
usual = (pathlib.Path(bluesky.__file__).parent / "resources" / "default.cfg").read_text()
(folder / "settings.cfg").write_text(usual + "\\nprefer_compiled = False\\nenabled_plugins = []\\n")
bluesky.init(mode="sim", detached=True, workdir=folder, scenfile=sys.argv[1])
bluesky.sim.step()
bluesky.stack.stack("DT 0.5; OP; FF")
while bluesky.sim.simt < 400:
    bluesky.sim.step()
print(len(bluesky.traf.cd.lospairs_all), *bluesky.traf.lat, *bluesky.traf.lon)
"""


def test_tracks_under_the_same_clearances_agree_in_a_wind():
    miles, feet = track_errors(60, seed=1)
    assert len(miles) > 40
    assert 0 < np.percentile(miles, 95) < 0.1
    assert np.percentile(feet, 95) < 100


def test_bluesky_finds_the_losses_that_we_do():
    ours, theirs = losses_with_no_action({"scenario": "one-level", "max_steps": 120}, range(800_000, 800_002))
    assert ours > 50
    assert ours == pytest.approx(theirs, rel=0.05)


def test_a_board_is_the_same_in_both_engines_and_mvp_keeps_its_speed(scene):
    scene.head_on(apart=2).flight("CLIMBER", (0, -40), (0, 40), 330, 350)
    agents, settings = ["noop", "rule-based", "mvp"], {"scn": scene.path, "wind": 50, "max_steps": 80}
    ours, theirs = (
        clearway.score("sector", agents, 1, engine=each, **settings) for each in ("model", "bluesky")
    )
    assert [theirs[agent]["losses_per_hour"] > 0 for agent in agents] == [True, False, False]
    for agent in agents:
        assert theirs[agent]["missed_exits"] == ours[agent]["missed_exits"]
        assert theirs[agent]["extra_time"] == pytest.approx(ours[agent]["extra_time"], abs=0.3)


def test_a_flight_in_a_jet_stream_is_flown_at_its_speed(tmp_path):
    """A track's ground speed is taken as its airspeed, so 600 kt is over Mach 1."""
    rows = [f"{1_600_000_000 + 10 * k},JET,0,{k * 10 / 3600 * 600 / 60.04:.6f},37000" for k in range(60)]
    (tmp_path / "jet.csv").write_text("\n".join(["timestamp,callsign,latitude,longitude,altitude", *rows]))
    row = clearway.score("sector", "noop", 1, tracks=tmp_path / "jet.csv", engine="bluesky", max_steps=70)[
        "noop"
    ]
    assert (row["missed_exits"], row["extra_time"]) == (0, pytest.approx(0, abs=0.1))


def test_it_opens_no_socket_and_leaves_no_file(scene, tmp_path, monkeypatch):
    home, temporary = tmp_path / "home", tmp_path / "temporary"
    for folder in home, temporary:
        folder.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    monkeypatch.chdir(home)
    before = set(psutil.Process().children(recursive=True))
    scene.head_on().start(engine="bluesky").step(3, EAST=Clearance.RIGHT_10)
    (bluesky,) = set(psutil.Process().children(recursive=True)) - before
    assert bluesky.net_connections("all") == []
    assert list(temporary.rglob("settings.cfg"))
    scene.env.close()
    assert not bluesky.is_running()
    assert [*home.iterdir(), *temporary.iterdir()] == []


@pytest.mark.parametrize(("agent", "losses"), [("noop", 1), ("rule-based", 0)])
def test_bluesky_plays_a_written_scenario_as_we_did(scene, cli, tmp_path, monkeypatch, agent, losses):
    options = "--scn", scene.head_on(apart=1).path, "--out", tmp_path
    written = cli(f"render sector --agent {agent} --ext scn --max-steps 40", *options).out.strip()
    monkeypatch.setenv("HOME", str(tmp_path))
    line = [sys.executable, "-c", PLAY_A_SCENARIO, written]
    printed = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    found, *degrees = map(float, printed.splitlines()[-1].split())
    scene.start(max_steps=40)
    scene.observation, _ = scene.env.reset(seed=900_000)
    controller = clearway.load_agent("sector", agent, scn=scene.path)
    for _ in range(40):
        scene.observation = scene.env.step(controller.predict(scene.observation)[0])[0]
    miles = [scene.seen(name, axis) for axis in "yx" for name in ("EAST", "WEST")]
    assert found == losses
    assert np.multiply(degrees, 60.04) == pytest.approx(miles, abs=0.3)


def test_a_scenarios_named_places_are_looked_up_and_an_unknown_one_is_named(tmp_path, caplog):
    path = tmp_path / "named.scn"
    commands = [
        "CRE A A320 51,3 0 FL350 250",
        "DEST A EHAM",
        "CRE B A320 51,4 0 FL350 250",
        "DEST B NOSUCHPLACE",
    ]
    path.write_text("".join(f"00:00:00.00>{each}\n" for each in commands))
    task = clearway.TASKS["sector"]
    airspace = task.network(task.configure({"scn": path})).airspace
    (flight,) = airspace.flights
    # Schiphol is at 52.31 N 4.76 E, which is 78.7 NM north and, at that latitude, 65.6 NM east.
    assert [flight.exit_x - flight.entry_x, flight.exit_y - flight.entry_y] == pytest.approx(
        [65.6, 78.7], abs=1
    )
    assert "does not know a place on the route: B" in caplog.text
