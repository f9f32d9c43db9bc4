"""`clearway contest`: a folder of entries, each played in a process of its own on secret seeds."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clearway.agents.lineup import attempt, board_settings
from clearway.agents.loading import AgentOptions, load_agent, name_agents
from clearway.contest.entries import entry_files, find_entries, left_out
from clearway.contest.page import leaderboard_page
from clearway.contest.process import EntryProcess, Limits
from clearway.core.agent import Controller
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.errors import JobError, whole_number
from clearway.core.files import check_writable, note_input, write_whole
from clearway.core.seeds import DRAWN_FROM, DRAWN_TO, consecutive_seeds
from clearway.core.task import Task
from clearway.core.usercode import describe
from clearway.evaluate.board import Board, remarks_on
from clearway.evaluate.play import Outcomes, play
from clearway.evaluate.recording import Recorder, Recording, Tape, check_names, recording_files
from clearway.scoring.progress import progress_bar

MAX_SEEDS = 10_000  # every recording is held until the last entry has played


def secret_seeds(secret: str, count: int) -> Array:
    """Consecutive, from a place among 2^53 that only the secret tells."""
    count = whole_number("seeds", count, 1, MAX_SEEDS)
    number = int.from_bytes(hashlib.sha256(secret.encode(errors="surrogateescape")).digest())
    return consecutive_seeds(DRAWN_FROM + number % (DRAWN_TO - DRAWN_FROM - MAX_SEEDS), count)


@dataclass(frozen=True)
class Result:
    board: Board
    recordings: Mapping[str, Sequence[Recording]]
    """For each agent that has a row, in the order of the seeds."""


class Contest:
    """Everything is checked when it is made, so that no result is lost for want of somewhere to go."""

    def __init__(
        self,
        task: Task[Any],
        folder: Path,
        *,
        secret: str,
        seeds: int | None,
        settings: Mapping[str, Any],
        limits: Limits,
        baselines: Sequence[str],
        page: Path,
        record: Path | None,
        one_entry: bool = False,
    ) -> None:
        self._task, self._limits, self._page = task, limits, page
        self._config: Config = task.standard(board_settings(task, settings))
        usual = task.layout(self._config).usual_seeds
        self._seeds = secret_seeds(secret, usual if seeds is None else seeds)
        self._baselines = {
            name: load_agent(task, self._config, source, AgentOptions())
            for name, source in (name_agents(task, baselines) if baselines else {}).items()
        }
        self._entries = find_entries(folder, one_entry=one_entry, taken=self._baselines)
        self.left_out = left_out(folder, self._entries)
        """Sentences for the organiser, on what is in the folder and gets no line on the board."""
        note_input(*entry_files(folder, self._entries))
        check_writable(page)
        names = [*self._entries, *self._baselines]
        if record:
            check_names(names)
            if earlier := recording_files(record):
                raise JobError(
                    f"{str(earlier[0])!r} would be mixed with this contest's recordings; "
                    "record into a new folder"
                )
        self._recorders = {name: Recorder(record, name, self._seeds) for name in names if record}

    def play(self) -> Result:
        """Nothing is written meanwhile, so no entry can read the seeds from another's recordings."""
        played: dict[str, tuple[Outcomes, list[Recording]]] = {}
        failures: dict[str, Exception] = {}
        remarks = {}
        for name, place in self._entries.items():
            with (
                attempt(name, AgentOptions(), failures),
                EntryProcess(place, self._task, self._config, self._limits) as entry,
            ):
                played[name] = self._play(name, entry)
        for name, agent in self._baselines.items():
            with attempt(name, AgentOptions(), failures):
                played[name] = self._play(name, agent)
                remarks[name] = remarks_on(agent, played[name][0])
        episodes = {name: outcomes for name, (outcomes, _) in played.items()}
        rejected = [{"agent": name, "reason": describe(error)} for name, error in failures.items()]
        board = Board(self._task, self._config, self._seeds, episodes, remarks, rejected=rejected)
        return Result(board, {name: recordings for name, (_, recordings) in played.items()})

    def publish(self, result: Result, replays: int) -> None:
        """Write the recordings, and the page, which shows the first `replays` seeds."""
        for name in result.recordings.keys() & self._recorders.keys():
            for recording in result.recordings[name]:
                self._recorders[name].save(recording)
        shown = {name: recordings[:replays] for name, recordings in result.recordings.items()}
        write_whole(self._page, leaderboard_page(result.board, shown).encode(errors="replace"))

    def _play(self, name: str, agent: Controller) -> tuple[Outcomes, list[Recording]]:
        recordings: list[Recording] = []

        def keep(tape: Tape, row: int) -> None:
            recordings.append(tape.recording(row, name))

        with progress_bar(name, len(self._seeds), shown=True) as finished:
            outcomes = play(self._task, self._config, agent, self._seeds, finished, keep)
        return outcomes, sorted(recordings, key=lambda each: each.seed)
