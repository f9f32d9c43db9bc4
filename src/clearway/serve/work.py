"""The jobs behind Play, Arena and Analytics. Each runs in a worker's process."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clearway.agents.loading import AgentOptions, built_in_agents
from clearway.core.agent import Controller, as_controller
from clearway.core.batch import Batch
from clearway.core.compile import Array
from clearway.core.config import Config
from clearway.core.errors import InputError
from clearway.core.search import Search
from clearway.core.seeds import consecutive_seeds
from clearway.core.task import Task
from clearway.evaluate.board import Board
from clearway.evaluate.film import Film
from clearway.evaluate.frames import compact_json, frames_of
from clearway.evaluate.play import play
from clearway.evaluate.recording import Recording, Replay, Tape
from clearway.evaluate.table import figure, notes_on_rows, ranking_note, verdict
from clearway.serve.store import PERSON
from clearway.serve.workers import report, reported_bar
from clearway.tasks import get_task

Settings = dict[str, Any]


class Wanted(NamedTuple):
    """The frames to draw, and the junction to show large in them, if any."""

    steps: range
    close_up: int | None = None


def arena(
    name: str, settings: Settings, agents: list[str], seed0: int, count: int
) -> tuple[dict[str, Any], list[Recording]]:
    task, seeds = get_task(name), consecutive_seeds(seed0, count)
    config = task.configure(settings)
    controllers = {agent: _built_in(task, config, agent) for agent in agents}
    recordings: list[Recording] = []

    def keep(agent: str, tape: Tape, row: int) -> None:
        recordings.append(tape.recording(row, agent))

    def tell(agent: str, batch: Batch, step: int) -> None:
        played = len(recordings) + batch.running.sum() * step / batch.layout.horizon
        report(f"playing {agent}", float(played) / (count * len(controllers)))

    episodes = {
        agent: play(task, config, each, seeds, record=partial(keep, agent), watch=partial(tell, agent))
        for agent, each in controllers.items()
    }
    remarks = {agent: each.summarise(episodes[agent]) for agent, each in controllers.items()}
    board = Board(task, config, seeds, episodes, remarks)
    figures = {row["agent"]: _figures(board, row) for row in board.rows}
    notes = {"note": ranking_note(board.columns), "row_notes": notes_on_rows(board.rows)}
    return board.to_dict() | notes | {"figures": figures}, recordings


def _figures(board: Board, row: dict[str, Any]) -> dict[str, list[str]]:
    """The lines that `clearway score` prints: each column's figure and interval, and then the verdict."""
    cells = {
        column.name: figure(column, row[column.name], row["intervals"][column.name])
        for column in board.columns
    }
    cells["versus_next"] = verdict(row["versus_next"])
    return {name: text.plain.splitlines() for name, text in cells.items()}


def watch(
    name: str, settings: Settings, agent: str, seed: int, wanted: Wanted
) -> tuple[str, Recording | None]:
    """Some of an episode's frames as JSON, and its recording."""
    task = get_task(name)
    config = task.configure(settings)
    film = Film(task, config, _built_in(task, config, agent), seed)
    frames = frames_of(film, wanted.steps, close_up=wanted.close_up)
    recording = film.tape.recording(0, agent)
    return as_json(frames, film.shown_as(len(recording.actions))), recording


def drive(
    name: str, settings: Settings, actions: list[Any], seed: int, wanted: Wanted
) -> tuple[str, Recording | None]:
    """The same for a person's game. It has a recording if its last action ends the episode."""
    task = get_task(name)
    film = Film(task, task.configure(settings), _Script(actions), seed)
    frames = frames_of(film, wanted.steps, stop_at=len(actions), by_hand=True, close_up=wanted.close_up)
    if (steps := film.batch.state.step[0]) < len(actions):
        raise InputError(f"the episode ended after {steps} actions, but {len(actions)} were given")
    return as_json(frames, len(actions)), None if film.batch.running[0] else film.tape.recording(0, PERSON)


def replay(recording: Recording, wanted: Wanted) -> str:
    task = get_task(recording.task)
    agent = Replay(task, {Path("the stored episode"): recording})
    film = Film(task, task.configure(agent.settings), agent, recording.seed)
    frames = frames_of(film, wanted.steps, stop_at=wanted.steps[-1], close_up=wanted.close_up)
    return as_json(frames, film.shown_as(len(recording.actions)))


def as_json(frames: list[Any], last_step: int) -> str:
    """Each frame says how many there are to ask for."""
    return compact_json([frame | {"last_step": last_step} for frame in frames])


def _built_in(task: Task[Any], config: Config, name: str) -> Controller:
    """Looked up in the list and nowhere else, so that a request can never name a file or a module."""
    options = AgentOptions(search=Search(progress=reported_bar))
    return as_controller(built_in_agents(task, options)[name](config))


class _Script(Controller):
    def __init__(self, actions: list[Any]) -> None:
        self._actions = actions

    def act(self, batch: Batch, observation: Array) -> Array:
        return np.array([self._actions[batch.state.step[0]]])
