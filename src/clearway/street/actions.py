"""Taking actions and writing masks. An action is a phase, or under `durations` a phase and its green time.

With D durations, action `phase * D + k` asks for the phase, with the k-th duration.
"""

from clearway.core.compile import Array, Record, rule
from clearway.roads.network.records import NONE
from clearway.roads.signals.requests import may_ask
from clearway.roads.signals.state import REQUESTS
from clearway.street.state import Street


@rule
def write_mask(street: Street, j: int, now: int, mask: Array) -> None:
    """Another phase may be asked for if the change can start before the next decision."""
    signals, each = street.signals, _actions_per_phase(street)
    controller = signals.state.controllers[j]
    only = NONE
    if signals.tables.signals[j].logic != REQUESTS:  # it runs itself
        only = controller.target * each
    elif _is_committed(street, controller, now):
        only = controller.asked
    if only != NONE:
        for action in range(len(mask)):
            mask[action] = action == only
        return
    always = controller.target if controller.forced == NONE else controller.forced
    for phase in range(street.settings.rules[0].phases):
        is_legal = phase == always or may_ask(signals, j, phase, now + street.settings.rules[0].interval)
        for k in range(each):
            mask[phase * each + k] = is_legal


@rule
def take_actions(street: Street, actions: Array, masks: Array, now: int) -> None:
    """A masked action holds."""
    for j in range(len(actions)):
        controller = street.signals.state.controllers[j]
        if _is_committed(street, controller, now):
            continue
        if not masks[j, actions[j]]:
            controller.request, controller.asked = controller.target, NONE
        elif len(street.settings.durations):
            controller.request = actions[j] // len(street.settings.durations)
            controller.asked, controller.asked_at = actions[j], now
        else:
            controller.request = actions[j]


@rule
def _actions_per_phase(street: Street) -> int:
    return max(len(street.settings.durations), 1)


@rule
def _is_committed(street: Street, controller: Record, now: int) -> bool:
    """Whether the green that was last asked for has yet to last its time. The longest wait cuts it short."""
    if controller.asked == NONE or controller.forced != NONE:
        return False
    durations = street.settings.durations
    if controller.request != controller.asked // len(durations):
        return False
    if controller.changing or controller.request != controller.target:
        return True
    ends = max(controller.green_since, controller.asked_at) + durations[controller.asked % len(durations)]
    return bool(now < ends or now + street.settings.rules[0].interval <= controller.held_until)
