import csv
import io

import numpy as np
import pytest
from scipy import stats

import clearway
from clearway import Board, InputError
from clearway.core.task import Column
from clearway.evaluate.statistics import interval, paired_p_value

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
    tests = [(row["versus_next"]["column"], row["versus_next"]["differs"]) for row in rows[:-1]]
    assert tests == [(None, False), ("clearances", True), ("failed", False)]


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
