"""The constants and settings of `flight4d`. Distances are in metres and times in seconds."""

from enum import IntEnum
from typing import Annotated

from pydantic import Field

from clearway.core.config import Config, Range, Weight

SECTOR = 10_000.0  # inside means max(|x|, |y|) < SECTOR; x is east and y is north
HOTSPOT = 1_000.0  # the converging aircraft meet within |x|, |y| <= HOTSPOT
TICK = 2.0  # the length of a step

N_LEVELS, LOWEST_FL, FL_STEP = 10, 290, 12  # level k is FL290 + 12k
N_SPEEDS, MIN_SPEED, SPEED_STEP = 10, 200.0, 35.0  # m/s
MAX_SPEED = MIN_SPEED + (N_SPEEDS - 1) * SPEED_STEP

SEPARATION, LEVEL_SEPARATION = 1_000.0, 2  # two aircraft must keep one or the other
ALT_MIN_SEP = LEVEL_SEPARATION * FL_STEP
MID_AIR = 100.0  # this close and less than a level apart

MAX_FLIGHTS = 50


class Clearance(IntEnum):
    """Action `1 + 7 * i + c` gives clearance c to aircraft i. Those ending in _T undo themselves."""

    FL_DEC = 0
    FL_INC = 1
    FL_DEC2_T = 2
    FL_INC2_T = 3
    SPD_DN_T = 4
    SPD_UP_T = 5
    RESUME = 6


FL_DEC, FL_INC, FL_DEC2_T, FL_INC2_T, SPD_DN_T, SPD_UP_T, RESUME = map(int, Clearance)
N_CLEARANCES = len(Clearance)
IDLE = 0


class FlightConfig(Config):
    """The settings of `flight4d`."""

    weights = ("w_safe", "w_clearance", "collision_rate")

    n_flights: int = Field(5, ge=1, le=MAX_FLIGHTS)
    """The number of aircraft in the sector."""
    n_range: Range[Annotated[int, Field(ge=0, le=MAX_FLIGHTS)]] = (2, 4)
    """The fewest and the most aircraft that start on a collision course. Neither counts above n_flights."""
    max_steps: int = Field(50, ge=1, le=10_000)
    """The most steps in an episode. A step is 2 seconds."""
    hold_steps: int = Field(5, ge=1, le=10_000)
    """The steps before a temporary two-level climb or descent is undone. A temporary change of speed lasts
    this long too, and is then made up over as many steps."""
    max_clearances: int = Field(40, ge=1, le=10_000)
    """The most clearances that an episode allows. It ends when the last one is given."""
    w_safe: Weight = 3.0
    """Reward: the weight of the penalties for predicted conflicts and for being off the flight plan."""
    w_clearance: Weight = 0.15
    """Reward: the penalty for each clearance."""
    collision_rate: Weight = 3.0
    """Reward: a mid-air collision costs this, times w_safe, for each step that was left in the episode."""
