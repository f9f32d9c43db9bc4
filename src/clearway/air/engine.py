"""The `flight4d` kernel: its rules, handed to the shared loop."""

import numpy as np

from clearway.air.config import IDLE
from clearway.air.observe import write_observation
from clearway.air.reward import charge
from clearway.air.rules import begin, ending, fly
from clearway.air.scenario import generate
from clearway.air.state import Sectors
from clearway.core.compile import Array, Record, kernel, rule
from clearway.core.engine import Buffers, World, drive
from clearway.core.intrinsics import prefetch
from clearway.core.threads import Ledgers

_FETCH_AHEAD = 3  # episodes. Their aircraft are asked for early, so that memory has them ready


@rule
def _start(world: World, b: int, episode: Record) -> bool:
    sectors = Sectors(*world)
    settings, fleet = sectors.settings[0], sectors.fleets[b]
    n = generate(sectors.streams[b], episode.seed, settings.n_range[0], settings.n_range[1], fleet)
    episode.n, episode.m = n, len(fleet) - n
    begin(settings, episode, fleet, sectors.pairs[b])
    return n >= 0


@rule
def _step(world: World, b: int, episode: Record, action: int, mask: Array) -> tuple[float, int]:
    sectors = Sectors(*world)
    settings, fleet = sectors.settings[0], sectors.fleets[b]
    ahead = sectors.fleets[int(np.minimum(np.int64(b) + _FETCH_AHEAD, len(sectors.fleets) - 1))]
    for i in range(len(ahead)):
        prefetch(ahead[i])
    episode.invalids += not mask[action]
    action = action if mask[action] else IDLE
    severities = fly(settings, episode, fleet, sectors.pairs[b], action)
    return charge(settings, episode, fleet, severities, action != IDLE), ending(settings, episode)


@rule
def _observe(world: World, b: int, episode: Record, observation: Array, mask: Array, details: Array) -> None:
    sectors = Sectors(*world)
    fleet = sectors.fleets[b]
    write_observation(sectors.settings[0], episode, fleet, observation, mask)
    for i in range(len(fleet)):
        details[i] = fleet[i].dt_exit
        details[len(fleet) + i] = fleet[i].level - fleet[i].plan_level


@kernel
def advance(thread: int, ledgers: Ledgers, command: int, buffers: Buffers, world: World) -> int:
    return drive(_start, _step, _observe, thread, ledgers, command, buffers, world)
