"""Forks of a running episode, and the two controllers that search in them."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import clearway
from clearway.core.errors import InputError, ResetNeededError
from clearway.street import Forks, MaxPressure

CASES = Path(__file__).parents[1] / "data/sumo-cases"
SOURCES = {
    "flows": {"grid": "1x2", "pedestrians": 60},
    "rings": {"scenario": "easy", "phase_pairs": True, "approaches": True, "v2x": 0.5},
    "sumo": {"sumo": CASES / "nema.sumocfg"},
}


def under_way(settings, seed=0, steps=30):
    env = gym.make("clearway/Street-v1", **settings)
    rule, (observation, _) = MaxPressure(env.unwrapped.batch.config), env.reset(seed=seed)
    for _ in range(steps):
        observation, *_ = env.step(rule.predict(observation)[0])
    return env, rule, observation


def listed(tmp_path, times):
    """One junction, whose demand is a list of vehicles."""
    trips = "".join(f'<trip id="{k}" depart="{time}" from="WC" to="CE"/>' for k, time in enumerate(times))
    (tmp_path / "own.rou.xml").write_text(f"<routes>{trips}</routes>")
    files = f'<n value="{CASES / "net2.net.xml"}"/><r value="own.rou.xml"/>'
    (tmp_path / "own.sumocfg").write_text(f'<configuration>{files}<end value="1800"/></configuration>')
    return {"sumo": tmp_path / "own.sumocfg"}


@pytest.mark.parametrize("source", SOURCES)
def test_a_fork_that_keeps_the_future_plays_as_the_episode_then_does(source):
    env, rule, observation = under_way(SOURCES[source])
    forks = Forks(env, 2)
    forks.draw_futures([1, 2])
    forks.play(forks.batch.actions, 200)  # so that the copy is made over other traffic
    forks.keep_future()
    assert (forks.observe() == observation).all()
    for _ in range(40):
        action = rule.predict(observation)[0]
        frame = forks.step([action, action])
        observation, reward, *_ = env.step(action)
        assert (frame.observation == observation).all()
        assert (frame.reward == reward).all()


@pytest.mark.parametrize("source", SOURCES)
def test_nothing_that_forks_do_changes_the_episode(source):
    env, *_ = under_way(SOURCES[source])
    before, forks = env.unwrapped.batch.snapshot(), Forks(env, 3)
    forks.draw_futures([0, 1, 2])
    forks.play(forks.batch.actions + 1, 60, actuated_after=5)
    assert all(np.array_equal(array, before[name]) for name, array in env.unwrapped.batch.arrays.items())


@pytest.mark.parametrize("source", SOURCES)
def test_forks_with_one_seed_share_a_future_which_is_not_the_true_one(source):
    env, *_ = under_way(SOURCES[source], seed=7)
    forks, hold = Forks(env, 3), np.zeros((3, env.action_space.shape[0]), int)
    forks.draw_futures([7, 7, 8])
    drawn = forks.play(hold, 120, actuated_after=0).sum(axis=1)
    forks.keep_future()
    true = forks.play(hold, 120, actuated_after=0).sum(axis=1)
    assert drawn[0] == drawn[1]
    assert len({drawn[0], drawn[2], true[0]}) == 3


def test_a_drawn_future_owes_nothing_to_the_trips_that_were_to_come():
    env, *_ = under_way(SOURCES["flows"])
    forks, arrays = Forks(env, 1), env.unwrapped.batch.arrays

    def outcome():
        forks.draw_futures([3])
        return forks.play([[0, 0]], 300, actuated_after=0).tolist()

    first, trips = outcome(), arrays["_traffic.trips"][0]
    trips["journey"][trips["departs"] > 150] = 0
    arrays["_traffic.run"]["key"] += 1
    assert outcome() == first


def test_a_drawn_future_has_the_demands_rate(tmp_path):
    for settings, an_hour in (
        ({"grid": "1x1", "demand": 300}, 1200),
        (listed(tmp_path, range(0, 1800, 6)), 600),
    ):
        env, *_ = under_way(settings)
        forks, before = Forks(env, 40), env.unwrapped.batch.state.departed[0]
        forks.draw_futures(np.arange(40))
        forks.play(forks.batch.actions, 900, actuated_after=0)
        came = forks.batch.state.departed - before
        assert came.mean() == pytest.approx(an_hour / 4, rel=0.04)
        assert came.std() > 5


def test_play_gives_what_as_many_steps_would():
    env, *_ = under_way({"grid": "1x2", "each_second": True}, steps=100)
    forks, hold = Forks(env, 1), env.unwrapped.batch.state.target.copy()
    forks.keep_future()
    at_once = forks.play(hold, 20)
    forks.keep_future()
    assert at_once == pytest.approx(sum(forks.step(hold).details for _ in range(20)))


def test_a_fork_that_is_handed_to_actuated_plays_as_actuated_does():
    settings = {"scenario": "easy", "each_second": True, "phase_pairs": True, "max_steps": 120}
    env, *_ = under_way(settings, steps=0)
    forks = Forks(env, 1)
    forks.keep_future()
    forks.play(forks.batch.actions, 600, actuated_after=0)
    board = clearway.score("street", ["actuated"], seeds=1, seed0=0, **settings)
    assert forks.batch.state.delay[0] == pytest.approx(board["actuated"]["delay"])


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda forks: forks.draw_futures([1]), "a seed for each of the 2 forks"),
        (lambda forks: forks.draw_futures([1, -1]), "seed"),
        (lambda forks: forks.keep_future(1), "episode"),
        (lambda forks: forks.play([[0], [0]], 0), "seconds must be a whole number from 1"),
        (lambda forks: forks.play([[0], [0]], 2.5), "seconds must be a whole number"),
        (lambda forks: forks.play([[0], [0]], 5, [1, 2, 3]), "actuated_after"),
        (lambda forks: forks.play([[0], [9]], 5), "action"),
    ],
)
def test_bad_input_to_forks_is_refused(use, message):
    forks = Forks(under_way({"grid": "1x1"})[0], 2)
    forks.keep_future()
    with pytest.raises(InputError, match=message):
        use(forks)


def test_a_fork_needs_a_running_street_in_our_engine():
    with pytest.raises(InputError, match="the task street"):
        Forks(gym.make(clearway.TASKS["fair_easy"].id), 2)
    with pytest.raises(ResetNeededError):
        Forks(gym.make("clearway/Street-v1"), 2).keep_future()
    for agent in "lookahead", "planner":
        with pytest.raises(InputError, match="cannot run with engine=sumo"):
            clearway.score("street", [agent], grid="1x1", engine="sumo")


def test_looking_ahead_beats_the_rules_and_the_planner_gives_the_regret():
    agents = ["lookahead", "actuated", "max-pressure"]
    board = clearway.score("street", agents, seeds=3, regret=True, scenario="easy", max_steps=100)
    rules = min(board[name]["delay"] for name in agents[1:])
    assert board["planner"]["delay"] < board["lookahead"]["delay"] < 0.9 * rules
    assert (board["planner"]["rank"], board["lookahead"]["rank"]) == (None, 1)
    assert board["actuated"]["regret"]["delay"] > board["lookahead"]["regret"]["delay"] > 0
