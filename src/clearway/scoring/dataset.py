"""`clearway dataset`: what an agent would answer to each of a language model's prompts."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from clearway.agents.lineup import Lineup
from clearway.agents.loading import AgentOptions
from clearway.core.agent import Controller
from clearway.core.config import Config
from clearway.core.errors import InputError, JobError
from clearway.core.files import check_writable, write_whole
from clearway.core.seeds import HELD_OUT, VALIDATION
from clearway.evaluate.play import play
from clearway.llm.dataset import Examples
from clearway.scoring.progress import progress_bar

MAX_EXAMPLES = 1_000_000
_TRAINING_SEEDS = range(VALIDATION.start)


def dataset(
    task: str,
    teacher: str,
    seeds: int | None,
    seed0: int | None,
    settings: Mapping[str, Any],
    options: AgentOptions,
    out: Path,
) -> int:
    """Returns the number of examples. Of a run folder, the teacher is the greedy policy."""
    lineup = Lineup.of(task, [teacher], seeds, seed0, settings, options, _TRAINING_SEEDS)
    lineup.keep_only(next(iter(lineup.agents)))
    config = _as_the_teacher_plays(lineup)
    layout = lineup.task.layout(config)
    if ((lineup.seeds >= HELD_OUT.start) & (lineup.seeds < HELD_OUT.stop)).any():
        raise InputError(
            f"seeds {HELD_OUT.start}..{HELD_OUT.stop - 1} are held out for scoring, and not for datasets"
        )
    if len(lineup.seeds) * layout.horizon * layout.acting.sum() > MAX_EXAMPLES:
        raise InputError(f"that could be over {MAX_EXAMPLES:,} examples; use fewer --seeds or --max-steps")
    examples = Examples(lineup.task, config, options.llm)
    check_writable(out)

    def teach(name: str, agent: Controller) -> None:
        _check_teacher(name, agent)
        with progress_bar(name, len(lineup.seeds), shown=True) as finished:
            play(lineup.task, config, agent, lineup.seeds, finished, watch=examples)

    lineup.with_each(teach)
    lines = examples.lines
    write_whole(out, "".join(f"{line}\n" for line in lines).encode())
    return len(lines)


def _as_the_teacher_plays(lineup: Lineup) -> Config:
    config: Config = lineup.task.standard(lineup.config)
    ((name, agent),) = lineup.agents.items()
    chosen = config.choosable(agent.overrides)
    if changed := [f"{key}={value}" for key, value in chosen.items() if value != getattr(config, key)]:
        logging.getLogger("clearway").warning(
            "%s plays with %s, and so do its examples. Score a model that learns from them with those too.",
            *(name, ", ".join(changed)),
        )
    return config.replace(chosen)


def _check_teacher(name: str, agent: Controller) -> None:
    if agent.overrides.get("control", "agent") != "agent":
        raise JobError(f"{name} decides inside the signals, and answers no prompt; use max-pressure or ppo")
    if agent.clairvoyant or agent.access == "batch":
        knew = "knew" if agent.clairvoyant else "was handed the batch, and so could know"
        logging.getLogger("clearway").warning(
            "Warning: %s %s the future. A model cannot learn from its prompt what such answers depend on.",
            *(name, knew),
        )
