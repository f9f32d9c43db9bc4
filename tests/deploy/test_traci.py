"""`TraciSignals`, in a real SUMO that the test starts and steps as a user would."""

import json
import subprocess
import sys
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from xml.etree import ElementTree

import onnxruntime
import pytest
import sumolib
import traci

import clearway
from clearway import InputError
from clearway.roads.sumo.tools import run_tool
from clearway.street import TraciSignals

pytestmark = pytest.mark.slow
WALKERS = Path(__file__).parents[1] / "data/sumo-cases/push-button.sumocfg"
SEED = 900_000


def make_scenario(folder, begin=0, first_trip=None, step=1, length=150, signals="A0,B0"):
    folder.mkdir(exist_ok=True)
    shape = "--grid", "--grid.x-number=2", "--grid.y-number=1", "--grid.attach-length=120"
    run_tool(
        "netgenerate", *shape, f"--grid.length={length}", f"--tls.set={signals}", "-o", folder / "net.xml"
    )
    start = first_trip or begin
    ways = ("left0A0", "B0right0", 7), ("top0A0", "B0bottom1", 11), ("bottom1B0", "B0top1", 13)
    flows = (
        f'<flow id="{a}" from="{a}" to="{b}" begin="{start}" end="{start + 300}" period="{period}"/>'
        for a, b, period in ways
    )
    (folder / "demand.xml").write_text(f"<routes>{''.join(flows)}</routes>")
    (folder / "town.sumocfg").write_text(
        '<configuration><net-file value="net.xml"/><route-files value="demand.xml"/>'
        f'<begin value="{begin}"/><end value="{start + 300}"/><step-length value="{step}"/></configuration>'
    )
    return folder / "town.sumocfg"


@contextmanager
def session(scenario, *options):
    line = [sumolib.checkBinary("sumo"), "-c", str(scenario), f"--seed={SEED}", "--xml-validation=never"]
    traci.start([*line, "--no-step-log", "--time-to-teleport=-1", *options], label="test", doSwitch=False)
    connection = traci.getConnection("test")
    try:
        yield connection
    finally:
        connection.close()


def lights_in(file):
    return [
        (each.get("time"), each.get("id"), each.get("state")) for each in ElementTree.parse(file).getroot()
    ]


def lights_of_the_engine(folder, scenario, agent, **settings):
    clearway.score(
        "street", [agent], 1, sumo=scenario, engine="sumo", sumo_output=folder / "kept", **settings
    )
    return lights_in(next(folder.glob("kept/**/signals.xml")))


def lights_of_a_session(folder, scenario, agent, **settings):
    (folder / "record.xml").write_text(
        '<additional><timedEvent type="SaveTLSStates" dest="seen.xml"/></additional>'
    )
    with session(scenario, f"--additional-files={folder / 'record.xml'}") as sumo:
        signals = TraciSignals(sumo, agent, seed=SEED, **settings)
        while sumo.simulation.getTime() < sumo.simulation.getEndTime():
            signals.update()
            sumo.simulationStep()
    return lights_in(folder / "seen.xml")


@pytest.mark.parametrize(
    ("name", "shape", "settings"),
    [
        ("ppo", {}, {}),
        ("ppo", {"begin": 25_203, "step": 0.25}, {"decision_interval": 3, "v2x": 0.5, "emergencies": 100}),
        ("max-pressure", {"step": 0.3}, {"controlled": "B0"}),
        ("actuated", {"first_trip": 3700}, {}),
        ("ppo", None, {}),
    ],
)
def test_the_lights_are_those_of_the_sumo_engine(tmp_path, name, shape, settings):
    scenario = WALKERS if shape is None else make_scenario(tmp_path, **shape)
    expected = lights_of_the_engine(tmp_path, scenario, name, **settings)
    agent = clearway.load_agent("street", name, sumo=scenario, **settings)
    assert lights_of_a_session(tmp_path, scenario, agent) == expected
    assert len({state for *_, state in expected}) >= 4


def test_an_onnx_session_gives_the_same_lights(tmp_path, cli):
    scenario, file = make_scenario(tmp_path), tmp_path / "town.onnx"
    assert cli("export street --sumo", scenario, "--out", file).status == 0
    model = onnxruntime.InferenceSession(file)

    class Exported:
        def predict(self, observation, deterministic=True):
            return model.run(["action"], {"observation": observation[None]})[0][0], None

    settings = json.loads(model.get_modelmeta().custom_metadata_map["settings"])
    seen = lights_of_a_session(tmp_path, scenario, Exported(), **settings)
    assert seen == lights_of_the_engine(tmp_path, scenario, "ppo")


def test_a_restless_agent_gets_whole_greens_and_yellows(tmp_path):
    class Restless:
        phase = 0

        def predict(self, observation, deterministic=True):
            self.phase = 1 - self.phase
            return [self.phase] * 2, None

    scenario = make_scenario(tmp_path)
    seen = lights_of_a_session(
        tmp_path, scenario, Restless(), sumo=scenario, decision_interval=1, min_green=8
    )
    head = [state[1].lower() for _, id, state in seen if id == "A0"]
    spells = [(light, len(list(seconds))) for light, seconds in groupby(head)][:-1]
    assert "".join(light for light, _ in spells).strip("r").startswith("gyr" * 5)
    assert min(seconds for light, seconds in spells if light == "g") >= 8
    assert min(seconds for light, seconds in spells if light == "y") >= 3


@pytest.mark.parametrize("module", ["traci", "libsumo"])
def test_the_example_runs_past_the_end_of_the_scenario(tmp_path, examples, module):
    code = (examples / "own_traci.py").read_text().replace("import traci", f"import {module} as traci")
    line = [sys.executable, "-c", code, make_scenario(tmp_path), "max-pressure"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert f"{43 + 28 + 24} vehicles arrived" in done.stdout


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ({"length": 200}, "another network .* is not .* m long"),
        ({"signals": "A0"}, "another network .* no signal B0"),
        (None, "another network .* no lane"),
        ({"step": 2}, "1 s at most"),
    ],
)
def test_another_scenario_is_refused(tmp_path, shape, message):
    agent = clearway.load_agent("street", "max-pressure", sumo=make_scenario(tmp_path))
    other = WALKERS if shape is None else make_scenario(tmp_path / "other", **shape)
    with session(other) as sumo, pytest.raises(InputError, match=message):
        TraciSignals(sumo, agent)


def test_misuse_is_refused(tmp_path):
    scenario = make_scenario(tmp_path)
    agent = clearway.load_agent("street", "max-pressure", sumo=scenario)
    with pytest.raises(InputError, match="has been started"):
        TraciSignals(traci, agent)
    with session(scenario, "--begin=20") as sumo:
        for other, settings, message in [
            (clearway.load_agent("street", "max-pressure"), {}, "sumo="),
            (clearway.load_agent("street", "existing", sumo=scenario), {}, "SUMO runs control=existing"),
            (clearway.load_agent("flight4d", "noop"), {}, "not one for street"),
            (agent, {"yellow": 5}, "give yellow when you load it"),
            ("ppo", {}, "object with predict"),
        ]:
            with pytest.raises(InputError, match=message):
                TraciSignals(sumo, other, **settings)
        signals = TraciSignals(sumo, agent)
        signals.update()  # a later start is safe while the streets are empty
        sumo.simulationStep(40)
        with pytest.raises(InputError, match="due at 21 s"):
            signals.update()
        with pytest.raises(InputError, match="from its first step"):
            TraciSignals(sumo, agent).update()


def test_more_vehicles_than_the_detectors_have_room_for_are_refused(tmp_path):
    scenario = make_scenario(tmp_path, length=2000)
    (tmp_path / "one.xml").write_text('<routes><trip id="a" depart="0" from="left0A0" to="A0B0"/></routes>')
    agent = clearway.load_agent("street", "max-pressure", sumo=scenario, routes=tmp_path / "one.xml")
    with session(scenario, "--scale=3") as sumo, pytest.raises(InputError, match="all of its demand"):
        signals = TraciSignals(sumo, agent)
        for _ in range(600):
            signals.update()
            sumo.simulationStep()
