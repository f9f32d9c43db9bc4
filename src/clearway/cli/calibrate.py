"""`clearway calibrate`"""

import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from typing import Annotated, Any

import typer
from rich.text import Text

from clearway.agents.loading import TIMEOUT, AgentOptions
from clearway.cli.common import (
    AgentNames,
    AsJson,
    Effort,
    HooksFile,
    Seeds,
    TaskName,
    Timeout,
    TrustCode,
    exit_if_rejected,
    show,
    show_json,
)
from clearway.cli.settings import parse_settings
from clearway.core.task import Task
from clearway.evaluate.table import plain_table
from clearway.scoring import calibrate as job
from clearway.tasks import get_task


def calibrate(
    context: typer.Context,
    task: TaskName,
    agents: AgentNames = None,
    seeds: Seeds = None,
    seed0: Annotated[
        int | None,
        typer.Option(
            help="The seed of the first episode. Choosing a reward is tuning, so the default is the first "
            "validation seed.  [default: 800000]"
        ),
    ] = None,
    gamma: Annotated[
        float, typer.Option(help="The discount factor for each step. Give the one that you will train with.")
    ] = 0.99,
    hooks: HooksFile = None,
    effort: Effort = 1.0,
    trust_code: TrustCode = False,
    timeout: Timeout = TIMEOUT,
    as_json: AsJson = False,
) -> None:
    """Check what a task's reward pays for, before you train an agent on it.

    It plays some agents, and shows how much of each one's return comes from each term of the reward. It
    warns if a worse agent earns more than a better one, or if ending an episode early would pay.

    A term's weight is a setting of the task, which `clearway tasks TASK` lists. For example:

    \b
      clearway calibrate flight4d --w-clearance 0.5

    To calibrate simulated drivers, see --saturation-flow in `clearway study --help`.
    """
    found = get_task(task)
    settings = parse_settings(found, context.args)
    with redirect_stdout(sys.stderr):
        result = job.calibrate(
            task,
            agents,
            seeds,
            seed0,
            gamma,
            settings,
            AgentOptions(hooks, effort, trust_code, timeout=timeout),
        )
    if as_json:
        show_json(result)
    else:
        _show(found, result)
    exit_if_rejected(result["rejected"])


def _show(task: Task[Any], result: Mapping[str, Any]) -> None:
    seeds = "recorded seeds" if result["seed0"] is None else f"seeds from {result['seed0']}"
    print(f"{task.name}: mean discounted reward (gamma={result['gamma']}) on {result['seeds']} {seeds}")
    table = plain_table("#", "agent", "return", *result["terms"], left=(1,))
    for row in result["rows"]:
        cells = [f"{row['terms'][name]:.2f}\n[dim]{row['shares'][name]:.0%}" for name in result["terms"]]
        table.add_row(str(row["rank"] or ""), Text(row["agent"]), f"{row['return']:.2f}", *cells)
    show(table)
    print("The agents are in the order in which `clearway score` ranks them.")
    print("Under each term is its share of that agent's reward, with signs ignored.")
    print(*[f"Warning: {warning}" for warning in result["warnings"]] or ["No warnings."], sep="\n")
