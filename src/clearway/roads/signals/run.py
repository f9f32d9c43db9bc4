"""Every signal's controller, and the safety layer under it, for one second."""

from clearway.core.compile import rule
from clearway.roads.network.lights import RED
from clearway.roads.network.records import NEVER, NONE
from clearway.roads.signals.free_rings import choose_pair
from clearway.roads.signals.gaps import run_gaps
from clearway.roads.signals.longest_wait import watch_calls
from clearway.roads.signals.pairs import open_pairs, run_pairs
from clearway.roads.signals.rings import open_rings, run_rings
from clearway.roads.signals.safety import show_at_once, show_safely
from clearway.roads.signals.stages import choose_stage, open_stages, run_stages
from clearway.roads.signals.state import ACTUATED, GAPS, REQUESTS, RINGS, STEPS, SUMO_RINGS, Signals
from clearway.roads.signals.steps import open_steps, run_steps
from clearway.roads.signals.sumo_rings import open_sumo_rings, run_sumo_rings


@rule
def run_signals(signals: Signals, now: int) -> None:
    """Set the lights for the second that starts at `now`. At time 0, start the controllers too.

    A controller that keeps to the clock is run from the start of its cycle, unseen, up to time 0.
    """
    for j in range(len(signals.state.controllers)):
        signal, controller = signals.tables.signals[j], signals.state.controllers[j]
        if signal.logic in (STEPS, GAPS) and controller.step_ends >= now + 1 and not controller.catching_up:
            continue
        first = now
        if controller.unstarted:
            first = _start(signals, j)
        for second in range(first, now + 1):
            if signal.logic == STEPS:
                run_steps(signals, j, second)
            elif signal.logic == RINGS:
                run_rings(signals, j, second)
            elif signal.logic == GAPS:
                run_gaps(signals, j, second)
            elif signal.logic == SUMO_RINGS:
                run_sumo_rings(signals, j, second)
            elif signal.by_pairs:
                run_pairs(signals, j, second)
            else:
                run_stages(signals, j, second)
            if controller.unstarted or not signal.guarded:
                show_at_once(signals, j)
                controller.unstarted = False
            elif controller.catching_up:
                show_safely(signals, j, second)


@rule
def open_signals(signals: Signals) -> None:
    """Clear the state. The first call of `run_signals` starts the controllers."""
    state = signals.state
    for g in range(len(state.groups)):
        group = state.groups[g]
        group.light = group.wanted = RED
        group.lit_since = group.yellow_ends = group.clear_at = -NEVER
        group.may_wait_inside = group.ended_by_program = group.restarts = False
        times = signals.tables.groups[g]
        group.own_yellow, group.own_red_clearance = times.own_yellow, times.own_red_clearance
    for k in range(len(state.waiting_since)):
        state.waiting_since[k] = 0
    for j in range(len(state.controllers)):
        controller = state.controllers[j]
        controller.phase = controller.target = controller.request = 0
        controller.green_since = controller.held_until = controller.asked_at = 0
        controller.forced = controller.program_step = controller.asked = NONE
        controller.changing, controller.own_change = False, True
        controller.unstarted = controller.catching_up = True
        controller.clearing_for_walk, controller.actuated_from = False, int(NEVER)
        signal = signals.tables.signals[j]
        for k in range(signal.first_loop, signal.last_loop):
            loop = state.loops[k]
            loop.occupied, loop.last_detection, loop.last_served = False, -NEVER, signal.clock_zero
        if signal.by_pairs:
            open_pairs(signals, j)
        elif signal.logic <= ACTUATED:
            open_stages(signals, j)


@rule
def _start(signals: Signals, j: int) -> int:
    """Returns the second from which to run."""
    logic = signals.tables.signals[j].logic
    if logic in (STEPS, GAPS):
        return open_steps(signals, j)
    if logic == RINGS:
        return open_rings(signals, j)
    if logic == SUMO_RINGS:
        open_sumo_rings(signals, j)
    return 0


@rule
def actuated_choice(signals: Signals, j: int, now: int) -> int:
    """What `actuated` would ask of a signal now. Where nobody is asked, it is the stage that is shown."""
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    if signal.logic == REQUESTS and signal.by_pairs:
        return choose_pair(signals, j, now)
    if signal.logic == REQUESTS and not controller.changing:
        return choose_stage(signals, j, now)
    return int(controller.target)


@rule
def watch_all_calls(signals: Signals, now: int, until_next_reading: int) -> None:
    """A timing plan needs no watching, since it serves every stage in each cycle."""
    for j in range(len(signals.state.controllers)):
        if signals.tables.signals[j].logic <= ACTUATED:
            watch_calls(signals, j, now, until_next_reading)
