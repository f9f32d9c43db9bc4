"""The capacity of each lane under a plan of stages. Flows are per hour."""

import numpy as np

from clearway.core.compile import Array
from clearway.street.config import CAR_SPACE, DEFAULT_SATURATION_FLOW, StreetConfig
from clearway.street.network.description import Network
from clearway.street.network.junction import Junction
from clearway.street.signals.design import Design

YELLOW_USED = 2.0  # s of a yellow in which traffic still flows: the Highway Capacity Manual's default
_FOLLOW_UP = 2.5  # s between drivers who take the same gap, as in the Highway Capacity Manual
_MOST_SNEAKERS = 2  # who turn as each permissive green ends, likewise


def permissive_flow(opposing: Array | float, critical_gap: float) -> Array:
    """The turns that random opposing traffic leaves gaps for: Harders' formula, as in the manual."""
    rate = np.maximum(opposing, 0.1) / 3600
    flow: Array = 3600 * rate * np.exp(-rate * critical_gap) / -np.expm1(-rate * _FOLLOW_UP)
    return flow


def peak_saturation(network: Network, j: int, config: StreetConfig) -> float:
    """The saturation flow of a lane at signal `j`, lowered for its trucks and its peak-hour factor."""
    if not network.corridor:
        return config.saturation_flow or DEFAULT_SATURATION_FLOW
    volume = hours = 0.0
    for node in (network.corridor.nodes[id] for id in network.corridor.controllers[j].nodes):
        for bound, _, each in node.turnings():
            flow = config.saturation_flow or node.saturation_flow(bound)
            volume += each.volume
            hours += each.volume * (1 + each.heavy_share) / each.peak_hour_factor / flow
    return volume / hours if hours else DEFAULT_SATURATION_FLOW


class Capacity:
    def __init__(self, junction: Junction, design: Design, config: StreetConfig, saturation: float) -> None:
        self._junction, self._saturation = junction, saturation
        movements = junction.signal.movements
        service = junction.service([stage.lights for stage in design.stages])
        self._protected, self._permissive = service == 1, service == 0.5
        self._changes = np.array([stage.change_time for stage in design.stages])
        self.green_lost = config.lost_time - YELLOW_USED
        """Green less effective green."""
        heads = [junction.head_of[each] for each in movements]
        # [stage, movement]: whether its green runs on through the change to the next stage.
        self._runs_on = (service > 0) & (np.roll(service, -1, axis=0) > 0)
        for runs_on, stage in zip(self._runs_on, design.stages, strict=True):
            for step in stage.change:
                runs_on &= [step.lights[head] in "gG" for head in heads]
        # [stage, movement]: the flow that it yields to, in all and on the busiest lane.
        against = np.array([[foe in each.yields_to for foe in movements] for each in movements])
        foes = against * (service > 0)[:, None] * list(junction.flows.values())
        self._busiest_foe = np.minimum(foes.max(axis=2) / self._saturation, 0.99)
        self._gap_flow = np.minimum(permissive_flow(foes.sum(axis=2), config.critical_gap), self._saturation)
        waiting = [min(np.ceil(each.waits_at / CAR_SPACE), _MOST_SNEAKERS) for each in movements]
        self._sneakers = np.array(waiting) * (self._permissive & ~self._runs_on).any(axis=0)

    def of_lanes(self, greens: Array) -> Array:
        """A movement that yields gets the gaps that come once the opposing queue has cleared."""
        cycle = greens.sum() + self._changes.sum()
        effective = greens[:, None] + np.where(self._runs_on, self._changes[:, None], -self.green_lost)
        unopposed = np.maximum(effective - self._busiest_foe * cycle, 0) / (1 - self._busiest_foe)
        per_cycle = self._protected * np.maximum(effective, 0) * self._saturation
        per_cycle += self._permissive * unopposed * self._gap_flow
        per_hour = (per_cycle.sum(axis=0) + self._sneakers * 3600) / cycle
        used = np.array(list(self._junction.flows.values())) > 0
        hours_each = np.where(used | (per_hour > 1), 1 / np.maximum(per_hour, 1), 0)
        capacities: Array = 1 / np.maximum(self._junction.shares @ hours_each, 1 / self._saturation)
        return capacities

    def loads(self, greens: Array) -> Array:
        """Each lane's volume over its capacity."""
        loads: Array = self._junction.lane_flows / self.of_lanes(greens)
        return loads
