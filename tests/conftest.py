from pathlib import Path
from typing import NamedTuple

import pytest

import clearway
from clearway.cli import main

ROOT = Path(__file__).parents[1]


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(params=list(clearway.TASKS))
def task(request):
    return clearway.TASKS[request.param]


@pytest.fixture
def examples():
    return ROOT / "examples"


@pytest.fixture
def cli(capsys):
    """Run the command in this process. The first argument is split at spaces; the rest are not."""

    def run(line, *more):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([*line.split(), *map(str, more)])
        return Result(stop.value.code, *capsys.readouterr())

    return run
