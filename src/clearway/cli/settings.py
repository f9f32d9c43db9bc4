"""A task's settings, and other groups of them, as options.

Typer takes a command's own options and leaves the rest. Those depend on the task, and some take any
number of values, which Typer cannot do. So `argparse` reads them, and each group checks its own.
"""

import argparse
import difflib
import re
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from clearway.core.config import Config
from clearway.core.errors import InputError
from clearway.core.task import Task
from clearway.llm.options import LanguageModel

TAKES_SETTINGS = {"allow_extra_args": True, "ignore_unknown_options": True}  # for Typer
_HELP_WIDTH, _NAME_WIDTH = 76, 22  # characters


class UnknownOptionError(InputError):
    """A task can have dozens of settings, so this names only the options that look like the one given."""

    def __init__(self, given: str, known: Sequence[str]) -> None:
        self.given, self.known = given, known
        if alike := difflib.get_close_matches(given, known, cutoff=0.8):
            hint = f"did you mean {' or '.join(alike)}?"
        else:
            hint = "--help lists the command's options, and `clearway tasks TASK` lists a task's settings"
        super().__init__(f"unknown option {given!r}; {hint}")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(re.sub(r"argument (\S+): expected (.+) argument", r"\1 takes \2 value", message))


def option_name(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def as_words(value: object) -> list[str]:
    """A setting's value as it is typed."""
    return [str(each) for each in value] if isinstance(value, tuple) else [str(value)]


def as_options(settings: Mapping[str, Any]) -> list[str]:
    """The reverse of `parse_settings`."""
    return [word for name, value in settings.items() for word in (option_name(name), *as_words(value))]


def parse_settings(task: Task[Any], words: Sequence[str]) -> dict[str, Any]:
    """`--n-flights 2 --n-range 2 2` as checked keyword arguments."""
    return parse_options(words, task.defaults)[0]


def parse_with_llm(task: Task[Any], words: Sequence[str]) -> tuple[dict[str, Any], LanguageModel]:
    """The task's settings, and the options for language models."""
    settings, llm = parse_options(words, task.defaults, LanguageModel())
    return settings, LanguageModel(**llm)


def parse_options(words: Sequence[str], *groups: Config) -> list[dict[str, Any]]:
    """For each group of defaults, the checked values of those that `words` gives."""
    defaults = {name: default for group in groups for name, default in group}
    for group in groups:  # a list takes any number of values, however many the group has now
        defaults |= {name: () for name, field in type(group).model_fields.items() if field.default == ()}
    parser = _Parser(add_help=False, allow_abbrev=False, argument_default=argparse.SUPPRESS)
    for name, default in defaults.items():
        _add_option(parser, name, default)
    found, rest = parser.parse_known_args(words)
    if rest and rest[0].startswith("--"):
        raise UnknownOptionError(rest[0].partition("=")[0], [option_name(name) for name in defaults])
    if rest:
        raise InputError(
            f"unexpected argument {rest[0]!r}; is an option's name missing before it? See --help"
        )
    parsed = []
    for group in groups:
        given = {name: getattr(found, name) for name, _ in group if name in found}
        parsed.append({name: value for name, value in group.replace(given) if name in given})
    return parsed


def _add_option(parser: argparse.ArgumentParser, name: str, default: object) -> None:
    if isinstance(default, bool):
        parser.add_argument(option_name(name), nargs="?", const=True)
        parser.add_argument(option_name(f"no_{name}"), dest=name, action="store_false")
    elif default == ():
        parser.add_argument(option_name(name), nargs="+", action="extend")
    elif isinstance(default, tuple):
        parser.add_argument(option_name(name), nargs=len(default))
    else:
        parser.add_argument(option_name(name))


def meaning_of(options: type[Config], name: str) -> str:
    """A field's docstring, on one line."""
    return " ".join((options.model_fields[name].description or "").split())


def help_for(options: type[Config], heading: str, but: str = "") -> str:
    """For the end of a command's help, a list of the options that `parse_options` takes."""
    entries = [
        textwrap.fill(
            meaning_of(options, name),
            _HELP_WIDTH,
            initial_indent=f"  {option_name(name)} ".ljust(_NAME_WIDTH),
            subsequent_indent=" " * _NAME_WIDTH,
            break_on_hyphens=False,
        )
        for name in options.model_fields
        if name != but
    ]
    return "\n".join([f"\b\n{heading}:", *entries])
