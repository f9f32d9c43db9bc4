"""The picture of a `flight4d` episode."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations, groupby
from typing import NamedTuple

from clearway.air.config import (
    HOTSPOT,
    N_CLEARANCES,
    N_LEVELS,
    RESUME,
    SECTOR,
    SEPARATION,
    SPD_DN_T,
    SPD_UP_T,
    TICK,
    FlightConfig,
)
from clearway.air.geometry import distance_squared
from clearway.air.guide import collisions, flight_level
from clearway.air.reward import deviation
from clearway.air.rules import distance_to_go, in_play, lost_separation, predicted_conflict, severity_of
from clearway.air.state import SAFETY, TIMELINESS
from clearway.core.compile import Array, Record
from clearway.core.picture import (
    AMBER,
    BLUE,
    FAINT,
    GREEN,
    INK,
    MUTED,
    PAPER,
    RED,
    Painter,
    Picture,
    Point,
    blend,
)
from clearway.core.view import BatchView

_LEFT, _TOP, _SIDE = 16, 62, 500
_SCALE = _SIDE / (2 * SECTOR)
_SKY = "#f5f8fb"
# From low to high. Neighbours differ plainly, and none is the red of a conflict.
_LEVELS = (
    "#5b21b6",
    "#2563eb",
    "#06b6d4",
    "#0f766e",
    "#65a30d",
    "#ca8a04",
    "#92400e",
    "#db2777",
    "#a855f7",
    "#475569",
)
_FADE = 15  # steps
_LABEL_WIDTH, _LABEL_HEIGHT = 60, 18  # with room for the larger letters that a phone needs
_LABEL_DISTANCES = (34, 52, 70, 90, 115)  # from its aircraft


class Loss(NamedTuple):
    place: Point
    severity: float
    step: int


class FlightPainter(Painter):
    view = _LEFT - 4, _TOP - 4, _SIDE + 8, _SIDE + 8

    def __init__(self, config: FlightConfig) -> None:
        self.config = config
        self._fleets: list[Array] = []
        self._losses: list[Loss] = []
        self._clearances: list[tuple[Point, int]] = []
        self._episode: Record = None
        self._most_conflicts, self._dearest = 0, config.w_safe or 1.0

    def see(self, batch: BatchView, row: int) -> None:
        fleet, episode = batch.arrays["fleet"][row].copy(), batch.episodes[row].copy()
        if self._episode is not None and episode.clearances > self._episode.clearances:
            i, clearance = divmod(int(batch.actions[row]) - 1, N_CLEARANCES)
            self._clearances.append((_place(self._fleets[-1][i]), clearance))
        self._episode = episode
        self._dearest = max(self._dearest, *-episode.terms[[SAFETY, TIMELINESS]])
        self.see_fleet(fleet)

    def see_fleet(self, fleet: Array) -> None:
        """Take in aircraft that belong to no episode, once per step."""
        step = len(self._fleets)
        self._fleets.append(fleet)
        self._pairs = [(a, b) for a, b in combinations(list(fleet), 2) if in_play(a, b)]
        losses = [
            Loss(_midway(a, b, 0), severity_of(distance_squared(a, b), abs(a.level - b.level)), step)
            for a, b in self._pairs
            if lost_separation(a, b)
        ]
        self._losses += losses
        self._conflicts, self._most_conflicts = len(losses), max(self._most_conflicts, len(losses))

    def scene(self) -> Picture:
        picture, step = Picture(), len(self._fleets) - 1
        picture.box(_LEFT, _TOP, _SIDE, _SIDE, _SKY)
        picture.line(_square(SECTOR), MUTED)
        picture.line(_square(HOTSPOT), MUTED)
        self._draw_conflicts(picture, step)
        for i in range(len(self._fleets[0])):
            self._draw_track(picture, [fleet[i] for fleet in self._fleets])
        for place, clearance in self._clearances:
            _draw_marker(picture, place, clearance)
        for aircraft in self._fleets[-1]:
            self._draw_aircraft(picture, aircraft)
        _draw_labels(picture, self._fleets[-1])
        return picture

    def status(self) -> str:
        status = f"conflicts {self._conflicts} (max {self._most_conflicts})"
        if self._episode is not None:
            status += f"  ·  clearances {self._episode.clearances}  ·  invalids {self._episode.invalids}"
        return status

    def key(self) -> Mapping[str, Picture]:
        key = defaultdict[str, Picture](Picture)
        for level in reversed(range(N_LEVELS)):
            key[f"FL{flight_level(level)}"].line([(-9, 0), (9, 0)], _LEVELS[level], 4)
        markers = {"climb": 1, "descend": 0, "faster": SPD_UP_T, "slower": SPD_DN_T, "resume": RESUME}
        for name, clearance in markers.items():
            _draw_marker(key[name], (0, 0), clearance)
        key["predicted"].circle((0, 0), 8, AMBER, 2, dashed=True)
        key["too close"].circle((0, 0), 8, RED, 2.5)
        key["hotspot"].line([(-7, -7), (7, -7), (7, 7), (-7, 7), (-7, -7)], MUTED)
        key["on plan"].line([(-6, 0), (6, 0)], GREEN, 3)
        key["off plan"].line([(-9, 0), (9, 0)], RED, 3)
        return key

    def draw(self, title: str) -> Picture:
        picture, ending = self.scene(), ""
        for k, (name, symbol) in enumerate(self.key().items()):
            picture.paste(symbol, (536, 72 + 22 * k))
            picture.text((552, 72 + 22 * k), name, MUTED, 11)
        if self._episode is not None:
            self._draw_costs(picture, self._episode)
            if self._episode.collided:
                ending = "MID-AIR: {} and {}".format(*collisions(self._fleets[-1])[0])
        picture.heading(title, f"step {len(self._fleets) - 1}  ·  {self.status()}", ending)
        return picture

    def places(self) -> Sequence[Point]:
        return [_place(aircraft) for aircraft in self._fleets[-1]]

    def _draw_conflicts(self, picture: Picture, step: int) -> None:
        radius = SEPARATION * _SCALE
        for loss in self._losses:
            colour = blend(RED, _SKY, min((step - loss.step) / _FADE + 0.3, 0.8) * (step > loss.step))
            picture.circle(loss.place, radius, colour, 1 + 4 * loss.severity)
        for a, b in self._pairs:
            severity, time = predicted_conflict(a, b, step * TICK, self.config.max_steps * TICK)
            if severity and not lost_separation(a, b):
                picture.circle(_midway(a, b, time), radius, AMBER, 2, dashed=True)

    def _draw_track(self, picture: Picture, history: list[Record]) -> None:
        now, start = history[-1], _place(history[0])
        if now.active:
            picture.line(
                [_place(now), _place(now, distance_to_go(now))], blend(MUTED, _SKY, 0.4), 1, dashed=True
            )
        for level, stretch in groupby(history[1:], key=lambda aircraft: int(aircraft.level)):
            end = _place(list(stretch)[-1])
            picture.line([start, end], _LEVELS[level], 3)
            start = end

    def _draw_aircraft(self, picture: Picture, aircraft: Record) -> None:
        (x, y), east, south = _place(aircraft), aircraft.east, -aircraft.north

        def at(ahead: float, aside: float) -> Point:
            return x + east * ahead - south * aside, y + south * ahead + east * aside

        colour = _LEVELS[aircraft.level] if aircraft.active else blend(_LEVELS[aircraft.level], PAPER, 0.5)
        picture.polygon([at(12, 0), at(-8, 9), at(-4, 0), at(-8, -9)], PAPER)
        picture.polygon([at(9, 0), at(-6, 6.5), at(-3, 0), at(-6, -6.5)], colour)
        off = min(deviation(aircraft, self.config.max_steps) * 3, 1)  # three levels off is full red
        tick = blend(GREEN, AMBER, 2 * off) if off < 0.5 else blend(AMBER, RED, 2 * off - 1)
        picture.line([at(-12, -5 - 5 * off), at(-12, 5 + 5 * off)], tick, 3)

    def _draw_costs(self, picture: Picture, episode: Record) -> None:
        for y, name, term, colour in (
            (588, "safety cost", SAFETY, RED),
            (614, "timeliness cost", TIMELINESS, BLUE),
        ):
            cost = abs(episode.terms[term])
            picture.text((_LEFT, y), name, MUTED)
            picture.box(120, y - 7, 396, 14, FAINT)
            picture.box(120, y - 7, 396 * cost / self._dearest, 14, colour)
            picture.text((528, y), f"{cost:.2f}")


def _draw_labels(picture: Picture, fleet: Array) -> None:
    """Each label goes where it hides no aircraft and no other label, on a line from its own aircraft."""
    taken = [_place(aircraft) for aircraft in fleet]
    for i, aircraft in enumerate(fleet):
        x, y = _place(aircraft)
        spots = _spots_for_label(aircraft)
        spot = next((each for each in spots if not any(_overlap(each, other) for other in taken)), spots[0])
        taken.append(spot)
        across, down = spot[0] - x, spot[1] - y
        to_label = 1 - 0.5 / max(abs(across) / _LABEL_WIDTH, abs(down) / _LABEL_HEIGHT, 0.5)
        picture.line([(x, y), (x + across * to_label, y + down * to_label)], blend(MUTED, _SKY, 0.3), 0.8)
        colour = INK if aircraft.active else MUTED
        picture.text(spot, f"{i}: {flight_level(aircraft.level)}", colour, 12, "center")


def _spots_for_label(aircraft: Record) -> list[Point]:
    """Inside the sector, nearest first. The first is behind the aircraft, on its right."""
    (x, y), first = _place(aircraft), math.atan2(-aircraft.north, aircraft.east) + 2 * math.pi / 3
    angles = [first + k * math.pi / 6 for k in range(12)]
    spots = [
        (x + far * math.cos(each), y + far * math.sin(each)) for far in _LABEL_DISTANCES for each in angles
    ]
    return [
        (x, y)
        for x, y in spots
        if _LABEL_WIDTH / 2 <= x - _LEFT <= _SIDE - _LABEL_WIDTH / 2
        and _LABEL_HEIGHT / 2 <= y - _TOP <= _SIDE - _LABEL_HEIGHT / 2
    ]


def _overlap(one: Point, other: Point) -> bool:
    return abs(one[0] - other[0]) < _LABEL_WIDTH and abs(one[1] - other[1]) < _LABEL_HEIGHT


def _draw_marker(picture: Picture, place: Point, clearance: int) -> None:
    (x, y), way = place, 1 if clearance % 2 else -1  # the odd ones go up
    if clearance == RESUME:
        picture.circle(place, 5, INK)
        picture.circle(place, 3, PAPER)
    elif clearance in (SPD_DN_T, SPD_UP_T):
        picture.polygon([(x + 6 * way, y), (x - 4 * way, y - 5), (x - 4 * way, y + 5)], INK)
    else:
        picture.polygon([(x, y - 6 * way), (x - 5, y + 4 * way), (x + 5, y + 4 * way)], INK)


def _place(aircraft: Record, ahead: float = 0) -> Point:
    """On the page, and never past the boundary."""
    ahead = min(ahead, distance_to_go(aircraft))
    return _on_page(aircraft.x + aircraft.east * ahead, aircraft.y + aircraft.north * ahead)


def _midway(a: Record, b: Record, time: float) -> Point:
    (x1, y1), (x2, y2) = _place(a, a.speed * time), _place(b, b.speed * time)
    return (x1 + x2) / 2, (y1 + y2) / 2


def _on_page(x: float, y: float) -> Point:
    return _LEFT + (x + SECTOR) * _SCALE, _TOP + (SECTOR - y) * _SCALE


def _square(half: float) -> list[Point]:
    return [_on_page(x * half, y * half) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1), (-1, -1))]
