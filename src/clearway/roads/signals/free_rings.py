"""How `actuated` chooses pairs of phases: as a ring-and-barrier controller that runs free.

Each ring goes on to its next phase with a call as soon as its own green gaps out or reaches its maximum.
The rings cross a barrier together. No phase is recalled.
"""

from clearway.core.compile import Record, rule
from clearway.roads.network.records import NEVER, NONE, signed
from clearway.roads.signals.requests import change_to, phase_in
from clearway.roads.signals.rings import first_called, pedestrians_wait
from clearway.roads.signals.state import Signals


@rule
def choose_pair(signals: Signals, j: int, now: int) -> int:
    signal, present = signals.tables.signals[j], signed(signals.state.controllers[j].target)
    side, any_done, all_done = 0, False, True
    for r in range(signal.first_ring, signal.last_ring):
        ring = signals.state.rings[r]
        ring.is_ready = now >= ring.held_until and not is_extended(signals, ring, now)
        any_done, all_done = any_done or ring.is_ready, all_done and ring.is_ready
        if ring.phase != NONE:
            side = signed(signals.plan.phases[ring.phase].barrier)
    if not any_done:
        return present
    _take_calls(signals, j, side)
    for r in range(signal.first_ring, signal.last_ring):
        ring = signals.state.rings[r]
        may_go_on = ring.is_ready and ring.phase != NONE
        onward = first_called(signals, r, ring.phase + 1, side) if may_go_on else NONE
        ring.next = ring.phase if onward == NONE else onward
    pair = _next_pair(signals, j)
    if pair != present and change_to(signals, j, pair).restarts == NONE:
        return pair
    if not all_done:
        return present
    if pair != present:  # one ring alone would trap a left turn
        _go_on_together(signals, j, side)
    else:
        _cross_barrier(signals, j, side)
    return _next_pair(signals, j)


@rule
def is_extended(signals: Signals, ring: Record, now: int) -> bool:
    """Whether a vehicle is about to reach a stop line of the ring's phase, within its maximum green."""
    if ring.phase == NONE or ring.since == NEVER:
        return False
    phase, coming = signals.plan.phases[ring.phase], False
    for k in range(phase.first_detector, phase.last_detector):
        coming |= signals.zones[signals.tables.lists[k]].near > 0
    return bool(coming and now < ring.since + phase.max_green)


@rule
def _take_calls(signals: Signals, j: int, side: int) -> None:
    """On this side of the barriers only a vehicle that stands calls, since one that moves may find a gap."""
    signal = signals.tables.signals[j]
    for r in range(signal.first_ring, signal.last_ring):
        for p in range(signals.tables.rings[r].first_phase, signals.tables.rings[r].last_phase):
            phase = signals.plan.phases[p]
            called = pedestrians_wait(signals, j, phase)
            for k in range(phase.first_detector, phase.last_detector):
                zone = signals.zones[signals.tables.lists[k]]
                called |= zone.stopped > 0 or (zone.near > 0 and phase.barrier != side)
            signals.state.called[p] = called and p != signals.state.rings[r].phase


@rule
def _go_on_together(signals: Signals, j: int, side: int) -> None:
    """Each ring that would have stayed takes its next phase on this side too, if it has one."""
    signal = signals.tables.signals[j]
    for r in range(signal.first_ring, signal.last_ring):
        ring = signals.state.rings[r]
        has_another = ring.phase != NONE and ring.phase + 1 < signals.tables.rings[r].last_phase
        if ring.next == ring.phase and has_another and signals.plan.phases[ring.phase + 1].barrier == side:
            ring.next = ring.phase + 1


@rule
def _cross_barrier(signals: Signals, j: int, side: int) -> None:
    """Go to the next side with a call. If that is this one again, a ring with no call keeps its phase."""
    signal = signals.tables.signals[j]
    steps_ahead = signal.barriers
    for p in range(signal.first_phase, signal.last_phase):
        if signals.state.called[p]:
            steps_ahead = min(steps_ahead, (signals.plan.phases[p].barrier - side - 1) % signal.barriers)
    if steps_ahead == signal.barriers:
        return
    onward = (side + steps_ahead + 1) % signal.barriers
    for r in range(signal.first_ring, signal.last_ring):
        ring = signals.state.rings[r]
        ring.next = first_called(signals, r, signals.tables.rings[r].first_phase, onward)
        if ring.next == NONE:
            ring.next = ring.phase if onward == side else _widest_phase(signals, r, onward)


@rule
def _widest_phase(signals: Signals, r: int, side: int) -> int:
    """The phase of a ring on one side that has the most lanes, or NONE."""
    widest, most = NONE, -1
    for p in range(int(signals.tables.rings[r].first_phase), int(signals.tables.rings[r].last_phase)):
        phase = signals.plan.phases[p]
        lanes = signed(phase.last_detector - phase.first_detector)
        if phase.barrier == side and lanes > most:
            widest, most = p, lanes
    return widest


@rule
def _next_pair(signals: Signals, j: int) -> int:
    """The one that has each ring's `next`."""
    signal = signals.tables.signals[j]
    for pair in range(signed(signal.last_stage - signal.first_stage)):
        matches = True
        for r in range(signal.first_ring, signal.last_ring):
            matches &= phase_in(signals, j, pair, r) == signals.state.rings[r].next
        if matches:
            return pair
    return signed(signals.state.controllers[j].target)
