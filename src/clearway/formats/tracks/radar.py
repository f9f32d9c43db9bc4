"""The radar's plane: the orthographic projection about a sector's centre, in NM."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from pyproj import Geod, Proj

from clearway.core.compile import Array
from clearway.core.errors import InputError, and_more
from clearway.formats.tracks.atmosphere import EARTH_RADIUS, NM

GLOBE = Geod(a=EARTH_RADIUS * NM, f=0)
MOST_RADIUS = 500  # NM. That far from the centre, the radar's distances are 1% short
STEEPEST = 6000  # ft/min
_MOST_LATITUDE = 75
_MOST_NAMED = 200  # flights in a note
_LONGEST_SIDE = 0.25  # degrees, so that a side along a parallel curves with it


class Track(NamedTuple):
    """Where one flight was, in the order of time."""

    callsign: str
    seconds: Array
    """After the start."""
    latitude: Array
    longitude: Array
    altitude: Array
    """In feet."""


@dataclass
class Traffic:
    """What a file has."""

    tracks: list[Track] = field(default_factory=list)
    left_out: dict[str, list[Track]] = field(default_factory=lambda: defaultdict(list))
    """By cause: what is known of each flight that cannot be used."""
    unseen: dict[str, list[Track]] = field(default_factory=lambda: defaultdict(list))
    """By cause: where a flight may have been. It is left out if it crosses the sector only there."""
    notes: list[str] = field(default_factory=list)


def left_out_note(source: Path, cause: str, names: list[str]) -> str:
    return (
        f"{len(names):,} of the flights in {source.name} {'is' if len(names) == 1 else 'are'} left out, "
        f"because {cause}: {', '.join(name[:20] for name in sorted(names)[:_MOST_NAMED])}"
        f"{and_more(len(names) - _MOST_NAMED)}."
    )


class Radar:
    def __init__(self, latitudes: Array, longitudes: Array, of_what: str) -> None:
        """It is centred on these points."""
        north, east = np.radians(latitudes), np.radians(longitudes)
        places = np.array([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
        x, y, z = (places.min(axis=1) + places.max(axis=1)) / 2
        self.centre = float(np.degrees(np.arctan2(z, np.hypot(x, y)))), float(np.degrees(np.arctan2(y, x)))
        self._projection = Proj(proj="ortho", R=EARTH_RADIUS * NM, lat_0=self.centre[0], lon_0=self.centre[1])
        self.radius = float(self.distances(latitudes, longitudes).max())
        if self.radius > MOST_RADIUS:
            raise InputError(
                f"{of_what} reaches {self.radius:,.0f} NM from its centre, and a sector may reach "
                f"{MOST_RADIUS}; give a boundary within that"
            )
        if abs(self.centre[0]) > _MOST_LATITUDE:
            raise InputError(
                f"{of_what} is beyond {_MOST_LATITUDE} degrees of latitude, where no track can be held"
            )

    def distances(self, latitudes: Array, longitudes: Array) -> Array:
        """From the centre."""
        centre = (np.full(len(latitudes), each) for each in reversed(self.centre))
        miles: Array = GLOBE.inv(*centre, longitudes, latitudes)[2] / NM
        return miles

    def plot(self, latitudes: Array, longitudes: Array) -> Array:
        """[point, x or y]. A point on the far side of the earth is infinitely far."""
        points: Array = np.column_stack(self._projection(longitudes, latitudes)) / NM
        return points

    def plot_area(self, area: shapely.Geometry) -> shapely.Geometry:
        """From degrees of longitude and latitude. Its parts may overlap, or cross themselves."""
        west = self.centre[1] - 180  # so that no side goes the long way round, at the date line
        area = shapely.transform(area, lambda at: np.column_stack([west + (at[:, 0] - west) % 360, at[:, 1]]))
        area = _mended(area).segmentize(_LONGEST_SIDE)  # which would drop a loop of one that crosses itself
        return _mended(shapely.transform(area, lambda points: self.plot(points[:, 1], points[:, 0])))


def _mended(area: shapely.Geometry) -> shapely.Geometry:
    parts = shapely.make_valid(shapely.get_parts(area), method="structure", keep_collapsed=False)
    return shapely.union_all(parts)
