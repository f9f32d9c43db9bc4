"""How a network's demand spreads over its lanes."""

from collections import defaultdict

import numpy as np

from clearway.street.network import Leg, Link, Movement, Network, Source

_SHORT = 50.0  # a link on which there is no room to change lanes


class Routes:
    """Every leg that traffic can reach, the movements that it may use, and their mean flows an hour."""

    def __init__(self, network: Network) -> None:
        self.trips: dict[Source, float] = defaultdict(float)
        for source, bins in network.flows.items():
            self.trips[source] += sum(bins)
        for _, source in network.trips:
            self.trips[source] += 1
        self._between: dict[tuple[Link, Link], list[Movement]] = defaultdict(list)
        for movement in network.movements:
            self._between[movement.source, movement.target].append(movement)

        self.legs = list(dict.fromkeys(source.leg for source in self.trips))
        index = {leg: k for k, leg in enumerate(self.legs)}
        for leg in self.legs:  # grows as it goes
            for onward, _ in leg.onward:
                if onward not in index:
                    index[onward] = len(self.legs)
                    self.legs.append(onward)
        self.flows = self._movement_flows(self._leg_flows(index) * 3600 / network.span)

    def choices(self, leg: Leg, onward: Leg) -> list[Movement]:
        """Before a short link, only those that lead into a lane that goes on the right way."""
        movements = self._between[leg.link, onward.link]
        if onward.link.length < _SHORT and len(onward.onward) == 1:
            lanes = {each.lane for each in self.choices(onward, onward.onward[0][0])}
            return [each for each in movements if each.target_lane in lanes] or movements
        return movements

    def _leg_flows(self, index: dict[Leg, int]) -> np.ndarray:
        steps = [(index[leg], index[onward], chance) for leg in self.legs for onward, chance in leg.onward]
        starts, ends, chances = np.array(steps).reshape(-1, 3).T
        wave: np.ndarray = np.zeros(len(self.legs))
        for source, trips in self.trips.items():
            wave[index[source.leg]] += trips
        flows = wave.copy()
        while wave.sum() > 1e-6:
            wave = np.bincount(ends.astype(int), wave[starts.astype(int)] * chances, len(wave))
            flows += wave
        return flows

    def _movement_flows(self, leg_flows: np.ndarray) -> dict[Movement, float]:
        """Traffic that has a choice of lanes takes the emptier ones."""
        wanted: dict[tuple[Movement, ...], float] = defaultdict(float)
        for leg, flow in zip(self.legs, leg_flows, strict=True):
            for onward, chance in leg.onward:
                wanted[tuple(self.choices(leg, onward))] += flow * chance
        flows: dict[Movement, float] = defaultdict(float)
        load: dict[tuple[Link, int], float] = defaultdict(float)
        for choices in sorted(wanted, key=len):
            parts = 1 if len(choices) == 1 else 50
            for _ in range(parts):
                emptiest = min(choices, key=lambda each: load[each.source, each.lane])
                flows[emptiest] += wanted[choices] / parts
                load[emptiest.source, emptiest.lane] += wanted[choices] / parts
        return flows
