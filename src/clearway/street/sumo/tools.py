"""SUMO's files, and its programs: those of the installed package, never of some other `SUMO_HOME`."""

import gzip
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree
from xml.sax import SAXException

from clearway.core.errors import InputError


@cache
def sumo_version() -> str:
    versions = {name: version(name) for name in ("eclipse-sumo", "libsumo", "sumolib")}
    if len({tuple(each.split(".")[:2]) for each in versions.values()}) > 1:
        found = ", ".join(f"{name} {each}" for name, each in versions.items())
        raise InputError(f"SUMO's packages must be one version, not {found}; reinstall the [streets] extra")
    return versions["libsumo"]


def sumo_home() -> str:
    spec = find_spec("sumo")
    assert spec and spec.origin
    return str(Path(spec.origin).parent)


def run_tool(name: str, *arguments: object) -> None:
    """Schemas are not checked, since SUMO would fetch those that it lacks."""
    sumo_version()
    program = shutil.which(name, path=str(Path(sumo_home(), "bin"))) or name
    line = [program, *map(str, arguments), "--xml-validation", "never", "--no-warnings"]
    done = subprocess.run(
        line, env=os.environ | {"SUMO_HOME": sumo_home()}, capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        raise InputError(
            f"SUMO's {name} failed: {' '.join(done.stderr.split())[:400] or f'status {done.returncode}'}"
        )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ElementTree.ParseError, SAXException, SyntaxError) as error:
        raise InputError(f"{str(path)!r} is broken XML: {error}") from None
    except (OSError, EOFError, KeyError, ValueError, IndexError) as error:
        raise InputError(
            f"cannot read {str(path)!r} as a SUMO file: {type(error).__name__}: {error}"
        ) from None


def parse(path: Path) -> ElementTree.Element:
    with reading(path), gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        return ElementTree.parse(file).getroot()
