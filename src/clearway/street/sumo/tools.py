"""SUMO's programs, from the installed package and never from a `SUMO_HOME` that may be another version."""

import os
import shutil
import subprocess
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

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
