import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import clearway
from clearway.core.batch import Batch
from clearway.core.files import MAX_JSON_BYTES
from clearway.formats.loading import load_network
from clearway.roads.network.geometry import overlaps, points_along
from clearway.roads.network.lights import PERMISSIVE
from clearway.street.config import StreetConfig
from clearway.street.model import model_of

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/cityflow/roadnet.json", ROOT / "examples/cityflow/flow.json"
HANGZHOU = tuple(ROOT.parent / f"shared/data/cityflow/hangzhou.{each}.json" for each in ("roadnet", "flow"))
WIDE = tuple(ROOT / f"tests/data/cityflow/wide-junction/{each}.json" for each in ("roadnet", "flow"))
THEIR_EXAMPLE = tuple(
    ROOT.parent / f"shared/data/cityflow/example/{each}.json" for each in ("roadnet", "flow")
)
STREET = clearway.TASKS["street"]


class Sample:
    """The example's two files, to be edited and then saved."""

    def __init__(self, folder):
        self.roadnet, self.flow = (json.loads(path.read_text()) for path in EXAMPLE)
        self.centre, self.paths = (
            self.roadnet["intersections"][0],
            (folder / "net.json", folder / "flow.json"),
        )

    def only(self, *flows):
        self.flow = [self.flow[0] | each for each in flows]

    def save(self):
        for path, content in zip(self.paths, (self.roadnet, self.flow), strict=True):
            path.write_text(json.dumps(content))
        return self.paths

    def network(self, **settings):
        return load_network(StreetConfig(cityflow=self.save(), **settings))

    def score(self, **settings):
        return clearway.score("street", "fixed-time", 1, cityflow=self.save(), **settings).rows[0]


@pytest.fixture
def sample(tmp_path):
    return Sample(tmp_path)


def test_roads_end_at_the_intersection_and_lane_0_is_the_innermost(sample):
    network = sample.network()
    road = network.links[0]
    assert (road.id, road.length) == ("from_west", 288)
    assert np.allclose([lane.shape[-1] for lane in road.lanes], [(-12, -5.25), (-12, -1.75)])
    turns = {(road.lanes.index(m.source), m.turn) for m in network.movements if m.source.link is road}
    assert turns == {(0, "through"), (0, "right"), (1, "left")}


def test_fixed_time_keeps_to_the_files_plan_second_by_second(sample):
    config = StreetConfig(cityflow=sample.save(), control="fixed-time", decision_interval=1)
    batch, model = Batch(STREET, config, 1), model_of(config)
    groups = [model.signals.group_of[head.movements[0]] for head in model.network.signals[0].heads]
    batch.reset(seeds=[0])
    green = []
    for _ in range(3 * 75):
        batch.step([[0]])
        green.append(batch.arrays["signals.groups"][0]["light"][groups] >= PERMISSIVE)
    cycle = np.array(green)[-75:]
    # Each green starts on time. Its yellow of 3.5 s takes its end, or the start of a 5 s phase after it.
    for road_link, seconds in {1: range(5, 31), 0: range(35, 46), 7: range(50, 75), 2: range(75)}.items():
        assert np.flatnonzero(cycle[:, road_link]).tolist() == list(seconds)
    assert (len(model.designs[0].stages), model.designs[0].mended) == (3, [])


def test_a_turn_that_is_green_with_opposing_traffic_yields(sample):
    stages = model_of(StreetConfig(cityflow=sample.save())).designs[0].stages
    assert [stage.lights for stage in stages] == ["rGgrGgrrgrrg", "GrgGrgrrgrrg", "rrgrrggGggGg"]


def test_a_lone_vehicle_on_green_takes_the_free_flow_time(sample):
    sample.only({"startTime": 0, "endTime": 0})
    row = sample.score(duration=120)
    assert (row["throughput"], row["travel_time"]) == (1, pytest.approx(600 / 12, abs=3))


def test_a_queue_leaves_at_the_files_headway(sample):
    sample.centre["trafficLight"]["lightphases"] = [
        {"time": 1000, "availableRoadLinks": [1]},
        {"time": 10, "availableRoadLinks": [7]},
    ]
    sample.only({"interval": 1})
    sample.flow[0]["vehicle"] |= {"headwayTime": 3}
    del sample.centre["roadLinks"][1]["laneLinks"][0]
    first, last = (sample.score(duration=seconds)["throughput"] for seconds in (300, 900))
    assert 600 / (last - first) == pytest.approx(3 + 5 / 12, rel=0.08)


@pytest.mark.parametrize(
    ("flow", "times"),
    [
        ({"startTime": 7, "endTime": 7}, [7]),
        ({"startTime": 10, "endTime": 30}, [10, 20, 30]),
        ({"startTime": 75, "endTime": -1}, [75, 85, 95]),
        ({"startTime": 80, "endTime": 9000}, [80, 90]),
        ({"startTime": 0, "endTime": 0.3, "interval": 0.1}, [0, 0.1, 0.2, 0.3]),
    ],
)
def test_a_flow_includes_both_of_its_ends(sample, flow, times):
    sample.only(flow)
    assert [time for time, _ in sample.network(duration=100).demand.trips] == pytest.approx(times)


def test_demand_is_scaled_evenly(sample):
    sample.only({})
    assert [len(sample.network(demand_scale=each).demand.trips) for each in (0.5, 1, 1.5)] == [180, 360, 540]


def add_a_road_beyond_east(sample):
    far = {"id": "far", "point": {"x": 600, "y": 0}, "virtual": True}
    points = [{"x": 300, "y": 0}, {"x": 450, "y": 0}, {"x": 450, "y": 0}, {"x": 450, "y": 150}]
    road = {"id": "far road", "startIntersection": "east", "endIntersection": "far", "points": points}
    lane_links = [{"startLaneIndex": k, "endLaneIndex": k, "points": []} for k in (0, 1)]
    link = {"type": "go_straight", "startRoad": "to_east", "endRoad": "far road", "laneLinks": lane_links}
    sample.roadnet["intersections"].append(far)
    sample.roadnet["intersections"][2] |= {"virtual": False, "roadLinks": [link]}
    sample.roadnet["roads"].append(sample.roadnet["roads"][0] | road)


@pytest.mark.parametrize("engine", ["model", "sumo"])
def test_a_route_is_filled_in_through_an_intersection_with_no_signal(sample, engine):
    add_a_road_beyond_east(sample)
    sample.only({"route": ["from_west", "far road"], "endTime": 0})
    row = sample.score(duration=120, engine=engine)
    assert (row["throughput"], row["travel_time"]) == (1, pytest.approx(900 / 12, abs=4))
    assert len(sample.network().signals) == 1


def test_no_trip_is_dropped_in_silence(sample):
    sample.only({}, {"route": ["to_east", "from_west"]}, {"startTime": 4000, "endTime": 4000})
    assert sample.network().notes["change"] == [
        "flow 1 cannot be driven on these roads, and so is left out",
        "1 of the flows start after the run's 3,600 s; --duration makes it longer",
    ]


def test_sumo_agrees_with_our_engine(sample):
    ours, sumo = (sample.score(duration=900, engine=engine) for engine in ("model", "sumo"))
    assert ours["travel_time"] == pytest.approx(sumo["travel_time"], rel=0.05)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(sample, encoding):
    for path in sample.save():
        path.write_text(path.read_text(), encoding)
    assert len(load_network(StreetConfig(cityflow=sample.paths)).demand.trips) == 1200


@pytest.mark.slow
def test_a_run_resumes_from_any_folder_and_after_its_files_move(cli, tmp_path, monkeypatch):
    shutil.copytree(EXAMPLE[0].parent, tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    line = "train street --cityflow data/roadnet.json data/flow.json --duration 60 --n-envs 4 --steps 64"
    line += " --rollout 16"
    assert cli(f"{line} --out run").status == 0
    monkeypatch.chdir("run")
    assert cli("train street --steps 128 --resume .").status == 0
    (tmp_path / "data").rename("moved")
    assert (
        cli("train street --steps 192 --resume . --cityflow moved/roadnet.json moved/flow.json").status == 0
    )


def put(path, value):
    def edit(sample):
        *parents, last = path
        part = vars(sample)
        for key in parents:
            part = part[key]
        if value is None:
            del part[last]
        else:
            part[last] = value

    return edit


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (
            put(["roadnet"], []),
            "net.json' is damaged or is not a CityFlow roadnet file, which comes before the flow",
        ),
        (put(["roadnet", "roads", 1, "lanes"], None), "roads[1].lanes is missing"),
        (put(["roadnet", "roads", 1, "id"], "from_west"), "2 roads have the id 'from_west'"),
        (put(["roadnet", "roads", 0, "points", 0], {"x": 0, "y": 0}), "road 'from_west' has no length"),
        (put(["roadnet", "roads", 0, "startIntersection"], "x"), "names the intersection 'x'"),
        (
            put(["centre", "roadLinks", 0, "endRoad"], "x"),
            "road link 0 of intersection 'centre' names the road",
        ),
        (put(["centre", "roadLinks", 0, "endRoad"], "from_east"), "joins roads that do not meet there"),
        (put(["centre", "roadLinks", 0, "laneLinks", 0, "endLaneIndex"], 2), "names lane 2 of 'to_north'"),
        (put(["centre", "trafficLight", "lightphases", 0, "availableRoadLinks"], [12]), "names road link 12"),
        (put(["centre", "trafficLight"], None), "there is nothing to control"),
        (put(["flow"], []), "flow.json', no vehicle leaves in the first 3,600 s"),
        (put(["flow", 2, "route"], ["x"]), "flow 2 names the road 'x', which is not in the roadnet"),
        (put(["flow", 2, "interval"], 0), "[2].interval must be above 0, not 0"),
        (put(["flow", 2, "interval"], 1e-300), "over 1,000,000 trips"),
        (
            put(["flow", 2, "vehicle", "maxSpeed"], float("nan")),
            "[2].vehicle.maxSpeed must be a finite number",
        ),
    ],
)
def test_a_fault_gets_one_line(cli, sample, edit, message):
    edit(sample)
    result = cli("score street --agent fixed-time --cityflow", *sample.save())
    assert (result.status, len(result.err.splitlines())) == (2, 1)
    assert message in result.err


def test_files_that_cannot_be_read(cli, sample):
    roadnet, flow = sample.save()
    line = "score street --agent fixed-time --cityflow"
    assert "two files" in cli(line, roadnet).err
    assert "there is no file" in cli(line, roadnet, "absent.json").err
    flow.write_text(flow.read_text()[:-9])
    assert "flow.json' is not valid JSON" in cli(line, roadnet, flow).err
    with flow.open("ab") as file:
        file.truncate(MAX_JSON_BYTES + 1)
    assert "over the limit of 64 MiB" in cli(line, roadnet, flow).err


@pytest.mark.skipif(not HANGZHOU[0].exists(), reason="needs the Hangzhou data")
@pytest.mark.slow
def test_hangzhou_takes_as_long_as_in_cityflow():
    row = clearway.score("street", "fixed-time", 1, cityflow=HANGZHOU).rows[0]
    assert row["travel_time"] == pytest.approx(525.3, rel=0.1)


@pytest.mark.parametrize(
    ("files", "seconds", "travel_time"),
    [(WIDE, 300, 62.1), (THEIR_EXAMPLE, 900, 81.6)],
    ids=["ours", "theirs"],
)
def test_a_wide_junction_takes_as_long_as_in_cityflow(files, seconds, travel_time):
    if not files[0].exists():
        pytest.skip("needs CityFlow's example")
    row = clearway.score("street", "fixed-time", 2, cityflow=files, duration=seconds).rows[0]
    assert row["travel_time"] == pytest.approx(travel_time, rel=0.05)


def test_two_lanes_that_turn_together_do_not_merge(sample):
    """Each has a lane link to every lane of the next road, and the shortest of each end on the same one."""
    sample.roadnet, flow = (json.loads(path.read_text()) for path in WIDE)
    (centre,) = (each for each in sample.roadnet["intersections"] if not each["virtual"])
    left = centre["roadLinks"][0]
    left["laneLinks"] = [{"startLaneIndex": k, "endLaneIndex": end} for k in (0, 1) for end in range(6)]
    sample.flow = flow[:1]
    routes = model_of(StreetConfig(cityflow=sample.save())).routes
    taken = [each.movement for each in routes.choices[routes.legs[0]] if each.movement]
    assert [(each.source.id, each.target.id) for each in taken] == [("in0_4", "out3_4"), ("in0_5", "out3_5")]


@pytest.mark.parametrize("within", [1.6, 2.5])
def test_paths_overlap_where_a_comparison_of_all_their_points_says(within):
    def sampled(path):
        shares = np.linspace(0, 1, int(path.length / 0.4) + 2)
        return shares * path.length, points_along(path.shape, shares)

    paths = load_network(StreetConfig(cityflow=WIDE)).movements
    for one in paths[::13]:
        found, (along, points) = overlaps(one, dict.fromkeys(paths, within)), sampled(one)
        for other in paths:
            other_along, other_points = sampled(other)
            apart = cdist(points, other_points)
            own, theirs = np.nonzero(apart < within)
            if abs(apart - within).min() > 0.02:  # shapes are rounded to a centimetre
                bounds = (*along[own][[0, -1]], *np.sort(other_along[theirs])[[0, -1]]) if len(own) else None
                assert found.get(other) == pytest.approx(bounds)
