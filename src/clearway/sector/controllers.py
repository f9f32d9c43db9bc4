"""`rule-based`: probe each clearance, and give the cheapest that is clear."""

from types import MappingProxyType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from clearway.core.agent import Preset
from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.sector.config import EXIT_WIDTH, Clearance
from clearway.sector.observe import LENGTH
from clearway.sector.probe import Outlook, Values, look_ahead, read

# What things cost, in seconds of delay. These were tuned on validation seeds.
_RISK, _CLEARANCE, _OFF_COURSE, _WIDE_OF_EXIT, _MISSED_EXIT = 1600, 1.8, 660, 50, 190
_LEVEL_OFF, _LATE_FOR_LEVEL, _SLOWER_STEP, _FASTER_STEP, _SLANT, _FREE_SLANT = 19, 120, 6, 1, 125, 0.6
_RIVALS = 5  # the neighbours that an aircraft lets go first, if they have more to gain
_TIE = 0.01  # gains closer than this are equal, so that rounding never decides who goes first
_MASKED = 1e6
_IS_A_CLEARANCE = np.sign(np.arange(len(Clearance), dtype=np.float32))


def costs(xp: ModuleType, seen: SimpleNamespace, outlook: Outlook) -> Values:
    """[aircraft, clearance]: of giving each now, and of the clearances that must follow it."""
    to_go = xp.sqrt(seen.exit_ahead**2 + seen.exit_right**2)[:, 0]
    is_wide = xp.clip(outlook.passes_at / EXIT_WIDTH - 0.7, 0, 1)
    is_off_level = xp.clip(outlook.levels_off, 0, 1)
    cost = (
        _RISK * outlook.risk
        + _CLEARANCE * (xp.asarray(_IS_A_CLEARANCE) + 1.2 * (1 - outlook.is_direct + is_off_level))
        + _OFF_COURSE * outlook.off_course
        + _WIDE_OF_EXIT * is_wide * xp.clip(2 - to_go / 15, 0, None)
        + _MISSED_EXIT * xp.clip(2 * outlook.misses_by / EXIT_WIDTH - 1, 0.0, 1.5)
        + _SLANT * xp.clip(outlook.slant - _FREE_SLANT, 0.0, 1.5)
        + _LEVEL_OFF * outlook.levels_off
        + _LATE_FOR_LEVEL * is_off_level * xp.clip(1 - outlook.time_to_spare / 150, 0, 1)
        + xp.maximum(-_SLOWER_STEP * outlook.mach_steps, _FASTER_STEP * outlook.mach_steps)
    )
    return xp.where(seen.mask[:, 0] > 0, cost, _MASKED)


def rivals_gain(xp: ModuleType, seen: SimpleNamespace, gains: Values, first_rows: Values) -> Values:
    """The most that any of its nearest threats would gain by a clearance.

    `gains` has every row of every episode, and `first_rows` the place there of each aircraft's episode.
    """
    rows = first_rows[:, None] + xp.asarray(seen.neighbour_row[:, 0, :_RIVALS], dtype=xp.int64)
    return xp.amax(
        xp.where(seen.neighbour_leaves_in[:, 0, :_RIVALS] > 0, xp.clip(gains[rows] - _TIE, 0, None), 0.0), -1
    )


class ProbingController:
    """Two that could meet must not both act on the same picture, so the one with more to gain goes first."""

    batched = True

    def predict(self, observation: Array, deterministic: bool = True) -> tuple[Array, None]:
        """For an episode's observation, or a batch's."""
        if observation.ndim < 2 or observation.shape[-1] != LENGTH:
            raise InputError(f"it needs a row of {LENGTH} values for each aircraft, not {observation.shape}")
        rows = observation.reshape(-1, LENGTH)
        flying = np.flatnonzero(rows[:, 0])
        seen, actions, gains = read(rows[flying]), np.zeros(len(rows), np.int64), np.zeros(len(rows))
        cost = costs(np, seen, look_ahead(np, seen))
        gains[flying] = cost[:, 0] - cost.min(axis=1)
        goes_first = gains[flying] >= rivals_gain(np, seen, gains, flying - flying % observation.shape[-2])
        actions[flying] = cost.argmin(axis=1) * goes_first
        return actions.reshape(observation.shape[:-1]), None


class VoltagePotential(Preset):
    def __init__(self) -> None:
        super().__init__(MappingProxyType({"control": "mvp"}))

    def summarise(self, notes: Any) -> dict[str, Any]:
        return {
            "note": "Each aircraft steers itself every second, as no controller could, with no clearances."
        }
