"""The reward terms in `info`, in forms that are dicts to a reader and one tensor to TorchRL.

TorchRL's wrappers make a tensor of every value in `info`, and fail on a plain dict.
"""

from collections import UserDict
from typing import Any

import numpy as np

from clearway.core.compile import Array


class AgentTerms(dict[str, float]):
    """For PettingZoo. `torch.as_tensor` takes any object that has these two methods."""

    def __dlpack__(self, **options: Any) -> Any:
        return self._values().__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._values().__dlpack_device__()

    def _values(self) -> Array:
        return np.array(list(self.values()))


class BatchTerms(UserDict[str, Array]):
    """For a vector environment. TensorDict nests an object whose type is a dict, and calls `numpy` on others.

    Gymnasium's wrappers ask `isinstance(value, dict)`, which `__class__` makes true.
    """

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return dict

    def __reduce__(self) -> tuple[Any, ...]:
        return BatchTerms, (self.data,)

    def copy(self) -> "BatchTerms":
        return BatchTerms(self.data)

    __copy__ = copy

    def tolist(self) -> dict[str, list[Any]]:
        """`json` sees that this is no dict, and hands it to `default` as it does the arrays beside it."""
        return {name: values.tolist() for name, values in self.items()}

    def numpy(self) -> Array:
        """[environment, term], without Gymnasium's flags."""
        return np.column_stack([values for name, values in self.items() if not name.startswith("_")])
