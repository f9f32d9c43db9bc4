"""Air traffic: the `flight4d` task."""

from clearway.air.config import (
    ALT_MIN_SEP,
    FL_DEC,
    FL_DEC2_T,
    FL_INC,
    FL_INC2_T,
    N_CLEARANCES,
    RESUME,
    SPD_DN_T,
    SPD_UP_T,
    Clearance,
    FlightConfig,
)
from clearway.air.controllers import Priority4DController
from clearway.air.env import Flight4DEnv, Flight4DVectorEnv
from clearway.air.observe import N_FEATS, N_GLOBALS
from clearway.air.rules import action_for
from clearway.air.simulator import CollisionCourseSimulator, Flight

__all__ = [
    "ALT_MIN_SEP",
    "FL_DEC",
    "FL_DEC2_T",
    "FL_INC",
    "FL_INC2_T",
    "N_CLEARANCES",
    "N_FEATS",
    "N_GLOBALS",
    "RESUME",
    "SPD_DN_T",
    "SPD_UP_T",
    "Clearance",
    "CollisionCourseSimulator",
    "Flight",
    "Flight4DEnv",
    "Flight4DVectorEnv",
    "FlightConfig",
    "Priority4DController",
    "action_for",
]
