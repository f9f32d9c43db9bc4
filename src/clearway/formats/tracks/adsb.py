"""From a file's ADS-B points to a track for each flight in an episode's time."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from clearway.core.errors import InputError
from clearway.formats.tracks.atmosphere import NM
from clearway.formats.tracks.cleaning import LONGEST_GAP, add_flights
from clearway.formats.tracks.points import read_points
from clearway.formats.tracks.radar import GLOBE, Radar, Track, Traffic, left_out_note

MOST_POINTS = 5_000_000  # that bear on one episode
_LONGEST_FLIGHT = 3 * 3600  # s after an episode's end for which points are kept, to find its flights' exits
_AROUND = 150  # NM beyond the boundary for which they are kept, since an entry may be in a gap
_CRUISING, _LOW = 350, 16_000  # kt and ft. No airliner flies as high as that many metres
_DAY = 86_400


def read_tracks(path: Path, start: str | None, seconds: int, radar: Radar | None) -> Traffic:
    """`radar` is that of the boundary, if there is one."""
    begins = _start_of(path, start)
    points, notes = _points_in(path, begins, seconds, radar)
    traffic = Traffic(notes=notes)
    for aircraft, own in points.sort_values("time", kind="stable").groupby("aircraft", sort=True):
        values = (own[name].to_numpy() for name in ("latitude", "longitude", "altitude"))
        track = Track(str(aircraft), own["time"].to_numpy() - begins, *values)
        add_flights(traffic, track, own["callsign"].fillna("").to_numpy())
    _check_feet(path, traffic.tracks)
    return traffic


def _start_of(path: Path, start: str | None) -> float:
    """In seconds since 1970. With no date, it takes a pass through the file to find its first."""
    start = (start or "").strip()
    clock = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", start)
    if start and not clock:
        if re.fullmatch(r"\d{9,10}(\.\d*)?", start):
            return float(start)
        moment = pd.to_datetime(start.removesuffix(" UTC"), format="ISO8601", utc=True, errors="coerce")
        if pd.isna(moment) or not re.match(r"\d{4}-?\d\d-?\d\d", start):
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
    """Those that have a position near the sector, near the episode's time."""
    kept, count, first, last = [], 0, np.inf, -np.inf
    unplaced, placed, elsewhere = dict[str, str](), set[str](), None
    for part in read_points(path):
        first, last = np.fmin(first, part["time"].min()), np.fmax(last, part["time"].max())
        part = part[part["time"].between(begins - LONGEST_GAP, begins + seconds + _LONGEST_FLIGHT)]
        has_position = part["latitude"].notna() & part["longitude"].notna()
        lacking = part[~has_position & part["time"].between(begins, begins + seconds)]
        unplaced |= lacking.groupby("aircraft")["callsign"].first().dropna().to_dict()
        part = part[has_position]
        placed.update(part["aircraft"].unique())
        if radar and len(part):
            elsewhere = part["latitude"].median(), part["longitude"].median()
            part = part[radar.distances(part["latitude"], part["longitude"]) < radar.radius + _AROUND]
        if len(part):
            kept.append(part)
        if (count := count + len(part)) > MOST_POINTS:
            raise InputError(
                f"{path.name} has over {MOST_POINTS:,} points for this episode; give a small boundary, "
                "or keep one point in every 10 s of each flight"
            )
    notes = _notes_on_time(path, first - begins, last - begins, begins, seconds)
    if radar and elsewhere and not kept:
        raise InputError(
            f"the points of {path.name} are around {_place(*elsewhere)}, and the boundary is around "
            f"{_place(*radar.centre)}; check that neither has latitude and longitude swapped, as GeoJSON has "
            "the longitude first"
        )
    if not kept:
        raise InputError(
            f"{path.name} runs from {_text(first)} to {_text(last)} UTC, but has no position in the episode, "
            f"which starts at {_text(begins)}"
        )
    points = pd.concat(kept)
    if unnamed := points["aircraft"].isna().sum():
        notes.append(f"{unnamed:,} points name no aircraft, and are left out.")
    if names := [name for aircraft, name in unplaced.items() if aircraft not in placed]:
        notes.append(left_out_note(path, "the points have no position", names))
    return points, notes


def _notes_on_time(path: Path, first: float, last: float, begins: float, seconds: int) -> list[str]:
    """`first` and `last` are the file's times, in seconds after the start. They must meet the episode's."""
    if first > last:
        raise InputError(f"{path.name} has no points")
    if first >= seconds or last <= 0:
        raise InputError(
            f"{path.name} runs from {_text(begins + first)} to {_text(begins + last)} UTC, "
            f"and start is {_text(begins)}"
        )
    notes = []
    if first > LONGEST_GAP:
        notes.append(f"{path.name} begins at {_text(begins + first)} UTC, after the episode does.")
    if last < seconds - LONGEST_GAP:
        notes.append(f"{path.name} ends {last / 60:.0f} minutes after the start, before the episode does.")
    return notes


def _check_feet(path: Path, tracks: list[Track]) -> None:
    """Metres, or flight levels, would put every flight low, and many of them at the speed of a cruise."""
    tracks = [each for each in tracks if np.ptp(each.seconds) >= 60]
    if not tracks or (high := np.percentile([each.altitude.max() for each in tracks], 95)) >= _LOW:
        return
    knots = [
        GLOBE.inv(east[0], north[0], east[-1], north[-1])[2] / NM / np.ptp(seconds) * 3600
        for _, seconds, north, east, _ in tracks
    ]
    if (fast := np.percentile(knots, 75)) > _CRUISING:
        raise InputError(
            f"the flights of {path.name} cruise at {fast:,.0f} kt, but only up to {high:,.0f} ft; a column "
            "named altitude is in feet, so name it baroaltitude if it is in metres"
        )


def _text(time: float) -> str:
    return f"{pd.Timestamp(time, unit='s'):%Y-%m-%d %H:%M}"


def _place(latitude: float, longitude: float) -> str:
    return f"latitude {latitude:.1f} and longitude {longitude:.1f}"
