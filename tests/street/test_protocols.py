"""The papers' protocols, their metric, and their rules and learned methods."""

import json
import re
from collections import Counter, defaultdict

import gymnasium as gym
import numpy as np
import pytest

import clearway
from clearway import InputError
from clearway.agents.loading import AgentOptions, load_agent
from clearway.core.batch import Batch
from clearway.evaluate.play import play
from clearway.roads.network.lights import LETTERS
from clearway.street import network_of
from clearway.street.pressure import AdvancedMaxPressure, EfficientMaxPressure, PlainMaxPressure

STREET = clearway.TASKS["street"]
RULES = PlainMaxPressure, EfficientMaxPressure, AdvancedMaxPressure


def lights(agent, **settings):
    """A letter for each second, for each signal group of one junction."""
    config = STREET.configure({"grid": "1x1", "each_second": True, "max_steps": 40, **settings})
    controller, shown = load_agent(STREET, config, agent, AgentOptions()), []

    def watch(batch, step):
        shown.append(batch.state.light[0].copy())

    play(STREET, config, controller, np.array([0]), watch=watch)
    return ["".join(each) for each in np.array(list(LETTERS))[np.array(shown[1:])].T]


@pytest.mark.parametrize("agent", ["random", "actuated", "max-pressure", "advanced-max-pressure", "ppo"])
@pytest.mark.parametrize(("protocol", "every", "green_after"), [("xlight", 15, 5), ("resco", 10, 3)])
def test_every_controller_changes_only_at_a_decision_and_with_the_papers_clearance(
    agent, protocol, every, green_after
):
    groups = lights(agent, protocol=protocol)
    yellows = [found for each in groups for found in re.finditer("y+(?=r)", each)]
    greens = [found.start() for each in groups for found in re.finditer("(?<=r)G", each)]
    assert len(yellows) > 10
    assert {(each.start() % every, len(each[0])) for each in yellows} == {(0, 3)}
    assert {start % every for start in greens} == {green_after}


def test_lookahead_gives_every_signal_a_turn_at_each_decision():
    settings = {"grid": "1x2", "protocol": "xlight", "max_steps": 40}
    board = clearway.score("street", ["lookahead", "actuated"], 2, **settings)
    assert board["lookahead"]["delay"] < 0.95 * board["actuated"]["delay"]


def test_a_protocol_has_no_longest_wait():
    assert not any("y" in each for each in lights("noop", protocol="xlight"))
    assert any("y" in each for each in lights("noop"))


def test_a_protocol_refuses_what_would_break_it():
    with pytest.raises(InputError, match=r"yellow is 4\.0, but the protocol xlight fixes it at 3"):
        STREET.configure({"protocol": "xlight", "yellow": 4})
    with pytest.raises(InputError, match="leave out the protocol"):
        clearway.study(grid="1x1", protocol="resco")


def test_xlight_refuses_a_signal_that_lacks_its_four_phases(examples):
    files = examples / "cityflow/roadnet.json", examples / "cityflow/flow.json"
    with pytest.raises(InputError, match=r"needs 4 phases .* signal centre has 2"):
        network_of(cityflow=files, protocol="xlight")


def test_xlight_has_the_papers_order_of_phases():
    turns = {turn.name: turn.phases for turn in network_of(grid="1x1", protocol="xlight").movements[0]}
    assert [turns[name] for name in ("EBT", "NBT", "EBL", "NBL")] == [(0,), (1,), (2,), (3,)]


def test_xlight_refuses_to_leave_a_movement_with_no_green(examples, tmp_path):
    roadnet = json.loads((examples / "cityflow/roadnet.json").read_text())
    pairs, rights = [[1, 4], [7, 10], [0, 3], [6, 9]], [2, 5, 8, 11]
    phases = [{"time": 30, "availableRoadLinks": each} for each in (*pairs, [0, 1, *rights])]
    roadnet["intersections"][0]["trafficLight"]["lightphases"] = phases
    (tmp_path / "roadnet.json").write_text(json.dumps(roadnet))
    with pytest.raises(InputError, match="from from_west to to_south has no green"):
        network_of(cityflow=(tmp_path / "roadnet.json", examples / "cityflow/flow.json"), protocol="xlight")


def test_a_sources_own_control_is_said_to_keep_its_own_times(examples):
    board = clearway.score(
        "street", seeds=1, project=examples / "corridor/elm.toml", protocol="resco", max_steps=3
    )
    assert "existing" not in board.episodes
    assert "keeps its own times" in repr(board)


def test_results_under_a_protocol_rank_by_its_metric_and_say_what_they_are():
    settings = {"grid": "1x1", "protocol": "xlight", "max_steps": 20, "seeds": 2}
    board = clearway.score("street", **settings)
    times = [row["junction_travel_time"] for row in board.rows]
    assert times == sorted(times)
    assert {"plain-max-pressure", "efficient-max-pressure"} < {row["agent"] for row in board.rows}
    paper = clearway.compare("street", ["plain-max-pressure"], **settings)
    for text in repr(board), repr(paper), paper.to_markdown(), paper.to_latex().split(r"\caption")[1]:
        assert "do not carry over to a real street" in text
    assert "junction_travel_time on" in paper.to_markdown()


@pytest.mark.parametrize("engine", ["model", "sumo"])
def test_junction_travel_time_is_that_from_first_entering_a_junctions_lanes_to_last_leaving_them(engine):
    settings = {"grid": "2x2", "each_second": True, "max_steps": 120, "vehicles": True, "engine": engine}
    env, network = gym.make(STREET.id, control="actuated", **settings), network_of(**settings)
    junction_of = {lane: j for j, lanes in enumerate(network.lanes) for lane in lanes}
    seconds, state, ended = defaultdict(list), env.batch.state, False
    env.reset(seed=3)
    while not ended:
        *_, ended, info = env.step([0] * 4)
        for vehicle, lane in zip(state.vehicle_id[0], state.vehicle_lane[0], strict=True):
            if vehicle >= 0 and network.roads[lane] in junction_of:
                seconds[vehicle, junction_of[network.roads[lane]]].append(info["time"])
    env.close()
    total = sum(each[-1] - each[0] + 1 for each in seconds.values())
    assert info["junction_travel_time"] == pytest.approx(total / len({v for v, _ in seconds}), rel=0.01)
    assert info["junction_travel_time"] < info["travel_time"] - 10  # the last road is left out


def choice(rule, showing=0, stopped=(), moving=(), beyond=()):
    """At a lone junction, from the vehicles on some movements' lanes, and those standing on their exits."""
    config = STREET.configure({"grid": "1x1", "demand": 0, "whole_lanes": True})
    network, observation = STREET.network(config), Batch(STREET, config, 1).reset(seeds=[0]).observation
    seen = {name: observation[0, 0, part] for name, part in network.parts.items()}
    turns = {turn.name: turn for turn in network.movements[0]}
    seen["mask"][:], seen["phase"][:] = 1, np.arange(4) == showing
    for part, counts in ("lane_stopped", stopped), ("moving", moving):
        for name, count in dict(counts).items():
            seen[part][turns[name].lanes[0]] = count
    for name, count in dict(beyond).items():
        seen["exit_stopped"][turns[name].exit] = count
    phase = rule(config).predict(observation)[0].item()
    return next(name for name in ("NBT", "NBL", "EBT", "EBL") if phase in turns[name].phases)


def test_the_efficient_rule_divides_an_exits_queue_by_its_lanes():
    scene = {"stopped": {"NBL": 9, "EBL": 5}, "beyond": {"NBL": 6}}
    assert choice(PlainMaxPressure, **scene) == "EBL"  # 5 against 9 - 6
    assert choice(EfficientMaxPressure, **scene) == "NBL"  # 5 against 9 - 6 / 2


def test_the_advanced_rule_holds_a_green_whose_running_vehicles_match_the_highest_pressure():
    scene = {"showing": 1, "stopped": {"EBL": 5}}
    assert choice(AdvancedMaxPressure, moving={"NBL": 3, "SBL": 2}, **scene) == "NBL"
    assert choice(AdvancedMaxPressure, moving={"NBL": 4}, **scene) == "EBL"
    assert choice(EfficientMaxPressure, moving={"NBL": 9}, **scene) == "EBL"


def test_the_plain_rule_chooses_as_one_written_from_the_list_of_vehicles():
    settings = {"grid": "2x2", "protocol": "xlight", "whole_lanes": True, "vehicles": True, "demand": 500}
    env, network = gym.make(STREET.id, **settings), network_of(**settings)
    rule, state, observation = PlainMaxPressure(env.config), env.batch.state, env.reset(seed=1)[0]
    for _ in range(60):
        is_standing = (state.vehicle_id[0] >= 0) & (state.vehicle_speed[0] < 0.1)
        standing = Counter(network.roads[lane] for lane in state.vehicle_lane[0, is_standing])
        actions = rule.predict(observation)[0]
        for j, turns in enumerate(network.movements):
            pressures = np.zeros(4)
            for turn in turns:
                way_out = re.compile(re.escape(network.exits[j][turn.exit]) + r"_\d")
                beyond = sum(count for lane, count in standing.items() if way_out.fullmatch(lane))
                before = sum(standing[network.lanes[j][lane]] for lane in turn.lanes)
                pressures[list(turn.phases)] += before - beyond
            legal = env.action_masks()[j]
            assert pressures[actions[j]] == pressures[legal].max()
        observation = env.step(actions)[0]
    assert standing.total() > 20


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_names_the_setting_that_its_environment_lacks(rule):
    env = gym.make(STREET.id, grid="1x1")
    with pytest.raises(InputError, match="whole_lanes=True"):
        rule(env.config).predict(env.reset(seed=0)[0])


@pytest.mark.slow
@pytest.mark.parametrize("network", ["task", "mplight", "advanced-colight"])
def test_a_learned_method_trains_past_fixed_time_and_can_be_taken_out(cli, tmp_path, network):
    settings = "--grid 1x2 --protocol xlight --max-steps 60"
    line = f"train street {settings} --network {network} --steps 150000 --n-envs 128 --rollout 20"
    trained = cli(line, "--minibatch", 256, "--out", tmp_path / "run")
    assert trained.status == 0, trained.err
    exported = cli("export", tmp_path / "run", "--out", tmp_path / "run.onnx")
    assert exported.status == 0, exported.err
    methods = {"run": tmp_path / "run", "onnx": tmp_path / "run.onnx", "fixed": "fixed-time"}
    paper = clearway.compare("street", methods, seeds=3, grid="1x2", protocol="xlight", max_steps=60)
    run, onnx, fixed = (paper.row("street", name, "junction_travel_time")["mean"] for name in methods)
    assert run == onnx < 0.8 * fixed


def brief_run(cli, folder, settings):
    line = f"train street --grid 1x1 --max-steps 4 --steps 16 --n-envs 2 --rollout 8 {settings} --out"
    assert cli(line, folder).status == 0
    return folder


@pytest.mark.slow
def test_a_saved_agent_can_be_loaded_under_another_protocol_or_none(cli, tmp_path):
    run = brief_run(cli, tmp_path / "run", "--protocol xlight")
    assert cli("export", run, "--out", tmp_path / "run.onnx").status == 0
    assert cli("export", run, "--protocol", "resco", "--out", tmp_path / "resco.onnx").status == 0
    for saved in run, tmp_path / "run.onnx":
        for given, times in ({}, (15, 2)), ({"protocol": "resco"}, (10, 0)), ({"protocol": None}, (5, None)):
            config = STREET.configure(clearway.load_agent(saved, **given).settings)
            assert (config.decision_interval, config.all_red) == times
    with pytest.raises(InputError, match="the protocol xlight fixes it at 3"):
        clearway.load_agent(run, yellow=4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("trained", "played", "note"),
    [
        ("--protocol xlight", {}, "under the protocol xlight, and plays here under no protocol"),
        ("--protocol xlight", {"protocol": "resco"}, "xlight, and plays here under the protocol resco"),
        ("", {"protocol": "xlight"}, "under no protocol, and plays here under the protocol xlight"),
        ("--decision-interval 10", {}, "to decide every 10 s, and decides here every 5 s"),
        ("--protocol xlight", {"protocol": "xlight"}, None),
        ("", {"decision_interval": 10}, None),  # it decides each second either way
    ],
)
def test_a_board_notes_a_run_that_decides_otherwise_than_in_training(cli, tmp_path, trained, played, note):
    run = brief_run(cli, tmp_path / "run", trained)
    row = clearway.score("street", run, seeds=1, grid="1x1", max_steps=4, **played).rows[0]
    assert note in row["note"] if note else "trained" not in row.get("note", "")


@pytest.mark.slow
def test_a_published_method_refuses_what_would_make_it_another(cli, tmp_path):
    result = cli("train street --network mplight --durations 10 20 --out", tmp_path / "run")
    assert (result.status, "leave out durations" in result.err) == (2, True), result.err
    result = cli("train flight4d --network mplight --out", tmp_path / "run")
    assert (result.status, "network for flight4d" in result.err) == (2, True), result.err
