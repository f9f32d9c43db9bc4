"""Noisy and failed detectors, and incidents."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import clearway
from clearway import InputError
from clearway.roads.sumo.tools import run_tool
from clearway.street import MaxPressure, network_of

STREET = clearway.TASKS["street"]
CASES = Path(__file__).parents[1] / "data/sumo-cases"
each_engine = pytest.mark.parametrize("engine", ["model", "sumo"])


def counts(seed=0, **settings):
    """[step, junction, lane] for what is detected, under lights that take no notice of it."""
    settings = {"grid": "2x2", "max_steps": 120, **settings}
    env, parts = gym.make(STREET.id, control="fixed-time", **settings), network_of(**settings).parts
    seen = [env.reset(seed=seed)[0]]
    for _ in range(settings["max_steps"]):
        observation, *_, info = env.step([0] * len(seen[0]))
        seen.append(observation)
    env.close()
    return np.array(seen)[..., parts["stopped"]] + np.array(seen)[..., parts["moving"]], info


@each_engine
def test_noise_misses_half_of_its_share_and_doubles_the_other_half(engine):
    settings = {"engine": engine, "grid": "3x3", "max_steps": 400}
    (true, sound), (seen, noisy) = counts(**settings), counts(detector_noise=0.4, **settings)
    alone = seen[true == 1]
    assert len(alone) > 2000
    assert [(alone == times).mean() for times in range(3)] == pytest.approx([0.2, 0.6, 0.2], abs=0.05)
    for name in "delay", "longest_queue", "junction_travel_time":  # the board does not read detectors
        assert noisy[name] == sound[name]


@each_engine
def test_a_failed_detector_is_dead_or_stuck_for_the_whole_run_and_the_others_are_right(engine):
    settings = {"engine": engine, "grid": "3x3", "max_steps": 100}
    (true, sound), (seen, faulty) = counts(**settings), counts(detector_failures=0.5, **settings)
    right, dead, stuck = ((seen == each).all(axis=0) for each in (true, 0, 2))
    assert (right | dead | stuck).all()
    assert [(dead & ~right).mean(), stuck.mean()] == pytest.approx([0.25, 0.25], abs=0.12)
    assert (faulty["delay"], faulty["longest_queue"]) == (sound["delay"], sound["longest_queue"])


def test_the_seed_draws_the_faults():
    def stuck(seed):
        return (counts(seed, detector_failures=0.5, max_steps=1)[0][0] == 2).tolist()

    assert stuck(1) == stuck(1) != stuck(2)


@each_engine
@pytest.mark.parametrize("fault", [{"detector_noise": 0.6}, {"detector_failures": 0.6}], ids=str)
def test_a_fault_reaches_every_controller_that_reads_a_detector_and_no_other(engine, fault):
    readers = ["actuated", "max-pressure", "ppo", "advanced-max-pressure"]
    settings = {"grid": "1x1", "max_steps": 100, "engine": engine, "seeds": 1}
    sound, faulty = (
        clearway.score("street", [*readers, "fixed-time"], **settings, **each) for each in ({}, fault)
    )
    assert [name for name in readers if sound[name]["delay"] == faulty[name]["delay"]] == []
    assert sound["fixed-time"]["delay"] == faulty["fixed-time"]["delay"]


@each_engine
def test_failures_reach_the_loops_of_a_sumo_networks_own_program(engine):
    settings = {"sumo": CASES / "nema.sumocfg", "engine": engine, "seeds": 1}
    sound, faulty = (
        clearway.score("street", "existing", detector_failures=share, **settings).rows[0] for share in (0, 1)
    )
    assert faulty["delay"] > 1.2 * sound["delay"]


def test_failed_detectors_do_not_blind_lookahead():
    settings = {"grid": "1x1", "max_steps": 60, "seeds": 1}
    sound, faulty = (
        clearway.score("street", "lookahead", detector_failures=share, **settings).rows[0]
        for share in (0, 0.5)
    )
    assert faulty["delay"] < 1.25 * sound["delay"]


def test_with_every_detector_failed_an_agent_sees_nothing_of_the_traffic():
    settings = {"grid": "1x2", "approaches": True, "whole_lanes": True, "cells": 4, "detector_failures": 1}
    seen = []
    for demand in 100, 600:
        env = gym.make(STREET.id, demand=demand, **settings)
        rule, observation = MaxPressure(env.config), env.reset(seed=0)[0]
        for _ in range(60):
            observation = env.step(rule.predict(observation)[0])[0]
        seen.append(observation)
    np.testing.assert_allclose(*seen, atol=1e-6)


@each_engine
def test_an_incident_holds_a_lane_for_three_to_ten_minutes_through_its_greens(engine):
    settings = {"grid": "1x1", "demand": 400, "engine": engine, "vehicles": True}

    def longest_stands(**more):
        env, first_seen, stands = gym.make(STREET.id, control="actuated", **settings, **more), {}, {}
        env.reset(seed=4)
        state, ended = env.batch.state, False
        while not ended:
            *_, ended, info = env.step([0])
            at_line = (
                (state.vehicle_approach >= 0) & (state.vehicle_distance < 3) & (state.vehicle_speed < 0.1)
            )
            for vehicle in state.vehicle_id[at_line].tolist():
                stands[vehicle] = info["time"] - first_seen.setdefault(vehicle, info["time"])
        env.close()
        return sorted(stands.values()), info

    (usual, _), (blocked, info) = longest_stands(), longest_stands(incidents=4)
    assert usual[-1] < 120
    assert 1 <= sum(seconds > 150 for seconds in blocked) <= 10
    assert blocked[-1] < 600 + 120
    assert not info["gridlocked"]


@each_engine
@pytest.mark.parametrize("length", [1, 10, 20])
def test_an_incident_holds_a_lane_that_is_too_short_to_stop_in(engine, length, tmp_path):
    """The light is always green, and one incident follows another, from the first minute on."""
    files = {
        "n.nod.xml": '<nodes><node id="a" x="0" y="0"/><node id="b" x="900" y="0"/>'
        '<node id="c" x="930" y="0" type="traffic_light"/><node id="d" x="990" y="0"/></nodes>',
        "n.edg.xml": f'<edges><edge id="far" from="a" to="b"/><edge id="near" from="b" to="c" '
        f'length="{length}"/><edge id="out" from="c" to="d"/></edges>',
        "n.add.xml": '<additional><tlLogic id="c" programID="green" type="static">'
        '<phase duration="600" state="G"/></tlLogic></additional>',
        "n.rou.xml": '<routes><flow id="f" from="far" to="out" end="100" period="10"/></routes>',
        "n.sumocfg": '<configuration><net-file value="n.net.xml"/><route-files value="n.rou.xml"/>'
        '<additional-files value="n.add.xml"/><end value="300"/></configuration>',
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    run_tool("netconvert", "-n", "n.nod.xml", "-e", "n.edg.xml", "-o", "n.net.xml", folder=tmp_path)

    def arrivals(**faults):
        board = clearway.score("street", "existing", 3, sumo=tmp_path / "n.sumocfg", engine=engine, **faults)
        return board["existing"]["throughput"]

    assert (arrivals(), arrivals(incidents=600)) == (10, 0)


def test_a_robustness_table_has_a_column_for_no_fault_and_for_each(cli, tmp_path):
    line = "compare street --robustness --grid 1x1 --max-steps 200 --seeds 3 --incidents 30"
    result = cli(line, "--method", "actuated", "--method", "fixed-time", "--out", tmp_path)
    assert result.status == 0, result.err
    heading, _, actuated, fixed = (
        [cell.strip("* \N{DAGGER}") for cell in row.split("|")[3:-1]]
        for row in (tmp_path / "results.md").read_text("utf-8").splitlines()[2:6]
    )
    assert heading == ["no faults", "detector_noise 0.2", "detector_failures 0.2", "incidents 30"]
    assert len(set(actuated)) == 4
    assert fixed[0] == fixed[1] == fixed[2] != fixed[3]
    alone = clearway.score("street", "actuated", 3, grid="1x1", max_steps=200, detector_failures=0.2)
    assert actuated[2] == f"{alone.rows[0]['delay']:.1f}"


def test_under_robustness_a_scenarios_name_still_chooses_its_runs():
    scenarios = {"small": {"grid": "1x1"}, "wide": {"grid": "1x2"}}
    paper = clearway.compare(
        "street", {"rule": {"wide": "actuated"}}, scenarios, 2, robustness=True, max_steps=10, incidents=0
    )
    assert list(dict.fromkeys(row["scenario"] for row in paper.rows)) == [
        "wide, no faults",
        "wide, detector_noise 0.2",
        "wide, detector_failures 0.2",
    ]
    with pytest.raises(InputError, match="needs faults"):
        clearway.compare("flight4d", ["noop"], robustness=True)
