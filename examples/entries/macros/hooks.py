"""One number to observe, and two actions: wait, or have the aircraft with the next conflict step aside."""

import numpy as np
from gymnasium import spaces

from clearway.air import FL_DEC2_T, FL_INC2_T, N_CLEARANCES

action_space = spaces.Discrete(2)
NEVER = 999.0  # seconds


def seconds_to_conflict(state):
    """For each aircraft that is free to take a clearance."""
    return np.where((state.severity > 0) & (state.timer == 0), state.t_cpa, NEVER)


def observe(state, observation):
    return seconds_to_conflict(state).min(axis=1, keepdims=True)


def translate(state, action):
    aircraft = seconds_to_conflict(state).argmin(axis=1)
    climb, descend = (1 + N_CLEARANCES * aircraft + each for each in (FL_INC2_T, FL_DEC2_T))
    may_climb = state.mask[np.arange(len(action)), climb] & (state.step % 2 == 0)  # in turn, up and down
    return action * np.where(may_climb, climb, descend)
