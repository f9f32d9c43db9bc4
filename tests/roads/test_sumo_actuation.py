"""SUMO's `actuated` and `NEMA` programs, against the lights that plain SUMO shows in each second.

Most tests replay SUMO's own vehicles to our loops and controllers, so that how we drive plays no part.
"""

import random
import shutil
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
import sumolib

import clearway
from clearway import InputError
from clearway.core.batch import Batch
from clearway.roads.network.lights import LETTERS
from clearway.roads.signals.run import open_signals, run_signals
from clearway.roads.sumo.tools import OUR_LETTERS, run_tool
from clearway.roads.timing.plans import retimable
from clearway.roads.traffic.loops import read_loops
from clearway.street import StreetConfig
from clearway.street.allocate import allocate
from clearway.street.model import model_of
from clearway.street.state import unpack

CASES = Path(__file__).parents[1] / "data/sumo-cases"
ARMS = {"N": (0, 1), "E": (1, 0), "S": (0, -1), "W": (-1, 0)}
HEAD_OF = {2: 0, 5: 1, 4: 2, 7: 3, 6: 4, 1: 5, 8: 6, 3: 7}  # each arm has a through lane and a left lane
SECONDS = 600


def element(tag, **attributes):
    return f"<{tag} " + " ".join(f'{name}="{value}"' for name, value in attributes.items()) + "/>"


def crossroads(folder, stub, inner_lanes):
    """Each arm's last `stub` metres are a link of their own."""
    nodes, edges, ways = [element("node", id="C", x=0, y=0, type="traffic_light")], [], []
    for k, (arm, (x, y)) in enumerate(ARMS.items()):
        for id, far in (arm, 250), (f"{arm}1", stub + 10):
            nodes.append(element("node", id=id, x=x * far, y=y * far))
        for id, start, end in (f"{arm}0", arm, f"{arm}1"), (f"{arm}C", f"{arm}1", "C"), (f"C{arm}", "C", arm):
            edges.append(element("edge", id=id, **{"from": start}, to=end, numLanes=2, speed=13.9))
        for lane in 0, 1:
            ends = {"from": f"{arm}C", "to": f"C{list(ARMS)[(k + 2 - lane) % 4]}"}
            ways.append(element("connection", **ends, fromLane=lane, toLane=lane))
    for name, parts in ("nodes", nodes), ("edges", edges), ("connections", ways):
        (folder / f"{name}.xml").write_text(f"<{name}>{''.join(parts)}</{name}>")
    files = "-n", "nodes.xml", "-e", "edges.xml", "-x", "connections.xml", "-o", "net.xml"
    run_tool(
        "netconvert", *files, "--no-turnarounds", f"--no-internal-links={not inner_lanes}", folder=folder
    )


def scenario(folder, kind, phases, params=None, *, trips=200, seed=0, stub=100, more="", **options):
    """Drivers are all alike, never dawdle and keep to their lanes. Most `options` are SUMO's."""
    offset = options.pop("offset", 0)
    crossroads(folder, stub, options.pop("inner_lanes", True))
    given = "".join(element("param", key=key, value=value) for key, value in (params or {}).items())
    logic = (
        f'<tlLogic id="C" type="{kind}" programID="own" offset="{offset}">{given}{"".join(phases)}</tlLogic>'
    )
    (folder / "own.xml").write_text(f"<additional>{more}{logic}</additional>")
    draws, begin = random.Random(seed), options.get("begin", 0)
    cars = [element("vType", id="DEFAULT_VEHTYPE", sigma=0, speedDev=0, lcSpeedGain=0, lcKeepRight=0)]
    for number, time in enumerate(sorted([0, *(draws.randrange(SECONDS) for _ in range(trips))])):
        k, lane = draws.choice([0, 0, 1, 2, 2, 3]), draws.choice([0, 0, 1])
        ends = {"from": f"{list(ARMS)[k]}0", "to": f"C{list(ARMS)[(k + 2 - lane) % 4]}"}
        cars.append(element("trip", id=number, depart=begin + time, **ends, departLane=lane))
    (folder / "cars.xml").write_text(f"<routes>{''.join(cars)}</routes>")
    options |= {"n": "net.xml", "r": "cars.xml", "a": "own.xml", "end": begin + SECONDS}
    lines = "".join(element(name, value=value) for name, value in options.items())
    (folder / "s.sumocfg").write_text(f"<configuration>{lines}</configuration>")
    return StreetConfig(sumo=folder / "s.sumocfg", control="existing", decision_interval=1)


def in_plain_sumo(network, folder, seconds):
    """Each signal's lights at the end of each second, and the vehicles then."""
    (folder / "watch.xml").write_text(
        f"<additional>{element('timedEvent', type='SaveTLSStates', dest='lights.xml')}</additional>"
    )
    sumo = network.sumo
    outputs = f"--fcd-output={folder / 'fcd.xml'}", "--precision=6", f"--end={sumo.begin + seconds}"
    additional = ",".join([*sumo.additional_files, str(folder / "watch.xml")])
    run_tool("sumo", *sumo.arguments, "-a", additional, *outputs, folder=sumo.folder)
    lights, vehicles = defaultdict(dict), {}
    for each in ElementTree.parse(folder / "lights.xml").getroot():
        second = int((float(each.get("time")) - sumo.begin + 1e-6) // 1)
        lights[each.get("id")][second] = each.get("state").translate(OUR_LETTERS)
    for each in ElementTree.parse(folder / "fcd.xml").getroot():
        vehicles[int((float(each.get("time")) - sumo.begin + 1e-6) // 1)] = each.findall("vehicle")
    return {id: [each[now] for now in range(seconds)] for id, each in lights.items()}, vehicles


def places_of(model):
    """For each of SUMO's lanes, our row and how far along that it starts."""
    net = sumolib.net.readNet(str(model.network.files[1]), withInternal=True)
    places = {lane.id: (model.roads.row_of[lane], 0) for link in model.network.links for lane in link.lanes}
    for movement in model.network.movements:
        ways = net.getLane(movement.source.id).getOutgoing()
        way, starts = next(each for each in ways if each.getToLane().getID() == movement.target.id), 0
        while way.getViaLaneID():
            inside = net.getLane(way.getViaLaneID())
            places[inside.getID()] = model.roads.row_of[movement], starts
            way, starts = inside.getOutgoing()[0], starts + inside.getLength()
    return places


def letters(model, groups, j):
    first, design = model.tables.signals.signals[j].first_group, model.designs[j]
    return "".join(LETTERS[groups[first + design.group_of[k]].light] for k in range(len(design.signal.heads)))


def replay(model, vehicles):
    """Our lights in each second, by signal, if our loops see these vehicles. The rules run as Python."""
    world = *(table for part in model.tables for table in part), *allocate(model, 1).values()
    street, lights = unpack(world, 0), defaultdict(list)
    open_signals(street.signals)
    for now, seen in enumerate(vehicles):
        run_signals(street.signals, now)
        for j, signal in enumerate(model.network.signals):
            lights[signal.id].append(letters(model, street.signals.state.groups, j))
        run = SimpleNamespace(driving=len(seen))
        traffic = SimpleNamespace(run=[run], vehicles=seen, on_road=range(len(seen)))
        read_loops(street.loops, traffic, street.signals.state.loops, noise=0.0, now=now + 1)
    return lights


def replayed(config, folder, seconds=SECONDS):
    """Our lights if our loops see SUMO's vehicles, and SUMO's lights, each by signal."""
    model = model_of(config)
    (theirs, vehicles), places = in_plain_sumo(model.network, folder, seconds), places_of(model)

    def sighting(each):
        lane, starts = places[each.get("lane")]
        position, speed = starts + float(each.get("pos")), float(each.get("speed"))
        return SimpleNamespace(lane=lane, position=position, speed=speed, length=5)

    return replay(model, [list(map(sighting, vehicles[now])) for now in range(seconds)]), theirs


def differences(ours, theirs):
    return [(now, *pair) for now, pair in enumerate(zip(ours, theirs, strict=True)) if pair[0] != pair[1]]


def assert_same_lights(config, folder):
    ours, theirs = replayed(config, folder)
    assert differences(ours["C"], theirs["C"])[:3] == []
    assert sum(before != after for before, after in pairwise(ours["C"])) > 20


def lit(*heads, letter="G"):
    return "".join(letter if head in heads else "r" for head in range(8))


def in_turn(greens, shortest=5, longest=25, yellow=3, **first):
    """`first` has more attributes for the first green."""
    for k, state in enumerate(greens):
        bounds = {"minDur": shortest, "maxDur": longest} | (first if k == 0 else {})
        given = {name: value for name, value in bounds.items() if value is not None}
        yield element("phase", state=state, duration=12, **given)
        yield element("phase", state=state.replace("G", "y").replace("g", "y"), duration=yellow)


def skipping(seed):
    """Four greens, each of which can be followed by some of the others, and perhaps by itself."""
    draws, greens, changes = random.Random(seed), [], []
    for k, heads in enumerate(FOUR):
        following = [k] * (draws.random() < 0.3)
        for target in dict.fromkeys([draws.choice([each for each in range(4) if each != k]), (k + 1) % 4]):
            following.append(4 + len(changes))
            yellow = draws.choice([2, 3, 6])
            changes.append(element("phase", state=lit(*heads, letter="y"), duration=yellow, next=target))
        bounds = {"minDur": 5, "maxDur": draws.choice([15, 40])} if draws.random() < 0.8 else {}
        listed = " ".join(map(str, following))
        greens.append(element("phase", state=lit(*heads), duration=9, next=listed, **bounds))
    return [*greens, *changes]


FOUR = (0, 4), (1, 5), (2, 6), (3, 7)
PROTECTED, PERMISSIVE = [lit(*each) for each in FOUR], ["GgrrGgrr", "rrGgrrGg"]
OWN_LOOP = element("inductionLoop", id="own", lane="N0_0", pos=-15, length=8, file="NUL")
ACTUATED = {
    "defaults": {},
    "permissive lefts": {"phases": in_turn(PERMISSIVE)},
    "a short gap, far back": {
        "params": {"max-gap": 1.5, "detector-gap": 4},
        "phases": in_turn(PROTECTED, 12),
    },
    "passing time": {"params": {"passing-time": 4}},
    "a lane's own gap": {"params": {"max-gap:NC_0": 7, "max-gap:SC_1": 0.5}},
    "long loops": {"params": {"detector-length": 6, "detector-length:NC_0": 15}},
    "custom loops": {"params": {"NC_0": "own", "SC_0": "NO_DETECTOR"}, "more": OWN_LOOP},
    "loops on the link before": {"stub": 12},
    "jams": {"params": {"jam-threshold": 4}, "phases": in_turn(PERMISSIVE, 2, 40), "trips": 400},
    "jams, by an option": {
        "tls.actuated.jam-threshold": 4,
        "phases": in_turn(PERMISSIVE, 2, 40),
        "trips": 400,
    },
    "tenths": {"phases": in_turn(PROTECTED, 5.5, 20.3, 3.4), "trips": 400},
    "no maximum": {"phases": in_turn(PROTECTED, maxDur=None)},
    "no minimum": {"phases": in_turn(PROTECTED, minDur=None)},
    "a later start": {"begin": 25_237, "offset": 9},
    "steps of a tenth": {"phases": in_turn(PROTECTED, 5.5, 20.3, 3.4), "step-length": 0.1, "trips": 0},
    "resting": {"phases": in_turn(PROTECTED, next="0 1"), "trips": 40},
    "starved calls": {"phases": skipping(0), "params": {"inactive-threshold": 30}, "trips": 400},
    "never served": {"phases": skipping(1), "begin": 3600},
    **{
        f"skipping {seed}": {"phases": skipping(seed), "seed": seed, "trips": 30 * seed}
        for seed in range(2, 6)
    },
}


@pytest.mark.parametrize("name", ACTUATED)
def test_an_actuated_program_shows_sumos_lights(tmp_path, name):
    case = {"phases": in_turn(PROTECTED)} | ACTUATED[name]
    assert_same_lights(scenario(tmp_path, "actuated", **case), tmp_path)


LAYOUTS = {  # the two rings, and the phases at each barrier
    "eight phases": ("1,2,3,4", "5,6,7,8", "2,6", "4,8"),
    "two sides": ("0,2,0,4", "0,6,0,8", "2,6", "4,8"),
    "one left": ("0,2,0,8", "5,6,0,8", "2,6", "8,8"),
    "a split side": ("1,2,4,3", "5,6,4,3", "2,6", "3,3"),
    "a lagging left": ("2,1,3,4", "5,6,7,8", "1,6", "4,8"),
    "the main street second": ("3,4,1,2", "7,8,5,6", "2,6", "4,8"),
    "one ring": ("1,2,3,4", "1,2,3,4", "2,2", "4,4"),
}


def nema(layout, seed, params):
    """Random times in tenths, whose splits add up. A through phase permits the left beside it."""
    draws, times, cycle = random.Random(seed), {}, 0
    rings = [[int(each) for each in ring.split(",")] for ring in LAYOUTS[layout][:2]]
    bounds = {"minDur": (30, 80), "maxDur": (100, 250), "vehext": (0, 40), "yellow": (30, 45), "red": (0, 25)}
    for number in sorted({*rings[0], *rings[1]} - {0}):
        times[number] = {name: draws.randint(*each) for name, each in bounds.items()}
    for places in slice(0, 2), slice(2, 4):
        sides = [[times[each] for each in ring[places] if each] for ring in rings]
        splits = [sum(each["maxDur"] + each["yellow"] + each["red"] for each in side) for side in sides]
        for side, split in zip(sides, splits, strict=True):
            side[-1]["maxDur"] += max(splits) - split
        cycle += max(splits)
    phases = []
    for number, tenths in times.items():
        head = HEAD_OF[number]
        state = lit(head) if head % 2 else lit(head).replace("Gr", "Gg")
        seconds = {name: each / 10 for name, each in tenths.items()}
        phases.append(element("phase", name=number, state=state, duration=99, **seconds))
    keys = "ring1", "ring2", "barrier2Phases", "barrierPhases"
    given = dict(zip(keys, LAYOUTS[layout], strict=True)) | {"total-cycle-length": cycle / 10}
    return {"phases": phases, "params": given | params, "seed": seed}


COORDINATED = {"coordinate-mode": "true"}
SETTINGS = {
    "free": {},
    "free, resting on the main street": {"minRecall": "2,6"},
    "free, with no recall": {"minRecall": "", "latchingDetectors": "1,4"},
    "coordinated": COORDINATED | {"minRecall": "2,6", "detector-length-leftTurnLane": 6},
    "fixed force-offs": COORDINATED | {"minRecall": "", "fixForceOff": "true", "detector-length": 45},
    "type 170": COORDINATED | {"minRecall": "2", "maxRecall": "4", "controllerType": "Type 170"},
}


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.slow
def test_a_nema_program_shows_sumos_lights(tmp_path, layout, settings):
    seed = 10 * list(LAYOUTS).index(layout) + list(SETTINGS).index(settings)
    case = nema(layout, seed, SETTINGS[settings]) | {"trips": (60, 150, 300)[seed % 3]}
    assert_same_lights(scenario(tmp_path, "NEMA", **case), tmp_path)


OWN_AREA = element("laneAreaDetector", id="own", lane="EC_0", pos=30, length=25, file="NUL")


NEMA = {  # parameters, and more of the scenario
    "areas that start on the link before": ({"detector-length": 30}, {"stub": 8}),
    "no lanes inside the junction": ({}, {"inner_lanes": False}),
    "a custom area": ({"EC_0": "own"}, {"more": OWN_AREA}),
    "a later start": ({}, {"begin": 25_237}),
    "an offset": (COORDINATED, {"begin": 25_237, "offset": 41}),
    "steps of a tenth": ({"minRecall": "2,4,5,8"}, {"step-length": 0.1, "trips": 0}),
}


@pytest.mark.parametrize("name", NEMA)
def test_a_nema_program_has_sumos_detectors_and_clock(tmp_path, name):
    params, more = NEMA[name]
    case = nema("eight phases", 1, {"minRecall": "2,6"} | params) | more
    assert_same_lights(scenario(tmp_path, "NEMA", **case), tmp_path)


def test_an_actuated_program_uses_the_loops_that_sumo_uses_beside_a_lane_that_is_always_green(tmp_path):
    """SUMO gives such a lane no loop, so the names of the others do not follow the lanes."""
    phases = [
        each.replace('state="r', 'state="G') for each in in_turn([lit(1, 5), lit(4, 5), lit(2, 3), lit(6, 7)])
    ]
    config = scenario(tmp_path, "actuated", phases, {"max-gap:EC_0": 6})
    assert_same_lights(config, tmp_path)
    actuation = model_of(config).network.signals[0].actuation
    gaps = {loop.stretches[0].way.id: loop.max_gap for loop in actuation.loops}
    assert (gaps.pop("EC_0"), set(gaps.values())) == (6, {3})


def test_a_loop_lies_as_far_back_as_sumos_manual_says(tmp_path):
    """The detector gap at the speed limit, if the queue up to there can leave in the minimum green."""
    for shortest, metres in (20, 2 * 13.9), (4, (4 / 2 + 0.5) * 7.5):
        config = scenario(tmp_path, "actuated", in_turn(PROTECTED, shortest), {"passing-time": 2})
        (lane, starts, ends, _), *_ = model_of(config).network.signals[0].actuation.loops[0].stretches
        assert lane.link.length - starts == pytest.approx(metres, abs=0.01)
        assert starts == ends


def in_our_engine(config, steps, vehicles=None):
    """The lights at the end of each step. The vehicles then are added to `vehicles`."""
    batch, model, lights = Batch(clearway.TASKS["street"], config, 1), model_of(config), []
    batch.reset(seeds=[0])
    for _ in range(steps):
        batch.step([[0]])
        lights.append(letters(model, batch.arrays["signals.groups"][0], 0))
        if vehicles is not None:
            run, pool, on_road = (
                batch.arrays[f"_traffic.{each}"][0] for each in ("run", "vehicles", "on_road")
            )
            vehicles.append(pool[on_road[: run[0].driving]])
    return lights


def green_seconds(lights):
    return [sum(state[head] == "G" for state in lights) for head in range(len(lights[0]))]


@pytest.mark.parametrize(
    ("kind", "case"),
    [
        ("actuated", {"phases": in_turn(PROTECTED)}),
        ("actuated", {"phases": skipping(3)}),
        ("NEMA", nema("eight phases", 0, {"minRecall": "2,6"})),
        ("NEMA", nema("eight phases", 0, COORDINATED | {"minRecall": "2,6"})),
    ],
    ids=["actuated", "skipping", "free", "coordinated"],
)
def test_our_own_traffic_gets_nearly_sumos_greens(tmp_path, kind, case):
    """A vehicle that is a metre out can move one change by a second, and all that follow with it."""
    config = scenario(tmp_path, kind, **case)
    theirs = in_plain_sumo(model_of(config).network, tmp_path, SECONDS)[0]["C"]
    ours = in_our_engine(config, SECONDS - 1, vehicles := [])
    assert replay(model_of(config), vehicles)["C"] == ours  # so compiling the rules changes nothing
    assert ours[:30] == theirs[:30]
    assert green_seconds(ours) == pytest.approx(green_seconds(theirs), rel=0.1, abs=10)


def test_loops_are_read_in_every_second_of_a_longer_step(tmp_path):
    config = scenario(tmp_path, "actuated", in_turn(PROTECTED))
    each_second = in_our_engine(config, 500)
    assert in_our_engine(config.replace({"decision_interval": 10}), 50) == each_second[9::10]


def test_a_pedestrian_ends_a_green_that_traffic_would_extend(tmp_path):
    """Each of the three calls is served at once, in SUMO too, although cars come every second or two."""
    for name in "net7.net.xml", "push-button.sumocfg":
        shutil.copy(CASES / name, tmp_path)
    busy = (CASES / "push-button.rou.xml").read_text().replace('period="6"', 'period="2"')
    (tmp_path / "push-button.rou.xml").write_text(busy)
    config = StreetConfig(sumo=tmp_path / "push-button.sumocfg", control="existing", decision_interval=1)
    theirs = in_plain_sumo(model_of(config).network, tmp_path, SECONDS)[0]["mid"]
    walks = [
        [now for now, pair in enumerate(pairwise(lights)) if pair == ("yyr", "rrG")]
        for lights in (in_our_engine(config, SECONDS - 1), theirs)
    ]
    assert len(walks[1]) == 3
    assert walks[0] == pytest.approx(walks[1], abs=3)


BUS_LOOP = OWN_LOOP.replace("/>", ' vTypes="bus"/>')


@pytest.mark.parametrize(
    ("kind", "params", "more", "words"),
    [
        ("actuated", {"linkMaxDur:0": 20}, "", "the parameter linkMaxDur"),
        ("actuated", {"linkMinDur:0": 20}, "", "the parameter linkMinDur"),
        ("actuated", {"vTypes": "bus"}, "", "the parameter vTypes"),
        ("actuated", {"NC_0": "own"}, BUS_LOOP, "a detector with vTypes"),
        ("delay_based", {}, "", "a program of type delay_based"),
        ("NEMA", {"vTypes": "bus"}, "", "the parameter vTypes"),
        ("NEMA", {"crossPhaseSwitching:2": 5}, "", "the parameter crossPhaseSwitching"),
    ],
)
def test_detection_that_we_do_not_follow_is_refused(tmp_path, kind, params, more, words):
    case = (
        nema("eight phases", 0, params)
        if kind == "NEMA"
        else {"phases": in_turn(PROTECTED), "params": params}
    )
    config = scenario(tmp_path, kind, **case, more=more)
    with pytest.raises(InputError, match=f"{words} at signal C, which our engine cannot model"):
        model_of(config)
    assert len(model_of(config.replace({"control": "fixed-time"})).tables.signals.loops) == 0


@pytest.mark.slow
def test_a_plan_runs_on_loops_in_sumo_beside_a_signal_that_changes_with_the_time_of_day(tmp_path):
    """SUMO takes no plan for such a scenario, so we set its lights from what its vehicles do."""
    later = f'<tlLogic id="C" type="static" programID="later">{"".join(in_turn(PROTECTED))}</tlLogic>'
    config = scenario(tmp_path, "actuated", in_turn(PROTECTED), more=later)
    plain = clearway.score("street", "existing", 1, sumo=config.sumo, engine="sumo").rows[0]["delay"]
    switch = element("wautSwitch", time=SECONDS - 5, to="later")
    by_the_clock = f'<WAUT id="day" refTime="0" startProg="own">{switch}</WAUT>'
    by_the_clock += element("wautJunction", wautID="day", junctionID="C") + "</additional>"
    own = tmp_path / "own.xml"
    own.write_text(own.read_text().replace("</additional>", by_the_clock))
    design = model_of(config.replace({"engine": "sumo"})).designs[0]
    planned = {"control": "plan", "plan": (retimable(design, config).own,), "decision_interval": 5}
    batch = Batch(clearway.TASKS["street"], config.replace(planned | {"engine": "sumo"}), 1)
    batch.reset(seeds=[0])
    for _ in range(SECONDS // 5):
        batch.step([[0]])
    assert batch.episodes["delay"][0] == pytest.approx(plain, rel=0.02)
    batch.close()
