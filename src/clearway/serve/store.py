"""The episode store: every finished episode's recording, in SQLite."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field

from clearway.agents.loading import built_in_agents
from clearway.core.errors import InputError
from clearway.evaluate.recording import Recording
from clearway.sector.task import SECTOR
from clearway.street.task import STREET
from clearway.tasks import TASKS

_APPLICATION, _FORMAT = 0x436C7779, 1  # "Clwy"
# This runs at every start. Setting the version is a write, so it also shows that the file can be written.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS episodes (
    id INTEGER PRIMARY KEY, finished TEXT NOT NULL, source TEXT NOT NULL, episode_id TEXT,
    task TEXT NOT NULL, agent TEXT NOT NULL, seed INTEGER NOT NULL, steps INTEGER NOT NULL,
    outcome TEXT NOT NULL, recording TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS by_task ON episodes (task, id);
CREATE INDEX IF NOT EXISTS by_seed ON episodes (task, agent, seed, episode_id);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {_FORMAT};
COMMIT;
"""
_REVISION = "ifnull(json_extract({0}, '$.revision'), 1)"  # of a recording, which need not name the first
# With the agent and the seed, these parts of a recording say whether two episodes are the same.
_COURSE = f"json_extract({{0}}, '$.id', '$.settings', '$.actions') || {_REVISION}"
_FIND = f"""
SELECT id FROM episodes
WHERE task = :task AND agent = :agent AND seed = :seed AND episode_id IS :episode_id AND source = :source
    AND {_COURSE.format("recording")} = {_COURSE.format(":recording")}"""
_INSERT = """
INSERT INTO episodes
VALUES (NULL, :finished, :source, :episode_id, :task, :agent, :seed, :steps, :outcome, :recording)"""
_SECTOR_HOUR = SECTOR.defaults.max_steps
# What every query reads. A client's label is marked if it could be taken for one of the server's own agents.
# A street's scenario is named in full, since episodes on different networks must never be averaged. Nor must
# those of an earlier revision of the road simulator be averaged with today's.
_LISTED = f"""
WITH listed AS (
    SELECT id, finished, source, episode_id, task, seed, steps, outcome, recording, agent AS label,
        CASE WHEN source = 'client'
            AND task || ' ' || lower(trim(agent)) IN (SELECT value FROM json_each(:own_agents))
        THEN agent || ' (client)' ELSE agent END AS agent,
        CASE WHEN task = 'street'
        THEN json_extract(recording, '$.settings.scenario')
            || ' ' || json_extract(recording, '$.settings.network_seed')
            || ifnull(', ' || json_extract(recording, '$.settings.max_steps') || ' steps', '')
            || ifnull(', revision ' || nullif({_REVISION.format("recording")}, {STREET.revision}), '')
        WHEN task = 'sector'
        THEN json_extract(recording, '$.settings.scenario')
            || ifnull(', ' || nullif(json_extract(recording, '$.settings.max_steps'), {_SECTOR_HOUR})
                || ' steps', '')
        END AS scenario
    FROM episodes
)"""
FIELDS = ("id", "finished", "source", "episode_id", "task", "agent", "seed", "steps")
PERSON = "you"  # the agent of a game that was played by hand
_PAGE = 1_000
_LOCK_SECONDS = 2  # how long to wait for another program's lock

Integer = Annotated[int, Field(ge=0, lt=2**63)]


class StoreError(Exception):
    """The store cannot be read or written just now."""


class Filter(BaseModel):
    task: str | None = None
    scenario: str | None = None
    agent: str | None = None
    source: str | None = None
    seed: Integer | None = None
    before: Integer | None = Field(None, description="Only episodes with a lower id, for the next page")
    limit: int = Field(100, ge=1, le=_PAGE)


class Entry(NamedTuple):
    """A finished episode, as the store's columns."""

    finished: str
    source: str
    episode_id: str | None
    task: str
    agent: str
    seed: int
    steps: int
    outcome: str
    recording: str


def entry_of(recording: Recording, source: str, episode_id: str | None = None) -> Entry:
    return Entry(
        finished=datetime.now(UTC).isoformat(timespec="seconds"),
        source=source,
        episode_id=episode_id,
        task=recording.task,
        agent=recording.agent,
        seed=recording.seed,
        steps=len(recording.actions),
        outcome=json.dumps(recording.outcome),
        recording=recording.model_dump_json(),
    )


class Store:
    """Its methods can block. Any thread may read, and one at a time may `add`."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._own_agents = json.dumps(
            [f"{name} {agent}" for name, task in TASKS.items() for agent in (*built_in_agents(task), PERSON)]
        )
        self._writer: sqlite3.Connection | None = None
        try:
            self._open()
        except (sqlite3.Error, OSError, StoreError) as error:
            self.close()
            raise InputError(
                f"cannot use {str(path)!r} as the episode store: {error}; name another --db"
            ) from None

    def _open(self) -> sqlite3.Connection:
        # Before SQLite makes its side files, which would stay read-only after the store had been mended.
        if self.path.exists() and not os.access(self.path, os.W_OK):
            raise StoreError("the file is read-only")
        self._writer = writer = sqlite3.connect(self.path, _LOCK_SECONDS, check_same_thread=False)
        marks = [
            writer.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
        ]
        empty = marks == [0, 0] and not writer.execute("SELECT 1 FROM sqlite_master").fetchone()
        if not empty and marks != [_APPLICATION, _FORMAT]:
            raise StoreError("it is a database of another kind, or needs a newer Clearway")
        # FULL flushes each commit to the disk, and on macOS only with fullfsync.
        writer.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        writer.executescript(_SCHEMA)
        self._inode = self.path.stat().st_ino
        return writer

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer = None

    def add(self, entries: Iterable[Entry]) -> list[int]:
        """Put the episodes on the disk, all or none, and return their ids.

        A repeat from the same source gets the first's id.
        """
        try:
            if not self.path.exists() or self.path.stat().st_ino != self._inode:
                self.close()  # or SQLite would go on writing to a file that has been removed
            writer = self._writer or self._open()
            with writer:
                writer.execute("BEGIN IMMEDIATE")
                return [_add_once(writer, entry) for entry in entries]
        except (sqlite3.Error, OSError, StoreError) as error:
            self.close()  # a connection that was opened read-only stays so
            raise StoreError(f"the episode store cannot be written: {error}") from None

    def page(self, wanted: Filter) -> list[dict[str, Any]]:
        """The newest first."""
        query = f"""{_LISTED}
            SELECT {", ".join(FIELDS)}, scenario, outcome FROM listed WHERE {_tests(wanted)}
            ORDER BY id DESC LIMIT :limit"""
        return [
            dict(zip(FIELDS, row, strict=False), scenario=row[-2], outcome=json.loads(row[-1]))
            for row in self._read(query, wanted.model_dump())
        ]

    def pages(self, wanted: Filter) -> Iterator[list[dict[str, Any]]]:
        wanted = wanted.model_copy(update={"limit": _PAGE})
        while page := self.page(wanted):
            yield page
            wanted.before = page[-1]["id"]

    def summary(self, wanted: Filter) -> list[dict[str, Any]]:
        """For each task, scenario and agent, the number of different episodes and each column's mean."""
        query = f"""{_LISTED}, different AS (
                SELECT task, scenario, agent, outcome FROM listed WHERE {_tests(wanted)}
                GROUP BY task, agent, seed, {_COURSE.format("recording")}
            )
            SELECT task, scenario, agent, count(*), cell.key, avg(cell.value)
            FROM different, json_each(outcome) AS cell
            GROUP BY task, scenario, agent, cell.key"""
        groups: dict[tuple[str, ...], dict[str, Any]] = {}
        for task, scenario, agent, count, column, mean in self._read(query, wanted.model_dump()):
            empty = {"task": task, "scenario": scenario, "agent": agent, "episodes": 0, "means": {}}
            group = groups.setdefault((task, scenario, agent), empty)
            group["episodes"] = max(group["episodes"], count)
            group["means"][column] = mean
        return list(groups.values())

    def recording(self, id: int) -> Recording | None:
        rows = self._read(f"{_LISTED} SELECT agent, recording FROM listed WHERE id = :id", {"id": id})
        if not rows:
            return None
        agent, recording = rows[0]
        return Recording.model_validate_json(recording).model_copy(update={"agent": agent})

    def _read(self, query: str, values: dict[str, Any]) -> list[Any]:
        """On a connection of its own, so that a long query holds up no writer."""
        try:
            with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", _LOCK_SECONDS, uri=True)) as reader:
                return reader.execute(query, values | {"own_agents": self._own_agents}).fetchall()
        except sqlite3.Error as error:
            raise StoreError(f"the episode store cannot be read: {error}") from None


def _add_once(writer: sqlite3.Connection, entry: Entry) -> int:
    values = entry._asdict()
    if found := writer.execute(_FIND, values).fetchone():
        return int(found[0])
    return writer.execute(_INSERT, values).lastrowid or 0


def _tests(wanted: Filter) -> str:
    special = {"before": "id < :before"}
    if wanted.source == "client":  # among clients alone, a label needs no mark
        special["agent"] = ":agent IN (agent, label)"
    given = wanted.model_dump(exclude={"limit"}, exclude_none=True)
    return " AND ".join(special.get(name, f"{name} = :{name}") for name in given) or "1"
