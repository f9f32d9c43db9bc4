"""A step of `street`: signals, then traffic, then detectors, second by second. And the compiled kernel."""

from collections.abc import Callable
from typing import Any

from clearway.core import engine
from clearway.core.compile import Array, Record, kernel, rule, template
from clearway.core.threads import Ledgers
from clearway.roads.signals.run import open_signals, run_signals, watch_all_calls
from clearway.roads.traffic.approaches import open_approaches, read_approaches
from clearway.roads.traffic.day import open_day
from clearway.roads.traffic.detectors import clear_readings, note_next_lanes, read_detectors
from clearway.roads.traffic.driving import move_vehicles
from clearway.roads.traffic.faults import draw_failures, spoil_loops, spoil_readings, start_incidents
from clearway.roads.traffic.fine_readings import open_fine_readings, take_fine_readings
from clearway.roads.traffic.loops import read_loops
from clearway.roads.traffic.pedestrians import open_crossings, walk
from clearway.street.actions import take_actions, write_mask
from clearway.street.observe import write_observation
from clearway.street.score import charge, close_our_run, open_episode
from clearway.street.state import Street, unpack


@template
def play_seconds(
    set_lights: Callable[[Any, int], None],
    move_traffic: Callable[[Any, int], None],
    take_readings: Callable[[Any, int], object],
    street: Any,
    rules: Record,
    episode: Record,
) -> None:
    """The seconds of one step, in either engine."""
    end = min(episode.step * rules.interval, rules.span)
    for now in range(episode.time, end):
        set_lights(street, now)
        move_traffic(street, now)
        if rules.reading_interval == 1 or now + 1 == end:
            take_readings(street, now + 1)
    episode.time = end


@rule
def start(world: engine.World, b: int, episode: Record) -> bool:
    street = unpack(world, b)
    open_day(street.settings.rules[0], street.travel, street.traffic, episode.seed)
    open_crossings(street.travel, street.readings.walkers)
    clear_readings(street.readings)
    open_approaches(street.readings)
    open_fine_readings(street.fine)
    draw_failures(street.settings.rules[0], street.traffic.run[0], street.readings.failures)
    spoil_readings(street.settings.detectors, street.readings, street.fine, 0)
    open_signals(street.signals)
    open_episode(episode)
    return True


@rule
def set_lights(street: Street, now: int) -> None:
    run_signals(street.signals, now)


@rule
def take_readings(street: Street, now: int) -> None:
    rules = street.settings.rules[0]
    read_detectors(rules, street.roads, street.travel, street.traffic, street.readings, now)
    if now % rules.interval == 0 or now == rules.span:
        if rules.approaches:
            read_approaches(rules, street.roads, street.traffic, street.readings, now)
        take_fine_readings(rules, street.roads, street.traffic, street.fine)
    spoil_readings(street.settings.detectors, street.readings, street.fine, now)
    watch_all_calls(street.signals, now, rules.reading_interval)


@rule
def take_loop_readings(street: Street, now: int) -> None:
    loops = street.signals.state.loops
    read_loops(street.loops, street.traffic, loops, street.settings.rules[0].detector_noise, now)
    if len(loops):
        spoil_loops(street.settings.detectors, street.readings.failures, loops, now)


@rule
def block_lanes(street: Street, now: int) -> None:
    start_incidents(street.settings.rules[0], street.settings.blockable, street.traffic, now)


@rule
def _move_our_traffic(street: Street, now: int) -> None:
    lights = street.signals.state.groups
    block_lanes(street, now)
    walk(street.travel, street.traffic, street.readings.walkers, lights, now)
    move_vehicles(street.settings.rules[0], street.roads, street.travel, street.traffic, lights, now)
    take_loop_readings(street, now + 1)


@rule
def _take_our_readings(street: Street, now: int) -> None:
    if street.settings.rules[0].v2x:
        note_next_lanes(street.roads, street.traffic)
    take_readings(street, now)


@rule
def _step(world: engine.World, b: int, episode: Record, actions: Array, masks: Array) -> tuple[float, int]:
    street = unpack(world, b)
    rules, run = street.settings.rules[0], street.traffic.run[0]
    take_actions(street, actions, masks, episode.time)
    play_seconds(set_lights, _move_our_traffic, _take_our_readings, street, rules, episode)
    reward = charge(rules, street.traffic, episode)
    is_empty = run.arrived == run.trips - run.cancelled
    if episode.step < rules.horizon and not (rules.ends_when_empty and is_empty):
        return reward, engine.RUNNING
    close_our_run(street.traffic, episode)
    return reward, engine.TRUNCATED


@rule
def observe(
    world: engine.World, b: int, episode: Record, observation: Array, masks: Array, details: Array
) -> None:
    street = unpack(world, b)
    for j in range(len(masks)):
        write_mask(street, j, episode.time, masks[j])
        write_observation(street, j, episode.time, observation[j], masks[j])
        details[j] = street.traffic.accounts[j].reward


@kernel
def advance(thread: int, ledgers: Ledgers, command: int, buffers: engine.Buffers, world: engine.World) -> int:
    return engine.drive(start, _step, observe, thread, ledgers, command, buffers, world)
