"""Our signals and detectors, wired to a running SUMO: lights go in, and sightings come out."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from clearway.core.compile import Array, Record
from clearway.roads.network.description import Network
from clearway.roads.network.lights import LETTERS
from clearway.roads.network.road_tables import RoadTableMaker
from clearway.roads.network.roads import Movement
from clearway.roads.sumo.sightings import SIGHTING
from clearway.roads.sumo.tools import OUR_LETTERS
from clearway.roads.sumo.worker import Second
from clearway.roads.traffic.detectors import QUEUED, detected_from
from clearway.roads.traffic.state import EMERGENCY, PEDESTRIANS, VEHICLES, Traffic

_LETTER_BYTES = np.frombuffer(LETTERS.encode(), np.uint8)
_GLANCED = "lane", "position", "speed", "length", "name"


class WorkerCalls(Protocol):
    """Calls the methods of a `Worker` by name, wherever it runs."""

    def call(self, method: str, *arguments: object) -> Any: ...


class Wiring:
    """`groups` has each signal's group for each head. Signals in `left_alone` run themselves.

    With `presence_only`, the signals ask of a detector just whether a vehicle is at the stop line, as ring
    controllers do.
    """

    process: WorkerCalls

    def __init__(
        self,
        network: Network,
        roads: RoadTableMaker,
        groups: Sequence[Array],
        left_alone: Sequence[bool],
        presence_only: bool,
    ) -> None:
        self._presence_only = presence_only
        self._network, self._roads = network, roads
        named = [(signal.id, heads) for signal, heads in zip(network.signals, groups, strict=True)]
        self._set = [each for each, alone in zip(named, left_alone, strict=True) if not alone]
        self._watched = [each for each, alone in zip(named, left_alone, strict=True) if alone]
        crossed = [] if network.sumo else [path for each in network.crossings for path in each.conflicts]
        self._crossed_rows = [roads.row_of[each] for each in crossed]
        self._crossed_turns = [(each.source.id, each.target.link.id) for each in crossed]
        self._blockable: list[str] = []  # the lanes that an incident can block
        self._seconds: list[Second] = []  # not yet played
        self.is_empty = False
        """Whether every vehicle has come and gone."""

    def wire(self, seed: int, rules: Record, unroutable: frozenset[str], times_approaches: bool) -> None:
        """Begin an episode in `process`, whose clock is at our time 0."""
        scenario = self._network.sumo
        emergency_share = float(rules.emergency_share) if scenario else 0.0  # our own trips say which are
        chances = seed, emergency_share, float(rules.v2x)
        detected = detected_from(self._roads.roads.lanes, 0 if self._presence_only else rules.detector_range)
        self.process.call("wire", *self._names(), detected, chances, unroutable, not scenario)
        self.process.call("wire_queues", *self._queue_zones(), QUEUED)
        if times_approaches:
            self.process.call("wire_approaches", self._roads.roads.lanes["approaches"].tolist())
        if rules.incidents:
            signalled = [each for signal in self._network.signals for each in signal.movements]
            rows = {each.source.id: self._roads.row_of[each.source] for each in signalled}
            self._blockable, self._blockable_rows = list(rows), np.array(list(rows.values()))
            self.process.call("wire_incidents", self._blockable)
        self._shown: dict[str, str] = {}
        self._last_lights = b""
        self._seconds, self._last_look, self.is_empty = [], 0, False

    def show(self, lights: Array, traffic: Traffic, now: int, counts_queues: bool) -> None:
        """Queue the second that starts at `now`. It is played when the detectors are next read.

        With `counts_queues`, the queues at its end count for the longest, as they would in a `look`.
        """
        changes, crossed, blocked = {}, [], []
        if (present := lights.tobytes()) != self._last_lights:
            self._last_lights, letters = present, _LETTER_BYTES[lights]
            for id, heads in self._set:
                if (state := letters[heads].tobytes().decode()) != self._shown.get(id):
                    changes[id] = self._shown[id] = state
        if self._crossed_rows:
            until = traffic.lanes["held_until"][self._crossed_rows]
            crossed = [self._crossed_turns[k] for k in np.flatnonzero(now < until)]
        if self._blockable:
            until = traffic.lanes["blocked_until"][self._blockable_rows]
            blocked = [self._blockable[k] for k in np.flatnonzero(now < until)]
        self._seconds.append((changes, crossed, blocked, counts_queues))

    def glance(self, traffic: Traffic, walkers: Array) -> Array:
        """Play the queued seconds, and return just the vehicles that the signals' detectors can see."""
        seconds, self._seconds = self._seconds, []
        seen, on_kerb = self.process.call("glance", seconds, self._presence_only)
        self._count_walkers(traffic, walkers, on_kerb, len(seconds))
        rows = np.reshape(seen, (-1, len(_GLANCED)))
        sightings = np.zeros(len(rows), SIGHTING)
        for name, column in zip(_GLANCED, rows.T, strict=True):
            sightings[name] = column
        return sightings

    def look(self, lights: Array, traffic: Traffic, walkers: Array, now: int) -> Array:
        """Play the queued seconds, and bring the counts and any lights that SUMO runs up to date.

        Returns the vehicles to be seen.
        """
        seconds, self._seconds = self._seconds, []
        elapsed, self._last_look = now - self._last_look, now
        seen = self.process.call("advance", seconds, [id for id, _ in self._watched], elapsed)
        run, counts = traffic.run, seen["counts"]
        run["due"], run["arrived"], run["stops"] = counts["due"], counts["arrived"], counts["stops"]
        run["emergencies_due"], run["seconds_travelled"] = counts.get("emergencies", 0), counts["travelled"]
        run["seconds_approaching"] = counts.get("approaching", 0)
        run["approached"] = counts.get("approached", 0)
        run["longest_queue"] = max(run["longest_queue"][0], seen["longest_queue"])
        self.is_empty = not seen["expected"]
        traffic.entrances["count"] = 0
        for index, emergency, count in seen["outside"] if len(traffic.entrances) else ():
            entrance = traffic.entrances[index]
            entrance["count"] += count
            entrance["lost"][VEHICLES] += count * elapsed
            entrance["lost"][EMERGENCY] += count * elapsed * emergency
        self._count_walkers(traffic, walkers, seen["on_kerb"], len(seconds))
        if self._network.sumo:
            run["pedestrians_due"] = counts["pedestrians"]
        for (_, heads), state in zip(self._watched, seen["lights"], strict=True):
            lights[heads] = [LETTERS.index(letter) for letter in state.translate(OUR_LETTERS)[: len(heads)]]
        return np.array(seen["vehicles"], SIGHTING)

    def _count_walkers(self, traffic: Traffic, walkers: Array, on_kerb: list[int], seconds: int) -> None:
        """A SUMO source has pedestrians of its own."""
        if self._network.sumo and len(walkers):
            walkers["on_kerb"], owners = on_kerb, self._roads.travel.crossings["owner"]
            np.add.at(traffic.accounts["lost"][:, PEDESTRIANS], owners, walkers["on_kerb"] * seconds)

    def _queue_zones(self) -> tuple[list[int], list[list[int]]]:
        """The detector zone of each of our rows, and of each lane of each entrance. Below 0 is none."""
        zones, travel = self._roads.roads.lanes["zone"], self._roads.travel
        entered = (travel.lists[each["first_lane"] : each["last_lane"]] for each in travel.entrances)
        return zones.tolist(), [zones[lanes].tolist() for lanes in entered]

    def _names(self) -> tuple[Any, ...]:
        """Our rows by SUMO's names, as `Worker.wire` takes them."""
        roads, lanes, paths, turning_lanes = self._roads, {}, {}, {}
        for each, row in roads.row_of.items():
            if isinstance(each, Movement):
                paths[each.source.id, each.target.id] = row
                turning_lanes[each.source.link.id, each.target.link.id] = roads.row_of[each.source]
            else:
                lanes[each.id] = row
        entrances: dict[tuple[str, ...], int] = {}
        for journey, entrance in zip(roads.journeys, roads.travel.journeys["entrance"].tolist(), strict=True):
            ids = [leg.link.id for leg in (journey.leg, *(onward for onward, _ in journey.leg.onward[:1]))]
            entrances |= {(ids[0],): entrance} | dict.fromkeys(pairwise(ids), entrance)
        crossings = [each.id for each in self._network.crossings if self._network.sumo]
        return lanes, paths, entrances, turning_lanes, crossings
