"""Leading walks, at a signal that is run by requests for its stages or pairs."""

from clearway.core.compile import rule
from clearway.roads.network.lights import PERMISSIVE, PROTECTED, RED
from clearway.roads.signals.state import OVER_THE_CROSSING, Signals


@rule
def has_leading_call(signals: Signals, j: int, stage: int) -> bool:
    signal, is_called = signals.tables.signals[j], False
    for k in range(signal.first_crossing_group, signal.last_crossing_group):
        is_called |= _calls_leading_walk(signals, j, signals.tables.lists[k], stage)
    return is_called


@rule
def clear_for_walk(signals: Signals, j: int) -> None:
    """The walk can wait no longer. To end only the turns over its crossing could trap a left."""
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    for g in range(signal.first_group, signal.last_group):
        signals.state.groups[g].wanted = RED
    controller.clearing_for_walk = controller.catching_up = True


@rule
def start_leading_walks(signals: Signals, j: int) -> None:
    """Ask for those of the stage that is about to start, unless a turn over the crossing has its green."""
    signal, controller = signals.tables.signals[j], signals.state.controllers[j]
    for k in range(signal.first_crossing_group, signal.last_crossing_group):
        g = signals.tables.lists[k]
        is_called = _calls_leading_walk(signals, j, g, controller.target)
        if is_called and signals.state.groups[g].light == RED and not _is_driven_over(signals, j, g):
            signals.state.groups[g].wanted, controller.catching_up = PROTECTED, True


@rule
def _calls_leading_walk(signals: Signals, j: int, g: int, stage: int) -> bool:
    """Whether someone waits at the crossing of group `g`, which has a leading walk in this stage."""
    signal, times = signals.tables.signals[j], signals.tables.groups[g]
    lights = signals.tables.stages[signal.first_stage + stage].lights
    is_served = signals.tables.lights[lights + g - signal.first_group] > RED
    return bool(times.leading_walk > 0 and is_served and signals.walkers[times.crossing].on_kerb > 0)


@rule
def _is_driven_over(signals: Signals, j: int, crossing_group: int) -> bool:
    signal, holds = signals.tables.signals[j], signals.tables.groups[crossing_group].holds
    for g in range(signal.first_group, signal.last_group):
        is_over = signals.tables.lights[holds + g - signal.first_group] >= OVER_THE_CROSSING
        if is_over and signals.state.groups[g].light >= PERMISSIVE:
            return True
    return False
