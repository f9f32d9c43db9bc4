"""A sector's outline, from GeoJSON or from a BlueSky scenario's shapes. It is in degrees east and north."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely

from clearway.core.errors import InputError
from clearway.formats.text import read_text
from clearway.formats.tracks.atmosphere import NM
from clearway.formats.tracks.radar import GLOBE
from clearway.formats.tracks.scn_lines import Line, is_latitude, number, position, read_lines, reading

SHAPE_COMMANDS = {"AREA", "BOX", "CIRCLE", "POLY", "POLYGON", "POLYALT"}
_MOST_BYTES = 16 * 2**20
_AROUND = np.arange(0, 360, 5.0)


def read_boundary(path: Path) -> shapely.Geometry:
    """All of the file's polygons together."""
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path.name} is over the limit of {_MOST_BYTES >> 20} MiB")
    if path.suffix.lower() == ".scn":
        area = area_of(path, read_lines(path))
    else:
        try:
            area = _polygons(shapely.from_geojson(read_text(path)))
        except shapely.GEOSException as error:
            raise InputError(f"{path.name} is not GeoJSON: {' '.join(str(error).split())[:200]}") from None
    if area is None:
        raise InputError(f"{path.name} has no polygon")
    if not (np.abs(area.bounds) <= [180, 90, 180, 90]).all():
        raise InputError(f"{path.name} should be in degrees of longitude and then latitude, as GeoJSON is")
    return area


def area_of(path: Path, lines: Sequence[Line]) -> shapely.Geometry | None:
    """The scenario's last AREA, or else all of its shapes together. Their tops and bottoms are ignored."""
    shapes, chosen = {}, None
    for line in (each for each in lines if each.words[0] in SHAPE_COMMANDS):
        command, *values = line.words
        with reading(path, line):
            if command != "AREA":
                shapes[line.word(1)] = _shape(command, values[1:])
            elif is_latitude(line.word(1)) and len(values) > 1:
                chosen = _shape("BOX", values)
            elif line.word(1) in shapes:
                chosen = shapes[line.word(1)]
            elif line.word(1) not in ("", "ON", "OFF"):
                raise ValueError(f"names {values[0]}, which is no shape of this file")
    return chosen or _polygons(shapely.GeometryCollection(list(shapes.values())))


def _shape(command: str, values: Sequence[str]) -> shapely.Polygon:
    values = values[2:] if command == "POLYALT" else values
    is_polygon = command.startswith("POLY")
    if len(values) < {"BOX": 4, "CIRCLE": 3}.get(command, 6) or (is_polygon and len(values) % 2):
        raise ValueError("has too few numbers for its shape")
    if is_polygon:
        return shapely.Polygon([position(*values[k : k + 2])[::-1] for k in range(0, len(values), 2)])
    north, east = position(*values[:2])
    if command == "BOX":
        return shapely.box(east, north, *position(*values[2:4])[::-1])
    centre_and_radius = np.broadcast_arrays(east, north, _AROUND, NM * number(values[2], "radius", 1, 5000))
    return shapely.Polygon(np.column_stack(GLOBE.fwd(*centre_and_radius)[:2]))


def _polygons(geometry: shapely.Geometry) -> shapely.MultiPolygon | None:
    parts = shapely.get_parts(shapely.get_parts(shapely.force_2d(geometry)))
    polygons = [each for each in parts if isinstance(each, shapely.Polygon) and each.convex_hull.area > 0]
    return shapely.MultiPolygon(polygons) if polygons else None
