"""The dashboard's page, and the JSON routes behind it."""

import asyncio
from collections.abc import Iterator
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, HTTPException, Query, Request
from fastapi.responses import FileResponse, RedirectResponse, Response, StreamingResponse
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from clearway.agents import built_in_agents, default_agents
from clearway.core.errors import InputError, unknown
from clearway.core.files import csv_text
from clearway.core.seeds import HELD_OUT
from clearway.evaluate.recording import Recording
from clearway.serve import work
from clearway.serve.environment import FAMILIES
from clearway.serve.guard import describe_faults
from clearway.serve.routes import body_schema, json_object
from clearway.serve.store import FIELDS, Filter, Integer, Store, entry_of
from clearway.serve.writer import Writer
from clearway.tasks import TASKS

WEB = Path(__file__).parent / "web"
_SERVED = {name: task for name, task in TASKS.items() if any(name in family.tasks for family in FAMILIES)}
MAX_AGENTS, MAX_SEEDS = 8, 200
M = TypeVar("M", bound=BaseModel)


class Arena(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid")

    task: str
    agents: list[str] = Field(min_length=1, max_length=MAX_AGENTS)
    seeds: int = Field(20, ge=1, le=MAX_SEEDS)
    seed0: Integer = HELD_OUT.start


class Play(BaseModel):
    """With an agent, its whole episode. Otherwise the frame that follows the actions."""

    model_config = ConfigDict(strict=True, extra="forbid")

    task: str
    seed: Integer
    agent: str | None = None
    actions: list[Integer] = []
    every_frame: bool = Field(False, description="With actions, the frames before the last as well")


def dashboard(store: Store, writer: Writer, allow_llm: bool) -> APIRouter:
    router = APIRouter()
    player = work.Worker("player", 16, processes=3)
    by_hand = work.Worker("game server", 64)  # apart, so that no click waits for an agent to think
    referee = work.Worker("arena", 1)
    offered = {
        name: [each for each in built_in_agents(task) if allow_llm or each != "llm"]
        for name, task in _SERVED.items()
    }

    def check(task: str, agents: list[str]) -> None:
        if task not in offered:
            raise unknown("task", task, offered)
        if "llm" in agents and not allow_llm:
            raise InputError("llm spends the owner's key, so the server must be started with --allow-llm")
        for agent in set(agents) - set(offered[task]):
            raise unknown("agent", agent, offered[task])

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
        return [
            {
                "name": name,
                "summary": task.summary,
                "agents": offered[name],
                "compared": list(default_agents(task)),
                "actions": task.action_names(task.defaults),
                "horizon": task.layout(task.defaults).horizon,
                "columns": list(map(asdict, task.columns)),
            }
            for name, task in _SERVED.items()
        ]

    @router.post("/api/play", openapi_extra=body_schema(Play))
    async def play(request: Request) -> Response:
        wanted = await _parse(request, Play)
        check(wanted.task, [] if wanted.agent is None else [wanted.agent])
        writer.require_room()
        if wanted.agent is None:
            first_step = 0 if wanted.every_frame else len(wanted.actions)
            frames, recording = await by_hand.run(
                work.drive, wanted.task, wanted.actions, wanted.seed, first_step
            )
        else:
            frames, recording = await player.run(work.watch, wanted.task, wanted.agent, wanted.seed)
        if recording:
            await keep([recording], "play")
        return Response(frames, media_type="application/json")

    @router.post("/api/arena", openapi_extra=body_schema(Arena))
    async def arena(request: Request) -> dict[str, Any]:
        """The board. For each agent, `episodes` has each seed's stored episode, and `figures` its text."""
        wanted = await _parse(request, Arena)
        check(wanted.task, wanted.agents)
        writer.require_room()
        board, recordings = await referee.run(
            work.arena, wanted.task, wanted.agents, wanted.seed0, wanted.seeds
        )
        recordings.sort(key=lambda each: each.seed)
        ids = await keep(recordings, "arena")
        pairs = list(zip(ids, recordings, strict=True))
        return board | {
            "episodes": {agent: [id for id, each in pairs if each.agent == agent] for agent in wanted.agents}
        }

    @router.get("/api/episodes")
    def episodes(wanted: Annotated[Filter, Query()]) -> list[dict[str, Any]]:
        return store.page(wanted)

    @router.get("/api/summary")
    def summary(wanted: Annotated[Filter, Query()]) -> list[dict[str, Any]]:
        return store.summary(wanted)

    @router.get("/api/episodes.csv")
    def export(wanted: Annotated[Filter, Query()]) -> Response:
        """Every episode that matches, whatever the limit."""
        shown = [task for name, task in _SERVED.items() if wanted.task in (None, name)]
        columns = list(dict.fromkeys(column.name for task in shown for column in task.columns))

        pages = store.pages(wanted)
        first = next(pages, [])  # now, so that a store that cannot be read is an error and not an empty file

        def lines() -> Iterator[str]:
            yield csv_text([[*FIELDS, *columns]])
            for page in chain([first], pages):
                yield csv_text([*map(row.get, FIELDS), *map(row["outcome"].get, columns)] for row in page)

        headers = {"Content-Disposition": 'attachment; filename="episodes.csv"'}
        return StreamingResponse(lines(), media_type="text/csv", headers=headers)

    @router.get("/api/episodes/{id}")
    async def recording(id: Integer) -> Recording:
        """A recording, which `clearway score` and `clearway render` take as an agent."""
        return await stored(id)

    @router.get("/api/episodes/{id}/frames")
    async def frames(id: Integer) -> Response:
        return Response(await player.run(work.replay, await stored(id)), media_type="application/json")

    return router


async def _parse(request: Request, model: type[M]) -> M:
    try:
        return model.model_validate(await json_object(request))
    except ValidationError as error:
        raise InputError(describe_faults(error.errors())) from None
