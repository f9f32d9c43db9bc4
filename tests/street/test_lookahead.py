"""How `lookahead` shares its turns among signals, and when it departs from `actuated`."""

import numpy as np
import pytest

import clearway
from clearway.street.lookahead import _clear_winner, _Signals
from clearway.street.model import model_of


@pytest.mark.parametrize(
    ("gains", "margin", "winner"),
    [
        ([2, 2, 2, 2], 1, 1),
        ([9, -5, 9, -5], 1, 0),  # a mean of 2, with a standard error of 4
        ([9, -5, 9, -5], 0.25, 1),
        ([0, 0, 0, 0], 0, 0),
        ([3], 1, 1),  # one future has no spread
    ],
)
def test_a_choice_must_win_by_more_than_chance(gains, margin, winner):
    usual = np.arange(len(gains)) * -100.0  # how busy a future is makes no difference
    rewards = np.stack([usual - 50, usual, usual + gains], axis=1)
    assert _clear_winner(np.array([0, 0, 1]), rewards, 0, margin) == winner


def test_near_signals_take_turns_and_one_without_a_choice_gives_its_turn_away():
    def turns(length, has_choice):
        config = clearway.TASKS["street"].configure({"grid": "1x2", "block": length})
        signals = _Signals(model_of(config), has_faulty_detectors=False)
        return [signals.whose_turn(np.array(has_choice)[:, None], now).tolist() for now in range(2)]

    assert turns(150, [True, True]) == [[True, False], [False, True]]
    assert turns(150, [False, True]) == [[False, True], [False, True]]
    assert turns(400, [True, True]) == [[True, True], [True, True]]
