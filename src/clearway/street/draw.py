"""The picture of a street network."""

import math
from itertools import pairwise

import numpy as np

from clearway.core.batch import Batch
from clearway.core.picture import AMBER, BLUE, GREEN, INK, MUTED, PAPER, RED, WIDTH, Painter, Picture, Point
from clearway.street.config import StreetConfig
from clearway.street.model import model_of

_TOP, _SIDE = 62, 548
_ROAD, _QUEUE = "#cbd5e1", "#9a3412"


class StreetPainter(Painter):
    """Lanes are drawn wider than life, so that their queues and lights can be told apart."""

    def __init__(self, config: StreetConfig) -> None:
        self._model = model = model_of(config)
        points = np.array(
            [point for link in model.network.links for shape in link.shapes.values() for point in shape]
        )
        low, high = points.min(axis=0), points.max(axis=0)
        self._scale = _SIDE / max(*(high - low), 1)
        self._width = float(np.clip(8 * self._scale, 1, 7))
        self._paths: dict[int, list[Point]] = {}
        for (link, lane), index in model.roads.lane_of.items():
            path = (np.array(link.shapes[max(link.shapes)]) - (low + high) / 2) * (self._scale, -self._scale)
            east, south = (path[-1] - path[0]) / max(math.dist(path[-1], path[0]), 1e-9)
            aside = (self._width + 0.6) * (max(link.shapes) - lane + 0.4)
            path += WIDTH / 2 - south * aside, _TOP + _SIDE / 2 + east * aside
            self._paths[index] = [(x, y) for x, y in path[::-1].tolist()]  # from the stop line back

    def see(self, batch: Batch, row: int) -> None:
        self._episode = batch.episodes[row].copy()
        self._arrays = {name: array[row] for name, array in batch.arrays.items()}

    def draw(self, title: str) -> Picture:
        picture, episode, tables = Picture(), self._episode, self._model.tables
        for path in self._paths.values():
            picture.line(path, _ROAD, self._width)
        for index, path in self._paths.items():
            self._draw_traffic(picture, index, path)
        for j, lights in enumerate(self._arrays["lights"]):
            for index in tables.incoming[j, : tables.signals[j].lanes].tolist():
                own = tables.lanes[index].lights
                colour = GREEN if own & lights.lit else AMBER if own & lights.amber else RED
                picture.circle(self._paths[index][0], self._width * 0.6 + 0.4, colour)
            signal = tables.signals[j]
            if waiting := self._arrays["walkers"]["on_kerb"][
                signal.first_crossing : signal.last_crossing
            ].sum():
                x, y = self._paths[int(tables.incoming[j, 0])][0]
                picture.text((x + 3 * self._width, y + 3 * self._width), f"{waiting} on foot", MUTED, 10)
        status = f"{episode.time // 60}:{episode.time % 60:02}  ·  delay {episode.delay:.1f} s"
        picture.heading(
            title, f"{status}  ·  finished {episode.throughput}  ·  longest queue {episode.longest_queue}"
        )
        for x, colour, name in (24, BLUE, "moving"), (110, _QUEUE, "queued"), (196, INK, "emergency vehicle"):
            picture.circle((x, 625), 4, colour)
            picture.text((x + 9, 625), name, MUTED, 11)
        return picture

    def _draw_traffic(self, picture: Picture, index: int, path: list[Point]) -> None:
        queue, speed = self._arrays["_queues"][index], self._model.tables.lanes[index].speed
        number, packed = queue.front, 0.0
        for _ in range(queue.count):
            vehicle = self._arrays["_vehicles"][number]
            free = (vehicle.due - self._episode.time) * speed
            place = _along(path, max(free, packed) * self._scale + self._width * 1.2)
            picture.circle(place, self._width * 0.45 + 0.2, _QUEUE if free <= packed else BLUE)
            if vehicle.emergency:
                picture.circle(place, self._width + 2, INK)
                picture.circle(place, self._width / 2 + 1, PAPER)
            number, packed = vehicle.behind, packed + vehicle.space


def _along(path: list[Point], distance: float) -> Point:
    for start, end in pairwise(path):
        if distance < (length := math.dist(start, end)):
            return start[0] + (end[0] - start[0]) * distance / length, start[1] + (
                end[1] - start[1]
            ) * distance / length
        distance -= length
    return path[-1]
