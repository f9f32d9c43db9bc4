"""`clearway compare`"""

import shlex
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from clearway.agents.loading import TIMEOUT
from clearway.cli.common import (
    AsJson,
    Effort,
    Seeds,
    TaskName,
    Timeout,
    TrustCode,
    exit_if_rejected,
    show_result,
)
from clearway.cli.settings import parse_settings
from clearway.comparison import compare as job
from clearway.core.errors import InputError
from clearway.core.task import Task
from clearway.tasks import get_task


def compare(
    context: typer.Context,
    task: TaskName,
    methods: Annotated[
        list[str],
        typer.Option(
            "--method",
            help="AGENT or NAME=AGENT, as for score. A folder of seeds, a pattern such as 'dqn/*.zip', or a "
            "NAME given again, makes several runs. {scenario} stands for the scenario's name. Repeatable.",
        ),
    ],
    scenarios: Annotated[
        list[str] | None,
        typer.Option("--scenario", help="A named scenario, or 'NAME=--setting value ...'. Repeatable."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A folder for the tables, the data and the curves.")
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option("--column", help="A column to make a table of. Repeatable.  [default: those that rank]"),
    ] = None,
    seeds: Seeds = None,
    seed0: Annotated[int | None, typer.Option(help="The first seed.  [default: 900000]")] = None,
    sampled: Annotated[bool, typer.Option("--sampled", help="Run folders sample their actions.")] = False,
    robustness: Annotated[
        bool,
        typer.Option(
            "--robustness", help="On street, play with no fault, and with each kind of fault in turn."
        ),
    ] = False,
    hooks: Annotated[
        list[str] | None, typer.Option(help="FILE for all your own agents, or METHOD=FILE. Repeatable.")
    ] = None,
    effort: Effort = 1.0,
    trust_code: TrustCode = False,
    timeout: Timeout = TIMEOUT,
    as_json: AsJson = False,
) -> None:
    """Tables for a paper: methods, each over its training runs, across scenarios."""
    runs: dict[str, list[str]] = {}
    for name, agent in map(_named, methods):
        runs.setdefault(name, []).append(agent)
    settings = _scenarios(get_task(task), scenarios or [], context.args)
    with redirect_stdout(sys.stderr):  # what users' agents print is not a result
        paper = job.compare(
            *(task, runs, settings, seeds, seed0),
            columns=columns or (),
            sampled=sampled,
            robustness=robustness,
            hooks=_hooks(hooks or [], list(runs)),
            out=out,
            effort=effort,
            trust_code=trust_code,
            timeout=timeout,
        )
    show_result(paper, as_json)
    exit_if_rejected(paper.rejected)


def _named(text: str) -> tuple[str, str]:
    """`NAME=VALUE`, or a value that is its own name. A path may have an = in it."""
    name, equals, value = text.partition("=")
    if not equals or Path(text).exists():
        return text, text
    if not name.strip():
        raise InputError(f"{text!r} needs a name before its =")
    return name.strip(), value


def _scenarios(task: Task[Any], given: Sequence[str], common: Sequence[str]) -> dict[str, dict[str, Any]]:
    """A scenario's own options come last, so they replace those that are for all."""
    scenarios = {}
    for text in given:
        name, equals, options = text.partition("=")
        if name.startswith("-") or not name or not (equals or hasattr(task.defaults, "scenario")):
            raise InputError(f"--scenario takes 'NAME=--setting value ...', not {text!r}")
        if name in scenarios:
            raise InputError(f"two scenarios are called {name}")
        try:
            own = shlex.split(options) if equals else ["--scenario", name]
            if own and not own[0].startswith("--"):
                raise InputError(f"its settings start with an option, not with {own[0]!r}")
            scenarios[name] = parse_settings(task, [*common, *own])
        except ValueError as error:
            raise InputError(f"in the scenario {name}, {error}") from None
    return scenarios or {task.name: parse_settings(task, common)}


def _hooks(given: Sequence[str], methods: Sequence[str]) -> dict[str, str]:
    pairs = [_named(each) for each in given]
    for_all = {method: file for name, file in pairs if name == file for method in methods}
    return for_all | {name: file for name, file in pairs if name != file}
