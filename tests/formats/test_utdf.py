"""Synchro's files: a made-up one of two signals, and two real models if they are there."""

from pathlib import Path

import numpy as np
import pytest

import clearway
from clearway import InputError
from clearway.core.batch import Batch
from clearway.formats.utdf import read_utdf
from clearway.formats.utdf.records import UtdfFile
from clearway.roads.network.corridor import FOOT
from clearway.roads.network.lights import PERMISSIVE
from clearway.street.model import model_of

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


def test_through_traffic_with_no_lane_is_not_sent_into_a_bay(tmp_path):
    text = TEXT.replace("Lanes,1,0,1,0,1,1,0,", "Lanes,1,0,1,0,1,0,1,")
    lanes = read_utdf(saved(tmp_path, text)).nodes["1"].approaches["SB"].lanes
    assert [(lane.turns, lane.bay) for lane in lanes] == [(("L",), 100 * FOOT), (("T", "R"), None)]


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
    assert (corridor.title, corridor.notes["doubt"]) == ("Oak Street", [])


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
        lambda text: (text.replace(" ", "\N{NO-BREAK SPACE}"), "utf-8"),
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
    doubts = model_of(STREET.configure({"utdf": saved(tmp_path, text)})).network.notes["doubt"]
    assert "node 2 are impossible: EBT has 7,732 vehicles an hour on 2 lanes" in doubts[0]
    assert "Offset and Start disagree" in doubts[1]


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


def with_record(record):
    """The made-up file with one more line, in the section that has such records."""
    name = record.split(",")[0]
    in_plan = name in ("Lock Timings", "Master", "Yield")
    in_phases = name in ("InhibitMax", "MinSplit")
    heading = "Control Type,1,3" if in_plan else "BRP,1," if in_phases else "Up Node,1,"
    return TEXT.replace(heading, f"{record}\n{heading}")


def new_remarks(path):
    return [
        each
        for each in read_utdf(path).notes["assumption"]
        if each not in read_utdf(FILE).notes["assumption"]
    ]


def test_locked_timings_are_read_and_said(tmp_path):
    path = saved(tmp_path, with_record("Lock Timings,2,1"))
    assert [each.locked for each in read_utdf(path).controllers] == [False, True]
    assert new_remarks(path) == ["Lock Timings is set, so the optimiser leaves the timing as it is (node 2)."]


def test_rest_in_walk_is_a_pedestrian_recall(tmp_path):
    path = saved(tmp_path, TEXT.replace("Recall,1,0,3,,0,", "Recall,1,0,3,,4,"))
    assert read_utdf(path).controllers[0].timing.rings[0][2].recall == "pedestrian"
    assert "Recall 4" in new_remarks(path)[0]


@pytest.mark.parametrize(("code", "recall"), [("0", "max"), ("1", "min")])
def test_a_semi_actuated_main_street_has_the_files_recall_if_any(tmp_path, code, recall):
    text = TEXT.replace("Control Type,2,3", "Control Type,2,2").replace("Recall,2,3", f"Recall,2,{code}")
    assert read_utdf(saved(tmp_path, text)).controllers[1].timing.phases[0].recall == recall


def test_a_central_business_district_may_be_marked_under_nodes():
    node = read_utdf(FILE.parents[1] / "study-cases/cbd-in-nodes.csv").nodes["7"]
    assert node.saturation_flow("NB") == pytest.approx(1900 * 0.9)
    assert not read_utdf(FILE).nodes["1"].central_business_district


def test_blank_cells_take_the_models_own_defaults(tmp_path):
    defaults = "Metric,0\nPHF,0.85\nHV,0.04\ngrowth,1.5\nDefWidth,10\nDefFlow,1750"
    nodes = read_utdf(saved(tmp_path, TEXT.replace("Metric,0", defaults))).nodes
    approach = nodes["2"].approaches["EB"]
    through = approach.turnings["T"]
    assert (through.peak_hour_factor, through.heavy_share, through.volume) == (0.85, 0.04, 1350)
    assert (approach.lane_width, approach.base_flow) == (10 * FOOT, 1750)
    assert nodes["1"].approaches["EB"].turnings["T"].peak_hour_factor == 0.9


def test_links_outrank_their_copies_under_lanes(tmp_path):
    text = TEXT.replace(
        "Distance,1,500,500,600,500", "Distance,1,500,500,900,500\nSpeed,1,,,50,\nGrade,1,,,-4,"
    )
    eastbound = read_utdf(saved(tmp_path, text)).nodes["1"].approaches["EB"]
    assert (eastbound.length, eastbound.speed, eastbound.grade) == pytest.approx((900 * FOOT, 22.352, -4))


@pytest.mark.parametrize(("code", "free", "said"), [(1, True, False), (3, True, True), (4, False, False)])
def test_a_channelled_right_gives_way_unless_it_has_a_signal(tmp_path, code, free, said):
    corridor = read_utdf(saved(tmp_path, with_record(f"Right Channeled,2,,,{code}")))
    (remark,) = (
        each for each in corridor.notes["assumption"] if "stop sign" in each
    )  # node 1 has a free right
    assert (corridor.nodes["2"].approaches["NB"].turnings["R"].free, "2" in remark) == (free, said)


def test_buses_may_stop_in_the_right_turn_lane(tmp_path):
    path = saved(tmp_path, with_record("BusStops,1,,,,,,,,,,,0,0,12"))
    assert read_utdf(path).nodes["1"].approaches["WB"].bus_stops == 12


def test_an_offset_may_be_to_the_end_of_the_walk(tmp_path):
    """Phase 2 starts at 10 s and has 42.4 s of green, the last 12 of which are the pedestrian clearance."""
    text = TEXT.replace("Referenced To,1,3", "Referenced To,1,4").replace("Offset,1,10", "Offset,1,40.4")
    corridor = read_utdf(saved(tmp_path, text))
    assert (corridor.controllers[0].timing.offset, corridor.notes["doubt"]) == (10, [])


@pytest.mark.parametrize(("cells", "fixed"), [("0,1,,0,0,1,,0", False), ("0,1,,1,0,1,,1", True)])
def test_spare_time_is_passed_on_if_any_actuated_phase_may_use_it(tmp_path, cells, fixed):
    path = saved(tmp_path, with_record(f"InhibitMax,1,{cells}"))
    assert read_utdf(path).controllers[0].timing.fixed_force_offs == fixed
    assert any("InhibitMax" in each for each in new_remarks(path)) == fixed


@pytest.mark.parametrize(
    ("name", "neutral", "other", "words"),
    [
        ("Lost Time Adjust", "0", "-2", "Lost Time Adjust"),
        ("Bicycles", "0", "30", "Bicycles"),
        ("Midblock", "0", "10", "Midblock"),
        ("Enter Blocked", "0", "1", "Enter Blocked"),
        ("HeadwayFact", "1.00", "1.14", "HeadwayFact"),
        ("Add Lanes", "0", "1", "Add Lanes"),
        ("Traffic in shared lane", "*0", "*40", "shared lane"),
        ("DetectDelay1", "0", "8", "Detectors"),
        ("SatFlow", "1583", "*1200", "saturation flow"),
        ("Lane Magic", "", "1", "'Lane Magic' under [Lanes]"),
    ],
)
def test_a_record_that_is_not_followed_is_named_unless_it_has_no_effect(
    tmp_path, name, neutral, other, words
):
    assert new_remarks(saved(tmp_path, with_record(f"{name},2,,,{neutral}"))) == []
    (remark,) = new_remarks(saved(tmp_path, with_record(f"{name},2,,,{other}")))
    assert words in remark
    assert remark.endswith("(node 2).")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (with_record("Master,1,1"), "Master"),
        (with_record("Yield,1,2"), "Yield"),
        (with_record("Width,1,,,,10,12"), "Width differs"),
        (with_record("Peds,1,,40"), "Peds under a through movement"),
        (TEXT.replace("Storage,2,,,80,,,,,,,", "Storage,2,,,80,,,,,,90,"), "Storage under a through"),
        (TEXT.replace("StLanes,1,,,,1", "StLanes,1,,,,2"), "StLanes"),
        (TEXT.replace("Speed,2,25", "Speed,2,"), "no Speed"),
        (TEXT.replace("Control Type,2,3\n", ""), "no Control Type"),
        (TEXT.replace("Recall,2,3", "Recall,2,1"), "Recall is not 3"),
        (TEXT.replace("PedCalls,1,,0", "PedCalls,1,9,0"), "PedCalls are left out"),
        (TEXT.replace("UTDFVERSION,8", "UTDFVERSION,6"), "version 6"),
        (TEXT + "[Volumes]\n1,2,3\n", "[Volumes] is not read"),
    ],
    ids=lambda each: each if len(each) < 40 else "",
)
def test_what_is_assumed_or_left_out_is_said(tmp_path, text, words):
    (remark,) = new_remarks(saved(tmp_path, text))
    assert words in remark


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (TEXT.replace("MinGreen,2,15,6", "MinGreen,2,15,36"), "MinGreen of 36 s and a MaxGreen of only 35 s"),
        (TEXT.replace("Dest Node,2,9,", "Dest Node,2,,"), "NBL has 80 vehicles an hour and, unlike"),
        (TEXT.replace("Referenced To,2,1", "Referenced To,2,3"), "Referenced To and Start disagree"),
        (TEXT.replace("2,0,1000,0,0", "2,3,1000,0,0"), "node 2 is no signal by its TYPE"),
        (with_record("SignControl,2,3"), "unknown SignControl 3"),
    ],
    ids=lambda each: each if len(each) < 60 else "",
)
def test_what_contradicts_itself_is_a_doubt(tmp_path, text, words):
    (doubt,) = read_utdf(saved(tmp_path, text)).notes["doubt"]
    assert words in doubt


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEXT.replace("Recall,2,3,0", "Recall,2,3,5"), "Recall of D2 at node 2 is '5'"),
        (TEXT.replace("Metric,0", "Metric,2"), "Metric is '2'"),
        (TEXT.replace("2,0,1000,0,0", "2,7,1000,0,0"), "TYPE at node 2 is '7'"),
        (TEXT.replace("DualEntry,1,0", "DualEntry,1,2"), "DualEntry of D1"),
        (TEXT.replace("Allow RTOR,1,1,1,1", "Allow RTOR,1,1,1,2"), "Allow RTOR of NBR"),
        (with_record("Right Channeled,2,,,5"), "Right Channeled of NBR"),
        (with_record("Lock Timings,1,2"), "Lock Timings at node 1"),
        (with_record("CBD,1,,yes"), "CBD of NBT"),
        (TEXT.replace("BRP,2,111,112", "BRP,2,111,111"), "BRP of D2 at node 2 is the same as that of D1"),
        (TEXT.replace("Node 1,1,0", "Node 1,1,2"), "node 2 is under two controllers"),
        (TEXT.replace(",", ";").replace(";900;", ";1,200;"), "Volume of EBT at node 2 is '1,200'"),
    ],
    ids=lambda each: each if len(each) < 60 else "",
)
def test_an_unknown_code_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_utdf(saved(tmp_path, text))


@needs_real
def test_each_approach_has_the_flow_that_synchro_worked_out():
    """Synchro rounds each lane group's flow."""
    file, checked = UtdfFile(REAL / "tempe.csv"), 0
    for id, node in read_utdf(REAL / "tempe.csv").nodes.items():
        flows = file.records("lanes", id)["Lane Group Flow"]
        for bound, approach in node.approaches.items():
            ours = sum(each.volume / each.peak_hour_factor for each in approach.turnings.values())
            theirs = sum(flows.number(column) for column in flows.cells if column[:2] == bound)
            assert ours == pytest.approx(theirs, abs=2), (id, bound)
            checked += ours > 0
    assert checked > 700


@needs_real
def test_pedestrian_calls_take_the_crossings_of_a_partner_phase_that_has_no_walk():
    legs = read_utdf(REAL / "tempe.csv", "517").nodes["517"].approaches.values()
    assert sum(each.pedestrians for each in legs if each.walk_phase == 2) >= 253
