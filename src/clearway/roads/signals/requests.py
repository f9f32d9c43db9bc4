"""What an agent may ask of a signal, and when."""

from clearway.core.compile import Record, rule
from clearway.roads.network.records import NONE, signed
from clearway.roads.signals.state import ACTUATED, Signals


@rule
def may_ask(signals: Signals, j: int, stage: int, until: int) -> bool:
    """Whether a change to a stage can start before `until`."""
    signal = signals.tables.signals[j]
    if signals.state.controllers[j].forced != NONE or stage >= signal.last_stage - signal.first_stage:
        return False
    return free_at(signals, j, stage) < until


@rule
def is_actuated(signals: Signals, j: int, now: int) -> bool:
    """Whether the detectors choose the next stage, and not an agent."""
    return bool(
        signals.tables.signals[j].logic == ACTUATED or now >= signals.state.controllers[j].actuated_from
    )


@rule
def free_at(signals: Signals, j: int, stage: int) -> int:
    """The first second in which a change to a stage may start. A ring that keeps its phase holds none up."""
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    if not signal.by_pairs or change_to(signals, j, stage).restarts != NONE:
        return int(controller.held_until)
    free = 0
    for r in range(signal.first_ring, signal.last_ring):
        if phase_in(signals, j, stage, r) != signals.state.rings[r].phase:
            free = max(free, int(signals.state.rings[r].held_until))
    return free


@rule
def change_to(signals: Signals, j: int, stage: int) -> Record:
    """From the stage that is shown, or is being changed to."""
    leaving = signals.tables.signals[j].first_stage + signals.state.controllers[j].target
    return signals.tables.changes[signals.tables.stages[leaving].changes + stage]


@rule
def phase_in(signals: Signals, j: int, pair: int, r: int) -> int:
    """The row of a ring's phase in a pair, or NONE."""
    signal = signals.tables.signals[j]
    first = signals.tables.stages[signal.first_stage + pair].first_member
    return signed(signals.tables.lists[signed(first) + signed(r) - signed(signal.first_ring)])
