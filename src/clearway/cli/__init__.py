"""The `clearway` command. Each module here parses and prints, and nothing else."""

import gc
import io
import sys
from typing import Annotated

import typer

import clearway
from clearway.cli import (
    audit,
    bench,
    calibrate,
    compare,
    contest,
    counts,
    dataset,
    export,
    fidelity,
    infer,
    project,
    render,
    score,
    serve,
    study,
    tasks,
    train,
)
from clearway.cli.group import Commands
from clearway.cli.settings import TAKES_SETTINGS
from clearway.cli.stopping import StopSignals
from clearway.core.errors import InputError
from clearway.core.files import protecting_inputs

app = typer.Typer(cls=Commands, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command()(tasks.tasks)
app.command(context_settings=TAKES_SETTINGS, epilog=score.EPILOG)(score.score)
app.command(context_settings=TAKES_SETTINGS)(contest.contest)
app.command(context_settings=TAKES_SETTINGS)(compare.compare)
app.command(context_settings=TAKES_SETTINGS)(render.render)
app.command()(serve.serve)
app.command()(infer.infer)
app.command(context_settings=TAKES_SETTINGS)(dataset.dataset)
app.command()(counts.counts)
app.command(context_settings=TAKES_SETTINGS)(project.project)
app.command(context_settings=TAKES_SETTINGS)(audit.audit)
app.command(context_settings=TAKES_SETTINGS, epilog=study.EPILOG)(study.study)
app.command(context_settings=TAKES_SETTINGS, epilog=train.EPILOG)(train.train)
app.command(context_settings=TAKES_SETTINGS)(export.export)
app.command(context_settings=TAKES_SETTINGS)(calibrate.calibrate)
app.command(context_settings=TAKES_SETTINGS)(bench.bench)
app.command(context_settings=TAKES_SETTINGS)(fidelity.fidelity)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Reinforcement-learning tasks for traffic control, and tools to retime real signals.

    Start with `clearway tasks`. For a command's options, run `clearway COMMAND --help`.
    """
    if context.invoked_subcommand is None:
        print(f"clearway {clearway.__version__}" if version else context.get_help())


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Bad input exits 2, with one line on standard error."""
    signals = StopSignals()
    if arguments is None:  # the process is ours
        gc.freeze()  # what it has imported stays: a tenth off compiling
        signals.listen()
        for stream in sys.stdout, sys.stderr:  # on Windows, redirected output lacks most letters otherwise
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with protecting_inputs():
            status = app(arguments, prog_name="clearway", standalone_mode=False)
    except (InputError, OSError, typer.TyperException) as error:  # an OSError is such as a full disk
        message = error.format_message() if isinstance(error, typer.TyperException) else str(error)
        print("clearway:", *message.split(), file=sys.stderr)
        status = 2
    sys.exit(signals.status or status or 0)
