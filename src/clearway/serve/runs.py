"""Long jobs that a page starts, follows and can cancel. Only whoever started one can see it."""

import asyncio
import secrets
from typing import Annotated, Any
from weakref import WeakKeyDictionary

from fastapi import APIRouter, Header, HTTPException
from fastapi.responses import Response

from clearway.serve.workers import Run

KEPT_SECONDS = 3600  # after a run has ended
_MOST_KEPT = 16

Token = Annotated[str, Header(alias="X-Run-Token", description="From the reply that started the run")]


class Runs:
    """The routes under `path`/ID. A run's result is JSON text, and is kept in memory alone."""

    def __init__(self, router: APIRouter, path: str, patience: float | None = None) -> None:
        """A run that nobody has asked about for `patience` seconds is cancelled, to free its worker."""
        self._runs: dict[tuple[str, str], Run] = {}
        self._patience, self._timers = patience, WeakKeyDictionary[Run, asyncio.TimerHandle]()
        router.get(f"{path}/{{id}}")(self.follow)
        router.get(f"{path}/{{id}}/result")(self.result)
        router.delete(f"{path}/{{id}}")(self.delete)

    def add(self, run: Run) -> dict[str, str]:
        key = secrets.token_urlsafe(8), secrets.token_urlsafe(16)
        ended = [old for old, each in self._runs.items() if each.task.done()]
        for old in ended[: max(len(ended) - _MOST_KEPT, 0)]:
            del self._runs[old]
        self._runs[key] = run
        self._renew(run)
        forget_later = asyncio.get_running_loop().call_later
        run.task.add_done_callback(lambda _: forget_later(KEPT_SECONDS, self._runs.pop, key, None))
        return {"id": key[0], "token": key[1]}

    async def follow(self, id: str, token: Token = "") -> dict[str, Any]:
        """Its `state`: running, with its progress; done; or failed, with the `detail`."""
        self._renew(run := self._find(id, token))
        return run.to_dict()

    async def result(self, id: str, token: Token = "") -> Response:
        run = self._find(id, token)
        if run.to_dict()["state"] != "done":
            raise HTTPException(409, "this run has no result; ask for its state")
        return Response(
            run.task.result(), media_type="application/json", headers={"Cache-Control": "no-store"}
        )

    async def delete(self, id: str, token: Token = "") -> dict[str, Any]:
        """Stop the run if it is under way, and forget it."""
        await self._find(id, token).cancel()
        self._runs.pop((id, token), None)
        return {"state": "deleted"}

    def _renew(self, run: Run) -> None:
        if timer := self._timers.pop(run, None):
            timer.cancel()
        if self._patience and not run.task.done():
            self._timers[run] = asyncio.get_running_loop().call_later(self._patience, run.task.cancel)

    def _find(self, id: str, token: str) -> Run:
        if (id, token) not in self._runs:
            raise HTTPException(
                404, "the server has no such run: it keeps one for an hour, and not through a restart"
            )
        return self._runs[id, token]
