"""The decorators that turn rules into machine code, and the disk cache behind them.

Compiled code allocates nothing, counts no references and checks no bounds: Python hands it
checked input and every buffer that it writes. Fast-math stays off, so that an episode does
not depend on the processor.
"""

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import register_jitable
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # one element of an array of records; its fields are attributes
F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rf"^from ({_PACKAGE.name}[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def record(*fields: tuple[Any, ...]) -> np.dtype[Any]:
    """The dtype of a struct whose fields read as attributes, in Python and in compiled code."""
    return np.dtype((np.record, np.dtype(list(fields), align=True)))


def rule(function: F) -> F:
    """Compile a function into each kernel that calls it. Called from Python, it runs as written."""
    return cast(F, register_jitable(forceinline=True, pipeline_class=_RuleCompiler, **_OPTIONS)(function))


def template(function: F) -> F:
    """Like `rule`, for a function that takes rules as arguments and would otherwise miss the cache."""
    return cast(F, numba.njit(inline="always", **_OPTIONS)(function))


def kernel(function: F) -> F:
    """Compile an entry point from Python. It releases the GIL and is cached on disk."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:
        compiled._cache = _SourceCache(function)
    return cast(F, compiled)


def in_python(function: F) -> F:
    """A template as it is written."""
    return cast(F, getattr(function, "py_func", function))


class _RuleCompiler(Compiler):  # type: ignore[misc]
    """Leaves a rule as LLVM's intermediate code, to be optimised and emitted once, as part of its kernel.

    Numba would do both for each rule as well, which is a fifth of the time of a first compile. It has no
    option to skip them, so this overrides private names of its own.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.state.library = _RuleLibrary(self.state.targetctx.codegen(), "rule")


class _RuleLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> SimpleNamespace:
        """With no machine code, there is no Python environment to attach to it."""
        return SimpleNamespace(set_env=lambda name, environment: None)


class _SourceCache(NullCache):  # type: ignore[misc]
    """Numba's cache, keyed on every source that a kernel can reach and not just on its own file."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._part = function.__module__.partition(".")[2].partition(".")[0]
        try:
            self._disk = FunctionCache(function)
        except RuntimeError:  # no folder is writable, so each process compiles for itself
            self._disk = NullCache()
        else:
            self._disk._cache_file._source_stamp = _digest(function.__module__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            found = self._disk.load_overload(signature, context)
        except Exception:  # unpickling a damaged file can raise anything
            found = None
            with suppress(OSError):
                self._disk.flush()  # an empty index, which the next save fills
        if found is None:
            _announce(self._part)
        return found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):  # with a full disk, or an index that cannot be replaced, it runs uncached
            self._disk.save_overload(signature, compiled)


@cache
def _announce(part: str) -> None:
    """Once for each part, such as `street`, however many kernels it has."""
    message = "Compiling the %s code for this computer. This is done once, and can take half a minute ..."
    logging.getLogger("clearway").warning(message, part)


def _digest(module: str) -> bytes:
    """Of a module, and all of ours that it imports, directly or not."""
    modules = [module]
    for each in modules:  # grows as it goes
        modules += [name for name in _imports(each) if name not in modules]
    return hashlib.sha256(b"".join(map(_source, modules))).digest()


@cache
def _imports(module: str) -> list[str]:
    names = []
    for package, imported in _IMPORT.findall(_source(module).decode()):
        names += [package, *(f"{package}.{name}" for name in re.findall(r"\w+", imported))]
    return [name for name in dict.fromkeys(names) if _source(name)]


@cache
def _source(module: str) -> bytes:
    """Empty for what is not a module. A package's `__init__` holds no rule and no constant of one."""
    path = _PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_bytes() if path.is_file() else b""
