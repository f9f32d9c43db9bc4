"""What the papers' neural networks read of each movement, from an observation with `whole_lanes`."""

import torch
from torch import Tensor

from clearway.street.config import StreetConfig
from clearway.street.model import model_of
from clearway.street.pressure import Movements

_SCALE = 4.0  # vehicles, which bring the inputs near 1


class MovementReader:
    """Each method takes what `rows` returns, and gives [episode, junction, movement]."""

    def __init__(self, config: StreetConfig) -> None:
        movements, self._blocks = Movements(config), model_of(config).blocks
        self.greens = torch.tensor(movements.greens)
        self._lanes, self._exits = torch.tensor(movements.lanes), torch.tensor(movements.exits)
        self._mean_lanes = torch.tensor(movements.mean_lanes)
        self._mean_exits = torch.tensor(movements.mean_exits)

    def rows(self, observation: Tensor) -> Tensor:
        return observation.reshape(-1, self.greens.shape[0], self._blocks.length)

    def is_green(self, seen: Tensor) -> Tensor:
        return _weighed(self.greens, seen, self._blocks.phase)

    def pressure(self, seen: Tensor) -> Tensor:
        """All the vehicles on its lanes, less all those on its exit."""
        at = self._blocks
        before = _weighed(self._lanes, seen, at.lane_stopped) + _weighed(self._lanes, seen, at.lane_moving)
        beyond = _weighed(self._exits, seen, at.exit_stopped) + _weighed(self._exits, seen, at.exit_moving)
        return (before - beyond) / _SCALE

    def efficient_pressure(self, seen: Tensor) -> Tensor:
        """Its queue per lane, less that of its exit."""
        before = _weighed(self._mean_lanes, seen, self._blocks.lane_stopped)
        return (before - _weighed(self._mean_exits, seen, self._blocks.exit_stopped)) / _SCALE

    def running(self, seen: Tensor) -> Tensor:
        """The moving vehicles within range of its stop line."""
        return _weighed(self._lanes, seen, self._blocks.moving) / _SCALE


def _weighed(weights: Tensor, seen: Tensor, start: int) -> Tensor:
    """For each movement, a weighted sum of the part of the observation that starts here."""
    return (weights * seen[:, :, None, start : start + weights.shape[-1]]).sum(-1)
