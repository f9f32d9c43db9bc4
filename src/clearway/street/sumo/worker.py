"""The process that holds one simulation. It obeys pickled orders on standard input, and ends with them."""

import os
import pickle
import signal
import sys
import tempfile
from pathlib import Path
from typing import BinaryIO

import numpy as np

from clearway.street.model import allocate, model_of
from clearway.street.state import EPISODE


def _serve(orders: BinaryIO, answers: BinaryIO) -> None:
    from clearway.street.sumo.simulation import Simulation  # libsumo may print as it loads

    model = model_of(pickle.load(orders))
    arrays = {"episodes": np.zeros(1, EPISODE), **allocate(model, 1)}
    count, blocks = len(model.junctions), model.blocks
    observation, details = np.zeros((count, blocks.length), np.float32), np.zeros(count)
    masks = np.zeros((count, blocks.phases), bool)
    with tempfile.TemporaryDirectory() as folder:
        episodes, *state = arrays.values()
        simulation = Simulation(model, (*model.tables, *state), episodes, Path(folder))
        try:
            while orders.peek(1):  # type: ignore[attr-defined]
                order, *arguments = pickle.load(orders)
                reward = getattr(simulation, order)(*arguments) or 0.0
                simulation.observe(observation, masks, details)
                shared = {
                    name: arrays[name][0].tobytes() for name in ("episodes", "lights", "zones", "_queues")
                }
                pickle.dump((reward, observation, masks, details, shared), answers)
                answers.flush()
        finally:
            simulation.close()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the caller's process handles it, and closes our input
    own_output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    _serve(sys.stdin.buffer, own_output)
