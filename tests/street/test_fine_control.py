"""The list of vehicles, the grid of cells, actions with a duration, and signals that leave no choice."""

import re
from itertools import groupby

import gymnasium as gym
import numpy as np
import pytest

import clearway
from clearway.roads.network.lights import PROTECTED
from clearway.street import network_of

STREET = clearway.TASKS["street"]
each_engine = pytest.mark.parametrize("engine", ["model", "sumo"])


@each_engine
def test_the_cells_and_the_counts_are_those_of_the_listed_vehicles(engine):
    settings = {"grid": "1x2", "cells": 5, "whole_lanes": True, "vehicles": True, "engine": engine}
    env, network = gym.make(STREET.id, control="actuated", **settings), network_of(**settings)
    state, places = env.batch.state, [network.roads.index(lane) for each in network.lanes for lane in each]
    env.reset(seed=0)
    for _ in range(60):
        observation, *_, info = env.step([0, 0])
        seen = {name: observation[:, part].reshape(16, -1) for name, part in _of_lanes(network).items()}
        assert (state.vehicle_id >= 0).sum() <= info["departed"] - info["throughput"]
        for lane, place in enumerate(places):
            is_on_it = state.vehicle_lane[0] == place
            distances = network.road_lengths[place] - state.vehicle_position[0, is_on_it]
            speeds = state.vehicle_speed[0, is_on_it]
            cells = {"bins": 5, "range": (0, 100)}
            assert seen["cell_count"][lane].tolist() == np.histogram(distances, **cells)[0].tolist()
            paces = np.histogram(distances, weights=speeds / (50 / 3.6), **cells)[0]
            assert seen["cell_pace"][lane] == pytest.approx(paces, abs=0.01)
            assert (seen["lane_stopped"][lane], seen["lane_moving"][lane]) == (
                (speeds < 0.1).sum(),
                (speeds >= 0.1).sum(),
            )
            assert state.vehicle_distance[0, is_on_it] == pytest.approx(distances, abs=1e-3)
            assert (state.vehicle_approach[0, is_on_it] == lane).all()
    env.close()
    assert seen["cell_count"].sum() > 5


def test_an_exit_is_counted_past_the_start_of_the_next_junctions_bays():
    settings = {"scenario": "town", "whole_lanes": True}
    env, network = gym.make(STREET.id, control="fixed-time", **settings), network_of(**settings)
    env.reset(seed=0)
    for _ in range(100):
        env.step([0] * 9)
    stopped = env.batch.state.lane_stopped[0].reshape(9, -1)
    middle = network.junctions.index("J_1_1")  # each of its approaches is another signal's exit
    sent = env.batch.state.exit_stopped[0].reshape(9, -1)[network.leads_to == middle]
    assert sent.sum() == stopped[middle].sum() > 5


def _of_lanes(network):
    return {name: network.parts[name] for name in ("cell_count", "cell_pace", "lane_stopped", "lane_moving")}


@each_engine
def test_a_vehicle_keeps_its_id_and_moves_at_its_speed(engine):
    env = gym.make(STREET.id, grid="1x1", control="actuated", each_second=True, vehicles=True, engine=engine)
    state, before, checked = env.batch.state, {}, 0
    env.reset(seed=0)
    for _ in range(200):
        env.step([0])
        listed = state.vehicle_id[0] >= 0
        fields = state.vehicle_id, state.vehicle_lane, state.vehicle_position, state.vehicle_speed
        now = {each: rest for each, *rest in zip(*(field[0, listed] for field in fields), strict=True)}
        assert len(now) == listed.sum()
        for vehicle, (lane, position, speed) in now.items():
            if vehicle in before and before[vehicle][0] == lane:
                assert position - before[vehicle][1] == pytest.approx(speed, abs=0.01)
                checked += 1
        before = now
    env.close()
    assert checked > 1000


def test_a_controller_and_a_hook_can_ask_for_the_vehicles():
    class NearestFirst(clearway.Controller):
        overrides = {"vehicles": True}  # noqa: RUF012

        def act(self, batch, observation):
            self.most = max(getattr(self, "most", 0), (batch.state.vehicle_id >= 0).sum())
            return np.zeros_like(batch.actions)

    class Count:
        def observe(self, state, observation):
            return (state.vehicle_id >= 0).sum(axis=1)[:, None, None]

    own = NearestFirst()
    clearway.score("street", own, 1, grid="1x1", max_steps=20)
    env = gym.make(STREET.id, grid="1x1", vehicles=True, hooks=Count())
    env.reset(seed=900_000)
    assert own.most == max(env.step([0])[0].item() for _ in range(19)) > 10
    with pytest.raises(AttributeError, match="no field 'vehicle_id'"):
        gym.make(STREET.id, grid="1x1", hooks=Count())


@each_engine
def test_a_green_lasts_for_the_duration_that_was_chosen(engine):
    durations, plan = (10, 17, 30), [(2, 1), (1, 0), (3, 2), (0, 1), (2, 0)]
    env = gym.make(STREET.id, grid="1x1", each_second=True, durations=durations, engine=engine)
    assert env.action_space.nvec.tolist() == [12]
    state, greens, waiting = env.batch.state, [], [3 * phase + k for phase, k in plan]
    env.reset(seed=0)
    for _ in range(140):
        legal = np.flatnonzero(env.action_masks()[0]).tolist()
        env.step([waiting.pop(0) if waiting and waiting[0] in legal else legal[0]])
        greens.append(int(state.target[0, 0]) if (state.light == PROTECTED).any() else None)
    env.close()
    shown = [(phase, len(list(seconds))) for phase, seconds in groupby(greens) if phase is not None]
    assert shown[1:6] == [(phase, durations[k]) for phase, k in plan]


@pytest.mark.parametrize(
    "agent", ["random", "noop", "max-pressure", "advanced-max-pressure", "ppo", "actuated"]
)
def test_the_built_in_agents_play_where_actions_have_durations(agent):
    board = clearway.score("street", agent, 1, grid="1x1", durations=(10, 20), max_steps=60)
    assert board.rows[0]["throughput"] > 20


def test_the_guide_and_the_prompts_name_each_duration():
    env = gym.make(STREET.id, grid="1x1", durations=(10, 20))
    env.reset(seed=0)
    env.step([1])
    (panel,) = STREET.guide(env.config).panels(env.batch, 0)
    assert [each.label[-8:] for each in panel.choices] == ["for 10 s", "for 20 s"] * 4
    assert [each.action for each in panel.choices if not each.refusal] == [[1]]
    assert STREET.idle_action(env.batch, 0, 0) == 1
    assert STREET.action_names(env.config)[3] == "phase 1 for 20 s"
    assert "2 * phase + k" in STREET.describe_rules(env.config, brief=True)


@pytest.mark.slow
def test_training_with_durations_and_cells_takes_a_plain_network(cli, tmp_path, caplog):
    line = "train street --grid 1x1 --durations 10 20 --cells 4 --steps 2000 --n-envs 16 --max-steps 40"
    result = cli(line, "--out", tmp_path)
    assert (result.status, "a plain one" in caplog.text + result.err) == (0, True), result.err
    assert clearway.score("street", tmp_path, 1, grid="1x1", max_steps=40).rows[0]["throughput"] > 0


@pytest.fixture
def ramp_meter(tmp_path):
    from clearway.roads.sumo.tools import run_tool

    (tmp_path / "n.nod.xml").write_text(
        '<nodes><node id="a" x="0" y="0"/><node id="meter" x="200" y="0" type="traffic_light"/>'
        '<node id="b" x="400" y="0"/></nodes>'
    )
    (tmp_path / "n.edg.xml").write_text(
        '<edges><edge id="in" from="a" to="meter"/><edge id="out" from="meter" to="b"/></edges>'
    )
    files = [
        f"--{kind}={tmp_path / name}"
        for kind, name in (("node-files", "n.nod.xml"), ("edge-files", "n.edg.xml"))
    ]
    run_tool("netconvert", *files, f"--output-file={tmp_path / 'n.net.xml'}")
    (tmp_path / "n.rou.xml").write_text(
        '<routes><flow id="f" from="in" to="out" end="300" period="6"/></routes>'
    )
    (tmp_path / "n.sumocfg").write_text(
        '<configuration><net-file value="n.net.xml"/><route-files value="n.rou.xml"/><end value="300"/>'
        "</configuration>"
    )
    return {"sumo": tmp_path / "n.sumocfg"}


def test_an_agent_at_a_signal_with_one_stage_is_told_that_it_has_no_choice(ramp_meter, caplog):
    env = gym.make(STREET.id, **ramp_meter)
    env.reset(seed=0)
    assert "an agent has no choice at signal meter" in caplog.text
    assert "no choice" in STREET.describe_state(env.batch, 0, 0, brief=False)
    assert "no choice" in STREET.guide(env.config).panels(env.batch, 0)[0].status
    board = clearway.score("street", ["random", "max-pressure"], 2, **ramp_meter)
    assert re.search("An agent has no choice at signal meter", repr(board))
    assert "no choice" in board.to_dict()["caveats"][0]
