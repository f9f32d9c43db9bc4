"""The safety layer. A controller says what it wants each group to show, and this decides what is shown.

Green lasts its minimum and ends through yellow. A group turns green only when every conflicting group
has been red for its clearance, or is meant to be green with it because one of the two yields.
A leading walk has its head start before the groups that it holds turn green.
Times are rounded up to whole seconds, so none is cut short.
"""

from clearway.core.compile import Record, rule
from clearway.roads.network.lights import PERMISSIVE, PROTECTED, RED, STOP_THEN_GO, YELLOW
from clearway.roads.network.records import NONE
from clearway.roads.signals.state import ACTUATED, NOT_HELD, OVER_THE_CROSSING, Signals


@rule
def want(signals: Signals, j: int, lights: int) -> None:
    """Ask for the lights that start at this place in the table."""
    signal = signals.tables.signals[j]
    for g in range(signal.first_group, signal.last_group):
        signals.state.groups[g].wanted = signals.tables.lights[lights + g - signal.first_group]
    signals.state.controllers[j].catching_up = True


@rule
def restart(signals: Signals, j: int, flags: int) -> None:
    """Have the greens that are flagged at this place in the table end, before they are shown again."""
    signal = signals.tables.signals[j]
    if flags != NONE:
        for g in range(signal.first_group, signal.last_group):
            group = signals.state.groups[g]
            group.restarts = (
                signals.tables.lights[flags + g - signal.first_group] and group.light >= PERMISSIVE
            )


@rule
def show_at_once(signals: Signals, j: int) -> None:
    """Show what is wanted, with no check: at the start of a run, or under a source's existing control."""
    signal = signals.tables.signals[j]
    for g in range(signal.first_group, signal.last_group):
        signals.state.groups[g].light = signals.state.groups[g].wanted
    signals.state.controllers[j].catching_up = False


@rule
def show_safely(signals: Signals, j: int, now: int) -> None:
    """Take each group as far towards its wanted light as is safe in this second."""
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    groups, by_stages = signals.state.groups, signal.logic <= ACTUATED
    for g in range(signal.first_group, signal.last_group):
        group = groups[g]
        if group.light >= PERMISSIVE and (group.wanted < group.light or group.restarts):
            _end_green(signals, g, controller.own_change, now)
        if group.light == YELLOW and now >= group.yellow_ends and group.wanted != YELLOW:
            group.light = RED
    controller.catching_up = False
    for g in range(signal.first_group, signal.last_group):
        group = groups[g]
        hold = _hold_of_walks(signals, j, g, now) if signal.has_leading_walk else NOT_HELD
        if hold >= OVER_THE_CROSSING and group.light <= STOP_THEN_GO:
            group.light = RED
        elif group.light <= STOP_THEN_GO and group.wanted <= STOP_THEN_GO:
            group.light = group.wanted
        elif hold == NOT_HELD and _gains_green(group) and _may_start(signals, g, now):
            if group.light < PERMISSIVE:
                group.lit_since = now
            group.light, group.may_wait_inside = group.wanted, False
        # A stage has not begun until the last has cleared. A program keeps its own time.
        clearing = by_stages and group.clear_at > now and signals.tables.groups[g].crossing < 0
        controller.catching_up |= group.light != group.wanted or group.restarts or clearing


@rule
def _gains_green(group: Record) -> bool:
    return bool(group.wanted > group.light and group.wanted >= PERMISSIVE)


@rule
def _hold_of_walks(signals: Signals, j: int, g: int, now: int) -> int:
    """How a group is held by the leading walks that are wanted, and have not yet had their head start."""
    signal, hold = signals.tables.signals[j], NOT_HELD
    for k in range(signal.first_crossing_group, signal.last_crossing_group):
        crossing = signals.tables.lists[k]
        times, walk = signals.tables.groups[crossing], signals.state.groups[crossing]
        has_led = walk.light == PROTECTED and now >= walk.lit_since + times.leading_walk - 1e-6
        if times.leading_walk and walk.wanted == PROTECTED and not has_led:
            hold = max(hold, int(signals.tables.lights[times.holds + g - signal.first_group]))
    return hold


@rule
def _end_green(signals: Signals, g: int, own_change: bool, now: int) -> None:
    times, group = signals.tables.groups[g], signals.state.groups[g]
    if now < group.lit_since + times.min_green - 1e-6:
        return
    others_go_on = others_start = False
    for k in range(times.first_conflict, times.last_conflict):
        other = signals.state.groups[signals.tables.lists[k]]
        others_go_on |= other.light >= PERMISSIVE and other.wanted >= PERMISSIVE and not other.restarts
        others_start |= other.light < PERMISSIVE and other.wanted >= PERMISSIVE
    if group.wanted == PERMISSIVE and not (others_start or group.restarts):
        group.light = PERMISSIVE  # it stays green, and there is nobody to warn of
        return
    yellow, red_clearance = group.own_yellow, group.own_red_clearance
    if not own_change:
        yellow, red_clearance = max(times.yellow, yellow), times.red_clearance
        if group.light == PERMISSIVE:
            red_clearance = max(red_clearance, times.waiting_clearance)
    group.may_wait_inside, group.ended_by_program = group.light == PERMISSIVE and others_go_on, own_change
    group.light, group.yellow_ends, group.restarts = YELLOW, now + yellow, False
    group.clear_at = now + yellow + red_clearance
    for k in range(times.first_conflict, times.last_conflict):
        # Those who were left waiting inside for this traffic can leave only now.
        waiting = signals.tables.lists[k]
        other = signals.state.groups[waiting]
        if other.may_wait_inside and other.light < PERMISSIVE:
            other.may_wait_inside = False
            if not (own_change and other.ended_by_program):  # or else the program's times allow for them
                leaves = group.yellow_ends + signals.tables.groups[waiting].waiting_clearance
                other.clear_at = max(other.clear_at, leaves)


@rule
def _may_start(signals: Signals, g: int, now: int) -> bool:
    times, group = signals.tables.groups[g], signals.state.groups[g]
    if not _is_clear(group, now):
        return False
    for k in range(times.first_conflict, times.last_conflict):
        other = signals.state.groups[signals.tables.lists[k]]
        if not _is_clear(other, now) or other.restarts:
            return False
        if other.light >= PERMISSIVE and other.wanted < other.light:
            return False
        if other.light == PROTECTED and group.wanted == PROTECTED:
            return False
    return True


@rule
def _is_clear(group: Record, now: int) -> bool:
    return bool(group.light != YELLOW and now >= group.clear_at - 1e-6)
