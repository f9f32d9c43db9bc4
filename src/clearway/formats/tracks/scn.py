"""A BlueSky scenario's aircraft, each as the track that its route gives."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid

from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.core.extras import require
from clearway.formats.tracks import scn_lines as values
from clearway.formats.tracks.atmosphere import NM, speed_of_sound
from clearway.formats.tracks.bluesky_process import BlueSkyProcess
from clearway.formats.tracks.boundary import SHAPE_COMMANDS
from clearway.formats.tracks.radar import GLOBE, Track, Traffic
from clearway.formats.tracks.scn_lines import Line, reading

MOST_AIRCRAFT = 50_000
_LONGEST_FLIGHT = 3 * 3600  # s
_EVERY = 10  # s between the points of a track
_USUAL_CLIMB = 1500  # ft/min, as BlueSky's
_USUAL_SLOPE = 300 / NM  # ft a metre, between the altitudes of waypoints, as BlueSky's for a descent
_Place = tuple[float, float] | str  # a latitude and a longitude, or a name


class _Waypoint(NamedTuple):
    added: float
    place: _Place
    altitude: float | None = None


@dataclass
class _Aircraft:
    callsign: str
    created: float
    place: tuple[float, float]
    heading: float
    altitude: float
    speed: str
    """As it is written, since a calibrated airspeed is faster higher up."""
    waypoints: list[_Waypoint] = field(default_factory=list)
    destination: list[_Waypoint] = field(default_factory=list)
    follows_altitudes: bool = False
    """Those of its waypoints, after VNAV ON."""
    levels: list[tuple[float, float, float]] = field(default_factory=list)
    """Each is when it starts for an altitude, the altitude, and the feet a minute."""
    deleted: float = np.inf
    is_refused: bool = False
    """BlueSky creates no second aircraft with a callsign."""

    @property
    def route(self) -> list[_Waypoint]:
        return [*self.waypoints, *self.destination]

    @property
    def ends(self) -> float:
        return min(self.deleted, self.created + _LONGEST_FLIGHT)


def read_scenario(path: Path, lines: Sequence[Line], start: str | None, seconds: int) -> Traffic:
    begins, (aircraft, unused) = _start_of(start), _follow(path, lines)
    aircraft = [each for each in aircraft if each.created < begins + seconds and each.ends > begins]
    traffic = Traffic()
    if unused:
        named = ", ".join(f"{command[:40]} ({count:,})" for command, count in unused.most_common(20))
        traffic.notes.append(f"These commands of {path.name} are left out: {named}.")
    for each, route in zip(aircraft, _routes(aircraft), strict=True):
        known = [place for place in route if place]
        track = _fly(each, known if len(known) == len(route) else [], begins)
        if each.is_refused:
            traffic.left_out["the callsign is in use when it is created"].append(track)
        elif len(known) < len(route):
            traffic.left_out["BlueSky does not know a place on the route"].append(track)
        else:
            traffic.tracks.append(track)
    return traffic


def _start_of(start: str | None) -> float:
    if not (found := re.fullmatch(r"(\d+):([0-5]\d)(?::([0-5]\d))?", (start or "0:00").strip())):
        raise InputError(f"start should be a time in the scenario, such as 00:30, and not {start!r}")
    return int(found[1]) * 3600 + int(found[2]) * 60 + int(found[3] or 0)


def _follow(path: Path, lines: Sequence[Line]) -> tuple[list[_Aircraft], Counter[str]]:
    """The aircraft, and a count of each command that is not followed."""
    everyone, flying, defined = list[_Aircraft](), dict[str, _Aircraft](), dict[str, _Place]()
    unused = Counter[str]()
    for line in (each for each in lines if each.words[0] not in SHAPE_COMMANDS):
        command, name = line.words[0], line.word(1)
        with reading(path, line):
            if command == "CRE":
                everyone.append(created := _create(line))
                created.is_refused = flying.setdefault(name, created) is not created
            elif command == "DEFWPT":
                defined[name] = values.position(line.word(2), line.word(3))
            elif command in ("DEL", "DELETE") and name in flying:
                flying.pop(name).deleted = line.time
            elif not (name in flying and _obey(flying[name], line, defined)):
                unused[command] += 1
            elif command == "ADDWPT":
                unused.update(_unused_parts(line))
        if len(everyone) > MOST_AIRCRAFT:
            raise InputError(f"{path.name} has over {MOST_AIRCRAFT:,} aircraft")
    return everyone, unused


def _create(line: Line) -> _Aircraft:
    if len(line.words) != 8:
        raise ValueError(
            "needs a callsign, a type, a latitude, a longitude, a heading, an altitude and a speed, "
            f"and has {len(line.words) - 1} values"
        )
    _, name, _, latitude, longitude, heading, altitude, speed = line.words
    place, feet = values.position(latitude, longitude), values.altitude(altitude)
    degrees = values.number(heading.removesuffix("T"), "heading", -360, 720)
    values.mach(speed, feet)  # to refuse a bad one with its line
    return _Aircraft(name, line.time, place, degrees, feet, speed)


def _obey(aircraft: _Aircraft, line: Line, defined: dict[str, _Place]) -> bool:
    """Returns whether it is part of the flight's plan. Later headings and speeds are avoiding action."""
    command, first = line.words[0], line.word(2)
    if command == "DEST" and any(each.added < line.time for each in aircraft.destination):
        return False  # a diversion
    if (
        command in ("ADDWPT", "DEST")
        and first
        and not first.startswith(("FLYBY", "FLYOVER", "FLYTURN", "TURN"))
    ):
        is_position = values.is_latitude(first)
        place = values.position(first, line.word(3)) if is_position else defined.get(first, first)
        if command == "DEST":
            aircraft.destination = [_Waypoint(line.time, place)]
        else:
            level = line.word(4 if is_position else 3)
            feet = values.altitude(level) if level and not level.startswith(("-", "*")) else None
            aircraft.waypoints.append(_Waypoint(line.time, place, feet))
    elif command == "VNAV" and first == "ON" and all(when == line.time for when, *_ in aircraft.levels):
        aircraft.follows_altitudes = True
        if any(each.altitude is not None for each in aircraft.waypoints):
            aircraft.levels.clear()
    elif command == "ALT":
        rate = abs(values.number(line.word(3) or "0", "rate of climb", -20_000, 20_000)) or _USUAL_CLIMB
        aircraft.levels.append((line.time, values.altitude(first), rate))
    elif command in ("SPD", "SPEED") and line.time == aircraft.created:
        values.mach(first, aircraft.altitude)
        aircraft.speed = first
    elif command in ("HDG", "HEADING") and line.time == aircraft.created:
        aircraft.heading = values.number(first.removesuffix("T"), "heading", -360, 720)
    else:
        return False
    return True


def _unused_parts(line: Line) -> list[str]:
    """Of an ADDWPT. After its altitude come a speed, and the waypoints that it goes after and before."""
    speed, *neighbours = line.words[5 if values.is_latitude(line.word(2)) else 4 :] or [""]
    given = {"the speed in ADDWPT": speed, "the place in the route in ADDWPT": any(neighbours)}
    return [part for part, is_given in given.items() if is_given]


def _routes(aircraft: Sequence[_Aircraft]) -> list[list[tuple[float, float] | None]]:
    """The places that each flies through. BlueSky looks up the names, and an unknown one is None."""
    routes = [[waypoint.place for waypoint in each.route] for each in aircraft]
    names = [
        (place, *each.place)
        for each, route in zip(aircraft, routes, strict=True)
        for place in route
        if isinstance(place, str)
    ]
    found: Iterator[tuple[float, float] | None] = iter([])
    if names:
        require("bluesky", f"finding {names[0][0]}, and the other places that a scenario names,")
        with closing(BlueSkyProcess()) as bluesky:
            found = iter(bluesky.call("locate", names))
    return [[next(found) if isinstance(place, str) else place for place in route] for route in routes]


def _fly(aircraft: _Aircraft, route: Sequence[tuple[float, float]], begins: float) -> Track:
    """Along great circles to the end of its route, or with none on its heading."""
    lasts = aircraft.ends - aircraft.created
    times = np.append(np.arange(0, lasts, _EVERY), lasts)
    feet = _altitudes(aircraft, times, np.full(len(times), aircraft.altitude))
    metres = _flown(aircraft, times, feet)
    north, east = _on_heading(aircraft, metres)
    if not route:
        return Track(aircraft.callsign, aircraft.created + times - begins, north, east, feet)
    # It keeps its heading until it is given a route.
    routed = min(each.added for each in aircraft.route) - aircraft.created
    turns_at = np.interp(routed, times, north), np.interp(routed, times, np.unwrap(east, period=360))
    latitudes, longitudes = np.array([aircraft.place, turns_at, *route]).T
    bearings, _, legs = GLOBE.inv(longitudes[:-1], latitudes[:-1], longitudes[1:], latitudes[1:])
    starts, ends = np.cumsum([0, *legs[:-1]]), np.cumsum(legs)
    if aircraft.follows_altitudes:
        for _ in range(3):  # its altitude depends on how far it has flown, and its speed on its altitude
            feet = _altitudes(aircraft, times, _by_waypoints(aircraft, ends[1:], metres))
            metres = _flown(aircraft, times, feet)
    lasts = np.interp(ends[-1], metres, times)
    flying = np.append(times[times < lasts], lasts)
    metres, feet = np.interp(flying, times, metres), np.interp(flying, times, feet)
    leg = np.searchsorted(starts, metres, side="right") - 1
    east, north, _ = GLOBE.fwd(longitudes[leg], latitudes[leg], bearings[leg], metres - starts[leg])
    return Track(aircraft.callsign, aircraft.created + flying - begins, north, east, feet)


def _flown(aircraft: _Aircraft, times: Array, feet: Array) -> Array:
    """In metres."""
    levels = np.linspace(feet.min(), feet.max(), 2 + int(np.ptp(feet) // 1000))
    knots = [values.mach(aircraft.speed, level) * speed_of_sound(level) for level in levels]
    speeds = np.maximum(np.interp(feet, levels, knots) * NM / 3600, 1e-3)
    metres: Array = cumulative_trapezoid(speeds, times, initial=0)
    return metres


def _by_waypoints(aircraft: _Aircraft, reached: Array, metres: Array) -> Array:
    """Its altitude at these distances. It climbs as soon as it can, and descends as late as it can."""
    distances, levels = [0.0], [aircraft.altitude]
    for waypoint, distance in zip(aircraft.route, reached, strict=True):
        if waypoint.altitude is not None:
            change = waypoint.altitude - levels[-1]
            needs = min(abs(change) / _USUAL_SLOPE, distance - distances[-1])
            distances += [distances[-1] + needs if change > 0 else distance - needs, distance]
            levels += [max(waypoint.altitude, levels[-1]), waypoint.altitude]
    feet: Array = np.interp(metres, distances, levels)
    return feet


def _on_heading(aircraft: _Aircraft, metres: Array) -> tuple[Array, Array]:
    heading, degrees = np.radians(aircraft.heading), np.degrees(metres / GLOBE.a)
    north = np.clip(aircraft.place[0] + degrees * np.cos(heading), -89, 89)
    east = aircraft.place[1] + cumulative_trapezoid(
        np.sin(heading) / np.cos(np.radians(north)), degrees, initial=0
    )
    return north, (east + 180) % 360 - 180


def _altitudes(aircraft: _Aircraft, times: Array, altitudes: Array) -> Array:
    """As its ALT commands change those that it would have had."""
    for when, level, rate in aircraft.levels:
        elapsed = times + aircraft.created - when
        now, most = np.interp(0, elapsed, altitudes), rate / 60 * elapsed
        altitudes = np.where(elapsed > 0, now + np.clip(level - now, -most, most), altitudes)
    return altitudes
