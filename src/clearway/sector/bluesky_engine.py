"""The engine `bluesky`: BlueSky flies the aircraft, and the rules of the task stay ours."""

import numpy as np

from clearway.core import engine
from clearway.core.compile import Array, Record, in_python, kernel
from clearway.core.process_engine import ProcessEngine, ProcessEpisode
from clearway.formats.tracks.atmosphere import FOOT, NM
from clearway.formats.tracks.bluesky_process import BlueSkyProcess
from clearway.sector import engine as shared
from clearway.sector.commands import Commands
from clearway.sector.config import PILOT_DELAY, STEP, SectorConfig
from clearway.sector.flying import show_on_radar, wind_of
from clearway.sector.model import sector_of
from clearway.sector.mvp import speed_limits
from clearway.sector.state import FLYING, unpack


class BlueSkyEngine(ProcessEngine["_Episode"]):
    simulator = "BlueSky"

    def __init__(self, config: SectorConfig) -> None:
        super().__init__()
        self.commands = Commands(sector_of(config))
        self.tick = 1.0
        """The seconds in one of BlueSky's steps."""
        self.detects = False
        """Whether BlueSky looks for losses of separation too, as a check on our count."""

    def open_episode(self, b: int) -> "_Episode":
        return _Episode(self.commands, b, self.tick, self.detects)


class _Episode(ProcessEpisode):
    def __init__(self, commands: Commands, b: int, tick: float, detects: bool) -> None:
        self._commands, self._b, self._tick, self._detects = commands, b, tick, detects
        self.process = BlueSkyProcess()
        self._unsent: list[str] = []

    def run(self, command: int, buffers: engine.Buffers, world: engine.World) -> int:
        self._fleet = in_python(unpack)(world, self._b).fleet
        return super().run(command, buffers, world)

    def close(self) -> None:
        self.process.close()

    def start(self, world: engine.World, _: int, episode: Record) -> bool:
        _start(world, self._b, self._records)
        self.process.call("start", self._tick)
        self._unsent = list(self._commands.opening(episode, self._detects))
        self._unsent += self._commands.comings_and_goings(self._fleet, 0)
        return True

    def step(
        self, world: engine.World, _: int, episode: Record, actions: Array, masks: Array
    ) -> tuple[float, int]:
        count = _give_clearances(world, self._b, self._records, actions, masks)
        self._fly(world, episode, self._unsent, PILOT_DELAY)
        _pilots_act(world, self._b, count)
        self._fly(
            world, episode, list(self._commands.clearances(self._fleet, wind_of(episode))), STEP - PILOT_DELAY
        )
        result: tuple[float, int] = _close_step(world, self._b, self._records, count)
        self._unsent = list(self._commands.comings_and_goings(self._fleet, episode.time))
        return result

    def observe(self, world: engine.World, _: int, episode: Record, *outputs: Array) -> None:
        _observe(world, self._b, self._records, *outputs)

    def _fly(self, world: engine.World, episode: Record, commands: list[str], seconds: int) -> None:
        fleet, rows = self._fleet, np.flatnonzero(self._fleet["stage"] == FLYING)
        names, limits = [self._commands.name(fleet[row]) for row in rows], np.empty((len(rows), 3))
        _write_limits(world, self._b, self._records, rows, limits)
        flown = self.process.call(
            "fly", commands, dict(zip(names, (limits * NM).tolist(), strict=True)), seconds
        )
        values = np.reshape([flown[name] for name in names], (-1, 7)).T
        latitude, longitude, heading = np.radians(values[[0, 1, 4]])
        taken = {
            "globe_x": np.cos(latitude) * np.cos(longitude),
            "globe_y": np.cos(latitude) * np.sin(longitude),
            "globe_z": np.sin(latitude),
            "altitude": np.round(values[2] / FOOT, 3),  # so that a level is still a whole number
            "climb": values[3] / FOOT,
            "heading_east": np.sin(heading),
            "heading_north": np.cos(heading),
            "airspeed": values[5] / NM,
            "is_resolving": values[6],
        }
        for name, column in taken.items():
            fleet[name][rows] = column
        fleet["climb"][fleet["altitude"] == fleet["cleared_level"]] = (
            0  # BlueSky's runs down after it levels off
        )


# Each of these kernels is a rule of our own engine, for Python to call on one episode.


@kernel
def _start(world: engine.World, b: int, records: Array) -> None:
    shared.start(world, b, records[0])


@kernel
def _give_clearances(world: engine.World, b: int, records: Array, actions: Array, masks: Array) -> int:
    return shared.give_clearances(unpack(world, b), records[0], actions, masks)


@kernel
def _write_limits(world: engine.World, b: int, records: Array, rows: Array, limits: Array) -> None:
    sky, wind = unpack(world, b), wind_of(records[0])
    for k in range(len(rows)):
        aircraft = sky.fleet[rows[k]]
        show_on_radar(sky.rules, aircraft, wind)
        limits[k, 0] = aircraft.acceleration
        limits[k, 1], limits[k, 2] = speed_limits(aircraft, wind)


@kernel
def _pilots_act(world: engine.World, b: int, count: int) -> None:
    shared.pilots_act(unpack(world, b), count)


@kernel
def _close_step(world: engine.World, b: int, records: Array, count: int) -> tuple[float, int]:
    return shared.close_step(unpack(world, b), records[0], count)


@kernel
def _observe(
    world: engine.World, b: int, records: Array, observation: Array, masks: Array, details: Array
) -> None:
    shared.observe(world, b, records[0], observation, masks, details)
