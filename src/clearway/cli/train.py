"""`clearway train`"""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.live import Live
from rich.text import Text

from clearway.agents.single import without_protocols_settings
from clearway.cli.common import HooksFile, Ray, TaskName, TrustCode
from clearway.cli.settings import as_options, help_for, parse_options
from clearway.core.errors import InputError
from clearway.core.extras import require
from clearway.tasks import get_task
from clearway.train.options import TrainOptions

if TYPE_CHECKING:
    from clearway.train.trainer import Trainer

EPILOG = help_for(
    TrainOptions, "Training options (their defaults depend on the task: see a run's run.json)", but="seed"
)


def train(
    context: typer.Context,
    task: TaskName,
    out: Annotated[
        Path | None, typer.Option(help="A new folder in which to save the run.  [default: runs/TASK-N]")
    ] = None,
    resume: Annotated[
        Path | None, typer.Option(help="Continue the run in this folder, from its last checkpoint.")
    ] = None,
    hooks: HooksFile = None,
    seeds: Annotated[
        list[int] | None,
        typer.Option(
            "--seed",
            metavar="N",
            help="The training seed. Repeat the option to train a run for each seed, in OUT/seed-N.  "
            "[default: 0]",
        ),
    ] = None,
    ray: Ray = None,
    trust_code: TrustCode = False,
    device: Annotated[
        str,
        typer.Option(
            help="Where the neural network runs: cpu, cuda, or auto, which takes a CUDA GPU if there is one."
        ),
    ] = "auto",
) -> None:
    """Train an agent with PPO, and save it in a run folder.

    Ctrl-C saves the run, and --resume continues it. To turn a yes-or-no option off, put no- before its name,
    as in --no-curriculum. For example:

    \b
      clearway train street --scenario arterial --minutes 5 --out runs/first
    """
    found = get_task(task)
    settings, options = parse_options(context.args, found.defaults, TrainOptions())
    if resume and (hooks or seeds or ray or (out and out != resume)):
        raise InputError(
            "a resumed run keeps its folder, seed and hooks, and trains on this computer; "
            "leave out --out, --seed, --hooks and --ray"
        )
    require("train", "training")
    from clearway.train import launch as job

    if resume:
        _run(job.resume(found, resume, settings, options, trust_code, device), resume)
        return
    plans = job.plan_runs(found, options, seeds or [], out)
    if not ray:
        for own, folder in plans:
            _run(*job.start(found, settings, own, folder, hooks, device))
        return
    require("ray", "--ray")
    from clearway.cluster.training import train_remotely

    runs = [(own, job.start(found, settings, own, folder, hooks, "cpu")[1]) for own, folder in plans]
    for folder in train_remotely(ray, found, settings, runs, hooks, device):
        print(folder, flush=True)


def _run(trainer: "Trainer", folder: Path) -> None:
    from clearway.train import launch as job

    found = trainer.task
    console = Console(stderr=True, highlight=False)
    console.print(Text(f"Training {found.name} on {trainer.ppo.device} into {folder}"))
    with Live(console=console, transient=True) as live:

        def report(trainer: "Trainer") -> None:
            history = trainer.standing.history
            if history and history[-1]["steps"] == trainer.standing.steps:
                console.print(_progress_line(trainer), soft_wrap=True)
            elif console.is_terminal:
                live.update(_progress_line(trainer))

        finished = job.run(trainer, folder, report)
    if finished:
        purpose, words = "score", ["score", found.name, *_scoring_options(trainer), "--agent", str(folder)]
    else:
        purpose, words = "continue", ["train", found.name, "--resume", str(folder)]
    trust = " --trust-code" if trainer.own else ""
    print(f"Saved. To {purpose} it: clearway {shlex.join(words)}{trust}", file=sys.stderr)
    print(folder)
    if not finished:
        raise typer.Exit(130)


def _scoring_options(trainer: "Trainer") -> list[str]:
    """The settings that `score` must be given again, to play what the run was trained on."""
    task, config = trainer.task, trainer.task.standard(trainer.config)
    changed = {
        name: value
        for name, value in config
        if value != getattr(task.defaults, name) and name not in config.chosen_by_agents
    }
    return as_options(without_protocols_settings(changed))


def _progress_line(trainer: "Trainer") -> Text:
    standing = trainer.standing
    line = f"{trainer.progress:4.0%} {standing.seconds:4.0f} s {standing.steps / 1e6:6.2f}M steps"
    line += f" at {standing.steps / standing.seconds:,.0f}/s"
    if standing.history:
        board = {
            name: value for name, value in standing.history[-1].items() if name not in ("steps", "seconds")
        }
        line += " | validation:" + "".join(f" {name} {value:.4g}" for name, value in board.items())
    return Text(line)
