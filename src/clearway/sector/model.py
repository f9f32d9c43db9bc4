"""From settings to an airspace, and from that to the tables and the state that the kernel uses."""

import logging
import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from clearway.core.compile import Array, Record
from clearway.core.errors import InputError
from clearway.core.extras import require
from clearway.core.files import note_input
from clearway.formats.tracks.atmosphere import speed_of_sound
from clearway.formats.tracks.description import LEVEL, Airspace
from clearway.sector import scenario, state
from clearway.sector.config import MOST_AIRCRAFT, NEIGHBOURS, RADIUS, SCENARIOS, STEP, SectorConfig
from clearway.sector.handover import BEARINGS
from clearway.sector.observe import parts

_GENERATED_CENTRE = 45.0, -30.0  # over the Atlantic
_USUAL_WINDS = 0, 60  # kt
_CIRCLE = np.linspace(0, 2 * np.pi, 96, endpoint=False)


@dataclass(frozen=True, eq=False)
class Sector:
    """A sector's outline and flights. It is `env.network`, and `state.network` in a hook."""

    airspace: Airspace
    rules: Array
    listed: Array
    capacity: int
    """The rows of an observation."""
    callsigns: tuple[str, ...]
    """Of the file's flights, each made unique and fit for BlueSky's commands."""

    def __deepcopy__(self, memo: object) -> "Sector":
        return self

    @property
    def parts(self) -> dict[str, slice]:
        """Where each value is in a row of the observation."""
        return parts()

    @property
    def most_flights(self) -> int:
        """In an episode. Their numbers are below this."""
        return len(self.listed) + int(self.rules[0].most_drawn)

    def callsign(self, flight: int) -> str:
        """For a flight's number. Those that are generated or copied are CLW1, CLW2 and so on."""
        drawn = flight - len(self.listed) + 1
        return f"CLW{drawn}" if drawn > 0 else self.callsigns[flight]


def files_of(config: SectorConfig) -> list[Path]:
    return [path for path in (config.source, config.boundary) if path]


def sector_of(config: SectorConfig) -> Sector:
    note_input(*files_of(config))
    return _build(config, _stamps(config))


def _stamps(config: SectorConfig) -> tuple[object, ...]:
    """So that an edited file is read again."""
    try:
        return tuple(
            (path.resolve(), path.stat().st_mtime_ns, path.stat().st_size) for path in files_of(config)
        )
    except OSError as error:
        raise InputError(f"cannot read {error.filename!r}: {error.strerror}") from None


@lru_cache(maxsize=16)
def _build(config: SectorConfig, stamps: tuple[object, ...]) -> Sector:
    if config.source:
        seconds = config.max_steps * STEP
        airspace = _read(
            config.tracks, config.scn, config.boundary, config.start, config.floor, seconds, stamps
        )
    else:
        outline = RADIUS * np.column_stack([np.sin(_CIRCLE), np.cos(_CIRCLE)])
        airspace = Airspace(_GENERATED_CENTRE, [outline], [], [], [])
    listed = np.array(airspace.flights, state.FLIGHT)
    rules = _rules(config, airspace, listed)
    return Sector(airspace, rules, listed, _capacity(config, listed), _unique(airspace.callsigns))


@lru_cache(maxsize=4)
def _read(
    tracks: Path | None,
    scn: Path | None,
    boundary: Path | None,
    start: str | None,
    floor: float,
    seconds: int,
    stamps: tuple[object, ...],
) -> Airspace:
    require("tracks", "air traffic from a file")
    from clearway.formats.tracks.loading import read_airspace

    airspace = read_airspace(tracks, scn, boundary, start, floor, seconds)
    for note in airspace.notes:
        logging.getLogger("clearway").warning(note)
    return airspace


def _rules(config: SectorConfig, airspace: Airspace, listed: Array) -> Array:
    packed = np.zeros(1, state.RULES)
    rules, seconds = packed[0], config.max_steps * STEP
    _set_centre(rules, *np.radians(airspace.centre))
    rules.reach = (np.concatenate(airspace.outlines) @ [np.sin(BEARINGS), np.cos(BEARINGS)]).max(axis=0)
    if config.source:
        levels = np.concatenate([listed["entry_level"], listed["exit_level"]])
        rules.lowest_level, rules.highest_level = levels.min(), levels.max()
        # Those that are in the sector at the start came before it. So they are no part of the rate, and are
        # copied only if no flight comes later.
        entering = int((listed["due"] > 0).sum())
        rules.rate = max(config.demand_scale - 1, 0) * max(entering, 1) / seconds
        rules.first_copied = len(listed) - entering if entering else 0
        expected = rules.rate * seconds
    else:
        rules.lowest_level = scenario.MIDDLE_LEVEL - LEVEL * ((config.generated.levels - 1) // 2)
        rules.highest_level = rules.lowest_level + LEVEL * (config.generated.levels - 1)
        rules.rate = config.generated.aircraft * config.demand_scale / scenario.MEAN_CROSSING
        expected = _most_at_once(config, listed) / scenario.MEAN_CROSSING * (seconds + scenario.WARM_UP)
    rules.most_drawn = expected and math.ceil(expected + 8 * math.sqrt(expected) + 10)
    rules.kept_share, rules.demand_scale = min(config.demand_scale, 1), config.demand_scale
    usual_winds = (0, 0) if config.source else _USUAL_WINDS
    rules.least_wind, rules.most_wind = usual_winds if config.wind is None else (config.wind, config.wind)
    rules.wind_from, rules.draws_wind_from = config.wind_from or 0, config.wind_from is None
    rules.horizon, rules.is_generated, rules.randomise = config.max_steps, not config.source, config.randomise
    rules.steers_itself = config.control == "mvp"
    rules.weights = [getattr(config, name) for name in config.weights]
    _check_wind(rules.most_wind, airspace)
    return packed


def _set_centre(rules: Record, latitude: float, longitude: float) -> None:
    outward = np.array([math.cos(longitude), math.sin(longitude), 0])
    rules.up = outward * math.cos(latitude) + [0, 0, math.sin(latitude)]
    rules.east = -math.sin(longitude), math.cos(longitude), 0
    rules.north = np.cross(rules.up, rules.east)


def _check_wind(wind: float, airspace: Airspace) -> None:
    for flight, callsign in zip(airspace.flights, airspace.callsigns, strict=True):
        if wind > flight.mach * speed_of_sound(flight.entry_level) / 2:
            raise InputError(f"a wind of {wind:g} kt is over half the speed of {callsign}; give less wind")


def _most_at_once(config: SectorConfig, listed: Array) -> float:
    """The aircraft that the sector is expected to have at its busiest."""
    if not config.source:
        varied = SCENARIOS["busy"].aircraft * scenario.MOST_VARIED
        return (varied if config.randomise else config.generated.aircraft) * config.demand_scale
    lengths = np.hypot(listed["exit_x"] - listed["entry_x"], listed["exit_y"] - listed["entry_y"])
    speeds = listed["mach"] * [speed_of_sound(level) for level in listed["entry_level"]]
    gone = np.searchsorted(np.sort(listed["due"] + lengths / speeds * 3600), listed["due"])
    return float((np.arange(1, len(listed) + 1) - gone).max() * max(config.demand_scale, 1))


def _capacity(config: SectorConfig, listed: Array) -> int:
    """With room for chance, and for flights that wait or are delayed."""
    usual = _most_at_once(config, listed)
    capacity = config.capacity or math.ceil(usual + 4 * math.sqrt(usual))
    if capacity > MOST_AIRCRAFT:
        raise InputError(
            f"that is about {usual:,.0f} aircraft at once, which need more than the {MOST_AIRCRAFT:,} rows "
            "that a sector may have; give a smaller boundary, a higher floor or less traffic"
        )
    return capacity


def _unique(callsigns: list[str]) -> tuple[str, ...]:
    """A second flight with one callsign gets _2 after it. So does a callsign that could be one of ours."""
    counts, names = Counter[str](), []
    for callsign in callsigns:
        name = re.sub("[^A-Z0-9]", "", callsign.upper())[:12] or "UNKNOWN"
        counts[name] += 1
        is_plain = counts[name] == 1 and name != "ALL" and not re.fullmatch(r"CLW\d+", name)
        names.append(name if is_plain else f"{name}_{counts[name]}")
    return tuple(names)


def allocate(config: SectorConfig, size: int) -> dict[str, Array]:
    sector = sector_of(config)
    capacity, plans = (
        sector.capacity,
        0 if config.source else math.ceil(2 * _most_at_once(config, sector.listed) + 20),
    )
    arrays = (
        np.zeros(size, state.RUN),
        np.zeros((size, capacity), state.AIRCRAFT),
        np.zeros((size, capacity, capacity), state.PAIR),
        np.zeros((size, plans), state.PLAN),
        np.zeros((size, capacity, state.TRAIL_POINTS, state.TRAIL_VALUES)),
        np.zeros((size, capacity + 1), np.uint32),
        np.zeros((size, state.RADAR_COLUMNS, capacity), np.float32),
        np.zeros((size, NEIGHBOURS + 1, capacity), np.int32),
    )
    return dict(zip(state.STATE_NAMES, arrays, strict=True))
