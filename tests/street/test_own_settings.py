"""An agent that chooses its own steps, phases and observation shares a board with those that do not."""

import shutil

import gymnasium as gym
import numpy as np
import pytest

import clearway
from clearway.contest.process import EntryProcess, Limits
from clearway.core.agent import Controller
from clearway.evaluate.film import Film
from clearway.evaluate.play import play
from clearway.street import MaxPressure, network_of
from clearway.street.approaches import APPROACH_VALUES
from clearway.train.options import SHIPPED

STREET = clearway.TASKS["street"]
SETTINGS = {"scenario": "easy", "max_steps": 40}


class AsActuated(Controller):
    """Asks, each second, for what the observation says that `actuated` would."""

    overrides = {"each_second": True, "phase_pairs": True, "approaches": True}  # noqa: RUF012

    def act(self, batch, observation):
        return observation[..., batch.state.network.parts["actuated"]].argmax(axis=-1)


def test_the_observation_has_what_actuated_would_ask_for():
    board = clearway.score("street", {"own": AsActuated(), "rule": "actuated"}, seeds=3, **SETTINGS)
    assert board["own"]["delay"] == pytest.approx(board["rule"]["delay"])
    assert "may not set" not in board["own"]["note"]


def test_its_recordings_replay_on_a_board_with_the_usual_settings(tmp_path):
    played = clearway.score(
        "street", {"own": AsActuated(), "rule": "max-pressure"}, 2, record=tmp_path, **SETTINGS
    )
    again = clearway.score("street", [tmp_path, "max-pressure"])
    assert again["own"]["delay"] == played["own"]["delay"]
    assert again["rule"]["delay"] == again["max-pressure"]["delay"] == played["rule"]["delay"]


def test_its_film_keeps_time_with_the_others():
    config = STREET.configure(SETTINGS)
    film = Film(STREET, config, AsActuated(), 0)
    assert [int(film.batch.state.time[0]) for _ in film] == list(range(0, 201, 5))


def test_its_junctions_are_tallied_as_the_others_are():
    paper = clearway.compare("street", {"own": AsActuated(), "rule": "actuated"}, {"easy": SETTINGS}, seeds=2)
    own, rule = (
        [row["mean"] for row in paper.junctions if row["method"] == name] for name in ("own", "rule")
    )
    assert own == pytest.approx(rule, rel=0.01)
    assert len(own) == 2 * 4  # junctions, and their columns


def lanes_seen(settings, seconds):
    """[second, junction, lane] for each value, under max-pressure."""
    settings = settings | {"approaches": True, "each_second": True}
    env, parts = gym.make(STREET.id, **settings), network_of(**settings).parts
    rule, seen = MaxPressure(STREET.configure(settings)), [env.reset(seed=0)[0]]
    for _ in range(seconds):
        seen.append(env.step(rule.predict(seen[-1])[0])[0])
    env.close()
    seen = np.array(seen)
    values = np.split(seen[..., parts["approaches"]], len(APPROACH_VALUES), axis=-1)
    return dict(zip(APPROACH_VALUES, values, strict=True)) | {name: seen[..., parts[name]] for name in parts}


@pytest.mark.parametrize("engine", ["model", pytest.param("sumo", marks=pytest.mark.slow)])
def test_the_approaches_agree_with_the_demand_and_the_plain_counts(engine):
    seen = lanes_seen({"grid": "1x2", "demand": 300, "engine": engine}, 900)
    assert seen["flow"][600:].sum(axis=-1).mean() == pytest.approx(4 * 300, rel=0.15)
    assert (seen["due_2"] + seen["due_4"] + seen["due_7"] <= seen["moving"]).all()
    assert ((seen["tail"] > 0) == (seen["stopped"] > 0)).all()
    assert (seen["at_line"] <= seen["stopped"]).all()
    assert (seen["green_for"] * seen["red_for"] == 0).all()
    assert (seen["waited"] <= seen["busy_for"]).all()
    # Each junction gets 300 an hour from the other, and counts each vehicle for the 10 s of a bin.
    assert seen["platoon_10"][100:].sum(axis=-1).mean() == pytest.approx(300 / 360, rel=0.25)


@pytest.mark.slow
def test_a_run_folder_plays_in_a_contest_as_it_does_on_the_board(tmp_path):
    shutil.copytree(SHIPPED / "street", tmp_path / "entry")
    config, limits = STREET.configure(SETTINGS), Limits(seconds=120, megabytes=4000)
    with EntryProcess(tmp_path / "entry", STREET, config, limits) as entry:
        delays = play(STREET, config, entry, np.arange(2))["delay"]
    assert delays.mean() == clearway.score("street", "ppo", 2, 0, **SETTINGS)["ppo"]["delay"]


def test_a_teachers_examples_have_its_steps(cli, tmp_path):
    result = cli(
        "dataset street --agent ppo --scenario easy --seeds 1 --max-steps 10 --out", tmp_path / "a.jsonl"
    )
    assert result.status == 0
    assert "Every 1 s" in (tmp_path / "a.jsonl").read_text()
