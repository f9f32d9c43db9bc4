"""The three max-pressure rules of the papers' tables, and the pressures that their learned methods read.

Zhang and others (ICML 2022) define all three. Unlike our own `max-pressure`, they count along whole lanes.
"""

from types import MappingProxyType

import numpy as np

from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.street.config import StreetConfig
from clearway.street.controllers import best_legal_action
from clearway.street.model import model_of
from clearway.street.topology import Topology

_HOLD_WEIGHT = 1.0  # W1 in the paper, as its authors' code has it


class Movements:
    """Each junction's movements as matrices. One that every phase serves, as a free right turn, is left out.

    Junctions with fewer movements are padded with rows of zeros.
    """

    def __init__(self, config: StreetConfig) -> None:
        model = model_of(config)
        network, at = Topology(model), model.blocks
        switched = [
            [turn for turn in turns if len(turn.phases) < count]
            for turns, count in zip(network.movements, network.phase_counts, strict=True)
        ]
        shape = len(switched), max(1, *map(len, switched))
        self.lanes = np.zeros((*shape, at.lanes), np.float32)
        """[junction, movement, lane]: 1 for each lane that it starts from."""
        self.exits = np.zeros((*shape, at.exits), np.float32)
        """[junction, movement, exit]: 1 for the exit that it takes."""
        self.greens = np.zeros((*shape, at.phases), np.float32)
        """[junction, movement, phase]: 1 for each phase in which it has a green."""
        lanes_out = np.ones((*shape, 1), np.float32)
        for j, turns in enumerate(switched):
            for m, turn in enumerate(turns):
                self.lanes[j, m, list(turn.lanes)] = self.greens[j, m, list(turn.phases)] = 1
                self.exits[j, m, turn.exit] = 1
                lanes_out[j, m] = len(model.junctions[j].exits[turn.exit].lanes)
        self.mean_lanes = self.lanes / self.lanes.sum(axis=-1, keepdims=True).clip(min=1)
        self.mean_exits = self.exits / lanes_out
        """These two give the vehicles per lane, where `lanes` and `exits` give their sum."""


class PlainMaxPressure:
    """Takes the phase with the most pressure: the vehicles that stand on its lanes, less those beyond."""

    batched = True
    overrides = MappingProxyType({"whole_lanes": True})

    def __init__(self, config: StreetConfig) -> None:
        config = config.replace(self.overrides)
        self._blocks, self._movements = model_of(config).blocks, Movements(config)

    def predict(self, observation: Array, deterministic: bool = True) -> tuple[Array, None]:
        if observation.shape[-1] != self._blocks.length:
            raise InputError("this rule counts along whole lanes, so its environment needs whole_lanes=True")
        return best_legal_action(self._claims(observation), observation[..., self._blocks.mask :]), None

    def _claims(self, observation: Array) -> Array:
        """[..., junction, phase]"""
        return self._pressure(observation, self._movements.lanes, self._movements.exits)

    def _pressure(self, observation: Array, lanes: Array, exits: Array) -> Array:
        at = self._blocks
        before = self._by_phase(lanes, observation[..., at.lane_stopped : at.lane_moving])
        beyond = self._by_phase(exits, observation[..., at.exit_stopped : at.exit_moving])
        pressure: Array = np.round(before - beyond, 3)  # so that thirds of a vehicle add up to a true tie
        return pressure

    def _by_phase(self, weights: Array, counts: Array) -> Array:
        """The sum over each phase's movements."""
        of_movements = weights @ counts[..., None]
        sums: Array = (of_movements * self._movements.greens).sum(axis=-2)
        return sums


class EfficientMaxPressure(PlainMaxPressure):
    """A movement's pressure is its queue per lane, less the queue per lane of its exit."""

    def _claims(self, observation: Array) -> Array:
        return self._pressure(observation, self._movements.mean_lanes, self._movements.mean_exits)


class AdvancedMaxPressure(EfficientMaxPressure):
    """Holds the green while its moving vehicles within range are as many as the highest pressure."""

    def _claims(self, observation: Array) -> Array:
        at, pressure = self._blocks, super()._claims(observation)
        running = self._by_phase(self._movements.lanes, observation[..., at.moving : at.emergency])
        is_legal = observation[..., at.mask :].reshape(*pressure.shape, -1).any(axis=-1)
        highest = np.where(is_legal, pressure, -np.inf).max(axis=-1, keepdims=True)
        holds = (observation[..., at.phase : at.age] > 0) & (_HOLD_WEIGHT * running >= highest)
        return np.where(holds, np.inf, pressure)
