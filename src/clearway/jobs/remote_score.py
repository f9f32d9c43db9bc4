"""A contest's episodes, played on a Ray cluster."""

import math
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

from clearway.agents import AgentOptions, SavedRun, load_agent
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.files import write_whole
from clearway.evaluate.play import Outcomes, episodes_at_once, joined, play
from clearway.evaluate.recording import Recorder, Recording, Tape
from clearway.jobs.cluster import Parcel, files_in, spread_jobs
from clearway.jobs.contest import Contest, playing
from clearway.llm.settings import usable_variables
from clearway.tasks import get_task

_MOST_JOBS = 64  # per agent


@dataclass(frozen=True)
class _Brief:
    task: str
    settings: Mapping[str, Any]
    agents: Mapping[str, object]
    options: AgentOptions
    record: bool
    variables: Mapping[str, str]
    parcel: Parcel


def play_remotely(
    address: str,
    contest: Contest,
    config: Config,
    recorders: Mapping[str, Recorder],
    finished: Callable[[int], None],
) -> dict[str, Outcomes]:
    """Seeds are cut only where a local run cuts them, so every agent sees the same batches."""
    task, options, parts = contest.task, contest.options, []
    for name, agent in contest.agents.items():
        size = episodes_at_once(task, config, agent)
        size *= math.ceil(len(contest.seeds) / size / _MOST_JOBS)
        parts += [(name, contest.seeds[first : first + size]) for first in range(0, len(contest.seeds), size)]
    sources = contest.sources.values()
    files = [*task.files(config), *(path for each in (*sources, options.hooks) for path in _files_of(each))]
    variables = usable_variables() if "llm" in sources else {}
    brief = _Brief(
        task.name, dict(config), contest.sources, options, bool(recorders), variables, Parcel(files)
    )
    results: dict[int, Outcomes] = {}
    for k, (results[k], recordings, transcripts) in spread_jobs(address, _play_part, brief, parts):
        name, seeds = parts[k]
        own = config.replace(contest.agents[name].overrides).model_dump(
            mode="json"
        )  # with the caller's paths
        for recording in recordings:
            recorders[name].save(recording.model_copy(update={"settings": own}))
        for (file,), content in transcripts.items():
            write_whole(Path(options.transcripts or "", file), content)
        finished(len(seeds))
    return {
        name: joined([results[k] for k, part in enumerate(parts) if part[0] == name])
        for name in contest.agents
    }


def settings_here(settings: Mapping[str, Any], here: Callable[[Path], Path]) -> dict[str, Any]:
    return {name: here(value) if isinstance(value, Path) else value for name, value in settings.items()}


def code_files(source: Path) -> Iterator[Path]:
    """A user's file, and the modules beside it that have been imported."""
    yield source
    folder = source.resolve().parent
    for name, module in list(sys.modules.items()):
        file = Path(vars(module).get("__file__") or "") if hasattr(module, "__dict__") else Path()
        if file.is_relative_to(folder) and file.relative_to(folder).parts[0] in (
            name.split(".")[0],
            f"{name}.py",
        ):
            yield source.parent / file.relative_to(folder)


def _files_of(agent: object) -> Iterator[Path]:
    if isinstance(agent, SavedRun):
        yield from (
            path for path in agent.folder.iterdir() if path.suffix in (".json", ".safetensors", ".py")
        )
    elif isinstance(agent, str | Path):
        source = str(agent).rpartition(":")[0] if not Path(agent).is_file() else str(agent)
        if source.endswith(".zip"):
            yield Path(source)
        elif source:  # a file, or a module that may be in the working folder
            yield from filter(
                Path.is_file, code_files(Path(source if source.endswith(".py") else "__main__.py"))
            )


def _play_part(
    brief: _Brief, part: tuple[str, Array]
) -> tuple[Outcomes, list[Recording], dict[tuple[str, ...], bytes]]:
    (name, seeds), task, recordings = part, get_task(brief.task), list[Recording]()

    def keep(tape: Tape, row: int) -> None:
        recordings.append(tape.recording(row, name))

    with (
        brief.parcel.opened() as here,
        tempfile.TemporaryDirectory() as notes,
        patch.dict(os.environ, brief.variables),
    ):
        config, source, hooks = (
            task.configure(settings_here(brief.settings, here)),
            brief.agents[name],
            brief.options.hooks,
        )
        if isinstance(source, SavedRun):
            source = replace(source, folder=here(source.folder))
        elif isinstance(source, str | Path):
            source = str(here(source))
        options = replace(
            brief.options,
            hooks=here(hooks) if isinstance(hooks, str | Path) else hooks,
            transcripts=brief.options.transcripts and Path(notes),
        )
        with playing(name):
            outcomes = play(
                task,
                config,
                load_agent(task, config, source, options),
                seeds,
                record=keep if brief.record else None,
            )
        return outcomes, recordings, files_in(Path(notes))
