"""`clearway train`: start or resume a run, and report on it as it goes. Needs PyTorch."""

import itertools
import logging
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from torch.utils.tensorboard import SummaryWriter

from clearway.core.errors import InputError, unknown
from clearway.core.files import check_writable, write_whole
from clearway.core.hooks import Hooks
from clearway.core.policy import PlainPolicy, Recipe, recipe_of
from clearway.core.task import Task
from clearway.train.agent import added_features, own_hooks
from clearway.train.checkpoint import CHECKPOINT, RUN, Run, create_run, read_run, save_run
from clearway.train.curve import learning_curve
from clearway.train.devices import find_device
from clearway.train.options import SHIPPED, TrainOptions
from clearway.train.trainer import Trainer

_log = logging.getLogger("clearway")
_CURVE = "learning_curve.png"
_LIMITS = {"steps", "minutes"}
_FREE_ON_RESUME = {*_LIMITS, "checkpoint_every", "threads"}


def plan_runs(
    task: Task[Any], options: Mapping[str, Any], seeds: Sequence[int], out: Path | None
) -> list[tuple[dict[str, Any], Path]]:
    """The options and the new folder of each seed's run."""
    if out is None:
        out = next(path for k in itertools.count(1) if not (path := Path(f"runs/{task.name}-{k}")).exists())
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{str(out)!r} is in use; name a new folder, or continue its run with --resume")
    elif out.resolve() == Path.cwd():
        raise InputError("a run makes its own folder, so it cannot use the current one; name a new folder")
    checked = list(dict.fromkeys(TrainOptions(seed=seed).seed for seed in seeds or [0]))
    return [
        ({**options, "seed": seed}, out / f"seed-{seed}" if len(checked) > 1 else out) for seed in checked
    ]


def start(
    task: Task[Any],
    settings: Mapping[str, Any],
    options: Mapping[str, Any],
    out: Path,
    hooks: Path | None,
    device: str,
) -> tuple[Trainer, Path]:
    if taken := settings.keys() & set(task.configure(settings).set_by_controllers):
        raise InputError(
            f"the setting {min(taken)} makes the signals ignore the agent; leave it out to train one"
        )
    own = Hooks.of(hooks)
    options = {**options, "network": _network_for(task, settings, options.get("network", "task"), own)}
    versions = _recipes_up_to_the_best(task, settings, options, own)
    recipe = recipe_of(task).others.get(options["network"], versions[-1])
    retuned = recipe.retuned(settings)
    config = task.configure({**recipe.chosen, **retuned.get("chosen", {}), **settings})
    tuned = {**recipe.options, **retuned.get("options", {})}
    if config != task.standard(config):
        tuned["reward"] = "standard"
    checked = _changed(tuned, options)
    run = Run(
        format=1,
        task=task.name,
        id=task.id,
        revision=task.revision,
        settings=config.to_store(),
        options=checked,
        hooks=hooks is not None,
        added_features=added_features(task, config, own) if checked["network"] == "task" else 0,
        recipe_version=len(versions),
    )
    trainer = Trainer(task, run, own, find_device(device))
    if trainer.options.start_from:
        trainer.start_from(_run_to_start_from(task, run, trainer.options.start_from))
    if run.added_features:
        _log.warning("The task's own network gets %d more features for each aircraft.", run.added_features)
    elif checked["network"] == "task" and isinstance(trainer.agent.policy, PlainPolicy):
        _log.warning(
            "These hooks change the observation or the actions, so this run has a plain neural network. "
            "For a fair baseline, train another run with --network plain and no hooks."
        )
    create_run(out.resolve(), run, trainer.own, trainer.checkpoint())
    return trainer, out


def _network_for(task: Task[Any], settings: Mapping[str, Any], asked: str, own: Hooks | None) -> str:
    """The one that was asked for, unless the task's own could not use what the user's settings add."""
    latest = recipe_of(task)
    if asked == "plain":
        return asked
    if asked != "task" and asked not in latest.others:
        raise unknown(f"network for {task.name}", asked, ["task", "plain", *latest.others])
    recipe = latest.others.get(asked, latest)
    unread = [name for name in recipe.unread if settings.get(name)]
    if asked == "task" and unread:
        _log.warning(
            "The task's own neural network cannot use the setting %s, so this run has a plain one.", unread[0]
        )
        return "plain"
    if asked != "task":
        clashes = [name for name, value in recipe.chosen.items() if settings.get(name, value) != value]
        hooks = [f"the hook {name}" for name in ("observe", "translate") if own and own.defines(name)]
        for cause in (*unread, *clashes, *hooks):
            raise InputError(f"{asked} has an observation and actions of its own; leave out {cause}")
    return asked


def _recipes_up_to_the_best(
    task: Task[Any], settings: Mapping[str, Any], options: Mapping[str, Any], own: Hooks | None
) -> tuple[Recipe, ...]:
    """A plain network, and hooks other than a reward, meet the task as the user has set it."""
    latest = recipe_of(task)
    keeps_settings = options.get("network") == "plain" or (own and own.without_reward())
    if latest.chosen and (keeps_settings or not latest.suits(settings)):
        return latest.earlier
    return latest.versions


def _run_to_start_from(task: Task[Any], new: Run, name: str) -> Path:
    folder = SHIPPED / task.name if name == "ppo" else Path(name)
    if read_run(task, folder).recipe(task) is not new.recipe(task):
        raise InputError(
            f"{name} has another kind of network than this run would get, so its weights do not fit; "
            "give the same --network, --decision-interval and --hooks as it was trained with"
        )
    return folder


def resume(
    task: Task[Any],
    folder: Path,
    settings: Mapping[str, Any],
    options: Mapping[str, Any],
    trust_code: bool,
    device: str,
) -> Trainer:
    """A new limit counts from the start of the run. `settings` can say where its files have moved to."""
    stored = read_run(task, folder)
    config = task.configure(task.current_settings(stored, stored.settings))
    free = _FREE_ON_RESUME | config.absolute_paths().keys()
    if fixed := (options.keys() | settings.keys()) - free:
        raise InputError(
            f"a resumed run keeps its {min(fixed)}, which it reads from its {RUN}, so leave that option out; "
            f"only {', '.join(sorted(free))} can change"
        )
    changes = {"settings": config.replace(settings).to_store(), "options": _changed(stored.options, options)}
    run = stored.model_copy(update={"id": task.id, "revision": task.revision, **changes})
    for name in RUN, CHECKPOINT, _CURVE:
        check_writable(folder / name, update=True)
    with _alone_in(folder):
        trainer = Trainer(task, run, own_hooks(folder, run, trust_code), find_device(device))
        trainer.load(folder)
        if trainer.progress == 1:
            raise InputError(
                f"the run has finished, after {trainer.standing.steps:,} steps; to train it further, "
                "give more --steps or --minutes, counted from the start of the run"
            )
        save_run(folder, run)
    if task.is_earlier(stored):
        trained_on = task.rules_of(stored)
        _log.warning(
            "%s was trained on %s, and goes on under the rules of %s.", folder, trained_on, task.rules
        )
    return trainer


def run(trainer: Trainer, folder: Path, report: Callable[[Trainer], None]) -> bool:
    """Train to the end, or until Ctrl-C. Returns whether it got to the end."""
    standing = trainer.standing
    logs = SummaryWriter(str(folder / "tensorboard"), purge_step=standing.steps + 1)
    with _alone_in(folder), logs, _interruptions() as interrupted:
        for figures in trainer.train(folder):
            for name, value in figures.items():
                logs.add_scalar(name if "/" in name else f"train/{name}", value, standing.steps)
            report(trainer)
            if interrupted.is_set():
                trainer.save(folder)
                break
        if standing.history:
            curve = learning_curve(trainer.task, trainer.config, standing.history)
            write_whole(folder / _CURVE, curve, update=True)
    return trainer.progress == 1


def _changed(options: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A new limit replaces both of the old ones."""
    lifted = dict.fromkeys(_LIMITS) if _LIMITS & changes.keys() else {}
    return TrainOptions(**{**options, **lifted, **changes}).model_dump(mode="json")


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    try:
        with FileLock(folder / ".lock", blocking=False):
            yield
    except Timeout:
        raise InputError(f"another process is training in {str(folder)!r}") from None


@contextmanager
def _interruptions() -> Iterator[threading.Event]:
    """Turns Ctrl-C into a flag, so that the update in hand is finished and saved."""
    flag = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield flag
        return
    previous = signal.signal(signal.SIGINT, lambda *_: flag.set())
    try:
        yield flag
    finally:
        signal.signal(signal.SIGINT, previous)
