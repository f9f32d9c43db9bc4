"""One signalised junction, under two rule sets: the control tasks and the fair tasks."""

from clearway.junction.config import ALL_RED, EW_GREEN, EW_YELLOW, NS_GREEN, NS_YELLOW
from clearway.junction.control.config import ControlConfig
from clearway.junction.control.controllers import RuleBasedController
from clearway.junction.control.env import ControlEnv
from clearway.junction.control.score import Grade
from clearway.junction.fair.config import FairConfig
from clearway.junction.fair.controllers import RuleBasedAgent
from clearway.junction.fair.env import TrafficEnv, get_config

__all__ = [
    "ALL_RED",
    "EW_GREEN",
    "EW_YELLOW",
    "NS_GREEN",
    "NS_YELLOW",
    "ControlConfig",
    "ControlEnv",
    "FairConfig",
    "Grade",
    "RuleBasedAgent",
    "RuleBasedController",
    "TrafficEnv",
    "get_config",
]
