"""A network's roads and routes as tables: lanes, turns and hops."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from clearway.core.compile import Array
from clearway.street.config import CAR_SPACE, StreetConfig
from clearway.street.network import ACCELERATION, BRAKING, Link, Movement, Network, Source
from clearway.street.routes import Routes
from clearway.street.state import HOP, LANE, NONE, SOURCE, TURN
from clearway.street.timing import Junction, LaneKey

_CRUISE_LOSS = 0.07  # drivers dawdle and follow slower ones, which costs this share of the free-flow time
_HEADWAY = 2.0  # roughly, in a moving queue
Row = dict[str, Any]


def table(dtype: np.dtype[Any], rows: Sequence[Mapping[str, Any]]) -> Array:
    """Fields that a row leaves out are zero."""
    return np.array([tuple(row.get(name, 0) for name in dtype.names or ()) for row in rows], dtype)


def append(rows: list[Any], name: str, more: Iterable[Any]) -> Row:
    """Add to a table, and return the fields that point at what was added."""
    first = len(rows)
    rows += more
    return {f"first_{name}": first, f"last_{name}": len(rows)}


class Roads:
    def __init__(
        self, network: Network, routes: Routes, junctions: list[Junction], width: int, config: StreetConfig
    ) -> None:
        self._losses, self._routes = config.driving_losses, routes
        self._lanes: list[Row] = []
        self._turns: list[Row] = []
        self._feeds: dict[int, int] = {}  # a gate or a bay -> the lane that it goes with
        gates = {
            link: self._add_lane(np.inf, 0, 1)
            for link in dict.fromkeys(each.leg.link for each in routes.trips)
        }
        self.gates = len(gates)
        storages = self._storages(network)
        self.lane_of: dict[LaneKey, int] = {
            (link, lane): self._add_lane(storages[link], link.length, link.speed)
            for link in network.links
            for lane in link.shapes
        }
        self._feeds |= {gate: self.lane_of[link, min(link.shapes)] for link, gate in gates.items()}
        self.turn_of: dict[Movement, int] = {}
        self.foes = self._add_turns(network)
        self.hop_links: list[Link | None] = []  # the link that each hop runs along; None for a gate's
        self.hops, self.choices, self.sources = self._add_hops(gates)
        self._assign_zones(network, junctions, width, config.detector_range)
        self.lanes, self.turns = table(LANE, self._lanes), table(TURN, self._turns)

    def _storages(self, network: Network) -> dict[Link, float]:
        """A vehicle takes up its next lane from the stop line on, so a short link must hold a full stream
        of them.
        """
        storages = {link: link.length for link in network.links}
        for movement in network.movements:
            link, way = movement.target, self._driving(movement)
            on_the_way = (way["travel"] + way["pull_away"] + link.length / link.speed) / _HEADWAY + 1
            standing = link.length + movement.length * (
                movement.light is None
            )  # queues run through plain junctions
            storages[link] = max(storages[link], standing, CAR_SPACE * on_the_way)
        return storages

    def _add_lane(self, storage: float, length: float, speed: float) -> int:
        drag = _CRUISE_LOSS * length / speed * self._losses
        self._lanes.append(
            {"storage": storage, "speed": speed, "travel": length / speed + drag, "drag": drag, "zone": NONE}
        )
        return len(self._lanes) - 1

    def _add_turn(self, lane: int, **fields: Any) -> int:
        self._turns.append({"lane": lane, "bay": NONE, "headway": 1} | fields)
        return len(self._turns) - 1

    def _add_turns(self, network: Network) -> Array:
        signal_of = {each: j for j, signal in enumerate(network.signals) for each in signal.movements}
        yielding = {}
        for movement in network.movements:
            lane, light = (
                self.lane_of[movement.source, movement.lane],
                0 if movement.light is None else 1 << movement.light,
            )
            self._lanes[lane]["lights"] = self._lanes[lane].get("lights", 0) | light
            first = last = self._add_turn(lane, signal=signal_of.get(movement, 0), light=light)
            if movement.bay:
                bay = self._add_lane(movement.bay * CAR_SPACE, 0, movement.speed)
                self._feeds[bay], last = lane, self._add_turn(bay)
                self._turns[first]["bay"] = last
            self._turns[last] |= self._driving(movement)
            self.turn_of[movement], yielding[movement] = first, last
        foes: list[int] = []
        for movement, turn in yielding.items():
            self._turns[turn] |= append(foes, "foe", (self.turn_of[each] for each in movement.yields_to))
        return np.array(foes, np.uint32)

    def _driving(self, movement: Movement) -> Row:
        """Slowing from v to u and speeding up again loses (v - u)² / 2av each way."""
        before, after = movement.source.speed, movement.target.speed
        slowest = min(movement.speed, before, after)
        drag = (before - slowest) ** 2 / (2 * BRAKING * before) + (after - slowest) ** 2 / (
            2 * ACCELERATION * after
        )
        drag += _CRUISE_LOSS * movement.length / movement.speed
        pull_away = slowest / (2 * ACCELERATION)
        return {
            "travel": movement.length / movement.speed + drag * self._losses,
            "drag": drag * self._losses,
            "pull_away": pull_away * self._losses,
        }

    def _add_hops(self, gates: Mapping[Link, int]) -> tuple[Array, Array, Array]:
        routes, choices, hops = self._routes, list[int](), list[Row]()
        ends = np.cumsum([max(len(leg.onward), 1) for leg in routes.legs]).tolist()
        entry = {
            leg: {"first_next": start, "last_next": end}
            for leg, start, end in zip(routes.legs, [0, *ends], ends, strict=False)
        }
        leaving: dict[int, int] = {}  # by lane, the turn that ends a trip
        for leg in routes.legs:
            odds = np.cumsum([chance for _, chance in leg.onward])
            for (onward, _), cumulative in zip(leg.onward, odds, strict=True):
                turns = (self.turn_of[each] for each in routes.choices(leg, onward))
                hops.append(append(choices, "choice", turns) | entry[onward] | {"odds": cumulative})
            if not leg.onward:
                lanes = [self.lane_of[leg.link, lane] for lane in leg.link.shapes]
                leaving |= {lane: self._add_turn(lane, headway=0) for lane in lanes if lane not in leaving}
                hops.append(append(choices, "choice", (leaving[lane] for lane in lanes)))
            self.hop_links += [leg.link] * max(len(leg.onward), 1)
        sources = []
        for source in routes.trips:
            sources.append({"hop": len(hops), "space": source.space})
            gate = self._add_turn(gates[source.leg.link], **self._entering(source))
            hops.append(append(choices, "choice", [gate]) | entry[source.leg])
            self.hop_links.append(None)
        return table(HOP, hops), np.array(choices, np.uint32), table(SOURCE, sources)

    def _entering(self, source: Source) -> Row:
        link = source.leg.link
        drag = link.speed / (2 * ACCELERATION) * source.from_rest * self._losses
        return {"travel": drag, "drag": drag, "headway": 1 if source.from_rest else 0.5 / len(link.shapes)}

    def _assign_zones(self, network: Network, junctions: list[Junction], width: int, reach: float) -> None:
        """A zone runs back from a stop line through junctions with no signal.

        A lane's costs go to the signal ahead.
        """
        behind, ahead = defaultdict(list), defaultdict(list)
        for movement in sorted(network.movements, key=lambda each: -self._routes.flows.get(each, 0)):
            behind[movement.target, movement.target_lane].append(movement)
            ahead[movement.source].append(movement.target)
        found = {
            key: (j, j * width + k, 0.0)
            for j, junction in enumerate(junctions)
            for k, key in enumerate(junction.lanes)
        }
        frontier = deque(found)
        while frontier:
            owner, zone, offset = found[key := frontier.popleft()]
            for movement in behind[key]:
                if (upstream := (movement.source, movement.lane)) not in found:
                    found[upstream] = owner, zone, offset + key[0].length + movement.length
                    frontier.append(upstream)
        owners = {link: owner for (link, _), (owner, *_) in found.items()}
        links = deque(owners)
        while links:  # and where there is none ahead, to the one behind
            for onward in ahead[link := links.popleft()]:
                if onward not in owners:
                    owners[onward] = owners[link]
                    links.append(onward)
        for key, lane in self.lane_of.items():
            owner, zone, offset = found.get(key, (owners.get(key[0], 0), NONE, 0.0))
            self._lanes[lane] |= {"owner": owner, "zone": zone if offset < reach else NONE, "offset": offset}
        for lane, partner in self._feeds.items():
            self._lanes[lane]["owner"] = self._lanes[partner]["owner"]
