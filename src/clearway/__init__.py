"""Reinforcement-learning tasks for traffic control. Importing registers their Gymnasium ids."""

from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from clearway.agents.standalone import LoadedAgent, load_agent
from clearway.comparison.compare import compare
from clearway.core.agent import Agent, Controller
from clearway.core.errors import InputError
from clearway.core.extras import require
from clearway.evaluate.board import Board
from clearway.evaluate.contract import ContractError, check_contract
from clearway.llm.options import LanguageModel
from clearway.retiming.audit import audit
from clearway.scoring.score import score
from clearway.tasks import TASKS, register_tasks

if TYPE_CHECKING:
    from clearway.retiming.study import study as study

__version__ = version("clearway")
__all__ = [
    "TASKS",
    "Agent",
    "Board",
    "ContractError",
    "Controller",
    "InputError",
    "LanguageModel",
    "LoadedAgent",
    "audit",
    "check_contract",
    "compare",
    "load_agent",
    "score",
]

register_tasks()


def __getattr__(name: str) -> Any:
    """`study` is imported when it is first used, since it needs an extra."""
    if name != "study":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require("streets", "a study")
    from clearway.retiming.study import study

    return study
