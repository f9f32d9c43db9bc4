"""The actions that a batch takes: the task's, or those of a user's own action space."""

import math
from functools import reduce
from typing import Any

import numpy as np
from gymnasium import spaces

from clearway.core.compile import Array
from clearway.core.errors import InputError


class Actions:
    """The shapes of a batch's actions and masks, and the check on them.

    One agent's action is a number, or for a `MultiDiscrete` a number for each part, such as an aircraft and
    then a clearance. A mask then has the parts' entries end to end, as MaskablePPO takes them.
    """

    def __init__(self, each: object, episodes: int, agents: int) -> None:
        """`each` is one agent's space. `agents` is 0 where the task has just one, and so no axis for them."""
        if isinstance(each, spaces.Discrete) and not each.start:
            self.counts = [int(each.n)]
        elif isinstance(each, spaces.MultiDiscrete) and each.nvec.ndim == 1 and not each.start.any():
            self.counts = each.nvec.tolist()
        else:
            raise InputError(f"action_space must be a Discrete or a flat MultiDiscrete, from 0, not {each!r}")
        if agents and each.shape:
            raise InputError(f"action_space is that of each of the {agents} agents, and must be a Discrete")
        rows = (episodes, agents) if agents else (episodes,)
        self.of_agent: spaces.Space[Any] = each
        self.of_episode: spaces.Space[Any] = spaces.MultiDiscrete(self.counts * agents) if agents else each
        self.shape, self.mask_shape = (*rows, *(each.shape or ())), (*rows, sum(self.counts))
        self._most = max(self.counts)

    @property
    def combinations(self) -> int:
        """The number of different actions that one agent has."""
        return math.prod(self.counts)

    def combined_masks(self, masks: Array) -> Array:
        """[episode and agent, combination]: whether all of its parts are allowed."""
        parts = np.split(masks.reshape(-1, masks.shape[-1]), np.cumsum(self.counts[:-1], dtype=int), axis=1)
        return reduce(lambda some, more: (some[..., None] & more[:, None]).reshape(len(more), -1), parts)

    def of_combinations(self, numbers: Array) -> Array:
        """The actions that have these places in `combined_masks`."""
        if len(self.counts) > 1:
            numbers = np.stack(np.unravel_index(numbers, self.counts), axis=-1)
        return numbers.reshape(self.shape)

    def check(self, actions: object) -> Array:
        """The actions as a kernel takes them. Whole numbers of any numeric type are accepted."""
        try:
            array = np.asarray(actions)
        except ValueError:  # ragged
            raise self._refusal(actions) from None
        if array.shape != self.shape:
            if self.shape == (1,) and array.shape[:1] == (1,):
                raise self._refusal(array[0])
            raise InputError(
                f"expected actions of shape {self.shape}, a row per environment, not {array.shape}"
            )
        if array.dtype.kind not in "iuf":
            odd = (each for each in np.array(actions, object).flat if each not in range(self._most))
            raise self._refusal(next(odd, array.ravel().tolist()[0]))
        # These are much quicker to call than min() and max(), which cost as much as a small batch's step.
        lowest, highest = array.item(array.argmin()), array.item(array.argmax())
        if not 0 <= lowest <= highest < self._most:
            raise self._refusal(highest if lowest >= 0 else lowest)
        if array.dtype.kind == "f" and (array % 1).any():
            raise self._refusal(array[array % 1 != 0][0].item())
        if len(self.counts) > 1 and (too_high := array >= self.counts).any():
            raise self._refusal(array[too_high.any(axis=-1)][0].tolist())
        return array.astype(np.int64, order="C")

    def _refusal(self, action: object) -> InputError:
        ranges = " and then ".join(f"a whole number from 0 to {count - 1}" for count in self.counts)
        return InputError(f"an action must be {ranges}, not {action!r}")
