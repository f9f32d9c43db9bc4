"""The fair tasks' kernel: their rules, handed to the shared loop."""

from typing import NamedTuple

from clearway.core.compile import Array, Record, kernel, rule
from clearway.core.engine import Buffers, World, drive
from clearway.core.threads import Ledgers
from clearway.junction.fair.config import MAINTAIN
from clearway.junction.fair.observe import write_observation
from clearway.junction.fair.rules import BOOK_LENGTH, Rulebook, begin, play_step
from clearway.junction.fair.score import update_indicators
from clearway.junction.queues import fetch_ahead


class Junctions(NamedTuple):
    """The state, with a row for each episode. In the kernel's `world` it follows the `Rulebook`."""

    records: Array
    logs: Array  # of the vehicles that have come


@rule
def _unpack(world: World) -> tuple[Rulebook, Junctions]:
    return Rulebook(*world[:BOOK_LENGTH]), Junctions(*world[BOOK_LENGTH:])


@rule
def _start(world: World, b: int, episode: Record) -> bool:
    _, junctions = _unpack(world)
    begin(episode, junctions.records[b])
    return True


@rule
def _step(world: World, b: int, episode: Record, action: int, mask: Array) -> tuple[float, int]:
    book, junctions = _unpack(world)
    fetch_ahead(junctions.records, junctions.logs, b)
    action = action if mask[action] else MAINTAIN  # only a hook masks anything
    return play_step(book, episode, junctions.records[b], junctions.logs[b], action)


@rule
def _observe(world: World, b: int, episode: Record, observation: Array, mask: Array, details: Array) -> None:
    book, junctions = _unpack(world)
    update_indicators(book.settings[0], episode, junctions.records[b])
    write_observation(episode, junctions.records[b], observation)


@kernel
def advance(thread: int, ledgers: Ledgers, command: int, buffers: Buffers, world: World) -> int:
    return drive(_start, _step, _observe, thread, ledgers, command, buffers, world)
