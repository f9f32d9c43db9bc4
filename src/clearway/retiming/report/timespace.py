"""A time-space diagram, from a few minutes of one run that are watched second by second.

Shapes are SVG paths in a frame that is a unit wide for each second, and `HEIGHT` units high.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any, NamedTuple

import numpy as np

from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.retiming.arterial import Route, Routes, StopLine
from clearway.roads.network.lights import PERMISSIVE, YELLOW
from clearway.roads.network.turnings import named_movements
from clearway.street.config import StreetConfig
from clearway.street.model import Model, model_of
from clearway.street.state import unpack
from clearway.street.task import STREET

HEIGHT = 1000
_SHOWN, _WARM_UP = 300, 600  # s
_BEYOND = 120.0  # m that are shown past the outermost signals
_MOST_VEHICLES = 160  # in each direction. Of more, some are left out evenly
Place = Callable[[Array], Array]  # from metres along a route to the frame


class Direction(NamedTuple):
    name: str
    vehicles: str
    bands: str
    """Between each two signals, the times at which a driver at the limit meets green at both."""
    through_band: float
    """The share of the time in which such a driver meets green at them all."""
    lights: dict[str, str]
    """A path for each of red, yellow and green."""


class Diagram(NamedTuple):
    seconds: int
    signals: list[tuple[str, float, float]]
    """Each one's id, its height in the frame, and its metres from the first."""
    directions: list[Direction]
    """Up the page, and down it."""


def time_space(config: StreetConfig, seed: int) -> Diagram:
    """`config` must run the signals by itself, as a timing plan does."""
    span = model_of(config).seconds
    shown = min(_SHOWN, span)
    begins = min(_WARM_UP, span - shown)
    config = config.replace({"decision_interval": 1, "max_steps": begins + shown, "sumo_output": None})
    if not (
        model_of(config).network.notes["only in SUMO"]
        or model_of(config).network.notes["control only in SUMO"]
    ):
        config = config.replace({"engine": "model"})
    model = model_of(config)
    up, *others = Routes(model, named_movements(model.network)).main_street()
    low, high = up.stop_lines[0].at - _BEYOND, up.stop_lines[-1].at + _BEYOND

    def place(along: Array) -> Array:
        return HEIGHT * (high - along) / (high - low)

    vehicles, lights = _watch(config, seed, begins)
    directions = [_direction(model, up, place, vehicles, lights)]
    if others:
        on_up = _matched(others[0], up)
        directions.append(_direction(model, others[0], lambda along: place(on_up(along)), vehicles, lights))
    firsts = {line.signal: line.at for line in reversed(up.stop_lines)}
    signals = [
        (model.network.signals[j].id, float(place(np.array(at))), at - up.stop_lines[0].at)
        for j, at in firsts.items()
    ]
    return Diagram(len(lights), signals, directions)


def _watch(config: StreetConfig, seed: int, begins: int) -> tuple[list[Array], Array]:
    """The vehicles and the lights after each second that is shown."""
    batch, vehicles, lights = Batch(STREET, config, 1), [], []
    try:
        batch.reset(seeds=[seed])
        street = unpack(batch.world, 0)
        while batch.running[0]:
            batch.step(batch.actions)
            if batch.episodes["time"][0] > begins or not batch.running[0]:
                driving = street.traffic.on_road[: street.traffic.run[0].driving]
                vehicles.append(
                    np.column_stack(
                        [street.traffic.vehicles[n][driving] for n in ("trip", "lane", "position")]
                    )
                )
                lights.append(street.signals.state.groups["light"].copy())
    finally:
        batch.close()
    return vehicles, np.array(lights)


def _matched(down: Route, up: Route) -> Place:
    """From metres along one direction to metres along the other, by the signals that they share."""
    far_side = {line.signal: line.at + line.path.length for line in up.stop_lines}
    pairs = [(line.at, far_side[line.signal]) for line in down.stop_lines if line.signal in far_side]
    own, other = np.array(pairs).T
    own, other = np.r_[own[0] - 1e5, own, own[-1] + 1e5], np.r_[other[0] + 1e5, other, other[-1] - 1e5]
    return lambda along: np.interp(along, own, np.minimum.accumulate(other))


def _direction(
    model: Model, route: Route, place: Place, vehicles: Sequence[Array], lights: Array
) -> Direction:
    shown = {line: lights[:, model.signals.group_of[line.path]] for line in route.stop_lines}
    heights = {line: float(place(np.array(line.at))) for line in route.stop_lines}
    bars = {"red": "", "yellow": "", "green": ""}
    for line, light in shown.items():
        for colour, starts, ends in _runs(
            np.select([light >= PERMISSIVE, light == YELLOW], ["green", "yellow"], "red")
        ):
            bars[colour] += f"M{starts},{heights[line]:.0f}H{ends}"
    bands = ""
    for one, other in pairwise(route.stop_lines):
        takes, (y1, y2) = (
            round(other.free_time - one.free_time),
            (round(heights[each]) for each in (one, other)),
        )
        for passes, starts, ends in _runs(_passing([one, other], shown)):
            if passes:
                bands += f"M{starts},{y1}H{ends}L{ends + takes},{y2}H{starts + takes}Z"
    passing = _passing(route.stop_lines, shown)
    share = float(passing.mean()) if len(passing) else 0.0
    return Direction(route.direction, _trajectories(model, route, place, vehicles), bands, share, bars)


def _passing(lines: Sequence[StopLine], shown: Mapping[StopLine, Array]) -> Array:
    """For each second at the first stop line, while the lights are known: whether all are green in turn."""
    delays = [round(line.free_time - lines[0].free_time) for line in lines]
    known = max(len(shown[lines[0]]) - delays[-1], 0)
    passing: Array = np.all(
        [shown[line][delay : delay + known] >= PERMISSIVE for line, delay in zip(lines, delays, strict=True)],
        axis=0,
    )
    return passing


def _runs(values: Array) -> Iterator[tuple[Any, int, int]]:
    starts = 0
    for value, run in groupby(values.tolist()):
        ends = starts + sum(1 for _ in run)
        yield value, starts, ends
        starts = ends


def _trajectories(model: Model, route: Route, place: Place, vehicles: Sequence[Array]) -> str:
    starts = np.full(len(model.roads.row_of), np.nan)
    starts[[model.roads.row_of[each] for each in route.starts]] = list(route.starts.values())
    points = defaultdict(list)
    for second, seen in list(enumerate(vehicles, 1))[::2]:
        heights = place(starts[seen[:, 1].astype(int)] + seen[:, 2])
        inside = (heights > -50) & (heights < HEIGHT + 50)
        for trip, height in zip(seen[inside, 0].tolist(), heights[inside].tolist(), strict=True):
            points[trip].append(f"{second},{height:.0f}")
    tracks = [each for each in points.values() if len(each) > 3]
    return "".join("M" + " ".join(each) for each in tracks[:: len(tracks) // _MOST_VEHICLES + 1])
