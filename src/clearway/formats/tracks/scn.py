"""A BlueSky scenario's aircraft, each as the track that its route gives."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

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
_Place = tuple[float, float] | str  # a latitude and a longitude, or a name


@dataclass
class _Aircraft:
    callsign: str
    created: float
    place: tuple[float, float]
    heading: float
    altitude: float
    mach: float
    waypoints: list[_Place] = field(default_factory=list)
    destination: list[_Place] = field(default_factory=list)
    levels: list[tuple[float, float, float]] = field(default_factory=list)
    """Each is when it starts for an altitude, the altitude, and the feet a minute."""
    deleted: float = np.inf


def read_scenario(path: Path, lines: Sequence[Line], start: str | None, seconds: int) -> Traffic:
    begins, (aircraft, unused) = _start_of(start), _follow(path, lines)
    aircraft = [each for each in aircraft if each.created < begins + seconds and each.deleted > begins]
    traffic = Traffic([], defaultdict(list), [])
    if unused:
        named = ", ".join(f"{command[:40]} ({count:,})" for command, count in unused.most_common(20))
        traffic.notes.append(f"These commands of {path.name} are left out: {named}.")
    for each, route in zip(aircraft, _routes(aircraft), strict=True):
        known = [place for place in route if place]
        track = _fly(each, known if len(known) == len(route) else [], begins)
        cause = "BlueSky does not know a place on the route"
        (traffic.tracks if len(known) == len(route) else traffic.left_out[cause]).append(track)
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
            if command == "CRE" and name not in flying:
                everyone.append(flying.setdefault(name, _create(line)))
            elif command == "DEFWPT":
                defined[name] = values.position(line.word(2), line.word(3))
            elif command in ("DEL", "DELETE") and name in flying:
                flying.pop(name).deleted = line.time
            elif not (name in flying and _obey(flying[name], line, defined)):
                unused["CRE of a callsign that is in use" if command == "CRE" else command] += 1
        if len(everyone) > MOST_AIRCRAFT:
            raise InputError(f"{path.name} has over {MOST_AIRCRAFT:,} aircraft")
    return everyone, unused


def _create(line: Line) -> _Aircraft:
    if len(line.words) < 8:
        raise ValueError(
            "needs a callsign, a type, a latitude, a longitude, a heading, an altitude and a speed"
        )
    _, name, _, latitude, longitude, heading, altitude, speed, *_ = line.words
    place, feet = values.position(latitude, longitude), values.altitude(altitude)
    degrees = values.number(heading.removesuffix("T"), "heading", -360, 720)
    return _Aircraft(name, line.time, place, degrees, feet, values.mach(speed, feet))


def _obey(aircraft: _Aircraft, line: Line, defined: dict[str, _Place]) -> bool:
    """Returns whether it is part of the flight's plan. Later headings and speeds are avoiding action."""
    command, first = line.words[0], line.word(2)
    if (
        command in ("ADDWPT", "DEST")
        and first
        and not first.startswith(("FLYBY", "FLYOVER", "FLYTURN", "TURN"))
    ):
        is_position = values.is_latitude(first)
        place = values.position(first, line.word(3)) if is_position else defined.get(first, first)
        if command == "DEST":
            aircraft.destination = [place]
            return True
        aircraft.waypoints.append(place)
        if level := line.word(4 if is_position else 3):
            aircraft.levels.append((line.time, values.altitude(level), _USUAL_CLIMB))
    elif command == "ALT":
        rate = abs(values.number(line.word(3) or "0", "rate of climb", -20_000, 20_000)) or _USUAL_CLIMB
        aircraft.levels.append((line.time, values.altitude(first), rate))
    elif command in ("SPD", "SPEED") and line.time == aircraft.created:
        aircraft.mach = values.mach(first, aircraft.altitude)
    elif command in ("HDG", "HEADING") and line.time == aircraft.created:
        aircraft.heading = values.number(first.removesuffix("T"), "heading", -360, 720)
    else:
        return False
    return True


def _routes(aircraft: Sequence[_Aircraft]) -> list[list[tuple[float, float] | None]]:
    """The places that each flies through. BlueSky looks up the names, and an unknown one is None."""
    routes = [[*each.waypoints, *each.destination] for each in aircraft]
    names = [
        (place, *each.place)
        for each, route in zip(aircraft, routes, strict=True)
        for place in route
        if isinstance(place, str)
    ]
    found = iter([])
    if names:
        require("bluesky", f"finding {names[0][0]}, and the other places that a scenario names,")
        with closing(BlueSkyProcess()) as bluesky:
            found = iter(bluesky.call("locate", names))
    return [[next(found) if isinstance(place, str) else place for place in route] for route in routes]


def _fly(aircraft: _Aircraft, route: Sequence[tuple[float, float]], begins: float) -> Track:
    """Along great circles to the end of its route, or with none on its heading, at a steady speed."""
    latitudes, longitudes = np.array([aircraft.place, *route]).T
    bearings, _, legs = GLOBE.inv(longitudes[:-1], latitudes[:-1], longitudes[1:], latitudes[1:])
    speed = max(aircraft.mach * speed_of_sound(aircraft.altitude) * NM / 3600, 1e-3)  # m/s
    lasts = min(aircraft.deleted - aircraft.created, _LONGEST_FLIGHT)
    if route:
        lasts = min(lasts, legs.sum() / speed)
    times = np.append(np.arange(0, lasts, _EVERY), lasts)
    if route:
        starts = np.cumsum([0, *legs[:-1]])
        leg = np.searchsorted(starts, times * speed, side="right") - 1
        east, north, _ = GLOBE.fwd(
            longitudes[leg], latitudes[leg], bearings[leg], times * speed - starts[leg]
        )
    else:
        north, east = _on_heading(aircraft, times * speed)
    return Track(
        aircraft.callsign, aircraft.created + times - begins, north, east, _altitudes(aircraft, times)
    )


def _on_heading(aircraft: _Aircraft, metres: Array) -> tuple[Array, Array]:
    heading, degrees = np.radians(aircraft.heading), np.degrees(metres / GLOBE.a)
    north = np.clip(aircraft.place[0] + degrees * np.cos(heading), -89, 89)
    east = aircraft.place[1] + cumulative_trapezoid(
        np.sin(heading) / np.cos(np.radians(north)), degrees, initial=0
    )
    return north, (east + 180) % 360 - 180


def _altitudes(aircraft: _Aircraft, times: Array) -> Array:
    altitudes = np.full(len(times), aircraft.altitude)
    for when, level, rate in aircraft.levels:
        elapsed = times + aircraft.created - when
        now, most = np.interp(0, elapsed, altitudes), rate / 60 * elapsed
        altitudes = np.where(elapsed > 0, now + np.clip(level - now, -most, most), altitudes)
    return altitudes
