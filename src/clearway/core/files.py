"""Writing files whole or not at all, and text that stays text in a spreadsheet."""

import csv
import io
import os
import secrets
from collections.abc import Iterable, Sequence
from pathlib import Path

from clearway.core.errors import InputError


def check_writable(path: Path) -> None:
    """Refuse a bad path before the work whose result would be lost."""
    if path.is_dir():
        raise InputError(f"{str(path)!r} is a folder; name a file")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {str(path)!r}: {str(path.parent)!r} is not a writable folder")


def write_whole(path: Path, content: bytes) -> None:
    """After a crash at any moment, `path` holds either its old content or all of the new."""
    if path.exists() and not path.is_file():  # a pipe or a device, such as /dev/stdout
        path.write_bytes(content)
        return
    path = path.resolve()
    draft = path.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which no text can run as a spreadsheet formula."""
    text = io.StringIO()
    csv.writer(text).writerows([_inert(cell) for cell in row] for row in rows)
    return text.getvalue()


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
