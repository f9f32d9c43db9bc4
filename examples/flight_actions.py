"""Hooks for flight4d in which an agent picks an aircraft, and then a clearance or none."""

import numpy as np
from gymnasium import spaces

from clearway.air import N_CLEARANCES


def action_space(settings):
    return spaces.MultiDiscrete([settings.n_flights, 1 + N_CLEARANCES])


def translate(state, action):
    aircraft, clearance = action.T
    return np.where(clearance == 0, 0, N_CLEARANCES * aircraft + clearance)


def action_masks(state):
    """The two parts end to end: the aircraft that can be given a clearance, and then every clearance."""
    episodes, aircraft = state.level.shape
    can_be_cleared = state.mask[:, 1:].reshape(episodes, aircraft, N_CLEARANCES).any(axis=-1)
    can_be_cleared[:, 0] |= ~can_be_cleared.any(axis=-1)  # each part needs a legal value
    return np.concatenate([can_be_cleared, np.ones((episodes, 1 + N_CLEARANCES), bool)], axis=1)
