"""PettingZoo, hooks, words and pictures."""

import csv
import itertools
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import clearway
from clearway.sector import SECTOR, Clearance, parallel_env
from clearway.sector.labels import Box, Labeller


@pytest.mark.filterwarnings("ignore:No agents present but not all possible_agents")
def test_pettingzoos_own_checks():
    parallel_api_test(parallel_env(scenario="quiet", max_steps=100), num_cycles=120)
    parallel_seed_test(lambda: parallel_env(scenario="quiet", max_steps=20), num_cycles=10)


def test_agents_come_and_go_with_their_flights(scene):
    scene.flight("FIRST", (0, -10), (0, 10)).flight("SECOND", (20, -10), (20, 10), due=60)
    scene.flight("LAST", (0, -40), (0, 40), due=600)
    env, events = parallel_env(scn=scene.path, max_steps=70), []
    assert list(env.reset(seed=0)[0]) == ["FIRST"]
    while env.agents:
        before = env.agents
        *_, terminations, truncations, infos = env.step(dict.fromkeys(before, 0))
        for agent, info in infos.items():
            happened = {
                "comes": agent not in before,
                "leaves": terminations[agent],
                "is cut off": truncations[agent],
            }
            events += [
                (info["time"], agent, event) for event, has_happened in happened.items() if has_happened
            ]
    assert events == [
        (60, "SECOND", "comes"),
        (150, "FIRST", "leaves"),
        (210, "SECOND", "leaves"),
        (600, "LAST", "comes"),
        (700, "LAST", "is cut off"),
    ]


def test_an_action_for_a_flight_that_is_not_there_is_refused(scene):
    env = parallel_env(scn=scene.head_on().path)
    env.reset(seed=0)
    with pytest.raises(clearway.InputError, match="'NORTH'"):
        env.step({"EAST": 0, "WEST": 0, "NORTH": 0})


def test_a_hook_can_forbid_changes_of_level():
    class TurnsOnly:
        def allow(self, state):
            return np.broadcast_to(np.arange(len(Clearance)) < Clearance.CLIMB, (*state.altitude.shape, 15))

    env = gym.make("clearway/Sector-v0", hooks=TurnsOnly())
    observation, _ = env.reset(seed=0)
    masks = observation[:, env.unwrapped.network.parts["mask"]]
    assert masks[:, Clearance.LEFT_5].any()
    assert not masks[:, Clearance.CLIMB :].any()


def test_a_conflict_is_told_in_a_controllers_words(scene):
    """After 100 s they are 54.5 NM apart, and close at 918 kt."""
    scene.head_on(apart=3).flight("OTHER", (-40, 30), (40, 30)).start().step(10)
    batch = scene.env.batch
    assert SECTOR.describe_state(batch, 0, scene.row("EAST"), brief=True).splitlines() == [
        "EAST: FL370, track 090, Mach 0.80, direct. Its exit is 67 NM ahead, at FL370.",
        "Traffic WEST, 12 o'clock, 55 NM, FL370, track 270, passing at 3.0 NM. CONFLICT in 198 s.",
    ]
    assert set(np.flatnonzero(SECTOR.needs_attention(batch, 0))) == {scene.row("EAST"), scene.row("WEST")}
    warning = SECTOR.guide(scene.env.config).panels(batch, 0)[scene.row("EAST")].status
    assert warning.endswith("Too close to WEST in 198 s.")
    assert (scene.step(19).info["losses"], scene.step().info["losses"]) == (0, 1)


@pytest.mark.parametrize("seed", range(5))
def test_no_label_covers_another_or_an_aircraft(seed):
    rng, screen = np.random.default_rng(seed), Box(0, 0, 700, 700)
    labeller, places, velocities = Labeller(screen), rng.uniform(0, 700, (60, 2)), rng.normal(0, 5, (60, 2))
    for step in range(10):
        moved = (places + step * velocities).clip(0, 700).tolist()
        boxes = list(labeller.place(dict(enumerate(moved)), dict.fromkeys(range(60), (52, 24))).values())
        assert len(boxes) >= 57
        for (left, top, right, bottom), other in itertools.permutations(boxes, 2):
            assert min(right, other.right) <= max(left, other.left) or min(bottom, other.bottom) <= max(
                top, other.top
            )
        assert not any(
            left < x < right and top < y < bottom for left, top, right, bottom in boxes for x, y in moved
        )


def test_a_comparison_leaves_out_the_column_that_mvp_lacks(cli, tmp_path):
    line = "compare sector --method mvp --method rule-based --method noop --max-steps 60 --seeds 3 --out"
    result = cli(line, tmp_path)
    assert result.status == 0, result.err
    with (tmp_path / "results.csv").open(encoding="utf-8-sig") as file:
        columns = Counter(row["method"] for row in csv.DictReader(file))
    assert columns == {"mvp": 3, "rule-based": 4, "noop": 4}
