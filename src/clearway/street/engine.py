"""The `street` kernel: its rules, handed to the shared loop."""

from clearway.core.compile import Array, Record, kernel, rule
from clearway.core.engine import RUNNING, TRUNCATED, Buffers, World, drive
from clearway.street.config import ACTUATED
from clearway.street.observe import clear_zones, sense, write_observation
from clearway.street.rules import move_traffic, open_lanes
from clearway.street.scenario import open_street
from clearway.street.score import charge, delay_p95
from clearway.street.signals import open_signals, run_signal, take_requests, watch_calls
from clearway.street.state import Street, Tables

_TABLES = len(Tables._fields)


@rule
def unpack(world: World, b: int) -> tuple[Tables, Street]:
    run, lights, zones, walkers, since, queues, ready, vehicles = world[_TABLES:]
    street = Street(run[b], lights[b], zones[b], walkers[b], since[b], queues[b], ready[b], vehicles[b])
    return Tables(*world[:_TABLES]), street


@rule
def start(world: World, b: int, episode: Record) -> bool:
    net, street = unpack(world, b)
    open_street(net, street, episode.seed)
    open_signals(net, street)
    clear_zones(street)
    episode.time = episode.departed = episode.throughput = episode.longest_queue = 0
    episode.delay = episode.pedestrian_delay = episode.emergency_delay = episode.delay_p95 = 0.0
    return True


@rule
def step_ends(rules: Record, episode: Record) -> int:
    return int(min(episode.step * rules.interval, rules.span))


@rule
def seconds_between_looks(rules: Record) -> int:
    """Detectors are read at each decision, and for actuated control every second."""
    return 1 if rules.control == ACTUATED else int(rules.interval)


@rule
def _step(world: World, b: int, episode: Record, actions: Array, masks: Array) -> tuple[float, int]:
    net, street = unpack(world, b)
    rules = net.rules[0]
    end, look = step_ends(rules, episode), seconds_between_looks(rules)
    take_requests(net, street, actions, masks)
    for now in range(episode.time, end):
        for j in range(len(street.lights)):
            before = street.lights[j].go
            run_signal(net, street, j, now)
            if street.lights[j].go & ~before:
                open_lanes(net, street, j, before, now)
        move_traffic(net, street, episode, now)
        if look == 1 or now + 1 == end:
            sense(net, street, episode, now + 1)
            for j in range(len(street.lights)):
                watch_calls(net, street, j, now + 1, look)
    episode.time = end
    if episode.step < rules.horizon:
        return charge(net, street, episode), RUNNING
    episode.delay_p95 = delay_p95(street.vehicles[: episode.departed], end)
    return charge(net, street, episode), TRUNCATED


@rule
def observe(world: World, b: int, episode: Record, observation: Array, masks: Array, details: Array) -> None:
    net, street = unpack(world, b)
    for j in range(len(street.lights)):
        write_observation(net, street, j, episode.time, observation[j], masks[j])
        details[j] = street.lights[j].reward * (episode.step > 0)


@kernel
def advance(thread: int, ledger: Array, command: int, buffers: Buffers, world: World) -> int:
    return drive(start, _step, observe, thread, ledger, command, buffers, world)
