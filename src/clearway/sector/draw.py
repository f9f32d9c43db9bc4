"""The picture of `sector`: a radar screen."""

from collections.abc import Mapping, Sequence

import numpy as np

from clearway.core.compile import Record
from clearway.core.picture import MUTED, Painter, Picture, Point
from clearway.core.view import BatchView
from clearway.sector.config import SEPARATION, STRAYS_AT, SectorConfig
from clearway.sector.describe import conflicts
from clearway.sector.labels import Box, Labeller
from clearway.sector.model import sector_of
from clearway.sector.state import FLYING

_SCREEN = Box(16, 58, 624, 604)
_BACKGROUND, _INSIDE, _EDGE, _LEADER = "#0b141c", "#13222f", "#3f5b72", "#4d6475"
_CLEAR, _CONFLICT, _LOST = "#8fe3a8", "#ffc145", "#ff6257"
_LETTERS, _LETTER_WIDTH, _LINE = 9, 6.6, 10  # pixels. The width is more than any capital's but M's and W's
_VECTOR = 60  # s of flight that the line ahead of an aircraft shows
_SCALE_BARS = 5, 10, 20, 50, 100, 200  # NM


class RadarPainter(Painter):
    view = _SCREEN.left, _SCREEN.top, _SCREEN.right - _SCREEN.left, _SCREEN.bottom - _SCREEN.top

    def __init__(self, config: SectorConfig) -> None:
        self._sector, self._labeller = sector_of(config), Labeller(_SCREEN)
        points = np.concatenate(self._sector.airspace.outlines)
        self._middle = (points.min(axis=0) + points.max(axis=0)) / 2
        self._scale = float((self.view[2:] / (np.ptp(points, axis=0) + STRAYS_AT)).min())  # pixels to the NM
        self._backdrop = self._draw_sector()

    def see(self, batch: BatchView, row: int) -> None:
        self._fleet, self._episode = batch.arrays["fleet"][row].copy(), batch.episodes[row].copy()
        self._conflicts = conflicts(batch, row)
        flying = [k for k, aircraft in enumerate(self._fleet) if aircraft.stage == FLYING]
        self._flying = sorted(flying, key=lambda k: not self._conflicts[k])  # they get their labels first
        places = {int(self._fleet[k].flight): self._place(self._fleet[k]) for k in self._flying}
        self._labels = {int(self._fleet[k].flight): self._label(self._fleet[k]) for k in self._flying}
        # Here, since a label keeps its last place, and a picture must not depend on which others were drawn.
        self._boxes = self._labeller.place(
            places, {flight: _size(lines) for flight, lines in self._labels.items()}
        )

    def scene(self) -> Picture:
        picture, flying, labels, boxes = Picture(self._backdrop), self._flying, self._labels, self._boxes
        for k in flying:
            self._draw_aircraft(picture, k, boxes.get(self._fleet[k].flight))
        for k in flying:
            if box := boxes.get(self._fleet[k].flight):
                for line, text in enumerate(labels[self._fleet[k].flight]):
                    picture.text((box.left, box.top + _LINE * (line + 0.5)), text, self._colour(k), _LETTERS)
        return picture

    def status(self) -> str:
        episode = self._episode
        waiting = f", {episode.waiting} waiting" if episode.waiting else ""
        return (
            f"{episode.time // 60}:{episode.time % 60:02d}  ·  {episode.flying} aircraft{waiting}  ·  "
            f"losses {episode.losses}  ·  missed exits {episode.missed}  ·  clearances {episode.clearances}"
        )

    def key(self) -> Mapping[str, Picture]:
        symbols = {}
        for name, colour in ("clear", _CLEAR), ("conflict within 5 minutes", _CONFLICT), ("too close", _LOST):
            symbols[name] = Picture()
            symbols[name].box(-7, -7, 14, 14, _BACKGROUND, 2)
            symbols[name].circle((0, 0), 3, colour)
        return symbols

    def draw(self, title: str) -> Picture:
        picture = self.scene()
        for x, (name, symbol) in zip((24, 100, 290), self.key().items(), strict=True):
            picture.paste(symbol, (x, 622))
            picture.text((x + 14, 622), name, MUTED, 11)
        picture.text((_SCREEN.right, 622), "x370: must leave at FL370", MUTED, 11, "right")
        picture.heading(title, self.status())
        return picture

    def places(self) -> Sequence[Point]:
        """A row with no aircraft is far off the screen."""
        return [self._place(each) if each.stage == FLYING else (-1e4, -1e4) for each in self._fleet]

    def _pixel(self, x: float, y: float) -> Point:
        across, down = (x - self._middle[0]) * self._scale, (self._middle[1] - y) * self._scale
        return float((_SCREEN.left + _SCREEN.right) / 2 + across), float(
            (_SCREEN.top + _SCREEN.bottom) / 2 + down
        )

    def _place(self, aircraft: Record, later: float = 0) -> Point:
        return _SCREEN.nearest_to(
            self._pixel(aircraft.x + aircraft.vx * later, aircraft.y + aircraft.vy * later)
        )

    def _draw_sector(self) -> Picture:
        picture = Picture()
        picture.box(*self.view, _BACKGROUND, 6)
        for outline in self._sector.airspace.outlines:
            points = [self._pixel(x, y) for x, y in outline.tolist()]
            picture.polygon(points, _INSIDE)
            picture.line([*points, points[0]], _EDGE, 1.5)
        miles = next((each for each in _SCALE_BARS if each * self._scale > 45), _SCALE_BARS[-1])
        x, y = _SCREEN.left + 12, _SCREEN.bottom - 10
        picture.line([(x, y), (x + miles * self._scale, y)], _EDGE, 2)
        picture.text((x, y - 9), f"{miles} NM", _EDGE, _LETTERS)
        return picture

    def _colour(self, k: int) -> str:
        return _LOST if self._fleet[k].closest < SEPARATION else _CONFLICT if self._conflicts[k] else _CLEAR

    def _draw_aircraft(self, picture: Picture, k: int, label: Box | None) -> None:
        aircraft, colour = self._fleet[k], self._colour(k)
        place = self._place(aircraft)
        if not aircraft.is_direct:
            picture.line([place, self._pixel(aircraft.exit_x, aircraft.exit_y)], _LEADER, 1, dashed=True)
        if label:
            picture.line([place, label.nearest_to(place)], _LEADER)
        if colour == _LOST:
            picture.circle(place, SEPARATION / 2 * self._scale, colour, 1)
        picture.line([place, self._place(aircraft, _VECTOR)], colour)
        picture.circle(place, 2.5, colour)

    def _label(self, aircraft: Record) -> tuple[str, str]:
        height = f"{aircraft.altitude / 100:03.0f}"
        if aircraft.cleared_level != aircraft.altitude:
            arrow = "↑" if aircraft.cleared_level > aircraft.altitude else "↓"
            height += f"{arrow}{aircraft.cleared_level / 100:03.0f}"
        if aircraft.exit_level != aircraft.cleared_level:
            height += f" x{aircraft.exit_level / 100:03.0f}"
        return self._sector.callsign(aircraft.flight), height


def _size(lines: Sequence[str]) -> Point:
    letters = max(len(line) + 0.4 * (line.count("M") + line.count("W")) for line in lines)
    return letters * _LETTER_WIDTH, len(lines) * _LINE
