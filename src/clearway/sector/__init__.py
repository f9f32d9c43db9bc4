"""An en-route sector: the `sector` task."""

from typing import Any

from clearway.core.extras import require
from clearway.sector.config import Clearance, SectorConfig
from clearway.sector.controllers import ProbingController
from clearway.sector.task import SECTOR

__all__ = ["SECTOR", "Clearance", "ProbingController", "SectorConfig", "parallel_env"]


def parallel_env(**options: Any) -> Any:
    """A PettingZoo `ParallelEnv` in which each flight is an agent. It takes what `gym.make` does."""
    require("tracks", "PettingZoo")
    from clearway.sector.parallel import SectorParallelEnv

    return SectorParallelEnv(SECTOR, **options)
