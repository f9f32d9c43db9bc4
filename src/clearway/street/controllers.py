"""The built-in controllers of `street`."""

import numpy as np

from clearway.core.compile import Array
from clearway.core.view import BatchView
from clearway.roads.settings import CAR_SPACE
from clearway.street.config import StreetConfig
from clearway.street.model import model_of
from clearway.street.topology import Topology

# How many times the present stage's pressure another must have, to be worth the time that a change loses.
# Tuned on validation seeds of grids, counts and SUMO networks, where 4 to 6 are much alike.
_BIAS = 5.0


def downstream_shares(config: StreetConfig) -> Array:
    """[junction, lane, exit]: where each incoming lane's traffic goes."""
    return Topology(model_of(config)).exit_shares.copy()


def holding_action(batch: BatchView, row: int, junction: int) -> int:
    """For the phase that is showing, or being changed to. Under `durations`, it keeps the last length."""
    asked, target = batch.state.asked[row, junction], batch.state.target[row, junction]
    each = batch.state.settings.actions_per_phase
    return int(asked if asked // each == target else target * each)


def best_legal_action(claims: Array, mask: Array) -> Array:
    """For the phase with the highest claim, or the first of equals. Under `durations`, it takes the first."""
    of_actions = claims.repeat(mask.shape[-1] // claims.shape[-1], axis=-1)
    best: Array = np.where(mask > 0, of_actions, -np.inf).argmax(axis=-1)
    return best


class MaxPressure:
    """Serves the stage whose lanes most exceed those that they feed (Varaiya, 2013).

    It is biased towards the present stage by a factor, as in Hsieh and others (2017), so that it suits any
    demand. A queue that stands still on green gives that stage no claim, since holding will not clear it.
    """

    batched = True

    def __init__(self, config: StreetConfig) -> None:
        self._blocks = model_of(config).blocks
        self._downstream = downstream_shares(config) * config.detector_range / CAR_SPACE

    def predict(self, observation: Array, deterministic: bool = True) -> tuple[Array, None]:
        at = self._blocks
        stopped, moving = observation[..., at.stopped : at.moving], observation[..., at.moving : at.emergency]
        occupancy = observation[..., at.occupancy : at.phase]
        excess = np.maximum(stopped + moving - np.einsum("jle,...je->...jl", self._downstream, occupancy), 0)
        serves = observation[..., at.serves : at.forecast].reshape(*excess.shape[:-1], at.phases, at.lanes)
        pressure = np.einsum("...pl,...l->...p", serves, excess)
        flowing = np.einsum("...pl,...l->...p", serves, excess * (moving > 0))
        is_present = observation[..., at.phase : at.age] > 0
        pressure = np.where(is_present, _BIAS * flowing + 1e-3, pressure)  # a tie holds
        return best_legal_action(pressure, observation[..., at.mask :]), None
