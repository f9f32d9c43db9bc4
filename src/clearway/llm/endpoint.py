"""An OpenAI-compatible endpoint: the check before play, and retries within a deadline."""

import logging
import math
import os
import time
from collections.abc import Mapping
from dataclasses import replace

from clearway.core.errors import InputError
from clearway.llm.connection import Connection
from clearway.llm.options import LanguageModel
from clearway.llm.reply import Reply, RequestError
from clearway.llm.request import REJECTED, RequestForm
from clearway.llm.settings import Settings

_ATTEMPTS = 3
_FIRST_WAIT = 0.5  # seconds before a retry if the server names none; it doubles each time


class Endpoint:
    def __init__(
        self, variables: Mapping[str, str] = os.environ, options: LanguageModel | None = None
    ) -> None:
        options = options or LanguageModel()
        self.settings = Settings({**variables, "MODEL_NAME": options.model} if options.model else variables)
        self.form = RequestForm(
            temperature=options.temperature or 0,
            keeps_temperature=options.temperature is not None,
            more_fields=options.request_fields,
        )
        """The last that the endpoint accepted."""
        self._connection = Connection(self.settings)
        self._reported: set[int | None] = set()

    def check(self, seconds: float = math.inf) -> None:
        """Ask for one token, in the form that the steps will use, and raise `InputError` if that cannot work.

        A busy or slow endpoint passes: the steps that it fails are counted.
        """
        deadline, form = self._deadline(seconds), self.form
        max_tokens: int | None = 1
        while time.monotonic() < deadline:
            try:
                self._request(form, "Answer briefly.", "Hello", max_tokens, deadline)
                return
            except RequestError as error:
                rejected = error.status in REJECTED
                if rejected and "token" in error.message and max_tokens != self.settings.max_tokens:
                    max_tokens = self.settings.max_tokens  # some endpoints have a lowest limit
                elif rejected and form.system_role:
                    form = replace(form, system_role=False)  # not every server says that this is why
                elif error.timed_out or (error.status and error.temporary):
                    self._report(error)
                    return
                else:
                    raise InputError(self._explain(error)) from None

    def ask(self, system: str, user: str, seconds: float = math.inf) -> Reply:
        """Returns within `seconds`, whatever the endpoint does."""
        started = time.monotonic()
        try:
            reply = self._request(self.form, system, user, self.settings.max_tokens, self._deadline(seconds))
        except RequestError as error:
            self._report(error)
            reply = Reply(fault="timeout" if error.timed_out else "endpoint")
        return reply._replace(seconds=time.monotonic() - started)

    def _deadline(self, seconds: float) -> float:
        return time.monotonic() + min(seconds, _ATTEMPTS * self.settings.timeout)

    def _request(
        self, form: RequestForm, system: str, user: str, max_tokens: int | None, deadline: float
    ) -> Reply:
        """Changes the form as the endpoint asks, and retries what is temporary while there is time."""
        timeout, failures = self.settings.timeout, 0
        while (left := deadline - time.monotonic()) > 0:
            try:
                reply = self._connection.send(form.fields(system, user, max_tokens), min(left, timeout))
            except RequestError as error:
                if (changed := form.without_cause_of(error)) != form:
                    form = changed
                    continue
                wait = error.retry_after
                if wait is None:
                    wait = 0 if error.timed_out else min(_FIRST_WAIT * 2**failures, timeout / 2)
                failures += 1
                in_time = wait <= timeout and time.monotonic() + wait < deadline
                if not (error.temporary and failures < _ATTEMPTS and in_time):
                    raise
                time.sleep(wait)
            else:
                self.form = form
                return reply
        raise RequestError("no time was left", timed_out=True)

    def _report(self, error: RequestError) -> None:
        """Say why steps are being lost, once for each HTTP status."""
        if error.status not in self._reported:
            self._reported.add(error.status)
            logging.getLogger("clearway").warning("Steps may go unanswered: %s", self._explain(error))

    def _explain(self, error: RequestError) -> str:
        """One line, which ends in the server's own words."""
        settings, denied = self.settings, error.status in (401, 403)
        if error.timed_out:
            cause = "is too slow for LLM_TIMEOUT, or for the time left"
        elif error.status is None:
            cause = "cannot be reached; check API_BASE_URL"
        elif error.out_of_credit:
            cause = "wants payment, because the account is out of credit"
        elif denied and settings.key:
            cause = f"refused the key in {settings.key_variable}"
        elif denied:
            cause = "wants a key, and got none from API_KEY or HF_TOKEN"
        elif error.status == 404 or error.code == "model_not_found":
            cause = f"did not accept MODEL_NAME={settings.model}, or API_BASE_URL's path"
        elif error.temporary:
            cause = "is busy or in trouble"
        elif error.status < 400 or error.status == 405:
            cause = "did not answer as a chat endpoint does; check API_BASE_URL"
        else:
            cause = "rejected the request"
        if not settings.key and (denied or settings.token_withheld):
            cause += " (HF_TOKEN goes only to Hugging Face over HTTPS; set API_KEY for any other host)"
        words = settings.without_key(error.message)[:300]
        words = "".join(letter if letter.isprintable() else " " for letter in words)
        status = f"HTTP {error.status} " if error.status else ""
        return f"the endpoint at {self._connection.host} {cause}: {status}{words}"
