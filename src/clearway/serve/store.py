"""The episode store: every finished episode's recording, in SQLite."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field

from clearway.core.errors import InputError
from clearway.evaluate.recording import Recording

_APPLICATION, _FORMAT = 0x436C7779, 1  # "Clwy"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE episodes (
    id INTEGER PRIMARY KEY, finished TEXT NOT NULL, source TEXT NOT NULL, episode_id TEXT,
    task TEXT NOT NULL, agent TEXT NOT NULL, seed INTEGER NOT NULL, steps INTEGER NOT NULL,
    outcome TEXT NOT NULL, recording TEXT NOT NULL
);
CREATE INDEX by_task ON episodes (task, id);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {_FORMAT};
COMMIT;
"""
FIELDS = ("id", "finished", "source", "episode_id", "task", "agent", "seed", "steps")
_PAGE = 1_000

Integer = Annotated[int, Field(ge=0, lt=2**63)]


class Filter(BaseModel):
    task: str | None = None
    agent: str | None = None
    source: str | None = None
    seed: Integer | None = None
    before: Integer | None = Field(None, description="Only episodes with a lower id, for the next page")
    limit: int = Field(100, ge=1, le=_PAGE)


class Store:
    """An episode is committed before `add` returns, so killing the process loses none."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        try:
            self._writer = writer = sqlite3.connect(path, check_same_thread=False)
            marks = [
                writer.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
            ]
            if marks == [0, 0] and not writer.execute("SELECT 1 FROM sqlite_master").fetchone():
                writer.executescript(_SCHEMA)
            elif marks != [_APPLICATION, _FORMAT]:
                raise InputError(
                    f"{str(path)!r} is not an episode store that this Clearway can read; name another --db"
                )
            writer.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")
        except sqlite3.Error as error:
            raise InputError(f"cannot use {str(path)!r} as the episode store: {error}") from None

    def close(self) -> None:
        self._writer.close()

    def add(self, recordings: Iterable[Recording], source: str, episode_id: str | None = None) -> list[int]:
        """Store the episodes, all or none, and return their ids."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        rows = [
            (
                now,
                source,
                episode_id,
                each.task,
                each.agent,
                each.seed,
                len(each.actions),
                json.dumps(each.outcome),
                each.model_dump_json(),
            )
            for each in recordings
        ]
        insert = "INSERT INTO episodes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        with self._lock, self._writer:
            return [self._writer.execute(insert, row).lastrowid or 0 for row in rows]

    def page(self, wanted: Filter) -> list[dict[str, Any]]:
        """The newest first."""
        where, values = _where(wanted)
        query = (
            f"SELECT {', '.join(FIELDS)}, outcome FROM episodes {where} ORDER BY id DESC LIMIT {wanted.limit}"
        )
        return [
            dict(zip(FIELDS, row, strict=False), outcome=json.loads(row[-1]))
            for row in self._read(query, values)
        ]

    def pages(self, wanted: Filter) -> Iterator[list[dict[str, Any]]]:
        wanted = wanted.model_copy(update={"limit": _PAGE})
        while page := self.page(wanted):
            yield page
            wanted.before = page[-1]["id"]

    def summary(self, wanted: Filter) -> list[dict[str, Any]]:
        """For each task and agent, the number of episodes and the mean of each column."""
        where, values = _where(wanted)
        query = f"""
            SELECT task, agent, count(*), cell.key, avg(cell.value)
            FROM (SELECT task, agent, outcome FROM episodes {where}), json_each(outcome) AS cell
            GROUP BY task, agent, cell.key"""
        groups: dict[tuple[str, str], dict[str, Any]] = {}
        for task, agent, count, column, mean in self._read(query, values):
            group = groups.setdefault(
                (task, agent), {"task": task, "agent": agent, "episodes": count, "means": {}}
            )
            group["means"][column] = mean
        return list(groups.values())

    def recording(self, id: int) -> Recording | None:
        rows = self._read("SELECT recording FROM episodes WHERE id = ?", [id])
        return Recording.model_validate_json(rows[0][0]) if rows else None

    def _read(self, query: str, values: list[Any]) -> list[Any]:
        """On a connection of its own, so that a long query holds up no writer."""
        reader = sqlite3.connect(self._path)
        try:
            return reader.execute(query, values).fetchall()
        finally:
            reader.close()


def _where(wanted: Filter) -> tuple[str, list[Any]]:
    given = wanted.model_dump(exclude={"limit"}, exclude_none=True)
    tests = ["id < ?" if name == "before" else f"{name} = ?" for name in given]
    return "WHERE " * bool(tests) + " AND ".join(tests), list(given.values())
