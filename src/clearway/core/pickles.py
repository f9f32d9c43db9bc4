"""Reading the plain data in a pickle, without importing or calling anything that it names."""

import io
import pickle
from typing import Any

import numpy as np

from clearway.core.compile import Array


class Inert:
    """Stands in for any object: what it would have been made from, and its state."""

    name = ""
    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: object, value: object) -> None:
        """The items of an unknown kind of mapping or list are dropped."""

    def append(self, item: object) -> None: ...


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[Inert]:
        return type("Inert", (Inert,), {"name": name})


def read_inertly(content: bytes) -> Any:
    """Numbers, text, lists and dicts as they are, and all else as `Inert`. Raises ValueError if damaged."""
    try:
        return _Reader(io.BytesIO(content)).load()
    except Exception as error:  # a damaged pickle can raise anything
        raise ValueError(f"it is not a whole pickle ({error})") from None


def floats_of(found: object) -> Array:
    """The NumPy array of floats that an `Inert` stands for."""
    match found:
        case Inert(name="_frombuffer", arguments=(content, kind, shape, order)):
            pass
        case Inert(name="_reconstruct", state=(_, shape, kind, by_column, content)):
            order = "F" if by_column else "C"
        case _:
            raise ValueError("it has no array where one should be")
    match kind:
        case Inert(arguments=("f4" | "f8" as code, *_), state=(_, "<" | ">" as byte_order, *_)):
            return np.frombuffer(content, byte_order + code).reshape(shape, order=order)
    raise ValueError("its array is not of floats")
