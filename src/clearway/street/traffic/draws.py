"""The purposes of the random draws. Each draw depends on the seed, and on nothing that a controller does."""

import math

from numpy import uint64 as u64

from clearway.core.compile import rule
from clearway.core.noise import bits, unit

# With the run's key. The last two take one number for each flow, and for each crossing.
DAY, DRIVER, COPY, JITTER, EMERGENCY_CALL = range(1, 6)
FIRST_FLOW, FIRST_CROSSING = 2**22, 2**23
# With a driver's key.
TURN, DAWDLE, DESIRE, CONNECTED, FORECAST, ENTRY_POSITION, ENTRY_LANE = range(1, 8)


@rule
def driver_key(run_key: u64, trip: int) -> u64:
    return bits(run_key, trip, DRIVER)


@rule
def bell(key: u64, purpose: int) -> float:
    """A standard normal draw, by the Box-Muller transform."""
    return math.sqrt(-2 * math.log(1 - unit(key, 0, purpose))) * math.cos(2 * math.pi * unit(key, 1, purpose))
