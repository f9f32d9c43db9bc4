"""The ring-and-barrier controller, in scenes that can be worked out by hand.

Each phase has a head of its own, with a detector, and changes with 3 s of yellow and 2 s of red.
"""

from dataclasses import replace
from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest

from clearway.roads.network import records
from clearway.roads.network.junction import Junction
from clearway.roads.network.lights import LETTERS, Head
from clearway.roads.network.phases import Phase
from clearway.roads.network.programs import RingProgram, Signal
from clearway.roads.network.roads import Crossing, Lane, Link, Movement
from clearway.roads.signals import state
from clearway.roads.signals.choices import Choices
from clearway.roads.signals.design import Design
from clearway.roads.signals.pretimed import pretimed
from clearway.roads.signals.run import open_signals, run_signals
from clearway.roads.signals.tables import SignalTableMaker
from clearway.street import StreetConfig

LEFT, OVERLAP, CROSSING = 0, 9, 10  # heads that are not a phase's own. The left crosses phase 6's traffic
ALWAYS = range(10**6)


def phase(number, also=(), **times):
    lights = "".join("G" if head in (number, *also) else "r" for head in range(CROSSING + 1))
    plain = Phase(number, lights, int(number in (3, 4, 7, 8)), 5, 20, 3, 2, dual_entry=number % 2 == 0)
    return replace(plain, **times)


def movement():
    link = Link("", 100)
    lane = Lane("", link, 14, [])
    return Movement(lane, lane, "through", 20, 14, [])


def run(rings, seconds, detected=None, button=(), **options):
    """Each head's letter in each second. `detected` has the seconds in which each phase's detector is on."""
    program, config = RingProgram(rings, **options), StreetConfig(control="existing")
    movements, crossing = [movement() for _ in range(CROSSING)], Crossing("", 10, [], [])
    movements[LEFT].turn, movements[LEFT].conflicts = "left", [movements[6]]
    heads = [*(Head([each]) for each in movements), Head(crossings=[crossing])]
    signal = Signal("", (0, 0), heads, movements, program, program)
    design = Design(signal, config)
    choices = Choices(design, config, by_pairs=False)
    made = SignalTableMaker(
        [Junction(signal, {})], [choices], [program], {crossing: 0}, ["existing"], CROSSING, config
    )
    now = state.SignalState(
        np.zeros(1, state.CONTROLLER),
        np.zeros(len(design.groups), state.GROUP_STATE),
        np.zeros(len(rings), state.RING_STATE),
        np.zeros(len(program.phases), bool),
        np.zeros(len(made.tables.calls), np.int32),
        np.zeros(0, records.LOOP_STATE),
    )
    zones, kerb = np.zeros(CROSSING, records.ZONE), SimpleNamespace(on_kerb=0)
    signals, shown = state.Signals(made.tables, made.plan, now, zones, [kerb]), []
    open_signals(signals)
    for second in range(seconds):
        zones["present"] = [second in (detected or {}).get(number, ()) for number in range(CROSSING)]
        kerb.on_kerb += second in button
        run_signals(signals, second)
        shown.append([LETTERS[now.groups["light"][design.group_of[k]]] for k in range(len(heads))])
        kerb.on_kerb *= shown[-1][CROSSING] != "G"
    return ["".join(letters) for letters in zip(*shown, strict=True)]


def spans(lights, letter="G"):
    """From which second to which the head shows this letter, each time."""
    runs = (list(each) for shown, each in groupby(range(len(lights)), lights.__getitem__) if shown == letter)
    return [(each[0], each[-1] + 1) for each in runs]


TWO_PHASES = ((phase(2), phase(4)),)


def test_a_green_rests_until_another_phase_is_called():
    lights = run(TWO_PHASES, 60, {4: range(40, 46)})
    assert (spans(lights[2]), spans(lights[2], "y"), spans(lights[4])) == ([(0, 40)], [(40, 43)], [(45, 60)])


@pytest.mark.parametrize(("last_vehicle", "ends"), [(0, 5), (9, 12), (99, 20)], ids=["min", "gap", "max"])
def test_a_green_ends_a_passage_after_its_last_vehicle_within_its_bounds(last_vehicle, ends):
    lights = run(TWO_PHASES, 30, {2: range(last_vehicle + 1), 4: ALWAYS})
    assert (spans(lights[2])[0], spans(lights[4])[0][0]) == ((0, ends), ends + 5)


def test_the_maximum_runs_from_the_first_call_by_another():
    assert spans(run(TWO_PHASES, 60, {2: ALWAYS, 4: range(31, 60)})[2]) == [(0, 50)]


def test_a_phase_with_no_call_is_skipped_and_rings_cross_the_barrier_together():
    rings = (phase(2), phase(3), phase(4)), (phase(6), phase(7), phase(8))
    lights = run(rings, 40, {6: range(10), 7: range(20), 4: range(20), 8: range(30)})
    assert spans(lights[2]) == spans(lights[6]) == [(0, 12)]  # 2 gapped out at 5, and waited for 6
    assert [spans(lights[each]) for each in (3, 4, 7, 8)] == [[], [(17, 40)], [(17, 22)], [(27, 40)]]


def test_an_overlap_stays_green_through_the_change_between_its_phases():
    ring = phase(1, [OVERLAP], recall="min"), phase(2, [OVERLAP], recall="min"), phase(4, recall="min")
    lights = run((ring,), 30)
    assert [spans(lights[each]) for each in (1, 2, OVERLAP)] == [[(0, 5)], [(10, 15)], [(0, 15)]]
    assert spans(lights[OVERLAP], "y") == [(15, 18)]


def test_a_called_phase_is_not_skipped_because_the_other_ring_takes_longer_to_clear():
    rings = (
        (phase(2, red_clearance=4), phase(4, recall="min")),
        (phase(6, recall="max"), phase(5, recall="min")),
    )
    lights = run(rings, 40)
    assert [spans(lights[each]) for each in (2, 6, 5)] == [[(0, 28)], [(0, 20)], [(25, 30)]]


@pytest.mark.parametrize(
    ("left", "backs_up", "opposing"),
    [([LEFT], False, [(0, 30), (35, 60)]), ([LEFT], True, [(0, 60)]), ([], False, [(0, 60)])],
    ids=["prevented", "allowed", "no permissive left"],
)
def test_a_ring_goes_back_through_red_if_a_left_would_be_trapped(left, backs_up, opposing):
    rings = (phase(1), phase(2, left, recall="min"), phase(4)), (phase(6), phase(8))
    lights = run(rings, 60, {1: range(30, 36)}, backs_up=backs_up)
    assert (spans(lights[2]), spans(lights[1])[-1]) == ([(10, 30), (45, 60)], (35, 40))
    assert spans(lights[6]) == opposing


# A cycle of 75 s. The force-offs are at 20, 45 and 70.
COORDINATED = ((phase(2, coordinated=True), phase(3), phase(4)),)


@pytest.mark.parametrize(("fixed", "ends"), [(True, 70), (False, 55)])
def test_time_left_by_a_phase_goes_to_the_next_or_to_the_coordinated_one(fixed, ends):
    lights = run(COORDINATED, 100, {3: range(25), 4: ALWAYS}, coordinated=True, fixed_force_offs=fixed)
    assert (spans(lights[3]), spans(lights[4])[0]) == ([(25, 30)], (35, ends))
    assert spans(lights[2]) == [(0, 20), (ends + 5, 95)]


def test_a_call_too_late_for_its_minimum_green_waits_for_the_next_cycle():
    lights = run(COORDINATED, 130, {3: range(40, 130)}, coordinated=True)
    assert (spans(lights[2])[0], spans(lights[3])) == ((0, 95), [(100, 120)])


def test_a_phase_beside_the_coordinated_one_runs_to_its_own_force_off():
    rings = (
        (phase(2, coordinated=True), phase(1, recall="max"), phase(4, recall="max")),
        (phase(6, recall="max"), phase(5, recall="max"), phase(8, recall="max")),
    )
    lights = run(rings, 150, coordinated=True)
    assert spans(lights[6]) == spans(lights[2]) == [(0, 20), (75, 95)]


def test_tenths_carry_over_and_rings_with_unlike_clearances_keep_their_splits():
    def pretimed(number, green, yellow, red):
        times = {"max_green": green, "yellow": yellow, "red_clearance": red}
        return phase(number, recall="max", coordinated=number in (2, 6), **times)

    rings = (
        (pretimed(2, 10.3, 3.6, 1.4), pretimed(4, 7.5, 3.2, 1.3)),
        (pretimed(6, 8.3, 4.5, 2.5), pretimed(8, 7.5, 3.2, 1.3)),
    )
    lights = run(rings, 273, coordinated=True)
    for head, starts, ends in (2, 0, 10.3), (6, 0, 8.3), (4, 15.3, 22.8):
        planned = [tuple(int(time + 27.3 * k + 1e-6) for time in (starts, ends)) for k in range(10)]
        assert spans(lights[head]) == planned


WALKED = ((phase(2), phase(4, [CROSSING], walk=7, pedestrian_clearance=10)),)


def test_a_walk_holds_its_phase_until_the_crossing_is_clear():
    lights = run(WALKED, 40, {2: range(11, 40)}, button=[0])
    assert (spans(lights[CROSSING]), spans(lights[CROSSING], "y")) == ([(10, 17)], [(17, 27)])
    assert spans(lights[4]) == [(10, 27)]


def test_a_green_that_rests_gives_a_walk_to_whoever_comes():
    lights = run(WALKED, 70, {4: range(10), 2: range(42, 70)}, button=[40])
    assert (spans(lights[CROSSING]), spans(lights[4])) == ([(40, 47)], [(10, 57)])


def test_a_pretimed_controller_shows_its_fixed_cycle():
    """The left is protected in phase 1 and permissive in 6, and phases 1 and 2 have an overlap."""
    permissive = replace(phase(6), lights="g" + phase(6).lights[1:], max_green=45)
    walking = phase(4, also=[CROSSING], walk=7, pedestrian_clearance=10)
    rings = (phase(1, also=[LEFT, OVERLAP]), phase(2, also=[OVERLAP]), walking), (permissive, phase(8))
    program = pretimed(RingProgram(rings))
    assert (program.kept_cycle, program.uses_detectors) == (75, False)

    steps, _ = program.fixed_cycle([Head([movement()])] * CROSSING + [Head()])
    each_second = [step.lights for step in steps for _ in range(round(step.duration))]
    planned = ["".join(letters) for letters in zip(*each_second, strict=True)]
    assert planned == run(program.rings, 75, button=ALWAYS, coordinated=True)
    assert planned[LEFT] == "G" * 20 + "yyy" + "g" * 22 + "yyy" + "r" * 27
    assert spans(planned[OVERLAP]) == [(0, 45)]
    assert (spans(planned[CROSSING]), spans(planned[CROSSING], "y")) == ([(50, 57)], [(57, 67)])
