"""A policy that looks at its neighbours: `clearway train street --hooks examples/neighbours.py`.

For each of its exits, a junction sees the queues and the phase of the signal that the exit leads to.
"""

import numpy as np


def observe(state, observation):
    network = state.network
    stopped, phase = (observation[..., network.parts[name]] for name in ("stopped", "phase"))
    news = np.concatenate([stopped, phase], axis=2)  # [episode, junction, value]
    heard = news[:, network.leads_to]  # [episode, junction, exit, value]
    heard = heard * (network.leads_to >= 0)[..., None]  # nothing from an exit that meets no signal
    heard = heard.reshape(*observation.shape[:2], -1)
    return np.log1p(np.concatenate([heard, observation], axis=2))  # the mask stays at the end
