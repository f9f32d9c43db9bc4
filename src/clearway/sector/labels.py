"""Placing the labels of a radar screen, so that none covers another label or an aircraft."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from clearway.core.picture import Point

_LEADERS = 7, 20, 36, 56  # pixels from an aircraft to its label
_BEARINGS = [math.radians(each) for each in (45, 135, 315, 225, 90, 270, 0, 180)]
_SYMBOL = 4  # pixels around an aircraft that stay free


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def meets(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.top < other.bottom and other.top < self.bottom

    def holds(self, other: "Box") -> bool:
        across = self.left <= other.left and other.right <= self.right
        return across and self.top <= other.top and other.bottom <= self.bottom

    def nearest_to(self, place: Point) -> Point:
        return min(max(place[0], self.left), self.right), min(max(place[1], self.top), self.bottom)


class Labeller:
    """A label stays on its side of its aircraft while it can, so that the screen does not flicker."""

    def __init__(self, screen: Box) -> None:
        self._screen = screen
        self._kept: dict[int, tuple[int, float]] = {}

    def place(self, places: Mapping[int, Point], sizes: Mapping[int, Point]) -> dict[int, Box]:
        """Both are by flight, and `sizes` has the most important first. One that has no room is left out."""
        taken = [Box(x - _SYMBOL, y - _SYMBOL, x + _SYMBOL, y + _SYMBOL) for x, y in places.values()]
        boxes, kept = {}, {}
        for flight, size in sizes.items():
            near = _within_reach(taken, places[flight], size)
            for option in self._options(flight):
                box = _box(places[flight], size, *option)
                if self._screen.holds(box) and not any(map(box.meets, near)):
                    boxes[flight], kept[flight] = box, option
                    taken.append(box)
                    break
        self._kept = kept
        return boxes

    def _options(self, flight: int) -> Iterator[tuple[int, float]]:
        last = self._kept.get(flight)
        for leader in _LEADERS:
            if last:
                yield leader, last[1]
            yield from ((leader, bearing) for bearing in _BEARINGS)


def _within_reach(boxes: Sequence[Box], place: Point, size: Point) -> list[Box]:
    x, y = _LEADERS[-1] + size[0], _LEADERS[-1] + size[1]
    return list(filter(Box(place[0] - x, place[1] - y, place[0] + x, place[1] + y).meets, boxes))


def _box(place: Point, size: Point, leader: int, bearing: float) -> Box:
    across, down = math.sin(bearing), -math.cos(bearing)
    x = place[0] + across * leader + round(across) * size[0] / 2
    y = place[1] + down * leader + round(down) * size[1] / 2
    return Box(x - size[0] / 2, y - size[1] / 2, x + size[0] / 2, y + size[1] / 2)
