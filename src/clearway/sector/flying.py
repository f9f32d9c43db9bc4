"""How an aircraft moves: a point mass with limits on its bank, its acceleration and its climb, in a wind."""

import math

from clearway.core.compile import Record, rule
from clearway.formats.tracks.atmosphere import EARTH_RADIUS, speed_of_sound
from clearway.sector.config import MACH_STEP
from clearway.sector.geometry import (
    Pair,
    compass,
    direction,
    dot,
    length,
    mix,
    on_radar,
    place_of,
    seen_along,
    turned,
)

_VERTICAL_ACCELERATION = 5.0  # ft/s², which is BlueSky's 300 ft/min in each second


@rule
def wind_of(episode: Record) -> Pair:
    return episode.wind_east, episode.wind_north


@rule
def airspeed_at(aircraft: Record, mach_steps: int) -> float:
    return float((aircraft.filed_mach + MACH_STEP * mach_steps) * speed_of_sound(aircraft.altitude) / 3600)


@rule
def way_to_exit(aircraft: Record) -> Pair:
    """The great circle's, as east and north."""
    east, north = compass(place_of(aircraft))
    way_out = aircraft.exit_globe_x, aircraft.exit_globe_y, aircraft.exit_globe_z
    return direction(dot(way_out, east), dot(way_out, north))


@rule
def cleared_track(aircraft: Record) -> Pair:
    return way_to_exit(aircraft) if aircraft.is_direct else (aircraft.track_east, aircraft.track_north)


@rule
def ground_speed(track: Pair, airspeed: float, wind: Pair) -> float:
    """Of an aircraft that heads into the wind enough to hold this track."""
    along, across = seen_along(track, wind[0], wind[1])
    return along + math.sqrt(max(airspeed**2 - across**2, 0.0))


@rule
def heading_for(track: Pair, airspeed: float, wind: Pair) -> Pair:
    speed = ground_speed(track, airspeed, wind)
    return direction(track[0] * speed - wind[0], track[1] * speed - wind[1])


@rule
def fly_as_cleared(aircraft: Record, wind: Pair, seconds: float) -> None:
    fly(aircraft, cleared_track(aircraft), airspeed_at(aircraft, aircraft.mach_steps), wind, seconds)
    climb_or_descend(aircraft, aircraft.climb_rate, seconds)


@rule
def fly(aircraft: Record, track: Pair, airspeed: float, wind: Pair, seconds: float) -> None:
    """Turn towards a track and change towards an airspeed, and move by the mean velocity of that time."""
    most, before = aircraft.acceleration * seconds, aircraft.airspeed
    change = min(max(airspeed - before, -most), most)
    aircraft.airspeed = before + change
    mean_speed = before + change * (1 - abs(change) / most / 2)
    most_turn = aircraft.turn_acceleration / mean_speed * seconds
    mean_heading = _turn(aircraft, heading_for(track, aircraft.airspeed, wind), most_turn)
    east, north = compass(place_of(aircraft))
    eastward, northward = mean_heading[0] * mean_speed + wind[0], mean_heading[1] * mean_speed + wind[1]
    place = mix(place_of(aircraft), 1.0, mix(east, eastward, north, northward), seconds / EARTH_RADIUS)
    scale = 1 / math.sqrt(dot(place, place))
    aircraft.globe_x, aircraft.globe_y, aircraft.globe_z = (
        place[0] * scale,
        place[1] * scale,
        place[2] * scale,
    )


@rule
def _turn(aircraft: Record, wanted: Pair, most: float) -> Pair:
    """Towards a heading, by at most an angle in radians. Returns the mean heading over that time."""
    before = aircraft.heading_east, aircraft.heading_north
    ahead, right = seen_along(before, wanted[0], wanted[1])
    after, turning = wanted, abs(right) / most  # the share of the time for which it turns
    if ahead < 0 or turning > 1:
        after, turning = turned(before, math.cos(most), math.copysign(math.sin(most), right)), 1.0
    aircraft.heading_east, aircraft.heading_north = after
    return after[0] + (before[0] - after[0]) * turning / 2, after[1] + (before[1] - after[1]) * turning / 2


@rule
def climb_or_descend(aircraft: Record, rate: float, seconds: float) -> None:
    """Towards its cleared level, where it levels off at once."""
    gap = aircraft.cleared_level - aircraft.altitude
    if gap == 0:
        aircraft.climb = 0.0
        return
    most = _VERTICAL_ACCELERATION * seconds
    change = min(max(math.copysign(rate, gap) - aircraft.climb, -most), most)
    rise = (aircraft.climb + change * (1 - abs(change) / most / 2)) * seconds
    if rise / gap >= 1:
        aircraft.altitude, aircraft.climb = aircraft.cleared_level, 0.0
    else:
        aircraft.altitude += rise
        aircraft.climb += change


@rule
def show_on_radar(rules: Record, aircraft: Record, wind: Pair) -> None:
    """Work out its ground velocity and what the radar has, once either engine has moved it."""
    aircraft.ground_east = aircraft.heading_east * aircraft.airspeed + wind[0]
    aircraft.ground_north = aircraft.heading_north * aircraft.airspeed + wind[1]
    x, y = on_radar(rules, place_of(aircraft))
    aircraft.x, aircraft.y = x * EARTH_RADIUS, y * EARTH_RADIUS
    aircraft.vx, aircraft.vy = drawn(rules, aircraft, aircraft.ground_east, aircraft.ground_north)


@rule
def drawn(rules: Record, aircraft: Record, eastward: float, northward: float) -> Pair:
    """A vector at an aircraft's place, as the radar shows it."""
    east, north = compass(place_of(aircraft))
    return on_radar(rules, mix(east, eastward, north, northward))


@rule
def distance_to_exit(aircraft: Record) -> float:
    x, y = aircraft.exit_globe_x - aircraft.globe_x, aircraft.exit_globe_y - aircraft.globe_y
    half_chord = length(length(x, y), aircraft.exit_globe_z - aircraft.globe_z) / 2
    return 2 * EARTH_RADIUS * (half_chord + half_chord**3 / 6)  # the arcsine of a small number
