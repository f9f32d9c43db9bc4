"""The built-in controllers of `street`."""

import numpy as np

from clearway.core.agent import Noop
from clearway.core.compile import Array
from clearway.street.config import CAR_SPACE, StreetConfig
from clearway.street.model import model_of

_HYSTERESIS = 3.0  # vehicles by which another phase must lead, to be worth a yellow and an all-red


class SignalLogic(Noop):
    """`fixed-time`, `webster` or `actuated`. These decide second by second, so they run in the signals."""

    def __init__(self, control: str) -> None:
        self.overrides = {"control": control}


def downstream_shares(config: StreetConfig) -> Array:
    """[junction, lane, exit]: where each incoming lane's traffic goes."""
    model = model_of(config)
    shares = np.zeros((len(model.junctions), model.blocks.lanes, model.blocks.exits), np.float32)
    for j, junction in enumerate(model.junctions):
        goes_to = [[each.target is link for link in junction.exits] for each in junction.signal.movements]
        shares[j, : len(junction.lanes), : len(junction.exits)] = junction.shares @ goes_to
    return shares


class MaxPressure:
    """Serves the phase whose lanes most exceed those that they feed, counting vehicles within detector
    range.
    """

    batched = True

    def __init__(self, config: StreetConfig) -> None:
        self._blocks = model_of(config).blocks
        self._downstream = downstream_shares(config) * config.detector_range / CAR_SPACE

    def predict(self, observation: Array, deterministic: bool = True) -> tuple[Array, None]:
        at = self._blocks
        upstream = observation[..., at.stopped : at.moving] + observation[..., at.moving : at.emergency]
        downstream = np.einsum(
            "jle,...je->...jl", self._downstream, observation[..., at.occupancy : at.phase]
        )
        serves = observation[..., at.serves : at.forecast].reshape(
            *observation.shape[:-1], at.phases, at.lanes
        )
        pressure = np.einsum("...pl,...l->...p", serves, np.maximum(upstream - downstream, 0))
        pressure += _HYSTERESIS * observation[..., at.phase : at.age]
        return np.where(observation[..., at.mask :] > 0, pressure, -np.inf).argmax(axis=-1), None
