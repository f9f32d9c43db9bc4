"""What each clearance does, and which a pilot would refuse."""

import math

import numpy as np

from clearway.core.compile import Array, Record, rule
from clearway.formats.tracks.description import LEVEL
from clearway.sector.config import (
    CLIMB,
    DESCEND,
    DIRECT,
    EXIT_LEVEL,
    FASTER,
    FIRST_TURN,
    MOST_MACH_STEPS,
    NONE,
    SLOWER,
    TURNS,
)
from clearway.sector.flying import cleared_track
from clearway.sector.geometry import Pair, turned

COSINES, SINES = np.cos(np.radians(TURNS)), np.sin(np.radians(TURNS))
_TO_LEVEL_OFF = 10.0  # s of its climb or descent, within which a level is too near to stop at


@rule
def level_above(aircraft: Record) -> float:
    """The next that it can stop at. A climb to that level ends a longer climb early."""
    earliest: float = aircraft.altitude + max(aircraft.climb, 0.0) * _TO_LEVEL_OFF
    return LEVEL * (math.floor(earliest / LEVEL) + 1.0)


@rule
def level_below(aircraft: Record) -> float:
    earliest: float = aircraft.altitude + min(aircraft.climb, 0.0) * _TO_LEVEL_OFF
    return LEVEL * (math.ceil(earliest / LEVEL) - 1.0)


@rule
def write_mask(run: Record, aircraft: Record, to_exit: Pair, mask: Array) -> None:
    """`to_exit` is the way to its exit, as seen along its cleared track."""
    mask[NONE], mask[DIRECT] = True, not aircraft.is_direct
    for k in range(len(TURNS)):  # a turn may not put its exit further behind it
        mask[FIRST_TURN + k] = to_exit[0] * COSINES[k] + to_exit[1] * SINES[k] > min(to_exit[0], 0.0)
    mask[SLOWER] = aircraft.mach_steps > -MOST_MACH_STEPS
    mask[FASTER] = aircraft.mach_steps < MOST_MACH_STEPS
    above, below = level_above(aircraft), level_below(aircraft)
    mask[CLIMB] = above <= aircraft.highest_level and above != aircraft.cleared_level
    mask[DESCEND] = below >= run.lowest_level and below != aircraft.cleared_level
    mask[EXIT_LEVEL] = aircraft.cleared_level != aircraft.exit_level


@rule
def choose_level(aircraft: Record) -> float:
    """The level that its clearance names. Call when that is given, and not when the pilot acts."""
    if aircraft.clearance == CLIMB:
        return level_above(aircraft)
    if aircraft.clearance == DESCEND:
        return level_below(aircraft)
    return float(aircraft.exit_level if aircraft.clearance == EXIT_LEVEL else aircraft.cleared_level)


@rule
def act_on_clearance(aircraft: Record) -> None:
    clearance = aircraft.clearance
    aircraft.cleared_level = aircraft.named_level
    if clearance == DIRECT:
        aircraft.is_direct = True
    elif FIRST_TURN <= clearance < SLOWER:
        k = clearance - FIRST_TURN
        aircraft.track_east, aircraft.track_north = turned(cleared_track(aircraft), COSINES[k], SINES[k])
        aircraft.is_direct = False
    elif clearance in (SLOWER, FASTER):
        aircraft.mach_steps += 1 if clearance == FASTER else -1
