"""The optional dependencies."""

from importlib.util import find_spec

from clearway.core.errors import InputError

_MODULES = {
    "train": ("torch", "safetensors", "tensorboard"),
    "serve": ("openenv", "uvicorn", "cachetools"),
    "llm": ("openai",),
    "sb3": ("stable_baselines3", "sb3_contrib"),
}


def require(extra: str, purpose: str) -> None:
    if not all(map(find_spec, _MODULES[extra])):
        raise InputError(f'{purpose} needs the [{extra}] extra: in your clone, run pip install ".[{extra}]"')
