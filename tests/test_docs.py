"""The manual's samples run: each page's Python blocks in order, and its `sh` blocks' clearway commands."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown import markdown
from mkdocs.config import load_config

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]
TUTORIALS = sorted((ROOT / "docs/tutorials").glob("*.md"))
DEFAULT_SERVER = "http://127.0.0.1:7860"
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
@pytest.mark.slow
def test_samples_run(page, cli, tmp_path, monkeypatch, request):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    # Commands that take minutes or need a service are fenced as `console`, and tested elsewhere.
    for language, code in re.findall(
        r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    ):
        if language == "python":
            if DEFAULT_SERVER in code:
                code = code.replace(DEFAULT_SERVER, request.getfixturevalue("server"))
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in re.findall(r"^clearway (.*)", code.replace("\\\n", ""), re.MULTILINE):
            result = cli("", *shlex.split(line, comments=True))
            assert result.status == 0, result.err


@pytest.mark.slow
@pytest.mark.tutorial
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


@pytest.mark.parametrize("page", [*PAGES, *TUTORIALS], ids=lambda page: page.name)
def test_lists_tables_and_code_render_in_the_site(page):
    """MkDocs is stricter than GitHub: a list or a table needs a blank line above it, for one."""
    site = load_config(str(ROOT / "mkdocs.yml"))
    html = markdown(
        page.read_text("utf-8"), extensions=site.markdown_extensions, extension_configs=site.mdx_configs
    )
    prose = re.sub(r"<pre.*?</pre>", "", html, flags=re.DOTALL)
    assert re.findall(r"^(?:<p>)? *(?:[-*] |\d\. |\|).*", prose, re.MULTILINE) == []
    assert re.findall(r"```.*|<code>[^<]*\n[^<]*\n", prose) == []  # a block that was not taken as one


def build_site(folder, link):
    """With the project's settings, from one page that has this link."""
    files = {
        "mkdocs.yml": f"INHERIT: {(ROOT / 'mkdocs.yml').as_posix()}\nnav: [index.md]",
        "scripts/site_links.py": (ROOT / "scripts/site_links.py").read_text("utf-8"),
        "docs/index.md": f"# Start\n\n[a link]({link})",
        "NEWS.md": "# News\n\n[the start](docs/index.md#start) and [the examples](examples)",
        "examples/hello.py": "print('<hello>')",
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    command = [sys.executable, "-m", "mkdocs", "build"]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")


@pytest.mark.slow
def test_the_site_shows_files_outside_docs_and_loads_nothing_from_other_hosts(tmp_path):
    built = build_site(tmp_path, "../NEWS.md#news")
    assert built.returncode == 0, built.stderr
    start, news, examples, hello = (
        (tmp_path / f"site/{name}.html").read_text("utf-8")
        for name in ("index", "files/NEWS", "files/examples", "files/examples/hello.py")
    )
    assert 'href="files/NEWS.html#news"' in start
    assert 'href="../index.html#start"' in news and 'href="examples.html"' in news
    assert 'href="examples/hello.py.html"' in examples and "&lt;hello&gt;" in hello
    assert re.findall(r"<(?:link|script|img)[^>]*//[^>]*>", start) == []


@pytest.mark.slow
@pytest.mark.parametrize("link", ["absent.md", "#absent", "../absent.py", "../absent", "../NEWS.md#absent"])
def test_a_broken_link_or_anchor_fails_the_site(tmp_path, link):
    built = build_site(tmp_path, link)
    assert built.returncode != 0
    assert re.search(r"WARNING.*absent", built.stderr)
