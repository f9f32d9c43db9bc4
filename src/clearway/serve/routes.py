"""HTTP routes that keep an episode between calls, in place of OpenEnv's, which start afresh each time."""

import json
import secrets
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from fastapi import Depends, FastAPI, HTTPException, Query, Request, Response
from openenv.core.env_server.serialization import serialize_observation
from pydantic import BaseModel, ValidationError

from clearway.core.errors import InputError, ResetNeededError
from clearway.serve.callers import COOKIE, Caller, caller_of
from clearway.serve.environment import Family, ServedEnvironment
from clearway.serve.guard import describe_faults
from clearway.serve.sessions import Session, Sessions

M = TypeVar("M", bound=BaseModel)
Calling = Annotated[Caller, Depends(caller_of)]
EpisodeId = Annotated[str | None, Query(max_length=255, description="By default, the caller's latest")]


def keep_http_state(
    app: FastAPI, family: Family, make: Callable[[], ServedEnvironment], sessions: Sessions
) -> None:
    remove_routes(app, "/reset", "/step", "/state")

    @app.post("/reset", openapi_extra=body_schema(family.reset))
    async def reset(
        request: Request,
        response: Response,
        caller: Calling,
        episode_id: Annotated[str | None, Query(include_in_schema=False)] = None,
    ) -> dict[str, Any]:
        """Start an episode."""
        body = await json_object(request)
        episode_id = _take_episode_id(body, episode_id)
        environment = make()
        arguments = body | {"episode_id": episode_id}
        observation = await environment.start_async(arguments, sessions.reset_defaults(caller))
        cookie = "" if caller.session_id else caller.cookie or secrets.token_urlsafe(16)
        sessions.add(Session(environment, caller, cookie, named=bool(episode_id)))
        if cookie:
            response.set_cookie(COOKIE, cookie, httponly=True)
        return environment.names | dict(serialize_observation(observation))

    @app.post("/step", openapi_extra=body_schema(family.action))
    async def step(request: Request, caller: Calling, episode_id: EpisodeId = None) -> dict[str, Any]:
        """Take an action, given bare or as `{"action": {...}}`. `episode_id` can be in the body too."""
        body = await json_object(request)
        episode_id = _take_episode_id(body, episode_id)
        try:
            action = family.action.model_validate(
                body["action"] if isinstance(body.get("action"), dict) else body
            )
        except ValidationError as error:
            raise InputError(describe_faults(error.errors())) from None
        session = sessions.find(caller, episode_id, stepping=True)
        if session is None:
            raise ResetNeededError(_no_episode(episode_id))
        environment = session.environment
        request.state.episode = environment.names  # for a refusal to give as well
        return environment.names | dict(serialize_observation(await environment.step_async(action)))

    @app.get("/state", response_model=family.state)
    async def state(caller: Calling, episode_id: EpisodeId = None) -> Any:
        """The episode's totals and its score so far."""
        session = sessions.find(caller, episode_id, stepping=False)
        if session is None:
            raise HTTPException(404, _no_episode(episode_id))
        return session.environment.state


def _take_episode_id(body: dict[str, Any], in_query: str | None) -> str | None:
    """The request's `episode_id`, which is removed from the body."""
    in_body = body.pop("episode_id", None)
    if in_body is not None and not isinstance(in_body, str):
        raise InputError("episode_id must be text")
    if in_body and in_query and in_body != in_query:
        raise InputError("episode_id: the body and the query name different episodes; give one")
    return in_body or in_query


def _no_episode(episode_id: str | None) -> str:
    if episode_id:
        return f"this session has no episode {episode_id!r}: call reset first"
    return "this session has no episode: call reset first, or send the episode_id from your reset's reply"


def remove_routes(app: FastAPI, *paths: str) -> None:
    app.router.routes[:] = [each for each in app.routes if getattr(each, "path", "") not in paths]


async def json_object(request: Request) -> dict[str, Any]:
    """The body, whatever its content type: plain `curl -d` calls it a form."""
    try:
        body = json.loads(await request.body() or b"{}")
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"Invalid JSON: {error}") from None
    if not isinstance(body, dict):
        raise HTTPException(400, "the body must be a JSON object")
    return body


async def parse(request: Request, model: type[M]) -> M:
    try:
        return model.model_validate(await json_object(request))
    except ValidationError as error:
        raise InputError(describe_faults(error.errors())) from None


def body_schema(model: Any) -> dict[str, Any]:
    return {"requestBody": {"content": {"application/json": {"schema": model.model_json_schema()}}}}
