"""The detectors that can fail, and the lanes that can be blocked. A table is empty unless its fault is on."""

from collections.abc import Sequence

import numpy as np

from clearway.core.compile import Array
from clearway.roads.network.junction import Junction
from clearway.roads.network.road_tables import RoadTableMaker
from clearway.roads.traffic.faults import A_LOOP, DETECTOR, ON_A_LANE, ON_AN_EXIT
from clearway.street.config import StreetConfig
from clearway.street.observe import Blocks


def detector_table(config: StreetConfig, junctions: Sequence[Junction], blocks: Blocks, loops: int) -> Array:
    """A failure is drawn by its place here. The loops come last, since only some controllers have them."""
    rows = []
    for j, junction in enumerate(junctions):
        rows += [(ON_A_LANE, j * blocks.lanes + k) for k in range(len(junction.lanes))]
        rows += [(ON_AN_EXIT, j * blocks.exits + k) for k in range(len(junction.exits))]
    rows += [(A_LOOP, k) for k in range(loops)]
    return np.array(rows if config.detector_failures else [], DETECTOR)


def blockable_rows(config: StreetConfig, junctions: Sequence[Junction], roads: RoadTableMaker) -> Array:
    """The signals' incoming lanes that have any traffic."""
    used = [
        roads.row_of[lane]
        for junction in junctions
        for lane, flow in zip(junction.lanes, junction.lane_flows, strict=True)
        if flow > 0
    ]
    return np.array(used if config.incidents else [], np.uint32)
