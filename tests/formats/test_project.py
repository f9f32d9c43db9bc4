"""Project files: what they say, the capacity analysis of them, and the command that writes one."""

import math
import shutil
from pathlib import Path

import pytest

import clearway
from clearway import InputError
from clearway.formats.project.writer import project_text
from clearway.retiming.results import analysers
from clearway.roads.network.corridor import FOOT
from clearway.roads.network.turnings import named_movements
from clearway.roads.signals.clearance import WALKING_SPEED
from clearway.roads.timing.plans import retimable
from clearway.street.model import model_of

STREET = clearway.TASKS["street"]
DATA = Path(__file__).parents[1] / "data"
PROJECT = """\
title = "Peña Road"
units = "metres"

[[junction]]
name = "Tee"

[junction.NB]
speed = 50
lanes = "L(40) R"
protected = { L = 4 }

[junction.EB]
speed = 50
lanes = "T TR"
protected = { T = 2 }

[junction.WB]
speed = 50
lanes = "LT"
protected = { T = 6 }

[junction.period.AM]
volumes = { NBL = 100, NBR = 80, EBT = 600, EBR = 50, WBL = 20, WBT = 400 }
control = "pretimed"
cycle = 60.5
phases = [2, 4, 6]
split = [35.5, 25, 35.5]
min_green = 7
yellow = 3.5
red = 2
"""


def saved(folder, text, encoding="utf-8"):
    (folder / "own.toml").write_bytes(text.encode(encoding))
    return folder / "own.toml"


def model(path, **settings):
    return model_of(STREET.configure({"project": path, "control": "existing"} | settings))


def analysis(path):
    built = model(path)
    (analyser,) = analysers(built, named_movements(built.network), STREET.configure({}))
    return analyser.analyse(built.signals.programs[0])


def delay(agent="existing", **settings):
    return clearway.score("street", agent, 2, max_steps=180, **settings).rows[0]["delay"]


def test_the_example_has_two_periods_and_its_junctions_in_a_line(examples):
    busiest, morning = (
        model(examples / "corridor/elm.toml", **more).network.corridor for more in ({}, {"period": "am"})
    )
    assert (busiest.period, morning.period, morning.periods) == ("PM", "AM", ("AM", "PM"))
    assert [each.timing.cycle for each in morning.controllers] == [110] * 4
    eastbound = morning.nodes["Market"].approaches["EB"]
    assert (eastbound.neighbour, eastbound.length) == ("Second", pytest.approx(1200 * FOOT))


def test_a_turn_with_no_phase_goes_with_its_lane_and_a_left_yields(tmp_path):
    (node,) = model(saved(tmp_path, PROJECT)).network.corridor.nodes.values()
    phases = {bound + turn: (each.protected, each.permitted) for bound, turn, each in node.turnings()}
    assert (phases["NBR"], phases["EBR"], phases["WBL"]) == (((4,), ()), ((2,), ()), ((), (6,)))


@pytest.mark.parametrize(
    ("change", "encoding"),
    [
        (lambda text: text.replace("\n", "\r\n"), "windows-1252"),
        (lambda text: text, "utf-8-sig"),
        (lambda text: text, "utf-16"),
        (
            lambda text: text.replace("L(40) R", "l (40), r").replace(".EB", ".eb").replace("EBT", "ebt"),
            "utf-8",
        ),
        (lambda text: text.replace("metres", "Meters").replace("pretimed", "Pretimed"), "utf-8"),
    ],
)
def test_a_file_as_people_type_it_reads_the_same(tmp_path, change, encoding):
    clean = model(saved(tmp_path, PROJECT)).network.corridor
    (tmp_path / "other").mkdir()
    assert model(saved(tmp_path / "other", change(PROJECT), encoding)).network.corridor == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('lanes = "T TR"', 'lanse = "T TR"', "line 14: 'lanse' is not a key here; did you mean 'lanes'"),
        ('lanes = "T TR"', "cycle = 90", "line 14: 'cycle' is not a key here; it belongs under another"),
        ("{ T = 2 }", "2", "line 15: protected must be keys with values, in braces"),
        ("yellow = 3.5", 'yellow = "3.5 s"', "line 29: yellow must be a number with no unit, not '3.5 s'"),
        ('"T TR"', '"TR T"', "line 14: the lanes 'TR T' cross"),
        ('"T TR"', '"T X"', "line 14: lanes are like"),
        ('"T TR"', f'"{"T " * 13}"', "line 14: EB has 13 lanes, and the most is 12"),
        ("L(40)", "L(400000)", "line 9: a bay's length must be over 0 and at most 100,000, not 400000"),
        ("L(40)", "L(0)", "line 9: a bay's length must be over 0"),
        ("red = 2", 'red = 2\nrings = ["2 | 4 100", "6"]', "line 31: rings has a phase over 32"),
        ("{ T = 2 }", "{ T = 33 }", "line 15: T must be at most 32, not 33"),
        ("{ T = 2 }", "{ L = 2 }", "line 15: protected names the turn L"),
        ("{ T = 2 }", "{ T = 3 }", "EBT has phase 3, which has no timing"),
        ("cycle = 60.5", "cycle = 60", "line 27: the splits add up to 60.5 s, and the cycle is 60 s"),
        ("yellow = 3.5", "yellow = [3.5, 4]", "line 29: yellow needs one value, or one for each of the 3"),
        ("min_green = 7", "min_green = 25", "line 27: the split of phase 4 is shorter.*at least 30.5 s"),
        ("red = 2", "", "red needs one value, or one for each of the 3 phases, and it is missing"),
        ("NBL = 100", "NBT = 100", "line 23: volumes names NBT, which no lane has"),
        ("NBL = 100", "NBL = -1", "line 23: NBL must be at least 0, not -1"),
        ('units = "metres"', "", "needs 'units'"),
        ('name = "Tee"', 'name = "Tee"\ncounts = "none.csv"', "line 6: cannot read .*none.csv"),
        ('"Tee"', "Tee", 'not valid TOML.*line 5.*"text" in quotes'),
        ('"Tee"', '"Tee"\ncounts = "C:\\Users\\a.csv"', "not valid TOML.*line 6.*write a path with /"),
        ("{ T = 2 }", "{\nT = 2 }", "not valid TOML.*line 15.*must be on one line"),
        ("red = 2", "red = 2\n[junction.EB]", "not valid TOML.*line 31.*each junction must start with"),
    ],
)
def test_a_fault_is_named_with_its_line(tmp_path, old, new, cause):
    with pytest.raises(InputError, match=f"own.toml.*{cause}"):
        model(saved(tmp_path, PROJECT.replace(old, new)))


@pytest.mark.parametrize(
    ("keys", "period", "cause"),
    [
        ("", "[junction.period.PM]", "2 sites; choose with `site`: 'A', 'B'"),
        ('site = "A"', '[junction.period.PM]\nstart = "09:00"', "choose `start` from 16:00"),
        (
            'site = "A"',
            "[junction.period.Midday]",
            "the period Midday needs the time at which its hour starts",
        ),
    ],
)
def test_a_fault_in_the_counts_names_the_key_that_mends_it(tmp_path, keys, period, cause):
    rows = [f"16:{minute:02},{site},0,9,0" for site in "AB" for minute in range(0, 60, 15)]
    (tmp_path / "counts.csv").write_text("\n".join(["TIME,INTID,EBL,EBT,EBR", *rows]))
    junction = f'name = "A"\ncounts = "counts.csv"\n{keys}\nEB = {{ speed = 30, lanes = "T" }}'
    with pytest.raises(InputError, match=cause):
        model(saved(tmp_path, f'units = "feet"\n[[junction]]\n{junction}\n{period}'))


def test_findings_that_change_the_simulation_are_told_before_any_result(tmp_path, caplog):
    walks = "walk = 7\npedestrian_clearance = [0, 31, 0]"
    model(saved(tmp_path, PROJECT.replace("{ L = 4 }", "{ L = 6 }") + walks))
    assert (
        "EBT and NBL cross and are protected together, in phases 2 and 6, so one of them yields"
        in caplog.text
    )
    assert "take 38 s, so a pedestrian can hold up the phases after it" in caplog.text


def test_a_lock_and_a_flashing_yellow_are_written_as_they_were_read(tmp_path):
    text = PROJECT.replace('"LT"', '"LT"\nflashing_yellow = true') + "locked = true"
    written = project_text([model(saved(tmp_path, text)).network.corridor])
    (tmp_path / "other").mkdir()
    corridor = model(saved(tmp_path / "other", written)).network.corridor
    flashing = [bound for bound, each in corridor.nodes["Tee"].approaches.items() if each.flashing_yellow]
    assert (flashing, corridor.controllers[0].locked) == (["WB"], True)


def test_a_lane_with_every_turn_is_one_lane_and_a_measured_flow_is_kept(tmp_path):
    text = PROJECT.replace('"L(40) R"', '"LR"').replace('"T TR"', '"T TR"\nsaturation_flow = 1600')
    groups = {(each.bound, each.turns): each for each in analysis(saved(tmp_path, text)).groups}
    assert list(groups) == [("NB", "LR"), ("EB", "T"), ("EB", "TR"), ("WB", "LT")]
    assert groups["EB", "T"].saturation_flow == pytest.approx(1600)
    assert groups["NB", "LR"].v_c == pytest.approx((100 * 1.05 + 80 * 1.18) / (1900 * 19.5 / 60.5), rel=0.05)


def test_a_project_from_counts_marks_its_guesses_and_means_the_same(cli, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "job").mkdir()
    shutil.copy(examples / "corridor/market.csv", tmp_path)
    assert cli("project --counts market.csv --lanes 1 2 --out job/own.toml").status == 0
    text = Path("job/own.toml").read_text("utf-8")
    assert 'lanes = "L TR"  # a guess' in text
    for period in ("AM", "PM"):
        assert delay("fixed-time", project="job/own.toml", period=period) == delay(
            "fixed-time", counts="market.csv", lanes=(1, 2), period=period
        )
    with pytest.raises(InputError, match="no `existing`"):
        delay(project="job/own.toml")
    assert "exists" in cli("project --counts market.csv --out job/own.toml").err


def test_a_project_from_synchro_means_the_same(cli, tmp_path):
    source = DATA / "utdf/two-signals.csv"
    assert cli("project --utdf", source, "--out", tmp_path / "own.toml").status == 0
    assert delay(project=tmp_path / "own.toml") == pytest.approx(delay(utdf=source), rel=0.01)


def test_volumes_in_quarters_give_the_peak_hour_factor_unless_it_is_stated(tmp_path):
    text = PROJECT.replace("EBT = 600", "EBT = [100, 300, 100, 100]")
    for stated, factor in ("", 1250 / (650 + 4 * 300)), ("peak_hour_factor = 1", 1):
        (node,) = model(saved(tmp_path, text + stated)).network.corridor.nodes.values()
        assert node.approaches["EB"].turnings["T"].peak_hour_factor == pytest.approx(factor, abs=0.001)


def test_guessed_phases_are_the_same_in_every_period(tmp_path):
    lanes = "".join(f'[junction.{bound}]\nspeed = 30\nlanes = "L T"\n' for bound in ("NB", "SB", "EB", "WB"))
    periods = "".join(
        f"[junction.period.{name}]\nvolumes = {{ NBL = {lefts}, SBT = 300, EBT = 200 }}\n"
        for name, lefts in (("AM", 20), ("PM", 300))
    )
    path = saved(tmp_path, f'units = "feet"\n[[junction]]\nname = "X"\n{lanes}{periods}')
    for period in "AM", "PM":
        (node,) = model(path, period=period, control="webster").network.corridor.nodes.values()
        assert node.approaches["NB"].turnings["L"].protected == (5,)


def test_counted_u_turns_share_the_left_lane(tmp_path):
    rows = (f"07:{minute:02},25,20,150,12,5,100,3" for minute in range(0, 60, 15))
    (tmp_path / "tee.csv").write_text("\n".join(["Time,NBL,NBR,EBT,EBR,WBL,WBT,NBU", *rows]))
    text = "\n".join('counts = "tee.csv"' if "volumes" in line else line for line in PROJECT.splitlines())
    (node,) = model(saved(tmp_path, text)).network.corridor.nodes.values()
    northbound = node.approaches["NB"]
    assert (northbound.lanes[0].turns, northbound.turnings["U"].volume) == (("U", "L"), 12)


def test_a_new_plan_leaves_time_to_cross_where_the_timing_has_no_walk(tmp_path):
    text = PROJECT.replace('lanes = "T TR"', 'lanes = "T TR"\ncrossing = 12') + "pedestrians = { W = 30 }"
    built = model(saved(tmp_path, text))
    side_street = retimable(built.designs[0], STREET.configure({})).greens[1]
    assert side_street.least == 7 + math.ceil(12 / WALKING_SPEED)


def test_a_new_plan_leaves_time_for_a_crossing_of_which_only_the_phase_is_stated(tmp_path):
    built = model(saved(tmp_path, PROJECT.replace('lanes = "T TR"', 'lanes = "T TR"\nwalk_phase = 4')))
    side_street = retimable(built.designs[0], STREET.configure({})).greens[1]
    assert side_street.least == 7 + math.ceil(3 * 12 * FOOT / WALKING_SPEED)


@pytest.mark.parametrize("direction", ["east", "north"])
def test_a_direction_that_joins_the_junctions_by_their_side_streets_is_doubted(
    cli, examples, tmp_path, direction
):
    project = shutil.copytree(examples / "corridor", tmp_path / "corridor") / "elm.toml"
    project.write_text(project.read_text("utf-8").replace('"east"', f'"{direction}"', 1), "utf-8")
    result = cli("audit --project", project)
    assert ("joined by their side streets" in result.out + result.err) == (direction == "north")


def two_junctions(direction, side_traffic, more=""):
    """Drivers who turn in at West pass East, if that is east of it."""
    text = f'units = "metres"\ndirection = "{direction}"\n'
    for name, at, keys, volumes in (
        ("West", 0, "", f"EBT = 400, WBT = 400, NBR = {side_traffic}"),
        ("East", 300, more, f"EBT = {400 + side_traffic}, WBT = 400, NBR = {side_traffic}"),
    ):
        text += f"""[[junction]]
name = "{name}"
at = {at}
EB = {{ speed = 50, lanes = "T"{keys} }}
WB = {{ speed = 50, lanes = "T" }}
NB = {{ speed = 50, lanes = "R" }}
period.AM.volumes = {{ {volumes} }}
"""
    return text


def test_a_reversed_direction_is_doubted_where_the_counts_show_it(tmp_path):
    def doubts(*keys):
        return model(saved(tmp_path, two_junctions(*keys)), control="fixed-time").network.notes["doubt"]

    assert doubts("east", 200) == doubts("west", 10) == []
    assert doubts("west", 200) == [  # East sends 800 eastwards and West counts 400. Westwards, 400 balance
        'the direction is "west", which puts East west of West, but neighbouring junctions\' counts '
        "then differ by 33%, and by only 0% in the reverse order"
    ]


@pytest.mark.parametrize("direction", ["east", "west"])
@pytest.mark.parametrize("has_coordinates", [False, True])
def test_a_neighbour_that_lies_ahead_of_its_traffic_is_doubted(cli, tmp_path, direction, has_coordinates):
    text = two_junctions(direction, 10, ', neighbour = "West"')
    if has_coordinates:
        text = text.replace("at = 300", f"at = [{300 if direction == 'east' else -300}, 40]")
    result = cli("audit --project", saved(tmp_path, text))
    assert result.status == 0
    assert ("so the order may be reversed" in result.err) == (direction == "west")


def test_a_project_in_feet_describes_the_same_junction_as_one_in_metres(cli, examples, tmp_path):
    lanes = {}
    for units in "feet", "metres":
        path = tmp_path / f"{units}.toml"
        assert (
            cli(f"project --units {units} --counts", examples / "main-and-first.csv", "--out", path).status
            == 0
        )
        assert f'units = "{units}"' in path.read_text("utf-8")
        lanes[units] = model_of(STREET.configure({"project": path})).tables.roads.lanes["length"]
    assert lanes["feet"] == pytest.approx(lanes["metres"], abs=0.1)
