"""The shipped agents get the figures that the manual publishes, on the manual's own seeds.

On another processor PyTorch may round differently and turn a close choice. The bounds leave room for that.
"""

import numpy as np
import pytest

import clearway

# From docs/training.md: the mean return of `ppo`, that of `rule-based`, and the most that p may be.
JUNCTIONS = {
    "basic_flow": (44.27, 43.39, 0.001),
    "emergency_priority": (100.3, 100.0, None),
    "dynamic_scenarios": (104.0, 93.6, 0.004),
    "fair_easy": (17.71, 17.69, None),
    "fair_medium": (51.45, 51.29, 0.001),
    "fair_hard": (28.48, 27.90, 0.001),
}
# From docs/training.md and docs/flight4d.md: the seeds, and then the board's figures per 100 episodes.
FLIGHTS = {
    "flight4d": (10_000, {"failed": 0.09, "congestion": 12.0, "exit_miss": 0.009, "clearances": 487}),
    "flight4d_busy": (100, {"failed": 1, "congestion": 443, "exit_miss": 0.015, "clearances": 1123}),
    "flight4d_dense": (100, {"failed": 3, "congestion": 1526, "exit_miss": 0.027, "clearances": 1381}),
}
# From docs/street.md: the mean delay in seconds, on the default grid.
STREET = {"ppo": 55.3, "max-pressure": 60.5, "actuated": 67.9}
# From docs/bluesky.md, for `busy`. Those are BlueSky's figures, and our model must come near them.
SECTOR = {"losses_per_hour": 0.006, "missed_exits": 1.1, "extra_time": 0.6, "clearances_per_flight": 1.7}


def test_every_task_has_published_figures():
    assert {*JUNCTIONS, *FLIGHTS, "street", "sector"} == set(clearway.TASKS)


@pytest.mark.parametrize("name", JUNCTIONS)
def test_a_junctions_agent_has_its_lead_over_the_rule(name):
    ours, rule, highest_p = JUNCTIONS[name]
    board = clearway.score(name, ["ppo", "rule-based"], 1000)
    assert [row["agent"] for row in board.rows] == ["ppo", "rule-based"]
    assert [row["return"] for row in board.rows] == pytest.approx([ours, rule], rel=0.001)
    if highest_p:
        assert board["ppo"]["versus_next"]["p_value"] <= highest_p


@pytest.mark.parametrize("name", FLIGHTS)
def test_a_flight_agent_fails_as_seldom_and_costs_as_little_as_published(name):
    seeds, published = FLIGHTS[name]
    row, hundreds = clearway.score(name, "ppo", seeds)["ppo"], seeds / 100
    assert row["failed"] == pytest.approx(published["failed"] * hundreds, abs=1)
    assert row["exit_miss"] == pytest.approx(published["exit_miss"], abs=0.001)
    for total in "congestion", "clearances":
        assert row[total] / hundreds == pytest.approx(published[total], rel=0.02)


def test_the_flight_agent_flies_other_numbers_of_aircraft():
    for n in (2, 9):
        assert np.mean(clearway.score("flight4d", "ppo", n_flights=n).episodes["ppo"]["failed"]) < 0.05


@pytest.mark.slow
def test_the_street_agent_is_ahead_of_the_two_best_rules_on_a_grid_that_it_never_trained_on():
    board = clearway.score("street", list(STREET))
    assert [row["agent"] for row in board.rows] == list(STREET)
    assert {row["agent"]: row["delay"] for row in board.rows} == pytest.approx(STREET, rel=0.01)
    assert board["ppo"]["versus_next"]["differs"]


@pytest.mark.slow
def test_the_sector_agent_keeps_a_busy_sector_apart_as_published():
    row = clearway.score("sector", "ppo", 26, scenario="busy")["ppo"]
    for column, room in zip(SECTOR, (0.005, 0.3, 0.1, 0.15), strict=True):
        assert row[column] == pytest.approx(SECTOR[column], abs=room)
