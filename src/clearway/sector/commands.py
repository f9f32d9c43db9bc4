"""An episode as BlueSky's commands. They drive the engine `bluesky`, and make up a scenario file."""

import math
from collections.abc import Iterator

import numpy as np

from clearway.core.compile import Array, Record
from clearway.core.view import BatchView
from clearway.formats.tracks.atmosphere import GRAVITY, NM
from clearway.sector.config import (
    CLIMB,
    DIRECT,
    LOOKAHEAD,
    MACH_STEP,
    PILOT_DELAY,
    SEPARATION,
    SLOWER,
    STEP,
    VERTICAL_SEPARATION,
    SectorConfig,
)
from clearway.sector.flying import cleared_track, heading_for, wind_of
from clearway.sector.geometry import Pair, Vector, on_globe, place_of
from clearway.sector.model import Sector, sector_of
from clearway.sector.state import FLYING, LEFT

_TYPE = "B788"  # BlueSky lets it fly both high and fast, up to FL402 and Mach 0.87


class Commands:
    def __init__(self, sector: Sector) -> None:
        self._sector = sector

    def opening(self, episode: Record, detects: bool = False) -> Iterator[str]:
        """With `detects`, BlueSky looks for conflicts itself. That must be on before its zone is set."""
        steers_itself = self._sector.rules[0].steers_itself
        if detects or steers_itself:
            yield "ASAS ON"
        yield from (f"ZONER {SEPARATION}", f"ZONEDH {VERTICAL_SEPARATION}", f"DTLOOK {LOOKAHEAD}")
        if knots := math.hypot(*wind_of(episode)) * 3600:
            wind_from = _degrees((-episode.wind_east, -episode.wind_north))
            yield f"WIND {_position(self._sector.rules[0].up)} {wind_from} {knots:.6f}"
        if steers_itself:
            yield "RESO MVP"

    def comings_and_goings(self, fleet: Array, now: int) -> Iterator[str]:
        """At the end of a step."""
        for aircraft in fleet[fleet["stage"] == LEFT]:
            yield f"DEL {self.name(aircraft)}"
        for aircraft in fleet[(fleet["stage"] == FLYING) & (fleet["entered"] == now)]:
            yield from self._creation(aircraft)

    def clearances(self, fleet: Array, wind: Pair) -> Iterator[str]:
        """Those of a step, once the pilots have acted on them."""
        for aircraft in fleet[fleet["clearance"] > 0]:
            name = self.name(aircraft)
            if aircraft.clearance == DIRECT:
                yield f"DIRECT {name} {name}001"  # BlueSky's name for its first waypoint
            elif aircraft.clearance >= CLIMB:
                yield self._level(aircraft)
            elif aircraft.clearance >= SLOWER:
                yield f"SPD {name} {_mach(aircraft)}"
            else:  # BlueSky holds the track that this heading makes good
                yield f"HDG {name} {_degrees(heading_for(cleared_track(aircraft), aircraft.airspeed, wind))}"

    def name(self, aircraft: Record) -> str:
        return self._sector.callsign(aircraft.flight)

    def _creation(self, aircraft: Record) -> Iterator[str]:
        name, heading = self.name(aircraft), _degrees((aircraft.heading_east, aircraft.heading_north))
        entry, altitude, mach = _position(place_of(aircraft)), round(aircraft.altitude), _mach(aircraft)
        way_out = _position((aircraft.exit_globe_x, aircraft.exit_globe_y, aircraft.exit_globe_z))
        yield f"CRE {name} {_TYPE} {entry} {heading} {altitude} {mach}"
        yield f"SPD {name} {mach}"  # or else it would hold its calibrated airspeed
        yield f"BANK {name} {math.degrees(math.atan(aircraft.turn_acceleration * NM / GRAVITY)):.6f}"
        yield f"ADDWPT {name} {way_out}"
        yield f"DIRECT {name} {name}001"
        if aircraft.cleared_level != aircraft.altitude:
            yield self._level(aircraft)

    def _level(self, aircraft: Record) -> str:
        return f"ALT {self.name(aircraft)} {aircraft.cleared_level:.0f} {aircraft.climb_rate * 60:.3f}"


class ScenarioWriter:
    """Watches an episode as a painter does, and writes it as a scenario for BlueSky to play."""

    extension = "scn"

    def __init__(self, config: SectorConfig) -> None:
        self._sector = sector_of(config)
        self._commands, self._lines = Commands(self._sector), list[str]()

    def see(self, batch: BatchView, row: int) -> None:
        fleet, episode = batch.arrays["fleet"][row], batch.episodes[row]
        if episode.step == 0:
            self._add(0, self._commands.opening(episode, detects=True))
            self._add(0, self._outlines())
        self._add(episode.time - STEP + PILOT_DELAY, self._commands.clearances(fleet, wind_of(episode)))
        self._add(episode.time, self._commands.comings_and_goings(fleet, episode.time))

    def text(self) -> str:
        return "".join(self._lines)

    def _outlines(self) -> Iterator[str]:
        rules = self._sector.rules[0]
        for k, outline in enumerate(self._sector.airspace.outlines, 1):
            yield f"POLY SECTOR{k} {' '.join(_position(on_globe(rules, x, y)) for x, y in outline)}"
        yield f"PAN {_position(rules.up)}"

    def _add(self, time: int, commands: Iterator[str]) -> None:
        self._lines += [
            f"{time // 3600:02d}:{time // 60 % 60:02d}:{time % 60:02d}.00>{each}\n" for each in commands
        ]


def _position(place: Vector) -> str:
    return f"{np.degrees(math.asin(place[2])):.7f},{np.degrees(math.atan2(place[1], place[0])):.7f}"


def _degrees(way: Pair) -> str:
    return f"{math.degrees(math.atan2(*way)) % 360:.6f}"


def _mach(aircraft: Record) -> str:
    """A ground speed in a jet stream can be over Mach 1, and BlueSky reads no such figure after an M.

    But it takes any speed under 2 m/s for a Mach number, so that one is given in knots.
    """
    mach = aircraft.filed_mach + MACH_STEP * aircraft.mach_steps
    return f"M{mach:.7f}" if round(mach, 7) < 1 else f"{mach * 3600 / NM:.7f}"
