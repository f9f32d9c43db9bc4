"""The errors that bad input raises, and the checks that several layers share."""

from collections.abc import Collection, Iterable
from numbers import Integral

import gymnasium


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and what would be accepted."""


class JobError(InputError):
    """Bad input that is not one agent's fault, so it ends the whole job and not only that agent's part."""


class ResetNeededError(InputError, gymnasium.error.ResetNeeded):
    """An episode was stepped before its reset or after its end."""


def unknown(kind: str, name: object, accepted: Iterable[str]) -> InputError:
    return InputError(f"unknown {kind} {name!r}; choose from {', '.join(accepted)}")


def whole_number(name: str, value: object, lowest: int, highest: int) -> int:
    """Return `value` as an int, if it is a whole number within the inclusive bounds."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        raise InputError(f"{name} must be a whole number from {lowest:,} to {highest:,}, not {value!r}")
    return int(value)


def check_known(kind: str, names: Iterable[object], accepted: Collection[str]) -> None:
    for name in names:
        if name not in accepted:
            raise unknown(kind, name, accepted or ["none"])


def and_more(count: int) -> str:
    """The end of a list in a message, for those that it leaves out."""
    return f" and {count:,} more" if count > 0 else ""
