"""One episode in libsumo, under our own signal rules. libsumo allows one simulation per process."""

from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import libsumo
import numpy as np

from clearway.core.compile import Array, kernel, record
from clearway.core.engine import RUNNING, TRUNCATED, World
from clearway.street.engine import observe, seconds_between_looks, start, step_ends, unpack
from clearway.street.model import Model
from clearway.street.observe import clear_zones, detect, foresee
from clearway.street.score import charge
from clearway.street.signals import run_signal, take_requests, watch_calls
from clearway.street.state import EMERGENCY, NONE, VEHICLES
from clearway.street.sumo.export import export_network, export_trips

_SIGHTING = record(
    *[(name, np.int64) for name in ("number", "lane", "next_lane")],
    ("distance", np.float64),
    ("speed", np.float64),
)
_STOPPED = 0.1  # m/s, as SUMO counts halting


class Simulation:
    """`world`, `episodes` and `masks` are those of a batch of one, whose own traffic is never moved."""

    def __init__(self, model: Model, world: World, episodes: Array, folder: Path) -> None:
        self._model, self._world, self._episodes, self._folder = model, world, episodes, folder
        self._net_file = (
            model.network.files[0] if model.network.files else export_network(model.network, folder)
        )
        self._lanes = {
            f"{link.id}_{lane}": (index, link.length) for (link, lane), index in model.roads.lane_of.items()
        }
        self._lane_for = {
            (each.source.id, each.target.id): model.roads.lane_of[each.source, each.lane]
            for each in model.network.movements
        }
        self._rules, self._street = model.tables.rules[0], unpack(world, 0)[1]

    def reset(self, seed: int) -> None:
        self.close()
        episode, network, routes = self._episodes[0], self._model.network, self._folder / "routes.xml"
        episode.seed, episode.step, episode.status, episode.terms = seed, 0, RUNNING, 0
        _start(self._world, self._episodes)
        if network.routes_xml:
            routes.write_text(network.routes_xml, encoding="utf-8")
        else:
            export_trips(self._model, self._world, routes)
        self._numbers = {
            each.get("id"): k for k, each in enumerate(ElementTree.parse(routes).iter("vehicle"))
        }
        options = {
            "net-file": self._net_file,
            "route-files": routes,
            "begin": network.begin,
            "seed": seed % 2**31,
        }
        options |= {
            "time-to-teleport": -1,
            "collision.action": "warn",
            "xml-validation": "never",
            "xml-validation.net": "never",
        }
        options |= {"tripinfo-output": self._folder / "trips.xml", "tripinfo-output.write-unfinished": True}
        options |= {
            "tripinfo-output.write-undeparted": True,
            "no-warnings": True,
            "no-step-log": True,
            "precision": 4,
        }
        libsumo.start(["sumo", *(f"--{name}={value}" for name, value in options.items())])
        self._wiring = [self._wire(j) for j in range(len(network.signals))]
        self._shown = np.full((len(network.signals), 4), NONE)

    def step(self, actions: Array, masks: Array) -> float:
        episode, lights = self._episodes[0], self._street.lights
        episode.step += 1
        end, look = step_ends(self._rules, episode), seconds_between_looks(self._rules)
        _take_requests(self._world, actions, masks)
        for now in range(episode.time, end):
            _run_signals(self._world, now)
            wanted = np.column_stack(
                [lights["lit"] & lights["go"], lights["protected"], lights["amber"], lights["phase"]]
            )
            for j in np.flatnonzero((wanted != self._shown).any(axis=1)).tolist():
                self._show(j, *wanted[j, :3].tolist())
            self._shown = wanted
            libsumo.simulationStep()
            episode.departed += libsumo.simulation.getDepartedNumber()
            episode.throughput += libsumo.simulation.getArrivedNumber()
            if look == 1 or now + 1 == end:
                _sense(self._world, self._episodes, self._sightings(), now + 1, look)
        episode.time = end
        reward = _charge(self._world, self._episodes)
        if episode.step >= self._rules.horizon:
            self._judge()
        return reward

    def observe(self, observation: Array, masks: Array, details: Array) -> None:
        _observe(self._world, self._episodes, observation, masks, details)

    def close(self) -> None:
        if libsumo.simulation.isLoaded():
            libsumo.close()

    def _wire(self, j: int) -> list[int]:
        """For each of SUMO's lights at a signal, our bit for it, or 0."""
        signal = self._model.network.signals[j]
        ours = {
            (f"{each.source.id}_{each.lane}", f"{each.target.id}_{each.target_lane}"): 1 << (each.light or 0)
            for each in signal.movements
        }
        return [
            max([0, *(ours.get(way[:2], 0) for way in ways)])
            for ways in libsumo.trafficlight.getControlledLinks(signal.id)
        ]

    def _show(self, j: int, lit: int, protected: int, amber: int) -> None:
        letters = (
            ("G" if bit & protected else "g") if bit & lit else "y" if bit & amber else "r"
            for bit in self._wiring[j]
        )
        libsumo.trafficlight.setRedYellowGreenState(self._model.network.signals[j].id, "".join(letters))

    def _sightings(self) -> Array:
        vehicle, rows = libsumo.vehicle, []
        for id in vehicle.getIDList():
            if found := self._lanes.get(vehicle.getLaneID(id)):
                next_lane = NONE
                if self._rules.v2x:
                    ahead = vehicle.getRoute(id)[vehicle.getRouteIndex(id) + 1 :]
                    next_lane = self._lane_for.get(next(pairwise(ahead), ("", "")), NONE)
                to_end = found[1] - vehicle.getLanePosition(id)
                rows.append((self._numbers[id], found[0], next_lane, to_end, vehicle.getSpeed(id)))
        outside = [self._numbers[id] for id in libsumo.simulation.getPendingVehicles()]
        gates = self._model.tables.turns["lane"][self._street.vehicles["turn"][outside]].tolist()
        rows += [(number, gate, NONE, 0, 0) for number, gate in zip(outside, gates, strict=True)]
        return np.array(rows, _SIGHTING)

    def _judge(self) -> None:
        """Time loss plus departure delay, from SUMO's own record of every trip that was due."""
        episode = self._episodes[0]
        libsumo.close()
        trips = list(ElementTree.parse(self._folder / "trips.xml").iter("tripinfo"))
        delays = np.array(
            [float(each.get("timeLoss", 0)) + float(each.get("departDelay", 0)) for each in trips]
        )
        urgent = self._street.vehicles["emergency"][[self._numbers[each.get("id")] for each in trips]]
        episode.status, episode.departed = TRUNCATED, len(trips)
        episode.delay = delays.sum() / max(len(trips), 1)
        episode.delay_p95 = np.quantile(delays, 0.95, method="inverted_cdf") if trips else 0
        episode.emergency_delay = delays[urgent].sum() / max(urgent.sum(), 1)


@kernel
def _start(world: World, episodes: Array) -> None:
    start(world, 0, episodes[0])


@kernel
def _take_requests(world: World, actions: Array, masks: Array) -> None:
    net, street = unpack(world, 0)
    take_requests(net, street, actions, masks)


@kernel
def _run_signals(world: World, now: int) -> None:
    net, street = unpack(world, 0)
    for j in range(len(street.lights)):
        run_signal(net, street, j, now)


@kernel
def _sense(world: World, episodes: Array, sightings: Array, now: int, look: int) -> None:
    """Until the end, time lost is estimated from the speeds seen at each look."""
    net, street = unpack(world, 0)
    clear_zones(street)
    for k in range(len(street.queues)):
        street.queues[k].used, street.queues[k].standing = 0.0, 0
    for k in range(len(sightings)):
        seen = sightings[k]
        lane, queue, vehicle = net.lanes[seen.lane], street.queues[seen.lane], street.vehicles[seen.number]
        queue.used += vehicle.space
        queue.standing += seen.speed < _STOPPED
        queue.longest = max(queue.longest, queue.standing)
        episodes[0].longest_queue = max(
            episodes[0].longest_queue, queue.standing * (seen.lane >= net.rules[0].gates)
        )
        lost = look * max(1 - seen.speed / lane.speed, 0.0)
        street.lights[lane.owner].settled[VEHICLES] += lost
        street.lights[lane.owner].settled[EMERGENCY] += lost * vehicle.emergency
        if lane.zone != NONE:
            detect(
                net.rules[0],
                lane,
                street.zones[lane.zone],
                seen.distance,
                seen.speed < _STOPPED,
                vehicle.emergency,
            )
        if vehicle.connected:
            to_end = seen.distance / lane.speed * (seen.speed >= _STOPPED)
            foresee(net, street, seen.number, now, seen.lane, seen.next_lane, to_end)
    for j in range(len(street.lights)):
        watch_calls(net, street, j, now, look)


@kernel
def _charge(world: World, episodes: Array) -> float:
    net, street = unpack(world, 0)
    return charge(net, street, episodes[0])


@kernel
def _observe(world: World, episodes: Array, observation: Array, masks: Array, details: Array) -> None:
    observe(world, 0, episodes[0], observation, masks, details)
