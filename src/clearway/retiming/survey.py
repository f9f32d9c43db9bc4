"""Measuring how a timing plan runs, as a survey on the street would.

The capacity analysis needs the lights of every second, the share of each movement that arrives on green, and
the turns on red. A corridor's travel times need the second in which each vehicle crosses each stop line.
So some of the study's days are played again, a second at a time.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.retiming.capacity import Crossings, Measured
from clearway.retiming.on_the_road import OnTheRoad
from clearway.retiming.tally import warm_up_of
from clearway.roads.network.lights import PERMISSIVE, STOP_THEN_GO
from clearway.roads.network.programs import RingProgram
from clearway.roads.network.records import NEVER, NONE
from clearway.roads.network.roads import Lane
from clearway.roads.network.turnings import NamedMovement
from clearway.roads.timing.lanes import Lights
from clearway.roads.traffic.state import STANDING
from clearway.street.config import StreetConfig
from clearway.street.model import model_of
from clearway.street.own_control import runs_in_sumo
from clearway.street.task import STREET

_MOST_DAYS, _MOST_DAYS_IN_SUMO = 6, 2
_MOST_LIGHTS = 5e7  # bytes that the record of the lights may take, unless one day needs more


class Block(NamedTuple):
    """The means from one stop line to the next."""

    seconds: float
    stops: float


class Survey(NamedTuple):
    signals: list[Measured]
    crossings: dict[NamedMovement, Crossings]
    blocks: dict[tuple[NamedMovement, NamedMovement], Block]
    """For each two movements at signals that any driver made one after the other."""


class _Crossed(NamedTuple):
    """Each array has a value for each time that a vehicle crossed a signal's stop line."""

    day: Array
    trip: Array
    second: Array
    code: Array
    """Of its movement: see `_Record._code`."""
    lost: Array
    """The seconds that it lost since the junction before."""
    stops: Array
    """On its trip so far."""


def survey(config: StreetConfig, movements: Sequence[NamedMovement], seeds: Array) -> Survey:
    """`config` must run the signals by itself, as a timing plan does."""
    model = model_of(config)
    span = min(model.seconds, model.network.span)
    fitting = max(int(_MOST_LIGHTS / (span * len(model.tables.signals.groups))), 1)
    days = seeds[: min(_MOST_DAYS_IN_SUMO if config.engine == "sumo" else _MOST_DAYS, fitting)]
    config = config.replace(
        {"decision_interval": 1, "max_steps": config.max_steps and span, "sumo_output": None}
    )
    batch = Batch(STREET, config, len(days))
    try:
        record = _Record(config, batch, span)
        batch.reset(seeds=days)
        while batch.running.any():
            record.watch_a_second()
    finally:
        batch.close()
    crossings = record.crossings(movements)
    signals = [replace(record.signal(j), crossings=crossings) for j in range(len(model.junctions))]
    return Survey(signals, crossings, record.blocks(movements))


class _Record:
    def __init__(self, config: StreetConfig, batch: Batch, span: int) -> None:
        model = model_of(config)
        self._model, self._batch, self._now = model, batch, 0
        self._runs_in_sumo = runs_in_sumo(config, model.network)
        self._warm_up, arrays = warm_up_of(model, span), batch.arrays
        # [second, day, ...]
        self._lights = np.zeros((span, *arrays["signals.groups"].shape), np.int8)
        self._in_green = np.zeros((span, *arrays["_signals.rings"].shape), np.int16)  # a phase's row, or NONE
        self._called = np.zeros((span, *arrays["_signals.called"].shape), bool)
        self._playing = np.zeros((span, batch.size), bool)
        # For each lane and path: its link and the one that it leads into, by their places.
        places, ways = {link: k for k, link in enumerate(model.network.links)}, model.roads.row_of
        self._link = np.array([places[(way if isinstance(way, Lane) else way.target).link] for way in ways])
        self._places = places
        approaches = {path.source.link for signal in model.network.signals for path in signal.movements}
        self._ends_at_signal = np.array([isinstance(way, Lane) and way.link in approaches for way in ways])
        self._in_junction = np.array(
            [not isinstance(way, Lane) and way.source.link in approaches for way in ways]
        )
        # [day, trip]: where it was last seen, and the time that it had lost by the last junction.
        self._last_lane = np.full(arrays["_traffic.trips"].shape, NONE)
        self._lost_before = np.zeros(self._last_lane.shape)
        self._stops = np.zeros(self._last_lane.shape, int)
        self._stands = np.zeros(self._last_lane.shape, bool)
        self._crossed: list[_Crossed] = []

    def watch_a_second(self) -> None:
        batch, now, arrays = self._batch, self._now, self._batch.arrays
        self._playing[now] = batch.running
        batch.step_checked(batch.actions)
        rings = arrays["_signals.rings"]
        self._lights[now], self._called[now] = arrays["signals.groups"]["light"], arrays["_signals.called"]
        has_started = rings["green_starts"] < now + 1  # after any leading walk
        is_green = has_started & (rings["green_ends"] >= NEVER)
        self._in_green[now] = np.where(is_green, rings["phase"], NONE)
        self._see_vehicles()
        self._now += 1

    def _see_vehicles(self) -> None:
        vehicles = OnTheRoad(self._batch, self._playing[self._now])
        trip = np.minimum(vehicles["trip"], len(self._last_lane[0]) - 1)  # SUMO can add vehicles
        lane, before = vehicles["lane"], self._last_lane[vehicles.episode, trip]
        self._count_stops(vehicles.episode, trip, vehicles["speed"] < STANDING)
        moved = np.flatnonzero(lane != before)
        day, trip, lane, before = vehicles.episode[moved], trip[moved], lane[moved], before[moved]
        self._last_lane[day, trip], lost = lane, vehicles.only(moved)["lost"]
        crossed = self._ends_at_signal[before] & (self._link[before] != self._link[lane]) & (before != NONE)
        if self._now >= self._warm_up and crossed.any():
            code = self._link[before] * len(self._places) + self._link[lane]
            since = lost - self._lost_before[day, trip]
            seen = day, trip, np.full(len(day), self._now), code, since, self._stops[day, trip]
            self._crossed.append(_Crossed(*(each[crossed] for each in seen)))
        passed = crossed | (self._in_junction[before] & (before != NONE))
        self._lost_before[day[passed], trip[passed]] = lost[passed]

    def _count_stops(self, day: Array, trip: Array, stands: Array) -> None:
        changed = np.flatnonzero(stands != self._stands[day, trip])
        day, trip, stands = day[changed], trip[changed], stands[changed]
        self._stands[day, trip] = stands
        self._stops[day, trip] += stands

    def _code(self, movement: NamedMovement) -> int:
        path = movement.paths[0]
        return self._places[path.source.link] * len(self._places) + self._places[path.target.link]

    def _all_crossed(self) -> _Crossed:
        return _Crossed(*map(np.concatenate, zip(*self._crossed, strict=True)))

    def blocks(self, movements: Sequence[NamedMovement]) -> dict[tuple[NamedMovement, NamedMovement], Block]:
        if not self._crossed:
            return {}
        seen, by_code = self._all_crossed(), {self._code(each): each for each in movements}
        order = np.lexsort((seen.second, seen.trip, seen.day))
        is_same_trip = (np.diff(seen.day[order]) == 0) & (np.diff(seen.trip[order]) == 0)
        starts, ends = order[:-1][is_same_trip], order[1:][is_same_trip]
        pairs, pair_of, drivers = np.unique(
            np.column_stack([seen.code[starts], seen.code[ends]]),
            axis=0,
            return_inverse=True,
            return_counts=True,
        )
        seconds, stops = (
            np.bincount(pair_of.ravel(), each[ends] - each[starts]) / drivers
            for each in (seen.second, seen.stops)
        )
        return {
            (by_code[one], by_code[other]): Block(float(seconds[k]), float(stops[k]))
            for k, (one, other) in enumerate(pairs.tolist())
            if one in by_code and other in by_code
        }

    def crossings(self, movements: Sequence[NamedMovement]) -> dict[NamedMovement, Crossings]:
        """A vehicle arrives when it would have reached the stop line, had nothing held it up."""
        hours, found = self._playing[self._warm_up :].sum() / 3600, {}
        if not self._crossed:
            return {}
        day, _, second, codes, lost, _ = self._all_crossed()
        arrived = np.maximum(second - np.round(lost).astype(int), 0)
        order = np.argsort(codes)
        codes, group_of = codes[order], self._model.signals.group_of
        for movement in (each for each in movements if each.signal is not None):
            code = self._code(movement)
            own = order[np.searchsorted(codes, code) : np.searchsorted(codes, code, "right")]
            groups = list({group_of[each] for each in movement.paths if each in group_of})
            on_green, on_red = len(own), 0
            if groups:
                on_green = (self._lights[arrived[own], day[own]][:, groups].max(axis=1) >= PERMISSIVE).sum()
                on_red = (self._lights[second[own], day[own]][:, groups].max(axis=1) == STOP_THEN_GO).sum()
            found[movement] = Crossings(len(own) / hours, on_green / hours, on_red / hours)
        return found

    def signal(self, j: int) -> Measured:
        model = self._model
        program, design, rows = model.signals.programs[j], model.designs[j], model.tables.signals.signals[j]
        if not program.uses_detectors:  # its own times are exact, and the record is in whole seconds
            return Measured.at_its_splits(program, design)
        keeps_cycle = program.kept_cycle is not None
        ends = self._now
        if keeps_cycle and ends - self._warm_up > program.cycle:
            ends -= int((ends - self._warm_up) % program.cycle)

        def day_after_day(record: Array) -> Array:
            kept: Array = record[self._warm_up : ends].swapaxes(0, 1)[self._playing[self._warm_up : ends].T]
            return kept

        groups = [rows["first_group"] + design.group_of[k] for k in range(len(design.signal.heads))]
        shown = day_after_day(self._lights[:, :, groups])
        changes = np.flatnonzero(np.append(True, (shown[1:] != shown[:-1]).any(axis=1)))
        lights = Lights(shown[changes], np.diff(changes, append=len(shown)).astype(float))
        if not isinstance(program, RingProgram) or self._runs_in_sumo:
            starts = _starts(shown >= PERMISSIVE)
            return Measured(
                lights, len(shown) / (float(np.median(starts[starts > 0])) if starts.any() else 1)
            )
        phases = np.arange(rows["first_phase"], rows["last_phase"])
        in_green = day_after_day(self._in_green[:, :, rows["first_ring"] : rows["last_ring"]])
        green = (in_green[:, :, None] == phases).any(axis=1)  # [second, phase]
        cycles = len(shown) / program.cycle
        if not keeps_cycle and _starts(green).any():
            is_resting = green.any(axis=1) & ~day_after_day(self._called[:, :, phases]).any(axis=1)
            cycles, green = _starts(green).max(), green[~is_resting]
        greens = zip(program.phases, (green.sum(axis=0) / cycles).tolist(), strict=True)
        return Measured(lights, len(green) / cycles, greens={phase.number: time for phase, time in greens})


def _starts(is_green: Array) -> Array:
    """How often each column turns green."""
    counts: Array = (is_green[1:] & ~is_green[:-1]).sum(axis=0)
    return counts
