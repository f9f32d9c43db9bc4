"""A sector's outline, from GeoJSON or from a BlueSky scenario's shapes. It is in degrees east and north."""

import json
from collections.abc import Iterator, Sequence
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
    area = area_of(path, read_lines(path)) if path.suffix.lower() == ".scn" else _read_geojson(path)
    if area is None:
        raise InputError(f"{path.name} has no polygon")
    if not (np.abs(area.bounds) <= [360, 90, 360, 90]).all():
        raise InputError(f"{path.name} should be in degrees of longitude and then latitude, as GeoJSON is")
    return area


def _read_geojson(path: Path) -> shapely.Geometry | None:
    try:
        content = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is not GeoJSON: {error}") from None
    return _polygons(list(_polygons_in(content, path)))


def _polygons_in(content: object, path: Path) -> Iterator[shapely.Polygon]:
    """However deep they are in features and collections. Points and lines are passed over."""
    match content:
        case {"type": "Feature", "geometry": part}:
            yield from _polygons_in(part, path)
        case {"features": list(parts)} | {"geometries": list(parts)}:
            for part in parts:
                yield from _polygons_in(part, path)
        case {"type": "Polygon", "coordinates": list(rings)}:
            yield _polygon(rings, path)
        case {"type": "MultiPolygon", "coordinates": list(polygons)}:
            yield from (_polygon(rings, path) for rings in polygons)
        case None | {"type": "Point" | "MultiPoint" | "LineString" | "MultiLineString"}:
            pass
        case _:
            raise InputError(f"{path.name} is not GeoJSON: {json.dumps(content)[:60]} is no feature or shape")


def _polygon(rings: list[list[list[float]]], path: Path) -> shapely.Polygon:
    """The first ring is its outline, and the others are holes. A corner may have a height too."""
    try:
        corners = [np.array([corner[:2] for corner in ring], float) for ring in rings]
        if all(each.ndim == 2 and np.isfinite(each).all() for each in corners):
            return shapely.Polygon(corners[0], corners[1:]) if corners else shapely.Polygon()
    except (TypeError, ValueError, LookupError, OverflowError, shapely.GEOSException):
        pass
    raise InputError(
        f"in {path.name}, the polygon that starts {json.dumps(rings)[:40]} should be a list of rings, each "
        "with three or more corners that are numbers, as in [[[8, 47], [9, 47], [9, 48], [8, 47]]]"
    )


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
    return chosen or _polygons(list(shapes.values()))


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


def _polygons(shapes: list[shapely.Polygon]) -> shapely.MultiPolygon | None:
    polygons = [each for each in shapes if each.convex_hull.area > 0]
    return shapely.MultiPolygon(polygons) if polygons else None
