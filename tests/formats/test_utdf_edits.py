"""An engineer's edits of a Synchro model, written into the model and read back."""

from pathlib import Path

import pytest

from clearway.formats.project.reader import periods_of
from clearway.formats.project.writer import project_tables
from clearway.formats.utdf import read_utdf
from clearway.formats.utdf.edited import write_edited
from clearway.formats.utdf.export import retimed_utdf
from clearway.formats.utdf.overview import overview_of
from clearway.formats.utdf.records import UtdfFile
from clearway.formats.utdf.street_names import fullest_names

MODEL = Path(__file__).parents[1] / "data/utdf/two-signals.csv"
REAL = Path(__file__).parents[3] / "shared/data/utdf"
PERIOD = "peak hour"


def edited(tmp_path, changes, junction=0, model=MODEL):
    """The junction's table as it is read back, and the edits that the file lacks."""
    project = project_tables([read_utdf(model)])
    table = project["junction"][junction]
    del table["period"][PERIOD]["cycle"]
    for key, values in changes.items():
        own = table["period"][PERIOD] if key == PERIOD else table[key]
        own |= values | ({"volumes": own["volumes"] | values["volumes"]} if "volumes" in values else {})
    lacks = write_edited(model, None, periods_of(project)[0], tmp_path / "out.csv")
    back = project_tables([read_utdf(tmp_path / "out.csv")])["junction"][junction]
    return back | back["period"], lacks


def changed_lines(tmp_path):
    before, after = (each.read_text(encoding="utf-8").splitlines() for each in (MODEL, tmp_path / "out.csv"))
    return [line for line in after if line not in before]


@pytest.mark.parametrize("model", [MODEL, REAL / "bullhead.csv", REAL / "arterial.csv"], ids=lambda p: p.stem)
def test_with_no_edit_the_file_is_the_same(model, tmp_path):
    if not model.exists():
        pytest.skip("needs the real models")
    project = periods_of(project_tables([read_utdf(model)]))[0]
    assert write_edited(model, None, project, tmp_path / "out.csv") == []
    assert (tmp_path / "out.csv").read_bytes() == model.read_bytes()


@pytest.mark.parametrize(
    "changes",
    [
        {"NB": {"street": 'Peña Road, "old"', "speed": 32, "turn_on_red": False}},
        {"NB": {"lanes": "L(90) L(90) T T R(40)"}},
        {"EB": {"lanes": "UL LT TR"}},
        {"SB": {"protected": {"L": 4, "T": 4, "R": 5}, "permitted": {"R": 4}}},
        {PERIOD: {"yellow": [3.5, 4.5, 3.2, 3.5, 4.5, 3.2], "min_green": [4, 8, 7, 5, 12, 7]}},
        {PERIOD: {"split": [20, 55, 35, 25, 50, 35], "offset": 17, "offset_to": "yellow"}},
        {PERIOD: {"rings": ["1 2 | 4", "6 5 | 8"], "coordinated": [4, 8]}},
        {PERIOD: {"walk": [0, 9, 6, 0, 9, 6], "min_split": 12, "passage": 2.5, "locked": True}},
        {PERIOD: {"control": "pretimed"}},
        {PERIOD: {"control": "actuated", "recall": ["none", "min", "pedestrian", "max", "min", "none"]}},
    ],
    ids=lambda changes: " ".join(key for values in changes.values() for key in values),
)
def test_an_edit_is_read_back(changes, tmp_path):
    back, lacks = edited(tmp_path, changes)
    assert lacks == []
    assert {key: {name: back[key][name] for name in values} for key, values in changes.items()} == changes


def test_only_the_cells_that_were_edited_change(tmp_path):
    edited(tmp_path, {PERIOD: {"volumes": {"NBT": 140}}})
    assert changed_lines(tmp_path) == ["Volume,1,20,140,30,60,120,50,10,250,700,40,50,600,90,,"]


def test_a_pretimed_timing_that_has_been_a_project_keeps_the_files_dual_entry(tmp_path):
    pretimed = tmp_path / "pretimed.csv"
    text = MODEL.read_text(encoding="utf-8").replace("Control Type,1,3", "Control Type,1,0")
    pretimed.write_text(text.replace("DualEntry,1,0,1", "DualEntry,1,1,0"), encoding="utf-8")
    model = read_utdf(pretimed)
    programs = [each.timing for each in periods_of(project_tables([model]))[0].controllers]
    assert retimed_utdf(pretimed, model.controllers, programs) == pretimed.read_bytes()


def test_a_volume_is_written_without_the_files_growth(tmp_path):
    grown = tmp_path / "grown.csv"
    text = MODEL.read_text(encoding="utf-8").replace("Metric,0", "Metric,0\ngrowth,1.25")
    grown.write_text(text, encoding="utf-8")
    back, lacks = edited(tmp_path, {PERIOD: {"volumes": {"NBT": 250}}}, model=grown)
    assert (back[PERIOD]["volumes"]["NBT"], lacks) == (250, [])
    assert UtdfFile(tmp_path / "out.csv").records("lanes", "1")["Volume"].cells["NBT"] == "200"


def test_a_turn_that_has_no_column_gets_one_and_a_banned_turn_goes(tmp_path):
    changes = {"NB": {"lanes": "U(60) TR", "permitted": {"U": 8}}, PERIOD: {"volumes": {"NBU": 15, "NBL": 0}}}
    back, lacks = edited(tmp_path, changes)
    assert (back["NB"]["lanes"], back["NB"]["permitted"], lacks) == ("U(60) TR", {"U": 8}, [])
    assert {name: each for name, each in back[PERIOD]["volumes"].items() if "NB" in name} == {
        "NBU": 15,
        "NBT": 100,
        "NBR": 30,
    }


def test_a_shared_turn_with_no_traffic_is_no_loss(tmp_path):
    assert edited(tmp_path, {PERIOD: {"volumes": {"NBR": 0}}})[1] == []


def test_a_phase_can_be_added_and_another_removed(tmp_path):
    timing = {
        "phases": [1, 3, 9],
        "rings": ["9 1 | 3"],
        "split": [45, 40, 15],
        "min_green": [15, 6, 5],
        "yellow": [4, 3, 3.5],
        "red": [1, 2, 1],
        "recall": ["max", "none", "none"],
    }
    lanes = {"NB": {"protected": {"L": 3}, "permitted": {"R": 3}}, "WB": {"protected": {"L": 9, "T": 1}}}
    back, lacks = edited(tmp_path, {PERIOD: timing, **lanes}, junction=1)
    assert lacks == []
    assert {key: back[PERIOD][key] for key in timing} == timing
    assert back["WB"]["protected"] == {"L": 9, "T": 1}
    records = UtdfFile(tmp_path / "out.csv").records("phases", "2")
    assert len(set(records["BRP"].cells.values())) == 9
    assert records["Start"].cells.keys() == {"D1", "D3", "D9"}
    assert read_utdf(tmp_path / "out.csv").notes["doubt"] == read_utdf(MODEL).notes["doubt"]


@pytest.mark.parametrize(
    ("changes", "lacking"),
    [
        ({"NB": {"flashing_yellow": True}}, "the NB flashing yellow arrow at node 1"),
        ({"NB": {"lanes": "L(50) L(100) TR"}}, "the NB lanes at node 1"),
        ({PERIOD: {"leading_walk": [0, 0, 3, 0, 0, 3]}}, "the leading walk at node 1"),
        (
            {PERIOD: {"on_the_street": False}},
            "the mark that the timing is not the one on the street at node 1",
        ),
    ],
    ids=["arrow", "bays", "leading walk", "guess"],
)
def test_an_edit_that_utdf_cannot_hold_is_named_and_the_others_are_kept(changes, lacking, tmp_path):
    back, lacks = edited(tmp_path, changes | {"EB": {"speed": 45}})
    assert (lacks, back["EB"]["speed"]) == ([lacking], 45)


def test_a_name_that_the_files_encoding_lacks_is_named(tmp_path):
    from_excel = tmp_path / "excel.csv"
    from_excel.write_bytes(MODEL.read_text(encoding="utf-8").encode("windows-1252"))
    back, lacks = edited(tmp_path, {"NB": {"street": "Łódź Road"}}, model=from_excel)
    assert (lacks, back["SB"]["street"]) == (["the NB street name at node 1"], "Peña Road")


def test_an_overview_has_each_streets_signals_in_order():
    overview = overview_of(UtdfFile(MODEL))
    assert overview.streets == {"Mill Lane": ["2"], "Oak Street": ["1", "2"], "Peña Road": ["1"]}
    assert overview.signals[1] == ("2", ["Mill Lane", "Oak Street"], (1000, 0), True)
    assert [link.street for link in overview.links].count("Oak Street") == 4


def test_two_spellings_are_one_street_unless_they_could_be_two():
    names = fullest_names(["Priest", "Priest Dr", "Priest Drive", "Mill", "Mill Lane", "Mill Road"])
    assert set(names.values()) == {"Priest Drive", "Mill", "Mill Lane", "Mill Road"}
