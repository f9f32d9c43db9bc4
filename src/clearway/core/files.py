"""Users' files: written whole or not at all, and read with errors that name the cause."""

import csv
import io
import json
import os
import secrets
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from clearway.core.errors import InputError

M = TypeVar("M", bound=BaseModel)
MAX_JSON_BYTES = 64 * 2**20


def check_writable(path: Path) -> None:
    """Refuse a bad path before the work whose result would be lost."""
    if path.is_dir():
        raise InputError(f"{str(path)!r} is a folder; name a file")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"cannot write {str(path)!r}: {str(path.parent)!r} is not a writable folder")


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {str(path)!r}: {error.strerror}") from None


def read_model(path: Path, model: type[M], kind: str) -> M:
    """Read and check one of our JSON files."""
    try:
        if path.stat().st_size > MAX_JSON_BYTES:
            raise InputError(f"{str(path)!r} is not a {kind}: it is over {MAX_JSON_BYTES >> 20} MiB")
        return model.model_validate(json.loads(path.read_bytes()))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(str(part) for part in fault["loc"] if "[" not in str(part))  # not a union's branch
        if place == "format" and isinstance(fault["input"], int):
            raise InputError(
                f"{str(path)!r} has format {fault['input']}; it needs a newer Clearway"
            ) from None
        raise InputError(f"{str(path)!r} is damaged or is not a {kind}: {place}: {fault['msg']}") from None
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{str(path)!r} is damaged or cut off: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {str(path)!r}: {error.strerror}") from None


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
