"""A street network's roads on the page, at some scale, and the traffic on them."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from clearway.core.compile import Array
from clearway.core.picture import AMBER, BLUE, GREEN, INK, MUTED, PAPER, RED, WIDTH, Picture, Point
from clearway.roads.network.geometry import LANE_WIDTH, curve, points_along
from clearway.roads.network.lights import YELLOW
from clearway.roads.network.roads import Lane, Movement
from clearway.roads.traffic.state import STANDING
from clearway.street.model import Model

TOP, SIDE = 62, 548  # pixels
QUEUE, _ROAD = "#9a3412", "#cbd5e1"
_MARKS_APART = 2.0  # from the start of one row to that of the next: see `_marks`
_NARROWEST = 3.0  # pixels: lanes are drawn wider than life if they would be narrower than this


class Moment(NamedTuple):
    """What changes from one picture to the next."""

    vehicles: Array
    lights: Array
    on_kerb: Array


class StreetMap:
    def __init__(self, model: Model, places: Array, around: float) -> None:
        """It shows these places, and `around` metres beyond them."""
        self._model = model
        low, high = places.min(axis=0) - around, places.max(axis=0) + around
        self._centre, self._scale = (low + high) / 2, SIDE / max(high - low)
        narrowest = min(_NARROWEST, 100 / len(places) ** 0.5 / 4)
        self._width = max(LANE_WIDTH * self._scale, narrowest)
        shapes: dict[Lane | Movement, list[Point]] = {}
        for each in model.roads.row_of:  # lanes come before the movements that join them
            shapes[each] = self._widened(each) if isinstance(each, Lane) else self._rejoined(each, shapes)
        self.shapes = [self.to_pixels(shape) for shape in shapes.values()]
        self._lengths = model.tables.roads.lanes["length"]
        self._roads = Picture()
        parts = [_visible(shape) for shape in self.shapes]
        for part in (part for own in parts for part in own):
            self._roads.line(part, _ROAD, self._width * 0.9)
        self._is_shown = np.array([bool(own) for own in parts])
        self._corners = np.concatenate(self.shapes)
        self._corner_marks = np.concatenate([_marks(row, shape) for row, shape in enumerate(self.shapes)])

    def draw(self, moment: Moment) -> Picture:
        picture, model = Picture(self._roads), self._model
        for junction in model.junctions:
            for lane, movements in junction.lanes.items():
                if self._is_shown[row := model.roads.row_of[lane]]:
                    light = max(moment.lights[model.signals.group_of[each]] for each in movements)
                    colour = GREEN if light > YELLOW else AMBER if light == YELLOW else RED
                    picture.circle(self.shapes[row][-1], self._width * 0.5 + 0.4, colour)
        self._draw_vehicles(picture, moment.vehicles[self._is_shown[moment.vehicles["lane"]]])
        for crossing, waiting in zip(model.network.crossings, moment.on_kerb, strict=True):
            if waiting:
                picture.text(self.to_pixels(crossing.shape)[0], f" {waiting} on foot", MUTED, 10)
        return picture

    def _draw_vehicles(self, picture: Picture, vehicles: Array) -> None:
        """One whose tail is still on the lane before is drawn a little ahead, whole."""
        rows, fronts = vehicles["lane"], np.maximum(vehicles["position"], vehicles["length"])
        shares = (np.array([fronts - vehicles["length"], fronts]) / self._lengths[rows]).clip(0, 1)
        xs, ys = (
            np.interp(_MARKS_APART * rows + shares, self._corner_marks, axis) for axis in self._corners.T
        )
        for x, y, speed, emergency in zip(
            xs.T.tolist(), ys.T.tolist(), vehicles["speed"], vehicles["emergency"], strict=True
        ):
            for part in _visible([(x[0], y[0]), (x[1], y[1])]):
                picture.line(part, QUEUE if speed < STANDING else BLUE, self._width * 0.65)
                if emergency:
                    picture.circle(part[-1], self._width / 2 + 3, INK)
                    picture.circle(part[-1], 2, PAPER)

    def _widened(self, lane: Lane) -> list[Point]:
        """Moved aside and cut back from the junctions, by as much as lanes are wider than life."""
        extra = self._width / self._scale - LANE_WIDTH
        if extra <= 0:
            return lane.shape
        cut = min(2 * extra / max(lane.link.length, 1), 0.3)
        points = points_along(lane.shape, np.linspace(cut, 1 - cut, max(len(lane.shape), 2) * 2 - 2)) @ [
            1,
            1j,
        ]
        ahead = np.gradient(points)
        from_centre = len(lane.link.lanes) - lane.link.lanes.index(lane) - 0.5
        to_the_kerb = 1j if self._model.network.drives_on_left else -1j
        points += to_the_kerb * ahead / np.maximum(abs(ahead), 1e-9) * extra * from_centre
        return [(point.real, point.imag) for point in points.tolist()]

    def _rejoined(self, movement: Movement, shapes: dict[Lane | Movement, list[Point]]) -> list[Point]:
        before, after = shapes[movement.source], shapes[movement.target]
        moved = before is not movement.source.shape and before[-1] != before[-2] and after[0] != after[1]
        return curve(before, after) if moved else movement.shape

    def to_pixels(self, shape: list[Point]) -> list[Point]:
        middle = WIDTH / 2, TOP + SIDE / 2
        pixels: Array = (np.array(shape) - self._centre) * (self._scale, -self._scale) + middle
        return [(x, y) for x, y in pixels.tolist()]


def _marks(row: int, shape: list[Point]) -> Array:
    """For each corner, its row and its share of the way along, as one number that rises through all rows."""
    reached = np.cumsum([0, *(math.dist(*pair) for pair in pairwise(shape))])
    shares = reached / reached[-1] if reached[-1] else np.linspace(0, 1, len(shape))
    marks: Array = _MARKS_APART * row + shares
    return marks


def _visible(shape: list[Point]) -> list[list[Point]]:
    """The parts of a line that lie between the heading and the legend."""
    if all(TOP <= y <= TOP + SIDE for _, y in shape):
        return [shape] if any(0 <= x <= WIDTH for x, _ in shape) or shape[0][0] * shape[-1][0] < 0 else []
    parts = []
    for (x1, y1), (x2, y2) in pairwise(shape):
        start, end = (min(max(y, TOP), TOP + SIDE) for y in (y1, y2))
        if start != end:
            parts.append([(x1 + (x2 - x1) * (y - y1) / (y2 - y1), y) for y in (start, end)])
    return parts
