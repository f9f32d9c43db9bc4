"""What the street policy reads: a row for each phase, and a last row for the junction as a whole.

A phase's row sums up the lanes that would gain a green if it were asked for, and those that would lose one.
The junction's row sums up the lanes that have a green now, and those that wait for one. Besides what the
detectors give, there is what an engineer would know: each lane's speed limit and turning shares, and how long
each change takes. Every input is scaled to be near 1.
"""

import numpy as np
import torch
from torch import Tensor

from clearway.core.compile import Array
from clearway.roads.signals.choices import Choices
from clearway.street.config import StreetConfig
from clearway.street.learning.lanes import COMPARED, QUEUE, RARE, SUMMED, LaneFeatures, Lanes
from clearway.street.model import model_of

# A row: what is known beforehand | what is observed | sums over each set of lanes | their largest values
_KNOWN, _OBSERVED = 7, 9
WIDTH = _KNOWN + _OBSERVED + 2 * (SUMMED + COMPARED)
IS_REAL, IS_ACTUATED, IS_BARRED = 0, _KNOWN, _KNOWN + 1  # places in a phase's row
_CHANGE_TIME = 2  # the place among what is known
USUALLY_ZERO = [_KNOWN + _OBSERVED + lanes * SUMMED + k for lanes in range(2) for k in RARE]
_GREEN_SHARE = 0.3  # of a lane's traffic, halved where it yields, for the lane to count as green
_KEPT_FOR = 35.0  # s, for which a green that is flowing may not be cut
_FULL = 0.8  # the occupancy of an exit that has no more room
_LEAST_SHARE = 0.01  # of a lane's traffic, for a change to bear on the lane


class Features:
    def __init__(self, config: StreetConfig) -> None:
        model = model_of(config)
        self._blocks, self._lanes = model.blocks, LaneFeatures(config)
        count, lanes, phases = len(model.junctions), model.blocks.lanes, model.blocks.phases
        serves = model.tables.settings.serves.reshape(count, phases, lanes)
        known = np.zeros((count, phases, phases + 1, _KNOWN), np.float32)
        walks = np.zeros((count, phases), np.float32)
        for j, choices in enumerate(model.choices):
            walks[j, : len(choices)] = [each.longest_hold / 30 for each in choices.all]
            _write_known(choices, known[j])
        self._walks, self._changes = torch.tensor(walks), torch.tensor(known[:, :, :-1, _CHANGE_TIME])
        # The next four have a row for each phase that each junction can be showing.
        self._known = torch.tensor(known).flatten(0, 1)
        self._shares = torch.tensor(_lane_shares(serves)).flatten(0, 1)
        self._members = (self._shares > _LEAST_SHARE).float()
        self._greens = torch.tensor(serves > _GREEN_SHARE).flatten(0, 1)
        self._keeps_greens = torch.tensor([[not (each.rings or config.protocol)] for each in model.choices])
        self._first_rows = torch.arange(count) * phases

    def __call__(self, observation: Tensor) -> Tensor:
        """[episode and junction, phase or junction, WIDTH]"""
        at = self._blocks
        seen = observation.reshape(-1, self._first_rows.shape[0], at.length)
        showing = (self._first_rows + seen[..., at.phase : at.age].argmax(-1)).flatten()
        lane = self._lanes.read(seen)
        summed, compared = self._lanes(lane)
        sums = self._shares.index_select(0, showing) @ summed
        # The fourth root of a sum of fourth powers is near the largest value, and far quicker to find.
        largest = (self._members.index_select(0, showing) @ compared.square().square()).sqrt().sqrt()
        parts = [
            self._known.index_select(0, showing),
            self._observed(seen, self._barred(seen, lane, showing), self._onward_changes(sums)),
            sums.reshape(-1, at.phases + 1, 2 * SUMMED),
            largest.reshape(-1, at.phases + 1, 2 * COMPARED),
        ]
        return torch.cat(parts, dim=-1)

    def _barred(self, seen: Tensor, lane: Lanes, showing: Tensor) -> Tensor:
        """[episode, junction, phase]: 1 for every change, while `actuated` extends a green that is flowing.

        Left free to cut such a green, the policy learns to on generated streets, and jams some of SUMO's.
        It is free once the green is old, for an emergency vehicle, where it chooses among pairs, and under a
        protocol, whose steps are long.
        """
        at = self._blocks
        is_green = self._greens.index_select(0, showing).reshape(lane["near"].shape)
        is_moving = (lane["near"] > 0) & (lane["at_line"] == 0) & (lane["downstream"] < _FULL)
        is_flowing = (is_green & is_moving).any(-1, keepdim=True)
        is_shown = seen[..., at.phase : at.age]
        is_extended = is_shown * seen[..., at.actuated : at.lane_stopped] * seen[..., at.mask :]
        no_emergency = lane["urgent"].sum(-1, keepdim=True) == 0
        is_kept = is_flowing & no_emergency & self._keeps_greens & (seen[..., at.age, None] < _KEPT_FOR)
        return (1 - is_shown) * is_extended.sum(-1, keepdim=True) * is_kept

    def _onward_changes(self, sums: Tensor) -> Tensor:
        """[episode, junction, phase]: how long the change after it would take, to where the queues are."""
        phases = self._blocks.phases
        queues = sums[:, : 2 * phases : 2, QUEUE].reshape(-1, self._first_rows.shape[0], 1, phases)
        return (self._changes * queues).sum(-1) / (((self._changes > 0) * queues).sum(-1) + 0.1)

    def _observed(self, seen: Tensor, barred: Tensor, onward: Tensor) -> Tensor:
        """[episode and junction, phase or junction, _OBSERVED]. The junction has its phases' largest."""
        at = self._blocks
        age, calls = seen[..., at.age, None], seen[..., at.pedestrians : at.serves].clamp(max=2)
        inputs = [
            seen[..., at.actuated : at.lane_stopped],
            barred,
            seen[..., at.mask : at.mask + at.phases],
            onward,
            calls / 2,
            calls.clamp(max=1) * self._walks,
            (age / 30).clamp(max=3),
            5 / (5 + age),
            seen[..., at.changing, None],
        ]
        of_phases = torch.stack([each.expand_as(calls) for each in inputs], dim=-1).flatten(0, 1)
        return torch.cat([of_phases, of_phases.amax(1, keepdim=True)], dim=1)


def _lane_shares(serves: Array) -> Array:
    """[junction, phase shown, two sets for each row, lane]: how far each lane belongs to the set."""
    shown = serves[:, :, None]
    change = serves[:, None] - shown
    of_phases = np.stack([change.clip(min=0), (-change).clip(min=0)], axis=3)
    of_junction = np.stack([serves.max(axis=1)[:, None, None] - shown, shown], axis=3)
    sets = np.concatenate([of_phases, of_junction], axis=2)
    return sets.reshape(*serves.shape[:2], -1, serves.shape[2])


def _write_known(choices: Choices, known: Array) -> None:
    """Into [phase shown, row, _KNOWN]. The junction's row has the mean of the other phases'."""
    for shown, changes in enumerate(choices.changes):
        for p, (choice, change) in enumerate(zip(choices.all, changes, strict=True)):
            known[shown, p] = (
                1,
                p == shown,
                min(change.seconds / 5, 3),
                min(choice.min_green / 10, 3),
                bool(change.restarted),
                min(choices.changes[p][shown].seconds / 5, 3),
                len(choices) / 8,
            )
        known[shown, -1] = known[shown, : len(choices)].sum(axis=0) / max(len(choices) - 1, 1)
