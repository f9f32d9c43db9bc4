"""From one aircraft's ADS-B points to its flights, without the points that cannot be true."""

from itertools import pairwise

import numpy as np
from scipy.ndimage import median_filter

from clearway.core.compile import Array
from clearway.formats.tracks.atmosphere import NM
from clearway.formats.tracks.radar import GLOBE, STEEPEST, Track, Traffic

LONGEST_GAP = 600  # s with no point, after which an aircraft's next is of a new flight
_TAXIING, _TAXIING_OVER = 50, 30  # kt, below which it is on the ground, over these s before and after
_FASTEST, _SLACK = 1000 / 3600, 1.0  # NM a second, and NM: a move beyond these is a jump
_MOST_IN_A_ROW = 3  # wrong positions that may be dropped together
_MOST_WRONG = 0.2  # the share of a track's positions that may be dropped
_SMOOTHED_OVER = 7  # points, of whose altitudes the median is taken
_HEIGHT_SLACK = 1000  # ft beyond the steepest climb, above which a change of altitude is a jump
_LONGEST_WRONG = 60  # s for which wrong altitudes may be dropped together
_ANY_HEIGHT = 1e6  # ft, above every floor, for a flight that has no altitude


def add_flights(traffic: Traffic, points: Track, callsigns: Array) -> None:
    """`points` are in the order of time, and are named for the aircraft. An unknown altitude is NaN."""
    flights = []
    for rows in _flights_in(points):
        names, counts = np.unique([each for each in callsigns[rows] if each], return_counts=True)
        name = str(names[counts.argmax()]) if len(names) else points.callsign
        flights.append(_add_flight(traffic, _only(points, rows)._replace(callsign=name)))
    for before, after in pairwise(flights):
        if before.callsign == after.callsign:
            ends = (np.array([old[-1], new[0]]) for old, new in zip(before[1:], after[1:], strict=True))
            traffic.unseen["there is no point for over ten minutes"].append(Track(after.callsign, *ends))


def _add_flight(traffic: Traffic, track: Track) -> Track:
    """Returns all that is known of it."""
    if not (placed := _with_true_positions(track)):
        traffic.left_out["the points jump about, as when two aircraft share a name"].append(_filled(track))
        return _filled(track)
    if len(known := np.flatnonzero(~np.isnan(placed.altitude))) < len(placed.seconds):
        traffic.unseen["the points have no altitude"].append(_filled(placed))
    if not len(known):
        return _filled(placed)
    placed.altitude[known] = _true_altitudes(placed.seconds[known], placed.altitude[known])
    clean = _only(_filled(placed), np.arange(known[0], known[-1] + 1))
    if _altitude_jumps(clean.seconds, clean.altitude).any():
        traffic.left_out["the altitudes jump about"].append(clean)
    else:
        traffic.tracks.append(clean)
    return _filled(placed)


def _flights_in(points: Track) -> list[Array]:
    """The rows of each. Points that were not updated, and those on the ground, are in none."""
    north, east = (np.diff(each, prepend=np.nan) for each in (points.latitude, points.longitude))
    flights = []
    for rows in _between_gaps(points, np.flatnonzero((north != 0) | (east != 0))):
        flights += _between_gaps(points, rows[~_is_on_ground(_only(points, rows))])
    return flights


def _between_gaps(points: Track, rows: Array) -> list[Array]:
    return _between(rows, np.diff(points.seconds[rows]) > LONGEST_GAP) if len(rows) else []


def _between(rows: Array, is_parted: Array) -> list[Array]:
    """`is_parted` has a value for each pair of rows."""
    return np.split(rows, np.flatnonzero(is_parted) + 1)


def _is_on_ground(track: Track) -> Array:
    """By its speed, since the altitudes that are sent from the ground are often those of the last cruise."""
    _, seconds, north, east, _ = track
    before = (np.searchsorted(seconds, seconds - _TAXIING_OVER, side="right") - 1).clip(min=0)
    after = np.searchsorted(seconds, seconds + _TAXIING_OVER).clip(max=len(seconds) - 1)
    _, _, metres = GLOBE.inv(east[before], north[before], east[after], north[after])
    is_slow: Array = metres / NM < _TAXIING / 3600 * (seconds[after] - seconds[before])
    return is_slow


def _with_true_positions(track: Track) -> Track | None:
    """Without the few positions that lie between jumps. None if that does not mend it."""
    stretches = _between(np.arange(len(track.seconds)), _jumps(track))
    longest = max(stretches, key=len)
    kept = np.concatenate([each for each in stretches if each is longest or len(each) > _MOST_IN_A_ROW])
    # A position that is only a little wrong makes one jump, so the points on both sides of that go too.
    jumps = _jumps(_only(track, kept))
    kept = kept[~(np.r_[jumps, False] | np.r_[False, jumps])]
    clean = _only(track, kept)
    return None if len(kept) < (1 - _MOST_WRONG) * len(track.seconds) or _jumps(clean).any() else clean


def _jumps(track: Track) -> Array:
    """For each pair of points, whether no aircraft could fly from the one to the next."""
    _, seconds, north, east, _ = track
    _, _, metres = GLOBE.inv(east[:-1], north[:-1], east[1:], north[1:])
    jumps: Array = metres / NM > _SLACK + _FASTEST * np.diff(seconds)
    return jumps


def _true_altitudes(seconds: Array, feet: Array) -> Array:
    """An altitude far from its neighbours' is put in line with them. A short run of wrong ones is NaN."""
    if len(feet) < 3:
        return feet
    # The median is taken about the steady climb. By itself it would flatten the ends of a climbing track.
    steps = np.maximum(np.diff(seconds), 1)
    climbed = np.cumsum([0, *steps * median_filter(np.diff(feet) / steps, _SMOOTHED_OVER, mode="mirror")])
    expected = climbed + median_filter(feet - climbed, _SMOOTHED_OVER, mode="mirror")
    to_neighbour = np.minimum([np.inf, *steps], [*steps, np.inf])
    feet = np.where(np.abs(feet - expected) > STEEPEST / 2 / 60 * to_neighbour, expected, feet)
    stretches = _between(np.arange(len(feet)), _altitude_jumps(seconds, feet))
    longest = max(stretches, key=len)
    for rows in stretches:
        if rows is not longest and np.ptp(seconds[rows]) < _LONGEST_WRONG:
            feet[rows] = np.nan
    return feet


def _altitude_jumps(seconds: Array, feet: Array) -> Array:
    jumps: Array = np.abs(np.diff(feet)) > _HEIGHT_SLACK + STEEPEST / 60 * np.diff(seconds)
    return jumps


def _filled(track: Track) -> Track:
    """With an altitude for each point, from the nearest that are known."""
    if not (is_known := ~np.isnan(track.altitude)).any():
        return track._replace(altitude=np.full(len(is_known), _ANY_HEIGHT))
    return track._replace(
        altitude=np.interp(track.seconds, track.seconds[is_known], track.altitude[is_known])
    )


def _only(track: Track, rows: Array) -> Track:
    return Track(track.callsign, *(each[rows] for each in track[1:]))
