"""A batch as it looks to those who only read it: painters, guides and descriptions."""

from typing import Protocol

from clearway.core.compile import Array
from clearway.core.engine import World
from clearway.core.hooks import StateView
from clearway.core.layout import Layout


class BatchView(Protocol):
    """Every array has a row per episode."""

    layout: Layout
    state: StateView
    """The fields by name, as hooks see them."""
    arrays: dict[str, Array]
    """The same as records, with those that hooks do not see."""
    episodes: Array
    constants: tuple[Array, ...]
    world: World
    actions: Array
    """Of the last step."""
    plain_observation: Array
    """The task's own, whatever an `observe` hook makes of it."""

    @property
    def running(self) -> Array: ...

    def action_masks(self) -> Array: ...
