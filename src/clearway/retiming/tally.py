"""What each movement gets in a run, in either engine: its vehicles, their delay and its queue.

A vehicle's lost time goes to the next movement on its route, or to the last once it has passed them all.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.retiming.on_the_road import OnTheRoad
from clearway.retiming.queues import Queue, Queues
from clearway.roads.network.turnings import NamedMovement
from clearway.roads.traffic.routes import TripRoutes, trip_routes
from clearway.street.model import Model
from clearway.street.state import unpack
from clearway.street.sumo_engine import SumoEngine

_QUARTERS = 4
_HELD_UP = 10  # s that a vehicle must have lost on an approach, to be said to wait there
_WARM_UP_ALONE, _WARM_UP = 120, 600  # s in which one junction, or a corridor, fills with traffic


class Served(NamedTuple):
    """One movement's means over the seeds."""

    volume: float
    served: float
    """Vehicles an hour."""
    delay: float | None
    """None if no vehicle came."""
    queue: Queue
    waiting: tuple[float, ...]
    """The mean number of its vehicles that were held up, in each quarter of the time with traffic."""
    left_over: float
    """Those that were still held up at the end of that time."""
    seconds: float
    """The length of that time."""


def mean_delay_of(movements: Sequence[Served]) -> float | None:
    """Over all their vehicles, or None if none came."""
    timed = [(each.delay, each.volume) for each in movements if each.delay is not None and each.volume]
    return (
        sum(delay * volume for delay, volume in timed) / sum(volume for _, volume in timed) if timed else None
    )


def warm_up_of(model: Model, span: int) -> int:
    """The seconds for which a count's traffic is not measured, since the streets start empty."""
    warm_up = _WARM_UP if len(model.junctions) > 1 else _WARM_UP_ALONE
    return min(warm_up, span // 4) if model.network.corridor else 0


class Tally:
    """A watcher of one agent's episodes."""

    def __init__(self, model: Model, movements: Sequence[NamedMovement], interval: int) -> None:
        self._model, self._movements, self._interval = model, movements, interval
        links = {link: k for k, link in enumerate(model.network.links)}
        codes = [
            links[each.paths[0].source.link] * len(links) + links[each.paths[0].target.link]
            for each in movements
        ]
        self._by_code, self._codes = np.argsort(codes), np.sort(codes)
        self._span = min(model.seconds, model.network.span)
        self._warm_up = warm_up_of(model, self._span)
        # Trips due, crossings after the warm-up, vehicles, seconds lost, and vehicles left over.
        self._sums = np.zeros((5, len(movements)))
        self._waiting = np.zeros((_QUARTERS, len(movements)))
        self._traffic_ends = max(model.network.demand.ends, 1)
        self._hours, self._queues = 0.0, Queues(model, movements)
        self._queued: list[Array] = []  # [step]: on all lanes, summed over a batch
        self._episodes = 0

    def __call__(self, batch: Batch, step: int) -> None:
        if step == 0:
            self._tracker = _Tracker(batch.arrays["_traffic.trips"].shape)
            self._playing, self._episodes = np.ones(batch.size, bool), self._episodes + batch.size
            return
        seconds = step * batch.layout.step_length
        if seconds % self._interval and batch.running.any():
            return  # the agent decides each second
        step = math.ceil(seconds / self._interval)
        now, queues = step * self._interval, batch.arrays["readings.zones"]["queue"]
        vehicles = OnTheRoad(batch, self._playing)
        self._queues.see(batch, vehicles, self._playing, now, self._interval)
        self._tracker.see(vehicles, now)
        self._queued += [np.zeros(())] * (step - len(self._queued))
        self._queued[step - 1] = self._queued[step - 1] + queues[self._playing].sum()
        for row in np.flatnonzero(self._playing & ~batch.running).tolist():
            self._playing[row] = False
            self._add_episode(batch, row)

    def _add_episode(self, batch: Batch, row: int) -> None:
        traffic, engine, now = (
            unpack(batch.world, row).traffic,
            batch.engine,
            int(batch.episodes["time"][row]),
        )
        if isinstance(engine, SumoEngine) and self._model.network.sumo:
            routes = engine.episodes[row].traffic.routes
        else:
            routes, _ = trip_routes(self._model.roads, traffic)
        trips = traffic.trips[: len(routes.starts) - 1]
        trip, first, last, time, lost = self._tracker.stretches(row, trips, np.diff(routes.starts), now)
        made, due, charged = self._movements_along(routes)
        first, last = (routes.starts[trip] + each for each in (first, last))

        def crossings(chosen: Array) -> Array:
            steps = np.bincount(first[chosen], minlength=len(made) + 1) - np.bincount(
                last[chosen], minlength=len(made) + 1
            )
            return self._per_movement(made, steps.cumsum()[:-1])

        waiting = last[(time == np.inf) & (due[last] >= 0)]  # unfinished, with a movement still to make
        vehicles = crossings(time > 0) + self._per_movement(due[waiting], np.ones(len(waiting)))
        demand = self._per_movement(made, np.repeat(trips["lost"] >= 0, np.diff(routes.starts)))
        # The time lost on a stretch is taken to be one wait, which ends with the stretch.
        waited_for, waited_until = charged[first], np.minimum(time, now)
        traffic_ends = min(now, self._traffic_ends)
        is_left = (waited_until >= traffic_ends) & (waited_until - lost < traffic_ends - _HELD_UP)
        self._sums += (
            demand,
            crossings(time > self._warm_up),
            vehicles,
            self._per_movement(waited_for, lost),
            self._per_movement(waited_for, is_left),
        )
        for quarter, (starts, ends) in enumerate(pairwise(np.linspace(0, traffic_ends, _QUARTERS + 1))):
            seconds = np.minimum(waited_until, ends) - np.maximum(waited_until - lost, starts)
            self._waiting[quarter] += self._per_movement(waited_for, seconds.clip(0)) / (ends - starts)
        self._hours += now / 3600

    def _movements_along(self, routes: TripRoutes) -> tuple[Array, Array, Array]:
        """For each trip's legs: the movement at its end, the next one due, and the one to charge. Or -1."""
        links, count = routes.links, len(routes.links)
        trip = np.repeat(np.arange(len(routes.starts) - 1), np.diff(routes.starts))
        codes = links * len(self._model.network.links) + np.roll(links, -1)
        found = np.searchsorted(self._codes, codes).clip(max=len(self._codes) - 1)
        is_movement = (self._codes[found] == codes) & (np.arange(count) + 1 < routes.starts[trip + 1])
        made = np.where(is_movement, self._by_code[found], -1)
        ahead = np.minimum.accumulate(np.where(is_movement, np.arange(count), count - 1)[::-1])[::-1]
        behind = np.maximum.accumulate(np.where(is_movement, np.arange(count), 0))
        due, passed = (np.where(trip[each] == trip, made[each], -1) for each in (ahead, behind))
        return made, due, np.where(due >= 0, due, passed)

    def _per_movement(self, movements: Array, weights: Array) -> Array:
        return np.bincount(movements + 1, weights, len(self._movements) + 1)[1:]

    def losses(self) -> tuple[Array, Array]:
        """Each movement's vehicles, and the seconds that they lost, over all episodes."""
        return self._sums[2], self._sums[3]

    def results(self) -> list[Served]:
        found, waiting = [], (self._waiting.T / self._episodes).tolist()
        for k, (movement, queue) in enumerate(zip(self._movements, self._queues.results(), strict=True)):
            due, crossed, vehicles, lost, left_over = self._sums[:, k].tolist()
            volume, served = due / self._hours, crossed / self._hours
            if counted := movement.counted:
                volume, served = counted.volume, crossed / self._episodes / self._share_measured(counted.bins)
            delay = lost / vehicles if vehicles else None
            backlog = tuple(waiting[k]), left_over / self._episodes, min(self._span, self._traffic_ends)
            found.append(Served(volume, served, delay, queue, *backlog))
        return found

    def _share_measured(self, bins: Sequence[float]) -> float:
        """The share of a movement's hour that is due between the warm-up and the end of the run."""
        due = np.cumsum([0, *(bins if any(bins) else [1])])
        before, by_the_end = np.interp(
            [self._warm_up, self._span], np.linspace(0, 3600, len(due)), due / due[-1]
        )
        return float(by_the_end - before) or 1.0

    def queued(self) -> Array:
        """The mean number of vehicles in all queues, after each step."""
        means: Array = np.array(self._queued) / self._episodes
        return means


class _Tracker:
    """Where each trip of a batch was last seen, and a note of each time that it was seen further on."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        """`shape` is [episode, trip]. The arrays here are flat, which is quicker to index."""
        self._room, count = shape[1], math.prod(shape)
        self._leg, self._lost, self._seen_at = np.zeros(count, np.int64), np.zeros(count), np.zeros(count)
        self._notes: list[tuple[Array, ...]] = []

    def see(self, vehicles: OnTheRoad, now: int) -> None:
        trip = vehicles["trip"]
        if trip.max(initial=0) >= self._room:  # SUMO can add vehicles of its own
            vehicles, trip = vehicles.only(trip < self._room), trip[trip < self._room]
        place, leg = vehicles.episode * self._room + trip, vehicles["legs_done"]
        self._seen_at[place], moved = now, np.flatnonzero(leg != self._leg[place])
        place, leg, lost = place[moved], leg[moved], vehicles.only(moved)["lost"]
        self._notes.append((place, self._leg[place], leg, np.full(len(place), now), lost - self._lost[place]))
        self._leg[place], self._lost[place] = leg, lost

    def stretches(self, episode: int, trips: Array, legs: Array, now: int) -> tuple[Array, ...]:
        """For each stretch of a trip: the trip, the legs at its two ends, when it ended, and the time lost.

        The last stretch of an unfinished trip ends at infinity.
        """
        self._notes = [tuple(map(np.concatenate, zip(*self._notes, strict=True)))]
        is_own = self._notes[0][0] // self._room == episode
        trip = np.flatnonzero(trips["lost"] >= 0)
        place = episode * self._room + trip
        finished, leg = trips["finished"][trip], self._leg[place]
        ends = np.where(finished, legs[trip] - 1, leg), np.where(finished, self._seen_at[place] + 1, np.inf)
        last = place, leg, *ends, trips["lost"][trip] - self._lost[place]
        place, first, onward, time, lost = (
            np.concatenate([noted[is_own], more]) for noted, more in zip(self._notes[0], last, strict=True)
        )
        trip = place % self._room
        most = legs[trip] - 1  # SUMO can change a route on the way
        return trip, np.minimum(first, most), np.minimum(onward, most), time, lost
