"""The part of an observation that the setting `approaches` adds, and the tables that it needs."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from clearway.core.compile import Array, Record, record, rule
from clearway.roads.network.junction import Junction
from clearway.roads.network.lights import PERMISSIVE
from clearway.roads.network.records import NONE, Row, append, rows_of, table
from clearway.roads.network.roads import Crossing, Lane, Link, Movement
from clearway.roads.settings import CAR_SPACE, FORECAST_BIN, FORECAST_BINS
from clearway.roads.signals.state import ACTUATED
from clearway.roads.traffic.approaches import DUE_WITHIN, HISTORY
from clearway.street.state import Street

APPROACH_VALUES = (
    *(f"due_{seconds:g}" for seconds in DUE_WITHIN),
    *("near", "pace", "at_line", "tail", "green_for", "red_for", "waited", "busy_for", "flow", "on_the_way"),
    *(f"platoon_{(later + 1) * FORECAST_BIN:g}" for later in range(FORECAST_BINS)),
)
"""Each has a value per lane."""
_DUE_BINS = len(DUE_WITHIN)
_NEAR, _PACE, _AT_LINE, _TAIL = map(APPROACH_VALUES.index, ("near", "pace", "at_line", "tail"))
_GREEN_FOR, _RED_FOR, _WAITED = map(APPROACH_VALUES.index, ("green_for", "red_for", "waited"))
_BUSY_FOR, _FLOW, _ON_THE_WAY = map(APPROACH_VALUES.index, ("busy_for", "flow", "on_the_way"))
_PLATOON = len(APPROACH_VALUES) - FORECAST_BINS  # the first of them
_VALUES, _BIN = len(APPROACH_VALUES), int(FORECAST_BIN)
_LEAST_SHARE = 0.02  # of an exit's traffic, for a way to be followed further

INCOMING_LANE = record(
    ("group", np.int32),  # that of its busiest movement, or NONE
    *rows_of("feed"),
    ("flow_per_pace", np.float64),  # the vehicles an hour that keep one in sight, driving at the limit
)
# That a share of the traffic on another signal's exit comes on to a lane, in these seconds if not held up.
FEED = record(("exit", np.uint32), ("seconds", np.int32), ("share", np.float64))


def metres_in_sight(road_lanes: Array, detector_range: float, junctions: int, lanes: int) -> Array:
    """[junction, lane]: how far back its detectors see. That is less than their range on a short lane."""
    seen, watched = np.full(junctions * lanes, CAR_SPACE), road_lanes[road_lanes["zone"] != NONE]
    np.maximum.at(seen, watched["zone"], np.minimum(watched["offset"] + watched["length"], detector_range))
    return seen.reshape(junctions, lanes)


def approach_tables(
    junctions: Sequence[Junction],
    flows: Mapping[Movement, float],
    group_of: Mapping[Movement | Crossing, int],
    in_sight: Array,
    exits: int,
) -> tuple[Array, Array]:
    """The incoming lanes, padded as `in_sight` is, and their feeds."""
    ways = _Ways(junctions, flows)
    feeds_of = defaultdict[Lane, list[Row]](list)
    for j, junction in enumerate(junctions):
        for place, link in enumerate(junction.exits, j * exits):
            for lane, seconds, share in ways.stop_lines_after(link):
                feeds_of[lane].append({"exit": place, "seconds": round(seconds), "share": share})
    rows, feeds = list[Row](), list[Row]()
    for junction, metres in zip(junctions, in_sight, strict=False):
        for (lane, movements), seen in zip(junction.lanes.items(), metres, strict=False):
            busiest = max(movements, key=junction.flows.__getitem__)
            row = {"group": group_of[busiest], "flow_per_pace": 3600 * lane.speed / seen}
            rows.append(row | append(feeds, "feed", feeds_of[lane]))
        rows += [{"group": NONE}] * (len(metres) - len(junction.lanes))
    return table(INCOMING_LANE, rows), table(FEED, feeds)


class _Ways:
    """Where the expected traffic goes from each link."""

    def __init__(self, junctions: Sequence[Junction], flows: Mapping[Movement, float]) -> None:
        self._flows, self._signalled = flows, {each for junction in junctions for each in junction.flows}
        self._onward, self._inflow = defaultdict[Link, list[Movement]](list), defaultdict[Link, float](float)
        for movement in (each for each in flows if flows[each] > 0) if junctions else ():
            self._onward[movement.source.link].append(movement)
            self._inflow[movement.target.link] += flows[movement]

    def stop_lines_after(self, first: Link) -> Iterator[tuple[Lane, float, float]]:
        """Each lane of a signal that comes next, the seconds to its line, and its share of the traffic."""
        ways = [(first, 0.0, 1.0)]
        for link, before, share in ways:  # grows as it goes
            seconds = before + link.length / link.lanes[0].speed
            total = max(self._inflow[link], sum(self._flows[each] for each in self._onward[link]))
            reached, further = defaultdict[Lane, float](float), defaultdict[Link, float](float)
            for movement in self._onward[link] if seconds < HISTORY - 1 else ():
                part = share * self._flows[movement] / total
                if movement in self._signalled:
                    reached[movement.source] += part
                else:
                    further[movement.target.link] += part
            yield from ((lane, seconds, part) for lane, part in reached.items())
            ways += [(each, seconds + 1, part) for each, part in further.items() if part >= _LEAST_SHARE]


@rule
def write_approaches(street: Street, j: int, now: int, out: Array) -> None:
    """In the order of `APPROACH_VALUES`."""
    signals, lanes = street.signals, street.settings.rules[0].lanes
    for k in range(_VALUES * lanes):
        out[k] = 0.0
    for k in range(signals.tables.signals[j].lanes):
        lane, approach = street.settings.lanes[j * lanes + k], street.readings.approaches[j * lanes + k]
        for later in range(_DUE_BINS):
            out[later * lanes + k] = approach.due[later]
        out[_NEAR * lanes + k], out[_PACE * lanes + k] = signals.zones[j * lanes + k].near, approach.pace
        out[_AT_LINE * lanes + k], out[_TAIL * lanes + k] = approach.at_line, approach.tail
        out[_BUSY_FOR * lanes + k] = now - approach.cleared_at
        out[_FLOW * lanes + k] = approach.usual_pace * lane.flow_per_pace
        group = signals.state.groups[lane.group]
        if group.light >= PERMISSIVE:
            out[_GREEN_FOR * lanes + k] = now - max(group.lit_since, 0.0)
        else:
            out[_RED_FOR * lanes + k] = max(now - max(group.yellow_ends, 0.0), 0.0)
        for row in range(lane.first_feed, lane.last_feed):
            feed = street.settings.feeds[row]
            out[_ON_THE_WAY * lanes + k] += feed.share * street.readings.occupied[feed.exit] / CAR_SPACE
            for later in range(FORECAST_BINS):
                out[(_PLATOON + later) * lanes + k] += feed.share * _due_in_bin(street, feed, now, later)
    signal = signals.tables.signals[j]
    for row in range(signal.first_call, signal.last_call):
        call = signals.tables.calls[row]
        if call.zone != NONE and signal.logic <= ACTUATED:
            place = _WAITED * lanes + call.zone - j * lanes
            out[place] = max(out[place], now - signals.state.waiting_since[row])


@rule
def _due_in_bin(street: Street, feed: Record, now: int, later: int) -> int:
    """Those counted on to the feed's exit that would reach the stop line in this bin of the forecast."""
    counted, left_at = street.readings.departures[feed.exit], now - feed.seconds + later * _BIN
    first, last = min(max(left_at, 0), now), min(max(left_at + _BIN, 0), now)
    return int(counted[last % HISTORY] - counted[first % HISTORY])
