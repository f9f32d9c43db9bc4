"""One step of the fair tasks."""

from typing import NamedTuple

from clearway.core.compile import Array, Record, rule
from clearway.core.engine import RUNNING, TRUNCATED
from clearway.junction.fair.config import SWITCH
from clearway.junction.fair.reward import charge
from clearway.junction.fair.scenario import draw_discharge, draw_main_axis, draw_traffic
from clearway.junction.queues import (
    emergency_vehicle,
    join,
    open_junction,
    pass_emergency,
    pass_regular,
    waiting,
)


class Rulebook(NamedTuple):
    """What every episode shares."""

    settings: Array  # of one record
    delay_costs: Array


BOOK_LENGTH = len(Rulebook._fields)


@rule
def begin(episode: Record, junction: Record) -> None:
    open_junction(junction, episode.seed)
    junction.main_axis = draw_main_axis(junction.key)
    junction.emergencies_arrived = junction.clear_times = 0
    for a in range(4):
        junction.red_time[a] = junction.arrived[a] = junction.waited[a] = 0
    episode.total_cleared = episode.max_queue_length = episode.signal_switch_count = 0
    episode.total_ev_penalty = 0.0


@rule
def play_step(
    book: Rulebook, episode: Record, junction: Record, log: Array, action: int
) -> tuple[float, int]:
    """Play step number `episode.step`. Returns its reward and the episode's status."""
    settings, step, flowing, switch = book.settings[0], episode.step, junction.phase, action == SWITCH
    for a in range(4):
        junction.clear_times += junction.emergency[a]  # each is a step older, whether or not it clears now
    discharge = draw_discharge(settings, junction.key, step) >> switch  # a yellow halves it
    cleared, in_time = _flow(settings, junction, log, step, discharge)
    junction.phase ^= switch
    episode.total_cleared += cleared
    episode.signal_switch_count += switch
    regulars, emergencies = draw_traffic(settings, junction.key, junction.main_axis, step)
    junction.emergencies_arrived += emergencies != 0
    for a in range(4):
        junction.arrived[a] += join(junction, log, step, a, regulars, emergencies)
        queue = waiting(junction, a)
        junction.waits[a] += queue
        junction.waited[a] += queue
        junction.red_time[a] = (junction.red_time[a] + 1) * ((queue > 0) & (a // 2 != flowing))
        episode.max_queue_length = max(episode.max_queue_length, queue)
    reward = charge(settings, book.delay_costs, episode, junction, log, cleared, in_time, switch)
    junction.total_reward += reward
    return reward, TRUNCATED if step >= settings.max_steps else RUNNING


@rule
def _flow(settings: Record, junction: Record, log: Array, step: int, discharge: int) -> tuple[int, int]:
    """Returns the vehicles cleared, and how many of them were emergencies within the golden window."""
    first, second = 2 * junction.phase, 2 * junction.phase + 1
    room, in_time = discharge, 0
    while room and junction.emergency[first] + junction.emergency[second]:
        a = second if _first_came(junction, log, second) < _first_came(junction, log, first) else first
        clear_time = pass_emergency(junction, log, step, a)
        in_time += clear_time <= settings.golden_window
        room -= 1
    # The two approaches take turns, the longer first, until one is empty.
    longer = first + (junction.regular[second] > junction.regular[first])
    shorter = first + second - longer
    from_shorter = min(junction.regular[shorter], room // 2)
    from_longer = min(junction.regular[longer], room - from_shorter)
    pass_regular(junction, log, step, longer, from_longer)
    pass_regular(junction, log, step, shorter, from_shorter)
    return discharge - room + from_longer + from_shorter, in_time


@rule
def _first_came(junction: Record, log: Array, a: int) -> int:
    """The step in which an approach's oldest emergency vehicle came, or with none a step after all others."""
    return int(emergency_vehicle(junction, log, a, 0).step) if junction.emergency[a] else 2**15
