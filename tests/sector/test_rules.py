import hashlib
import itertools

import gymnasium as gym
import numpy as np
import pytest
from pyproj import Geod

import clearway
from clearway.sector import Clearance, ProbingController

ID = "clearway/Sector-v0"
KNOTS = 458.9  # Mach 0.8 in the stratosphere


def test_a_direct_flight_keeps_its_speed_and_leaves_at_its_exit_on_time(scene):
    scene.flight("A", (-40, 0), (40, 0)).start().step(36)
    assert scene.seen("A", "x") == pytest.approx(-40 + KNOTS / 10, abs=0.05)
    info = scene.finish()
    assert (info["left"], info["missed_exits"], info["losses_per_hour"]) == (1, 0, 0)
    assert info["extra_time"] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(
    ("wind_from", "ground_speed"), [(270, KNOTS + 60), (90, KNOTS - 60), (0, (KNOTS**2 - 60**2) ** 0.5)]
)
def test_the_wind_changes_the_ground_speed_and_not_the_track_or_the_extra_time(
    scene, wind_from, ground_speed
):
    scene.flight("A", (-40, 0), (40, 0)).start(wind=60, wind_from=wind_from).step(36)
    assert [scene.seen("A", "x"), scene.seen("A", "y")] == pytest.approx(
        [-40 + ground_speed / 10, 0], abs=0.05
    )
    assert scene.finish()["extra_time"] == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(
    ("apart", "level", "losses"), [(0, 370, 1), (4.98, 370, 1), (5.02, 370, 0), (0, 380, 0), (0, 360, 0)]
)
def test_separation_is_lost_within_five_miles_on_one_level_and_a_pair_counts_once(
    scene, apart, level, losses
):
    """At 4.98 NM they are too close for under 4 s, and at the end of no step."""
    info = scene.head_on(apart, level).start().finish()
    assert info["losses"] == losses
    assert info["losses_per_hour"] == pytest.approx(losses / (2 * 620 / 3600), rel=0.02)


def test_one_that_climbs_through_anothers_level_loses_separation(scene):
    scene.flight("EAST", (-40, 0), (40, 0), 360, 380).flight("WEST", (40, 0), (-40, 0))
    assert scene.start().step(27).step(EAST=Clearance.EXIT_LEVEL).finish()["losses"] == 1
    assert scene.start().step(EAST=Clearance.EXIT_LEVEL).finish()["losses"] == 0


def test_the_pilot_waits_five_seconds_and_then_turns_at_the_aircrafts_own_rate(scene):
    scene.flight("A", (0, -40), (0, 40)).start()
    rate = scene.seen("A", "turn_rate")
    scene.step(A=Clearance.RIGHT_40)
    to_turn = np.degrees(np.arctan2(-scene.seen("A", "speed_right"), scene.seen("A", "speed_ahead")))
    assert 0.6 < rate < 1.2
    assert to_turn == pytest.approx(40 - 5 * rate, abs=0.05)
    assert scene.step(8).seen("A", "speed_right") == pytest.approx(0, abs=0.01)
    assert scene.seen("A", "ahead_x") == pytest.approx(np.sin(np.radians(40)), abs=0.001)


@pytest.mark.parametrize(("sent_direct", "missed"), [(False, 100), (True, 0)])
def test_a_turn_holds_until_the_aircraft_is_sent_direct(scene, sent_direct, missed):
    scene.flight("A", (0, -40), (0, 40)).start().step(20, A=Clearance.LEFT_10)
    info = scene.step(A=Clearance.DIRECT if sent_direct else Clearance.NONE).finish()
    assert (info["missed_exits"], info["clearances_per_flight"]) == (missed, 1 + sent_direct)
    assert info["extra_time"] > 0.5


@pytest.mark.parametrize(
    ("clearance", "missed"), [(Clearance.NONE, 100), (Clearance.CLIMB, 100), (Clearance.EXIT_LEVEL, 0)]
)
def test_a_flight_must_be_cleared_to_its_exit_level(scene, clearance, missed):
    scene.flight("A", (0, -40), (0, 40), 370, 390).start()
    assert scene.step(A=clearance).finish()["missed_exits"] == missed


def test_flying_slower_costs_its_share_of_time_and_flying_faster_earns_nothing(scene):
    scene.flight("A", (0, -40), (0, 40))
    assert scene.start().step(A=Clearance.SLOWER).finish()["extra_time"] == pytest.approx(
        100 * 0.02 / 0.78, abs=0.1
    )
    assert scene.start().step(A=Clearance.FASTER).finish()["extra_time"] == pytest.approx(0, abs=1e-6)


def test_what_a_pilot_would_refuse_is_masked_and_costs_nothing(scene):
    scene.flight("A", (0, -40), (0, 40)).start().step(A=Clearance.FASTER).step(A=Clearance.FASTER)
    refused = [each for each in Clearance if not scene.seen("A", "mask")[each]]
    assert refused == [
        Clearance.DIRECT,
        Clearance.FASTER,
        Clearance.CLIMB,
        Clearance.DESCEND,
        Clearance.EXIT_LEVEL,
    ]
    assert scene.step(A=Clearance.FASTER).reward == 0
    assert (scene.seen("A", "mach_steps"), scene.info["clearances"]) == (2, 2)


def test_an_aircraft_cannot_be_kept_circling_to_dilute_the_losses(scene):
    scene.flight("A", (0, -40), (0, 40)).start()
    while scene.flying():
        scene.step(A=Clearance.RIGHT_40)
    assert (scene.info["missed"], scene.info["time"] < 1.5 * 630 + 310) == (1, True)


def test_a_flight_waits_until_it_is_clear_and_its_wait_is_extra_time(scene):
    """B is due 10 s behind A, and needs 5 NM, which takes A 39 s."""
    scene.flight("A", (0, -40), (0, 40)).flight("B", (0, -40), (0, 40), due=10).start()
    assert (scene.step(3).flying(), scene.info["waiting"]) == (["A"], 1)
    assert scene.step().flying() == ["A", "B"]
    info = scene.finish()
    assert (info["losses"], info["extra_time"]) == (0, pytest.approx(100 * 30 / (2 * 620), abs=0.01))


def test_a_flight_that_finds_no_row_waits_and_counts_even_if_it_never_enters(scene):
    scene.flight("A", (0, -40), (0, 40)).flight("B", (20, -40), (20, 40), due=10)
    assert scene.start(capacity=1, max_steps=11).finish()["extra_time"] == pytest.approx(
        100 * 100 / 110, abs=0.1
    )


def test_the_observation_has_the_most_threatening_neighbour_first(scene):
    scene.head_on(apart=2).flight("NEARER", (-40, 10), (40, 10)).start()
    assert list(scene.seen("EAST", "neighbour_row")[:2]) == [scene.row("WEST"), scene.row("NEARER")]
    first = [
        scene.seen("EAST", f"neighbour_{part}")[0] for part in ("ahead", "right", "speed_ahead", "above")
    ]
    assert first == pytest.approx([80, -2, -KNOTS, 0], abs=0.3)
    assert not scene.seen("EAST", "neighbour_leaves_in")[2:].any()


def test_each_aircraft_pays_for_its_own_loss(scene):
    scene.head_on().flight("OTHER", (-40, 20), (40, 20)).start()
    while not scene.info["losses"]:
        scene.step()
    rewards = [scene.info["aircraft_rewards"][scene.row(name)] for name in ("EAST", "WEST", "OTHER")]
    assert rewards == pytest.approx([-100, -100, 0], abs=0.01)


@pytest.mark.parametrize("agent", ["rule-based", "mvp", "ppo"])
@pytest.mark.parametrize("apart", [0, 3])
def test_each_controller_parts_a_head_on_pair_at_little_cost(scene, agent, apart):
    row = clearway.score("sector", agent, 1, scn=scene.head_on(apart).path, max_steps=90)[agent]
    assert (row["losses_per_hour"], row["missed_exits"]) == (0, 0)
    assert row["extra_time"] < 3


def test_mvp_has_no_count_of_clearances_and_says_why():
    board = clearway.score("sector", ["mvp", "noop"], 2, scenario="quiet", max_steps=60)
    assert (board["mvp"]["clearances_per_flight"], board["noop"]["clearances_per_flight"]) == (None, 0)
    assert "steers itself" in str(board)


def play(env, choose, seed):
    """Yields the aircraft that are flying after each step."""
    observation, _ = env.reset(seed=seed)
    for _ in range(env.config.max_steps):
        observation, *_, info = env.step(choose(observation))
        yield env.batch.arrays["fleet"][0][info["flight_numbers"] >= 0].copy(), info


@pytest.mark.parametrize("seed", range(3))
def test_the_losses_are_those_that_a_plain_search_along_geodesics_finds(seed):
    """It looks only at the ends of steps. So it finds all those of 5 NM, and at 5.3 NM it finds some more."""
    env, globe = gym.make(ID, scenario="one-level", max_steps=90).unwrapped, Geod(a=6_371_000, f=0)
    env.action_space.seed(seed)
    rng, closest = np.random.default_rng(seed), {}
    for _, info in play(
        env, lambda _: env.action_space.sample() * (rng.random(env.action_space.shape) < 0.05), seed
    ):
        fleet = env.batch.arrays["fleet"][0]
        fleet = fleet[fleet["stage"] >= 2]  # flying, or just left
        north, east = np.degrees(
            [np.arcsin(fleet["globe_z"]), np.arctan2(fleet["globe_y"], fleet["globe_x"])]
        )
        for a, b in itertools.combinations(range(len(fleet)), 2):
            pair, miles = (
                frozenset(fleet["flight"][[a, b]]),
                globe.inv(east[a], north[a], east[b], north[b])[2] / 1852,
            )
            closest[pair] = min(closest.get(pair, 99), miles)
        losses = info["losses"]
    surely, perhaps = (sum(miles < limit for miles in closest.values()) for limit in (5, 5.3))
    assert 10 < surely <= losses <= perhaps


def test_every_agent_meets_the_same_flights():
    env, rule = gym.make(ID, max_steps=90).unwrapped, ProbingController()
    plans = [
        {
            each["flight"]: (each["exit_x"], each["exit_level"], each["filed_mach"])
            for fleet, _ in play(env, choose, 3)
            for each in fleet
        }
        for choose in (
            lambda observation: np.zeros(len(observation), int),
            lambda observation: rule.predict(observation)[0],
        )
    ]
    common = plans[0].keys() & plans[1].keys()
    assert len(common) > 0.95 * len(plans[0]) > 50
    assert all(plans[0][flight] == plans[1][flight] for flight in common)


@pytest.mark.parametrize(
    ("settings", "aircraft", "levels", "changing"),
    [
        ({"scenario": "quiet"}, 12, 6, 1 / 3),
        ({}, 40, 6, 1 / 3),
        ({"scenario": "one-level"}, 25, 1, 0),
        ({"demand_scale": 0.5}, 20, 6, 1 / 3),
    ],
)
def test_a_generated_sector_has_the_stated_traffic(settings, aircraft, levels, changing):
    envs = gym.make_vec(ID, 64, **settings)
    envs.reset(seed=0)
    for _ in range(90):
        info = envs.step(np.zeros(envs.action_space.shape, int))[-1]
    flying = envs.batch.arrays["fleet"][info["flight_numbers"] >= 0]
    assert info["flying"].mean() == pytest.approx(aircraft, rel=0.1)
    assert len(set(flying["altitude"])) == levels
    assert (flying["altitude"] != flying["exit_level"]).mean() == pytest.approx(changing, abs=0.05)


def test_the_trajectory_is_pinned():
    """A change here is a new version of the task."""
    env, digest = gym.make(ID, max_steps=120).unwrapped, hashlib.sha256()
    rows = np.arange(env.action_space.shape[0])
    clearances = ((step * 7 + rows) % 15 * ((step + rows) % 11 == 0) for step in itertools.count())
    for fleet, info in play(env, lambda _: next(clearances), 7):
        digest.update(fleet["flight"].tobytes())
        figures = [info[name] for name in ("flights", "losses", "missed", "clearances")]
    assert (figures, digest.hexdigest()[:16]) == ([103, 38, 45, 382], "8edf3bc1f088f365")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"scenario": "busy", "scn": "a.scn"}, "both sources"),
        ({"start": "09:00"}, "start is for traffic from a file"),
        ({"tracks": "absent.csv"}, "cannot read 'absent.csv'"),
        ({"scenario": "crowded"}, "one-level"),
        ({"wind": -1}, "wind=-1"),
    ],
)
def test_a_bad_setting_is_named(settings, cause):
    with pytest.raises(clearway.InputError, match=cause):
        gym.make(ID, **settings)


def test_added_traffic_copies_the_flights_that_enter_and_not_those_that_began_inside(scene):
    scene.flight("INSIDE", (0, 0), (0, 50)).flight("ENTERS", (-55, 20), (55, 20), 350, due=60)
    scene.start(demand_scale=20)
    copied = set()
    for _ in range(100):
        fleet = scene.step().env.batch.arrays["fleet"][0]
        copied |= {(each.flight, each.listed) for each in fleet[scene.info["flight_numbers"] >= 2]}
    assert len(copied) > 5
    assert {scene.env.network.callsigns[listed] for _, listed in copied} == {"ENTERS"}
