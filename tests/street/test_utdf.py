"""Synchro's files: a made-up one of two signals, and two real models if they are there."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import clearway
from clearway import InputError
from clearway.core.batch import Batch
from clearway.street.model import model_of
from clearway.street.network.corridor import FOOT
from clearway.street.network.programs import PERMISSIVE
from clearway.street.signals.cycle import fixed_cycle
from clearway.street.sources.utdf import read_utdf
from clearway.street.sources.utdf.export import retimed_utdf
from clearway.street.sources.utdf.records import UtdfFile
from clearway.street.timing.hcm import analyse

STREET = clearway.TASKS["street"]
FILE = Path(__file__).parents[1] / "data/utdf/two-signals.csv"
TEXT = FILE.read_text(encoding="utf-8")
REAL = Path(__file__).parents[3] / "shared/data/utdf"
needs_real = pytest.mark.skipif(not REAL.exists(), reason="the real models are not part of this project")


def saved(folder, text, encoding="utf-8"):
    (folder / "model.csv").write_bytes(text.encode(encoding))
    return folder / "model.csv"


def test_a_right_turn_with_no_lane_is_given_the_rightmost(tmp_path):
    unshared = TEXT.replace("Shared,1,0,3,,0,2,,,1,2,", "Shared,1,0,3,,0,2,,,1,0,")
    corridor = read_utdf(saved(tmp_path, unshared))
    assert [lane.turns for lane in corridor.nodes["1"].approaches["EB"].lanes[2:]] == [("T",), ("T", "R")]


def test_lanes_bays_and_phases_are_read():
    corridor = read_utdf(FILE)
    eastbound, westbound = (corridor.nodes["1"].approaches[bound] for bound in ("EB", "WB"))
    assert [(set(lane.turns), lane.bay) for lane in eastbound.lanes] == [
        ({"U", "L"}, 200 * FOOT),
        ({"L"}, 200 * FOOT),
        ({"T"}, None),
        ({"T", "R"}, None),
    ]
    assert (eastbound.turnings["R"].protected, eastbound.turnings["T"].heavy_share) == ((2,), 0.05)
    assert westbound.turnings["R"].free
    assert (westbound.neighbour, westbound.length) == ("2", pytest.approx(1000 * FOOT))  # through a bend
    assert [[each.number for each in ring] for ring in corridor.controllers[0].timing.rings] == [
        [2, 1, 4],
        [5, 6, 8],
    ]
    assert (corridor.title, corridor.doubts) == ("Oak Street", [])


def stated_times(path):
    """Each signal's `Start` and `End`, by phase."""
    return {
        id: {
            int(column[1:]): (phases["Start"].number(column), phases["End"].number(column))
            for column in phases["MaxGreen"].cells
        }
        for id, phases in UtdfFile(path).sections["phases"].items()
    }


@pytest.mark.parametrize(
    "path", [FILE, *(pytest.param(REAL / name, marks=needs_real) for name in ("bullhead.csv", "tempe.csv"))]
)
def test_the_offset_and_splits_give_the_files_own_starts_and_ends(path):
    stated = stated_times(path)
    for controller in read_utdf(path).controllers:
        timing = controller.timing
        for phase, (starts, ends) in timing.greens().items():
            ours = np.array([starts, ends + phase.clearance]) + timing.offset
            miss = (ours - stated[controller.id][phase.number] + 1) % timing.cycle - 1
            assert not timing.coordinated or (abs(miss) <= 1).all(), (controller.id, phase.number)


@pytest.mark.parametrize("engine", ["model", "sumo"])
def test_at_maximum_demand_each_green_starts_and_ends_on_time(tmp_path, engine):
    busy = TEXT.replace(
        "Volume,1,20,100,30,60,120,50,10,250,700,40,50,", "Volume,1,20,900,30,60,900,50,10,900,700,40,700,"
    )
    busy = busy.replace("Volume,2,80,,60,,,,,,900,70,40,500", "Volume,2,400,,60,,,,,,900,70,40,900")
    settings = {
        "utdf": saved(tmp_path, busy),
        "control": "existing",
        "decision_interval": 1,
        "max_steps": 500,
    }
    batch, lights = Batch(STREET, STREET.configure(settings | {"engine": engine}), 1), []
    batch.reset(seeds=[0])
    while batch.running[0]:
        batch.step(batch.actions)
        lights.append(batch.arrays["signals.groups"]["light"][0] >= PERMISSIVE)
    batch.close()
    model = model_of(batch.config)
    for name, starts, ends in ("EBT", 10, 52.4), ("WBL", 58, 70.5), ("EBL", 10, 27.5), ("WBT", 32, 69.4):
        green = np.flatnonzero(
            np.array(lights)[400:, model.signals.group_of[model.network.turnings["1", name][0]]]
        )
        assert (green[0], green[-1] + 1) == pytest.approx((starts, ends), abs=1), name


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: ("\r\n".join(line + ",,,," for line in text.splitlines()), "windows-1252"),
        lambda text: (text, "utf-8-sig"),
        lambda text: (text.replace(",9,", ",9.0,"), "utf-8"),
        lambda text: (text.replace(",", "\t"), "utf-16"),
        lambda text: (text.replace(",", ";").replace(".", ","), "utf-8"),
        lambda text: (text.replace(",", ", ").replace("MaxGreen", "MAXGREEN"), "utf-8"),
    ],
)
def test_a_file_as_excel_saves_it_reads_the_same(tmp_path, resave):
    assert read_utdf(saved(tmp_path, *resave(TEXT))) == read_utdf(FILE)


def test_a_file_with_only_its_last_three_sections_is_placed_by_its_distances(tmp_path):
    lanes = TEXT[TEXT.index("[Lanes]") :].replace(
        "Node,1,13,13,13,12,12,12,11,11,11,11,9,9,9", "Node,1,13,13,13,12,12,12,11,11,11,11,2,2,2"
    )
    lanes = lanes.replace("1,11,12,9,9,13,11,11,12,9,", "1,11,12,2,2,13,11,11,12,2,").replace(
        ",9,9,21", ",1,1,21"
    )
    lanes = lanes.replace("Dest Node,2,9,,21,,,,,,21,22,22,9", "Dest Node,2,1,,21,,,,,,21,22,22,1")
    path = saved(tmp_path, lanes)
    assert read_utdf(path).nodes["2"].place == pytest.approx((500 * FOOT, 0))
    assert clearway.score("street", "existing", 1, utdf=path).rows[0]["delay"] < 60


def test_nodes_takes_part_of_a_model():
    part = read_utdf(FILE, "2")
    assert (list(part.nodes), part.nodes["2"].approaches["EB"].neighbour) == (["2"], None)
    with pytest.raises(InputError, match="no junction '7'"):
        read_utdf(FILE, "1, 7")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Volume,2,80", "Volume,2,8O", "line 56: Volume of NBL at node 2 is '8O'"),
        ("Yellow,2,4,3", "Yellow,2,4,", "line 95: MaxGreen of D2 at node 2 has no Yellow"),
        ("Phase1,2,2,", "Phase1,2,7,", "NBL has phase 7, which has no timing"),
        ("Offset,2,20", "Offset,2,20\nOffset,2,30", "lines 73 and 74 give different values of Offset"),
        ("INTID,NBL,", "INTID,NBX,", "Volume of NBX at node 1 is for no movement"),
        ("[Phases]", "[Other]", r"no records under \[Phases\]"),
        ("Lanes,2,1,", "Lanes,2,100000,", "from 0 to 8"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=f"model.csv.*{cause}"):
        read_utdf(saved(tmp_path, TEXT.replace(old, new)))


def test_impossible_volumes_are_said_first(tmp_path):
    text = TEXT.replace("900,70,40,500", "7732,70,40,500").replace("Offset,1,10", "Offset,1,50")
    doubts = model_of(STREET.configure({"utdf": saved(tmp_path, text)})).network.doubts
    assert "node 2 are impossible: EBT has 7,732 vehicles an hour on 2 lanes" in doubts[0]
    assert "Offset and Start disagree" in doubts[1]


@needs_real
def test_saturation_flows_differ_from_synchros_only_by_method():
    """Synchro follows the manual's 2000 edition, which has one group for the through lanes and a shared one.

    So its factors for right turns, and its own for the use of four and five lanes, go on our flow for lanes
    that are not shared.
    """
    pytest.importorskip("transportations_library", reason="the [hcm] extra has no wheel for this platform")
    fewer_used = {4: 0.86 / 0.908, 5: 0.81 / 0.908}
    file, network = (
        UtdfFile(REAL / "tempe.csv"),
        model_of(STREET.configure({"utdf": REAL / "tempe.csv"})).network,
    )
    misses = []
    for controller, signal in zip(network.corridor.controllers, network.signals, strict=True):
        steps, _ = fixed_cycle(signal.program, signal.heads)
        heads = {path: k for k, head in enumerate(signal.heads) for path in head.movements}
        for node in (network.corridor.nodes[id] for id in controller.nodes):
            for bound, approach in node.approaches.items():
                lanes = [lane for lane in approach.lanes if "T" in lane.turns]
                if (
                    not lanes
                    or any(set(lane.turns) - {"T", "R"} for lane in lanes)
                    or approach.turnings["T"].free
                ):
                    continue
                through, right = approach.turnings["T"], approach.turnings.get("R")
                alone = replace(
                    approach, lanes=[replace(lane, turns=("T",)) for lane in lanes], turnings={"T": through}
                )
                lights = [
                    (step.lights[heads[network.turnings[node.id, bound + "T"][0]]], step.duration)
                    for step in steps
                ]
                analysis = analyse(
                    replace(node, approaches={bound: alone}),
                    controller.timing,
                    False,
                    lambda *_, own=lights: own,
                )
                shares = right and approach.lanes_for("R") == approach.lanes_for("T")[-1:]
                turning = right.volume / max(right.volume + through.volume, 1) if shares else 0
                theirs = file.sections["lanes"][node.id]["SatFlow"].number(bound + "T")
                if analysis and theirs and through.volume:
                    factors = (1 - 0.15 * turning) * fewer_used.get(len(lanes), 1)
                    misses.append(analysis.groups[0].saturation_flow * factors / theirs - 1)
    assert len(misses) > 500
    assert np.mean(np.abs(misses) < 0.02) >= 0.95


def test_a_one_way_street_is_followed_through_a_bend(tmp_path):
    text = TEXT.replace("Up ID,9,,,1,2", "Up ID,9,,,1,").replace("Distance,9,,,500,500", "Distance,9,,,500,")
    nodes = read_utdf(saved(tmp_path, text)).nodes
    eastbound, way_out = nodes["2"].approaches["EB"], nodes["1"].approaches["WB"]
    assert (eastbound.neighbour, way_out.neighbour) == ("1", "2")
    assert eastbound.length == pytest.approx(1000 * FOOT)


def test_lanes_under_six_wide_are_in_metres_where_no_units_are_stated(tmp_path):
    text = TEXT.replace("Metric,0\n", "")
    assert read_utdf(saved(tmp_path, text)).units == "feet"
    assert read_utdf(saved(tmp_path, text.replace("Volume,2,", "Width,2,3.6\nVolume,2,"))).units == "metres"


def test_an_export_adds_the_order_of_phases_to_a_file_that_has_none(tmp_path):
    path = saved(tmp_path, "".join(line for line in TEXT.splitlines(True) if not line.startswith("BRP,1")))
    controllers = read_utdf(path).controllers
    timings = [each.timing for each in controllers]
    (one, two, four), second_ring = timings[0].rings
    timings[0] = replace(timings[0], rings=((two, one, four), second_ring))
    path.write_bytes(retimed_utdf(path, controllers, timings))
    assert [each.timing.rings for each in read_utdf(path).controllers] == [each.rings for each in timings]
