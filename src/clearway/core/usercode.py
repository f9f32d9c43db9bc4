"""Loading the Python files and modules that users name."""

import hashlib
import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from clearway.core.errors import InputError


def load_module(source: str | Path) -> ModuleType:
    """Run `file.py`, or import `some.module`. Either can import the files beside it, as a script can."""
    path = Path(source)
    is_file = path.suffix == ".py"
    if is_file and not path.is_file():
        raise InputError(f"there is no file {str(source)!r}")
    folder = str(path.resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        return _run_file(path.resolve()) if is_file else importlib.import_module(str(source))
    except Exception as error:
        raise InputError(f"cannot load {str(source)!r}: {type(error).__name__}: {error}") from error


def _run_file(path: Path) -> ModuleType:
    # Named after the whole path, so that a user's `random.py` hides nothing.
    name = f"_clearway_user_{hashlib.sha256(bytes(path)).hexdigest()[:16]}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
