"""A student's redesign of flight4d: a smaller observation, level changes only, and a new reward."""

import numpy as np

from clearway.air import FL_DEC, FL_INC, N_CLEARANCES, RESUME


def observe(state, observation):
    """Four numbers per aircraft: its level, its levels off plan, its worst conflict and how soon."""
    features = [state.level / 9, (state.level - state.plan_level) / 9, state.severity, state.t_cpa / 100]
    return np.stack(features, axis=-1).reshape(len(observation), -1)


def allow(state):
    """Idle, one level up or down, and resume."""
    episodes, aircraft = state.level.shape
    clearances = np.zeros((episodes, aircraft, N_CLEARANCES), bool)
    clearances[:, :, [FL_DEC, FL_INC, RESUME]] = True
    idle = np.ones((episodes, 1), bool)
    return np.concatenate([idle, clearances.reshape(episodes, -1)], axis=1)


def reward(state, terms):
    """Charge for real losses of separation in place of predicted ones."""
    return terms["timeliness"] + terms["action"] + terms["crash"] - 2.0 * state.congestion_events
