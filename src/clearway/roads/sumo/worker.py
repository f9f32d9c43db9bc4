"""The worker that holds one simulation, in a process of its own.

It imports nothing of ours, so that it starts quickly. What it takes and returns is plain data.
"""

import pickle
import random
import sys
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from heapq import heappop, heappush
from importlib import import_module
from itertools import filterfalse
from typing import Any, NamedTuple

_STANDING = 0.1  # m/s
_ROUNDING = 0.01  # m/s, by which one who brakes as hard as they can may seem unable to stop
_SIGHT = 150.0  # m, in which a car at 100 km/h can react and stop; our assumption
_SHORT_OF_LINE = 0.1  # m before the stop line, at which a held driver stops
# The lights that change in a second, by signal, the turns that pedestrians hold up in it, the lanes that
# incidents block in it, and whether to count the queues at its end.
Second = tuple[Mapping[str, str], Sequence[tuple[str, str]], Sequence[str], bool]
# libsumo's packages use these only if they are there, and importing them takes as long as all the rest.
_NOT_NEEDED = "numpy", "importlib.metadata"
_TYPE_GETTERS = {
    "vehicle_class": "getVehicleClass",
    "length": "getLength",
    "min_gap": "getMinGap",
    "acceleration": "getAccel",
    "deceleration": "getDecel",
    "reaction_time": "getTau",
    "dawdle": "getImperfection",
    "top_speed": "getMaxSpeed",
    "speed_factor": "getSpeedFactor",
    "speed_deviation": "getSpeedDeviation",
    "impatience": "getImpatience",
    "scale": "getScale",
}


class Traits(NamedTuple):
    """What never changes about a vehicle."""

    number: int
    serial: int
    name: int
    """A number for its id, which is the same whenever it sets out."""
    length: float
    min_gap: float
    emergency: bool
    connected: bool
    entrance: int


class _Holds:
    """Stops drivers for what SUMO does not know of: our pedestrians, and our incidents."""

    def __init__(self, sumo: Any) -> None:
        self._sumo = sumo
        self._held: set[str] = set()
        # By blockable lane: those that lead to it, with the metres from each one's end to the stop line.
        self._ways_in: dict[str, dict[str, float]] = {}

    def find_ways_in(self, blockable: Sequence[str]) -> None:
        """Find the lanes from which a driver must see that one of these is blocked, to stop in time."""
        lanes, leading_to = self._sumo.lane, defaultdict[str, list[str]](list)
        for id in lanes.getIDList():
            for target, _, _, _, inside, *_ in lanes.getLinks(id):
                leading_to[inside or target].append(id)
        for blocked in blockable:
            ways = self._ways_in[blocked] = {}
            reached = [(0.0, blocked)]
            while reached and reached[0][0] < _SIGHT:
                beyond, id = heappop(reached)
                if id not in ways:
                    ways[id] = beyond
                    for before in leading_to[id]:
                        heappush(reached, (beyond + lanes.getLength(id), before))

    def hold(self, crossed: Sequence[tuple[str, str]], blocked: Sequence[str]) -> None:
        """Stop the first who can at the line, for each lane and next edge in `crossed`, and from each way
        into a lane in `blocked`. Let all others go.
        """
        if not (crossed or blocked or self._held):
            return
        vehicle, speeds = self._sumo.vehicle, dict[str, float]()
        approaching = [self._turning(lane, onward) for lane, onward in crossed]
        for lane in blocked:
            approaching += [self._coming(lane, *way) for way in self._ways_in[lane].items()]
        for drivers in approaching:
            for id, distance in drivers:
                speed = vehicle.getSpeed(id)
                stopping = vehicle.getStopSpeed(id, speed, distance - _SHORT_OF_LINE)
                if stopping >= speed - vehicle.getDecel(id) - _ROUNDING:
                    speeds[id] = min(stopping, speeds.get(id, vehicle.getAllowedSpeed(id)))
                    break
        for id, speed in speeds.items():
            vehicle.setSpeed(id, speed)
        for id in self._held.difference(speeds).intersection(vehicle.getIDList()):
            vehicle.setSpeed(id, -1)
        self._held = set(speeds)

    def _turning(self, lane: str, onward: str) -> Iterator[tuple[str, float]]:
        """Those on a lane whose next edge is `onward`."""
        vehicle = self._sumo.vehicle
        for id, distance in self._from_the_front(lane):
            if vehicle.getRoute(id)[vehicle.getRouteIndex(id) + 1 :][:1] == (onward,):
                yield id, distance

    def _coming(self, blocked: str, lane: str, beyond: float) -> Iterator[tuple[str, float]]:
        """Those on a lane who mean to pass the end of `blocked`, which is `beyond` metres past its own."""
        # From inside a junction, SUMO lists only what comes after the lane that leads out of it.
        first = self._sumo.lane.getLinks(lane)[0][0] if lane.startswith(":") else lane
        for id, distance in self._from_the_front(lane):
            onward = [link[0] for link in self._sumo.vehicle.getNextLinks(id)]
            if blocked in [first, *onward][:-1]:
                yield id, distance + beyond

    def _from_the_front(self, lane: str) -> Iterator[tuple[str, float]]:
        """Each vehicle on a lane, with its distance from the lane's end."""
        length = self._sumo.lane.getLength(lane)
        for id in reversed(self._sumo.lane.getLastStepVehicleIDs(lane)):
            yield id, length - self._sumo.vehicle.getLanePosition(id)


class Worker:
    def __init__(self, sumo: Any) -> None:
        self._sumo = sumo
        self._approaches: dict[str, int] = {}

    def start(self, arguments: Sequence[str]) -> None:
        self._sumo.start(["sumo", *arguments])
        self._clock: float = self._sumo.simulation.getTime()

    def close(self) -> None:
        if self._sumo.simulation.isLoaded():
            self._sumo.close()

    # Surveying a scenario.

    def programs(self) -> dict[str, dict[str, Any]]:
        """Each signal's program in force, and how far it has got."""
        lights, found = self._sumo.trafficlight, {}
        for id in lights.getIDList():
            name = lights.getProgram(id)
            logic = next((each for each in lights.getAllProgramLogics(id) if each.programID == name), None)
            phases = logic.phases if logic else ()
            found[id] = {
                "name": name,
                "steps": [
                    (each.state, each.duration, each.minDur, each.maxDur, each.next) for each in phases
                ],
                "step": lights.getPhase(id),
                "next_switch": lights.getNextSwitch(id),
                "links": [[way[:2] for way in ways] for ways in lights.getControlledLinks(id)],
            }
        return found

    def run_to(self, time: float) -> bool:
        """Returns whether SUMO moved. Its clock runs ahead of ours if its steps do not divide a second."""
        self._clock = max(self._clock, time)
        moves: bool = time > self._sumo.simulation.getTime() + 1e-6
        if moves:
            self._sumo.simulationStep(time)
        return moves

    def watch_lights(self, ids: Sequence[str], seconds: int) -> dict[str, list[tuple[str, str]]]:
        """For each of these signals, its program and its lights in each second from now."""
        lights, seen = self._sumo.trafficlight, {id: list[tuple[str, str]]() for id in ids}
        for _ in range(seconds):
            self._pass_a_second()
            for id in ids:
                seen[id].append((lights.getProgram(id), sys.intern(lights.getRedYellowGreenState(id))))
        return seen

    def vehicle_types(self) -> dict[str, dict[str, Any]]:
        types = self._sumo.vehicletype
        found = {}
        for id in types.getIDList():
            try:
                found[id] = {name: getattr(types, getter)(id) for name, getter in _TYPE_GETTERS.items()}
            except self._sumo.TraCIException:  # a distribution
                continue
        return found

    def crossing_times(self, seconds: int) -> dict[str, list[tuple[int, bool]]]:
        """The seconds in which people step onto each lane inside a junction, if no light holds them.

        With each, whether that is at the lane's far end.
        """
        sumo, times, last_on = self._sumo, dict[str, list[tuple[int, bool]]](), dict[str, str]()
        for id in sumo.trafficlight.getIDList():
            heads = len(sumo.trafficlight.getRedYellowGreenState(id))
            sumo.trafficlight.setRedYellowGreenState(id, "G" * heads)
        for second in range(seconds):
            self._pass_a_second()
            for person in sumo.person.getIDList():
                lane = sumo.person.getLaneID(person)
                if lane != last_on.get(person) and lane.startswith(":"):
                    at_far_end = sumo.person.getLanePosition(person) > sumo.lane.getLength(lane) / 2
                    times.setdefault(lane, []).append((second, at_far_end))
                last_on[person] = lane
            if not sumo.simulation.getMinExpectedNumber():
                break
        return times

    # Playing an episode.

    def wire(
        self,
        lanes: Mapping[str, int],
        paths: Mapping[tuple[str, str], int],
        entrances: Mapping[tuple[str, ...], int],
        turning_lanes: Mapping[tuple[str, str], int],
        crossings: Sequence[str],
        detected: Mapping[int, float],
        chances: tuple[int, float, float],
        unroutable: frozenset[str],
        numbered: bool,
    ) -> None:
        """Take our row for each of SUMO's names, and the seed and the shares of emergency and connected.

        `detected` has the position from which detectors see each row that they see at all.
        With no route and no teleporting a vehicle would block its lane for good, so those are taken off.
        If vehicles are `numbered`, each one's name is its trip's number.
        """
        self._unroutable, self._removed, self._numbered = unroutable, set[str](), numbered
        self._routes: dict[int, tuple[str, ...]] = {}
        self._places = {id: (row, 0.0) for id, row in lanes.items()}
        for id in lanes:
            for target, _, _, _, inside, *_ in self._sumo.lane.getLinks(id):
                before = 0.0
                while inside and (id, target) in paths:
                    self._places[inside] = paths[id, target], before
                    before += self._sumo.lane.getLength(inside)
                    inside = self._sumo.lane.getLinks(inside)[0][4]
        self._detected = [
            (id, row, before, detected[row], id not in lanes)
            for id, (row, before) in self._places.items()
            if row in detected
        ]
        self._entrances, self._turning_lanes, self._chances = entrances, turning_lanes, chances
        self._crossings = {id.rpartition("_")[0]: k for k, id in enumerate(crossings)}  # by edge
        self._traits: dict[str, Traits] = {}
        self._lost: dict[str, float] = {}
        self._waited_outside: dict[str, float] = {}
        self._standing: set[str] = set()
        self._holds = _Holds(self._sumo)
        self._walkers: set[tuple[str, int]] = set()
        self._counts: Counter[str] = Counter(arrived=0)

    def wire_approaches(self, junctions: Sequence[int]) -> None:
        """Take the junction whose incoming road each row is part of, to time the vehicles on those roads."""
        self._approaches = {
            id: junctions[row] for id, (row, _) in self._places.items() if junctions[row] >= 0
        }
        self._approached, self._last_seen = set[str](), dict[tuple[str, int | None], int]()

    def wire_queues(self, zones: Sequence[int], entered: Sequence[Sequence[int]], queued: float) -> None:
        """Take the zone of each row and of each entrance's lanes, and the speed below which one queues."""
        self._zones = {id: zones[row] for id, (row, _) in self._places.items() if zones[row] >= 0}
        self._entered, self._queued, self._longest_queue = entered, queued, 0

    def wire_incidents(self, blockable: Sequence[str]) -> None:
        self._holds.find_ways_in(blockable)

    def glance(self, seconds: Sequence[Second], presence_only: bool) -> tuple[list[float], list[int]]:
        """Play these seconds, and return just what the signals' detectors need.

        That is the lane, position, speed, length and name of each vehicle in reach, and how many are on
        each kerb. With `presence_only`, it is of the one that is nearest the stop line, on either side of it.
        """
        self.play(seconds)
        vehicle, vehicles_on, seen = self._sumo.vehicle, self._sumo.lane.getLastStepVehicleIDs, list[float]()
        for lane, row, before, start, is_past_the_line in self._detected:
            if not (ids := vehicles_on(lane)):  # they are listed from the back
                continue
            for id in (ids[0 if is_past_the_line else -1],) if presence_only else reversed(ids):
                if (position := before + vehicle.getLanePosition(id)) < start:
                    break
                traits = self._traits_of(id)
                seen += row, position, vehicle.getSpeed(id), traits.length, traits.name
        return seen, self._on_kerb()

    def advance(self, seconds: Sequence[Second], watched: Sequence[str], elapsed: int) -> dict[str, Any]:
        """Play these seconds, and return all that is to be seen, with the lights of the signals in `watched`.

        `elapsed` is the seconds since this was last called.
        """
        self.play(seconds)
        sumo = self._sumo
        pending = [self._traits_of(id) for id in sumo.simulation.getPendingVehicles()]
        outside = Counter((each.entrance, each.emergency) for each in pending)
        self._counts["travelled"] += len(pending) * elapsed
        return {
            "vehicles": self._sightings(),
            "outside": [(*key, count) for key, count in outside.items()],
            "on_kerb": self._on_kerb(),
            "lights": [sumo.trafficlight.getRedYellowGreenState(id) for id in watched],
            "counts": dict(self._counts, due=max(len(self._traits), self._counts["arrived"])),
            "longest_queue": self._longest_queue,
            "expected": sumo.simulation.getMinExpectedNumber(),
        }

    def finish(self) -> tuple[dict[str, int], set[str], set[str], list[tuple[str, ...]]]:
        """End the simulation.

        Returns the number of each vehicle that was seen, the emergency ones, those that were taken off,
        and unless they were `numbered`, their routes in order of number.
        """
        self.close()
        numbers = {id: traits.number for id, traits in self._traits.items()}
        emergencies = {id for id, traits in self._traits.items() if traits.emergency}
        return numbers, emergencies, self._removed, list(self._routes.values())

    def play(self, seconds: Sequence[Second]) -> None:
        sumo = self._sumo
        for lights, crossed, blocked, counts_queues in seconds:
            for id, state in lights.items():
                sumo.trafficlight.setRedYellowGreenState(id, state)
            self._holds.hold(crossed, blocked)
            self._counts["travelled"] += sumo.vehicle.getIDCount()
            if self._approaches:
                self._time_approaches()
            if self._pass_a_second():
                self._see_comings_and_goings()
            if counts_queues:
                self._count_queues()

    def _see_comings_and_goings(self) -> None:
        sumo = self._sumo
        if arrived := sumo.simulation.getArrivedIDList():
            self._counts["arrived"] += len(set(arrived) - self._removed)
        for id in sumo.simulation.getDepartedIDList() if self._unroutable else ():
            if self._unroutable & {id, id.rpartition(".")[0]}:  # the second is a flow's name
                sumo.vehicle.remove(id)
                self._removed.add(id)

    def _time_approaches(self) -> None:
        """A vehicle is timed at a junction from the first second on an incoming road to the last."""
        vehicle, last_seen, now, seconds = self._sumo.vehicle, self._last_seen, self._counts["seconds"], 0
        driving = vehicle.getIDList()
        for visit in zip(driving, map(self._approaches.get, map(vehicle.getLaneID, driving)), strict=True):
            if visit[1] is None:
                continue
            if visit not in last_seen:
                self._approached.add(visit[0])
            seconds += now - last_seen.get(visit, now - 1)
            last_seen[visit] = now
        self._counts.update(approaching=seconds, seconds=1)
        self._counts["approached"] = len(self._approached)

    def _count_queues(self) -> None:
        """Find the longest as `read_detectors` would, with far fewer questions than `_sightings` asks."""
        vehicle, queued = self._sumo.vehicle, self._queued
        pending, driving = self._sumo.simulation.getPendingVehicles(), vehicle.getIDList()
        for id in filterfalse(self._traits.__contains__, pending + driving):
            self._traits_of(id)
        slow = [id for id in driving if vehicle.getSpeed(id) < queued]
        if len(slow) + len(pending) <= self._longest_queue:
            return
        queues: dict[int | None, float] = dict(Counter(map(self._zones.get, map(vehicle.getLaneID, slow))))
        for entrance, count in Counter(self._traits[id].entrance for id in pending).items():
            zones = self._entered[entrance] if self._entered else ()
            for zone in (each for each in zones if each >= 0):
                queues[zone] = queues.get(zone, 0) + count / len(zones)
        queues[None] = 0  # those on lanes that lead to no signal
        self._longest_queue = max(self._longest_queue, int(max(queues.values()) + 0.5))

    def _pass_a_second(self) -> bool:
        return self.run_to(self._clock + 1)

    def _traits_of(self, id: str) -> Traits:
        if id not in self._traits:
            vehicle, (seed, emergency_share, connected_share) = self._sumo.vehicle, self._chances
            draws = random.Random(f"{seed} {id}") if emergency_share or connected_share else None
            emergency = vehicle.getVehicleClass(id) == "emergency" or bool(
                draws and draws.random() < emergency_share
            )
            route = tuple(vehicle.getRoute(id))
            if not self._numbered:
                self._routes[len(self._traits)] = route
            self._traits[id] = Traits(
                number=int(id) if self._numbered else len(self._traits),
                serial=len(self._traits),
                name=int(id) if self._numbered else zlib.crc32(id.encode()),
                length=vehicle.getLength(id),
                min_gap=vehicle.getMinGap(id),
                emergency=emergency,
                connected=bool(draws and draws.random() < connected_share),
                entrance=self._entrances.get(route[:2], self._entrances.get(route[:1], 0)),
            )
            self._counts["emergencies"] += emergency
        return self._traits[id]

    def _sightings(self) -> list[tuple[Any, ...]]:
        """For each vehicle on a lane, a row of `SIGHTING`."""
        vehicle, rows, lost, standing = self._sumo.vehicle, [], {}, set()
        for id in vehicle.getIDList():
            traits, place = self._traits_of(id), self._places.get(vehicle.getLaneID(id))
            if id not in self._waited_outside:
                self._waited_outside[id] = vehicle.getDepartDelay(id)
                if not self._numbered:  # SUMO may route it only as it enters
                    self._routes[traits.number] = vehicle.getRoute(id)
            lost[id], speed = self._waited_outside[id] + vehicle.getTimeLoss(id), vehicle.getSpeed(id)
            if speed < _STANDING:
                standing.add(id)
            if place:
                next_lane, legs_done = -1, vehicle.getRouteIndex(id)
                if traits.connected:
                    ahead = vehicle.getRoute(id)[legs_done + 1 :]
                    next_lane = self._turning_lanes.get(tuple(ahead[:2]), -1)
                where = place[0], next_lane, place[1] + vehicle.getLanePosition(id), speed
                waited = int(vehicle.getWaitingTime(id)) if id in standing else 0
                charged = self._lost.get(id, self._waited_outside[id])
                rows.append((*where, lost[id], charged, waited, legs_done, *traits[:7]))
        self._counts["stops"] += len(standing - self._standing)
        self._lost, self._standing = lost, standing
        return rows

    def _on_kerb(self) -> list[int]:
        person, counts = self._sumo.person, [0] * len(self._crossings)
        people = person.getIDList() if self._crossings else ()
        for id in people:
            crossing = self._crossings.get(person.getNextEdge(id))
            if crossing is not None:
                self._walkers.add((id, crossing))
                counts[crossing] += person.getSpeed(id) < _STANDING
        self._counts["pedestrians"] = len(self._walkers)
        return counts


def _import_libsumo() -> Any:
    hidden: dict[str, Any] = dict.fromkeys(name for name in _NOT_NEEDED if name not in sys.modules)
    sys.modules.update(hidden)  # a module that is None cannot be imported
    try:
        return import_module("libsumo")
    finally:
        for name in hidden:
            del sys.modules[name]


def answer_calls(calls: Iterator[Any], send: Callable[[bytes], None]) -> None:
    worker = Worker(_import_libsumo())
    try:
        for method, arguments in calls:
            send(pickle.dumps(getattr(worker, method)(*arguments)))
            if method == "finish":  # it ends while the caller reads the outputs
                break
    except Exception as error:
        sys.exit(f"Error: {error}")
    finally:
        worker.close()
