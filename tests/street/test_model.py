import itertools
import math
import re

import gymnasium as gym
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import clearway
from clearway import InputError
from clearway.core.batch import Batch
from clearway.street import parallel_env
from clearway.street.counts import MOVEMENTS
from clearway.street.model import model_of
from clearway.street.state import NEVER

STREET = clearway.TASKS["street"]


@pytest.fixture
def junction(tmp_path):
    """Settings for a junction with these flows an hour, and no other movement."""

    def make(**flows):
        path = tmp_path / f"{'-'.join(f'{name}{flow}' for name, flow in flows.items())}.csv"
        cells = ",".join(str(flows[name] // 4) if name in flows else "*" for name in MOVEMENTS)
        path.write_text(
            "\n".join(
                [f"time,{','.join(MOVEMENTS)}", *(f"08:{minute:02},{cells}" for minute in range(0, 60, 15))]
            )
        )
        return {"counts": path}

    return make


def play(settings, size=4, change=0.3):
    """Random actions, masked ones included. Yields the batch at the start and after each step."""
    batch, rng = Batch(STREET, STREET.configure(settings), size), np.random.default_rng(0)
    batch.reset(seeds=np.arange(size))
    actions = batch.actions
    yield batch
    while batch.running.any():
        actions = np.where(
            rng.random(actions.shape) < change,
            rng.integers(batch.layout.n_actions, size=actions.shape),
            actions,
        )
        batch.step(actions)
        yield batch


def delay(agent="fixed-time", seeds=30, **settings):
    return clearway.score("street", agent, seeds, 0, **settings).rows[0]["delay"]


def test_vehicles_and_pedestrians_are_conserved():
    for batch in play({"grid": "2x3", "demand": 600, "pedestrians": 80, "emergencies": 30, "max_steps": 300}):
        state, run = batch.state, batch.arrays["_run"][:, 0]
        assert (state.departed == state.throughput + batch.arrays["_queues"]["count"].sum(axis=1)).all()
        assert (run["pedestrians_due"] == run["pedestrians_crossed"] + state.on_kerb.sum(axis=1)).all()
    assert min(state.throughput.min(), run["pedestrians_crossed"].min()) > 100
    for row, vehicles in enumerate(
        batch.arrays["_vehicles"]
    ):  # the rewards add up to each vehicle's own delay
        due = vehicles[: run["trips"][row]][vehicles["departs"][: run["trips"][row]] < 1500]
        own = due["lost"] + np.maximum(1500 - due["due"], 0)
        assert ((due["due"] == NEVER).sum(), len(due)) == (state.throughput[row], state.departed[row])
        assert (state.delay[row], state.emergency_delay[row]) == pytest.approx(
            (own.mean(), own[due["emergency"]].mean()), rel=1e-4
        )
        assert state.delay_p95[row] == pytest.approx(np.quantile(own, 0.95, method="inverted_cdf"), abs=0.1)


def test_demand_depends_on_the_seed_alone():
    *_, calm = play({"max_steps": 50}, change=0)
    *_, busy = play({"max_steps": 50}, change=1)
    assert np.array_equal(calm.arrays["_vehicles"]["departs"], busy.arrays["_vehicles"]["departs"])
    assert calm.arrays["_run"]["trips"].mean() == pytest.approx(16 * 300, rel=0.03)


@pytest.mark.parametrize("control", ["agent", "actuated", "webster"])
@pytest.mark.parametrize("lefts", ["protected", "protected-permissive"])
def test_no_conflict_is_ever_green_and_no_timing_is_cut_short(junction, control, lefts):
    settings = junction(**dict.fromkeys(MOVEMENTS, 120)) | {"left_turns": lefts, "control": control}
    settings |= {"decision_interval": 1, "pedestrians": 30, "max_steps": 1500}
    seconds = [
        (
            each.state.lit[0, 0],
            each.state.protected[0, 0],
            each.state.amber[0, 0],
            each.state.walk_ends[0].copy(),
        )
        for each in play(settings, 1, 1)
    ][1:]
    model = model_of(STREET.configure(settings))
    moves = [(each.source.id[:2], each.turn) for each in model.network.movements]
    lit, protected, amber = (
        np.array([second[k] for second in seconds])[:, None] >> np.arange(len(moves)) & 1 == 1
        for k in range(3)
    )
    for i, (heading, turn) in enumerate(moves):
        for j, (other, kind) in enumerate(moves):
            crossing = (heading in ("NB", "SB")) != (other in ("NB", "SB"))
            if crossing or (heading != other and turn == "left" and kind != "left"):
                assert not (lit & protected)[:, [i, j]].all(axis=1).any()
            if crossing:  # nobody starts until two seconds after the other's yellow
                assert not (np.convolve(amber[:, i], [1, 1, 1])[:-2].astype(bool) & lit[:, j]).any()
        letters = "".join(np.select([lit[:, i], amber[:, i]], ["G", "y"], "r"))
        stretches = [(letter, len(list(run))) for letter, run in itertools.groupby(letters)][1:-1]
        assert len(stretches) > 10
        assert "Gr" not in letters
        assert all(
            length == 3 if letter == "y" else length >= 7 for letter, length in stretches if letter != "r"
        )
    for k, crossing in enumerate(model.network.signals[0].crossings):
        own = [
            i
            for i, letter in enumerate(model.network.signals[0].phases[crossing.phases[0]].state)
            if letter == "G"
        ]
        ends = {second[3][k] for second in seconds} - {0}
        assert ends
        assert all(lit[end - 7 : end + math.ceil(crossing.length / 1.07), own].all() for end in ends)


@pytest.mark.parametrize("longest", [120, 200])
def test_nobody_with_a_call_waits_past_the_limit(longest):
    red_with_queue, worst = 0, 0
    for batch in play(
        {"grid": "1x1", "decision_interval": 1, "longest_wait": longest, "max_steps": 1200}, change=0
    ):
        lights = batch.constants[1]["lights"][batch.constants[8][0]]  # of each incoming lane
        red_with_queue = (red_with_queue + 1) * ((batch.state.stopped > 0) & (batch.state.lit & lights == 0))
        worst = max(worst, red_with_queue.max())
    assert 0.6 * longest < worst <= longest


@pytest.mark.parametrize("flow", [300, 500, 620])
def test_a_fixed_time_junction_agrees_with_websters_formula(junction, flow):
    # A 90 s cycle of two 40 s greens, each of which passes 20 vehicles.
    cycle, share, rate = 90, 40 / 90, flow / 3600
    load = rate / (0.5 * share)
    webster = cycle * (1 - share) ** 2 / (2 * (1 - share * load)) + load**2 / (2 * rate * (1 - load))
    webster -= 0.65 * (cycle / rate**2) ** (1 / 3) * load ** (2 + 5 * share)
    assert delay(**junction(NBT=flow, EBT=flow), lanes=(1, 1), driving_losses=False) == pytest.approx(
        webster, rel=0.1
    )


def test_a_left_that_nothing_opposes_is_protected(junction):
    (tee,) = model_of(STREET.configure(junction(NBL=540, NBR=100, EBT=360, WBT=360))).junctions
    assert tee.flow_ratios() == pytest.approx([540 / 1800, 180 / 1800])


def test_a_blocked_link_spills_back():
    # Both junctions hold one phase each: the west one lets eastbound traffic in, and the east one stops it.
    env = gym.make("clearway/Street-v0", grid="1x2", turning=(0, 0), longest_wait=3600, max_steps=200)
    env.reset(seed=0)
    for _ in range(200):
        observation, *_ = env.step([2, 0])
    model = model_of(env.config)
    queues = env.batch.arrays["_queues"][0]
    counts = {
        link.id: queues["count"][index] for (link, lane), index in model.roads.lane_of.items() if lane == 0
    }
    assert (counts["EB_1_0"], counts["EB_0_0"], counts["EB_2_0"]) == (24, 24, 0)  # 180 m at 7.5 m each
    assert queues["count"][: model.roads.gates].max() > 10
    assert (
        observation[0, model.blocks.occupancy : model.blocks.phase].max() == 0.5
    )  # one of the link's two lanes


def test_lefts_yield_and_block_a_shared_lane(junction):
    def northbound(**options):
        *_, batch = play({"control": "fixed-time", "lanes": (1, 1), "left_turns": "permissive"} | options, 8)
        return batch.arrays["_queues"]["longest"][:, model_of(batch.config).tables.incoming[0, 0]].mean()

    opposed, free = junction(NBL=160, NBT=400, SBT=720, EBT=100), junction(NBL=160, NBT=400, SBT=4, EBT=100)
    assert northbound(**opposed, left_lanes=False) > 1.5 * northbound(**free, left_lanes=False)
    assert northbound(**opposed, left_lanes=True) < northbound(**free, left_lanes=False)


def test_turns_yield_to_pedestrians_and_through_traffic_does_not(junction):
    turning, straight = junction(NBR=500, EBT=100), junction(NBT=500, EBT=100)
    assert delay(**turning, pedestrians=900) > 1.15 * delay(**turning)
    assert delay(**straight, pedestrians=900) == delay(**straight)


def test_the_forecast_sees_the_connected_share_coming():
    def foreseen(share):
        steps = play({"v2x": share, "max_steps": 100, "control": "actuated"})
        return sum(batch.state.forecast.sum(axis=(0, 1)) for batch in steps)

    assert foreseen(1).min() > 0
    assert foreseen(0.5) == pytest.approx(foreseen(1) / 2, rel=0.1)
    assert [gym.make("clearway/Street-v0", v2x=share).observation_space.shape for share in (0, 1)] == [
        (16, 74),
        (16, 98),
    ]


def test_the_controllers_are_in_the_order_that_an_engineer_expects():
    order = [row["agent"] for row in clearway.score("street", seeds=4).rows]
    assert order == ["actuated", "max-pressure", "webster", "fixed-time", "random", "noop"]


def test_the_shipped_agent_leads_on_the_default_grid():
    best = clearway.score("street", ["ppo", "actuated"], 6).rows[0]
    assert (best["agent"], best["versus_next"]["differs"]) == ("ppo", True)


def test_pettingzoo():
    parallel_api_test(parallel_env(grid="2x2", max_steps=30), 40)
    parallel_seed_test(lambda: parallel_env(grid="1x2", max_steps=30))
    env, single = parallel_env(grid="1x2"), gym.make("clearway/Street-v0", grid="1x2")
    env.reset(seed=0), single.reset(seed=0)
    for _ in range(20):
        _, rewards, *_ = env.step({"J_0_0": 2, "J_1_0": 0})
        assert np.mean(list(rewards.values())) == pytest.approx(single.step([2, 0])[1])
    assert rewards["J_0_0"] != rewards["J_1_0"]
    with pytest.raises(InputError, match="J_1_0"):
        env.step({"J_0_0": 0})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"grid": "33x2"}, "32x32"),
        ({"grid": "4"}, "rows x columns"),
        ({"counts": "none.csv"}, "no file"),
        ({"lanes": (1, 1)}, "is for counts"),
    ],
)
def test_bad_settings(settings, cause):
    with pytest.raises(InputError, match=cause):
        gym.make("clearway/Street-v0", **settings)


def test_a_study_says_when_a_junction_is_over_capacity(cli, junction, tmp_path):
    for flow, verdict in (400, "within capacity"), (2400, "over capacity"):
        counts = junction(NBT=flow, EBT=flow)["counts"]
        header, *rows = counts.read_text().splitlines()
        counts.write_text("\n".join([f"site,{header}", *(f"<b>Elm,{row}" for row in rows)]))
        result = cli("study --seeds 3 --counts", counts, "--out", tmp_path / "study.html")
        page = (tmp_path / "study.html").read_text()
        assert verdict in result.out
        assert all(
            part in page for part in (verdict, "&lt;b&gt;Elm", "Webster", "Assumptions", "data:image/png")
        )
        assert "http" not in re.sub(r'src="data:[^"]*"', "", page)
