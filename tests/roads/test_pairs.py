"""Control by pairs of phases, at an eight-phase junction whose lefts are protected only."""

import re

import numpy as np
import pytest

import clearway
from clearway.core.batch import Batch
from clearway.street import Topology
from clearway.street.model import model_of

STREET = clearway.TASKS["street"]
NEMA = {"EB": (2, 5), "WB": (6, 1), "NB": (8, 3), "SB": (4, 7)}  # the through phase, and the left's
PAIRS = [(1, 5), (1, 6), (2, 5), (2, 6), (3, 7), (3, 8), (4, 7), (4, 8)]


def eight_phases(volumes, **period):
    """Each phase has a minimum green of 10 s, a yellow of 4 s and 2 s of red."""
    approaches = {
        bound: {"speed": 25, "lanes": "L T", "protected": {"T": through, "L": left}}
        for bound, (through, left) in NEMA.items()
    }
    volumes = {bound + turn: 1 for bound in NEMA for turn in "LT"} | volumes
    times = {"phases": list(range(1, 9)), "split": [20, 40] * 4, "min_green": 10, "yellow": 4, "red": 2}
    return {"name": "J", **approaches, "period": {"PM": {"volumes": volumes} | times | period}}


@pytest.fixture
def by_pairs(project):
    return project(eight_phases({})).replace({"control": "agent", "phase_pairs": True})


def asking(*changes):
    """An agent that asks for each pair from its second on."""
    return lambda now: PAIRS.index([pair for second, pair in changes if second <= now][-1])


def test_every_pair_on_one_side_of_the_barrier_can_be_asked_for(by_pairs):
    network = Topology(model_of(by_pairs))
    served = [{turn.name for turn in network.movements[0] if p in turn.phases} for p in range(8)]
    assert network.phase_counts == (8,)
    assert served[:4] == [{"WBL", "EBL"}, {"WBL", "WBT"}, {"EBT", "EBL"}, {"EBT", "WBT"}]
    assert Topology(model_of(by_pairs.replace({"phase_pairs": False}))).phase_counts == (4,)


def test_a_phase_that_is_in_both_pairs_keeps_its_green(by_pairs, lights_of):
    lights = lights_of(by_pairs, 40, asking((0, (1, 5)), (12, (1, 6))))
    assert lights["WBL"] == "G" * 40
    assert lights["EBL"] == "G" * 12 + "yyyy" + "r" * 24
    assert lights["WBT"] == "r" * 18 + "G" * 22


def test_one_ring_can_change_while_the_other_is_still_changing(by_pairs, lights_of):
    lights = lights_of(by_pairs, 40, asking((0, (1, 5)), (12, (1, 6)), (14, (2, 6))))
    assert (lights["WBT"].index("G"), lights["WBL"].index("y"), lights["EBT"].index("G")) == (18, 14, 20)


def test_no_pair_is_given_before_each_phase_that_ends_has_had_its_minimum(by_pairs, lights_of):
    lights = lights_of(by_pairs, 50, asking((0, (1, 5)), (12, (1, 6)), (19, (4, 8))))
    assert lights["WBT"] == "r" * 18 + "G" * 10 + "yyyy" + "r" * 18
    assert lights["WBL"].index("y") == 28


def test_actuated_ends_each_ring_when_its_own_traffic_does(project, lights_of):
    config = project(eight_phases({"WBL": 500, "EBL": 40, "EBT": 300, "WBT": 300}, split=[40, 40] * 4))
    lights = lights_of(config.replace({"control": "actuated"}), 900)
    together = sum(left + through == "GG" for left, through in zip(lights["WBL"], lights["WBT"], strict=True))
    assert together > 100
    assert lights["WBL"].count("G") > 2 * lights["EBL"].count("G")
    assert lights["NBL"].count("G") <= 20  # one vehicle an hour calls it


def test_actuated_keeps_to_each_phases_own_maximum(project, lights_of):
    config = project(eight_phases({bound + turn: 900 for bound in NEMA for turn in "LT"}))
    lights = lights_of(config.replace({"control": "actuated"}), 600)
    assert {len(each) for each in re.findall("r(G+)y", lights["EBL"][200:])} == {14}
    assert {len(each) for each in re.findall("r(G+)y", lights["EBT"][200:])} == {34}


def forced_seconds(config):
    batch, forced = Batch(STREET, config.replace({"control": "actuated", "max_steps": 240}), 2), 0
    batch.reset(seeds=np.arange(2))
    while batch.running.any():
        batch.step(batch.actions)
        forced += (batch.state.forced >= 0).sum()
    return forced


def test_the_default_longest_wait_leaves_a_long_cycle_whole(project):
    busy = {bound + turn: 900 for bound in NEMA for turn in "LT"}
    config = project(eight_phases(busy, split=[25, 65] * 4))  # a cycle of 180 s
    assert model_of(config).longest_wait > 180 - 25
    assert forced_seconds(config) == 0 < forced_seconds(config.replace({"longest_wait": 120}))


def test_the_default_longest_wait_is_two_minutes_where_the_cycle_allows():
    assert model_of(STREET.configure({"grid": "1x1"})).longest_wait == 120
