"""The fair tasks' planner and lookahead controller."""

from clearway.core.batch import Batch
from clearway.core.compile import Array, Record, kernel, rule
from clearway.core.engine import World
from clearway.junction.controllers import by_axis
from clearway.junction.fair.config import FairConfig
from clearway.junction.fair.controllers import decide
from clearway.junction.fair.rules import Rulebook, play_step
from clearway.junction.lookahead import Decisions, Lookahead, choose_actions
from clearway.junction.playing import Traffic
from clearway.junction.queues import total_waiting, waiting_on_axis
from clearway.junction.search import Expansion, JunctionPlanner, expand_layer


@rule
def _play(constants: World, traffic: Traffic, episode: Record, junction: Record, action: int) -> int:
    (log,) = traffic
    return play_step(Rulebook(*constants), episode, junction, log, action)[1]


@rule
def _describe(
    constants: World, traffic: Traffic, episode: Record, junction: Record, queues: Array
) -> tuple[int, float]:
    """A further vehicle or a longer red time lowers every term but the rewards for clearing that vehicle."""
    settings, ceiling = Rulebook(*constants).settings[0], junction.total_reward
    for a in range(4):
        queues[a], queues[4 + a] = junction.regular[a], junction.emergency[a]
        queues[8 + a] = min(junction.red_time[a], settings.starvation_limit)  # from here on, all starve alike
        ceiling += settings.w_throughput * junction.regular[a]
        ceiling += (settings.w_throughput + settings.w_golden_window) * junction.emergency[a]
    return junction.phase, ceiling


@kernel
def _expand(job: Expansion) -> None:
    expand_layer(_play, _describe, 2, job)


class FairPlanner(JunctionPlanner):
    width = 800
    optimism = 0.0
    expand = _expand

    def traffic(self, batch: Batch, row: int) -> Traffic:
        return (batch.arrays["_log"][row].copy(),)


@rule
def _rule_based(constants: World, episode: Record, junction: Record) -> int:
    settings, green, red = Rulebook(*constants).settings[0], junction.phase, 1 - junction.phase
    switch: int = decide(
        waiting_on_axis(junction, green),
        waiting_on_axis(junction, red),
        junction.emergency[2 * red] + junction.emergency[2 * red + 1],
        settings.starvation_limit - max(junction.red_time[2 * red], junction.red_time[2 * red + 1]),
    )
    return switch


@rule
def _outlook(credits: tuple[float, ...], episode: Record, junction: Record) -> float:
    (per_vehicle,) = credits
    return per_vehicle * total_waiting(junction)


@kernel
def _choose(job: Decisions) -> None:
    choose_actions(_play, _rule_based, _outlook, job)


class FairLookahead(Lookahead):
    futures, depth = 128, 40
    choose = _choose

    def model(self, config: FairConfig) -> tuple[FairConfig, tuple[float, ...]]:
        return config, (0.0 if config.overloaded else config.w_throughput,)

    def forget(self, junctions: Array) -> None:
        """The main axis is guessed from the traffic so far."""
        junctions["main_axis"] = by_axis(junctions["arrived"]).argmax(axis=-1)
