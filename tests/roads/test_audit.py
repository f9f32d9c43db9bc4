"""The audit: each kind of finding in a scene that can be worked out by hand, and the command."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import tomlkit

from clearway.formats.generated.kinds import KINDS
from clearway.formats.loading import read_network
from clearway.roads.audit import audit, new_findings, own_programs
from clearway.roads.network.lights import Step
from clearway.roads.network.programs import StepProgram
from clearway.street import StreetConfig
from clearway.street.model import model_of

DATA = Path(__file__).parents[1] / "data"
CASES = DATA / "study-cases"
NEMA = {"EB": (2, 5), "WB": (6, 1), "NB": (8, 3), "SB": (4, 7)}  # the through phase, and the left's
LAGGING, LEAD_LAG = ["2 1 | 3 4", "6 5 | 7 8"], ["1 2 | 3 4", "6 5 | 7 8"]
SPLITS = [15, 35, 15, 35] * 2


def junction(name="A", at=0, approach=None, **timing):
    """Protected-permissive lefts that lead, at 30 mph, in a pretimed cycle of 100 s."""
    approaches = {
        bound: {"speed": 30, "lanes": "L T TR", "protected": {"L": left, "T": own}, "permitted": {"L": own}}
        for bound, (own, left) in NEMA.items()
    }
    for bound, keys in (approach or {}).items():
        approaches[bound] |= keys
    times = {"phases": list(range(1, 9)), "split": SPLITS, "min_green": 5, "yellow": 4, "red": 1}
    return {"name": name, "at": at, **approaches, "period": {"PM": times | {"control": "pretimed"} | timing}}


@pytest.fixture
def network_of(tmp_path):
    def read(*junctions):
        (tmp_path / "own.toml").write_text(tomlkit.dumps({"units": "feet", "junction": list(junctions)}))
        return read_network(StreetConfig(project=tmp_path / "own.toml"), with_traffic=False)

    return read


def found(network, programs=None):
    return [(each.kind, each.subject) for each in audit(network, programs or own_programs(network))]


def traps(*lefts):
    return [("yellow-trap", name) for name in lefts]


@pytest.mark.parametrize("times", [{}, {"walk": 7, "pedestrian_clearance": 8}, {"pedestrians": {"S": 50}}])
def test_a_stated_crossing_must_fit_its_split_whatever_the_count_and_the_times(network_of, times):
    def findings(feet):  # the crossing of the south leg is walked in phase 2, which has 35 s
        return found(network_of(junction(approach={"NB": {"crossing": feet}}, **times)))

    assert (findings(133), findings(90)) == ([("short-walk", "phase 2")], [])


def test_a_walk_across_protected_traffic_is_found_with_no_count(network_of):
    network = network_of(junction(approach={"NB": {"walk_phase": 8}}))
    assert found(network) == [("conflict", "NBT and a walk"), ("conflict", "SBT and a walk")]


@pytest.mark.parametrize(
    ("timing", "trapped"),
    [
        ({}, []),
        ({"control": "actuated"}, []),
        ({"control": "coordinated"}, []),
        ({"rings": LAGGING}, []),
        ({"rings": LAGGING, "split": [17, 33, *SPLITS[2:]]}, ["EBL"]),
        ({"rings": LAGGING, "split": [16, 34, *SPLITS[2:]]}, []),
        ({"rings": LAGGING, "red": [1, 1, 1, 1, 1, 2.5, 1, 1]}, ["WBL"]),
        ({"rings": LAGGING, "control": "actuated", "recall": "min"}, ["EBL", "WBL"]),
        ({"rings": LAGGING, "control": "actuated", "recall": "max"}, []),
        ({"rings": LAGGING, "control": "coordinated", "recall": "min"}, []),
        ({"rings": LAGGING, "control": "coordinated", "recall": ["min"] * 4 + ["none"] * 4}, ["EBL"]),
        ({"rings": LEAD_LAG}, ["WBL"]),
        ({"red": [1, 2, 1, 1, 1, 1, 1, 1]}, []),
        ({"red": [1, 2.5, 1, 1, 1, 1, 1, 1]}, ["EBL"]),
    ],
)
def test_a_trap_is_an_opposing_green_that_can_outlast_a_permissive_left_by_over_a_second(
    network_of, timing, trapped
):
    assert found(network_of(junction(**timing))) == traps(*trapped)


def test_a_walk_that_holds_one_of_two_greens_traps_the_other_left(network_of):
    walks = {"walk": [0, 7, *[0] * 6], "pedestrian_clearance": [0, 27, *[0] * 6], "pedestrians": {"S": 10}}
    assert found(network_of(junction(rings=LAGGING, **walks))) == traps("WBL")


@pytest.mark.parametrize("keys", [{"flashing_yellow": True}, {"permitted": {}}])
def test_a_flashing_yellow_or_a_protected_left_cannot_be_trapped(network_of, keys):
    assert found(network_of(junction(rings=LEAD_LAG, approach={"WB": keys}))) == []


def test_a_flashing_yellow_follows_the_opposing_through_phase(network_of):
    network = network_of(junction(approach={"WB": {"flashing_yellow": True}}))
    (signal,) = network.signals
    head = signal.movements.index(network.turnings["A", "WBL"][0])
    shown = {phase.number: phase.lights[head] for phase in signal.program.phases}
    assert (shown[1], shown[2], shown[6]) == ("G", "g", "r")


def test_an_overlap_that_carries_only_the_through_traffic_is_a_trap(network_of):
    overlap = {"WB": {"protected": {"L": 1, "T": [6, 9]}}}
    times = {"rings": ["1 2 | | 3 4", "5 6 | 9 | 7 8"], "phases": list(range(1, 10)), "split": [*SPLITS, 10]}
    assert found(network_of(junction(approach=overlap, **times))) == traps("EBL")


@pytest.mark.parametrize(("recall", "trapped"), [("none", ["EBL", "WBL"]), ("min", [])])
def test_rings_that_back_up_trap_a_leading_left_unless_the_other_street_is_on_recall(
    network_of, recall, trapped
):
    network = network_of(junction(control="actuated", recall=["none", "min", "none", recall] + ["none"] * 4))
    assert found(network, [replace(network.signals[0].program, backs_up=True)]) == traps(*trapped)


def test_a_program_of_steps_is_read_step_by_step(network_of):
    network = network_of(junction())

    def steps(*shown):
        names = [
            name
            for path in network.signals[0].movements
            for (_, name), own in network.turnings.items()
            if path in own
        ]
        lights = ("".join(letters.get(name, "r") for name in names) for letters, _ in shown)
        return [
            StepProgram(tuple(Step(each, seconds) for each, (_, seconds) in zip(lights, shown, strict=True)))
        ]

    both, cross = ({"EBL": "g", "WBT": "G"}, 20), [({"NBT": "G"}, 20), ({"NBT": "y"}, 4)]
    assert found(network, steps(both, ({"EBL": "y", "WBT": "y"}, 4), *cross)) == []
    assert found(network, steps(both, ({"EBL": "y", "WBT": "G"}, 4), ({"WBT": "y"}, 4), *cross)) == traps(
        "EBL"
    )
    assert found(network, steps(both, ({"EBL": "y", "WBT": "y"}, 3), *cross)) == [("short-yellow", "WBT")]
    assert found(network, steps(({"WBT": "G"}, 20), *cross)) == [("short-yellow", "WBT")]
    crossed = steps(({"WBT": "G", "NBT": "G"}, 20), ({"WBT": "y", "NBT": "y"}, 4), ({}, 2))
    assert found(network, crossed) == [("conflict", "NBT and WBT")]


@pytest.mark.parametrize(
    ("approach", "subject"),
    [
        ({"EB": {"protected": {"L": 2, "T": 2}, "permitted": {}}}, "EBL and WBT"),
        ({"NB": {"protected": {"L": 3, "T": 2}}}, "NBT and WBT"),
        ({"NB": {"protected": {"L": 2, "T": 8}}}, "EBL and NBL"),
        ({"EB": {"walk_phase": 2}}, "EBT and a walk"),
    ],
)
def test_protected_greens_that_cross_are_a_conflict(network_of, approach, subject):
    assert ("conflict", subject) in found(network_of(junction(approach=approach, pedestrians={"W": 5})))


@pytest.mark.parametrize(
    ("speed", "grade", "yellow", "short"),
    [
        (35, 0, 3.6, []),  # 1 + 42 mph / 20 ft/s² is 4.08 s
        (35, 0, 3.5, ["phase 2"]),
        (35, 4, 3.3, []),  # 3.73 s
        (35, -4, 4, ["phase 2"]),  # 4.54 s
        (45, 0, 3.5, ["phase 2"]),  # its left needs 3.93 s
        (45, 0, 3.4, ["phase 2", "phase 5"]),
        (15, 0, 3, []),
        (15, 0, 2.9, ["phase 2", "phase 5"]),
    ],
)
def test_a_yellow_is_judged_by_the_speed_the_turn_and_the_grade(network_of, speed, grade, yellow, short):
    times = {"yellow": [4, yellow, 4, 4, yellow, 4, 4, 4], "red": [1, 5 - yellow, 1, 1, 5 - yellow, 1, 1, 1]}
    network = network_of(junction(approach={"EB": {"speed": speed, "grade": grade}}, **times))
    assert found(network) == [("short-yellow", each) for each in short]


def test_no_yellow_at_all_is_found_in_a_synchro_file(tmp_path):
    text = (DATA / "utdf/two-signals.csv").read_text()
    row = re.search(r"^Yellow,[^,]*,(.*)$", text, re.MULTILINE)
    none = re.sub(r"[\d.]+", "0", row[1])
    (tmp_path / "own.csv").write_text(text[: row.start(1)] + none + text[row.end(1) :])
    network = read_network(StreetConfig(utdf=tmp_path / "own.csv"))
    assert any("has a yellow of 0 s" in each.message for each in audit(network, own_programs(network)))


def test_a_cycle_too_short_to_be_real_is_doubted(network_of):
    times = {"phases": [2, 4, 6, 8], "split": 2, "min_green": 1, "yellow": 1, "red": 0}
    lefts = {bound: {"protected": {"T": own}} for bound, (own, _) in NEMA.items()}
    assert network_of(junction(approach=lefts, **times)).notes["doubt"] == [
        "signal A has a cycle of 4 s, and no real one is under 16 s"
    ]


@pytest.mark.parametrize(("clearance", "short"), [(28, []), (28.5, [("short-walk", "phase 4")])])
def test_a_walk_must_fit_its_split_though_nobody_was_counted(network_of, clearance, short):
    walks = {"walk": [0, 0, 0, 7, 0, 0, 0, 0], "pedestrian_clearance": [0, 0, 0, clearance, 0, 0, 0, 0]}
    assert found(network_of(junction(**walks))) == short


@pytest.mark.parametrize(("feet", "short"), [(120, []), (125, [("short-walk", "phase 4")])])
def test_pedestrians_with_no_walk_times_must_be_able_to_cross(network_of, feet, short):
    assert found(network_of(junction(approach={"EB": {"crossing": feet}}, pedestrians={"W": 5}))) == short


def test_a_walk_in_a_program_of_steps_must_leave_time_to_cross():
    network = read_network(StreetConfig(grid="1x1", pedestrians=10, cycle=60))
    program = network.signals[0].program
    without_clearance = [step for step in program.steps if "y" not in step.lights[12:]]
    brief = [replace(step, duration=min(step.duration, 4)) for step in without_clearance]
    assert [kind for kind, _ in found(network, [StepProgram(tuple(brief))])] == ["short-walk"] * 4


@pytest.mark.parametrize(
    ("times", "control", "drifts"),
    [
        (1, "pretimed", False),
        (2, "coordinated", False),
        (3, "pretimed", True),
        (0.9, "coordinated", True),
        (0.9, "actuated", False),
    ],
)
def test_neighbours_that_keep_a_cycle_must_have_the_same_or_double(network_of, times, control, drifts):
    other = junction("B", 1000, control=control, split=[each * times for each in SPLITS])
    assert found(network_of(junction(), other)) == [("out-of-step", "B")] * drifts


def test_a_finding_is_inherited_even_if_its_figures_change(network_of):
    before, after = (
        network_of(junction(yellow=yellow, rings=rings)) for yellow, rings in ((2, LAGGING), (2.5, LEAD_LAG))
    )
    findings = new_findings(audit(after, own_programs(after)), audit(before, own_programs(before)))
    assert [(each.kind, each.subject) for each in findings] == traps("WBL")


@pytest.mark.parametrize("speed", [10, 50, 90, 120])
def test_grids_and_counts_have_no_finding_at_any_speed(speed):
    for source in {"grid": "2x2"}, {"counts": CASES / "heavy-lefts.csv"}:
        assert found(read_network(StreetConfig(speed=speed, pedestrians=20, cycle=40, **source), False)) == []


@pytest.mark.parametrize("scenario", KINDS)
def test_a_generated_network_has_no_finding(scenario):
    for seed in range(3):
        config = StreetConfig(scenario=scenario, network_seed=seed, pedestrians=20 * seed)
        assert found(read_network(config, with_traffic=False)) == []


def untimed(name, at, **keys):
    approaches = {bound: {"speed": 30, "lanes": "L T TR"} | keys for bound in NEMA}
    return {"name": name, "at": at, **approaches}


@pytest.mark.parametrize(
    "keys", [{"speed": 130, "grade": -30}, {"speed": 70, "grade": -8}, {"crossing": 160}]
)
def test_a_guessed_corridor_has_no_finding(network_of, keys):
    network = network_of(untimed("A", 0), untimed("B", 1000, **keys))
    assert found(network) == []
    walks = {phase.pedestrian_green for phase in network.signals[1].program.phases}
    assert walks == ({7 + 46} if "crossing" in keys else {0})


@pytest.mark.parametrize(("crossing", "cycle"), [(60, 100), (160, 200)])
def test_a_guess_keeps_in_step_with_a_neighbour_that_is_timed(network_of, crossing, cycle):
    network = network_of(junction(), untimed("B", 1000, crossing=crossing))
    assert network.signals[1].program.cycle == cycle


@pytest.mark.parametrize(
    "case", ["nema", "leading-green", "split-green", "placeholder-yellow", "push-button"]
)
def test_websters_plan_for_a_sumo_program_has_no_new_finding(case):
    model = model_of(StreetConfig(sumo=DATA / f"sumo-cases/{case}.sumocfg", control="webster"))
    inherited = audit(model.network, own_programs(model.network))
    assert new_findings(audit(model.network, model.signals.programs), inherited) == []


def test_the_command_lists_each_finding_and_exits_with_1(cli):
    result = cli("audit --json --project", CASES / "yellow-trap.toml")
    assert result.status == 1
    assert json.loads(result.out)["findings"][1] == {
        "junction": "J",
        "period": "AM",
        "kind": "yellow-trap",
        "message": "At junction J, the permissive green of EBL can end while WBT keeps its green in phase 8 "
        "for up to 9 s, as phase 4 makes way for phase 3.",
    }
    lines = cli("audit --project", CASES / "short-yellow.toml").out.splitlines()
    assert lines[0] == (
        "AM, short-yellow: At junction A, phase 2 has a yellow of 1 s, "
        "and EBT needs 6.1 s for a limit of 100 km/h."
    )
    assert lines[-1] == "4 findings at 1 signal."


def test_the_command_covers_every_period(cli, examples, tmp_path):
    assert cli("audit --project", examples / "corridor/elm.toml")[:2] == (0, "No findings at 4 signals.\n")
    shutil.copytree(examples / "corridor", tmp_path, dirs_exist_ok=True)
    text = (tmp_path / "elm.toml").read_text()
    (tmp_path / "elm.toml").write_text(text.replace("speed = 35", "speed = 55", 1))
    for period, covered in ("", {"AM", "PM"}), ("--period AM", {"AM"}):
        rows = json.loads(cli(f"audit --json {period} --project", tmp_path / "elm.toml").out)["findings"]
        assert {row["period"] for row in rows} == covered


def test_the_command_says_when_it_audits_a_guess(cli):
    result = cli("audit --counts", CASES / "heavy-lefts.csv")
    assert (result.status, "audited its own guess" in result.out) == (0, True)


def test_an_audit_with_no_file_says_that_its_streets_are_made_up(cli):
    assert "made-up grid" in cli("audit").err
    assert "made-up grid" not in cli("audit --grid 2x2").err
