"""`LanguageModel`: which model plays, how it is asked, and what help it gets."""

import json
from pathlib import Path
from typing import Self

from pydantic import Field, JsonValue, field_validator, model_validator

from clearway.core.config import Config

_SET_ELSEWHERE = {
    "model": "name it as the agent llm:NAME",
    "messages": "use the option prompt",
    "temperature": "use the option temperature",
    "max_tokens": "set LLM_MAX_TOKENS",
    "max_completion_tokens": "set LLM_MAX_TOKENS",
    "stream": "replies are read whole",
}


class LanguageModel(Config):
    """An agent for `clearway.score`. Options that it leaves out are those given for the whole board."""

    model: str | None = Field(None, min_length=1)
    """The model that plain llm asks, in place of MODEL_NAME."""
    brief: bool = False
    """A short prompt, for small models."""
    prompt: Path | None = None
    """A file with your own instructions, in which {rules} stands for ours."""
    hint: bool = False
    """Show the recommendation of rule-based."""
    fallback: bool = False
    """Let rule-based act when a reply is unusable, instead of holding."""
    temperature: float | None = Field(None, ge=0, le=2)
    """By default 0, or the endpoint's own if it refuses that."""
    request_fields: dict[str, JsonValue] = Field(default={})
    """More fields for each request, as a JSON object."""
    reuse_replies: bool = False
    """At temperature 0, send a repeated prompt only once."""
    concurrency: int = Field(8, ge=1, le=64)
    """The requests that are sent at once: 8, and at most 64."""
    transcripts: Path | None = None
    """Save the prompts and replies in this folder."""

    @property
    def name(self) -> str:
        """On the board."""
        return f"llm:{self.model}" if self.model else "llm"

    @field_validator("request_fields", mode="before")
    @classmethod
    def _from_json(cls, fields: object) -> object:
        try:
            return json.loads(fields) if isinstance(fields, str) else fields
        except ValueError:
            raise ValueError("""it should be a JSON object, such as '{"top_p": 0.9}'""") from None

    @field_validator("request_fields")
    @classmethod
    def _none_of_our_own(cls, fields: dict[str, JsonValue]) -> dict[str, JsonValue]:
        for name in fields:
            if name in _SET_ELSEWHERE:
                raise ValueError(f"it cannot have {name}; {_SET_ELSEWHERE[name]}")
        return fields

    @model_validator(mode="after")
    def _reuse_only_what_repeats(self) -> Self:
        if self.reuse_replies and self.temperature:
            raise ValueError("reuse_replies needs temperature 0, since sampled replies should differ")
        return self
