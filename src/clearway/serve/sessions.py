"""Which episode an HTTP request is for.

A request is matched by the first of these that it has: an `episode_id`, an `X-Session-Id`, our cookie, or a
connection that it has used before. One with none of them, such as plain curl's, is called anonymous here.
It can reach only the episode of a caller that it resembles, and that has shown none of them either.
"""

import time
from asyncio import BaseTransport
from dataclasses import dataclass, field
from typing import Any

from cachetools import TTLCache

from clearway.core.errors import InputError
from clearway.serve.callers import Caller
from clearway.serve.environment import ServedEnvironment
from clearway.serve.workers import BusyError


class AmbiguousCallerError(InputError):
    """A request could be for more than one episode."""


@dataclass(eq=False)
class Session:
    """One episode, and what has been seen of its caller."""

    environment: ServedEnvironment
    caller: Caller
    """Who reset it."""
    cookie: str
    """The cookie that the reset set. Empty if the caller sent an `X-Session-Id`."""
    named: bool
    """Whether the caller chose the `episode_id`."""
    started: int = field(default_factory=time.perf_counter_ns)
    connections: set[BaseTransport] = field(default_factory=set)
    kept_alive: BaseTransport | None = None
    """The last connection that the caller used more than once."""
    sends_cookie: bool = False
    sends_episode_id: bool = False
    stepped_anonymously: bool = False
    replaced: bool = False
    """Whether its caller has reset again. Only its `episode_id` reaches it then."""
    passed_over: bool = False
    """Whether anonymous steps have moved on to a later episode."""

    @property
    def connected(self) -> bool:
        return any(not each.is_closing() for each in self.connections)

    def belongs_to(self, caller: Caller) -> bool:
        if caller.session_id or self.caller.session_id:
            return caller.session_id == self.caller.session_id
        if caller.cookie or self.sends_cookie:
            return caller.cookie == self.cookie
        return caller.connection in self.connections and caller.resembles(self.caller)

    def could_belong_to(self, caller: Caller) -> bool:
        """Whether nothing tells this caller from the one that reset it."""
        if caller.session_id or caller.cookie or self.caller.session_id or self.sends_cookie:
            return False
        if self.kept_alive and not self.kept_alive.is_closing():
            return False
        return caller.resembles(self.caller)

    def note(self, caller: Caller) -> None:
        """Learn from a request that is known to be its caller's how the next will come."""
        self.passed_over = False
        if caller.cookie and not self.sends_cookie:
            self.sends_cookie = True
            if self.stepped_anonymously:  # by someone else, since this caller does send its cookie
                self.environment.start_again()
        if caller.connection in self.connections:
            self.kept_alive = caller.connection

    def add_connection(self, connection: BaseTransport | None) -> None:
        self.connections = {
            each for each in (*self.connections, connection) if each and not each.is_closing()
        }


class Sessions:
    """At most `capacity` episodes. Each is forgotten after `idle_seconds` without a request."""

    def __init__(self, capacity: int, idle_seconds: float) -> None:
        self._capacity, self._idle_seconds = capacity, idle_seconds
        self._sessions = TTLCache(capacity, idle_seconds)  # used as a set, least recently used first

    def reset_defaults(self, caller: Caller) -> dict[str, Any]:
        """The arguments of a reset that carries on from the caller's last."""
        if own := self._current(caller):
            return own.environment.next_reset()
        similar = [each for each in self._anonymous(caller) if each.stepped_anonymously or not each.connected]
        return _latest(similar).environment.same_task() if similar else {}

    def add(self, session: Session) -> None:
        """Make a newly reset episode its caller's."""
        caller = session.caller
        previous = self._current(caller)
        if len(self._sessions) >= self._capacity:
            del self._sessions[self._spare(caller, previous)]
        if previous:
            previous.note(caller)
            previous.replaced = True
            session.connections, session.kept_alive = previous.connections, previous.kept_alive
            if caller.session_id and not previous.named:
                self._sessions.pop(previous, None)
        else:
            for each in self._anonymous(caller):
                if each.kept_alive:  # its caller has hung up, and this may be that caller starting over
                    each.passed_over = True
        session.sends_cookie = bool(caller.cookie)
        session.add_connection(caller.connection)
        self._renew(session)

    def find(self, caller: Caller, episode_id: str | None, stepping: bool) -> Session | None:
        if episode_id:
            session = self._with_id(caller, episode_id)
            if session and stepping:
                session.sends_episode_id = True
        else:
            session = self._current(caller) or self._moved(caller) or self._for_anonymous(caller, stepping)
        if session is None:
            return None
        if session.belongs_to(caller):
            session.note(caller)
        elif stepping and not episode_id:
            session.stepped_anonymously = True
            session.add_connection(caller.connection)
        self._renew(session)
        return session

    def _renew(self, session: Session) -> None:
        self._sessions[session] = None

    def _current(self, caller: Caller) -> Session | None:
        """The latest episode that is known to be the caller's."""
        own = self._own(caller)
        if caller.session_id:  # callers at two addresses can choose the same name
            own = [each for each in own if each.caller.address == caller.address]
        return _latest(own) if own else None

    def _moved(self, caller: Caller) -> Session | None:
        """The episode of a caller whose address has changed, if only one has its `X-Session-Id`."""
        own = self._own(caller)
        return own[0] if len(own) == 1 else None

    def _own(self, caller: Caller) -> list[Session]:
        return [each for each in self._sessions if not each.replaced and each.belongs_to(caller)]

    def _with_id(self, caller: Caller, episode_id: str) -> Session | None:
        """Callers can choose the same `episode_id`, so the rest of the request counts too."""
        matches: list[Session] = [
            each for each in self._sessions if each.environment.episode_id == episode_id
        ]
        nearby = [each for each in matches if each.caller.address == caller.address or not each.named]
        for candidates in nearby, matches:
            if own := [each for each in candidates if each.belongs_to(caller)]:
                return _latest(own)
        if caller.session_id or not nearby:
            return None
        if similar := [each for each in nearby if each.could_belong_to(caller)]:
            return _latest(similar)
        if len(nearby) > 1:
            raise AmbiguousCallerError(
                f"{len(nearby)} callers have an episode {episode_id!r}; reset with another episode_id"
            )
        return nearby[0]

    def _anonymous(self, caller: Caller) -> list[Session]:
        """The episodes that an anonymous request from this caller could be for."""
        return [
            each
            for each in self._sessions
            if each.could_belong_to(caller)
            and not (each.replaced or each.passed_over or each.sends_episode_id)
        ]

    def _for_anonymous(self, caller: Caller, stepping: bool) -> Session | None:
        """The latest, since resetting twice leaves the first episode behind, unless the callers differed."""
        candidates = self._anonymous(caller)
        running = [each for each in candidates if not each.environment.finished]
        if caller.closes_unused_connections:  # so whoever has kept a connection open is someone else
            running = [each for each in running if each.stepped_anonymously or not each.connected] or running
        if not running:
            return _latest(candidates) if candidates else None
        latest = _latest(running)
        others = [each for each in running if each.environment.episode_id != latest.environment.episode_id]
        if others and (latest.named or any(each.kept_alive for each in running)):
            raise AmbiguousCallerError(
                f"this request could be for any of {len(others) + 1} episodes; "
                "send the episode_id from your reset's reply"
            )
        if stepping:
            for each in candidates:
                each.passed_over = each.started < latest.started
        return latest

    def _spare(self, caller: Caller, previous: Session | None) -> Session:
        """An episode to forget, so that the caller can have its place: one that has ended or been left."""
        similar = self._anonymous(caller)
        sessions: list[Session] = list(self._sessions)
        for each in sessions:
            left = each.replaced or each is previous
            if not each.connected:
                left = left or each.passed_over or (each in similar and not each.named)
            if each.environment.finished or (left and not each.sends_episode_id):
                return each
        if previous:
            return previous
        raise BusyError(
            f"all {self._capacity} sessions are in use; each ends after {self._idle_seconds:g} s idle"
        )


def _latest(sessions: list[Session]) -> Session:
    return max(sessions, key=lambda each: each.started)
