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
    """The model that the agent `llm` asks. By default, the one in the environment variable MODEL_NAME."""
    brief: bool = False
    """Use a short prompt, which suits small models."""
    prompt: Path | None = None
    """A file with your own instructions for the model. In it, {rules} is replaced by the task's rules."""
    hint: bool = False
    """Tell the model which action the rule-based agent would take."""
    fallback: bool = False
    """When a reply cannot be used, play the rule-based agent's action. Otherwise nothing is changed."""
    temperature: float | None = Field(None, ge=0, le=2)
    """The sampling temperature. By default 0, or the endpoint's own if it refuses 0."""
    request_fields: dict[str, JsonValue] = Field(default={})
    """More fields to send with each request, as a JSON object."""
    reuse_replies: bool = False
    """Send each distinct prompt only once, and reuse its reply. This needs temperature 0."""
    concurrency: int = Field(8, ge=1, le=64)
    """How many requests are sent at once. The default is 8, and the most is 64."""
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
