"""Networks of signalised junctions: the `street` task."""

from typing import TYPE_CHECKING, Any

from clearway.adapters.single import SingleAgentEnv
from clearway.core.extras import require
from clearway.street.config import StreetConfig
from clearway.street.controllers import MaxPressure
from clearway.street.forks import Forks
from clearway.street.task import STREET
from clearway.street.topology import Topology

if TYPE_CHECKING:
    from clearway.street.traci_signals import TraciSignals as TraciSignals

__all__ = ["Forks", "MaxPressure", "StreetConfig", "Topology", "junction_env", "network_of", "parallel_env"]


def parallel_env(**options: Any) -> Any:
    """A PettingZoo `ParallelEnv` with an agent per junction. It takes what `gym.make` does."""
    require("networks", "PettingZoo")
    from clearway.adapters.pettingzoo import TaskParallelEnv

    return TaskParallelEnv(STREET, **options)


def junction_env(**options: Any) -> SingleAgentEnv:
    """A Gymnasium environment with a `Discrete` action, for a lone junction or one `controlled`."""
    return SingleAgentEnv(STREET, **options)


def network_of(**settings: Any) -> Topology:
    """How the junctions, lanes and movements connect under these settings."""
    return STREET.network(STREET.configure(settings))


def __getattr__(name: str) -> Any:
    """`TraciSignals` is imported when it is first used, since it needs an extra."""
    if name != "TraciSignals":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require("streets", "TraciSignals")
    from clearway.street.traci_signals import TraciSignals

    return TraciSignals
