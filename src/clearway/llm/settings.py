"""The environment's variables that describe an endpoint, and which credentials each host may see."""

import os
import re
from collections.abc import Mapping

from pydantic import Field

from clearway.core.config import Config
from clearway.core.errors import InputError

DEFAULT_MODEL = "Qwen/Qwen2.5-72B-Instruct"

# Spaces (hf.space) are left out, because anyone can run code there.
_HUGGING_FACE = ("huggingface.co", "hf.co", "endpoints.huggingface.cloud")
_OPENAI = ("api.openai.com",)
_OPENAI_HEADERS = {"OPENAI_ORG_ID": "OpenAI-Organization", "OPENAI_PROJECT_ID": "OpenAI-Project"}


class _Limits(Config):
    LLM_TIMEOUT: float = Field(60, gt=0, le=86_400)  # seconds, per attempt
    LLM_MAX_TOKENS: int | None = Field(None, ge=1)  # per reply


_NAMES = ("API_BASE_URL", "API_KEY", "HF_TOKEN", "MODEL_NAME", *_Limits.model_fields, *_OPENAI_HEADERS)


def usable_variables(variables: Mapping[str, str] = os.environ) -> dict[str, str]:
    """Every variable that is read, blank if it is unset or holds a credential for another host."""
    usable = {name: variables.get(name, "").strip() for name in _NAMES}
    url = usable["API_BASE_URL"]
    if usable["API_KEY"] or not _is_https_at(url, _HUGGING_FACE):
        usable["HF_TOKEN"] = ""
    if not _is_https_at(url, _OPENAI):
        usable |= dict.fromkeys(_OPENAI_HEADERS, "")
    return usable


def _is_https_at(url: str, domains: tuple[str, ...]) -> bool:
    """Only a plain host name matches, so that no parser can find a different host in the same address."""
    found = re.match(r"https://([a-z0-9.-]+)(:[0-9]+)?(/|\Z)", url.lower())
    if not found:
        return False
    host = found[1].removesuffix(".")
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)


class Settings:
    def __init__(self, variables: Mapping[str, str]) -> None:
        given = {name: value for name, value in usable_variables(variables).items() if value}
        self.url = given.get("API_BASE_URL", "")
        if not self.url.lower().startswith(("http://", "https://")):
            raise InputError(
                "set API_BASE_URL to an OpenAI-compatible endpoint, such as http://localhost:8000/v1"
            )
        for name in ("API_KEY", "HF_TOKEN", *_OPENAI_HEADERS):
            if name in given and not (given[name].isascii() and given[name].isprintable()):
                raise InputError(f"{name} must be in plain ASCII characters, on one line")
        self.key_variable = "HF_TOKEN" if "HF_TOKEN" in given else "API_KEY"
        self.key = given.get(self.key_variable, "")
        self.token_withheld = not self.key and bool(variables.get("HF_TOKEN", "").strip())
        self.headers = {header: given[name] for name, header in _OPENAI_HEADERS.items() if name in given}
        self.model = given.get("MODEL_NAME", DEFAULT_MODEL)
        limits = _Limits(**{name: given[name] for name in _Limits.model_fields if name in given})
        self.timeout, self.max_tokens = limits.LLM_TIMEOUT, limits.LLM_MAX_TOKENS

    def without_key(self, text: str) -> str:
        """Servers quote the key back in their errors. A short key may also be part of ordinary words."""
        if not self.key:
            return text
        if len(self.key) < 8:
            return re.sub(rf"(?<!\w){re.escape(self.key)}(?!\w)", "[key]", text)
        return text.replace(self.key, "[key]")
