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
        metavar="TASK", callback=_task_first, help="Its settings are options too: see `clearway tasks TASK`."
    ),
]
AgentNames = Annotated[
    list[str] | None,
    typer.Option(
        "--agent",
        help="A built-in name, llm:NAME, run folder, SB3 zip, ONNX file, recordings, module:name or "
        "file.py:name. Repeatable.",
    ),
]
HooksFile = Annotated[
    Path | None, typer.Option(help="A file with observe, allow, translate or reward hooks.")
]
Seeds = Annotated[
    int | None,
    typer.Option(
        help="The episodes that each agent plays.  [default: 100; street, sector 20; 4 in SUMO or BlueSky]"
    ),
]
Effort = Annotated[float, typer.Option(help="Multiplies the work of planner and optimised.")]
TrustCode = Annotated[bool, typer.Option("--trust-code", help="Run the code that a saved agent carries.")]
Timeout = Annotated[float, typer.Option(help="The seconds that your code may take to load, or for one call.")]
Hint = Annotated[bool, typer.Option(help="Show llm the recommendation of rule-based.")]
Ray = Annotated[str | None, typer.Option(help="Spread the work over Ray: local, or a cluster's address.")]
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
