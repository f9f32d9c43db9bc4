"""A simulation that a user has started and steps: the checks on it, and our wiring to it."""

import math
from collections.abc import Sequence
from typing import Any

from clearway.core.compile import Array
from clearway.core.errors import InputError
from clearway.roads.network.description import Network
from clearway.roads.network.road_tables import RoadTableMaker
from clearway.roads.sumo.wiring import Wiring
from clearway.roads.sumo.worker import Worker

_SAME_LENGTH = 0.1  # m


class _GuestWorker(Worker):
    """It runs in our process, and leaves the stepping to the session's owner."""

    def call(self, method: str, *arguments: object) -> Any:
        return getattr(self, method)(*arguments)

    def _pass_a_second(self) -> bool:
        return False


class SessionWiring(Wiring):
    """`connection` is `traci`, `libsumo` or one of traci's labelled connections."""

    def __init__(
        self,
        connection: Any,
        network: Network,
        roads: RoadTableMaker,
        groups: Sequence[Array],
        left_alone: Sequence[bool],
        presence_only: bool,
    ) -> None:
        super().__init__(network, roads, groups, left_alone, presence_only)
        if difference := _first_difference(connection, network):
            raise InputError(
                f"the session is on another network than {network.title}: {difference}; "
                "give the session's own configuration as sumo="
            )
        self.process = _GuestWorker(connection)

    def send_lights(self) -> None:
        """Set those that `show` has queued at once, since the session's owner is about to play the second."""
        seconds, self._seconds = self._seconds, []
        self.process.call("play", seconds)


def _first_difference(connection: Any, network: Network) -> str | None:
    """Of what the signals and the detectors depend on."""
    lanes, signals = set(connection.lane.getIDList()), set(connection.trafficlight.getIDList())
    for lane in (each for link in network.links for each in link.lanes):
        if lane.id not in lanes:
            return f"it has no lane {lane.id}"
    for link in network.links:
        lengths = (connection.lane.getLength(lane.id) for lane in link.lanes)
        if not any(math.isclose(each, link.length, abs_tol=_SAME_LENGTH) for each in lengths):
            return f"its edge {link.id} is not {link.length:g} m long"
    for signal in network.signals:
        if signal.id not in signals:
            return f"it has no signal {signal.id}"
        heads = connection.trafficlight.getControlledLinks(signal.id)
        theirs = {(k, way[0], way[1]) for k, ways in enumerate(heads) for way in ways}
        ours = {
            (k, each.source.id, each.target.id)
            for k, head in enumerate(signal.heads)
            for each in head.movements
        }
        if len(heads) != len(signal.heads) or not ours <= theirs:
            return f"its signal {signal.id} controls other movements"
    return None
