"""The engine in which SUMO moves the traffic. Our signals, detectors and loop over seconds stay the same."""

from types import SimpleNamespace

import numpy as np

from clearway.core import engine
from clearway.core.compile import Array, Record, in_python, kernel
from clearway.core.errors import InputError
from clearway.core.process_engine import ProcessEngine, ProcessEpisode
from clearway.roads.signals.state import RINGS
from clearway.roads.sumo.sightings import take_sightings
from clearway.roads.sumo.simulation import SumoTraffic
from clearway.roads.sumo.timing_file import timing_xml
from clearway.roads.sumo.wiring import Wiring
from clearway.roads.traffic.pedestrians import walk
from clearway.street import engine as shared
from clearway.street.actions import take_actions
from clearway.street.config import StreetConfig
from clearway.street.model import Model, model_of
from clearway.street.own_control import faults_reach_own_control, reads_sumos_loops, runs_in_sumo
from clearway.street.score import charge
from clearway.street.state import unpack

_HURRIED_STEP = 600  # s. It is not the whole run, so that Ctrl-C does not wait for that


class SumoEngine(ProcessEngine["_Episode"]):
    simulator = "SUMO"

    def __init__(self, config: StreetConfig) -> None:
        if config.randomise:
            raise InputError(
                "randomise varies our own model, so it cannot be used with engine=sumo; train in the model"
            )
        super().__init__()
        self._config, self._model, self._is_hurried = config, model_of(config), False
        self.measures_all = True
        """Without, SUMO is faster, and gives no `longest_queue`, `junction_travel_time` or `co2`."""

    def hurry(self) -> None:
        self._is_hurried = self._config.control != "agent"

    def open_episode(self, b: int) -> "_Episode":
        return _Episode(self._model, self._config, b, self._is_hurried, self.measures_all)


class WiredStreet:
    """Row `b` of a batch, with its signals and detectors wired to a SUMO."""

    traffic: Wiring

    def __init__(self, model: Model, config: StreetConfig, b: int) -> None:
        self._network, self._config, self._b = model.network, config, b
        self._groups = [
            np.array([first + design.group_of[k] for k in range(_heads_in_sumo(model, j))])
            for j, (design, first) in enumerate(
                zip(model.designs, model.tables.signals.signals["first_group"], strict=True)
            )
        ]
        own_control = runs_in_sumo(config, model.network)
        leaves_others = bool(model.network.sumo) and not faults_reach_own_control(config, model.network)
        self._left_alone = [
            own_control or signal.switched_off or (leaves_others and not controlled)
            for signal, controlled in zip(model.network.signals, model.controlled, strict=True)
        ]
        self._reads_loops = reads_sumos_loops(config, model.network, model.signals)
        all_rings = (model.tables.signals.signals["logic"] == RINGS).all()
        self._presence_only = bool(all_rings and not config.detector_noise)  # the nearest could be missed
        self._world: engine.World = ()
        self._step_ends = 0

    def _use(self, world: engine.World) -> None:
        self._world, self._street = world, unpack(world, self._b)
        rules = self._street.settings.rules[0]  # Python is slow to read a record's fields
        self._rules = SimpleNamespace(**dict(zip(rules.dtype.names, rules.item(), strict=True)))
        self._lights = self._street.signals.state.groups["light"]

    def _read(self, now: int) -> int:
        """Read the detectors, and return the number of vehicles seen.

        Between decisions only the signals read them, and they need far less.
        """
        street = self._street
        if now < self._step_ends and not self._reads_loops:
            sightings = self.traffic.glance(street.traffic, street.readings.walkers)
        else:
            sightings = self.traffic.look(self._lights, street.traffic, street.readings.walkers, now)
        _take_readings(self._world, self._b, sightings, now)
        return len(sightings)


class _Episode(WiredStreet, ProcessEpisode):
    """One whose SUMO we start and step."""

    traffic: SumoTraffic

    def __init__(
        self, model: Model, config: StreetConfig, b: int, is_hurried: bool, measures_all: bool
    ) -> None:
        super().__init__(model, config, b)
        self._is_hurried, self._measures_all = is_hurried, measures_all
        self._has_our_walkers = bool(model.network.crossings) and not model.network.sumo
        self._sets_lights = not all(self._left_alone) or self._has_our_walkers
        timing = None
        if runs_in_sumo(config, model.network) and config.control == "plan":
            timing = timing_xml(model.network, model.signals.programs)
        programs = [design.program() for design in model.designs]
        self.traffic = SumoTraffic(
            model.network, model.roads, self._groups, self._left_alone, programs, timing, self._presence_only
        )

    def run(self, command: int, buffers: engine.Buffers, world: engine.World) -> int:
        if world is not self._world:
            self._use(world)
        return super().run(command, buffers, world)

    def close(self) -> None:
        self.traffic.close()

    def start(self, world: engine.World, _: int, episode: Record) -> bool:
        start_row(world, self._b, self._records)
        keeps_outputs = self._config.sumo_output is not None
        self.traffic.start(
            int(episode.seed), self._rules, self._street.traffic, keeps_outputs, self._measures_all
        )
        return True

    def step(
        self, world: engine.World, _: int, episode: Record, actions: Array, masks: Array
    ) -> tuple[float, int]:
        rules = self._rules
        take_row_requests(world, self._b, actions, masks, int(episode.time))
        if self._is_hurried:
            episode.step = max(episode.step, self._end_of_hurried_step(int(episode.step)))
        self._step_ends = min(int(episode.step) * rules.interval, rules.span)
        in_python(shared.play_seconds)(
            _Episode._set_lights, _Episode._move, _Episode._read, self, rules, episode
        )
        reward = _charge(world, self._b, self._records)
        if episode.step < rules.horizon and not (rules.ends_when_empty and self.traffic.is_empty):
            return reward, engine.RUNNING
        outputs = self._config.sumo_output
        for name, value in self.traffic.finish(
            self._street.traffic, outputs and outputs / str(episode.seed)
        ).items():
            episode[name] = value
        return reward, engine.TRUNCATED

    def _end_of_hurried_step(self, step: int) -> int:
        """Once a run may end for being empty, that must be checked after every step."""
        rules = self._rules
        last = int(self._network.demand.ends // rules.interval) if rules.ends_when_empty else rules.horizon
        return int(min(step - 1 + _HURRIED_STEP // rules.interval, last, rules.horizon))

    def observe(self, world: engine.World, _: int, episode: Record, *outputs: Array) -> None:
        observe_row(world, self._b, self._records, *outputs)

    def _set_lights(self, now: int) -> None:
        if self._sets_lights or not self._is_hurried:  # an observation has the stage of every signal
            set_row_lights(self._world, self._b, now)

    def _move(self, now: int) -> None:
        if self._config.incidents:
            _block_lanes(self._world, self._b, now)
        if self._has_our_walkers:  # a SUMO source has pedestrians of its own
            _walk(self._world, self._b, now)
        skips_a_look = (now + 1) % self._rules.interval == 0 and now + 1 < self._step_ends
        counts_queues = skips_a_look and self._measures_all
        self.traffic.show(self._lights, self._street.traffic, now, counts_queues)


def _heads_in_sumo(model: Model, j: int) -> int:
    """An exported signal has none for pedestrians."""
    heads = model.network.signals[j].heads
    return len(heads) if model.network.sumo else sum(bool(head.movements) for head in heads)


@kernel
def start_row(world: engine.World, b: int, records: Array) -> None:
    shared.start(world, b, records[0])


@kernel
def take_row_requests(world: engine.World, b: int, actions: Array, masks: Array, now: int) -> None:
    take_actions(unpack(world, b), actions, masks, now)


@kernel
def set_row_lights(world: engine.World, b: int, now: int) -> None:
    shared.set_lights(unpack(world, b), now)


@kernel
def _block_lanes(world: engine.World, b: int, now: int) -> None:
    shared.block_lanes(unpack(world, b), now)


@kernel
def _walk(world: engine.World, b: int, now: int) -> None:
    street = unpack(world, b)
    walk(street.travel, street.traffic, street.readings.walkers, street.signals.state.groups, now)


@kernel
def _take_readings(world: engine.World, b: int, sightings: Array, now: int) -> None:
    street = unpack(world, b)
    take_sightings(street.traffic, sightings)
    shared.take_loop_readings(street, now)
    shared.take_readings(street, now)


@kernel
def _charge(world: engine.World, b: int, records: Array) -> float:
    street = unpack(world, b)
    return charge(street.settings.rules[0], street.traffic, records[0])


@kernel
def observe_row(
    world: engine.World, b: int, records: Array, observation: Array, masks: Array, details: Array
) -> None:
    shared.observe(world, b, records[0], observation, masks, details)
