"""The fair tasks' kernel: their rules, handed to the shared loop."""

from clearway.core.compile import Array, Record, kernel, rule
from clearway.core.engine import Buffers, World, drive
from clearway.junction.fair.config import MAINTAIN
from clearway.junction.fair.observe import write_observation
from clearway.junction.fair.rules import begin, play_step
from clearway.junction.fair.score import update_indicators
from clearway.junction.queues import fetch_ahead


@rule
def _start(world: World, b: int, episode: Record) -> bool:
    begin(episode, world[2][b])
    return True


@rule
def _step(world: World, b: int, episode: Record, action: int, mask: Array) -> tuple[float, int]:
    fetch_ahead(world[2], world[3], b)
    action = action if mask[action] else MAINTAIN  # only a hook masks anything
    return play_step(world[:2], episode, world[2][b], world[3][b], action)


@rule
def _observe(world: World, b: int, episode: Record, observation: Array, mask: Array, details: Array) -> None:
    update_indicators(world[0][0], episode, world[2][b])
    write_observation(episode, world[2][b], observation)


@kernel
def advance(thread: int, ledger: Array, command: int, buffers: Buffers, world: World) -> int:
    return drive(_start, _step, _observe, thread, ledger, command, buffers, world)
