"""The whole roads that lead into each signal and out of it, where a source has cut them into links."""

from collections import defaultdict
from collections.abc import Mapping

from clearway.roads.network.description import Network
from clearway.roads.network.roads import Lane, Link, Movement


class WholeRoads:
    """A link runs on into another if it leads straight there and nowhere else, as at the start of a bay."""

    def __init__(self, network: Network) -> None:
        self._signal_of = {
            each.source.link: j for j, signal in enumerate(network.signals) for each in signal.movements
        }
        self._leaving = defaultdict[Link, list[Movement]](list)
        for movement in network.movements:
            self._leaving[movement.source.link].append(movement)
        self._runs_into = {
            link: ways[0].target.link
            for link, ways in self._leaving.items()
            if link not in self._signal_of
            and all(each.target.link is ways[0].target.link and each.turn == "through" for each in ways)
        }

    def incoming(self) -> dict[Lane | Movement, int]:
        """For each lane and path of a road that ends at a stop line, the number of its signal."""
        found: dict[Lane | Movement, int] = {}
        for first in [*self._signal_of, *self._runs_into]:
            if (last := self._from(first)[-1]) in self._signal_of:
                found |= dict.fromkeys(self._ways_of(first), self._signal_of[last])
        return found

    def outgoing(self, exits: Mapping[Link, int]) -> dict[Lane | Movement, int]:
        """For each lane and path of a road that starts as one of these links, that link's number."""
        return {
            way: k for first, k in exits.items() for link in self._from(first) for way in self._ways_of(link)
        }

    def _from(self, first: Link) -> list[Link]:
        links = [first]
        while links[-1] in self._runs_into and self._runs_into[links[-1]] not in links:
            links.append(self._runs_into[links[-1]])
        return links

    def _ways_of(self, link: Link) -> list[Lane | Movement]:
        return [*link.lanes, *(self._leaving[link] if link in self._runs_into else ())]
