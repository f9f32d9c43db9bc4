"""What a batch returns from a reset or a step."""

from typing import NamedTuple

from clearway.core.compile import Array


class Frame(NamedTuple):
    """Each array has a row per episode. The batch never writes to it again."""

    observation: Array
    reward: Array
    terminated: Array
    truncated: Array
    report: Array
    """Copies of the episodes' records."""
    details: Array
    """The arrays that `Layout.details` names, side by side."""
