"""The dashboard's page, and the JSON routes behind it."""

import asyncio
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import FileResponse, RedirectResponse, Response, StreamingResponse
from pydantic import BaseModel, Field

from clearway.agents.loading import built_in_agents, default_agents
from clearway.core.errors import InputError, check_known, unknown
from clearway.core.search import Search
from clearway.core.seeds import HELD_OUT
from clearway.core.spreadsheets import csv_file, csv_text
from clearway.core.task import Task
from clearway.evaluate.frames import compact_json
from clearway.evaluate.recording import Recording
from clearway.serve import work
from clearway.serve.routes import body_schema, parse
from clearway.serve.runs import Runs
from clearway.serve.scenarios import SCENARIOS, ScenarioChoice
from clearway.serve.store import FIELDS, Filter, Integer, Store, entry_of
from clearway.serve.workers import Run, Worker
from clearway.serve.writer import Writer
from clearway.street.task import STREET
from clearway.tasks import TASKS

WEB = Path(__file__).parent / "web"
MAX_AGENTS, MAX_SEEDS = 8, 200
_ARENA_PATIENCE = 150  # seconds. A browser lets a tab in the background ask once a minute


class Arena(ScenarioChoice):
    task: str
    agents: list[str] = Field(min_length=1, max_length=MAX_AGENTS)
    seeds: int = Field(20, ge=1, le=MAX_SEEDS)
    seed0: Integer = HELD_OUT.start


class Steps(BaseModel):
    """Which of an episode's frames to send."""

    first_step: Integer | None = None
    count: int = Field(1000, ge=1, le=1000)
    close_up: Integer | None = Field(
        None, description="For street: a junction's number, to show it large too"
    )

    def wanted(self, usual_first: int = 0) -> work.Wanted:
        first = usual_first if self.first_step is None else self.first_step
        return work.Wanted(range(first, first + self.count), self.close_up)


class Play(Steps, ScenarioChoice):
    """With an agent, its whole episode. Otherwise the frame that follows the actions."""

    task: str
    seed: Integer
    agent: str | None = None
    actions: list[Integer] | list[list[Integer]] = []
    every_frame: bool = Field(False, description="With actions, the frames before the last as well")


def dashboard(store: Store, writer: Writer, allow_llm: bool) -> APIRouter:
    router = APIRouter()
    player = Worker("player", 32, processes=3)
    by_hand = Worker("game server", 64)  # apart, so that no click waits for an agent to think
    referee = Worker("arena", 1)
    runs = Runs(router, "/api/arena/runs", _ARENA_PATIENCE)
    offered = {
        name: [each for each in built_in_agents(task) if allow_llm or each != "llm"]
        for name, task in TASKS.items()
    }

    def check(task: str, agents: list[str]) -> None:
        if task not in offered:
            raise unknown("task", task, offered)
        if "llm" in agents and not allow_llm:
            raise InputError("llm spends the owner's key, so the server must be started with --allow-llm")
        check_known("agent", agents, offered[task])

    async def keep(recordings: list[Recording], source: str) -> list[int]:
        return await writer.confirm(writer.submit([entry_of(each, source) for each in recordings]))

    async def stored(id: int) -> Recording:
        if recording := await asyncio.to_thread(store.recording, id):
            return recording
        raise HTTPException(404, f"there is no episode {id}")

    @router.get("/", include_in_schema=False)
    async def home() -> Response:
        return RedirectResponse("/web")

    @router.get("/web", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(WEB / "index.html", headers={"Content-Security-Policy": "default-src 'self'"})

    @router.get("/api/tasks")
    async def tasks() -> list[dict[str, Any]]:
        return [_describe(task, offered[name]) for name, task in TASKS.items()]

    @router.post("/api/play", openapi_extra=body_schema(Play))
    async def play(request: Request) -> Response:
        """The frames. If the episode has ended, `Location` is where it is stored."""
        game = await parse(request, Play)
        check(game.task, [] if game.agent is None else [game.agent])
        if game.agent in _searching(TASKS[game.task]):
            raise InputError(f"{game.agent} searches for minutes before it plays, so run it in the arena")
        settings = game.settings(game.task)
        writer.require_room()
        if game.agent is None:
            wanted = game.wanted(0 if game.every_frame else len(game.actions))
            job = by_hand.run(work.drive, game.task, settings, game.actions, game.seed, wanted)
        else:
            job = player.run(work.watch, game.task, settings, game.agent, game.seed, game.wanted())
        frames, recording = await job
        response = Response(frames, media_type="application/json")
        if recording:
            (id,) = await keep([recording], "play")
            response.headers["Location"] = f"/api/episodes/{id}"
        return response

    async def start_arena(request: Request) -> Run:
        wanted = await parse(request, Arena)
        check(wanted.task, wanted.agents)
        writer.require_room()

        async def keep_episodes(played: tuple[dict[str, Any], list[Recording]]) -> str:
            board, recordings = played
            recordings.sort(key=lambda each: each.seed)
            episodes: dict[str, list[int]] = {agent: [] for agent in wanted.agents}
            for id, recording in zip(await keep(recordings, "arena"), recordings, strict=True):
                episodes[recording.agent].append(id)
            return compact_json(board | {"episodes": episodes})

        lineup = wanted.task, wanted.settings(wanted.task), wanted.agents, wanted.seed0, wanted.seeds
        return referee.start(work.arena, *lineup, then=keep_episodes)

    @router.post("/api/arena", openapi_extra=body_schema(Arena))
    async def arena(request: Request) -> Response:
        """The board. For each agent, `episodes` has each seed's stored episode, and `figures` its text."""
        return Response(await (await start_arena(request)).task, media_type="application/json")

    @router.post("/api/arena/runs", openapi_extra=body_schema(Arena))
    async def start_run(request: Request) -> dict[str, str]:
        """The same with no wait: the `id` and `token` of a run, whose result will be the board."""
        return runs.add(await start_arena(request))

    @router.get("/api/episodes")
    def episodes(wanted: Annotated[Filter, Query()]) -> list[dict[str, Any]]:
        return store.page(wanted)

    @router.get("/api/summary")
    def summary(wanted: Annotated[Filter, Query()]) -> list[dict[str, Any]]:
        return store.summary(wanted)

    def is_shown_unasked(task: str, wanted: Filter) -> bool:
        """The many columns of a task with scenarios are exported only if it has episodes."""
        if wanted.task is not None:
            return False
        return task not in SCENARIOS or bool(store.page(wanted.model_copy(update={"task": task, "limit": 1})))

    @router.get("/api/episodes.csv")
    def export(wanted: Annotated[Filter, Query()]) -> Response:
        """Every episode that matches, whatever the limit."""
        shown = [
            task for name, task in TASKS.items() if wanted.task == name or is_shown_unasked(name, wanted)
        ]
        headings = _headings(shown)
        columns = list(dict.fromkeys(each for own in headings.values() for each in own.values()))
        columns += ["scenario"] if any(task.name in SCENARIOS for task in shown) else []

        def cells(row: dict[str, Any]) -> Iterator[Any]:
            outcome = {
                heading: row["outcome"].get(name) for name, heading in headings.get(row["task"], {}).items()
            }
            return map((row | outcome).get, [*FIELDS, *columns])

        pages = store.pages(wanted)
        first = next(pages, [])  # now, so that a store that cannot be read is an error and not an empty file

        def lines() -> Iterator[str | bytes]:
            yield csv_file(csv_text([[*FIELDS, *columns]]))
            for page in chain([first], pages):
                yield csv_text(list(cells(row)) for row in page)

        headers = {"Content-Disposition": 'attachment; filename="episodes.csv"'}
        return StreamingResponse(lines(), media_type="text/csv", headers=headers)

    @router.get("/api/episodes/{id}")
    async def recording(id: Integer) -> Recording:
        """A recording, which `clearway score` and `clearway render` take as an agent."""
        return await stored(id)

    @router.get("/api/episodes/{id}/frames")
    async def frames(id: Integer, steps: Annotated[Steps, Query()]) -> Response:
        shown = await player.run(work.replay, await stored(id), steps.wanted())
        return Response(shown, media_type="application/json")

    return router


def _headings(tasks: list[Task[Any]]) -> dict[str, dict[str, str]]:
    """For each task, the heading of each of its columns in a file that they share.

    A column whose name an earlier task has used with another meaning gets its task's name in front.
    """
    first_meanings: dict[str, str | None] = {}
    headings: dict[str, dict[str, str]] = {task.name: {} for task in tasks}
    for task in tasks:
        meanings = task.guide(task.defaults).meanings
        for name in (column.name for column in task.columns_for(task.defaults)):
            is_same = first_meanings.setdefault(name, meanings.get(name)) == meanings.get(name)
            headings[task.name][name] = name if is_same else f"{task.name}_{name}"
    return headings


def _searching(task: Task[Any]) -> list[str]:
    return list(task.searching_controllers(Search()))


def _describe(task: Task[Any], agents: list[str]) -> dict[str, Any]:
    """All that the page knows of a task."""
    guide = task.guide(task.defaults)
    suitable = [each for each in agents if each not in guide.unsuitable_agents]
    return {
        "name": task.name,
        "summary": task.summary,
        "aim": guide.aim(),
        "rules": guide.rules(),
        "meanings": guide.meanings,
        "term_meanings": guide.term_meanings,
        "scenarios": SCENARIOS.get(task.name, ()),
        "has_networks": task is STREET,
        "agents": suitable,
        "drivers": [each for each in suitable if each not in _searching(task)],
        "compared": list(default_agents(task)),
        "columns": list(map(asdict, task.columns_for(task.defaults))),
    }
