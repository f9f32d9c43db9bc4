"""What the street policy reads of each lane, before its `Features` sum the lanes up by phase."""

import numpy as np
import torch
from torch import Tensor

from clearway.roads.settings import CAR_SPACE, FORECAST_BINS
from clearway.street.approaches import APPROACH_VALUES, metres_in_sight
from clearway.street.config import StreetConfig
from clearway.street.controllers import downstream_shares
from clearway.street.model import model_of

SUMMED, COMPARED = 27 + FORECAST_BINS, 7  # values of each lane
QUEUE = 0  # the place among those that are summed
RARE = range(SUMMED - FORECAST_BINS - 1, SUMMED)  # likewise: emergency vehicles, and the forecast of V2X
_TIME_TO_START = 15.0  # s of green, by which a queue as long as the detectors' range is all moving
_TIME_TO_MOVE = 5.0  # s of green, by which the first in a queue has left
_TOWN_SPEED = 14.0  # m/s
_FORECASTS = tuple(f"forecast_{later}" for later in range(FORECAST_BINS))
_PLATOONS = APPROACH_VALUES[-FORECAST_BINS:]

Lanes = dict[str, Tensor]  # each is [episode, junction, lane]


class LaneFeatures:
    def __init__(self, config: StreetConfig) -> None:
        model = model_of(config)
        self._blocks, count = model.blocks, len(model.junctions)
        speeds, waits = np.ones((2, count, model.blocks.lanes), np.float32)
        for j, (junction, choices) in enumerate(zip(model.junctions, model.choices, strict=True)):
            speeds[j, : len(junction.lanes)] = [lane.speed / _TOWN_SPEED for lane in junction.lanes]
            waits[j] = choices.longest_wait
        in_sight = metres_in_sight(model.tables.roads.lanes, config.detector_range, count, model.blocks.lanes)
        self._in_sight = torch.tensor(in_sight, dtype=torch.float32)
        self._speeds, self._longest_waits = torch.tensor(speeds), torch.tensor(waits)
        self._downstream = torch.tensor(downstream_shares(config), dtype=torch.float32)

    def read(self, seen: Tensor) -> Lanes:
        """The observation's values by name. `downstream` is the occupancy of the exits that a lane feeds."""
        at = self._blocks
        lane = self._named(seen, at.stopped, ("stopped", "moving", "urgent"))
        lane |= self._named(seen, at.approaches, APPROACH_VALUES)
        if at.approaches > at.forecast:
            lane |= self._named(seen, at.forecast, _FORECASTS)
        else:
            lane |= dict.fromkeys(_FORECASTS, torch.zeros_like(lane["stopped"]))
        return lane | {"downstream": (self._downstream * seen[:, :, None, at.occupancy : at.phase]).sum(-1)}

    def __call__(self, lane: Lanes) -> tuple[Tensor, Tensor]:
        """[episode and junction, lane, ...]: the values that are summed, and those that are compared."""
        stopped, moving = lane["stopped"], lane["moving"]
        count = (stopped + moving).clamp(max=25)
        is_used, is_near = count.clamp(max=1), lane["near"].clamp(max=1)
        downstream = lane["downstream"]
        is_blocked = downstream**3 * is_used
        # A queue that stands on a green is behind a driver who needs another phase, or has nowhere to go.
        stuck = stopped / 6 * (lane["green_for"] / _TIME_TO_START).clamp(max=1)
        stuck_at_line = lane["at_line"] * (lane["green_for"] / _TIME_TO_MOVE - 0.5).clamp(0, 1)
        reach = ((lane["tail"] + CAR_SPACE * (stopped > 0)) / self._in_sight).clamp(max=1)
        waited = (lane["waited"] / self._longest_waits).clamp(max=1.5)
        flow = (lane["flow"] / 3600).clamp(max=0.5)
        on_the_way = (lane["on_the_way"] / 4).log1p()
        # The traffic that has come since the lane was last clear tells of a queue beyond the detectors.
        backlog = (lane["busy_for"] * flow / 15).log1p()
        summed = [
            stopped.clamp(max=25) / 8,
            moving / 4,
            is_used / 2,
            count**2 / 200,
            stopped.clamp(max=1) / 2,
            downstream * count / 8,
            is_blocked,
            lane["due_2"] / 2,
            lane["due_4"] / 2,
            lane["due_7"] / 2,
            is_near / 2,
            lane["pace"] * self._speeds / 4,
            lane["at_line"] / 2,
            reach**3,
            stuck,
            stuck_at_line,
            stuck_at_line * count / 8,
            waited,
            (lane["red_for"] * flow / 10).clamp(max=3),  # the queue that the usual flow would make
            flow * 3,
            backlog / 2,
            backlog * is_near / 2,
            on_the_way / 3,
            *(lane[name].clamp(max=12) / 4 for name in _PLATOONS),
            lane["urgent"] * 2,
            *(lane[name] / 3 for name in _FORECASTS),
        ]
        held_up = stuck_at_line * (1 + count / 8)
        compared = [count / 8, is_near, held_up, waited, backlog / 2, on_the_way / 2, is_blocked]
        return _by_lane(summed), _by_lane(compared)

    def _named(self, seen: Tensor, start: int, names: tuple[str, ...]) -> Lanes:
        """Consecutive values of the observation."""
        lanes = self._blocks.lanes
        block = torch.unflatten(seen[..., start : start + len(names) * lanes], -1, (len(names), lanes))
        return dict(zip(names, block.movedim(2, 0).contiguous().unbind(), strict=True))


def _by_lane(values: list[Tensor]) -> Tensor:
    return torch.stack(values, dim=2).flatten(0, 1).transpose(1, 2)
