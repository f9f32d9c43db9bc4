"""No command writes over a file that it reads, or over one that is write-protected."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

AGENT = """
import helper
ACTION = int(open("table.csv").read())

class Agent:
    def predict(self, observation, deterministic=True):
        return int(open("late.csv").read()), None
"""
RUN = Path(__file__).parents[1] / "data/released/3cd2592/runs/flight4d"


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    files = {"agent.py": AGENT, "helper.py": "X = 1", "table.csv": "0", "late.csv": "0"}
    for name, text in (files | {"hooks.py": "def observe(state, seen): return seen"}).items():
        Path(name).write_text(text)
    shutil.copytree(RUN, "run")
    cli("score flight4d --seeds 1 --agent noop --record in")


def refused(cli, line, path, cause):
    before = Path(path).read_bytes()
    result = cli(line)
    assert Path(path).read_bytes() == before
    assert (result.status, result.err.count("clearway:")) == (2, 1)
    assert cause in result.err
    return result


@pytest.mark.parametrize(
    ("options", "path"),
    [
        ("--agent agent.py:Agent", "agent.py"),
        ("--agent agent:Agent", "agent.py"),
        ("--agent agent.py:Agent", "helper.py"),
        ("--agent agent.py:Agent", "table.csv"),
        ("--agent agent.py:Agent", "late.csv"),
        ("--agent agent.py:Agent --hooks hooks.py", "hooks.py"),
        ("--agent in", "in/noop/900000.json"),
        ("--agent run", "run/run.json"),
        ("--agent run", "run/checkpoint.safetensors"),
    ],
)
def test_the_csv_does_not_replace_what_an_agent_is_made_of(cli, options, path):
    for _ in range(2):  # the second time, Python reads its cached bytecode and not the source
        refused(cli, f"score flight4d --seeds 1 {options} --csv {path}", path, "is an input")


@pytest.mark.skipif(os.name == "nt", reason="on Windows, a symbolic link needs a privilege")
@pytest.mark.parametrize("name", ["a.csv", "in/../a.csv", "symbolic.csv", "hard.csv"])
@pytest.mark.parametrize("line", ["study --counts a.csv --out", "score street --counts a.csv --csv"])
def test_street_counts_are_not_replaced_under_any_name(cli, examples, line, name):
    shutil.copy(examples / "main-and-first.csv", "a.csv")
    Path("symbolic.csv").symlink_to("a.csv")
    Path("hard.csv").hardlink_to("a.csv")
    assert refused(cli, f"{line} {name}", "a.csv", "is an input").out == ""


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("dataset fair_easy --seeds 1 --prompt table.csv --out", "table.csv"),
        ("contest street class --counts a.csv --csv", "a.csv"),
        ("contest flight4d class --csv", "class/ann/table.csv"),
        ("contest flight4d class/ann --out", "class/ann/agent.py"),
    ],
)
def test_other_commands_do_not_replace_their_inputs(cli, examples, line, path):
    shutil.copy(examples / "main-and-first.csv", "a.csv")
    Path("class/ann").mkdir(parents=True)
    for name in "agent.py", "table.csv":
        shutil.copy(name, "class/ann")
    assert refused(cli, f"{line} {path}", path, "is an input").out == ""


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("score flight4d --seeds 1 --csv table.csv", "table.csv"),
        ("study --grid 1x1 --out table.csv", "table.csv"),
        ("render flight4d --ext png --out .", "flight4d-seed900000-rule-based.png"),
        ("train flight4d --steps 200000 --resume run", "run/checkpoint.safetensors"),
    ],
    ids=["score", "street study", "render", "train"],
)
def test_a_write_protected_file_is_left_alone(cli, line, path):
    Path(path).touch()
    Path(path).chmod(0o444)
    assert refused(cli, line, path, "write-protected").out == ""


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_an_earlier_result_is_replaced_and_keeps_its_permissions(cli):
    Path("table.csv").chmod(0o600)
    before = Path("table.csv").stat().st_mode
    assert cli("score flight4d --seeds 1 --csv table.csv").status == 0
    assert Path("table.csv").read_text("utf-8-sig").startswith("agent,seed")
    assert Path("table.csv").stat().st_mode == before


def test_a_full_disk_is_one_line_and_loses_neither_the_board_nor_the_old_file(cli, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    line = "score flight4d --seeds 1 --json --agent noop --agent random"
    result = refused(cli, f"{line} --csv table.csv", "table.csv", "'table.csv': No space left")
    assert len(json.loads(result.out)["rows"]) == 2
    assert not list(Path().glob(".*.part"))
    assert "failed" not in refused(cli, f"{line} --record new", "table.csv", "No space left").err
