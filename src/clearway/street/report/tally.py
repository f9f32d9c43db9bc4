"""What each movement gets in a run, in either engine: its vehicles, their delay and its queue.

A vehicle's lost time goes to the next movement on its route, or to the last once it has passed them all.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.street.config import CAR_SPACE
from clearway.street.model import Model
from clearway.street.network.turnings import NamedMovement
from clearway.street.state import unpack
from clearway.street.sumo_engine import SumoEngine
from clearway.street.traffic.routes import TripRoutes, trip_routes

_QUEUE_WINDOW = 120  # s, about a cycle. The longest queue in each is a sample
_WARM_UP_ALONE, _WARM_UP = 120, 600  # s in which one junction, or a corridor, fills with traffic


class Served(NamedTuple):
    """One movement's means over the seeds."""

    volume: float
    served: float
    """Vehicles an hour."""
    delay: float | None
    """None if no vehicle came."""
    queue95: float
    """In metres, on its worst lane."""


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
        self._span = min(model.horizon * interval, model.network.span)
        warm_up = _WARM_UP if len(model.junctions) > 1 else _WARM_UP_ALONE
        self._warm_up = min(warm_up, self._span // 4) if model.network.corridor else 0
        self._sums = np.zeros(
            (4, len(movements))
        )  # trips due, crossings after the warm-up, vehicles, seconds lost
        self._hours = 0.0
        self._longest: list[Array] = []  # [window][episode, zone]
        self._queued: list[Array] = []  # [step]: on all lanes, summed over a batch
        self._episodes = 0

    def __call__(self, batch: Batch, step: int) -> None:
        if step == 0:
            self._trackers = [_Tracker(len(batch.arrays["_traffic.trips"][0])) for _ in range(batch.size)]
            self._playing, self._episodes = np.ones(batch.size, bool), self._episodes + batch.size
            return
        now, queues = step * self._interval, batch.arrays["readings.zones"]["queue"]
        if step == 1 or (now - 1) % _QUEUE_WINDOW < self._interval:
            self._longest.append(np.where(self._playing[:, None], queues, np.nan))
        np.maximum(self._longest[-1], queues, out=self._longest[-1])
        self._queued += [np.zeros(())] * (step - len(self._queued))
        self._queued[step - 1] = self._queued[step - 1] + queues[self._playing].sum()
        vehicles, on_road, run = (batch.arrays[f"_traffic.{name}"] for name in ("vehicles", "on_road", "run"))
        for row in np.flatnonzero(self._playing).tolist():
            driving = on_road[row, : run["driving"][row, 0]]
            seen = [vehicles[name][row, driving] for name in ("trip", "legs_done", "lost")]
            self._trackers[row].see(seen, now)
            if not batch.running[row]:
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
        trip, first, last, time, lost = self._trackers[row].stretches(trips, np.diff(routes.starts), now)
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
        self._sums += (
            demand,
            crossings(time > self._warm_up),
            vehicles,
            self._per_movement(charged[first], lost),
        )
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

    def results(self) -> list[Served]:
        longest, found = np.concatenate(self._longest), []
        longest = longest[~np.isnan(longest[:, 0])]
        for movement, (due, crossed, vehicles, lost) in zip(
            self._movements, self._sums.T.tolist(), strict=True
        ):
            volume, served = due / self._hours, crossed / self._hours
            if counted := movement.counted:
                volume, served = counted.volume, crossed / self._episodes / self._share_measured(counted.bins)
            queue = float(np.quantile(self._queue(movement, longest), 0.95)) * CAR_SPACE
            found.append(Served(volume, served, lost / vehicles if vehicles else None, queue))
        return found

    def _share_measured(self, bins: Sequence[float]) -> float:
        """The share of a movement's hour that is due between the warm-up and the end of the run."""
        due = np.cumsum([0, *(bins if any(bins) else [1])])
        before, by_the_end = np.interp(
            [self._warm_up, self._span], np.linspace(0, 3600, len(due)), due / due[-1]
        )
        return float(by_the_end - before) or 1.0

    def _queue(self, movement: NamedMovement, longest: Array) -> Array:
        """In each window. A queue that fills its bay goes on along the lane beside it."""
        lanes, row_of = self._model.tables.roads.lanes, self._model.roads.row_of
        worst = np.zeros(len(longest))
        for lane in (path.source for path in movement.paths):
            own = lanes[row_of[lane]]
            if own["zone"] >= 0 and own["offset"] == 0:
                queue = longest[:, own["zone"]]
                if lane.bay:
                    place = lane.link.lanes.index
                    beside = min(
                        (each for each in lane.link.lanes if not each.bay),
                        key=lambda x: abs(place(x) - place(lane)),
                    )
                    room = lane.bay / CAR_SPACE
                    queue = queue + (queue >= room) * np.maximum(
                        longest[:, lanes[row_of[beside]]["zone"]] - room, 0
                    )
                worst = np.maximum(worst, queue)
        return worst

    def queued(self) -> Array:
        """The mean number of vehicles in all queues, after each step."""
        means: Array = np.array(self._queued) / self._episodes
        return means


class _Tracker:
    """Where each trip of one episode was last seen, and a note of each time that it was seen further on."""

    def __init__(self, trips: int) -> None:
        self._leg, self._lost, self._seen_at = np.zeros(trips, np.int64), np.zeros(trips), np.zeros(trips)
        self._notes: list[tuple[Array, ...]] = []

    def see(self, seen: Sequence[Array], now: int) -> None:
        trip, leg, lost = seen
        if len(trip) and trip.max() >= len(self._leg):  # SUMO can add vehicles of its own
            trip, leg, lost = (each[trip < len(self._leg)] for each in (trip, leg, lost))
        self._seen_at[trip], moved = now, leg != self._leg[trip]
        trip, leg, lost = trip[moved], leg[moved], lost[moved]
        self._notes.append((trip, self._leg[trip], leg, np.full(len(trip), now), lost - self._lost[trip]))
        self._leg[trip], self._lost[trip] = leg, lost

    def stretches(self, trips: Array, legs: Array, now: int) -> tuple[Array, ...]:
        """For each stretch of a trip: the trip, the legs at its two ends, when it ended, and the time lost.

        The last stretch of an unfinished trip ends at infinity.
        """
        trip = np.flatnonzero(trips["lost"] >= 0)
        finished, leg = trips["finished"][trip], self._leg[trip]
        ends = np.where(finished, legs[trip] - 1, leg), np.where(finished, self._seen_at[trip] + 1, np.inf)
        last = trip, leg, *ends, trips["lost"][trip] - self._lost[trip]
        trip, first, onward, time, lost = map(np.concatenate, zip(*self._notes, last, strict=True))
        most = legs[trip] - 1  # SUMO can change a route on the way
        return trip, np.minimum(first, most), np.minimum(onward, most), time, lost
