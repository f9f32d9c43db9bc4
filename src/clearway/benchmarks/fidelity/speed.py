"""How long a run takes in our engine and in our SUMO engine, beside plain `sumo`."""

import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from clearway.core.agent import Preset
from clearway.core.batch import Batch
from clearway.core.seeds import HELD_OUT
from clearway.evaluate.play import play
from clearway.roads.sumo.net_file import export_network
from clearway.roads.sumo.route_file import export_trips
from clearway.roads.sumo.simulation import EXPORTED_RUN
from clearway.roads.sumo.tools import output_folder, outputs_into, run_tool
from clearway.roads.timing.plans import retimable
from clearway.street.config import StreetConfig
from clearway.street.model import model_of
from clearway.street.optimiser.trials import Trial, costs, trial_settings
from clearway.street.state import unpack
from clearway.street.task import STREET

_QUIET = "--no-step-log", "--no-warnings"
_ROUNDS = 3


def speed(config: StreetConfig) -> dict[str, float]:
    """The seconds of a whole run, and their ratios to those of plain `sumo` with its loading.

    `plan` is the source's own timing as the optimiser tries it, and `model` is `fixed-time` in steps with
    observations. Both are batches on one thread. `sumo_engine` is `fixed-time` in SUMO, as a board plays it.
    They take turns, and each figure is the median round.
    """
    config = config.replace({"control": "fixed-time", "engine": "model", "sumo_output": None})
    model, batch = model_of(config), Batch(STREET, config, STREET.layout(config).usual_batch)
    seeds, seconds = HELD_OUT.start + np.arange(batch.size), model.seconds
    plan = tuple(retimable(design, config).own for design in model.designs)
    trials = [Trial(plan, seed, seconds) for seed in seeds.tolist()]
    in_sumo = config.replace({"engine": "sumo", "randomise": False})

    def in_steps() -> None:
        batch.reset(seeds=seeds)
        while batch.running.any():
            batch.step(batch.actions)

    batch.reset(seeds=seeds)
    with tempfile.TemporaryDirectory() as name:
        arguments, folder = _plain_run(batch, config, seconds, Path(name))

        def plain_sumo() -> None:
            with output_folder(folder) as outputs:
                run_tool("sumo", *arguments, outputs_into(outputs), *_QUIET, folder=folder)

        rounds = [
            (
                _seconds(lambda: costs(STREET, trial_settings(config, plan), trials, threads=1)) / batch.size,
                _seconds(in_steps) / batch.size,
                _seconds(plain_sumo),
                _seconds(lambda: play(STREET, in_sumo, Preset({"control": "fixed-time"}), seeds[:1])),
            )
            for _ in range(_ROUNDS)
        ]
    tried, stepped, plain, driven = np.transpose(rounds)
    figures = {
        "plan": tried,
        "plan_ratio": plain / tried,
        "model": stepped,
        "sumo": plain,
        "ratio": plain / stepped,
        "sumo_engine": driven,
        "sumo_engine_ratio": driven / plain,
    }
    return {name: float(np.median(values)) for name, values in figures.items()}


def _plain_run(batch: Batch, config: StreetConfig, seconds: int, scratch: Path) -> tuple[Sequence[str], Path]:
    """SUMO's arguments and folder. A source of ours is exported, with its plan and one day's trips."""
    model = model_of(config)
    if scenario := model.network.sumo:
        end = [f"--end={scenario.begin + seconds}"] if config.max_steps else []
        return [*scenario.arguments, *end], scenario.folder
    export_network(model.network, [design.program() for design in model.designs], scratch / "net.xml")
    export_trips(model.roads, model.network, unpack(batch.world, 0).traffic, scratch / "routes.xml")
    return [*EXPORTED_RUN, f"--end={seconds}"], scratch


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
