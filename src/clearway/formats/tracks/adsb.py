"""From a file's ADS-B points to a clean track for each flight in an episode's time."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter

from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.formats.tracks.atmosphere import NM
from clearway.formats.tracks.points import read_points
from clearway.formats.tracks.radar import GLOBE, Radar, Track, Traffic

MOST_POINTS = 5_000_000  # that bear on one episode
LONGEST_GAP = 600  # s with no point, after which an aircraft's next is of a new flight
_LONGEST_FLIGHT = 3 * 3600  # s after an episode's end for which points are kept, to find its flights' exits
_AROUND = 150  # NM beyond the boundary for which they are kept, since an entry may be in a gap
_FASTEST, _SLACK = 1000 / 3600, 1.0  # NM a second, and NM: a move beyond these is a jump
_MOST_WRONG = 0.2  # the share of a track's points that may be dropped as jumps
_SMOOTHED_OVER = 7  # points, of whose altitudes the median is taken
_DAY = 86_400


def read_tracks(path: Path, start: str | None, seconds: int, radar: Radar | None) -> Traffic:
    """`radar` is that of the boundary, if there is one."""
    begins = _start_of(path, start)
    points, notes = _points_in(path, begins, seconds, radar)
    traffic = Traffic([], defaultdict(list), notes)
    for _, own in points.sort_values("time", kind="stable").groupby("aircraft", sort=True):
        for _, flight in own.groupby((own["time"].diff() > LONGEST_GAP).cumsum()):
            names = flight["callsign"].dropna()
            values = (flight[name].to_numpy() for name in ("latitude", "longitude", "altitude"))
            name = names.mode()[0] if len(names) else flight["aircraft"].iloc[0]
            track = Track(name, flight["time"].to_numpy() - begins, *values)
            if clean := _cleaned(track):
                traffic.tracks.append(clean)
            else:
                traffic.left_out["the points jump about, as when two aircraft share a name"].append(track)
    return traffic


def _start_of(path: Path, start: str | None) -> float:
    """In seconds since 1970. With no date, it takes a pass through the file to find its first."""
    clock = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", (start or "").strip())
    if start and not clock:
        if re.fullmatch(r"\d{9,10}(\.\d*)?", start):
            return float(start)
        if pd.isna(moment := pd.to_datetime(start, format="ISO8601", utc=True, errors="coerce")):
            raise InputError(f"start should be like 2018-08-01 09:00, or 09:00, and not {start!r}")
        return float(moment.timestamp())
    first = float(pd.Series([part["time"].min() for part in read_points(path)], dtype=float).min())
    if np.isnan(first):
        raise InputError(f"{path.name} has no points")
    if not clock:
        return first
    return first - first % _DAY + int(clock[1]) * 3600 + int(clock[2]) * 60 + int(clock[3] or 0)


def _points_in(
    path: Path, begins: float, seconds: int, radar: Radar | None
) -> tuple[pd.DataFrame, list[str]]:
    kept, count, unnamed, first, last = [], 0, 0, np.inf, -np.inf
    for part in read_points(path):
        first, last = np.fmin(first, part["time"].min()), np.fmax(last, part["time"].max())
        part = part[part["time"].between(begins - LONGEST_GAP, begins + seconds + _LONGEST_FLIGHT)]
        part = part.dropna(subset=["latitude", "longitude", "altitude"])
        if radar and len(part):
            part = part[radar.distances(part["latitude"], part["longitude"]) < radar.radius + _AROUND]
        unnamed += part["aircraft"].isna().sum()
        if len(part) or not kept:
            kept.append(part)
        if (count := count + len(part)) > MOST_POINTS:
            raise InputError(f"{path.name} has over {MOST_POINTS:,} points for this episode; give a boundary")
    if first > last:
        raise InputError(f"{path.name} has no points")
    if not first - seconds < begins < last:
        raise InputError(
            f"{path.name} runs from {_text(first)} to {_text(last)} UTC, and start is {_text(begins)}"
        )
    notes = [f"{unnamed:,} points name no aircraft, and are left out."] if unnamed else []
    if last < begins + seconds - LONGEST_GAP:
        notes.append(
            f"{path.name} ends {(last - begins) / 60:.0f} minutes after the start, before the episode does."
        )
    return pd.concat(kept), notes


def _text(time: float) -> str:
    return f"{pd.Timestamp(time, unit='s'):%Y-%m-%d %H:%M}"


def _cleaned(track: Track) -> Track | None:
    """Without repeated points, lone wrong positions and wrong altitudes. None if too much is wrong."""
    has_moved = (np.diff(track.latitude, prepend=np.nan) != 0) | (
        np.diff(track.longitude, prepend=np.nan) != 0
    )
    track = _only(track, has_moved)
    if len(track.seconds) < 3:
        return track
    jumps = _jumps(track)
    is_wrong = np.r_[jumps[0] & ~jumps[1], jumps[:-1] & jumps[1:], jumps[-1] & ~jumps[-2]]
    track = _only(track, ~is_wrong)
    if is_wrong.mean() > _MOST_WRONG or _jumps(track).any():
        return None
    return track._replace(altitude=median_filter(track.altitude, _SMOOTHED_OVER, mode="mirror"))


def _jumps(track: Track) -> Array:
    """For each pair of points, whether no aircraft could fly from the one to the next."""
    miles = GLOBE.line_lengths(track.longitude, track.latitude) / NM
    jumps: Array = miles > _SLACK + _FASTEST * np.diff(track.seconds)
    return jumps


def _only(track: Track, kept: Array) -> Track:
    return Track(track.callsign, *(each[kept] for each in track[1:]))
