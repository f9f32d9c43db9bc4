"""A pressure reward for each junction: `clearway train street --hooks examples/pressure_reward.py`.

A lane's pressure is how much fuller it is than the links that it feeds. A junction is paid minus the size
of the sum over its lanes, after PressLight (Wei and others, 2019).
"""

import numpy as np

CAR = 7.5  # metres of a queue


def reward(state, terms):
    network = state.network
    vehicles = network.by_junction(state.stopped + state.moving)  # [episode, junction, lane]
    upstream = vehicles * CAR / state.settings.detector_range
    exits = network.by_junction(state.occupied) / network.storage  # [episode, junction, exit]
    downstream = np.einsum("jlx,ejx->ejl", network.exit_shares, exits)
    return -np.abs((upstream - downstream).sum(axis=2))  # [episode, junction]
