"""Control by stages: an agent, or the detectors, ask for the next one."""

import math

from clearway.core.compile import Record, rule
from clearway.roads.network.lights import PERMISSIVE, PROTECTED, RED
from clearway.roads.network.records import NEVER, NONE
from clearway.roads.signals.leading_walks import clear_for_walk, has_leading_call, start_leading_walks
from clearway.roads.signals.requests import change_to, is_actuated
from clearway.roads.signals.safety import restart, want
from clearway.roads.signals.state import Signals


@rule
def open_stages(signals: Signals, j: int) -> None:
    controller, first = signals.state.controllers[j], signals.tables.signals[j].first_stage
    _want_for_drivers(signals, j, signals.tables.stages[first].lights)
    controller.held_until = math.ceil(signals.tables.stages[first].min_green)
    _hold_for_decision(signals, j, 0)


@rule
def run_stages(signals: Signals, j: int, now: int) -> None:
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    if controller.changing and controller.program_step == NONE and not controller.catching_up:
        # The safety layer showed the last of the stage's lights a second ago.
        controller.phase, controller.changing, controller.green_since = controller.target, False, now - 1
        least = signals.tables.stages[signal.first_stage + controller.phase].min_green
        controller.held_until = now - 1 + math.ceil(least)
    if not controller.changing:
        if controller.forced != NONE:
            controller.request = controller.forced
        elif is_actuated(signals, j, now):
            controller.request = choose_stage(signals, j, now)
        _serve_pedestrians(signals, j, now)
        is_asked = controller.request != controller.phase
        if now >= controller.held_until and (is_asked or _must_start_again(signals, j, now)):
            _start_change(signals, j, now)
    if controller.clearing_for_walk and not controller.catching_up:
        controller.clearing_for_walk, controller.step_ends = False, now
    if controller.program_step != NONE:
        _play_change(signals, j, now)
    if signal.has_leading_walk and controller.changing and controller.program_step == NONE:
        start_leading_walks(signals, j)
    _hold_for_decision(signals, j, now + 1)


@rule
def _hold_for_decision(signals: Signals, j: int, earliest: int) -> None:
    """Under a protocol, every controller must wait for the next of its decisions."""
    controller, every = signals.state.controllers[j], signals.tables.signals[j].changes_every
    if every > 1:
        controller.held_until = math.ceil(max(controller.held_until, earliest) / every) * every


@rule
def _start_change(signals: Signals, j: int, now: int) -> None:
    """A change to the program's next stage runs the program's own steps. Any other is left to the layer."""
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    leaving = signals.tables.stages[signal.first_stage + controller.phase]
    change = change_to(signals, j, controller.request)
    controller.target, controller.changing = controller.request, True
    if signal.change_takes:
        _hold_reds(signals, j, now + signal.change_takes)
    walk_leads = has_leading_call(signals, j, controller.target)
    # The program's steps could let a turn go before the walk.
    controller.own_change = change.is_own and not walk_leads
    if not controller.own_change:
        restart(signals, j, change.restarts)
    # `last_change` is one past the program's steps for the change, so it leaves none to play.
    controller.program_step = leaving.first_change if controller.own_change else leaving.last_change
    controller.step_ends = now
    controller.green_since = now + math.ceil(signal.longest_change)  # at the latest
    least = signals.tables.stages[signal.first_stage + controller.target].min_green
    controller.held_until = controller.green_since + math.ceil(least)
    if walk_leads and (controller.target == controller.phase or controller.forced != NONE):
        clear_for_walk(signals, j)
        controller.step_ends = NEVER


@rule
def _hold_reds(signals: Signals, j: int, until: float) -> None:
    """Under a protocol, even a movement that conflicts with none of the ending ones waits out the change."""
    signal = signals.tables.signals[j]
    for g in range(signal.first_group, signal.last_group):
        group = signals.state.groups[g]
        if group.light < PERMISSIVE:
            group.clear_at = max(group.clear_at, until)


@rule
def _play_change(signals: Signals, j: int, now: int) -> None:
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    last = signals.tables.stages[signal.first_stage + controller.phase].last_change
    while controller.program_step != NONE and controller.step_ends <= now + 1e-6:
        if controller.program_step == last:
            lights = signals.tables.stages[signal.first_stage + controller.target].lights
            controller.program_step = NONE
        else:
            step = signals.plan.steps[controller.program_step]
            lights = step.lights
            controller.program_step += 1
            controller.step_ends += step.duration
        _want_for_drivers(signals, j, lights)


@rule
def _want_for_drivers(signals: Signals, j: int, lights: int) -> None:
    """Pedestrians get a walk only when they call for one."""
    signal = signals.tables.signals[j]
    want(signals, j, lights)
    for k in range(signal.first_crossing_group, signal.last_crossing_group):
        signals.state.groups[signals.tables.lists[k]].wanted = RED


@rule
def _serve_pedestrians(signals: Signals, j: int, now: int) -> None:
    """A walk starts with its stage, or while that rests, and holds it until the crossing is clear."""
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    lights = signals.tables.stages[signal.first_stage + controller.phase].lights
    may_start = now <= controller.green_since + 1 or controller.request == controller.phase
    for k in range(signal.first_crossing_group, signal.last_crossing_group):
        g = signals.tables.lists[k]
        times, group = signals.tables.groups[g], signals.state.groups[g]
        is_called = signals.walkers[times.crossing].on_kerb > 0
        is_served = signals.tables.lights[lights + g - signal.first_group] > RED
        if group.wanted == PROTECTED:
            walk_ends = (group.lit_since if group.light == PROTECTED else now) + signal.walk
            controller.held_until = max(controller.held_until, math.ceil(max(walk_ends, now) + times.yellow))
            if now >= walk_ends:
                group.wanted, controller.own_change, controller.catching_up = RED, False, True
        elif may_start and group.light == RED and is_called and is_served and not times.leading_walk:
            group.wanted, controller.catching_up = PROTECTED, True
            controller.held_until = max(controller.held_until, now + 1)


@rule
def _must_start_again(signals: Signals, j: int, now: int) -> bool:
    """A leading walk cannot start in a green. It ends one at the longest wait, or one that only rests."""
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    if not signal.has_leading_walk or not has_leading_call(signals, j, controller.phase):
        return False
    rests = is_actuated(signals, j, now) and not _is_extended(signals, j, now)
    return bool(controller.forced != NONE or rests)


@rule
def choose_stage(signals: Signals, j: int, now: int) -> int:
    """Extend while traffic keeps coming, up to the maximum green. Then serve the next stage with a call."""
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    count = signal.last_stage - signal.first_stage
    if _is_extended(signals, j, now):
        return int(controller.phase)
    called = 0
    for k in range(signal.first_call, signal.last_call):
        call = signals.tables.calls[k]
        served = call.stages >> controller.phase & 1
        if call.crossing != NONE:
            called |= call.stages * (signals.walkers[call.crossing].on_kerb > 0 and not served)
        elif not served:
            zone = signals.zones[call.zone]
            called |= call.stages * (zone.stopped + zone.near > 0)
        elif signals.zones[call.zone].stopped > 0:  # they may go, but are finding no gap
            called |= 1 << call.stage
    for ahead in range(1, count):
        if called >> (controller.phase + ahead) % count & 1:
            return int((controller.phase + ahead) % count)
    return int(controller.phase)


@rule
def _is_extended(signals: Signals, j: int, now: int) -> bool:
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    stage = signals.tables.stages[signal.first_stage + controller.phase]
    return bool(now < controller.green_since + stage.max_green and _traffic_is_coming(signals, stage))


@rule
def _traffic_is_coming(signals: Signals, stage: Record) -> bool:
    """Whether a vehicle is about to reach the stop line of a stage."""
    coming = False
    for k in range(stage.first_detector, stage.last_detector):
        coming |= signals.zones[signals.tables.lists[k]].near > 0
    return coming
