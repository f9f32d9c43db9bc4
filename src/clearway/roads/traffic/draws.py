"""The purposes of the random draws. Each draw depends on the seed, and on nothing that a controller does."""

import math

import numpy as np
from numpy import uint64 as u64

from clearway.core.compile import rule
from clearway.core.noise import bits, unit

# With the run's key. The last two take one number for each flow, and for each crossing.
DAY, DRIVER, COPY, JITTER, EMERGENCY_CALL, DAWDLE, FAILURE = range(1, 8)
INCIDENT, INCIDENT_LANE, INCIDENT_LENGTH = range(8, 11)
FIRST_FLOW, FIRST_CROSSING = 2**22, 2**23
# With a driver's key.
TURN, DESIRE, CONNECTED, FORECAST, ENTRY_POSITION, WAVE, MISCOUNT = range(1, 8)
_ODD = u64(0xD1342543DE82EF95)  # a multiplier that spreads every bit upwards


@rule
def driver_key(run_key: u64, trip: int) -> u64:
    return bits(run_key, trip, DRIVER)


@rule
def quick_unit(driver: u64, second: u64) -> float:
    """Uniform on [0, 1), from two keys that are random already, for the one draw of every vehicle-second."""
    return np.float64(np.int64((driver ^ second) * _ODD >> u64(11))) * 2.0**-53


@rule
def bell(key: u64, purpose: int) -> float:
    """A standard normal draw, by the Box-Muller transform."""
    return math.sqrt(-2 * math.log(1 - unit(key, 0, purpose))) * math.cos(2 * math.pi * unit(key, 1, purpose))
