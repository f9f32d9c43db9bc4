"""The control tasks' kernel: their rules, handed to the shared loop."""

from typing import NamedTuple

from clearway.core.compile import Array, Record, kernel, rule
from clearway.core.engine import TRUNCATED, Buffers, World, drive
from clearway.core.threads import Ledgers
from clearway.junction.control.observe import publish, write_observation
from clearway.junction.control.rules import BOOK_LENGTH, Rulebook, begin, play_step
from clearway.junction.control.score import grade
from clearway.junction.queues import fetch_ahead


class Junctions(NamedTuple):
    """The state, with a row for each episode. In the kernel's `world` it follows the `Rulebook`."""

    records: Array
    logs: Array  # of the vehicles that have come
    recorded: Array  # traffic that a reset has given, in place of drawing it


@rule
def _unpack(world: World) -> tuple[Rulebook, Junctions]:
    return Rulebook(*world[:BOOK_LENGTH]), Junctions(*world[BOOK_LENGTH:])


@rule
def _start(world: World, b: int, episode: Record) -> bool:
    _, junctions = _unpack(world)
    begin(episode, junctions.records[b])
    publish(episode, junctions.records[b])
    return True


@rule
def _step(world: World, b: int, episode: Record, action: int, mask: Array) -> tuple[float, int]:
    book, junctions = _unpack(world)
    fetch_ahead(junctions.records, junctions.logs, b)
    junction = junctions.records[b]
    if not mask[action]:  # only a hook masks anything; the signal then holds
        action = junction.phase
    reward, status = play_step(book, episode, junction, junctions.logs[b], junctions.recorded[b], action)
    publish(episode, junction)
    if status == TRUNCATED:
        episode.grade = grade(book.settings[0], episode)
    return reward, status


@rule
def _observe(world: World, b: int, episode: Record, observation: Array, mask: Array, details: Array) -> None:
    book, _ = _unpack(world)
    write_observation(episode, book.settings[0].max_steps, observation)


@kernel
def advance(thread: int, ledgers: Ledgers, command: int, buffers: Buffers, world: World) -> int:
    return drive(_start, _step, _observe, thread, ledgers, command, buffers, world)
