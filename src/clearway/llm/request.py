"""The form of a request. Endpoints differ in what they accept, and say so when they reject one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from clearway.llm.reply import RequestError

REJECTED = (400, 422, 500)  # local servers answer 500 when a model's chat template rejects a message

# By default, under each name for the limit. OpenAI's reasoning models insist on the second, and count their
# hidden thinking against it.
_TOKENS_PER_REPLY = {"max_tokens": 512, "max_completion_tokens": 4096}
_ABOUT_ROLES = re.compile(r"\broles?\b|\b(system|developer) (message|prompt|instruction)")


@dataclass(frozen=True)
class RequestForm:
    """The defaults are what most endpoints take."""

    limit_field: str = "max_tokens"
    temperature: float | None = 0
    """None leaves it to the endpoint."""
    system_role: bool = True
    """If not, the instructions open the user's message."""
    keeps_temperature: bool = False
    """Whether the user has chosen it. An endpoint that refuses it is then an error."""
    more_fields: Mapping[str, Any] = field(default_factory=dict)

    def fields(self, system: str, user: str, max_tokens: int | None) -> dict[str, Any]:
        if self.system_role:
            messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        else:
            messages = [{"role": "user", "content": f"{system}\n\n{user}"}]
        fields = {"messages": messages, self.limit_field: max_tokens or _TOKENS_PER_REPLY[self.limit_field]}
        if self.temperature is not None:
            fields["temperature"] = self.temperature
        if self.more_fields:
            fields["extra_body"] = self.more_fields
        return fields

    def without_cause_of(self, error: RequestError) -> "RequestForm":
        """This form without the part that the error names. It is unchanged if the error names none."""
        if error.status not in REJECTED:
            return self
        complaint = f"{error.parameter} {error.message}".lower()
        if self.system_role and _ABOUT_ROLES.search(complaint):
            return replace(self, system_role=False)
        if self.limit_field == "max_tokens" and "max_tokens" in complaint:
            return replace(self, limit_field="max_completion_tokens")
        if "temperature" in complaint and not self.keeps_temperature:
            return replace(self, temperature=None)
        return self
