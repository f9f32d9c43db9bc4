"""Networks of signalised junctions: the `street` task."""

from typing import Any

from clearway.core.extras import require
from clearway.street.config import StreetConfig
from clearway.street.controllers import MaxPressure
from clearway.street.task import STREET

__all__ = ["MaxPressure", "StreetConfig", "parallel_env"]


def parallel_env(**options: Any) -> Any:
    """A PettingZoo `ParallelEnv` with an agent per junction. It takes what `gym.make` does."""
    require("streets", "PettingZoo")
    from clearway.adapters.pettingzoo import TaskParallelEnv

    return TaskParallelEnv(STREET, **options)
