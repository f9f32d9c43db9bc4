"""What an endpoint sends back: a reply, or the reason that there is none."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

_CUT_OFF = ("length", "max_tokens", "model_length")  # finish reasons
_REFUSED = ("content_filter", "content_policy_violation", "refusal")  # finish reasons and error codes


class Reply(NamedTuple):
    text: str = ""
    fault: str | None = None
    """Why there is no whole reply."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0
    """That it took, retries included."""


@dataclass
class RequestError(Exception):
    """A request that the model did not answer."""

    message: str
    status: int | None = None
    """Of the HTTP response, if one came."""
    code: str = ""
    parameter: str = ""
    """The field of the request that the server blames."""
    retry_after: float | None = None
    """The seconds that the server asks us to wait."""
    timed_out: bool = False
    """Whether the server was too slow. One that cannot be reached is not."""

    @property
    def out_of_credit(self) -> bool:
        return self.status == 402 or self.code == "insufficient_quota"  # which OpenAI sends as a 429

    @property
    def temporary(self) -> bool:
        """Whether the same request may work later."""
        if self.status is None:
            return True
        return (self.status in (408, 409, 429) or self.status >= 500) and not self.out_of_credit


class _Part(BaseModel):
    type: str = "text"
    text: Any = None
    refusal: str | None = None


class _Message(BaseModel):
    content: str | list[_Part | str] | None = None
    refusal: str | None = None


class _Choice(BaseModel):
    message: _Message | None
    finish_reason: str | None = None


_Tokens = Annotated[int, BeforeValidator(lambda count: count or 0)]


class _Usage(BaseModel):
    prompt_tokens: _Tokens = 0
    completion_tokens: _Tokens = 0


class _Completion(BaseModel):
    """The client does not check what a server sends."""

    choices: list[_Choice] = Field(min_length=1)
    usage: Annotated[_Usage | Any, Field(union_mode="left_to_right")] = None
    """A reply is good whatever its token counts look like."""


def read_reply(body: bytes) -> Reply:
    """From the body of a successful response."""
    try:
        completion = _Completion.model_validate_json(body)
    except ValidationError:
        raise RequestError(body.decode(errors="replace"), status=200) from None
    choice = completion.choices[0]
    message = choice.message or _Message()
    content = message.content if isinstance(message.content, list) else [message.content or ""]
    parts = [_Part(text=part) if isinstance(part, str) else part for part in content]
    text = "".join(str(part.text or "") for part in parts if part.type in ("text", "output_text"))
    refusal = message.refusal or "".join(part.refusal or "" for part in parts)

    fault = None
    if refusal or choice.finish_reason in _REFUSED:
        text, fault = refusal or text, "refused"
    elif choice.finish_reason in _CUT_OFF:
        fault = "cut_off"
    usage = completion.usage if isinstance(completion.usage, _Usage) else _Usage()
    return Reply(text, fault, usage.prompt_tokens, usage.completion_tokens)


def read_error(status: int, headers: Mapping[str, str], body: object) -> Reply:
    """Raises `RequestError`, unless the error is only a server's way to report a refusal or a cut-off."""
    if isinstance(body, list) and body:  # as Google sends it
        body = body[0].get("error", body) if isinstance(body[0], dict) else body
    fields = body if isinstance(body, dict) else {}
    message, code = _message_of(body), str(fields.get("code") or "")
    if code in _REFUSED:
        return Reply(message, "refused")
    if "output limit was reached" in message:  # OpenAI, when a model spends every token on thinking
        return Reply(fault="cut_off")
    raise RequestError(message, status, code, str(fields.get("param") or ""), _retry_after(headers))


def _message_of(body: object) -> str:
    """The server's own words, without the copy of our request that FastAPI's errors carry."""
    if isinstance(body, list):
        return "; ".join(map(_message_of, body))
    if isinstance(body, dict):
        if "msg" in body:
            return f"{body.get('loc', '')} {body['msg']}"
        for name in ("message", "detail"):
            if body.get(name):
                return _message_of(body[name])
    return str(body or "")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Servers give milliseconds, seconds or a date."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) / per_second)
    with suppress(KeyError, ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
