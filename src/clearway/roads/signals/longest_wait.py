"""Forcing a change for someone who would otherwise wait too long."""

from clearway.core.compile import rule
from clearway.roads.network.records import NONE
from clearway.roads.signals.state import Signals


@rule
def watch_calls(signals: Signals, j: int, now: int, until_next_reading: int) -> None:
    """Force a stage if waiting for the next reading could leave someone past the longest wait.

    `first` is the stage of the oldest call, and `owed` has a bit for each stage with a call. `released` is
    the latest time at which the signal is free to change again. For one call, `ahead` has a bit for each
    other stage that was called no later.
    """
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    first, earliest, owed = NONE, now, 0
    for k in range(signal.first_call, signal.last_call):
        call = signals.tables.calls[k]
        if call.crossing == NONE:
            calling = (signals.zones[call.zone].stopped > 0) & (call.stages >> controller.target & 1 == 0)
        else:
            calling = signals.walkers[call.crossing].on_kerb > 0
        since = signals.state.waiting_since[k] if calling else now
        signals.state.waiting_since[k] = since
        owed |= calling << call.stage
        if since < earliest:
            first, earliest = call.stage, since
    controller.forced = NONE
    if first == NONE:
        return
    # The present stage may yet start a walk. Or it may be left, before the next reading, for any other.
    stages = signals.tables.stages[signal.first_stage : signal.last_stage]
    present, next_reading = stages[controller.target], now + until_next_reading
    released = max(next_reading, controller.held_until) + present.longest_hold - present.min_green
    for p in range(len(stages)):
        released = max(released, next_reading + signal.longest_change + stages[p].longest_hold)
    if _served_by(signals, j, released, owed, until_next_reading) - earliest < signal.longest_wait:
        return  # even if the first to call were served last
    for k in range(signal.first_call, signal.last_call):
        since, ahead = signals.state.waiting_since[k], 0
        for other in range(signal.first_call, signal.last_call):
            if signals.state.waiting_since[other] <= min(since, now - 1):
                ahead |= 1 << signals.tables.calls[other].stage
        ahead &= ~(1 << signals.tables.calls[k].stage)
        if (
            since < now
            and _served_by(signals, j, released, ahead, until_next_reading) - since >= signal.longest_wait
        ):
            controller.forced = first


@rule
def _served_by(signals: Signals, j: int, released: float, ahead: int, reading_interval: int) -> float:
    """The latest that a green can start, if it must wait for the stages that have a bit in `ahead`."""
    signal = signals.tables.signals[j]
    latest = released + signal.longest_change + 1
    for p in range(signal.last_stage - signal.first_stage):
        if ahead >> p & 1:
            hold = signals.tables.stages[signal.first_stage + p].longest_hold
            latest += max(hold + signal.longest_change, reading_interval)
    return float(latest)
