"""A picture as a list of shapes. Worlds draw into it once; clips and the dashboard both show the result."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

from clearway.core.errors import InputError
from clearway.core.view import BatchView

Point = tuple[float, float]  # pixels from the top left
WIDTH = HEIGHT = 640
PAPER, INK, MUTED, FAINT = "#ffffff", "#1c2733", "#667585", "#dde3ea"
RED, AMBER, GREEN, BLUE = "#d92d20", "#e8930c", "#16a34a", "#2563eb"


class Picture:
    """Colours are `#rrggbb`. Each shape is a list that JSON can carry."""

    def __init__(self, backdrop: "Picture | None" = None) -> None:
        """It starts with the shapes of `backdrop`, which must not change. A clip draws those only once."""
        self.backdrop = backdrop
        self.shapes: list[list[Any]] = list(backdrop.shapes) if backdrop else []

    def line(self, points: Sequence[Point], colour: str, width: float = 1, dashed: bool = False) -> None:
        self.shapes.append(["line", _flat(points), colour, round(width, 1), dashed])

    def polygon(self, points: Sequence[Point], colour: str) -> None:
        self.shapes.append(["polygon", _flat(points), colour])

    def box(self, x: float, y: float, width: float, height: float, colour: str, radius: float = 0) -> None:
        self.shapes.append(["box", _flat([(x, y), (width, height)]), colour, radius])

    def circle(
        self, centre: Point, radius: float, colour: str, width: float = 0, dashed: bool = False
    ) -> None:
        """A disc, or with a width a ring."""
        self.shapes.append(["circle", [*_flat([centre]), round(radius, 1)], colour, round(width, 1), dashed])

    def text(
        self,
        place: Point,
        text: str,
        colour: str = INK,
        size: int = 12,
        align: Literal["left", "center", "right"] = "left",
        bold: bool = False,
    ) -> None:
        """`place` is half-way up the line."""
        self.shapes.append(["text", _flat([place]), colour, text, size, align, bold])

    def paste(self, other: "Picture", origin: Point) -> None:
        """Add another picture's shapes, with its (0, 0) at `origin`."""
        for kind, numbers, *rest in other.shapes:
            count = len(numbers) if kind in ("line", "polygon") else 2  # any others are sizes
            moved = [round(value + origin[k % 2], 1) for k, value in enumerate(numbers[:count])]
            self.shapes.append([kind, moved + numbers[count:], *rest])

    def heading(self, title: str, subtitle: str, ending: str = "") -> None:
        self.text((16, 20), title if len(title) <= 48 else f"…{title[-47:]}", size=16, bold=True)
        self.text((WIDTH - 16, 20), ending, RED, 15, "right", bold=True)
        self.text((16, 43), subtitle, MUTED, 13)


class Painter(ABC):
    """Draws one episode. It only reads.

    A clip shows `draw`. The dashboard shows `scene` alone, and sets the words around it as text of its own,
    which stays readable on a phone.
    """

    view: ClassVar[tuple[float, float, float, float]]
    """The left, top, width and height of the part of the page that `scene` fills."""

    @abstractmethod
    def see(self, batch: BatchView, row: int) -> None:
        """Take in the episode as it stands. Call after the reset, and after every step."""

    @abstractmethod
    def scene(self) -> Picture:
        """The traffic, with no heading, figures or key."""

    @abstractmethod
    def status(self) -> str:
        """A line of figures for the heading."""

    @abstractmethod
    def key(self) -> Mapping[str, Picture]:
        """What each symbol means. A symbol is drawn within 10 pixels of (0, 0)."""

    @abstractmethod
    def draw(self, title: str) -> Picture:
        """The whole page."""

    def places(self) -> Sequence[Point]:
        """Where each aircraft or junction is, if a person has several to choose from."""
        return ()

    def close_up(self, place: int) -> Picture:
        """Like `scene`, around one of those places."""
        raise InputError("close_up is for street; this task's picture shows everything large enough")


def blend(first: str, second: str, share: float) -> str:
    """The colour `share` of the way from the first to the second."""
    pairs = zip(bytes.fromhex(first[1:]), bytes.fromhex(second[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * min(max(share, 0), 1)) for a, b in pairs).hex()


def _flat(points: Sequence[Point]) -> list[float]:
    return [round(float(value), 1) for point in points for value in point]
