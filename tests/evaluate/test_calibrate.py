import json

import pytest


@pytest.fixture
def calibrate(cli):
    return lambda line: json.loads(cli(f"calibrate {line} --json").out)


def test_a_term_is_discounted_from_its_step(calibrate):
    # One clearance in step 15, and one mid-air in step 18 with 32 steps left.
    result = calibrate(
        "flight4d --n-flights 2 --n-range 2 2 --seed0 2 --seeds 1 --agent fl_inc --agent noop --w-clearance 2"
    )
    cleared, idle = result["rows"]
    assert cleared["terms"]["action"] == pytest.approx(-2 * 0.99**14)
    assert idle["terms"]["crash"] == pytest.approx(-9 * 32 * 0.99**17)
    assert sum(idle["shares"].values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ("flight4d --agent rule-based --collision-rate 0", "by a crash is cheaper for rule-based"),
        ("flight4d --agent rule-based --max-clearances 13 --w-clearance 0", "by spending the budget"),
        ("basic_flow --agent fixed-time --w-collision 0 --w-queue 1", "by gridlock"),
        ("flight4d --agent rule-based --agent noop --w-clearance 100", "orders agents differently"),
    ],
)
def test_warnings(calibrate, options, warning):
    assert any(warning in each for each in calibrate(f"{options} --seeds 20")["warnings"])


def test_a_sound_reward_gets_no_warning(cli):
    assert "No warnings." in cli("calibrate basic_flow --agent rule-based --agent fixed-time --seeds 20").out


def test_a_reward_hook_is_weighed_in_place_of_the_terms(calibrate, tmp_path):
    """A cost for every step makes a crash the cheapest way out."""
    (tmp_path / "mine.py").write_text("def reward(state, terms):\n    return 0 * terms['action'] - 1")
    result = calibrate(f"flight4d --agent rule-based --agent noop --seeds 5 --hooks {tmp_path / 'mine.py'}")
    assert result["rows"][0]["terms"] == {"hook": pytest.approx(-sum(0.99**step for step in range(50)))}
    assert (
        "Ending early pays noop more than going on pays any other agent, in 5 of 5" in result["warnings"][0]
    )
    assert "orders agents differently" in result["warnings"][1]
