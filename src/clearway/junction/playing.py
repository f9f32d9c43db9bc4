"""Playing on from a copy of a junction, as the planners and `lookahead` do.

A rule set gives them its step as one rule, `play(constants, traffic, episode, junction, action)`, which
returns the episode's status. `traffic` is the episode's log of arrivals, then any tables of its own.
"""

from collections.abc import Callable
from typing import TypeAlias

from clearway.core.compile import Array, Record, template
from clearway.core.engine import World

Play: TypeAlias = Callable[..., int]
Traffic: TypeAlias = tuple[Array, ...]


@template
def play_on(
    play: Play, constants: World, traffic: Traffic, episode: Record, junction: Record, action: int
) -> None:
    """Take the next step, in place."""
    episode.step += 1
    episode.status = play(constants, traffic, episode, junction, action)
