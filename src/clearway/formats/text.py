"""Text files, however Excel or an editor saved them."""

from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path

# A byte-order mark comes first, as in Excel's "CSV UTF-8" and "Unicode text". After it these are tried
# in order: Excel's plain "CSV" is Windows-1252 in the Americas and western Europe, and Latin-1 never fails.
# Libraries that guess by statistics do worse, as a table of numbers has too few letters to go by.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]


def read_text(path: Path) -> str:
    """The file's text, with no byte-order mark and its line ends as they are. Check its size first."""
    from bs4 import UnicodeDammit

    data = path.read_bytes()
    if data in (b"", BOM_UTF8, BOM_UTF16_LE):  # the library would log an empty result as a failure
        return ""
    return UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""


def encoded_like(path: Path, text: str) -> bytes:
    """An edited copy of a file's text, in the file's own encoding. A letter that this lacks becomes "?"."""
    from bs4 import UnicodeDammit

    data = path.read_bytes()
    mark = next((each for each in (BOM_UTF8, BOM_UTF16_LE, BOM_UTF16_BE) if data.startswith(each)), b"")
    encoding = UnicodeDammit(data, user_encodings=_ENCODINGS).original_encoding or "utf-8"
    return mark + text.encode(encoding, errors="replace")
