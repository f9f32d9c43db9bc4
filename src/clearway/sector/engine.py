"""The order of a step. BlueSky's engine calls the same parts, and has BlueSky fly the two halves."""

from clearway.core import engine
from clearway.core.compile import Array, Record, kernel, rule
from clearway.core.threads import Ledgers
from clearway.sector.clearances import act_on_clearance, choose_level
from clearway.sector.config import NONE, PILOT_DELAY, STEP
from clearway.sector.flying import fly_as_cleared, show_on_radar, wind_of
from clearway.sector.handover import bring_in, count_those_with_no_row, leave_if_due
from clearway.sector.mvp import fly_as_steered, steer
from clearway.sector.observe import write_observations
from clearway.sector.scenario import draw_day
from clearway.sector.score import add_up_rewards, count_progress, lose_time, open_accounts
from clearway.sector.separation import find_losses, mark_trail
from clearway.sector.state import (
    CLEARANCES,
    EXITS,
    FLYING,
    FREE,
    LEFT,
    TERMS,
    WAITING,
    Sky,
    list_flying,
    unpack,
)

_N_TERMS = len(TERMS)


@rule
def start(world: engine.World, b: int, episode: Record) -> bool:
    sky = unpack(world, b)
    for row in range(len(sky.fleet)):
        sky.fleet[row].stage = FREE
        _clear_step(sky.fleet[row])
    open_accounts(episode)
    draw_day(sky, episode)
    bring_in(sky, episode)
    return True


@rule
def _clear_step(aircraft: Record) -> None:
    aircraft.clearance, aircraft.aircraft_rewards = NONE, 0.0
    for term in range(_N_TERMS):
        aircraft.aircraft_terms[term] = 0.0


@rule
def give_clearances(sky: Sky, episode: Record, actions: Array, masks: Array) -> int:
    """Returns the number of aircraft that fly in this step. A masked action is no clearance."""
    for row in range(len(sky.fleet)):
        aircraft = sky.fleet[row]
        _clear_step(aircraft)
        if aircraft.stage == LEFT:
            aircraft.stage = FREE
        elif aircraft.stage == WAITING:
            lose_time(sky, episode, aircraft, STEP)
        elif aircraft.stage == FLYING:
            mark_trail(aircraft, sky.trails[row, 0])
            if actions[row] != NONE and masks[row, actions[row]]:
                aircraft.clearance = actions[row]
                aircraft.named_level = choose_level(aircraft)
                aircraft.aircraft_terms[CLEARANCES] -= sky.rules.weights[CLEARANCES]
                episode.clearances += 1
    return list_flying(sky)


@rule
def pilots_act(sky: Sky, count: int) -> None:
    for k in range(count):
        mark_trail(sky.fleet[sky.rows[k]], sky.trails[sky.rows[k], 1])
        if sky.fleet[sky.rows[k]].clearance != NONE:
            act_on_clearance(sky.fleet[sky.rows[k]])


@rule
def close_step(sky: Sky, episode: Record, count: int) -> tuple[float, int]:
    episode.time += STEP
    for k in range(count):
        show_on_radar(sky.rules, sky.fleet[sky.rows[k]], wind_of(episode))
        mark_trail(sky.fleet[sky.rows[k]], sky.trails[sky.rows[k], 2])
    find_losses(sky, episode, count)
    for k in range(count):
        aircraft = sky.fleet[sky.rows[k]]
        count_progress(sky, episode, aircraft)
        leave_if_due(sky.rules, episode, aircraft)
        aircraft.aircraft_terms[EXITS] -= sky.rules.weights[EXITS] * aircraft.has_missed
    bring_in(sky, episode)
    is_over = episode.step >= sky.rules.horizon
    if is_over:
        count_those_with_no_row(sky, episode)
    return add_up_rewards(sky, episode), engine.TRUNCATED if is_over else engine.RUNNING


@rule
def _fly_all(sky: Sky, episode: Record, count: int, seconds: int) -> None:
    wind = wind_of(episode)
    if not sky.rules.steers_itself:
        for k in range(count):
            fly_as_cleared(sky.fleet[sky.rows[k]], wind, float(seconds))
        return
    for _ in range(seconds):
        steer(sky, count, wind)
        for k in range(count):
            fly_as_steered(sky.fleet[sky.rows[k]], wind, 1.0)
            show_on_radar(sky.rules, sky.fleet[sky.rows[k]], wind)


@rule
def _step(world: engine.World, b: int, episode: Record, actions: Array, masks: Array) -> tuple[float, int]:
    sky = unpack(world, b)
    count = give_clearances(sky, episode, actions, masks)
    for half in range(2):
        _fly_all(sky, episode, count, STEP - PILOT_DELAY if half else PILOT_DELAY)
        if not half:
            pilots_act(sky, count)
    return close_step(sky, episode, count)


@rule
def observe(
    world: engine.World, b: int, episode: Record, observation: Array, masks: Array, details: Array
) -> None:
    sky = unpack(world, b)
    write_observations(sky, episode, observation, masks)
    rows = len(sky.fleet)
    for row in range(rows):
        aircraft = sky.fleet[row]
        aircraft.is_flying = aircraft.stage == FLYING
        details[row] = aircraft.aircraft_rewards
        details[rows + row] = aircraft.flight if aircraft.is_flying else -1


@kernel
def advance(thread: int, ledgers: Ledgers, command: int, buffers: engine.Buffers, world: engine.World) -> int:
    return engine.drive(start, _step, observe, thread, ledgers, command, buffers, world)
