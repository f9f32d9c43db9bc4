"""The text of one cell: as a word, as a count, and in a message."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

MOST_VEHICLES = 9_999  # in one bin of one movement; anything above is a code or a slip

_NO_COUNT = {"", "*", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "n/a", "na"}
# Three digits after the mark could be thousands, so 1.000 and 1,000 do not match.
_NUMBER = re.compile(r"\d{1,9}([.,](0{1,2}|0{4,}))?|\d([.,]\d+)?e\+?\d{1,2}")


def clean(cell: str) -> str:
    """Without padding, or the ="..." and ' that make a spreadsheet keep leading zeros."""
    text = " ".join(unicodedata.normalize("NFKC", cell).split())
    return text.removeprefix("=").strip("\"' ") if text.startswith(('="', '"', "'")) else text


def word(cell: str) -> str:
    """Lower-case letters and digits only, so that `NB Left` and `nb_left` are one name."""
    return re.sub(r"[\W_]", "", clean(cell).casefold().replace("%", "percent"))


@lru_cache(maxsize=4096)
def vehicles(cell: str) -> int | None:
    """A count, or None where the cell says that there is none. Anything else is a ValueError."""
    text = clean(cell).lower()
    if text in _NO_COUNT:
        return None
    if _NUMBER.fullmatch(text):
        number = float(text.replace(",", "."))
        if number.is_integer() and number <= MOST_VEHICLES:
            return int(number)
    raise ValueError(cell)


def quoted(cell: str) -> str:
    text = clean(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def some(names: Sequence[str]) -> str:
    """A list that fits a one-line message."""
    return ", ".join(names if len(names) <= 8 else [*names[:6], "...", names[-1]])
