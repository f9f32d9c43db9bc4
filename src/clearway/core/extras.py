"""The optional dependencies."""

from importlib.util import find_spec

from clearway.core.errors import JobError

_NETWORKS = ("pettingzoo", "bs4", "cmaes", "tomlkit", "python_calamine", "dateutil", "xlrd")
_TRACKS = ("pettingzoo", "bs4", "pandas", "pyproj", "shapely")
_TRAIN = ("torch", "safetensors", "tensorboard", "matplotlib")
_MODULES = {
    "train": _TRAIN,
    "onnx": ("onnxruntime",),
    "export": (*_TRAIN, "onnx", "onnxscript", "onnxruntime"),
    "plots": ("matplotlib",),
    "video": ("imageio_ffmpeg",),
    "serve": ("openenv", "uvicorn", "cachetools", "fastapi_offline"),
    "llm": ("openai",),
    "networks": _NETWORKS,
    "streets": (*_NETWORKS, "sumolib", "libsumo", "sumo"),
    "tracks": _TRACKS,
    "bluesky": (*_TRACKS, "bluesky"),
    "ray": ("ray",),
    "minari": ("minari", "h5py"),
    "sb3": ("stable_baselines3", "sb3_contrib"),
}


def installed(extra: str) -> bool:
    return all(map(find_spec, _MODULES[extra]))


def how_to_install(extra: str, purpose: str) -> str:
    return f'{purpose} needs the [{extra}] extra: in your clone, run pip install ".[{extra}]"'


def require(extra: str, purpose: str) -> None:
    if not installed(extra):
        raise JobError(how_to_install(extra, purpose))
