"""A project's alternatives and observations: what they mean, what is refused, and how they are written."""

import base64
import pickle
import shutil
import tomllib
from dataclasses import asdict, replace

import pytest

import clearway
from clearway import InputError
from clearway.formats.loading import read_network
from clearway.formats.project.faults import line_of
from clearway.formats.project.reader import check_alternatives, periods_of
from clearway.formats.project.writer import project_text
from clearway.roads.network.brief import Observed
from clearway.roads.network.corridor import FOOT, stated_offset
from clearway.serve.study import jobs
from clearway.serve.study.requests import Draft, Upload
from clearway.street.config import StreetConfig

TIMES = "\N{MULTIPLICATION SIGN}"
LEFT = "junction.Second.EB.protected = { L = 5, T = 2 }"
FUTURES = f"""
[alternative."2035 with a turn lane"]
from = "2035"
retime = true
junction.First.EB.lanes = "L(200) T T R"
junction.First.added.PM = {{ EBL = 40 }}

[alternative.2035]
growth = 1.2

[alternative.2045]
from = "2035 with a turn lane"
growth = 1.1
junction.First.added.pm.ebl = 10

[alternative.left]
{LEFT}
"""
OTHERS = """
[alternative."both lefts"]
from = "left"
junction.Second.WB.protected = { L = 1, T = 6 }
junction.Second.WB.permitted = { L = 6 }
junction.Second.timing.offset = 5

[alternative."no left again"]
from = "both lefts"
junction.Second.EB.protected = { T = 2 }

[alternative.signs]
junction.Fourth.signal = false
junction.Fourth.NB.sign = "stop"
junction.Fourth.SB.sign = "stop"
junction.Market.at = 2000

[alternative.splits]
junction.First.EB.permitted = {}
junction.First.NB.turn_on_red = false
junction.Second.period.PM.split = [70, 50, 70, 50]

[alternative.ban]
from = "2035"
junction.Second.EB.lanes = "T TR"
junction.Second.period.AM.volumes.EBL = 0
junction.Second.period.PM = { volumes = { EBL = 0, EBT = 900 }, heavy = 8, pedestrians = { N = 90 } }

[alternative.recount]
from = "ban"
growth = 1.5
junction.Fourth.counts = "second.csv"
"""


@pytest.fixture
def elm(examples, tmp_path):
    """Writes the example corridor with more at its end, and with one thing in it replaced."""
    shutil.copytree(examples / "corridor", tmp_path, dirs_exist_ok=True)
    text = (tmp_path / "elm.toml").read_text("utf-8").split("[alternative")[0]

    def saved(more, old="", new=""):
        assert old in text
        (tmp_path / "own.toml").write_text(text.replace(old, new, 1) + more, "utf-8")
        return tmp_path / "own.toml"

    return saved


def read(path, alternative=None, period="PM", **settings):
    config = StreetConfig(project=path, alternative=alternative, period=period, **settings)
    return read_network(config, with_traffic=False).corridor


def turning(corridor, junction, movement):
    return corridor.nodes[junction].approaches[movement[:2]].turnings[movement[2:]]


def timing(corridor, junction):
    return next(each.timing for each in corridor.controllers if each.id == junction)


def splits(corridor, junction):
    return [
        [(phase.number, round(phase.split, 1)) for phase in ring] for ring in timing(corridor, junction).rings
    ]


def leaves(value, keys=()):
    if isinstance(value, dict | list | tuple):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(each, (*keys, key))
    else:
        yield keys, value


def assert_same_streets(one, other):
    """In all that is simulated, to the places that are written."""
    found, expected = (dict(leaves(asdict(replace(each, brief=None, notes=None)))) for each in (one, other))
    assert found == pytest.approx(expected, abs=0.001)


def test_alternatives_come_after_their_parents_and_say_what_they_change(elm):
    path = elm(FUTURES)
    assert read(path).brief.alternatives == read(path, "LEFT").brief.alternatives
    assert list(map(tuple, read(path).brief.alternatives)) == [
        ("2035", None, False, (f"volumes {TIMES} 1.2",)),
        ("2035 with a turn lane", "2035", True, ("First: EB lanes L(200) T T R", "First, PM: 40 more EBL")),
        (
            "2045",
            "2035 with a turn lane",
            True,
            (f"volumes {TIMES} 1.1, or {TIMES} 1.32 in all", "First, PM: 10 more EBL"),
        ),
        (
            "left",
            None,
            False,
            ("Second: EB protected L = 5, T = 2", "Second: phase 5 added for EBL, protected only"),
        ),
    ]


def test_alternatives_leave_the_project_itself_as_it_was(elm):
    plain = read(elm(""))
    assert_same_streets(read(elm(FUTURES + OTHERS)), plain)


def test_growth_compounds_and_spares_added_trips_and_pedestrians(elm):
    path = elm(FUTURES, "[junction.period.PM]", "[junction.period.PM]\nheavy = 10")
    now, later = read(path), read(path, "2045")
    counted, grown = turning(now, "First", "EBL"), turning(later, "First", "EBL")
    assert grown.volume == pytest.approx(1.32 * counted.volume + 50)
    assert sum(grown.bins) == pytest.approx(grown.volume)
    assert grown.peak_hour_factor == counted.peak_hour_factor
    assert grown.heavy_share * grown.volume == pytest.approx(0.132 * counted.volume, rel=0.001)
    assert turning(later, "Market", "NBT").volume == pytest.approx(
        1.32 * turning(now, "Market", "NBT").volume
    )
    assert later.nodes["First"].approaches["NB"].pedestrians == 10
    morning = turning(read(path, "2045", "AM"), "First", "EBL").volume
    assert morning == pytest.approx(1.32 * turning(read(path, None, "AM"), "First", "EBL").volume)


def test_traffic_that_an_alternative_states_grows_only_in_later_ones(elm):
    path = elm(FUTURES + OTHERS)
    now, ban, recount = (read(path, name) for name in (None, "ban", "recount"))
    assert "L" not in ban.nodes["Second"].approaches["EB"].turnings
    assert [turning(each, "Second", "EBT").volume for each in (ban, recount)] == pytest.approx([900, 1350])
    assert turning(ban, "Second", "WBT").volume == pytest.approx(1.2 * turning(now, "Second", "WBT").volume)
    assert turning(recount, "Fourth", "WBT").volume == pytest.approx(turning(now, "Second", "WBT").volume)


def test_a_new_count_replaces_the_volumes_that_an_alternative_inherits(elm):
    more = '[alternative.a]\njunction.First.counts = "second.csv"'
    path = elm(more, "[junction.period.PM]", "[junction.period.PM]\nvolumes = { EBT = 5 }")
    assert turning(read(path), "First", "EBT").volume == 5
    assert turning(read(path, "a"), "First", "EBT").volume == turning(read(path), "Second", "EBT").volume


def test_the_busiest_period_is_that_of_the_project_itself(elm):
    path = elm("[alternative.school]\njunction.Market.added.AM = { NBT = 2000, SBT = 2000 }")
    assert read(path, "school", None).period == read(path, None, None).period == "PM"


def test_a_timing_for_all_periods_wins_over_what_is_inherited_for_one(elm):
    path = elm("[alternative.a]\njunction.Second.period.am.offset = 7\njunction.Second.timing.offset = 30")
    offsets = [stated_offset(timing(read(path, "a", each), "Second"), "first green") for each in ("AM", "PM")]
    assert offsets == [7, 30]


@pytest.mark.parametrize(
    ("rings", "second_ring"),
    [
        ("", [(5, 20), (6, 60), (8, 40)]),
        ('rings = ["2 | 4", "6 | 8"]', [(5, 20), (6, 60), (8, 40)]),
        ('rings = ["2 | 4", "6 5 | 8"]', [(6, 60), (5, 20), (8, 40)]),
    ],
)
def test_a_protected_left_gets_its_phase_from_the_opposing_through(elm, rings, second_ring):
    path = elm(FUTURES, "phases = [2, 4, 6, 8]", f"phases = [2, 4, 6, 8]\n{rings}")
    corridor = read(path, "left")
    assert splits(corridor, "Second") == [[(2, 80), (4, 40)], second_ring]
    assert stated_offset(timing(corridor, "Second"), "first green") == 45
    (new,) = (each for each in timing(corridor, "Second").phases if each.number == 5)
    assert (new.min_green, new.yellow, new.red_clearance, new.walk, new.recall) == (7, 3.6, 1.4, 0, "none")
    left, right = turning(corridor, "Second", "EBL"), turning(corridor, "Second", "EBR")
    assert (left.protected, left.permitted, right.protected) == ((5,), (), (2,))
    assert any(
        "phase 5 is added for EBL, which is protected only" in each for each in corridor.notes["assumption"]
    )


def test_a_leading_left_adds_no_finding(elm):
    path = elm(FUTURES + OTHERS)
    for name in "left", "both lefts":
        assert (
            clearway.audit(project=path, alternative=name).findings == clearway.audit(project=path).findings
        )


def test_a_new_phase_leaves_pedestrians_their_time(elm):
    more = "[alternative.a]\njunction.Second.NB.protected = { L = 3, T = 8 }\n"
    lanes = 'junction.Second.NB.lanes = "L(100) TR"\njunction.Second.timing.pedestrian_clearance = 15\n'
    assert splits(read(elm(more + lanes), "a"), "Second")[0] == [(2, 80), (3, 12.5), (4, 27.5)]
    with pytest.raises(InputError, match=r"it needs 12\.5 s, and phase 4 can spare 10\.5 s"):
        read(elm(more), "a")
    untimed = (
        "junction.Second.timing = { walk = 0, pedestrian_clearance = 0 }\njunction.Second.EB.crossing = 70"
    )
    with pytest.raises(InputError, match=r"phase 4 can spare 7\.5 s"):  # 40 - 5.5, less a walk of 7 and 20
        read(elm(more + untimed), "a")
    only_its_phase = untimed.replace("crossing = 70", "walk_phase = 4")
    nobody = "{ N = 0, S = 0, E = 0, W = 0 }"
    unused = "".join(f"junction.Second.period.{each}.pedestrians = {nobody}\n" for each in ("AM", "PM"))
    with pytest.raises(InputError, match=r"phase 4 can spare \d\.5 s"):  # as wide as the street's five lanes
        read(elm(more + unused + only_its_phase), "a")


def test_a_new_phase_leaves_time_for_a_crossing_that_is_longer_than_its_stated_clearance(elm):
    more = """[alternative.a]
junction.Second.NB = { lanes = "L(100) TR", protected = { L = 3, T = 8 } }
junction.Second.timing.pedestrian_clearance = 15
junction.Second.EB.crossing = 90
"""
    with pytest.raises(InputError, match=r"phase 4 can spare 1\.5 s"):  # 40 - 5.5, less a walk of 7 and 26
        read(elm(more), "a")


def test_a_new_phase_has_time_for_a_crossing_of_its_own(elm):
    more = f"[alternative.a]\n{LEFT}\njunction.Second.SB = {{ crossing = 56, walk_phase = 5 }}\n"
    assert splits(read(elm(more), "a"), "Second")[1][:2] == [(5, 28), (6, 52)]  # a walk of 7, 16 and 5


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("junction.Frist.EB.speed = 30", "unknown junction 'Frist'; choose from First, Second"),
        ("junction.First.added.MD = { EBL = 4 }", "unknown period 'MD'; choose from AM, PM"),
        ("junction.First.period.MD.offset = 4", "unknown period 'MD'"),
        ("junction.First.added.PM = { EBX = 4 }", "added names EBX, which no lane has"),
        ("junction.First.added.PM = { EBL = -4 }", "EBL must be at least 0"),
        ("junction.First.added = { EBL = 4 }", "EBL must be keys with values"),
        ('from = "2036"', "unknown alternative '2036'"),
        ('from = "a"', "starts from itself: 'a' from 'a'"),
        ('from = "b"\n[alternative.b]\nfrom = "A"', "starts from itself: 'a' from 'b' from 'a'"),
        ("growth = 20", "growth must be at most 10"),
        ("grwoth = 2", "'grwoth' is not a key"),
        ("[alternative.Existing]", "means the project as it stands"),
        ("[alternative.A]", "differ only in case"),
        ("[alternative.1.5]\ngrowth = 1.5", r'needs quotes: \[alternative."1.5"\]'),
        ('junction.First.EB.lanse = "T"', "'lanse' is not a key"),
        ('junction.First.EB = "T"', "EB must be keys with values"),
        ('junction.First.eb.lanes = "TR T"', "cross each other"),
        ('junction.Second.EB.lanes = "T TR"', "EBL has traffic in AM, and these lanes have no place for it"),
        ('junction.First.EB.lanes = "T TR"', "protected names the turn L"),
        ('junction.First.name = "Last"', "cannot rename"),
        ("junction.First.period.PM.observed.greens = { 2 = 4 }", "not for an alternative"),
        ("junction.Second.period.PM.split = [80, 45, 80, 45]", "add up to 125 s, and the cycle is 120 s"),
        ("junction.Second.period.PM.cycle = 100", "add up to 120 s, and the cycle is 100 s"),
        ("junction.Second.timing.cycle = 110", "add up to 120 s, and the cycle is 110 s"),
        ("junction.Second.timing.min_green = 36", "the split of phase 4 is shorter"),
        ("junction.Second.timing.phases = [2, 4, 5, 6, 8]", "one for each of the 5 phases"),
        ("junction.Second.EB.protected.L = 5", "replaces the whole value, so it needs T = 2"),
        ("junction.Second.EB.protected = { L = 1, T = 2 }", "in one ring with the opposing phase 6"),
        ("junction.Second.NB.protected = { L = 3, T = 8 }", "no room for phase 3"),
        ("junction.Second.EB.protected = { T = 3 }", "has phase 3, which has no timing"),
        ("junction.Second.EB.permitted = { L = 3 }", "has phase 3, which has no timing"),
        ("junction.Second.at = 10", "under 20 m apart"),
        ('junction.Second.counts = "none.csv"', "cannot read"),
    ],
)
def test_a_mistake_is_found_at_once_with_its_line(elm, lines, cause):
    before = '[alternative.child]\nfrom = "a"\n[alternative.a]\nretime = true\n'
    before += "junction.Second.downtown = true\njunction.First.downtown = true\n"
    line = elm(before).read_text("utf-8").count("\n") + 1
    with pytest.raises(InputError, match=f"line {line}: .*{cause}"):
        check_alternatives(StreetConfig(project=elm(before + lines)))


def test_a_fault_is_put_where_it_first_arises(elm):
    more = '[alternative.b]\nfrom = "a"\n[alternative.a]\njunction.Second.timing.cycle = 100'
    last = elm(more).read_text("utf-8").count("\n") + 1
    with pytest.raises(InputError, match=f"line {last}: in the alternative 'a'"):
        read(elm(more), "b")
    with pytest.raises(InputError, match=r"line 32: the splits add up"):
        read(elm(more, "cycle = 120", "cycle = 121"), "b")
    assert read(elm(more)).period == "PM"


def test_a_restated_timing_gets_no_phase_added(elm):
    path = elm(f"[alternative.a]\n{LEFT}\njunction.Second.timing.phases = [2, 4, 6, 8]")
    with pytest.raises(InputError, match="EBL has phase 5, which has no timing"):
        read(path, "a")


def test_there_is_a_limit(elm):
    def many(count):
        return elm("".join(f"[alternative.a{k}]\n" for k in range(count)))

    assert len(read(many(16)).brief.alternatives) == 16
    with pytest.raises(InputError, match="may have 16 alternatives"):
        read(many(17))
    with pytest.raises(InputError, match="unknown alternative 'b'; choose from a0, a1"):
        read(many(2), "b")


def test_lines_are_found_among_dotted_keys_and_tables_out_of_order():
    text = """\
[[j]]
note = '''
[a.x]
'''  # [
[a.x]
p.q = [
  1, "]",
]
[[j]]
[a.y]
[j.sub]
k = 1
[a.x.p2]
"r.s" = { t = 1 }"""
    wanted = {("a", "x", "p", "q"): 6, ("j", 1, "sub", "k"): 12, ("a", "x", "p2", "r.s", "t"): 14}
    wanted |= {("a", "x", "none"): 5, ("j", 1, "none"): 9, ("a", "Y"): 10, ("none",): 1}
    assert {keys: line_of(text, keys) for keys in wanted} == wanted


SEEN = "observed = { greens = { 2 = 70 }, queues = { ebt = 180 }, travel_times = { EB = 25, WB = 95 } }"


def test_observations_are_in_metres_and_only_for_the_project_itself(elm):
    path = elm(FUTURES, "offset = 45", f"offset = 45\n{SEEN}")
    assert read(path).brief.observed == {
        "Second": Observed({2: 70}, {"EBT": 180 * FOOT}, {"EB": 25, "WB": 95})
    }
    assert read(path, None, "AM").brief.observed == read(path, "2035").brief.observed == {}


@pytest.mark.parametrize(
    ("seen", "cause"),
    [
        ("greens = { 3 = 20 }", "phase 3, which First does not have"),
        ("queues = { EB = 20 }", "queues names EB, which no lane has"),
        ("travel_times = { EB = 20 }", "no signal comes before First"),
        ("travel_times = { NB = 20 }", "no signal comes before First"),
        ("delays = { EBT = 20 }", "'delays' is not a key"),
    ],
)
def test_an_observation_must_be_of_something_that_is_there(elm, seen, cause):
    with pytest.raises(InputError, match=f"line 30: .*{cause}"):
        read(elm("", "cycle = 120", f"observed.{seen}\ncycle = 120"))


def test_an_observed_green_that_is_longer_than_the_cycle_is_doubted(elm):
    corridor = read(elm("", "cycle = 120", "observed.greens.2 = 130\ncycle = 120"))
    assert "130 s, which is longer than the cycle of 120 s" in corridor.notes["doubt"][0]


def rewritten(path, change=lambda corridor: corridor, **settings):
    periods = [change(read(path, period=each, **settings)) for each in ("AM", "PM")]
    (path.parent / "out").mkdir(exist_ok=True)
    (path.parent / "out/own.toml").write_text(project_text(periods), "utf-8")
    return path.parent / "out/own.toml"


@pytest.mark.parametrize(("units", "scale"), [("feet", 1), ("metres", 1.1)])
def test_every_alternative_means_the_same_once_written(elm, units, scale):
    path = elm(FUTURES + OTHERS, "offset = 45", f"offset = 45\n{SEEN}")
    path.write_text('firm = "Ash & Oak"\n' + path.read_text("utf-8"), "utf-8")
    written = rewritten(path, lambda each: replace(each, units=units), demand_scale=scale)
    before, after = read(path).brief, read(written).brief
    assert [each[:3] for each in after.alternatives] == [each[:3] for each in before.alternatives]
    assert after.firm == "Ash & Oak"
    assert after.observed["Second"].queues == pytest.approx(before.observed["Second"].queues)
    assert (after.observed["Second"].greens, after.observed["Second"].travel_times["WB"]) == ({2: 70}, 95)
    for name in (None, *(each.name for each in before.alternatives)):
        for period in "AM", "PM":
            original = replace(read(path, name, period, demand_scale=scale), units=units)
            assert_same_streets(read(written, name, period), original)


def test_a_new_plan_is_inherited_unless_an_alternative_changed_the_old_one(elm):
    def shifted(corridor):
        moved = [replace(each, timing=replace(each.timing, offset=3)) for each in corridor.controllers]
        return replace(corridor, controllers=moved)

    path = elm(FUTURES + OTHERS)
    written = rewritten(path, shifted)
    assert [each.timing.offset for each in read(written, "2045").controllers] == [3] * 4
    for name in "left", "both lefts", "splits":
        assert_same_streets(read(written, name), read(path, name))


def test_an_alternative_is_written_as_a_plain_project(elm):
    path = elm(FUTURES)
    written = rewritten(path, alternative="2045")
    assert read(written).brief.alternatives == ()
    assert_same_streets(read(written), read(path, "2045"))


def test_the_study_tab_keeps_alternatives_which_follow_its_edits(elm):
    tables = tomllib.loads(rewritten(elm(FUTURES)).read_text("utf-8"))
    assert tables["alternative"]["2035"] == {"growth": 1.2}
    tables["junction"][1]["period"]["PM"] |= {"split": [60, 40, 60, 40], "cycle": 100}
    saved = project_text(periods_of(tables))
    assert tomllib.loads(saved)["alternative"] == tables["alternative"]
    path = elm("")
    path.write_text(saved, "utf-8")
    assert splits(read(path, "left"), "Second")[1] == [(5, 15), (6, 45), (8, 40)]


def test_an_upload_keeps_its_alternatives_and_an_edit_that_breaks_one_is_told(elm, monkeypatch):
    folder = elm(FUTURES).parent
    paths = [folder / "own.toml", *folder.glob("*.csv")]
    files = [{"name": each.name, "content": base64.b64encode(each.read_bytes())} for each in paths]
    (folder / "job").mkdir()
    monkeypatch.chdir(folder / "job")
    project = jobs.read(Upload(files=files, units="metres"))["project"]
    assert project["alternative"]["2035 with a turn lane"]["junction"]["First"]["EB"] == {
        "lanes": "L(60.96) T T R"
    }
    project["junction"][1]["period"]["PM"]["min_green"] = [70, 7, 70, 7]
    fault = jobs.check(Draft(project=project))["fault"]
    assert fault["keys"] == ("alternative", "left", "junction", "Second", "EB", "protected")


def test_a_corridor_can_go_to_another_process_and_be_written_from_another_folder(elm, monkeypatch):
    path = elm(FUTURES)
    monkeypatch.chdir(path.parent)
    corridor = pickle.loads(pickle.dumps(read(path.name)))
    monkeypatch.chdir(path.parent.parent)
    assert "[alternative.2045]" in project_text([corridor])
