"""What the commands share: their common options, and printing."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from clearway.core.errors import InputError


def _task_first(name: str) -> str:
    if name.startswith("--"):
        raise InputError(f"the task comes before its settings, as in `clearway score TASK {name} ...`")
    return name


TaskName = Annotated[
    str,
    typer.Argument(
        metavar="TASK",
        callback=_task_first,
        help="A task, such as street. `clearway tasks` lists them. The task's settings can be given as "
        "options too, and `clearway tasks TASK` lists those.",
    ),
]
AgentNames = Annotated[
    list[str] | None,
    typer.Option(
        "--agent",
        metavar="AGENT",
        help="An agent to play. Repeat the option for several. It can be a built-in agent (see `clearway "
        "tasks TASK`), a training run's folder, a Stable-Baselines3 zip, an ONNX file, a folder of "
        "recordings, a language model as llm:NAME, or your own code as file.py:name or module:name.",
    ),
]
HooksFile = Annotated[
    Path | None,
    typer.Option(
        help="A Python file that changes the task for your own agents. It can define the functions observe "
        "(the observation), allow (the action mask), translate (the actions) and reward."
    ),
]
Seeds = Annotated[
    int | None,
    typer.Option(
        help="How many episodes each agent plays, each on its own seed.  "
        "[default: 100; 20 on street and sector; 4 in SUMO or BlueSky]"
    ),
]
FirstSeed = Annotated[
    int | None,
    typer.Option(
        help="The seed of the first episode. Seeds from 900000 are held out for final results. While you "
        "tune an agent, use the validation seeds, which start at 800000.  [default: 900000]"
    ),
]
Effort = Annotated[
    float,
    typer.Option(help="How hard the agents that search, such as planner, should try. 2 is twice the work."),
]
TrustCode = Annotated[
    bool,
    typer.Option(
        "--trust-code",
        help="Run the Python code that is stored with a saved agent, such as a training run's hooks. "
        "Give this only if you trust its author.",
    ),
]
Timeout = Annotated[
    float,
    typer.Option(help="The seconds that your own agent or hooks may take to load, or to answer one call."),
]
Hint = Annotated[
    bool, typer.Option(help="Tell the language model which action the rule-based agent would take.")
]
Ray = Annotated[
    str | None,
    typer.Option(help="Run the work in parallel with Ray. Give `local`, or the address of a cluster."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]


def show(result: object) -> None:
    """Print a table at its natural width, so that no figure is ever cut short."""
    console = Console(highlight=False)
    natural = console.measure(result, options=console.options.update_width(10_000)).maximum  # type: ignore[arg-type]
    console.width = max(console.width, natural)
    console.print(result)


def exit_if_rejected(rejected: Sequence[Mapping[str, str]]) -> None:
    """After the others' results: a line for each agent that failed, and exit status 1."""
    for each in rejected:
        print(f"clearway: {each['agent']} failed: {each['reason']}", file=sys.stderr)
    if rejected:
        raise typer.Exit(1)


def show_result(result: Any, as_json: bool) -> None:
    """A board or a comparison."""
    show_json(result.to_dict()) if as_json else show(result)


def show_json(result: object) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))
