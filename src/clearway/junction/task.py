"""What the junction tasks share as `Task`s."""

from typing import Any, ClassVar, TypeVar

import numpy as np

from clearway.core.compile import Array
from clearway.core.task import Column, Task
from clearway.junction.config import JunctionConfig
from clearway.junction.queues import ARRIVAL

C = TypeVar("C", bound=JunctionConfig)

RETURN = Column("return", "mean", "higher", decimals=1, signed=True)


class JunctionTask(Task[C]):
    junction: ClassVar[np.dtype[Any]]
    """From `junction_record`."""
    tells_future = ("seed", "key")

    def allocate(self, config: C, size: int) -> dict[str, Array]:
        return {
            "junction": np.zeros(size, self.junction),
            # [episode, kind of vehicle, axis, entry, side of the axis]
            "_log": np.zeros((size, 2, 2, config.max_steps + 1, 2), ARRIVAL),
        }
