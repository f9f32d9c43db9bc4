"""Real SUMO: on a network that SUMO's own generator makes, and on two real junctions if their files are
there.
"""

import gc
import os
import re
import signal
from pathlib import Path

import gymnasium as gym
import pytest

import clearway
from clearway import InputError
from clearway.street.model import model_of
from clearway.street.sumo.tools import run_tool

SHARED = Path(__file__).parents[3] / "shared/data/sumo"
DEMAND = """<routes>
  <vType id="van" length="6"/>
  <route id="east" edges="left0A0 A0B0 B0C0 C0right0"/>
  <flow id="main" route="east" begin="0" end="600" period="7" departLane="best" departSpeed="max"/>
  <flow id="back" from="right0C0" to="A0bottom0" begin="0" end="600" period="15" type="van"/>
  <flow id="side" from="top1B0" to="C0top2" begin="0" end="600" period="20"/>
  <trip id="one" depart="3" from="bottom2C0" to="A0left0"><stop lane="B0A0_0" duration="20"/></trip>
  <person id="walker" depart="5"><walk edges="A0B0"/></person>
</routes>"""


def make_source(folder, signals="A0,C0"):
    shape = (
        "--grid",
        "--grid.x-number",
        3,
        "--grid.y-number",
        1,
        "--grid.attach-length",
        120,
        "--grid.length",
        150,
    )
    run_tool(
        "netgenerate",
        *shape,
        *(("--tls.set", signals) if signals else ()),
        "--output-file",
        folder / "net.xml",
    )
    (folder / "demand.xml").write_text(DEMAND)
    (folder / "road.sumocfg").write_text(
        '<configuration><net-file value="net.xml"/><route-files value="demand.xml"/>'
        '<end value="600"/><scale value="2"/></configuration>'
    )
    return folder / "road.sumocfg"


@pytest.fixture
def source(tmp_path):
    return make_source(tmp_path)


def delays(agents, seeds=1, **settings):
    boards = [
        clearway.score("street", agents, seeds, engine=engine, **settings) for engine in ("model", "sumo")
    ]
    return {agent: [board[agent]["delay"] for board in boards] for agent in agents}


def test_trips_routes_and_flows_are_read_and_the_rest_is_named(source, caplog):
    network = model_of(clearway.TASKS["street"].configure({"sumo": source})).network
    assert ([each.id for each in network.signals], len(network.trips)) == (["A0", "C0"], 86 + 40 + 30 + 1)
    assert [(phase.green, phase.yellow, phase.min_green) for phase in network.signals[0].phases] == [
        (42, 3, 5)
    ] * 2
    assert all(name in caplog.text for name in ("the option scale", "<person>", "stops"))


@pytest.mark.xfail(
    strict=True, reason="our left turns take the 7 s gaps that SUMO's refuse: see docs/sumo.md"
)
def test_both_engines_agree_where_left_turns_face_an_even_stream(source):
    model, sumo = delays(["fixed-time"], sumo=source)["fixed-time"]
    assert model == pytest.approx(sumo, rel=0.25)


def test_sumo_runs_our_controllers_on_two_signals_and_a_give_way(source, cli):
    found = delays(["fixed-time", "actuated", "max-pressure"], sumo=source)
    assert max(found["actuated"][1], found["max-pressure"][1]) < found["fixed-time"][1]
    assert re.search(r"SUMO 1\.28", cli("score street --agent noop --seeds 1 --sumo", source).out)


@pytest.mark.parametrize("kind", ["grid", "counts"])
def test_our_own_sources_export(examples, kind):
    settings = (
        {"grid": "2x2", "v2x": 0.5, "emergencies": 60}
        if kind == "grid"
        else {"counts": examples / "main-and-first.csv", "pedestrians": 40}
    )
    model, sumo = delays(["fixed-time"], max_steps=120, **settings)["fixed-time"]
    assert model == pytest.approx(sumo, rel=0.25)


@pytest.mark.skipif(not SHARED.exists(), reason="the real junctions' licences keep them out of this project")
@pytest.mark.parametrize(("name", "expected"), [("cologne1", 42.4), ("ingolstadt1", 29.1)])
def test_real_junctions(name, expected):
    model, sumo = delays(["fixed-time"], 2, sumo=SHARED / name / f"{name}.sumocfg")["fixed-time"]
    assert sumo == pytest.approx(expected, rel=0.05)
    assert model == pytest.approx(sumo, rel=0.25)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "demand.xml").unlink(), "demand.xml', which is not there"),
        (lambda folder: (folder / "road.sumocfg").write_text("<configuration>"), "broken XML"),
        (
            lambda folder: (folder / "net.xml").write_text((folder / "net.xml").read_text()[:3000]),
            "broken XML",
        ),
        (lambda folder: (folder / "demand.xml").write_text(DEMAND.replace("top1B0", "nowhere")), "nowhere"),
        (lambda folder: make_source(folder, signals=""), "no traffic signal"),
    ],
)
def test_a_bad_source_is_named(source, cli, damage, cause):
    damage(source.parent)
    result = cli("score street --engine sumo --sumo", source)
    assert result.status == 2
    assert cause in result.err


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs signals")
@pytest.mark.parametrize("end", ["crash", "close", "forget"])
def test_no_process_is_left_behind(end):
    envs = gym.make_vec("clearway/Street-v0", 2, grid="1x1", engine="sumo")
    envs.reset(seed=0)
    processes = [worker.process for worker in envs.batch._engine._workers]
    if end == "crash":
        os.kill(processes[0].pid, signal.SIGKILL)
        with pytest.raises(InputError, match="SUMO stopped with status -9"):
            envs.step([[0], [0]])
    elif end == "close":
        envs.close()
    else:
        del envs
        gc.collect()
    assert [process.poll() is None for process in processes] == [False, False]


def test_a_meter_keeps_its_red_an_offset_keeps_its_program_and_an_edit_is_seen(source):
    before = clearway.score("street", "max-pressure", 1, sumo=source).rows[0]["delay"]
    lights = len(re.search(r'state="(\w{9,})"', (source.parent / "net.xml").read_text())[1])
    phases = "".join(
        f'<phase duration="{time}" state="{letter * lights}"/>'
        for time, letter in ((30, "g"), (3, "y"), (57, "r"))
    )
    programs = f'<tlLogic id="A0" type="static" programID="meter">{phases}</tlLogic>'
    programs += '<tlLogic id="C0" programID="0" offset="12"/>'
    (source.parent / "more.xml").write_text("<additional/>")
    source.write_text(source.read_text().replace("<end", '<additional-files value="more.xml"/><end'))
    assert clearway.score("street", "max-pressure", 1, sumo=source).rows[0]["delay"] == before
    (source.parent / "more.xml").write_text(f"<additional>{programs}</additional>")
    signals = model_of(clearway.TASKS["street"].configure({"sumo": source})).network.signals
    assert [(len(each.phases), each.offset) for each in signals] == [(1, 0), (2, 12)]
    assert min(delays(["max-pressure"], sumo=source)["max-pressure"]) > before + 10


def test_the_reward_counts_the_wait_to_enter_in_both_engines():
    def earned(engine):
        with gym.make("clearway/Street-v0", grid="1x1", demand=1500, max_steps=80, engine=engine) as env:
            env.reset(seed=0)
            return sum(env.step([0])[1] for _ in range(80))

    assert earned("sumo") == pytest.approx(earned("model"), rel=0.15)
