"""Flights that come into the sector, and that leave it."""

import math

import numpy as np

from clearway.core.compile import Record, rule
from clearway.sector.config import (
    CLEAR_FOR,
    EXIT_HEIGHT,
    EXIT_WIDTH,
    HANDED_OFF_AT,
    NONE,
    SEPARATION,
    STEP,
    STRAYS_AT,
    VERTICAL_SEPARATION,
)
from clearway.sector.flying import (
    airspeed_at,
    distance_to_exit,
    heading_for,
    show_on_radar,
    way_to_exit,
    wind_of,
)
from clearway.sector.geometry import length, seen_along, times_in_conflict
from clearway.sector.scenario import file_next, next_due, skip_next
from clearway.sector.separation import NEAR
from clearway.sector.state import FLYING, FREE, GENERATED, LEFT, SIDES, WAITING, Sky

BEARINGS = np.arange(SIDES) * 2 * np.pi / SIDES  # of `rules.reach`
_EASTWARD, _NORTHWARD = np.sin(BEARINGS), np.cos(BEARINGS)
_OVERDUE_SHARE, _OVERDUE_SECONDS = 1.5, 300.0  # a flight is overdue after that share of its time, and these


@rule
def waited_since(due: float, now: int) -> float:
    """From the end of the step in which it fell due."""
    return now - STEP * math.ceil(max(due, 0.0) / STEP)


@rule
def bring_in(sky: Sky, episode: Record) -> None:
    """Hand over each waiting flight that is clear, and then give a row to each flight that has fallen due."""
    for row in range(len(sky.fleet)):
        if sky.fleet[row].stage == WAITING:
            _hand_over_if_clear(sky, episode, row)
    for row in range(len(sky.fleet)):
        aircraft = sky.fleet[row]
        while aircraft.stage == FREE and next_due(sky) <= episode.time:
            due = next_due(sky)
            if file_next(sky, aircraft, wind_of(episode)):
                _prepare(sky, episode, aircraft, waited_since(due, episode.time))
                _hand_over_if_clear(sky, episode, row)
                if due < 0 and aircraft.listed == GENERATED and aircraft.stage == WAITING:
                    aircraft.stage = FREE  # it is only there to fill the sector at the start
                    episode.waiting -= 1


@rule
def count_those_with_no_row(sky: Sky, episode: Record) -> None:
    """At the end, for the flights that are still waiting for one."""
    while next_due(sky) <= episode.time:
        episode.seconds_lost += waited_since(next_due(sky), episode.time)
        skip_next(sky)


@rule
def _prepare(sky: Sky, episode: Record, aircraft: Record, waited: float) -> None:
    """It is at its entry, level and on its way to its exit."""
    aircraft.stage, aircraft.clearance, aircraft.mach_steps = WAITING, NONE, 0
    aircraft.is_direct, aircraft.has_missed, aircraft.is_resolving = True, False, False
    aircraft.track_east = aircraft.track_north = aircraft.steered_east = aircraft.steered_north = 0.0
    aircraft.named_level = aircraft.cleared_level = aircraft.altitude
    aircraft.climb, aircraft.airspeed, aircraft.closest = 0.0, airspeed_at(aircraft, 0), NEAR
    heading = heading_for(way_to_exit(aircraft), aircraft.airspeed, wind_of(episode))
    aircraft.heading_east, aircraft.heading_north = heading
    show_on_radar(sky.rules, aircraft, wind_of(episode))
    aircraft.to_go, aircraft.time_lost = distance_to_exit(aircraft), waited
    episode.seconds_lost += waited
    episode.waiting += 1


@rule
def _hand_over_if_clear(sky: Sky, episode: Record, row: int) -> None:
    aircraft = sky.fleet[row]
    for other in range(len(sky.fleet)):
        if sky.fleet[other].stage == FLYING and _is_in_the_way(sky.fleet[other], aircraft):
            return
    aircraft.stage, aircraft.entered = FLYING, episode.time
    direct_time = aircraft.to_go / length(aircraft.ground_east, aircraft.ground_north)
    aircraft.deadline = episode.time + _OVERDUE_SHARE * direct_time + _OVERDUE_SECONDS
    if sky.rules.steers_itself:
        aircraft.named_level = aircraft.cleared_level = aircraft.exit_level
    for other in range(len(sky.fleet)):
        sky.pairs[row, other].has_lost = sky.pairs[row, other].is_resolving_it = False
        sky.pairs[other, row].has_lost = sky.pairs[other, row].is_resolving_it = False
    episode.flights += 1
    episode.flying += 1
    episode.waiting -= 1


@rule
def _is_in_the_way(other: Record, entering: Record) -> bool:
    """On its present track, at any height that it can reach in that time on the way to its cleared level."""
    most = other.climb_rate * CLEAR_FOR
    reached = other.altitude + min(max(other.cleared_level - other.altitude, -most), most)
    lowest, highest = min(other.altitude, reached), max(other.altitude, reached)
    if not lowest - VERTICAL_SEPARATION < entering.altitude < highest + VERTICAL_SEPARATION:
        return False
    starts, ends = times_in_conflict(entering, other, SEPARATION)
    return max(starts, 0.0) < min(ends, CLEAR_FOR)


@rule
def leave_if_due(rules: Record, episode: Record, aircraft: Record) -> None:
    """It leaves when it comes abeam its exit, strays from the sector, or is overdue."""
    route = aircraft.route_x, aircraft.route_y
    ahead, beside = seen_along(route, aircraft.exit_x - aircraft.x, aircraft.exit_y - aircraft.y)
    is_abeam = ahead <= HANDED_OFF_AT
    if is_abeam or episode.time > aircraft.deadline or _has_strayed(rules, aircraft):
        is_on_level = abs(aircraft.altitude - aircraft.exit_level) <= EXIT_HEIGHT
        aircraft.stage = LEFT
        aircraft.has_missed = not (is_abeam and abs(beside) <= EXIT_WIDTH and is_on_level)
        episode.flying -= 1
        episode.left += 1
        episode.missed += aircraft.has_missed


@rule
def _has_strayed(rules: Record, aircraft: Record) -> bool:
    if aircraft.is_direct and not aircraft.is_resolving:
        return False
    has_strayed = False
    for k in range(SIDES):
        has_strayed |= aircraft.x * _EASTWARD[k] + aircraft.y * _NORTHWARD[k] > rules.reach[k] + STRAYS_AT
    return has_strayed
