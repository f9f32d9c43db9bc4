"""HTTP routes that keep an episode between calls, in place of OpenEnv's, which start afresh each time."""

import json
from collections.abc import Callable
from typing import Annotated, Any

from cachetools import TTLCache
from fastapi import FastAPI, Header, HTTPException, Request
from openenv.core.env_server.serialization import serialize_observation
from pydantic import ValidationError

from clearway.core.errors import InputError
from clearway.serve.environment import Family, Reset, ServedEnvironment
from clearway.serve.guard import describe_faults

SessionId = Annotated[
    str, Header(max_length=128, description="Any name. Callers without one share an episode")
]


def keep_http_state(
    app: FastAPI,
    family: Family,
    make: Callable[[], ServedEnvironment],
    max_sessions: int,
    idle_seconds: float,
) -> None:
    sessions = TTLCache(max_sessions, idle_seconds)
    app.router.routes[:] = [
        each for each in app.routes if getattr(each, "path", "") not in ("/reset", "/step", "/state")
    ]

    def session(name: str) -> ServedEnvironment:
        """Using a session renews it. One that is unknown has no episode, and is not kept."""
        if (found := sessions.get(name)) is None:
            return make()
        sessions[name] = found
        assert isinstance(found, ServedEnvironment)
        return found

    @app.post("/reset", openapi_extra=body_schema(Reset))
    async def reset(request: Request, x_session_id: SessionId = "") -> dict[str, Any]:
        """Start an episode."""
        arguments = await json_object(request)
        if x_session_id not in sessions and len(sessions) >= max_sessions:
            spare = next((name for name, each in list(sessions.items()) if each.finished), None)
            if spare is None:
                raise HTTPException(
                    429, f"all {max_sessions} sessions are in use; each ends after {idle_seconds:g} s idle"
                )
            del sessions[spare]
        environment = session(x_session_id)
        observation = environment.reset(**arguments)
        sessions[x_session_id] = environment
        return dict(serialize_observation(observation))

    @app.post("/step", openapi_extra=body_schema(family.action))
    async def step(request: Request, x_session_id: SessionId = "") -> dict[str, Any]:
        """Take an action, given bare or as `{"action": {...}}`."""
        body = await json_object(request)
        try:
            action = family.action.model_validate(
                body["action"] if isinstance(body.get("action"), dict) else body
            )
        except ValidationError as error:
            raise InputError(describe_faults(error.errors())) from None
        return dict(serialize_observation(session(x_session_id).step(action)))

    @app.get("/state", response_model=family.state)
    async def state(x_session_id: SessionId = "") -> Any:
        """The episode's totals and its score so far."""
        return session(x_session_id).state


async def json_object(request: Request) -> dict[str, Any]:
    """The body, whatever its content type: plain `curl -d` calls it a form."""
    try:
        body = json.loads(await request.body() or b"{}")
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"Invalid JSON: {error}") from None
    if not isinstance(body, dict):
        raise HTTPException(400, "the body must be a JSON object")
    return body


def body_schema(model: Any) -> dict[str, Any]:
    return {"requestBody": {"content": {"application/json": {"schema": model.model_json_schema()}}}}
