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
    FirstSeed,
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
            metavar="[NAME=]AGENT",
            help="A row of the table. Repeat the option for several. AGENT is anything that `clearway score` "
            "takes. To give a method several training runs, name a folder that holds seed-N runs, quote a "
            "pattern such as 'dqn/*.zip', or use the same NAME again. In a path, {scenario} is replaced by "
            "each scenario's name.",
        ),
    ],
    scenarios: Annotated[
        list[str] | None,
        typer.Option(
            "--scenario",
            metavar="NAME[=OPTIONS]",
            help="A column of the table. Repeat the option for several. Give one of the task's scenarios, "
            "such as town, or a name with settings, such as 'heavy=--demand 400'.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="Also write the tables, the data and the learning curves into this folder."),
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option(
            "--column",
            metavar="NAME",
            help="A measure to make a table of, such as travel_time. Repeat the option for several.  "
            "[default: those that `clearway score` ranks by]",
        ),
    ] = None,
    seeds: Seeds = None,
    seed0: FirstSeed = None,
    sampled: Annotated[
        bool,
        typer.Option(
            "--sampled", help="Have training runs sample each action, and not take the most likely one."
        ),
    ] = False,
    robustness: Annotated[
        bool,
        typer.Option(
            "--robustness",
            help="On street, play each scenario with no faults, and then with detector noise, with failed "
            "detectors and with blocked lanes.",
        ),
    ] = False,
    hooks: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]FILE",
            help="A Python file of hooks that changes the observation, mask or actions of your own agents. "
            "With NAME=, it is for that method only. Repeat the option for several.",
        ),
    ] = None,
    effort: Effort = 1.0,
    trust_code: TrustCode = False,
    timeout: Timeout = TIMEOUT,
    as_json: AsJson = False,
) -> None:
    """Make a paper's tables, with a row for each method and a column for each scenario.

    A method can have several training runs. The table then gives their mean and spread, and its tests allow
    for both the runs and the episodes. For example:

    \b
      clearway compare street --scenario arterial --scenario town \\
        --method "Mine=runs/{scenario}" --method actuated --out paper
    """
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
