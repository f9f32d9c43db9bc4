"""Takes finished episodes to the store on a thread of its own, and keeps them until it has them."""

import asyncio
import logging
import threading
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from pydantic import RootModel

from clearway.core.errors import InputError
from clearway.core.files import read_model, write_whole
from clearway.serve.store import Entry, Store, StoreError

MAX_WAITING = 10_000  # episodes, of about 1.5 KB each
PATIENCE_SECONDS = 4  # for a store that is failing; under the 5 s after which httpx gives up
_RETRY_SECONDS = 0.25
_log = logging.getLogger(__name__)

Receipt = Future[list[int]]  # the episodes' ids, once they are on the disk
_Entries = RootModel[list[Entry]]


class _Job(NamedTuple):
    entries: list[Entry]
    receipt: Receipt


class Writer:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._unstored = store.path.with_name(f"{store.path.name}.unstored.json")
        self._jobs: deque[_Job] = deque()
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._fault: str | None = None
        """Why the last write failed, until one succeeds."""
        self._store_what_was_left()
        self._thread = threading.Thread(target=self._run, name="episode store", daemon=True)
        self._thread.start()

    def require_room(self) -> None:
        """Call before starting an episode, since one that has finished is never turned away."""
        if self._fault and (waiting := len(self._waiting())) >= MAX_WAITING:
            raise StoreError(f"{self._fault}; {waiting:,} episodes are waiting for it, so no more can start")

    def submit(self, entries: list[Entry]) -> Receipt:
        receipt = Receipt()
        receipt.set_running_or_notify_cancel()  # so that a caller who stops waiting cannot cancel it
        with self._changed:
            self._jobs.append(_Job(entries, receipt))
            self._changed.notify()
        return receipt

    async def confirm(self, receipt: Receipt) -> list[int]:
        """Wait for as long as a slow disk takes, but not for one that is failing."""
        while True:
            with suppress(TimeoutError):
                return await asyncio.wait_for(asyncio.wrap_future(receipt), PATIENCE_SECONDS)
            if self._fault:
                raise StoreError(
                    f"{self._fault}; the result is kept until it can be stored, so repeat this request later"
                )

    def close(self) -> None:
        """Make a last attempt. What the store still refuses goes into a file for the next start."""
        with self._changed:
            self._closing.set()
            self._changed.notify()
        self._thread.join()
        self._store.close()
        if entries := self._waiting():
            try:
                write_whole(self._unstored, _Entries(entries).model_dump_json().encode())
            except OSError as error:
                _log.error("%d episodes could not be stored, and are lost: %s", len(entries), error.strerror)
            else:
                _log.warning("%d episodes wait in %s for the next start", len(entries), self._unstored)

    def _store_what_was_left(self) -> None:
        if self._unstored.exists():
            try:
                self._store.add(read_model(self._unstored, _Entries, "list of episodes").root)
                self._unstored.unlink()
            except (StoreError, OSError) as error:
                raise InputError(f"cannot store the episodes in {str(self._unstored)!r}: {error}") from None

    def _waiting(self) -> list[Entry]:
        with self._changed:
            return [entry for job in self._jobs for entry in job.entries]

    def _run(self) -> None:
        last_attempt = False
        while not last_attempt:
            with self._changed:
                self._changed.wait_for(lambda: self._jobs or self._closing.is_set())
                jobs, last_attempt = list(self._jobs), self._closing.is_set()
            if jobs and not self._write(jobs):
                self._closing.wait(_RETRY_SECONDS)

    def _write(self, jobs: list[_Job]) -> bool:
        """In one commit, so that episodes which end together share a flush of the disk."""
        try:
            ids = iter(self._store.add(entry for job in jobs for entry in job.entries))
        except StoreError as error:
            if str(error) != self._fault:
                _log.warning("%s; finished episodes are kept until it can be", error)
            self._fault = str(error)
            return False
        self._fault = None
        for job in jobs:
            with self._changed:
                self._jobs.popleft()
            job.receipt.set_result(list(islice(ids, len(job.entries))))
        return True
