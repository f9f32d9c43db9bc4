import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import clearway
from clearway import InputError
from clearway.air import FL_DEC2_T, FL_INC, FL_INC2_T, SPD_UP_T, Flight4DEnv, Priority4DController, action_for
from clearway.air.rules import file_plan


def scene(*aircraft, **settings):
    """An episode that starts with these aircraft, each (x, y, east, north, level, speed)."""
    env = Flight4DEnv(n_flights=len(aircraft), **settings)
    env.reset(seed=0)
    snapshot = env.batch.snapshot()
    for each, values in zip(snapshot["fleet"][0], aircraft, strict=True):
        each.x, each.y, each.east, each.north, each.level, each.speed = values
        file_plan(each)
    env.batch.restore(snapshot)
    env.batch.look()
    return env


def head_on(distance, level):
    return scene((-distance / 2, 0, 1, 0, 4, 200), (distance / 2, 0, -1, 0, level, 200))


@pytest.mark.parametrize(("level", "mid_air", "congestion"), [(4, True, 1), (5, False, 1), (6, False, 0)])
def test_a_pair_that_passes_within_a_step(level, mid_air, congestion):
    # They are 400 m apart at both ends of the step.
    _, _, terminated, _, info = head_on(400, level).step(0)
    assert (terminated, info["congestion_events"]) == (mid_air, congestion)
    assert info["reward_terms"]["crash"] == -3 * 3 * 49 * mid_air


@pytest.mark.parametrize(("distance", "mid_air"), [(200, True), (700, False)])
def test_a_climb_of_two_levels_is_clear_from_half_way(distance, mid_air):
    # At 400 m/s they come within 100 m after 0.25 s or 1.5 s, and the climb is a level clear after 1 s.
    assert head_on(distance, 4).step(action_for(0, FL_INC2_T))[2] == mid_air


def test_climbing_through_another_is_a_mid_air():
    assert head_on(400, 5).step(action_for(0, FL_INC2_T))[2]


def test_a_level_macro_is_away_for_one_step_less_than_its_hold():
    env = scene((-9000, 0, 1, 0, 4, 200), hold_steps=3)
    away = [env.step(action)[4]["d_alt_exit"][0] for action in (action_for(0, FL_DEC2_T), 0, 0)]
    assert away == [-2, -2, 0]


@pytest.mark.parametrize(
    ("speed", "speeds", "dt_exit"), [(235, [270, 200, 235], 0), (200, [235, 200, 200], -0.35)]
)
def test_a_pulse_repays_itself_unless_the_speed_is_at_its_limit(speed, speeds, dt_exit):
    env = scene((-9000, 0, 1, 0, 4, speed), hold_steps=1)
    for action, expected in zip((action_for(0, SPD_UP_T), 0, 0), speeds, strict=True):
        *_, info = env.step(action)
        assert env.batch.state.speed[0, 0] == expected
    assert info["dt_exit"][0] == pytest.approx(dt_exit)


def test_an_aircraft_is_handed_off_as_it_is():
    env = scene((9900, 0, 1, 0, 4, 200))
    for _ in range(8):
        *_, info = env.step(action_for(0, FL_INC2_T))
    assert (env.batch.state.x[0, 0], info["exit_miss"], info["invalids"]) == (10_300, 2, 7)


def test_a_spent_budget_truncates():
    env = scene((0, 0, 1, 0, 4, 200), max_clearances=2)
    assert [env.step(action_for(0, FL_INC))[3] for _ in range(2)] == [False, True]


def test_a_masked_action_flies_as_an_idle():
    masked, idle = (gym.make_vec("Flight4DEnv-v0", 256) for _ in range(2))
    masked.reset(seed=0), idle.reset(seed=0)
    rng, tried = np.random.default_rng(0), 0
    for _ in range(80):
        actions = rng.integers(0, 36, 256)
        legal = masked.action_masks()[np.arange(256), actions]
        *ours, info = masked.step(actions)
        *theirs, idle_info = idle.step(actions * legal)
        assert all(map(np.array_equal, ours, theirs))
        assert not idle_info["invalids"].any()
        tried += info["invalids"].sum()
    assert tried > 1000


@pytest.mark.parametrize("settings", [{}, {"n_flights": 20, "n_range": (0, 9), "hold_steps": 1}])
def test_an_untouched_aircraft_has_no_deviation(settings):
    envs = gym.make_vec("Flight4DEnv-v0", 256, **settings)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    for _ in range(80):
        observations, *_, info = envs.step(envs.action_space.sample())
        untouched = envs.batch.state.n_clearances == 0
        assert not info["dt_exit"][untouched].any()
        assert not info["d_alt_exit"][untouched].any()
        assert observations in envs.observation_space
    assert info["dt_exit"].any()


def test_set_n_range_starts_with_the_next_episode():
    env = Flight4DEnv()
    assert env.reset(seed=900_000)[1]["n"] == 3
    env.set_n_range(5, 9)
    assert env.step(0)[4]["n"] == 3
    with pytest.raises(InputError, match="lower bound"):
        env.set_n_range(3, 2)
    assert env.reset()[1]["n"] == 5


@pytest.mark.parametrize(
    "settings", [{"hold_steps": 0}, {"n_flights": 51}, {"n_range": 3}, {"w_safe": np.nan}]
)
def test_bad_settings(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        Flight4DEnv(**settings)


def test_a_seed_whose_draws_all_fail_gets_an_error():
    # Seed 900013 needs two draws. Uncompiled, the rules can be given a limit of one.
    code = (
        "from clearway.air import Flight4DEnv, scenario; scenario.MAX_DRAWS = 1;"
        "env = Flight4DEnv(); env.reset(seed=0); print(env.step(0)[1]); env.reset(seed=900_013)"
    )
    uncompiled = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([sys.executable, "-c", code], env=uncompiled, capture_output=True, text=True)
    assert "InputError: seed 900013 gives no valid scenario" in done.stderr
    env = Flight4DEnv()
    env.reset(seed=0)
    assert float(done.stdout) == pytest.approx(env.step(0)[1])


@pytest.mark.parametrize(
    ("agent", "n_flights", "failed", "congestion", "clearances", "exit_miss"),
    [
        ("noop", 2, 1, 3, 0, 0),
        ("fl_inc", 2, 0, 5, 1, 0.5),
        ("fl_dec", 2, 0, 5, 1, 0.5),
        ("fl_inc2_t", 2, 0, 2, 1, 0),
        ("fl_dec2_t", 2, 0, 2, 1, 0),
        ("spd_dn_t", 2, 0, 5, 1, 0),
        ("spd_up_t", 2, 0, 4, 1, 0),
        ("resume", 2, 0, 5, 2, 0),
        ("split", 5, 0, 0, 4, 0),
        ("macro", 5, 0, 2, 1, 0),
        ("speed", 5, 0, 5, 2, 0.035),
    ],
)
def test_demonstration(agent, n_flights, failed, congestion, clearances, exit_miss):
    row = clearway.score("flight4d", agent, 1, 2, n_flights=n_flights, n_range=(2, 2))[agent]
    assert (row["failed"], row["congestion"], row["clearances"]) == (failed, congestion, clearances)
    assert row["exit_miss"] == pytest.approx(exit_miss, abs=5e-4)


def test_the_demonstration_pair_meets_at_step_18():
    env = Flight4DEnv(n_flights=2, n_range=(2, 2))
    env.reset(seed=2)
    assert [env.step(0)[2] for _ in range(18)] == [False] * 17 + [True]


def test_the_board():
    board = clearway.score("flight4d")
    assert [row["agent"] for row in board.rows] == ["rule-based", "random", "noop"]
    noop, rules = board["noop"], board["rule-based"]
    assert [noop[key] for key in ("failed", "congestion", "exit_miss", "clearances")] == [100, 563, 0, 0]
    assert rules["failed"] <= 1
    assert rules["congestion"] <= 30
    assert rules["exit_miss"] <= 0.05


def test_the_controller_takes_one_observation_or_many():
    observations, _ = gym.make_vec("Flight4DEnv-v0", 8, n_flights=9).reset(seed=0)
    controller = Priority4DController()
    actions, _ = controller.predict(observations)
    assert actions.all()
    assert actions.tolist() == [controller.predict(row)[0] for row in observations]
    with pytest.raises(InputError, match="20 values per aircraft"):
        controller.predict(np.zeros(24))
