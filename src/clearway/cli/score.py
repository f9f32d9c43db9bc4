"""`clearway score`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from clearway.agents.lineup import Lineup
from clearway.agents.loading import TIMEOUT, AgentOptions
from clearway.cli.common import (
    AgentNames,
    AsJson,
    Effort,
    FirstSeed,
    HooksFile,
    Ray,
    Seeds,
    TaskName,
    Timeout,
    TrustCode,
    exit_if_rejected,
    show_result,
)
from clearway.cli.settings import help_for, parse_with_llm
from clearway.core.files import check_writable
from clearway.core.spreadsheets import write_csv
from clearway.llm.options import LanguageModel
from clearway.scoring.progress import search_with
from clearway.scoring.score import rank
from clearway.tasks import get_task

EPILOG = help_for(LanguageModel, "Options for language models")


def score(
    context: typer.Context,
    task: TaskName,
    agents: AgentNames = None,
    seeds: Seeds = None,
    seed0: FirstSeed = None,
    hooks: HooksFile = None,
    regret: Annotated[
        bool,
        typer.Option("--regret", help="Also play the planner, and show how far behind it each agent is."),
    ] = False,
    effort: Effort = 1.0,
    record: Annotated[
        Path | None, typer.Option(help="Save each episode in this folder, so that it can be replayed.")
    ] = None,
    trust_code: TrustCode = False,
    timeout: Timeout = TIMEOUT,
    ray: Ray = None,
    as_json: AsJson = False,
    csv: Annotated[
        Path | None, typer.Option(help="Also write a CSV file with a line for each agent and episode.")
    ] = None,
) -> None:
    """Play agents on the same episodes, and print a table that ranks them.

    With no --agent, it plays the task's built-in rules. A trained agent plays under the settings that you
    give here, so repeat those that it was trained with. For example:

    \b
      clearway score street --scenario arterial --agent actuated --agent ppo
    """
    settings, llm = parse_with_llm(get_task(task), context.args)
    options = AgentOptions(hooks, effort, trust_code, llm, timeout, search_with(ray))
    with redirect_stdout(sys.stderr):  # what users' agents print is not a result
        lineup = Lineup.of(task, agents, seeds, seed0, settings, options)
        if csv:
            check_writable(csv)
        board = rank(lineup, record, regret=regret, ray=ray)
    show_result(board, as_json)
    if csv:  # last, so that a full disk does not lose the board
        write_csv(csv, board.to_csv())
    exit_if_rejected(board.rejected)
