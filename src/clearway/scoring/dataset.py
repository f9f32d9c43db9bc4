"""`clearway dataset`: an agent's play, as a language model's examples or as a Minari dataset."""

import logging
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clearway.agents.lineup import Lineup
from clearway.agents.loading import AgentOptions
from clearway.core.agent import Controller, Preset
from clearway.core.config import Config
from clearway.core.errors import InputError, JobError
from clearway.core.extras import require
from clearway.core.files import check_writable, write_whole
from clearway.core.seeds import HELD_OUT, VALIDATION
from clearway.evaluate.play import batches, play
from clearway.evaluate.trajectories import Trajectory, trajectories
from clearway.llm.dataset import Examples
from clearway.scoring.progress import progress_bar

MAX_EXAMPLES = 1_000_000
MAX_OBSERVATION_BYTES = 2 * 2**30  # of a Minari dataset, which is held in memory until it is whole
_TRAINING_SEEDS = range(VALIDATION.start)
_log = logging.getLogger("clearway")


def teacher_of(
    task: str,
    teacher: str,
    seeds: int | None,
    seed0: int | None,
    settings: Mapping[str, Any],
    options: AgentOptions,
) -> Lineup:
    """A lineup of one. Of a run folder, the teacher is the greedy policy."""
    lineup = Lineup.of(task, [teacher], seeds, seed0, settings, options, _TRAINING_SEEDS)
    lineup.keep_only(next(iter(lineup.agents)))
    if ((lineup.seeds >= HELD_OUT.start) & (lineup.seeds < HELD_OUT.stop)).any():
        raise InputError(
            f"seeds {HELD_OUT.start}..{HELD_OUT.stop - 1} are held out for scoring, and not for datasets"
        )
    return lineup


def write_examples(lineup: Lineup, out: Path) -> int:
    """What the teacher would answer to each of a language model's prompts. Returns their number."""
    config = _as_the_teacher_plays(lineup)
    layout = lineup.task.layout(config)
    if len(lineup.seeds) * layout.horizon * layout.acting.sum() > MAX_EXAMPLES:
        raise InputError(f"that could be over {MAX_EXAMPLES:,} examples; use fewer --seeds or --max-steps")
    examples = Examples(lineup.task, config, lineup.options.llm)
    check_writable(out)

    def teach(name: str, agent: Controller) -> None:
        if agent.overrides.get("control", "agent") != "agent":
            raise JobError(
                f"{name} decides inside the signals, and answers no prompt; use max-pressure or ppo"
            )
        _warn_if_it_knew(name, agent)
        with progress_bar(name, len(lineup.seeds), shown=True) as finished:
            play(lineup.task, config, agent, lineup.seeds, finished, watch=examples)

    lineup.with_each(teach)
    lines = examples.lines
    write_whole(out, "".join(f"{line}\n" for line in lines).encode())
    return len(lines)


def write_minari(lineup: Lineup, dataset_id: str) -> tuple[int, Path]:
    """Returns the number of steps, and the dataset's folder."""
    require("minari", "a Minari dataset")
    from clearway.scoring import minari_files

    task, ((name, teacher),) = lineup.task, lineup.agents.items()
    config = _as_the_teacher_plays(lineup).replace(teacher.overrides)
    layout = task.layout(config)
    size = len(lineup.seeds) * (layout.horizon + 1) * math.prod(layout.observation_space.shape) * 4
    if size > MAX_OBSERVATION_BYTES:
        raise InputError(
            f"that could be {size / 2**30:.1f} GiB of observations, and the limit is "
            f"{MAX_OBSERVATION_BYTES >> 30}; use fewer --seeds or --max-steps"
        )
    minari_files.new_folder(dataset_id)
    _warn_if_it_knew(name, teacher)
    if isinstance(teacher, Preset):
        _log.warning(
            "%s decides inside the signals, so each action is the phase that it had come to by the end of "
            "the step, and the masks allow only the phase that was showing.",
            name,
        )

    def teach(name: str, agent: Controller) -> list[Trajectory]:
        episodes = list[Trajectory]()
        with progress_bar(name, len(lineup.seeds), shown=True) as finished:
            for batch, seeds in batches(task, config, agent, lineup.seeds):
                episodes += trajectories(batch, agent, seeds)
                finished(len(seeds))
        return episodes

    episodes = lineup.with_each(teach)[name]
    folder = minari_files.write_dataset(dataset_id, task, config, name, episodes)
    return sum(len(each.rewards) for each in episodes), folder


def _as_the_teacher_plays(lineup: Lineup) -> Config:
    config: Config = lineup.task.standard(lineup.config)
    ((name, agent),) = lineup.agents.items()
    chosen = config.choosable(agent.overrides)
    if changed := [f"{key}={value}" for key, value in chosen.items() if value != getattr(config, key)]:
        _log.warning(
            "%s plays with %s, and so do its examples. Score a model that learns from them with those too.",
            *(name, ", ".join(changed)),
        )
    return config.replace(chosen)


def _warn_if_it_knew(name: str, agent: Controller) -> None:
    if agent.clairvoyant or agent.access == "batch":
        knew = "knew" if agent.clairvoyant else "was handed the batch, and so could know"
        _log.warning(
            "Warning: %s %s the future. A model cannot learn what such answers depend on.",
            *(name, knew),
        )
