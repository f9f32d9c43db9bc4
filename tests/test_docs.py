"""The manual's samples run: each page's Python blocks in order, and its `sh` blocks' clearway commands."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
TUTORIALS = sorted((ROOT / "docs/tutorials").glob("*.md"))
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
@pytest.mark.slow
def test_samples_run(page, cli, tmp_path, monkeypatch, request):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    # Commands that take minutes or need a service are fenced as `console`, and tested elsewhere.
    for language, code in re.findall(
        r"^```(python server|python|sh)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    ):
        if language == "python server":
            code = code.replace("http://127.0.0.1:7860", request.getfixturevalue("server"))
        if language != "sh":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in re.findall(r"^clearway (.*)", code.replace("\\\n", ""), re.MULTILINE):
            result = cli("", *shlex.split(line, comments=True))
            assert result.status == 0, result.err


@pytest.mark.slow
@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.name)
def test_a_tutorial_prints_what_it_shows(page):
    followed = subprocess.run(
        [sys.executable, ROOT / "scripts/tutorials.py", page], capture_output=True, text=True
    )
    assert followed.returncode == 0, followed.stderr


@pytest.mark.parametrize("page", [*PAGES, *TUTORIALS], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
