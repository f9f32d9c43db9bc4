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
        Path | None,
        typer.Option(help="Write examples for a language model to this file, one JSON object to a line."),
    ] = None,
    minari: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Write a new Minari dataset with this id, such as mine/rules-v0."),
    ] = None,
    agent: Annotated[
        str, typer.Option(help="The agent whose play is saved. It can be any that clearway score takes.")
    ] = "rule-based",
    seeds: Seeds = None,
    seed0: Annotated[
        int | None, typer.Option(help="The seed of the first episode. The others follow it.  [default: 0]")
    ] = None,
    hooks: HooksFile = None,
    effort: Effort = 1.0,
    trust_code: TrustCode = False,
    timeout: Timeout = TIMEOUT,
) -> None:
    """Save an agent's play as a dataset to learn from.

    With --minari, it saves observations, actions and rewards, for offline reinforcement learning.

    With --out, it saves chat examples for fine-tuning a language model. Each has the prompt that the llm
    agent would get, and this agent's action as the answer. You can shape the prompts with --brief (a short
    prompt), --hint (add what rule-based recommends) and --prompt FILE (your own instructions). Give the same
    options when you score the tuned model.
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
