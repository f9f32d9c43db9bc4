"""The round earth and the International Standard Atmosphere. The constants are those that BlueSky uses."""

import math

from clearway.core.compile import rule

NM, FOOT = 1852.0, 0.3048  # in metres
EARTH_RADIUS = 6_371_000 / NM  # NM
GRAVITY = 9.80665  # m/s²
_GAS_CONSTANT, _HEAT_RATIO = 287.05287, 1.4  # of air
_SEA_LEVEL, _STRATOSPHERE, _LAPSE_RATE = 288.15, 216.65, 0.0065  # K, K, and K a metre
_TROPOPAUSE = 11_000  # m


@rule
def speed_of_sound(altitude: float) -> float:
    """In knots, at an altitude in feet."""
    return math.sqrt(_HEAT_RATIO * _GAS_CONSTANT * _temperature(altitude)) * (3600 / NM)


@rule
def _temperature(altitude: float) -> float:
    return max(_SEA_LEVEL - _LAPSE_RATE * FOOT * altitude, _STRATOSPHERE)


def mach_of(calibrated: float, altitude: float) -> float:
    """For a calibrated airspeed in knots: the Mach number that gives the same impact pressure."""
    impact = (1 + 0.2 * (calibrated / speed_of_sound(0)) ** 2) ** 3.5 - 1
    return math.sqrt(5 * ((impact / _pressure_ratio(altitude) + 1) ** (1 / 3.5) - 1))


def _pressure_ratio(altitude: float) -> float:
    """To that at sea level."""
    in_troposphere: float = (_temperature(altitude) / _SEA_LEVEL) ** (GRAVITY / _LAPSE_RATE / _GAS_CONSTANT)
    above = max(altitude * FOOT - _TROPOPAUSE, 0)
    return in_troposphere * math.exp(-above * GRAVITY / _GAS_CONSTANT / _STRATOSPHERE)
