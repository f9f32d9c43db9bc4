"""The control tasks' planner and lookahead controller."""

from typing import NamedTuple

import numpy as np

from clearway.core.batch import Batch
from clearway.core.compile import Array, Record, kernel, rule
from clearway.core.engine import World
from clearway.junction.config import ALL_RED, NS_YELLOW
from clearway.junction.control.config import ControlConfig
from clearway.junction.control.controllers import decide
from clearway.junction.control.observe import publish
from clearway.junction.control.rules import (
    FLOW,
    LIT_AXIS,
    Rulebook,
    move_signal,
    play_step,
    traffic_of_step,
)
from clearway.junction.lookahead import Decisions, Lookahead, choose_actions
from clearway.junction.playing import Traffic
from clearway.junction.queues import at_approach, total_waiting, waiting
from clearway.junction.search import SIGNALS, Expansion, JunctionPlanner, expand_layer

_ACTIONS = ALL_RED + 1
_LONG = 8  # the margins treat all queues from this length up alike


class _Known(NamedTuple):
    """The `traffic` of an episode."""

    log: Array
    recorded: Array
    margins: Array  # see `_fill_margins`


@rule
def _play(constants: World, traffic: Traffic, episode: Record, junction: Record, action: int) -> int:
    known = _Known(*traffic)
    return play_step(Rulebook(*constants), episode, junction, known.log, known.recorded, action)[1]


@rule
def _signal_of(junction: Record) -> int:
    """The phase, and for a yellow what it leads to."""
    yellow = junction.phase - NS_YELLOW
    return int(
        NS_YELLOW + _ACTIONS * yellow + junction.next_phase if junction.phase >= NS_YELLOW else junction.phase
    )


@kernel
def _fill_margins(constants: World, traffic: Traffic, episodes: Array, junctions: Array) -> None:
    """`margins[step, signal, a, q]`: the most that one more vehicle, behind q on approach a, could yet earn.

    A longer queue is not always worse, and the search must allow for that before it drops a junction.
    Besides its reward for passing, which is counted elsewhere, a further vehicle can earn in two ways:

    - It keeps a green in use for a step longer, and so earns the stability bonus.
    - A change of the lights costs in proportion to the share of waiting vehicles that it leaves on red.
      With k on the other axis, it lowers that share from k / (k + q) to k / (k + q + 1). The fall is
      greatest at k = q, and after an all-red k is at least two steps' arrivals.

    Against that, it costs `w_queue` for each step that it waits. The table is filled from the last step
    back, with the best action at each.
    """
    book, known = Rulebook(*constants), _Known(*traffic)
    recorded, margins = known.recorded, known.margins
    settings, episode, junction = book.settings[0], episodes[0], junctions[0]
    for step in range(len(margins) - 2, -1, -1):
        regulars, urgencies = traffic_of_step(book, junction, recorded, step + 1)
        recent = regulars + traffic_of_step(book, junction, recorded, max(step, 1))[0] * (step > 0)
        for move in range(SIGNALS * _ACTIONS):
            signal, action = divmod(move, _ACTIONS)
            yellow, junction.next_phase = divmod(signal - NS_YELLOW, _ACTIONS)
            junction.phase = signal if signal < NS_YELLOW else NS_YELLOW + yellow
            changed = move_signal(episode, junction, action)
            later = margins[step + 1, _signal_of(junction)]
            for a in range(4):
                flow = FLOW[junction.phase] * (LIT_AXIS[junction.phase] == a // 2)
                came = at_approach(regulars, a) + (at_approach(urgencies, a) > 0)
                discount = settings.w_switch_away * (changed and action == a // 2)
                left_out = (at_approach(recent, a ^ 2) + at_approach(recent, a ^ 3)) * (signal == ALL_RED)
                for q in range(_LONG + flow + 1):
                    left = min(q + came - flow, _LONG)
                    gain = settings.w_stability
                    if left >= 0:
                        k = max(left_out, left, 1)
                        gain = (
                            discount * k / ((k + left) * (k + left + 1)) - settings.w_queue + later[a, left]
                        )
                    margins[step, signal, a, min(q, _LONG)] = max(
                        margins[step, signal, a, min(q, _LONG)], gain
                    )


@rule
def _describe(
    constants: World, traffic: Traffic, episode: Record, junction: Record, queues: Array
) -> tuple[int, float]:
    book, known = Rulebook(*constants), _Known(*traffic)
    settings, signal, ceiling = book.settings[0], _signal_of(junction), junction.total_reward
    for a in range(4):
        queues[a], queues[4 + a] = junction.regular[a], junction.emergency[a]
        ceiling += settings.w_throughput * junction.regular[a] + settings.w_emergency * junction.emergency[a]
        margins, queue = known.margins[episode.step, signal, a], waiting(junction, a)
        for q in range(min(queue, _LONG)):
            ceiling += margins[q]
        ceiling += margins[_LONG] * max(queue - _LONG, 0)
    return signal, ceiling


@kernel
def _expand(job: Expansion) -> None:
    expand_layer(_play, _describe, _ACTIONS, job)


class ControlPlanner(JunctionPlanner):
    width = 1500
    optimism = 1.0
    expand = _expand

    def traffic(self, batch: Batch, row: int) -> Traffic:
        margins = np.zeros((batch.layout.horizon + 1, SIGNALS, 4, _LONG + 1))
        known = _Known(batch.arrays["_log"][row].copy(), batch.arrays["_recorded"][row], margins)
        _fill_margins(batch.constants, tuple(known), batch.episodes[[row]], batch.arrays["junction"][[row]])
        return tuple(known)

    def rough_traffic(self, batch: Batch, traffic: Traffic) -> Traffic:
        """The margins suppose that a vehicle is kept waiting to cheapen change after change.

        No good plan does that, so here each vehicle cheapens one change at most.
        """
        known = _Known(*traffic)
        one_change = batch.state.settings.w_switch_away / (4 * np.arange(_LONG + 1) + 2)
        return tuple(known._replace(margins=np.minimum(known.margins, one_change)))

    def beats_ending_early(self, batch: Batch, result: float, highest: float) -> bool:
        return bool(result >= highest - batch.state.settings.w_collision)


@rule
def _rule_based(constants: World, episode: Record, junction: Record) -> int:
    publish(episode, junction)
    return decide(Rulebook(*constants).urgency_costs, episode)


@rule
def _outlook(credits: tuple[float, ...], episode: Record, junction: Record) -> float:
    per_vehicle, per_change = credits
    return float(per_vehicle * total_waiting(junction) + per_change * episode.total_phase_changes)


@kernel
def _choose(job: Decisions) -> None:
    choose_actions(_play, _rule_based, _outlook, job)


class ControlLookahead(Lookahead):
    futures, depth = 192, 8
    other_traffic = np.zeros((1, 2), np.int64), np.zeros((1, 1, 1, 1))  # nothing recorded, and no margins
    choose = _choose

    def model(self, config: ControlConfig) -> tuple[ControlConfig, tuple[float, ...]]:
        # Sampling the emergencies yet to come would drown the comparison in noise, so they count by their
        # mean. That differs only in a yellow, when one that meets a red light waits a step and not two.
        low, high = config.urgency_range
        saved = 2 * config.emergency_chance * float(np.mean(config.urgency_costs()[low : high + 1]))
        return config.replace({"emergency_chance": 0}), (config.w_throughput, saved)

    def forget(self, junctions: Array) -> None:
        junctions["recorded"] = False
