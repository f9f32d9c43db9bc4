"""`clearway tasks`"""

from typing import Annotated, Any

import typer
from rich.text import Text

from clearway.agents.loading import built_in_agents
from clearway.cli.common import AsJson, show, show_json
from clearway.cli.settings import as_words, meaning_of, option_name
from clearway.core.task import Task
from clearway.evaluate.table import plain_table
from clearway.tasks import TASKS, get_task

_MEANING_WIDTH = 64  # characters


def tasks(
    task: Annotated[
        str | None, typer.Argument(help="A task to describe. Leave it out to list them all.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the tasks, or show one task's settings and built-in agents."""
    if as_json:
        show_json(_describe(get_task(task)) if task else [_describe(each) for each in TASKS.values()])
    elif task:
        _show_task(get_task(task))
    else:
        table = plain_table("task", "Gymnasium id", "the job", left=range(3))
        for each in TASKS.values():
            table.add_row(each.name, each.id, each.summary)
        show(table)


def _describe(task: Task[Any]) -> dict[str, Any]:
    return {
        "task": task.name,
        "id": task.id,
        "summary": task.summary,
        "agents": list(built_in_agents(task)),
        "settings": task.defaults.model_dump(mode="json"),
    }


def _show_task(task: Task[Any]) -> None:
    print(f"{task.name} ({task.id}): {task.summary}\nAgents: {', '.join(built_in_agents(task))}\n")
    table = plain_table("setting", "default", "meaning", left=(0, 2))
    table.columns[2].max_width = _MEANING_WIDTH
    for name, value in task.defaults:
        default = "" if value is None else " ".join(as_words(value))
        table.add_row(option_name(name), default, Text(meaning_of(type(task.defaults), name)))
    show(table)
