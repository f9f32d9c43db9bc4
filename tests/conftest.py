import re
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest
from playwright.sync_api import sync_playwright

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


@pytest.fixture
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def browser_page(browser):
    """A page on which no script may fail."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    yield page
    assert faults == []


class Server(NamedTuple):
    url: str
    process: subprocess.Popen


@contextmanager
def running_server(db, *options):
    line = [sys.executable, "-m", "clearway", "serve", "--port", "0", "--db", db, *options]
    with subprocess.Popen(line, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(found[1] for line in process.stderr if (found := re.match(r"Serving on (\S+);", line)))
            threading.Thread(target=sys.stderr.writelines, args=(process.stderr,), daemon=True).start()
            yield Server(url, process)
        finally:
            process.terminate()
            process.wait()


@pytest.fixture(scope="session")
def start_server():
    return running_server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with running_server(tmp_path_factory.mktemp("server") / "episodes.db") as running:
        yield running.url
