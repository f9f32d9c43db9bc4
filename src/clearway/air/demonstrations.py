"""Scripted agents that show what each clearance does, on seed 2 with `n_range=(2, 2)`."""

import numpy as np

from clearway.air.config import IDLE, Clearance, FlightConfig
from clearway.air.rules import action_for
from clearway.core.agent import Controller
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.errors import InputError

# Steps flown -> the aircraft and its clearance.
SCRIPTS: dict[str, dict[int, tuple[int, Clearance]]] = {
    **{each.name.lower(): {14: (0, each)} for each in Clearance if each is not Clearance.RESUME},
    "resume": {14: (0, Clearance.FL_INC), 24: (0, Clearance.RESUME)},
    "split": {
        6: (0, Clearance.FL_INC),
        7: (1, Clearance.FL_DEC),
        24: (0, Clearance.RESUME),
        25: (1, Clearance.RESUME),
    },
    "macro": {14: (0, Clearance.FL_INC2_T)},
    "speed": {4: (0, Clearance.SPD_DN_T), 5: (1, Clearance.SPD_UP_T)},
}


class Demonstration(Controller):
    def __init__(self, name: str, config: FlightConfig) -> None:
        self._actions = {step: action_for(*order) for step, order in SCRIPTS[name].items()}
        needed = 1 + max(aircraft for aircraft, _ in SCRIPTS[name].values())
        if config.n_flights < needed:
            raise InputError(f"the {name} demonstration needs n_flights of at least {needed}")

    def act(self, batch: Batch, observation: Array) -> Array:
        return np.array([self._actions.get(step, IDLE) for step in batch.state.step.tolist()])
