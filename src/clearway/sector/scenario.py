"""The flights of an episode, and its wind. Each is a function of the seed, so every agent meets the same.

A file's flights are *listed*. Generated flights, and the copies that `demand_scale` adds, are *drawn*.
The ranges of the rates, the speeds and the wind are our assumptions.
"""

import math

from clearway.core.compile import Array, Record, rule
from clearway.core.noise import between, noise_key, unit
from clearway.formats.tracks.atmosphere import GRAVITY, NM, speed_of_sound
from clearway.formats.tracks.description import LEVEL
from clearway.sector.config import CLEAR_FOR, HANDED_OFF_AT, RADIUS, SCENARIOS, STEP
from clearway.sector.flying import ground_speed
from clearway.sector.geometry import Pair, direction, length, on_globe, times_in_conflict
from clearway.sector.state import GENERATED, Sky

# The purposes of the draws.
_WIND, _WIND_FROM, _LEVELS, _LOAD, _FIXES, _CHANGES, _GAP, _KEPT, _COPIED = range(1, 10)
_ENTRY, _CROSSING, _LEVEL, _CHANGES_LEVEL, _EXIT_LEVEL, _MACH, _BANK, _ACCELERATION, _CLIMB = range(10, 19)

_MACH_NUMBERS, _VARIED_MACH_NUMBERS = (0.74, 0.82), (0.66, 0.88)
_BANKS, _ACCELERATIONS, _CLIMB_RATES = (15.0, 25.0), (0.3, 0.6), (1000.0, 2000.0)  # degrees, m/s², ft/min
_WIDEST_CROSSING = math.radians(40)  # between a route and the line from its entry to the centre
MIDDLE_LEVEL = 35_000
_MEAN_CHORD = 2 * RADIUS * math.sin(_WIDEST_CROSSING) / _WIDEST_CROSSING
MEAN_CROSSING = (_MEAN_CHORD - HANDED_OFF_AT) / 450 * 3600  # s, at 450 kt
WARM_UP = 1200.0  # s before the start from which flights are drawn, so that the sector starts full
_ATTEMPTS, _PLANNED_ROOM = 64, 7.0  # to find an entry that keeps this many NM from the others
_LEAST_TO_FLY = 20.0  # NM that a flight must have left at the start
_CHANGE_WITHIN = 0.6  # the share of its flight that a change of level may take
_ON_ONE_LEVEL, _ON_MANY = SCENARIOS["one-level"].aircraft, SCENARIOS["busy"].aircraft
MOST_VARIED = 1.15  # times as many aircraft as a scenario has, under `randomise`


@rule
def _drawn_from(sky: Sky, number: int, purpose: int, bounds: tuple[float, float]) -> float:
    return bounds[0] + (bounds[1] - bounds[0]) * unit(sky.run.key, number, purpose)


@rule
def draw_day(sky: Sky, episode: Record) -> None:
    rules, run = sky.rules, sky.run
    run.key = noise_key(episode.seed)
    speed = _drawn_from(sky, 0, _WIND, (rules.least_wind, rules.most_wind)) / 3600
    wind_from = _drawn_from(sky, 0, _WIND_FROM, (0.0, 360.0)) if rules.draws_wind_from else rules.wind_from
    episode.wind_east = -speed * math.sin(math.radians(wind_from))
    episode.wind_north = -speed * math.cos(math.radians(wind_from))
    run.rate, run.lowest_level, run.highest_level = rules.rate, rules.lowest_level, rules.highest_level
    run.fixes, run.most_level_changes = 0, 3
    if rules.randomise:
        _vary(sky)
    run.next_listed = run.next_drawn = 0
    for k in range(len(sky.plans)):
        sky.plans[k].leaves_at = -math.inf
    run.next_due = _gap(sky, 0) - (WARM_UP if rules.is_generated else 0.0)


@rule
def _vary(sky: Sky) -> None:
    """Half of the sectors have one level. Some have routes between fixes, and some long climbs."""
    run = sky.run
    levels = 1 if unit(run.key, 0, _LEVELS) < 0.5 else between(run.key, 1, _LEVELS, 2, 10)
    run.lowest_level = MIDDLE_LEVEL - LEVEL * ((levels - 1) // 2)
    run.highest_level = run.lowest_level + LEVEL * (levels - 1)
    aircraft = min(_ON_ONE_LEVEL + 3 * (levels - 1), _ON_MANY) * _drawn_from(
        sky, 0, _LOAD, (0.7, MOST_VARIED)
    )
    run.rate = aircraft * sky.rules.demand_scale / MEAN_CROSSING
    run.fixes = between(run.key, 0, _FIXES, 8, 24) if unit(run.key, 1, _FIXES) < 0.25 else 0
    run.most_level_changes = between(run.key, 0, _CHANGES, 3, 8)


@rule
def _gap(sky: Sky, number: int) -> float:
    """The seconds from one drawn flight to the next."""
    if sky.run.rate == 0 or number >= sky.rules.most_drawn:
        return math.inf
    return float(-math.log(1 - unit(sky.run.key, number, _GAP)) / sky.run.rate)


@rule
def next_due(sky: Sky) -> float:
    """When the first flight that has no row yet is due."""
    run = sky.run
    while run.next_listed < len(sky.listed) and unit(run.key, run.next_listed, _KEPT) >= sky.rules.kept_share:
        run.next_listed += 1
    listed = sky.listed[run.next_listed].due if run.next_listed < len(sky.listed) else math.inf
    return float(min(listed, run.next_due))


@rule
def skip_next(sky: Sky) -> None:
    run = sky.run
    if next_due(sky) < run.next_due:
        run.next_listed += 1
    else:
        run.next_drawn += 1
        run.next_due += _gap(sky, run.next_drawn)


@rule
def file_next(sky: Sky, aircraft: Record, wind: Pair) -> bool:
    """Give a row the plan of that flight. Returns False if it had all but left before the start."""
    due, run = next_due(sky), sky.run
    is_listed = due < run.next_due
    number = aircraft.flight = run.next_listed if is_listed else len(sky.listed) + run.next_drawn
    skip_next(sky)
    aircraft.turn_acceleration = (
        GRAVITY / NM * math.tan(math.radians(_drawn_from(sky, number, _BANK, _BANKS)))
    )
    aircraft.acceleration = _drawn_from(sky, number, _ACCELERATION, _ACCELERATIONS) / NM
    aircraft.climb_rate = _drawn_from(sky, number, _CLIMB, _CLIMB_RATES) / 60
    if sky.rules.is_generated:
        _generate_clear_of_plans(sky, aircraft, number, due, wind)
    else:
        copied = between(run.key, number, _COPIED, sky.rules.first_copied, len(sky.listed) - 1)
        _copy(sky, aircraft, number if is_listed else copied)
    route = aircraft.exit_x - aircraft.x, aircraft.exit_y - aircraft.y
    aircraft.route_x, aircraft.route_y = direction(route[0], route[1])
    airspeed = aircraft.filed_mach * speed_of_sound(aircraft.altitude) / 3600
    speed = ground_speed((aircraft.route_x, aircraft.route_y), airspeed, wind)
    flown = STEP * max(-math.ceil(due / STEP), 0) * speed
    aircraft.x += aircraft.route_x * flown
    aircraft.y += aircraft.route_y * flown
    to_fly = length(route[0], route[1]) - flown
    if flown and to_fly < _LEAST_TO_FLY:
        return False
    _fit_change_of_level(aircraft, _CHANGE_WITHIN * to_fly / speed)
    aircraft.globe_x, aircraft.globe_y, aircraft.globe_z = on_globe(sky.rules, aircraft.x, aircraft.y)
    way_out = on_globe(sky.rules, aircraft.exit_x, aircraft.exit_y)
    aircraft.exit_globe_x, aircraft.exit_globe_y, aircraft.exit_globe_z = way_out
    aircraft.highest_level = min(max(aircraft.altitude, aircraft.exit_level) + 2 * LEVEL, run.highest_level)
    return True


@rule
def _copy(sky: Sky, aircraft: Record, row: int) -> None:
    flight, aircraft.listed = sky.listed[row], row
    aircraft.x, aircraft.y, aircraft.altitude = flight.entry_x, flight.entry_y, flight.entry_level
    aircraft.exit_x, aircraft.exit_y, aircraft.exit_level = flight.exit_x, flight.exit_y, flight.exit_level
    aircraft.filed_mach = flight.mach


@rule
def _generate_clear_of_plans(sky: Sky, aircraft: Record, number: int, due: float, wind: Pair) -> None:
    """It is drawn again until it enters well clear of the earlier flights, as those were planned.

    So a flight waits only for an aircraft that has been moved, as where the sector before has done its job.
    """
    plan = sky.plans[number % len(sky.plans)]
    for attempt in range(_ATTEMPTS):
        _generate(sky, aircraft, number * _ATTEMPTS + attempt)
        route = aircraft.exit_x - aircraft.x, aircraft.exit_y - aircraft.y
        way = direction(route[0], route[1])
        speed = ground_speed(way, aircraft.filed_mach * speed_of_sound(aircraft.altitude) / 3600, wind)
        enters_at = STEP * math.ceil(due / STEP)
        plan.vx, plan.vy, plan.altitude, plan.leaves_at = (
            way[0] * speed,
            way[1] * speed,
            aircraft.altitude,
            -math.inf,
        )
        plan.x, plan.y = aircraft.x - plan.vx * enters_at, aircraft.y - plan.vy * enters_at
        is_clear = _is_clear_of_plans(sky.plans, plan, enters_at)
        plan.leaves_at = enters_at + length(route[0], route[1]) / speed
        if is_clear:
            return


@rule
def _is_clear_of_plans(plans: Array, plan: Record, enters_at: float) -> bool:
    for k in range(len(plans)):
        if plans[k].leaves_at > enters_at and plans[k].altitude == plan.altitude:
            starts, ends = times_in_conflict(plan, plans[k], _PLANNED_ROOM)
            if max(starts, enters_at) < min(ends, enters_at + CLEAR_FOR):
                return False
    return True


@rule
def _generate(sky: Sky, aircraft: Record, number: int) -> None:
    """A chord of the circle. A third of the flights leave on another level than they enter on."""
    run = sky.run
    entry = _drawn_from(sky, number, _ENTRY, (0.0, 2 * math.pi))
    way_out = entry + math.pi + 2 * _drawn_from(sky, number, _CROSSING, (-_WIDEST_CROSSING, _WIDEST_CROSSING))
    if run.fixes:
        apart = 2 * math.pi / run.fixes
        entry, way_out = round(entry / apart) * apart, round(way_out / apart) * apart
    aircraft.x, aircraft.y = RADIUS * math.sin(entry), RADIUS * math.cos(entry)
    aircraft.exit_x, aircraft.exit_y = RADIUS * math.sin(way_out), RADIUS * math.cos(way_out)
    top = round((run.highest_level - run.lowest_level) / LEVEL)
    first = last = between(run.key, number, _LEVEL, 0, top)
    if top and unit(run.key, number, _CHANGES_LEVEL) < 1 / 3:
        lowest, highest = max(first - run.most_level_changes, 0), min(first + run.most_level_changes, top)
        last = between(run.key, number, _EXIT_LEVEL, lowest, highest - 1)
        last += last >= first
    aircraft.altitude, aircraft.exit_level = run.lowest_level + LEVEL * first, run.lowest_level + LEVEL * last
    speeds = _VARIED_MACH_NUMBERS if sky.rules.randomise else _MACH_NUMBERS
    aircraft.filed_mach, aircraft.listed = _drawn_from(sky, number, _MACH, speeds), GENERATED


@rule
def _fit_change_of_level(aircraft: Record, seconds: float) -> None:
    """A file's flight climbs fast enough for its change. A generated one changes no more than it can."""
    change = aircraft.exit_level - aircraft.altitude
    if aircraft.listed == GENERATED:
        most = LEVEL * math.floor(aircraft.climb_rate * seconds / LEVEL)
        aircraft.exit_level = aircraft.altitude + min(max(change, -most), most)
    else:
        aircraft.climb_rate = max(aircraft.climb_rate, abs(change) / seconds)
