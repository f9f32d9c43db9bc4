import hashlib

import gymnasium as gym
import numba
import numpy as np
import pytest

import clearway
from clearway import InputError
from clearway.junction import RuleBasedAgent, TrafficEnv, get_config
from clearway.junction.fair import scenario
from clearway.junction.queues import join, on_approach

LEVELS = ["easy", "medium", "hard"]
E = 2


def test_the_ambulance_scene():
    env = gym.make("clearway/FairMedium-v0", arrivals=(0, 0), discharge=(3, 3), burst_chance=0)
    seed = next(seed for seed in range(10_000) if emergencies_of(env, seed) == [(12, E)])
    env.reset(seed=seed)
    *_, (*_, info) = (env.step(0) for _ in range(12))
    assert info["reward_terms"]["emergency_delay"] == pytest.approx(-0.05)
    state = env.batch.snapshot()
    join(state["junction"][0], state["_log"][0], 12, E, on_approach(E, 2), 0)  # two cars behind it
    env.batch.restore(state)
    assert env.step(1)[4]["reward_terms"]["switch"] == -0.20
    *_, info = env.step(0)
    assert info["avg_ev_clear_time"] == 2
    assert [info["reward_terms"][name] for name in ("golden_window", "throughput")] == pytest.approx(
        [0.25, 0.60]
    )


def emergencies_of(env, seed):
    env.reset(seed=seed)
    draws = [traffic(env, step)[2] for step in range(1, 15)]
    return [(step, a) for step, counts in enumerate(draws, 1) for a in range(4) if counts[a]]


@pytest.mark.parametrize(
    ("name", "pinned"),
    [
        ("fair_easy", "766cc4da2528ec40"),
        ("fair_medium", "a943f14f04eaefec"),
        ("fair_hard", "4284217056e3428b"),
    ],
)
def test_trajectories_are_those_of_this_version(name, pinned):
    """Eight episodes, which switch every 2 to 9 steps. A change here is a new version of the task."""
    envs, digest = gym.make_vec(clearway.TASKS[name].id, 8), hashlib.sha256()
    envs.reset(seed=0)
    for step in range(100):
        observations, rewards, *_ = envs.step((step % np.arange(2, 10) == 0).astype(int))
        digest.update(np.round(np.column_stack([observations, rewards]) * 1000).astype("<i8").tobytes())
    assert digest.hexdigest()[:16] == pinned


@numba.njit
def draw(settings, junction, step):
    key = junction[0].key
    return scenario.draw_discharge(settings[0], key, step), *scenario.draw_traffic(
        settings[0], key, junction[0].main_axis, step
    )


def traffic(env, step):
    """The step's discharge, then its regular and its emergency arrivals per approach."""
    discharge, *packed = draw(env.batch.world[0], env.batch.world[2], step)
    return discharge, *([each >> 16 * a & 0xFFFF for a in range(4)] for each in packed)


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("switch_chance", [0.03, 0.3])
def test_the_queues_are_those_of_a_list_of_vehicles(level, switch_chance):
    """Follows each vehicle by itself, as (arrival step, is an emergency), on traffic drawn apart."""
    env, rng = gym.make(clearway.TASKS[f"fair_{level}"].id), np.random.default_rng(0)
    config = env.config
    for seed in range(5):
        env.reset(seed=seed)
        lanes, green, red, cleared, clear_times = [[], [], [], []], 0, np.zeros(4), 0, []
        arrived, waited = np.zeros(4), np.zeros(4)
        for step in range(1, 101):
            switch = int(rng.random() < switch_chance)
            room, regulars, emergencies = traffic(env, step)
            turn = None
            for _ in range(room // (1 + switch)):
                pair = [lanes[2 * green], lanes[2 * green + 1]]
                if urgent := [(vehicle, k) for k in (0, 1) for vehicle in pair[k] if vehicle[1]]:
                    vehicle, k = min(urgent)
                    pair[k].remove(vehicle)
                    clear_times.append(step - vehicle[0])
                elif pair[0] or pair[1]:
                    turn = int(len(pair[1]) > len(pair[0])) if turn is None else 1 - turn
                    (pair[turn] or pair[1 - turn]).pop(0)
                else:
                    break
                cleared += 1
            for a, lane in enumerate(lanes):
                lane += [(step, False)] * regulars[a] + [(step, True)] * emergencies[a]
                red[a] = red[a] + 1 if lane and a // 2 != green else 0
            green ^= switch
            arrived += np.add(regulars, emergencies)
            waited += [len(lane) for lane in lanes]
            ages = [step - came for lane in lanes for came, urgent in lane if urgent]

            observation, reward, _, _, info = env.step(switch)
            assert observation.tolist() == [
                *map(len, lanes),
                *(sum(step - came + 1 for came, _ in lane) for lane in lanes),
                *(any(urgent for _, urgent in lane) for lane in lanes),
                green,
                step,
            ]
            assert info["total_cleared"] == cleared == arrived.sum() - observation[:4].sum()
            assert info["avg_ev_clear_time"] == pytest.approx(np.mean(clear_times + ages or [0]))
            starved = (red > config.starvation_limit).sum()
            assert info["reward_terms"]["fairness"] == pytest.approx(-0.3 * starved or 0.1)
            delay = sum(min(1, 0.05 * 4 ** (age / config.golden_window)) for age in ages)
            assert info["reward_terms"]["emergency_delay"] == pytest.approx(-delay)
            assert -1 <= reward <= 1
        means = (waited / np.maximum(arrived, 1))[arrived > 0]
        assert info["avg_waiting_time"] == pytest.approx(waited.sum() / arrived.sum())
        assert info["fairness_score"] == pytest.approx(means.sum() ** 2 / len(means) / (means**2).sum())


@pytest.mark.parametrize(
    ("level", "noop", "fixed", "to_reach"),
    [
        # The return and total_cleared, each with its standard deviation and the unit that it is rounded to.
        ("easy", [(-48.8, 14, 0.1), (25.2, 11, 0.1)], [(15.2, 1, 0.1), (49.3, 5, 0.1)], 17.5),
        ("medium", [(-69.1, 14, 0.1), (124, 42, 1)], [(47.3, 3, 0.1), (236, 14, 1)], 50.8),
        ("hard", [(-82.0, 9, 0.1), (218, 65, 1)], [(18.6, 4, 0.1), (257, 8, 1)], 25.4),
    ],
)
def test_reference_means(level, noop, fixed, to_reach):
    board = clearway.score(f"fair_{level}", ["noop", "fixed-time", "rule-based"], 3000)
    for agent, figures in {"noop": noop, "fixed-time": fixed}.items():
        for column, (mean, spread, unit) in zip(("return", "total_cleared"), figures, strict=True):
            assert board[agent][column] == pytest.approx(mean, abs=3 * spread * (2 / 3000) ** 0.5 + unit / 2)
    rules = board["rule-based"]
    assert rules["intervals"]["return"][1] >= to_reach
    assert (rules["rank"], rules["versus_next"]["differs"]) == (1, True)


@pytest.mark.parametrize("level", LEVELS)
def test_the_plain_interface_with_an_agent_that_starves_nobody(level):
    env, agent, returns, clear_times = TrafficEnv(get_config(level)), RuleBasedAgent(), [], []
    for seed in range(20):
        state, done, total = env.reset(seed), False, 0
        assert state.shape == (14,)
        while not done:
            state, reward, done, info = env.step(agent.select_action(state))
            assert info["reward_terms"]["fairness"] == 0.1
            total += reward
        returns.append(total)
        clear_times.append(info["avg_ev_clear_time"])
    assert max(clear_times) <= env.config.golden_window
    board = clearway.score(f"fair_{level}", {"agent": RuleBasedAgent()}, 20, 0)
    assert board["agent"]["return"] == pytest.approx(np.mean(returns))


def test_bad_input_to_the_plain_interface():
    with pytest.raises(InputError, match="easy, medium, hard"):
        get_config("brutal")
    with pytest.raises(InputError, match="get_config"):
        TrafficEnv("medium")
    with pytest.raises(InputError, match="lower bound"):
        TrafficEnv({"discharge": (5, 3)})
