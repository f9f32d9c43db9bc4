"""One request to an endpoint, which ends on time and carries only our own headers. Needs the `llm` extra."""

import threading
import time
from concurrent.futures import Future
from typing import Any

import openai

from clearway.core.errors import InputError
from clearway.llm.reply import Reply, RequestError, read_error, read_reply
from clearway.llm.settings import Settings

_LONGEST_CONNECT = 10  # seconds


class _Client(openai.OpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """The stock client adds headers from the OPENAI_* variables here, whatever the host."""
        return {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": self.user_agent,
        }


class Connection:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        authorization = f"Bearer {settings.key}" if settings.key else openai.Omit()
        self._headers: dict[str, str | openai.Omit] = {**settings.headers, "Authorization": authorization}
        try:
            # With no api_key, the client would take OPENAI_API_KEY.
            self._client = _Client(base_url=settings.url, api_key=settings.key or "unused", max_retries=0)
        except Exception as error:  # its HTTP library has errors of its own
            raise InputError(
                f"API_BASE_URL, or a proxy variable, is not a valid address ({type(error).__name__})"
            ) from None
        self.host = self._client.base_url.netloc.decode()

    def send(self, fields: dict[str, Any], seconds: float) -> Reply:
        """Returns or raises `RequestError` within `seconds`.

        The client's timeout applies to each read, so a server that trickles bytes never meets it.
        The request therefore runs in a thread that we need not wait for.
        """
        outcome: Future[Reply] = Future()

        def run() -> None:
            try:
                outcome.set_result(self._exchange(fields, seconds))
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        try:
            return outcome.result(seconds)
        except TimeoutError:
            raise RequestError(f"no whole reply in {seconds:.3g} s", timed_out=True) from None

    def _exchange(self, fields: dict[str, Any], seconds: float) -> Reply:
        deadline, body = time.monotonic() + seconds, bytearray()
        # Connecting gives up first, which tells a server that is absent from one that is slow.
        timeout = openai.Timeout(seconds, connect=min(self._settings.timeout / 2, _LONGEST_CONNECT))
        try:
            with self._client.chat.completions.with_streaming_response.create(
                model=self._settings.model, extra_headers=self._headers, timeout=timeout, **fields
            ) as response:
                for chunk in response.iter_bytes():
                    if time.monotonic() > deadline:
                        raise TimeoutError  # hang up, so that the server can stop its work
                    body += chunk
        except openai.APIStatusError as error:
            return read_error(error.status_code, error.response.headers, error.body)
        except Exception as error:  # the client wraps its HTTP library's errors only until the body starts
            cause = (error.__cause__ or error) if isinstance(error, openai.APIError) else error
            if type(cause).__name__ in ("TimeoutError", "ReadTimeout", "WriteTimeout"):
                raise TimeoutError from None
            raise RequestError(str(cause) or type(cause).__name__) from None
        return read_reply(bytes(body))
