"""From a file's tracks to a sector's flights. Each keeps its entry and its exit, and nothing between."""

from collections import defaultdict
from itertools import chain
from pathlib import Path

import numpy as np
import shapely

from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.formats.tracks.adsb import read_tracks
from clearway.formats.tracks.atmosphere import NM, speed_of_sound
from clearway.formats.tracks.boundary import area_of, read_boundary
from clearway.formats.tracks.description import LEVEL, Airspace, Flight
from clearway.formats.tracks.radar import GLOBE, STEEPEST, Radar, Track, Traffic, left_out_note
from clearway.formats.tracks.scn import read_scenario
from clearway.formats.tracks.scn_lines import read_lines

_EVERY = 10  # s between the places at which a track is tested against the boundary
_SPEED_OVER = 6  # of those, since the times of ADS-B points are rough
_SHORTEST = 10  # NM
_SPEEDS = 120, 750  # kt
_HIGHEST = 60_000  # ft
_DETAIL = 0.002  # of the sector's radius, below which its outline is smoothed


def read_airspace(
    tracks: Path | None,
    scn: Path | None,
    boundary: Path | None,
    start: str | None,
    floor: float,
    seconds: int,
) -> Airspace:
    """One of `tracks` and `scn` is given. With no boundary, the sector just holds its flights."""
    source = tracks or scn
    assert source
    lines = read_lines(scn) if scn else []
    area = read_boundary(boundary) if boundary else area_of(source, lines)
    longitudes, latitudes = shapely.get_coordinates(area).T
    radar = Radar(latitudes, longitudes, f"the outline in {(boundary or source).name}") if area else None
    traffic = read_scenario(scn, lines, start, seconds) if scn else read_tracks(source, start, seconds, radar)
    radar = radar or _radar_for(traffic, floor, seconds, source)
    sector = _Sector(radar, area and radar.plot_area(area), floor, seconds)
    flights = sector.flights_of(traffic)
    if not flights:
        raise InputError(" ".join([_no_flight(traffic, floor, source), *sector.notes(source)]))
    flights.sort(key=lambda each: (each[1].due, each[0], each[1]))
    callsigns, plans = [name for name, _ in flights], [plan for _, plan in flights]
    return Airspace(
        radar.centre, sector.outlines(plans), plans, callsigns, traffic.notes + sector.notes(source)
    )


def _no_flight(traffic: Traffic, floor: float, source: Path) -> str:
    cause = f"no flight of {source.name} can be flown across the sector in the episode's time"
    highest = max((each.altitude.max() for each in traffic.tracks), default=floor)
    if highest < floor:
        advice = f"the highest is at {highest:,.0f} ft, and the sector's floor is at {floor:,.0f} ft."
    elif traffic.tracks and min(each.altitude.max() for each in traffic.tracks) > _HIGHEST:
        advice = f"all are above {_HIGHEST:,} ft, so check that a column named baroaltitude is in metres."
    else:
        advice = f"check the boundary, the start, and the floor of {floor:,.0f} ft."
    return " ".join([f"{cause}; {advice}", *traffic.notes])


def _radar_for(traffic: Traffic, floor: float, seconds: int, source: Path) -> Radar:
    """With no flight that can be used, it is about those that cannot, so that the error names them."""
    known = traffic.tracks or [*chain(*traffic.left_out.values(), *traffic.unseen.values())]
    tracks = [each for each in known if each.seconds[0] < seconds and each.seconds[-1] > 0]
    points = np.concatenate([np.empty((3, 0)), *(each[2:] for each in tracks)], axis=1)
    latitudes, longitudes, _ = points[:, points[2] >= floor]
    if not len(latitudes):
        raise InputError(_no_flight(traffic, floor, source))
    return Radar(latitudes, longitudes, f"the traffic in {source.name}")


class _Sector:
    def __init__(self, radar: Radar, area: shapely.Geometry | None, floor: float, seconds: int) -> None:
        self._radar, self._area, self._floor, self._seconds = radar, area, floor, seconds
        self._left_out = defaultdict[str, list[str]](list)
        shapely.prepare(area)

    def flights_of(self, traffic: Traffic) -> list[tuple[str, Flight]]:
        """A flight that is never inside during the episode is not the sector's, and goes unmentioned."""
        for cause, tracks in traffic.left_out.items():
            self._left_out[cause] += [each.callsign for each in tracks if self._crossing(each)]
        flights = []
        for track in traffic.tracks:
            if crossing := self._crossing(track):
                if isinstance(flight := self._plan(crossing), Flight):
                    flights.append((track.callsign, flight))
                else:
                    self._left_out[flight].append(track.callsign)
        named = {*(name for name, _ in flights), *chain(*self._left_out.values())}
        for cause, tracks in traffic.unseen.items():
            names = {each.callsign for each in tracks if each.callsign not in named and self._crossing(each)}
            self._left_out[cause] += names
            named |= names
        return flights

    def notes(self, source: Path) -> list[str]:
        return [left_out_note(source, cause, names) for cause, names in self._left_out.items() if names]

    def outlines(self, flights: list[Flight]) -> list[Array]:
        ends = [end for each in flights for end in ((each.entry_x, each.entry_y), (each.exit_x, each.exit_y))]
        area = self._area or shapely.MultiPoint(ends).convex_hull.buffer(1, quad_segs=2)
        parts = shapely.get_parts(area.simplify(_DETAIL * self._radar.radius))
        return [np.array(each.exterior.coords[:-1]) for each in parts if isinstance(each, shapely.Polygon)]

    def _crossing(self, track: Track) -> Track | None:
        """From its first moment inside to its last, in steady steps. It may leave and come back between."""
        first, last = max(track.seconds[0], 0), track.seconds[-1]
        if last < 0 or first >= self._seconds:
            return None
        times = np.unique(np.arange(first // _EVERY * _EVERY, last + _EVERY, _EVERY).clip(first, last))
        longitudes = np.unwrap(track.longitude, period=360)
        north, east, feet = (
            np.interp(times, track.seconds, each) for each in (track.latitude, longitudes, track.altitude)
        )
        points = self._radar.plot(north, east)
        is_inside = (feet >= self._floor) & (self._area is None or shapely.intersects_xy(self._area, points))
        inside = np.flatnonzero(is_inside)
        if not len(inside) or times[inside[0]] >= self._seconds:
            return None
        return Track(
            track.callsign, *(each[inside[0] : inside[-1] + 1] for each in (times, north, east, feet))
        )

    def _plan(self, track: Track) -> Flight | str:
        """Or else why it cannot be flown."""
        entry, way_out = self._radar.plot(track.latitude[[0, -1]], track.longitude[[0, -1]]).tolist()
        if (miles := float(np.hypot(*np.subtract(way_out, entry)))) < _SHORTEST:
            return f"the exit is within {_SHORTEST} NM of the entry"
        sampled = np.unique([*range(0, len(track.seconds), _SPEED_OVER), len(track.seconds) - 1])
        flown = GLOBE.line_length(track.longitude[sampled], track.latitude[sampled]) / NM
        knots = flown / np.ptp(track.seconds) * 3600
        if not _SPEEDS[0] <= knots <= _SPEEDS[1]:
            return f"the speed is not between {_SPEEDS[0]} and {_SPEEDS[1]} kt"
        first, last = (LEVEL * np.floor(track.altitude[[0, -1]] / LEVEL + 0.5)).tolist()
        if max(first, last) > _HIGHEST or abs(last - first) - LEVEL > STEEPEST * miles / knots * 60:
            return "the altitudes cannot be flown"
        mach = float(knots / speed_of_sound(track.altitude.mean()))
        return Flight(float(track.seconds[0]), entry[0], entry[1], way_out[0], way_out[1], first, last, mach)
