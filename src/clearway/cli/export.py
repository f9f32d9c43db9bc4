"""`clearway export`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from clearway.agents.loading import AgentOptions
from clearway.agents.single import SingleAgent, on_top_of, saved_with
from clearway.cli.common import TrustCode
from clearway.cli.settings import parse_options, parse_settings
from clearway.core.errors import InputError
from clearway.core.extras import require
from clearway.tasks import get_task, is_task


def export(
    context: typer.Context,
    source: Annotated[
        str,
        typer.Argument(
            metavar="RUN|TASK",
            help="A run's folder, to export it for the settings that it was trained with. Or a task, "
            "to export --agent for that task's default settings. Either way, you can give other settings as "
            "options: see `clearway tasks TASK`.",
        ),
    ],
    out: Annotated[Path, typer.Option(help="The file to write. Its name must end in .onnx.")],
    agent: Annotated[
        str | None,
        typer.Option(
            help="If you named a task, the training run's folder to export.  "
            "[default: ppo, the trained agent that comes with Clearway]"
        ),
    ] = None,
    trust_code: TrustCode = False,
) -> None:
    """Write a trained agent as an ONNX file, which plays without Clearway or PyTorch.

    The file takes the task's observation, and gives the agent's most likely action. For example:

    \b
      clearway export runs/first --out first.onnx
    """
    if out.suffix != ".onnx":
        raise InputError(f"--out must end in .onnx, not {str(out)!r}")
    require("export", "exporting")
    from clearway.agents import export as job

    stored: dict[str, Any] = {}
    if agent or is_task(source):
        task, agent = get_task(source), agent or "ppo"
        given = parse_settings(task, context.args)
    else:
        (task, stored), agent = saved_with(Path(source)), source
        own = task.configure(stored)
        with on_top_of(source):
            given = parse_options(context.args, own)[0]
    job.export(SingleAgent.of(task, agent, given, stored, AgentOptions(trust_code=trust_code)), out)
    print(out)
