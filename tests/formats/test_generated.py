import numpy as np
import pytest

import clearway
from clearway import InputError
from clearway.formats.generated.kinds import KINDS
from clearway.formats.generated.scenario import generated_corridor
from clearway.formats.generated.signals import MOST_STAGES, flow_ratio
from clearway.formats.loading import load_network
from clearway.roads.signals.design import Design
from clearway.street.config import StreetConfig


def corridor(name="varied", seed=0, **settings):
    return generated_corridor(StreetConfig(scenario=name, network_seed=seed, **settings))


def test_a_name_and_a_seed_fix_the_network():
    assert corridor(seed=5) == corridor(seed=5)
    assert corridor(seed=5).nodes != corridor(seed=6).nodes


@pytest.mark.parametrize(
    ("name", "signals", "lanes", "trips"),
    [
        ("easy", 2, 16, 1549),
        ("arterial", 6, 70, 7325),
        ("town", 9, 111, 6214),
        ("rush-hour", 12, 103, 6484),
        ("saturated", 9, 75, 6130),
    ],
)
def test_the_named_scenarios_stay_as_published(name, signals, lanes, trips):
    network = load_network(StreetConfig(scenario=name))
    at_stop_lines = {each.source for signal in network.signals for each in signal.movements}
    assert (len(network.signals), len(at_stop_lines)) == (signals, lanes)
    assert network.demand.expected(0, 3600) == pytest.approx(trips, abs=0.5)


def test_networks_vary_in_every_way():
    nodes = [node for seed in range(30) for node in corridor(seed=seed).nodes.values()]
    approaches = [each for node in nodes for each in node.approaches.values()]
    lefts = [each.turnings["L"] for each in approaches if "L" in each.turnings]
    assert {len(node.approaches) for node in nodes} == {3, 4}
    assert {len(each.lanes) for each in approaches} == {1, 2, 3, 4, 5}
    assert len({each.length for each in approaches}) > 20
    assert len({(bool(each.protected), bool(each.permitted)) for each in lefts}) == 3
    assert {("L",), ("L", "T"), ("L", "T", "R"), ("L", "R")} <= {
        lane.turns for each in approaches for lane in each.lanes
    }


@pytest.mark.parametrize("name", KINDS)
def test_traffic_is_conserved_and_loads_the_busiest_junction_as_stated(name):
    nodes, (least, most) = corridor(name, 3).nodes, KINDS[name].load
    assert least - 1e-3 < max(map(flow_ratio, nodes.values())) < most + 1e-3
    for node in nodes.values():
        for approach in (each for each in node.approaches.values() if each.neighbour):
            before = nodes[approach.neighbour]
            sent = sum(
                each.volume for *_, each in before.turnings() if each.to == before.leg_towards(node.id)
            )
            assert approach.volume == pytest.approx(sent)


def test_only_the_easy_scenario_has_level_demand():
    def peak_over_trough(name):
        demand = load_network(StreetConfig(scenario=name)).demand
        rates = [demand.expected(start, start + 600) for start in range(0, 3600, 600)]
        return max(rates) / min(rates)

    assert peak_over_trough("easy") == pytest.approx(1)
    assert peak_over_trough("rush-hour") > 1.8


def test_generated_signals_are_sound_as_they_stand():
    for seed in range(12):
        config = StreetConfig(scenario="varied", network_seed=seed, pedestrians=50 * (seed % 2))
        network = load_network(config)
        assert network.notes["change"] + network.notes["doubt"] == []
        for design in (Design(signal, config) for signal in network.signals):
            assert design.mended == []
            assert 2 <= len(design.stages) <= MOST_STAGES
            assert all(
                any(s.lights[k] in "gG" for s in design.stages) for k in range(len(design.signal.heads))
            )


def test_the_settings_reach_the_plan():
    for controller in corridor("town", cycle=140, yellow=4, all_red=1).controllers:
        assert controller.timing.cycle == pytest.approx(140)
        assert {(each.yellow, each.red_clearance) for each in controller.timing.phases} == {(4, 1)}


def test_the_scenarios_run_from_easy_to_saturated():
    delays = [
        clearway.score("street", "actuated", 1, scenario=name).rows[0]["delay"]
        for name in ("easy", "town", "saturated")
    ]
    assert delays[0] < 20
    assert np.all(np.divide(delays[1:], delays[:-1]) > 2)


def test_sumo_drives_a_generated_network_as_we_do():
    ours, sumo = (
        clearway.score("street", "fixed-time", 1, scenario="arterial", max_steps=120, engine=engine).rows[0]
        for engine in ("model", "sumo")
    )
    assert ours["delay"] == pytest.approx(sumo["delay"], rel=0.1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scenario": "tawn"}, "unknown scenario 'tawn'; choose from easy, arterial"),
        ({"network_seed": 3}, "network_seed is for scenario, but the source is grid"),
        ({"scenario": "town", "grid": "2x2"}, "scenario and grid each describe the streets; give only one"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(InputError, match=message):
        clearway.score("street", "actuated", 1, **settings)
