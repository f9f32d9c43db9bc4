"""`clearway render`"""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from clearway.agents.lineup import Lineup
from clearway.agents.loading import TIMEOUT, AgentOptions
from clearway.cli.common import AgentNames, Effort, HooksFile, TaskName, Timeout, TrustCode, exit_if_rejected
from clearway.cli.settings import parse_settings
from clearway.tasks import get_task


def render(
    context: typer.Context,
    task: TaskName,
    agents: AgentNames = None,
    seed: Annotated[
        int | None,
        typer.Option(help="The seed, which picks the traffic.  [default: 900000, or a recording's own]"),
    ] = None,
    ext: Annotated[
        str,
        typer.Option(
            help="The kind of file: gif or mp4 for a clip, or png for the last frame. "
            "On the sector task, scn writes a scenario that BlueSky can play."
        ),
    ] = "gif",
    fps: Annotated[float, typer.Option(help="The speed of a clip, in steps per second.")] = 5,
    out: Annotated[Path, typer.Option(help="The folder to write the files into.")] = Path("out"),
    side_by_side: Annotated[
        bool, typer.Option("--side-by-side", help="Draw all the agents in one file, next to each other.")
    ] = False,
    until: Annotated[
        int | None, typer.Option(min=0, help="Stop after this step.  [default: the end of the episode]")
    ] = None,
    hooks: HooksFile = None,
    effort: Effort = 1.0,
    trust_code: TrustCode = False,
    timeout: Timeout = TIMEOUT,
) -> None:
    """Draw one episode of each agent, as a clip or a picture.

    With no --agent, it draws rule-based. It prints the path of each file that it writes.
    """
    from clearway.scoring import render as job  # Pillow and the fonts would slow every other command's start

    settings = parse_settings(get_task(task), context.args)
    options = AgentOptions(hooks, effort, trust_code, timeout=timeout)
    with redirect_stdout(sys.stderr):
        lineup = Lineup.of(task, agents or ["rule-based"], 1, seed, settings, options)
        paths = job.render(lineup, out, ext, fps, side_by_side, until)
    print(*paths, sep="\n")
    exit_if_rejected(lineup.rejected)
