"""The lines of a BlueSky scenario, and the values in them."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from clearway.core.errors import InputError
from clearway.formats.text import read_text
from clearway.formats.tracks.atmosphere import mach_of

MOST_BYTES = 64 * 2**20
_STAMPED = re.compile(r"(\d+):(\d+):(\d+(?:\.\d*)?)\s*>(.*)")
_BETWEEN_WORDS = re.compile(r"\s*,\s*|\s+")  # two commas leave an empty word between them


class Line(NamedTuple):
    number: int
    time: float
    words: list[str]
    """In capitals. The first is the command."""

    def word(self, place: int) -> str:
        return self.words[place] if place < len(self.words) else ""


def read_lines(path: Path) -> list[Line]:
    """In the order of their times. One that starts with a callsign is turned to start with its command."""
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path.name} is over the limit of {MOST_BYTES >> 20} MiB")
    lines, unfinished = [], list[str]()
    for number, raw in enumerate([*read_text(path).splitlines(), ""], 1):
        text = raw.partition("#")[0].strip()
        if text.endswith("\\") or (unfinished and raw.strip().startswith("#")):
            unfinished.append(text.removesuffix("\\"))
        elif whole := " ".join([*unfinished, text]).strip():
            if not (found := _STAMPED.fullmatch(whole)):
                raise InputError(
                    f"in {path.name}, line {number} does not start with a time, as in 00:00:00.00>"
                )
            time = int(found[1]) * 3600 + int(found[2]) * 60 + float(found[3])
            for command in filter(None, (each.strip(", \t").upper() for each in found[4].split(";"))):
                lines.append(Line(number - len(unfinished), time, _BETWEEN_WORDS.split(command)))
            unfinished = []
    callsigns = {line.word(1) for line in lines if line.words[0] == "CRE"}
    for line in lines:
        if line.words[0] in callsigns and len(line.words) > 1:
            line.words[:2] = line.words[1::-1]
    return sorted(lines, key=lambda line: line.time)


@contextmanager
def reading(path: Path, line: Line) -> Iterator[None]:
    """Gives the line to a `ValueError` that says what a value should be."""
    try:
        yield
    except ValueError as error:
        raise InputError(f"in {path.name}, the {line.words[0]} on line {line.number} {error}") from None


def number(word: str, what: str, least: float, most: float) -> float:
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not least <= value <= most:
        raise ValueError(f"has the {what} {word[:30]!r}, which should be from {least:,} to {most:,}")
    return value


def is_latitude(word: str) -> bool:
    return bool(re.fullmatch(r"""[NS+-]?[\d.]+(['"°][\d.]*)*""", word))


def position(latitude: str, longitude: str) -> tuple[float, float]:
    return _degrees(latitude, "latitude", "NS", 90), _degrees(longitude, "longitude", "EW", 180)


def _degrees(word: str, what: str, sides: str, most: int) -> float:
    """Such as -4.5, N52 or 52'45'54.48."""
    sign = -1 if sides[1] in word or word.startswith("-") else 1
    whole, *parts = re.split("""['"°]+""", word.strip(f"""{sides}+-'"°"""))
    smaller = (number(part, what, 0, 60) / 60**place for place, part in enumerate(parts, 1))
    return sign * (number(whole, what, 0, most) + sum(smaller))


def altitude(word: str) -> float:
    """In feet."""
    if word.startswith("FL"):
        return 100 * number(word[2:], "flight level", 0, 1000)
    return number(word, "altitude", -2000, 100_000)


def mach(word: str, feet: float) -> float:
    """A speed is a Mach number, such as M.78, M78 or 0.78, or else a calibrated airspeed in knots."""
    if word.startswith("M"):
        return number(word[1:] if "." in word else f".{word[1:]}", "Mach number", 0, 5)
    speed = number(word, "speed", 0, 2000)
    return speed if 0.1 < speed < 1 else mach_of(speed, feet)
