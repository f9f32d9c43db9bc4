"""Saying on which line of a project file a fault is."""

import difflib
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from clearway.core.errors import InputError
from clearway.core.faults import describe_fault
from clearway.formats.project.schema import KEYS

Keys = tuple[str | int, ...]  # the way from the top of the file to a table or a value
# What decides where a statement of TOML ends: the four kinds of string, a comment, a bracket, a new line.
_TOKEN = re.compile(
    r"""
    "{3} (?: \\. | [^\\] )*? "{3,5}  |  '{3} .*? '{3,5}
    |  " (?: \\. | [^"\\] )* "  |  ' [^']* '
    |  \# [^\n]*  |  [][{}\n]
    """,
    re.VERBOSE | re.DOTALL,
)


class FaultError(InputError):
    def __init__(self, keys: Keys, cause: str) -> None:
        super().__init__(cause)
        self.keys = keys


@contextmanager
def within(keys: Keys) -> Iterator[None]:
    """Puts any fault in this table."""
    try:
        yield
    except InputError as error:
        raise FaultError((*keys, *getattr(error, "keys", ())), str(error)) from None


def first_fault(error: ValidationError) -> FaultError:
    """A misspelt key comes first, since it is also why another is missing."""
    fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    keys = tuple(key for key in fault["loc"] if key not in ("approaches", "[key]", "ALL"))
    name = next((key for key in reversed(keys) if isinstance(key, str)), "the file")
    if fault["type"] == "extra_forbidden":
        return FaultError(keys, f"{name!r} is not a key here; {_advice_on_key(name)}")
    if fault["type"] == "missing":
        return FaultError(keys, f"this table needs {name!r}")
    if fault["type"] == "dict_type":
        wanted = "keys with values, in braces like { KEY = VALUE }"
        return FaultError(keys, f"{name} must be {wanted}, not {fault['input']!r:.40}")
    if fault["type"] == "float_parsing":
        return FaultError(keys, f"{name} must be a number with no unit, not {fault['input']!r:.40}")
    return FaultError(keys, describe_fault(fault, name))


def _advice_on_key(name: str) -> str:
    manual = "docs/projects.md lists the keys of each table"
    if name in KEYS:
        return f"it belongs under another heading, and {manual}"
    if alike := difflib.get_close_matches(name, KEYS, n=1, cutoff=0.8):
        return f"did you mean {alike[0]!r}?"
    return manual


def syntax_advice(error: Exception, text: str) -> str:
    """For the usual slips in a project that is typed by hand. TOML's own message names only the place."""
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    if "\\" in line:
        return "write a path with / in place of \\"
    if line.count("{") != line.count("}"):
        return "all that is between { and } must be on one line"
    if line.lstrip().startswith("["):
        return "each junction must start with [[junction]], and may have each other heading once"
    return 'a line is like KEY = VALUE, where a value is "text" in quotes, a plain number, true or false'


def line_of(text: str, keys: Keys) -> int:
    """The first line of a valid TOML text that leads furthest along these keys."""
    best_line, best = 1, (0, 0)
    table: Keys = ()
    lengths: Counter[Keys] = Counter()  # of each array of tables, so far
    for line, statement in _statements(text):
        content = tomllib.loads(statement)
        if statement.lstrip().startswith("["):
            table, content = _table_opened(content, lengths), {}
        for key in reversed(table):
            content = {key: content}  # type: ignore[dict-item]
        if (reach := _reach(content, keys)) > best:
            best_line, best = line, reach
    return best_line


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Each heading, and each key with its value, after the number of its first line."""
    line, start, depth = 1, 0, 0
    for token in _TOKEN.finditer(text + "\n"):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if token[0] == "\n" and not depth:
            statement = text[start : token.end()]
            yield line, statement
            line, start = line + statement.count("\n"), token.end()


def _table_opened(heading: Any, lengths: Counter[Keys]) -> Keys:
    """A heading that passes through an array of tables means the latest of them."""
    keys: Keys = ()
    while isinstance(heading, dict) and heading:
        ((key, heading),) = heading.items()
        keys = (*keys, key)
        lengths[keys] += isinstance(heading, list)
        if lengths[keys]:
            keys = (*keys, lengths[keys] - 1)
    return keys


def _reach(content: Any, keys: Keys) -> tuple[int, int]:
    """How many of the keys lead into the content, and how many of those are in the same letter case."""
    found = exact = 0
    for key in keys:
        inner = dict(enumerate(content)) if isinstance(content, list) else content
        if not isinstance(inner, dict):
            break
        alike = [each for each in inner if str(each).upper() == str(key).upper()]
        if not alike:
            break
        content = inner[key if key in inner else alike[0]]
        found, exact = found + 1, exact + (key in inner)
    return found, exact
