"""Control by pairs of phases, one from each ring. An agent, or the detectors, ask for the next pair.

Each ring keeps its own minimum green and its own walk, so one can change while another is held or is
itself changing. A ring's `since` is NEVER until the safety layer shows its phase.
"""

import math

from clearway.core.compile import Record, rule
from clearway.roads.network.lights import PERMISSIVE, PROTECTED, RED
from clearway.roads.network.records import NEVER, NONE, signed
from clearway.roads.signals.free_rings import choose_pair, is_extended
from clearway.roads.signals.leading_walks import clear_for_walk, has_leading_call, start_leading_walks
from clearway.roads.signals.requests import change_to, free_at, is_actuated, phase_in
from clearway.roads.signals.safety import restart
from clearway.roads.signals.state import Signals


@rule
def open_pairs(signals: Signals, j: int) -> None:
    signal = signals.tables.signals[j]
    for r in range(signal.first_ring, signal.last_ring):
        ring = signals.state.rings[r]
        ring.phase = phase_in(signals, j, 0, r)
        _start_green(signals, ring, 0)
    _want_pair(signals, j)
    _sum_up_rings(signals, j, 0)


@rule
def run_pairs(signals: Signals, j: int, now: int) -> None:
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    if controller.clearing_for_walk and not controller.catching_up:
        controller.clearing_for_walk = False
        _want_pair(signals, j)
    elif controller.changing and not controller.clearing_for_walk:
        _notice_greens(signals, j, now)
    if controller.forced != NONE:
        controller.request = controller.forced
    elif is_actuated(signals, j, now):
        controller.request = choose_pair(signals, j, now)
    _serve_pedestrians(signals, j, now)
    _sum_up_rings(signals, j, now)
    if _must_clear_for_walk(signals, j, now):
        if now >= controller.held_until:
            _start_change(signals, j, now, True)
    elif controller.request != controller.target and now >= free_at(signals, j, controller.request):
        _start_change(signals, j, now, False)
    if signal.has_leading_walk and controller.changing and not controller.clearing_for_walk:
        start_leading_walks(signals, j)


@rule
def _notice_greens(signals: Signals, j: int, now: int) -> None:
    """Start the minimum green of each phase that the safety layer began to show a second ago."""
    signal = signals.tables.signals[j]
    for r in range(signal.first_ring, signal.last_ring):
        ring = signals.state.rings[r]
        if ring.since == NEVER and _is_shown(signals, j, ring.phase, now):
            _start_green(signals, ring, now - 1)


@rule
def _is_shown(signals: Signals, j: int, row: int, now: int) -> bool:
    """A phase that has protected greens does not wait for its permissive ones, which pedestrians can hold."""
    if row == NONE:
        return True
    signal, lights = signals.tables.signals[j], signals.plan.phases[row].lights
    best, missing, is_clear = RED, RED, True
    for g in range(signal.first_group, signal.last_group):
        light, group = signed(signals.tables.lights[lights + g - signal.first_group]), signals.state.groups[g]
        if signals.tables.groups[g].crossing == NONE:
            best = max(best, light)
            missing = max(missing, light if group.light < light else RED)
            is_clear &= group.clear_at < now
    return missing < best if best >= PERMISSIVE else is_clear


@rule
def _start_green(signals: Signals, ring: Record, now: int) -> None:
    least = 0.0 if ring.phase == NONE else signals.plan.phases[ring.phase].min_green
    ring.since, ring.held_until = now, now + math.ceil(least)


@rule
def _sum_up_rings(signals: Signals, j: int, now: int) -> None:
    """Bring up to date what agents see, and what the longest wait reckons with."""
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    controller.changing, controller.held_until, controller.green_since = False, 0, 0
    for r in range(signal.first_ring, signal.last_ring):
        ring = signals.state.rings[r]
        if ring.since == NEVER:
            controller.changing = True
            ring.held_until = max(ring.held_until, now + 2)  # so that no change is offered until it starts
        controller.held_until = max(controller.held_until, ring.held_until)
        controller.green_since = max(controller.green_since, int(min(ring.since, now)))
    if not controller.changing:
        controller.phase = controller.target


@rule
def _must_clear_for_walk(signals: Signals, j: int, now: int) -> bool:
    """A leading walk cannot start in a green. It ends one at the longest wait, or one that only rests."""
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    if not signal.has_leading_walk or not has_leading_call(signals, j, controller.request):
        return False
    rests = controller.request == controller.target and is_actuated(signals, j, now)
    for r in range(signal.first_ring, signal.last_ring):
        rests &= not is_extended(signals, signals.state.rings[r], now)
    return bool(controller.forced != NONE or rests)


@rule
def _start_change(signals: Signals, j: int, now: int, through_red: bool) -> None:
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    change = change_to(signals, j, controller.request)
    _take_phases_clearances(signals, j)
    controller.target, controller.own_change = controller.request, change.is_own and not through_red
    for r in range(signal.first_ring, signal.last_ring):
        ring, phase = signals.state.rings[r], phase_in(signals, j, controller.target, r)
        if phase != ring.phase or through_red or change.restarts != NONE:
            ring.phase = phase
            _start_green(signals, ring, now + math.ceil(signal.longest_change))  # at the latest
            ring.since = NEVER
    if through_red:
        clear_for_walk(signals, j)
    else:
        _want_pair(signals, j)
        restart(signals, j, change.restarts)
    _sum_up_rings(signals, j, now)


@rule
def _take_phases_clearances(signals: Signals, j: int) -> None:
    """In one of the program's own changes, a green ends with the times of the phase that gave it."""
    signal = signals.tables.signals[j]
    for g in range(signal.first_group, signal.last_group):
        group, yellow, clearance = signals.state.groups[g], 0.0, 0.0
        for r in range(signal.first_ring, signal.last_ring):
            if _gives_green(signals, j, signals.state.rings[r], g):
                phase = signals.plan.phases[signals.state.rings[r].phase]
                yellow = max(yellow, phase.yellow)
                clearance = max(clearance, phase.yellow + phase.red_clearance)
        if signals.tables.groups[g].crossing != NONE:
            group.own_yellow, group.own_red_clearance = signals.tables.groups[g].yellow, 0.0
        elif yellow:
            group.own_yellow, group.own_red_clearance = yellow, clearance - yellow


@rule
def _gives_green(signals: Signals, j: int, ring: Record, g: int) -> bool:
    if ring.phase == NONE:
        return False
    place = signals.plan.phases[ring.phase].lights + g - signals.tables.signals[j].first_group
    return bool(signals.tables.lights[place] >= PERMISSIVE)


@rule
def _want_pair(signals: Signals, j: int) -> None:
    """Crossings are left as they are, since a walk in a ring that keeps its phase goes on."""
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    lights = signals.tables.stages[signal.first_stage + controller.target].lights
    for g in range(signal.first_group, signal.last_group):
        if signals.tables.groups[g].crossing == NONE:
            signals.state.groups[g].wanted = signals.tables.lights[lights + g - signal.first_group]
    controller.catching_up = True


@rule
def _serve_pedestrians(signals: Signals, j: int, now: int) -> None:
    signal = signals.tables.signals[j]
    for k in range(signal.first_crossing_group, signal.last_crossing_group):
        g = signed(signals.tables.lists[k])
        for r in range(signal.first_ring, signal.last_ring):
            if _gives_green(signals, j, signals.state.rings[r], g):
                _serve_crossing(signals, j, signals.state.rings[r], g, now)


@rule
def _serve_crossing(signals: Signals, j: int, ring: Record, g: int, now: int) -> None:
    """A walk holds its own ring. Where the crossing needs longer than the program gives, its clearance
    runs on through the phase's yellow and red."""
    controller, phase = signals.state.controllers[j], signals.plan.phases[ring.phase]
    times, group = signals.tables.groups[g], signals.state.groups[g]
    is_called = signals.walkers[times.crossing].on_kerb > 0 and not times.leading_walk
    if is_called and group.light == RED and _may_start_walk(signals, j, ring, now):
        group.wanted, controller.catching_up = PROTECTED, True
    if group.wanted == PROTECTED:
        walk = phase.walk or signals.tables.signals[j].walk
        walk_ends = (group.lit_since if group.light == PROTECTED else now) + max(walk, times.min_green)
        clearance = max(phase.pedestrian_clearance, times.yellow - phase.yellow - phase.red_clearance, 1.0)
        ring.held_until = max(ring.held_until, math.ceil(max(walk_ends, now) + clearance))
        if now >= walk_ends:
            group.wanted, controller.catching_up = RED, True
            group.own_yellow = max(times.yellow, phase.pedestrian_clearance)


@rule
def _may_start_walk(signals: Signals, j: int, ring: Record, now: int) -> bool:
    """As its phase starts, when the longest wait asks for it, or while no driver waits for another phase."""
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    if ring.since == NEVER:
        return False
    rests = controller.request == controller.target
    for k in range(signal.first_call, signal.last_call):
        call = signals.tables.calls[k]
        if call.crossing == NONE and not call.stages >> controller.target & 1:
            rests &= signals.zones[call.zone].stopped == 0
    return bool(now <= ring.since + 1 or controller.forced == controller.target or rests)
