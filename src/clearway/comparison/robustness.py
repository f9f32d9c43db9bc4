"""The columns of a robustness table: a scenario with no fault, and with each fault in turn."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from clearway.core.errors import InputError
from clearway.core.task import Task


class Case(NamedTuple):
    """One column of a comparison."""

    heading: str
    scenario: str
    """The user's name for it, which is what chooses a method's runs."""
    settings: Mapping[str, Any]


def with_each_fault(task: Task[Any], scenarios: Mapping[str, Mapping[str, Any]]) -> list[Case]:
    """A fault is at the level that a scenario gives, or else at the task's usual one."""
    if not task.faults:
        raise InputError(f"a robustness table needs faults, and {task.name} has none; only street has them")
    cases = []
    for name, settings in scenarios.items():
        prefix = f"{name}, " if len(scenarios) > 1 else ""
        sound = {**settings, **dict.fromkeys(task.faults, 0)}
        cases.append(Case(f"{prefix}no faults", name, sound))
        for fault, usual in task.faults.items():
            level = getattr(task.configure({fault: settings.get(fault, usual)}), fault)
            if level:
                cases.append(Case(f"{prefix}{fault} {level:g}", name, sound | {fault: level}))
    return cases
