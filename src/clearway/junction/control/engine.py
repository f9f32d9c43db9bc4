"""The control tasks' kernel: their rules, handed to the shared loop."""

from clearway.core.compile import Array, Record, kernel, rule
from clearway.core.engine import TRUNCATED, Buffers, World, drive
from clearway.junction.control.observe import publish, write_observation
from clearway.junction.control.rules import begin, play_step
from clearway.junction.control.score import grade
from clearway.junction.queues import fetch_ahead


@rule
def _start(world: World, b: int, episode: Record) -> bool:
    begin(episode, world[3][b])
    publish(episode, world[3][b])
    return True


@rule
def _step(world: World, b: int, episode: Record, action: int, mask: Array) -> tuple[float, int]:
    fetch_ahead(world[3], world[4], b)
    junction = world[3][b]
    if not mask[action]:  # only a hook masks anything; the signal then holds
        action = junction.phase
    reward, status = play_step(world[:3], episode, junction, world[4][b], world[5][b], action)
    publish(episode, junction)
    if status == TRUNCATED:
        episode.grade = grade(world[0][0], episode)
    return reward, status


@rule
def _observe(world: World, b: int, episode: Record, observation: Array, mask: Array, details: Array) -> None:
    write_observation(episode, world[0][0].max_steps, observation)


@kernel
def advance(thread: int, ledger: Array, command: int, buffers: Buffers, world: World) -> int:
    return drive(_start, _step, _observe, thread, ledger, command, buffers, world)
