"""The picture of a junction, which both rule sets share."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from typing import ClassVar

from clearway.core.compile import Record
from clearway.core.picture import (
    AMBER,
    BLUE,
    GREEN,
    INK,
    MUTED,
    PAPER,
    RED,
    WIDTH,
    Painter,
    Picture,
    Point,
    blend,
)
from clearway.core.view import BatchView
from clearway.junction.config import APPROACHES, NS_YELLOW
from clearway.junction.queues import emergency_vehicle, passed_so_far, waiting

_CENTRE, _ROAD, _REACH = (320, 346), 42, 284  # the road's half-width, and each arm's length
_OUTWARD = ((0, -1), (0, 1), (1, 0), (-1, 0))  # along each approach
_CAR, _GAP, _SHOWN = 19, 3, 10
_GRASS, _ASPHALT, _CAR_COLOUR, _CROSSING_COLOUR = "#f1f5f0", "#4b5563", "#bfdbfe", "#86efac"


class JunctionPainter(Painter):
    view = 16, _CENTRE[1] - _REACH, WIDTH - 32, 2 * _REACH
    badge_meaning: ClassVar[str]
    bar_meaning: ClassVar[str]
    junction: Record
    episode: Record

    def __init__(self) -> None:
        self._history: list[float] = []

    @abstractmethod
    def badge(self, vehicle: Record) -> tuple[str, bool]:
        """What to write beside an emergency vehicle, and whether it is past its limit."""

    @abstractmethod
    def starvation(self, a: int) -> tuple[int, int]:
        """The steps that an approach has gone without green, and the most that it may."""

    @abstractmethod
    def figures(self) -> dict[str, str]:
        """The running score, besides the return."""

    def see(self, batch: BatchView, row: int) -> None:
        self._before = self.junction if self._history else None
        self.junction, self.episode = batch.arrays["junction"][row].copy(), batch.episodes[row].copy()
        self.settings, self._log = batch.state.settings, batch.arrays["_log"][row]
        self._history.append(float(self.junction.total_reward))

    def light(self, axis: int) -> str:
        return {axis: GREEN, NS_YELLOW + axis: AMBER}.get(int(self.junction.phase), RED)

    def ending(self) -> str:
        return ""

    def scene(self) -> Picture:
        picture, (x, y) = Picture(), _CENTRE
        picture.box(16, y - _REACH, WIDTH - 32, 2 * _REACH, _GRASS)
        picture.box(x - _ROAD, y - _REACH, 2 * _ROAD, 2 * _REACH, _ASPHALT)
        picture.box(16, y - _ROAD, WIDTH - 32, 2 * _ROAD, _ASPHALT)
        for a in range(4):
            self._draw_approach(picture, a)
        for a in range(4):
            self._draw_crossing(picture, a)
        for a in range(4):
            self._draw_queue(picture, a)
        return picture

    def status(self) -> str:
        return "  ·  ".join(f"{name} {value}" for name, value in self.figures().items())

    def key(self) -> Mapping[str, Picture]:
        key = defaultdict[str, Picture](Picture)
        key["crossed in this step"].box(-9, -7, 18, 14, _CROSSING_COLOUR, 3)
        key[self.badge_meaning].circle((0, 0), 8, AMBER)
        key[self.bar_meaning].box(-9, -2.5, 18, 5, AMBER)
        return key

    def draw(self, title: str) -> Picture:
        picture = self.scene()
        picture.heading(title, f"step {self.episode.step} of {self.settings.max_steps}", self.ending())
        for k, (name, symbol) in enumerate(self.key().items()):
            picture.paste(symbol, (36, 572 + 20 * k))
            picture.text((52, 572 + 20 * k), name, MUTED, 11)
        for k, (name, value) in enumerate({"return": f"{self._history[-1]:.1f}", **self.figures()}.items()):
            picture.text((30, 84 + 20 * k), name, INK if k == 0 else MUTED, 13, bold=k == 0)
            picture.text((205, 84 + 20 * k), value, INK, 13, "right", bold=k == 0)
        self._draw_return(picture)
        return picture

    def _draw_approach(self, picture: Picture, a: int) -> None:
        light, (red_time, limit) = self.light(a // 2), self.starvation(a)
        picture.line([_at(a, _ROAD + 4, 0), _at(a, _REACH, 0)], "#d1d5db", 1.5, dashed=True)
        picture.line([_at(a, _ROAD + 2, 2), _at(a, _ROAD + 2, _ROAD - 1)], light, 5)
        picture.circle(_at(a, _ROAD + 18, _ROAD + 18), 13, INK)
        picture.circle(_at(a, _ROAD + 18, _ROAD + 18), 9, light)
        picture.text(
            _at(a, _REACH - 30, -21),
            f"{APPROACHES[a]} {waiting(self.junction, a)}",
            PAPER,
            12,
            "center",
            True,
        )
        if red_time:  # a bar along the kerb fills towards the limit
            start, length, starved = _ROAD + 40, 110, red_time > limit
            _draw_box(picture, a, (start, _ROAD + 4), (start + length, _ROAD + 9), "#d7ded6")
            filled = start + length * min(red_time / limit, 1)
            _draw_box(picture, a, (start, _ROAD + 4), (filled, _ROAD + 9), RED if starved else AMBER)
            label = f"starved {red_time}" if starved else f"red {red_time}/{limit}"
            picture.text(
                _at(a, start + length / 2, _ROAD + (60 if a < 2 else 22)),
                label,
                RED if starved else MUTED,
                11,
                "center",
                starved,
            )

    def _draw_queue(self, picture: Picture, a: int) -> None:
        queue, emergencies = waiting(self.junction, a), int(self.junction.emergency[a])
        for place in range(min(queue, _SHOWN)):
            front = _ROAD + 8 + place * (_CAR + _GAP)
            middle = front + _CAR / 2
            if place == _SHOWN - 1 < queue - 1:
                picture.text(_at(a, middle + 4, 21), f"+{queue - place}", PAPER, 12, "center", bold=True)
            elif place < emergencies:
                label, late = self.badge(emergency_vehicle(self.junction, self._log, a, place))
                _draw_ambulance(picture, a, front)
                picture.circle(_at(a, middle, -13), 10.5, RED if late else AMBER)
                picture.text(_at(a, middle, -13), label, PAPER, 11, "center", bold=True)
            else:
                _draw_car(picture, a, front, _CAR_COLOUR)

    def _draw_crossing(self, picture: Picture, a: int) -> None:
        """Those that passed in this step, beyond the stop line. Some came in it too, and never queued."""
        if self._before is None:
            return
        now, before = (passed_so_far(each, self._log, a) for each in (self.junction, self._before))
        cars, ambulances = now[0] - before[0], now[1] - before[1]
        count = min(cars + ambulances, _SHOWN)
        for place in range(count):
            front = _ROAD - 12 - (count - place) * (_CAR + 3 * _GAP)
            if place < ambulances:
                _draw_ambulance(picture, a, front)
            else:
                _draw_car(picture, a, front, _CROSSING_COLOUR)

    def _draw_return(self, picture: Picture) -> None:
        left, top, width, height = 450, 520, 160, 90
        low, high = min(self._history), max(*self._history, 1.0)
        stride = len(self._history) // 100 + 1

        def point(step: int, value: float) -> Point:
            return left + width * step / self.settings.max_steps, top + height * (high - value) / (high - low)

        picture.text((left, top - 14), "return so far", MUTED, 11)
        picture.line([point(0, 0), point(self.settings.max_steps, 0)], blend(MUTED, _GRASS, 0.5))
        steps = [*range(0, len(self._history), stride), len(self._history) - 1]
        picture.line([point(step, self._history[step]) for step in steps], BLUE, 2)


def _draw_car(picture: Picture, a: int, front: float, colour: str) -> None:
    _draw_box(picture, a, (front, 14), (front + _CAR, 28), colour, 3)
    _draw_box(picture, a, (front + 4, 16), (front + 8, 26), blend(colour, INK, 0.6))


def _draw_ambulance(picture: Picture, a: int, front: float) -> None:
    middle = front + _CAR / 2
    _draw_box(picture, a, (front, 13), (front + _CAR, 29), PAPER, 3)
    picture.line([_at(a, middle - 5, 21), _at(a, middle + 5, 21)], RED, 3.5)
    picture.line([_at(a, middle, 16), _at(a, middle, 26)], RED, 3.5)


def _at(a: int, out: float, aside: float) -> Point:
    """`out` along an approach from the centre, and `aside` towards the kerb of its incoming lane."""
    east, south = _OUTWARD[a]
    return _CENTRE[0] + east * out + south * aside, _CENTRE[1] + south * out - east * aside


def _draw_box(picture: Picture, a: int, near: Point, far: Point, colour: str, radius: float = 0) -> None:
    (x1, y1), (x2, y2) = _at(a, *near), _at(a, *far)
    picture.box(min(x1, x2), min(y1, y2), abs(x2 - x1), abs(y2 - y1), colour, radius)
