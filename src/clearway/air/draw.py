"""The picture of a `flight4d` episode."""

from itertools import combinations, groupby
from typing import NamedTuple

from clearway.air.config import (
    FL_STEP,
    HOTSPOT,
    LOWEST_FL,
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
from clearway.air.reward import deviation
from clearway.air.rules import distance_to_go, in_play, lost_separation, predicted_conflict, severity_of
from clearway.air.state import SAFETY, TIMELINESS
from clearway.core.batch import Batch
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


class Loss(NamedTuple):
    place: Point
    severity: float
    step: int


class FlightPainter(Painter):
    def __init__(self, config: FlightConfig) -> None:
        self.config = config
        self._fleets: list[Array] = []
        self._losses: list[Loss] = []
        self._clearances: list[tuple[Point, int]] = []
        self._episode: Record = None
        self._most_conflicts, self._dearest = 0, config.w_safe or 1.0

    def see(self, batch: Batch, row: int) -> None:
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

    def draw(self, title: str) -> Picture:
        picture, step, episode = Picture(), len(self._fleets) - 1, self._episode
        picture.box(_LEFT, _TOP, _SIDE, _SIDE, _SKY)
        picture.line(_square(SECTOR), MUTED)
        picture.line(_square(HOTSPOT), MUTED)
        self._draw_conflicts(picture, step)
        for i in range(len(self._fleets[0])):
            self._draw_track(picture, [fleet[i] for fleet in self._fleets])
        for place, clearance in self._clearances:
            _draw_marker(picture, place, clearance)
        for i, aircraft in enumerate(self._fleets[-1]):
            self._draw_aircraft(picture, i, aircraft)
        _draw_key(picture)
        status = f"step {step}  ·  conflicts {self._conflicts} (max {self._most_conflicts})"
        if episode is not None:
            status += f"  ·  clearances {episode.clearances}  ·  invalids {episode.invalids}"
            self._draw_costs(picture, episode)
        picture.heading(title, status, "MID-AIR" if episode is not None and episode.collided else "")
        return picture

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

    def _draw_aircraft(self, picture: Picture, i: int, aircraft: Record) -> None:
        (x, y), east, south = _place(aircraft), aircraft.east, -aircraft.north

        def at(ahead: float, aside: float) -> Point:
            return x + east * ahead - south * aside, y + south * ahead + east * aside

        colour = _LEVELS[aircraft.level] if aircraft.active else blend(_LEVELS[aircraft.level], PAPER, 0.5)
        picture.polygon([at(12, 0), at(-8, 9), at(-4, 0), at(-8, -9)], PAPER)
        picture.polygon([at(9, 0), at(-6, 6.5), at(-3, 0), at(-6, -6.5)], colour)
        off = min(deviation(aircraft, self.config.max_steps) * 3, 1)  # three levels off is full red
        tick = blend(GREEN, AMBER, 2 * off) if off < 0.5 else blend(AMBER, RED, 2 * off - 1)
        picture.line([at(-12, -5 - 5 * off), at(-12, 5 + 5 * off)], tick, 3)
        label_x, label_y = at(-16, 30)
        label = (
            min(max(label_x, _LEFT + 30), _LEFT + _SIDE - 30),
            min(max(label_y, _TOP + 9), _TOP + _SIDE - 9),
        )
        picture.text(
            label,
            f"{i}: {LOWEST_FL + FL_STEP * aircraft.level}",
            INK if aircraft.active else MUTED,
            11,
            "center",
        )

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


def _draw_key(picture: Picture) -> None:
    x = 536
    for level in range(N_LEVELS):
        y = 70 + 19 * (N_LEVELS - 1 - level)
        picture.line([(x - 8, y), (x + 10, y)], _LEVELS[level], 4)
        picture.text((x + 16, y), f"FL{LOWEST_FL + FL_STEP * level}", MUTED, 11)
    for k, (name, clearance) in enumerate(
        {"climb": 1, "descend": 0, "faster": SPD_UP_T, "slower": SPD_DN_T, "resume": RESUME}.items()
    ):
        _draw_marker(picture, (x, 280 + 20 * k), clearance)
        picture.text((x + 16, 280 + 20 * k), name, MUTED, 11)
    picture.circle((x, 398), 8, AMBER, 2, dashed=True)
    picture.circle((x, 424), 8, RED, 2.5)
    picture.line([(x - 7, 443), (x + 7, 443), (x + 7, 457), (x - 7, 457), (x - 7, 443)], MUTED)
    picture.line([(x - 6, 476), (x + 6, 476)], GREEN, 3)
    picture.line([(x - 9, 496), (x + 9, 496)], RED, 3)
    for y, name in {
        398: "predicted",
        424: "too close",
        450: "hotspot",
        476: "on plan",
        496: "off plan",
    }.items():
        picture.text((x + 16, y), name, MUTED, 11)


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
