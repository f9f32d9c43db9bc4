"""Made-up networks, each named by its kind and a seed."""

import math

from clearway.core.errors import unknown
from clearway.formats.generated.kinds import KINDS, Draws
from clearway.formats.generated.signals import draw_phases, draw_timing, flow_ratio, lengthened
from clearway.formats.generated.streets import draw_streets
from clearway.formats.settings import NetworkSettings
from clearway.roads.network.corridor import Controller, Corridor, Node

_BINS = 6  # of the hour, each with a rate of its own
_PEAK_WIDTH = 0.17  # hours: the standard deviation of the bell that demand follows
_USUAL_VOLUME = 400.0  # vehicles an hour, for each unit of a street's traffic, when the phases are chosen


def generated_corridor(config: NetworkSettings) -> Corridor:
    name = config.scenario
    if name not in KINDS:
        raise unknown("scenario", name, KINDS)
    kind, draws = KINDS[name], Draws(name, config.network_seed)
    nodes, load = draw_streets(kind, draws), draws.between(*kind.load)
    junctions = list(nodes.values())
    approaches = [each for node in junctions for each in node.approaches.values()]
    more = Draws(f"more of {name}", config.network_seed)  # apart, so that the other draws keep their order
    flow_factor = more.one_of(kind.flow_factors)
    for approach in approaches:
        approach.base_flow *= flow_factor
    _scale(junctions, _USUAL_VOLUME * 2 * load)
    for node in junctions:
        draw_phases(node, kind, draws)
    for _ in range(20):  # permissive lefts make the ratio grow faster than the volumes
        _scale(junctions, (load / max(map(flow_ratio, junctions))) ** 0.7)
    shares = _shares_of_the_hour(draws.between(*kind.peak), draws.between(0.3, 0.7))
    pedestrians, surge = more.one_of(kind.pedestrians), more.one_of(kind.surges)
    for approach in approaches:
        own = shares if approach.neighbour else _with_surges(shares, surge, more)
        for turning in approach.turnings.values():
            turning.bins = tuple(turning.volume * share for share in own)
        approach.pedestrians = config.pedestrians or pedestrians
    drawn = {
        "yellow": draws.one_of(kind.yellows),
        "all_red": draws.one_of(kind.all_reds),
        "min_green": draws.one_of(kind.min_greens),
    }
    times = config.replace({name: value for name, value in drawn.items() if getattr(config, name) is None})
    timings = {node.id: draw_timing(node, kind, times, draws) for node in junctions}
    cycle = max(each.cycle for each in timings.values())  # which keeps them in step
    controllers = [
        Controller(id, (id,), lengthened(each, cycle), on_the_street=False) for id, each in timings.items()
    ]
    corridor = Corridor(f"the scenario {name} {config.network_seed}", "metres", nodes, controllers)
    corridor.notes.add("assumption", "The streets, their traffic and their timing are made up.")
    return corridor


def _scale(nodes: list[Node], factor: float) -> None:
    for node in nodes:
        for *_, turning in node.turnings():
            turning.volume *= factor


def _with_surges(shares: list[float], most: float, draws: Draws) -> list[float]:
    if most == 1:
        return shares
    rates = [share * most ** draws.between(-1, 1) for share in shares]
    return [rate / sum(rates) for rate in rates]


def _shares_of_the_hour(height: float, when: float) -> list[float]:
    """A level flow, with a bell on top that is highest `when` hours in."""
    rates = [
        1 + height * math.exp(-0.5 * (((k + 0.5) / _BINS - when) / _PEAK_WIDTH) ** 2) for k in range(_BINS)
    ]
    return [rate / sum(rates) for rate in rates]
