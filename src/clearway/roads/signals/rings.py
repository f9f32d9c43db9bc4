"""Control by ring and barrier, as in a NEMA controller.

Each ring runs its called phases in order, one at a time. Rings cross a barrier together. A green ends
at a gap in its traffic, at its maximum, or in a coordinated plan at its force-off. A coordinated phase
ends only at or after its force-off, and only for a call that there is still time to serve.

A leading walk takes the first seconds of its phase. So it is shown only as the phase starts.
"""

from clearway.core.compile import Record, rule
from clearway.roads.network.lights import PERMISSIVE, RED, add_ring, after_head_starts, held_back
from clearway.roads.network.records import NEVER, NONE, signed
from clearway.roads.signals.state import (
    ENDS_FIRST,
    MAX_RECALL,
    NO_RECALL,
    NOT_HELD,
    OVER_THE_CROSSING,
    Signals,
)
from clearway.roads.signals.steps import last_start

_SECOND = 1 - 1e-6  # a time falls in the second that starts at `now` if it is less than now + _SECOND


@rule
def open_rings(signals: Signals, j: int) -> int:
    """Start on the first side of the barriers. Returns the second from which to catch up to time 0."""
    signal, timing = signals.tables.signals[j], signals.plan.timings[j]
    starts = last_start(timing) if timing.cycle else 0.0
    signals.state.controllers[j].barrier = 0
    for r in range(signal.first_ring, signal.last_ring):
        ring, first = signals.state.rings[r], signals.tables.rings[r].first_phase
        ring.phase, ring.next_starts, ring.green_ends = NONE, starts, -NEVER
        ring.next = first if signals.plan.phases[first].barrier == 0 else NONE
    return int(starts // 1)


@rule
def run_rings(signals: Signals, j: int, now: int) -> None:
    signal, state = signals.tables.signals[j], signals.state
    _take_calls(signals, j, now)
    all_cleared, longest_clearance = 1.0 * now, 0.0  # if the rings were to cross the barrier
    for r in range(signal.first_ring, signal.last_ring):
        ring = state.rings[r]
        if ring.next_starts < now + _SECOND:
            _start_phase(signals, j, ring)
        _walk_again(signals, j, ring, now)
        ends = _may_end_at(signals, j, r, now)
        if ends < NEVER and ring.phase != NONE:
            onward = first_called(signals, r, ring.phase + 1, state.controllers[j].barrier)
            if onward != NONE:  # so the barrier must wait
                if ends < now + _SECOND:
                    ring.green_ends, ring.next = ends, onward
                    ring.next_starts = ends + _clearance(signals, ring)
                ends = NEVER
        all_cleared = max(all_cleared, ends + _clearance(signals, ring))
        longest_clearance = max(longest_clearance, _clearance(signals, ring))
    if all_cleared - longest_clearance < now + _SECOND:
        _cross_barrier(signals, j, now, all_cleared)
    _want_lights(signals, j, now)


@rule
def _take_calls(signals: Signals, j: int, now: int) -> None:
    """Note which phases have a call that could be served. A green one has none but for a leading walk."""
    signal, timing = signals.tables.signals[j], signals.plan.timings[j]
    for r in range(signal.first_ring, signal.last_ring):
        ring = signals.state.rings[r]
        clearance = _clearance(signals, ring)
        for p in range(signals.tables.rings[r].first_phase, signals.tables.rings[r].last_phase):
            phase = signals.plan.phases[p]
            detected = _is_occupied(signals, phase)
            called = detected or phase.recall != NO_RECALL or _walk_is_wanted(signals, j, phase)
            if p == ring.phase and ring.green_ends == NEVER:
                called = phase.leading_walk > 0 and pedestrians_wait(signals, j, phase)
                if detected:
                    ring.gap_out = now + phase.passage
            if timing.cycle and not phase.coordinated:
                left = (timing.offset + phase.force_off - now) % timing.cycle
                called &= phase.min_green + clearance - 1 <= left <= phase.window + 1
            signals.state.called[p] = called or (phase.coordinated and p != ring.phase)


@rule
def _is_occupied(signals: Signals, phase: Record) -> bool:
    occupied = False
    for k in range(phase.first_detector, phase.last_detector):
        occupied |= signals.zones[signals.tables.lists[k]].present > 0
    return occupied


@rule
def _walk_is_wanted(signals: Signals, j: int, phase: Record) -> bool:
    return bool(phase.recalls_walk or pedestrians_wait(signals, j, phase))


@rule
def pedestrians_wait(signals: Signals, j: int, phase: Record) -> bool:
    signal, waiting = signals.tables.signals[j], False
    for k in range(signal.first_crossing_group, signal.last_crossing_group):
        g = signals.tables.lists[k]
        if signals.tables.lights[phase.lights + g - signal.first_group] >= PERMISSIVE:
            waiting |= signals.walkers[signals.tables.groups[g].crossing].on_kerb > 0
    return bool(waiting)


@rule
def _start_phase(signals: Signals, j: int, ring: Record) -> None:
    timing = signals.plan.timings[j]
    ring.phase, ring.since = ring.next, ring.next_starts
    ring.next, ring.green_ends, ring.next_starts, ring.forced_off = NONE, NEVER, NEVER, NEVER
    ring.through_red = False
    if ring.phase == NONE:  # the ring has nothing to run on this side
        return
    phase = signals.plan.phases[ring.phase]
    signals.state.called[ring.phase] = False
    ring.walking, ring.walk_since = _walk_is_wanted(signals, j, phase), ring.since
    ring.green_starts = ring.since + (phase.leading_walk if ring.walking else 0.0)
    ring.gap_out, ring.max_out = ring.since, ring.since + phase.max_green
    if timing.cycle:
        left = (timing.offset + phase.force_off - ring.since) % timing.cycle
        ring.forced_off = ring.since + (left if phase.coordinated or left <= phase.window + 1 else 0.0)


@rule
def _walk_again(signals: Signals, j: int, ring: Record, now: int) -> None:
    """A green that rests, with no call for another, gives a new walk to those who have come since."""
    if ring.phase == NONE or ring.green_ends < NEVER:
        return
    phase = signals.plan.phases[ring.phase]
    if not phase.walk or phase.leading_walk:
        return
    if ring.walking and now <= ring.walk_since + phase.walk + phase.pedestrian_clearance:
        return
    if _walk_is_wanted(signals, j, phase) and not _anyone_calls(signals, j):
        fits = now + phase.walk + phase.pedestrian_clearance <= ring.forced_off
        if fits or now >= ring.forced_off:
            ring.walking, ring.walk_since = True, now


@rule
def _may_end_at(signals: Signals, j: int, r: int, now: int) -> float:
    """The time from which a ring's green may end, or NEVER while the ring is between greens."""
    ring, cycle = signals.state.rings[r], signals.plan.timings[j].cycle
    if ring.next_starts < NEVER:
        return NEVER
    if ring.phase == NONE:
        return 1.0 * now
    phase = signals.plan.phases[ring.phase]
    if phase.coordinated:
        if now >= ring.forced_off + cycle - phase.window:  # nobody called, and its next green is due
            ring.forced_off += cycle
        ends = ring.forced_off
    else:
        if not cycle and not _anyone_calls(signals, j):  # the maximum runs from the first call by another
            ring.max_out = now + phase.max_green
        ends = min(ring.max_out, ring.forced_off, NEVER if phase.recall == MAX_RECALL else ring.gap_out)
    if ring.walking:
        ends = max(ends, ring.walk_since + phase.walk + phase.pedestrian_clearance - phase.walk_runs_on)
    return float(max(ends, ring.green_starts + phase.min_green, now))


@rule
def _anyone_calls(signals: Signals, j: int) -> bool:
    signal, calls = signals.tables.signals[j], False
    for p in range(signal.first_phase, signal.last_phase):
        calls |= signals.state.called[p]
    return calls


@rule
def first_called(signals: Signals, r: int, start: int, barrier: int) -> int:
    """The first called phase of a ring on one side of the barriers, from the row `start` on, or NONE."""
    for p in range(int(start), int(signals.tables.rings[r].last_phase)):
        if signals.plan.phases[p].barrier == barrier and signals.state.called[p]:
            return p
    return NONE


@rule
def _clearance(signals: Signals, ring: Record) -> float:
    """The yellow and the red clearance of the phase that a ring is in."""
    if ring.phase == NONE:
        return 0.0
    return float(signals.plan.phases[ring.phase].yellow + signals.plan.phases[ring.phase].red_clearance)


@rule
def _cross_barrier(signals: Signals, j: int, now: int, all_cleared: float) -> None:
    """Go to the next side that has a call, if any has. The rings' clearances end together.

    If that is the same side again, a ring may stay in its phase while another goes back to an earlier one.
    Where that could trap a permissive left, or a walk needs its head start, every green ends and restarts.
    """
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    steps_ahead = signal.barriers
    for p in range(signal.first_phase, signal.last_phase):
        if signals.state.called[p]:
            ahead = (signals.plan.phases[p].barrier - controller.barrier - 1) % signal.barriers
            steps_ahead = min(steps_ahead, ahead)
    if steps_ahead == signal.barriers:
        return
    controller.barrier, starts = (controller.barrier + steps_ahead + 1) % signal.barriers, 1.0 * now
    backs_up, through_red = steps_ahead == signal.barriers - 1, False
    for r in range(signal.first_ring, signal.last_ring):
        ring, rows = signals.state.rings[r], signals.tables.rings[r]
        ring.next = first_called(signals, r, rows.first_phase, controller.barrier)
        if ring.next == NONE:
            ring.next = _through_phase(signals, r, controller.barrier)
        if backs_up and ring.phase != NONE and ring.next != ring.phase:
            through_red |= signals.plan.phases[ring.phase].may_trap
        if backs_up and ring.next != NONE and signals.state.called[ring.next]:
            onward = signals.plan.phases[ring.next]
            through_red |= onward.leading_walk > 0 and _walk_is_wanted(signals, j, onward)
    for r in range(signal.first_ring, signal.last_ring):
        ring = signals.state.rings[r]
        ring.through_red = through_red
        if ring.phase != NONE and (ring.next != ring.phase or through_red):
            ring.green_ends, starts = all_cleared - _clearance(signals, ring), all_cleared
    for r in range(signal.first_ring, signal.last_ring):
        ring = signals.state.rings[r]
        if ring.next != ring.phase or ring.phase == NONE or through_red:
            ring.next_starts = starts


@rule
def _through_phase(signals: Signals, r: int, barrier: int) -> int:
    """The phase that a ring runs on a side where it has no call: coordinated, or for dual entry. Or NONE."""
    for p in range(int(signals.tables.rings[r].first_phase), int(signals.tables.rings[r].last_phase)):
        phase = signals.plan.phases[p]
        if phase.barrier == barrier and (phase.dual_entry or phase.coordinated):
            return p
    return NONE


@rule
def _want_lights(signals: Signals, j: int, now: int) -> None:
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    for g in range(signal.first_group, signal.last_group):
        wanted, place, before = (RED, False), g - signal.first_group, signed(signals.state.groups[g].wanted)
        for r in range(signal.first_ring, signal.last_ring):
            ring = signals.state.rings[r]
            if ring.phase == NONE:
                continue
            phase = signals.plan.phases[ring.phase]
            own, following = int(signals.tables.lights[phase.lights + place]), RED
            green_ends, yellow = ring.green_ends, phase.yellow
            if signals.tables.groups[g].crossing != NONE and phase.walk:
                green_ends = ring.walk_since + phase.walk if ring.walking else -NEVER
                yellow = phase.pedestrian_clearance
            elif ring.next != NONE and not ring.through_red:
                following = int(signals.tables.lights[signals.plan.phases[ring.next].lights + place])
            if signal.has_leading_walk and signals.tables.groups[g].crossing == NONE:
                if _is_in_head_start(ring, now):
                    own = held_back(own, before)
                if _hold_to_come(signals, ring, place) == ENDS_FIRST:
                    following = RED
            wanted = add_ring(wanted, own, following, green_ends, green_ends + yellow, now + _SECOND)
        light = wanted[0]
        if signal.has_leading_walk:
            light = _kept_off_crossings(signals, j, place, light, before, now)
        controller.catching_up |= light != before
        signals.state.groups[g].wanted = light


@rule
def _is_in_head_start(ring: Record, now: int) -> bool:
    return bool(ring.phase != NONE and now + _SECOND <= ring.green_starts)


@rule
def _hold_to_come(signals: Signals, ring: Record, place: int) -> int:
    """How a group is held by the leading walk of the phase that a ring is changing to.

    A pedestrian may yet call for that walk, so this does not depend on whether one has.
    """
    if ring.next == NONE or ring.next_starts == NEVER or not signals.plan.phases[ring.next].leading_walk:
        return NOT_HELD
    return int(signals.tables.lights[signals.plan.phases[ring.next].holds + place])


@rule
def _kept_off_crossings(signals: Signals, j: int, place: int, light: int, before: int, now: int) -> int:
    """What a group shows in place of `light`, whichever ring gives it that."""
    signal, is_due, is_running = signals.tables.signals[j], False, False
    for r in range(signal.first_ring, signal.last_ring):
        ring = signals.state.rings[r]
        is_due |= _hold_to_come(signals, ring, place) >= OVER_THE_CROSSING
        if _is_in_head_start(ring, now):
            hold = signals.tables.lights[signals.plan.phases[ring.phase].holds + place]
            is_running |= hold >= OVER_THE_CROSSING
    return after_head_starts(light, before, is_due, is_running)
