import csv
import html
import io

import numpy as np
import pytest
from scipy import stats

import clearway
from clearway import Board, InputError
from clearway.cli.common import show
from clearway.contest.page import leaderboard_page
from clearway.core.batch import Batch
from clearway.core.task import Column
from clearway.evaluate.fingerprint import FINGERPRINT, Fingerprints
from clearway.evaluate.statistics import interval, paired_p_value
from clearway.roads.protocols import PROTOCOLS

FLIGHT = clearway.TASKS["flight4d"]


def test_intervals_and_tests_agree_with_scipy():
    first, second = np.random.default_rng(0).normal(5, 1, (2, 40))
    bounds = stats.ttest_1samp(first, 0).confidence_interval()
    assert interval(Column("x", "mean"), first) == pytest.approx(list(bounds))
    assert interval(Column("x", "total"), first.round()) == pytest.approx(
        40 * np.array(stats.ttest_1samp(first.round(), 0).confidence_interval())
    )
    assert paired_p_value(Column("x", "mean"), first, second) == pytest.approx(
        stats.ttest_rel(first, second).pvalue
    )

    first, second = first > 5, second > 6
    wilson = stats.binomtest(first.sum(), 40).proportion_ci(method="wilson")
    assert interval(Column("x", "count"), first) == pytest.approx(40 * np.array(wilson))
    mcnemar = stats.binomtest((first & ~second).sum(), (first != second).sum())
    assert paired_p_value(Column("x", "count"), first, second) == pytest.approx(mcnemar.pvalue)


def outcomes(**columns):
    return {column.name: np.full(10, columns.get(column.name, 0)) for column in FLIGHT.columns}


def test_ranking_goes_column_by_column():
    episodes = {
        "crashes": outcomes(failed=np.arange(10) == 0),
        "chatty": outcomes(congestion=1, exit_miss=0.011, clearances=9),
        "quiet": outcomes(congestion=1, exit_miss=0.014, clearances=2),  # the same exit_miss, once rounded
        "twin": outcomes(congestion=1, exit_miss=0.014, clearances=2),
    }
    rows = Board(FLIGHT, FLIGHT.defaults, np.arange(10), episodes).rows
    assert [(row["rank"], row["agent"]) for row in rows] == [
        (1, "quiet"),
        (1, "twin"),
        (3, "chatty"),
        (4, "crashes"),
    ]
    tests = [[row["versus_next"][key] for key in ("column", "differs", "ahead")] for row in rows[:-1]]
    assert tests == [[None, False, False], ["clearances", True, True], ["failed", False, False]]


def test_a_winner_by_luck_is_unclear_and_the_board_says_where_it_is_worse():
    """One crash in ten is within chance. The congestion is not, and there the lower row is the better."""
    episodes = {"careful": outcomes(congestion=1), "bold": outcomes(failed=np.arange(10) == 0)}
    board = Board(FLIGHT, FLIGHT.defaults, np.arange(10), episodes)
    assert board["careful"]["rank"] == 1
    assert board["careful"]["versus_next"] == {
        "agent": "bold",
        "column": "failed",
        "p_value": 1,
        "differs": False,
        "ahead": False,
        "worse_in": "congestion",
    }
    for text in str(board), leaderboard_page(board, {"careful": [], "bold": []}):
        assert "unclear, p=1.000" in text
        assert "lead in failed, which could be luck. bold is clearly better in congestion." in text


def test_no_row_clearly_differs_from_the_next_unless_it_is_ahead():
    rng = np.random.default_rng(0)
    episodes = {
        k: outcomes(failed=rng.random(10) < 0.3, congestion=rng.poisson(rng.uniform(1, 90), 10))
        for k in range(30)
    }
    tests = [row["versus_next"] for row in Board(FLIGHT, FLIGHT.defaults, np.arange(10), episodes).rows[:-1]]
    assert all(test["differs"] == test["ahead"] for test in tests)
    assert any("worse_in" in test for test in tests) and any(test["ahead"] for test in tests)


def blank_board(task, **settings):
    config = task.configure(settings)
    zeros = {column.name: np.zeros(2) for column in task.columns_for(config)}
    return Board(task, config, np.arange(2), {"mine": zeros})


def test_every_column_is_explained_in_the_json_the_table_and_the_page(task):
    board = blank_board(task, **({"engine": "sumo"} if task.name == "street" else {}))
    meanings = board.to_dict()["meanings"]
    assert list(meanings) == [*(column.name for column in task.columns), "versus_next"]
    page = html.unescape(leaderboard_page(board, {"mine": []}))
    for meaning in meanings.values():
        assert meaning in str(board) and meaning in page


def test_the_board_says_how_it_ranks():
    assert (
        "Ranked by the lowest failed. A tie goes to the lowest congestion, "
        "then the lowest exit_miss (to 2 decimals), then"
    ) in str(blank_board(FLIGHT))
    assert "Ranked by the highest return.\n" in str(blank_board(clearway.TASKS["fair_easy"]))


def test_the_page_has_the_caveats_that_the_table_has():
    board = blank_board(clearway.TASKS["street"], protocol=next(iter(PROTOCOLS)))
    caveat = "do not carry over to a real street"
    assert caveat in str(board) and caveat in leaderboard_page(board, {"mine": []})


def versus_next(*agents):
    return Board(FLIGHT, FLIGHT.defaults, np.arange(10), dict(enumerate(agents))).rows[0]["versus_next"]


def test_the_first_clear_difference_is_named_allowing_for_the_number_of_tests():
    congestion = np.arange(10)
    plain = stats.ttest_1samp(congestion, 0).pvalue
    best, second = outcomes(), outcomes(failed=np.arange(10) == 0, congestion=congestion, clearances=5)
    assert versus_next(best, second) == {
        "agent": 1,
        "column": "congestion",
        "p_value": pytest.approx(5 * plain),
        "differs": True,
        "ahead": True,
    }
    assert versus_next(best, second, outcomes(failed=1))["p_value"] == pytest.approx(10 * plain)
    unclear = versus_next(best, outcomes(failed=np.arange(10) == 0, congestion=congestion > 5))
    assert (unclear["column"], unclear["differs"]) == ("failed", False)


def test_equal_agents_seldom_seem_to_differ():
    rng = np.random.default_rng(0)

    def agent():
        return outcomes(**{name: rng.poisson(50, 10) for name in ("congestion", "clearances", "touched")})

    assert sum(versus_next(agent(), agent())["differs"] for _ in range(400)) <= 0.05 * 400


@pytest.mark.parametrize(
    ("name", "settings", "highest"),
    [
        ("flight4d", {"n_flights": 3, "max_clearances": 6}, {"touched": 6, "failed": 2, "clearances": 12}),
        ("basic_flow", {"max_steps": 10}, {"grade": 1, "collisions": 2}),
        ("fair_hard", {"max_steps": 10}, {"fairness_score": 1, "congestion_score": 1}),
    ],
)
def test_an_interval_stays_in_its_columns_range(name, settings, highest):
    rows = [row for k in range(10) for row in clearway.score(name, None, 2, 2 * k, **settings).rows]
    for column, limit in highest.items():
        assert all(0 <= row["intervals"][column][0] <= row["intervals"][column][1] <= limit for row in rows)
    column, limit = next(iter(highest.items()))
    assert any(row[column] < row["intervals"][column][1] == limit for row in rows)  # it was cut there


def test_the_regret_in_a_count_is_at_most_the_number_of_episodes():
    episodes = {"best": outcomes(), "worse": outcomes(failed=np.arange(10) > 0)}
    board = Board(FLIGHT, FLIGHT.defaults, np.arange(10), episodes, yardstick="best")
    assert board["worse"]["regret"]["intervals"]["failed"][1] == 10


def test_identical_episodes_are_not_evidence():
    no_traffic = {"arrival_rate": 0, "wave_amplitude": 0, "emergency_chance": 0}
    board = clearway.score("basic_flow", ["noop", "fixed-time"], 20, **no_traffic)
    best, second = board.rows
    assert best["return"] > second["return"]
    assert (best["distinct"], best["intervals"]["return"], best["versus_next"]["p_value"]) == (1, None, 1)
    assert best["intervals"]["collisions"][1] > 15  # as after one episode
    assert "Identical episodes count once" in str(board)
    assert "distinct" not in clearway.score("basic_flow", "random", 20, **no_traffic).rows[0]


def test_a_fingerprint_tells_the_order_of_rewards_and_not_how_long_the_batch_went_on():
    def fingerprints(rewards, steps):
        batch = Batch(FLIGHT, FLIGHT.defaults, len(rewards))
        batch.reset(seeds=[1] * len(rewards))
        prints = Fingerprints(batch)
        for step in np.pad(rewards, ((0, 0), (0, steps))).T:
            prints.add(step)
        return prints.finish({"failed": np.ones(len(rewards))}).tolist()

    rewards = [[1.0, 2.0], [2.0, 1.0], [1.0, 2.0]]
    first, other, same = fingerprints(rewards, 600)
    assert first == same != other
    assert fingerprints(rewards[:1], 0) == [first]


def test_repeating_episodes_adds_no_evidence():
    def board(times):
        congestion = np.tile(np.arange(10) % 4, times)
        blank = {column.name: np.zeros(10 * times) for column in FLIGHT.columns}
        blank[FINGERPRINT] = np.tile(np.arange(10.0), times)
        episodes = {"a": blank, "b": blank | {"congestion": congestion, "exit_miss": congestion / 2}}
        return Board(FLIGHT, FLIGHT.defaults, np.arange(10 * times), episodes, yardstick="a")

    once, often = board(1), board(50)
    assert often["a"]["versus_next"] == once["a"]["versus_next"]
    for part in lambda row: row, lambda row: row["regret"]:
        bounds = part(once["b"])["intervals"]["exit_miss"]
        assert part(often["b"])["intervals"]["exit_miss"] == pytest.approx(bounds)


def test_different_episodes_that_tie_all_count(task):
    assert not any("distinct" in row for row in clearway.score(task.name, ["noop", "rule-based"]).rows)


def test_a_name_stays_text():
    board = Board(FLIGHT, FLIGHT.defaults, np.arange(10), {"=SUM(A1) [/b]": outcomes()})
    assert list(csv.reader(io.StringIO(board.to_csv())))[1][0] == "'=SUM(A1) [/b]"
    assert "=SUM(A1) [/b]" in str(board)


def test_random_is_legal_and_depends_on_the_seed_alone(task):
    many, one = clearway.score(task.name, "random", 30, 0), clearway.score(task.name, "random", 1, 29)
    assert many.to_csv().splitlines()[-1] == one.to_csv().splitlines()[-1]


def test_weights_do_not_reach_the_board(task):
    doubled = {name: np.multiply(2, getattr(task.defaults, name)).tolist() for name in task.defaults.weights}
    assert (
        clearway.score(task.name, "random", 5, **doubled).rows == clearway.score(task.name, "random", 5).rows
    )


class Watcher:
    def __init__(self, batched=False, answer=None):
        self.batched, self.answer, self.shapes, self.resets = batched, answer, set(), 0

    def reset(self):
        self.resets += 1

    def predict(self, observation, deterministic=True):
        self.shapes.add(observation.shape)
        return self.answer or (np.zeros(observation.shape[:-1], int), None)


def test_an_agent_gets_one_episode_at_a_time_unless_it_is_batched():
    single, batched = Watcher(), Watcher(batched=True)
    board = clearway.score("flight4d", ["noop", single, batched], seeds=3)
    assert [(row["rank"], row["agent"]) for row in board.rows] == [
        (1, "noop"),
        (1, "Watcher"),
        (1, "Watcher (2)"),
    ]
    assert (single.shapes, single.resets, batched.shapes) == ({(103,)}, 3, {(3, 103)})


def test_hooks_reach_only_the_users_agents(examples):
    mine = Watcher()
    board = clearway.score("flight4d", ["rule-based", mine], 3, hooks=examples / "flight_hooks.py")
    assert mine.shapes == {(20,)}
    assert (
        board["rule-based"]["clearances"] == clearway.score("flight4d", "rule-based", 3).rows[0]["clearances"]
    )


@pytest.mark.parametrize(
    ("answer", "cause"), [(1, r"\(action, state\)"), ((99, None), "from 0 to 35, not 99")]
)
def test_a_bad_answer_names_the_agent(answer, cause):
    with pytest.raises(InputError, match=f"mine.*{cause}"):
        clearway.score("flight4d", {"mine": Watcher(answer=answer)})


@pytest.mark.parametrize(("terminal", "tables"), [("1", 2), ("0", 1)])
def test_a_board_is_printed_in_parts_that_fit_a_terminal(capsys, monkeypatch, terminal, tables):
    board = clearway.score("flight4d", ["noop", "rule-based"], 3, progress=False)
    for name, value in {"TTY_COMPATIBLE": terminal, "COLUMNS": "60", "TERM": "dumb"}.items():
        monkeypatch.setenv(name, value)
    show(board)
    printed = capsys.readouterr().out.partition("Ranked by")[0]
    headings = [line.split()[2:] for line in printed.splitlines() if line.startswith("#")]
    assert len(headings) == tables
    assert headings[0][-3:] == ["ahead", "of", "next?"]
    columns = [*headings[0][:-3], *(name for later in headings[1:] for name in later)]
    assert columns == ["failed", "congestion", "exit_miss", "clearances", "touched"]
    assert (max(map(len, printed.splitlines())) <= 60) == (tables > 1)
