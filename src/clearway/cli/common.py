"""What the commands share: a task's settings as options, and printing."""

import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from clearway.core.config import Config
from clearway.core.errors import InputError, unknown
from clearway.core.task import Task
from clearway.llm.options import LanguageModel

TAKES_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}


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
        help="A built-in name, llm:NAME, run folder, SB3 zip, recordings, module:name or file.py:name. "
        "Repeatable.",
    ),
]
HooksFile = Annotated[
    Path | None, typer.Option(help="A file with observe, allow, translate or reward hooks.")
]
Seeds = Annotated[
    int | None,
    typer.Option(help="How many episodes each agent plays.  [default: 100; street 20, or 4 in SUMO]"),
]
Effort = Annotated[float, typer.Option(help="Multiplies the work of planner and optimised.")]
TrustCode = Annotated[bool, typer.Option("--trust-code", help="Run the code that a saved agent carries.")]
Timeout = Annotated[float, typer.Option(help="The seconds that your code may take to load, or for one call.")]
Hint = Annotated[bool, typer.Option(help="Show llm the recommendation of rule-based.")]
Ray = Annotated[str | None, typer.Option(help="Spread the work over Ray: local, or a cluster's address.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]


def option_name(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def parse_settings(task: Task[Any], words: Sequence[str]) -> dict[str, Any]:
    """`--n-flights 2 --n-range 2 2` as checked keyword arguments."""
    return parse_options(words, task.defaults)[0]


def parse_with_llm(task: Task[Any], words: Sequence[str]) -> tuple[dict[str, Any], LanguageModel]:
    """The task's settings, and the options for language models."""
    settings, llm = parse_options(words, task.defaults, LanguageModel())
    return settings, LanguageModel(**llm)


def help_for(options: type[Config], heading: str, but: str = "") -> str:
    """For the end of a command's help, a list of the options that `parse_options` takes."""
    fields = {name: field for name, field in options.model_fields.items() if name != but}
    lines = [f"  {option_name(name):<20}{field.description}" for name, field in fields.items()]
    return "\n".join([f"\b\n{heading}:", *lines])


def parse_options(words: Sequence[str], *groups: Config) -> list[dict[str, Any]]:
    """For each group of defaults, the checked values of those that `words` gives."""
    known = {option_name(name): name for defaults in groups for name, _ in defaults}
    given: dict[str, list[str]] = {}
    values = None
    for word in words:
        option, equals, value = word.partition("=")
        if (positive := option.replace("--no-", "--")) != option and positive in known:
            values = given[known[positive]] = ["false"]
        elif option in known:
            values = given[known[option]] = [value] if equals else []
        elif word.startswith("--"):
            raise unknown("option", option, ["those in --help", *known])
        elif values is None:
            raise InputError(f"unexpected argument {word!r}; see --help")
        else:
            values.append(word)
    parsed = []
    for defaults in groups:
        own = {name: _value(name, default, given[name]) for name, default in defaults if name in given}
        parsed.append({name: value for name, value in defaults.replace(own) if name in own})
    return parsed


def _value(name: str, default: Any, words: list[str]) -> Any:
    if isinstance(default, bool) and not words:
        return True
    if default == () and words:  # any number of values
        return words
    count = max(len(default), 1) if isinstance(default, tuple) else 1
    if len(words) != count:
        raise InputError(f"{option_name(name)} takes {count} value{'s' * (count > 1)}, not {len(words)}")
    return words if isinstance(default, tuple) else words[0]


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


def show_json(result: object) -> None:
    print(json.dumps(result, indent=2, allow_nan=False))
