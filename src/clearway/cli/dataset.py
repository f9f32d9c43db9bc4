"""`clearway dataset`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from clearway.agents.loading import TIMEOUT, AgentOptions
from clearway.cli.common import Effort, HooksFile, Seeds, TaskName, Timeout, TrustCode
from clearway.cli.settings import parse_with_llm
from clearway.core.errors import InputError
from clearway.scoring import dataset as job
from clearway.tasks import get_task


def dataset(
    context: typer.Context,
    task: TaskName,
    out: Annotated[
        Path | None, typer.Option(help="A file for a language model, with a line of JSON for each example.")
    ] = None,
    minari: Annotated[
        str | None, typer.Option(metavar="ID", help="A new Minari dataset's id, such as mine/rules-v0.")
    ] = None,
    agent: Annotated[str, typer.Option(help="The teacher: any agent that score takes.")] = "rule-based",
    seeds: Seeds = None,
    seed0: Annotated[int | None, typer.Option(help="The first seed.  [default: 0]")] = None,
    hooks: HooksFile = None,
    effort: Effort = 1.0,
    trust_code: TrustCode = False,
    timeout: Timeout = TIMEOUT,
) -> None:
    """Write an agent's play as a dataset: for offline learning with --minari, or for fine-tuning with --out.

    The second has what the agent would answer to each of llm's prompts, as chat messages. --brief, --hint
    and --prompt shape the prompts, so give the same ones when you score the model.
    """
    if (out is None) == (minari is None):
        raise InputError("give either --out FILE, for a language model's examples, or --minari ID")
    settings, llm = parse_with_llm(get_task(task), context.args)
    options = AgentOptions(hooks, effort, trust_code, llm, timeout)
    with redirect_stdout(sys.stderr):
        teacher = job.teacher_of(task, agent, seeds, seed0, settings, options)
        if out is not None:
            print(f"{job.write_examples(teacher, out):,} examples are in {out}")
        elif minari is not None:
            count, folder = job.write_minari(teacher, minari)
            print(f"{count:,} steps are in {folder}. Open them with minari.load_dataset({minari!r}).")
