"""An OpenAI-compatible endpoint, as the environment's variables describe it. Needs the `llm` extra."""

import logging
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import openai
from pydantic import BaseModel, Field, ValidationError

from clearway.core.config import Config
from clearway.core.errors import InputError

DEFAULT_MODEL = "Qwen/Qwen2.5-72B-Instruct"


class _Limits(Config):
    LLM_TIMEOUT: float = Field(60, gt=0)  # seconds, per attempt
    LLM_MAX_TOKENS: int = Field(512, ge=1)  # per reply


class _Message(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0


class _Completion(BaseModel):
    """The client does not check what a server sends."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Reply(NamedTuple):
    text: str = ""
    fault: str | None = None
    """Why there is no whole reply."""
    prompt_tokens: int = 0
    completion_tokens: int = 0


class Endpoint:
    def __init__(self, variables: Mapping[str, str] = os.environ) -> None:
        given = {name: value.strip() for name, value in variables.items() if value.strip()}
        url, self._key = given.get("API_BASE_URL", ""), given.get("API_KEY") or given.get("HF_TOKEN", "")
        if not url.startswith(("http://", "https://")):
            raise InputError(
                "set API_BASE_URL to an OpenAI-compatible endpoint, such as http://localhost:8000/v1"
            )
        if not (self._key and self._key.isascii() and self._key.isprintable()):
            raise InputError(
                "set API_KEY or HF_TOKEN to the endpoint's key, in plain characters; any "
                "word, if it needs none"
            )
        self.model = given.get("MODEL_NAME", DEFAULT_MODEL)
        self._limits = _Limits(**{name: given[name] for name in _Limits.model_fields if name in given})
        try:
            self._host = urlsplit(url).netloc.rpartition("@")[2]
            self._client = openai.OpenAI(base_url=url, api_key=self._key, timeout=self._limits.LLM_TIMEOUT)
        except Exception:  # its HTTP library has an error of its own for a bad address
            raise InputError("API_BASE_URL is not a valid address") from None

    def check(self) -> None:
        """Ask for one token. A busy or slow endpoint passes: its steps fall back, and are counted."""
        try:
            self._complete(self._client, [{"role": "user", "content": "Hello"}], 1)
        except (openai.AuthenticationError, openai.PermissionDeniedError) as error:
            raise self._refusal("refused the key in API_KEY or HF_TOKEN", error) from None
        except (openai.RateLimitError, openai.InternalServerError) as error:
            logging.getLogger("clearway").warning(
                "%s", self._refusal("is in trouble, so steps may fall back", error)
            )
        except openai.APIStatusError as error:
            raise self._refusal(
                f"did not accept MODEL_NAME={self.model}, or API_BASE_URL's path", error
            ) from None
        except openai.APIConnectionError as error:
            if type(error.__cause__).__name__ != "ReadTimeout":
                raise self._refusal(
                    "cannot be reached; check API_BASE_URL", error.__cause__ or error
                ) from None
        except ValidationError:
            raise self._refusal("did not answer as a chat endpoint does", "check API_BASE_URL") from None

    def ask(self, system: str, user: str, seconds: float = float("inf")) -> Reply:
        """The client retries rate limits, server errors and timeouts, as far as `seconds` leaves time for."""
        client, timeout = self._client, self._limits.LLM_TIMEOUT
        if seconds < (client.max_retries + 1) * timeout:
            client = client.with_options(
                timeout=min(seconds, timeout), max_retries=max(int(seconds / timeout) - 1, 0)
            )
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        try:
            completion = self._complete(client, messages, self._limits.LLM_MAX_TOKENS)
        except openai.APITimeoutError:
            return Reply(fault="timeout")
        except (openai.APIError, ValidationError):
            return Reply(fault="endpoint")
        choice, usage = completion.choices[0], completion.usage or _Usage()
        fault = "cut_off" if choice.finish_reason == "length" else None
        return Reply(choice.message.content or "", fault, usage.prompt_tokens, usage.completion_tokens)

    def without_key(self, text: str) -> str:
        """Servers quote the key back in their errors. A word standing in for a key may be part of others."""
        return re.sub(
            rf"(?<!\w){re.escape(self._key)}(?!\w)" if len(self._key) < 8 else re.escape(self._key),
            "[key]",
            text,
        )

    def _complete(self, client: openai.OpenAI, messages: Any, max_tokens: int) -> _Completion:
        response = client.chat.completions.with_raw_response.create(
            model=self.model, messages=messages, max_tokens=max_tokens, temperature=0
        )
        return _Completion.model_validate_json(response.content)

    def _refusal(self, what: str, error: object) -> InputError:
        return InputError(f"the endpoint at {self._host} {what}: {self.without_key(str(error))[:300]}")
