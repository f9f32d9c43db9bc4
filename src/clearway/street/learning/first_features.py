"""What `FirstPolicy` reads: a row for each phase, of the lanes that it would serve, gain and lose.

Besides the observation, that has what an engineer would know of a junction: each lane's speed limit and
usual flow, and how long each change of phase takes. Every input is scaled to be near 1.
"""

import numpy as np
import torch
from torch import Tensor

from clearway.roads.settings import FORECAST_BINS
from clearway.street.config import StreetConfig
from clearway.street.controllers import downstream_shares
from clearway.street.model import model_of

# A row: the phase's own inputs | lanes served, gained and lost | two times | more of the same lanes
_OWN, _PER_LANE, _TIMES, _MORE_PER_LANE = 9, 7 + FORECAST_BINS, 2, 5
OBSERVED = _OWN + 3 * _PER_LANE  # the inputs up to here need only the observation
WIDTH = OBSERVED + _TIMES + 3 * _MORE_PER_LANE
_PEDESTRIANS, _URGENT, _FORECAST = 3, 2, 7  # places among the phase's inputs, and among a lane's
USUALLY_ZERO = [
    _PEDESTRIANS,
    *(_OWN + lanes * _PER_LANE + k for lanes in range(3) for k in (_URGENT, *range(_FORECAST, _PER_LANE))),
]
_TIME_TO_START = 15.0  # s of green, by which a queue as long as the detectors' range is all moving
_TOWN_SPEED = 14.0  # m/s


class Features:
    def __init__(self, config: StreetConfig) -> None:
        model = model_of(config)
        self._blocks, self._has_forecast = model.blocks, config.v2x > 0
        self._downstream = torch.tensor(downstream_shares(config), dtype=torch.float32)
        count, lanes, phases = len(model.junctions), model.blocks.lanes, model.blocks.phases
        speeds, flows = np.zeros((2, count, lanes), np.float32)
        times = np.zeros((count, phases, phases, _TIMES), np.float32)
        for j, (junction, choices) in enumerate(zip(model.junctions, model.choices, strict=True)):
            speeds[j, : len(junction.lanes)] = [lane.speed for lane in junction.lanes]
            flows[j, : len(junction.lanes)] = junction.lane_flows
            real = len(choices)
            times[j, :real, :real, 0] = [[each.seconds for each in row] for row in choices.changes]
            times[j, :, :real, 1] = [each.min_green for each in choices.all]
        self._speeds, self._flows = torch.tensor(speeds), torch.tensor(flows)
        """Each lane's speed limit, and the vehicles an hour that the demand puts on it."""
        self._times = (torch.tensor(times) / torch.tensor([5, 10])).clamp(max=3)
        """[junction, from, to]: the length of the change, and of the minimum green that follows it."""

    def __call__(self, observation: Tensor) -> Tensor:
        """[episode and junction, phase, WIDTH]"""
        at = self._blocks
        seen = observation.reshape(-1, self._speeds.shape[0], at.length)
        is_current = seen[..., at.phase : at.age]
        serves = torch.unflatten(seen[..., at.serves : at.forecast], -1, (at.phases, at.lanes))
        serves_now = (is_current[..., None] * serves).sum(2)
        change = serves - serves_now[:, :, None]
        lanes = self._of_lanes(seen, serves_now)
        served, gained, lost = serves @ lanes, change.relu() @ lanes, (-change).relu() @ lanes
        parts = [
            self._of_phases(seen, serves),
            *(each[..., :_PER_LANE] for each in (served, gained, lost)),
            (is_current[..., None, None] * self._times).sum(2),
            *(each[..., _PER_LANE:] for each in (served, gained, lost)),
        ]
        return torch.cat(parts, dim=-1).flatten(0, 1)

    def _of_phases(self, seen: Tensor, serves: Tensor) -> Tensor:
        """[episode, junction, phase, _OWN]"""
        at = self._blocks
        count = seen[..., at.stopped : at.moving] + seen[..., at.moving : at.emergency]
        age = seen[..., at.age, None]
        inputs = [
            (serves.amax(-1) > 0).float(),  # a phase that serves no lane is padding
            seen[..., at.phase : at.age],
            seen[..., at.mask : at.mask + at.phases],
            seen[..., at.pedestrians : at.serves],
            (serves * count[:, :, None]).amax(-1) / 6,
            serves.sum(-1) / 4,
            (age / 20).clamp(max=3),
            5 / (5 + age),
            seen[..., at.changing, None],
        ]
        return torch.stack([each.expand_as(inputs[0]) for each in inputs], dim=-1)

    def _of_lanes(self, seen: Tensor, serves_now: Tensor) -> Tensor:
        """[episode, junction, lane, _PER_LANE + _MORE_PER_LANE]"""
        at = self._blocks
        stopped, moving = seen[..., at.stopped : at.moving], seen[..., at.moving : at.emergency]
        count = stopped + moving
        blocked = (self._downstream * seen[:, :, None, at.occupancy : at.phase]).sum(-1)
        forecast = [torch.zeros_like(count)] * FORECAST_BINS
        if self._has_forecast:
            starts = (at.forecast + ahead * at.lanes for ahead in range(FORECAST_BINS))
            forecast = [seen[..., start : start + at.lanes] / 3 for start in starts]
        # A queue that stands on a green is behind a driver who needs another phase.
        stuck = stopped / 6 * serves_now * (seen[..., at.age, None] / _TIME_TO_START).clamp(max=1)
        inputs = [
            stopped / 6,
            moving / 3,
            seen[..., at.emergency : at.occupancy] * 2,
            count.clamp(max=1) / 2,
            count**2 / 100,
            blocked * count / 6,
            moving.clamp(max=1) / 2,
            *forecast,
            stopped.clamp(max=1) / 2,
            stuck,
            stuck * (moving == 0),
            moving / 3 * self._speeds / _TOWN_SPEED,
            (self._flows / 800).expand_as(count),
        ]
        return torch.stack(inputs, dim=-1)
