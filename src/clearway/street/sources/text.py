"""Text files, however Excel or an editor saved them."""

import math
from pathlib import Path

from clearway.core.errors import InputError

# UTF-8, Excel's "Unicode text", and its plain "CSV" on Windows in the Americas and western Europe.
# With more to choose from, the one accent in a file of numbers is often given to the wrong alphabet.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path) -> str:
    """The file's text, with no byte-order mark and its line ends as they are. Check its size first."""
    from charset_normalizer import from_bytes

    # The threshold would reject text for having much punctuation, as a table does.
    match = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=math.inf).best()
    if match is None:
        raise InputError(f'{path} is not text in UTF-8, UTF-16 or Windows-1252; save it as "CSV UTF-8"')
    return str(match)
