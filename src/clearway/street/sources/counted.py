"""One junction, with the demand of an hour of turning counts."""

from collections.abc import Mapping
from itertools import product

from clearway.core.errors import InputError
from clearway.street.config import StreetConfig
from clearway.street.network.demand import Flow, Journey, Leg
from clearway.street.network.description import Network
from clearway.street.network.geometry import LANE_WIDTH
from clearway.street.sources.counts import Hour, read_counts
from clearway.street.sources.crossroads import HEADINGS, TURNS, VECTORS, Arm, add_crossroads, link_to
from clearway.street.sources.drivers import drivers_for
from clearway.street.sources.layout import CORNER

_APPROACH = 300.0  # m: the length of each arm


def hour_of(config: StreetConfig) -> Hour:
    assert config.counts
    return read_counts(
        config.counts,
        config.site,
        config.day,
        config.start,
        config.date_order,
        add_repeats=config.add_repeats,
    )


def counted_junction(config: StreetConfig) -> Network:
    assert config.counts
    hour = hour_of(config)
    if not hour.total:
        raise InputError("the hour studied has no traffic; choose another with --start")
    present = {name for name in hour.bins if name not in hour.absent}
    when = " ".join(filter(None, (hour.day, hour.start)))
    network = Network(
        f"{hour.site or 'the counted junction'}, the hour from {when}", files=[config.counts.absolute()]
    )
    arms = _arms(config, present)
    network.links = [link for arm in arms for link in (arm.incoming, arm.outgoing) if link]
    lefts = _left_phasing(config, hour.volumes, 0), _left_phasing(config, hour.volumes, 1)
    add_crossroads(network, "J", (0, 0), arms, lefts, config)
    car = drivers_for(
        network, config.speed / 3.6, config.saturation_flow, config.lost_time, config.critical_gap
    )
    seconds = hour.bin_minutes * 60
    for (heading, arm), (turn, shift) in product(enumerate(arms), TURNS.items()):
        target = arms[(heading + shift) % 4].outgoing
        if arm.incoming and target and HEADINGS[heading] + turn in present:
            journeys = (Journey(Leg(arm.incoming, [(Leg(target), 1.0)]), car),)
            network.demand.flows += [
                Flow(journeys, k * seconds, (k + 1) * seconds, count / seconds)
                for k, count in enumerate(hour.bins[HEADINGS[heading] + turn])
                if count
            ]
    uses = "; ".join(
        f"{name} {' | '.join(reversed(arm.turns))}"
        for name, arm in zip(HEADINGS, arms, strict=True)
        if arm.turns
    )
    network.remarks = [
        f"Lanes, from the left: {uses}. Each is {_APPROACH:g} m long. There is no turn on red.",
        f"Left turns are {lefts[0]} on north-south, and {lefts[1]} on east-west.",
        f"Arrivals are random, at the rate counted in each {hour.bin_minutes} minutes. Every motor "
        "vehicle counts as a car.",
    ]
    return network


def _arms(config: StreetConfig, present: set[str]) -> list[Arm]:
    turns = [
        _lane_turns(config, config.lanes[heading % 2], [turn for turn in TURNS if name + turn in present])
        for heading, name in enumerate(HEADINGS)
    ]
    arms = []
    for heading, name in enumerate(HEADINGS):
        across = max(
            len(turns[(heading + 1) % 4]), len(turns[(heading + 3) % 4]), config.lanes[1 - heading % 2]
        )
        half, (east, north) = CORNER + LANE_WIDTH * across, VECTORS[heading]
        arm = Arm(None, None, turns[heading])
        if arm.turns:
            arm.incoming = link_to(
                f"{name}_in", (-east * half, -north * half), heading, _APPROACH, len(arm.turns), config
            )
        if any(HEADINGS[(heading - shift) % 4] + turn in present for turn, shift in TURNS.items()):
            end = east * (half + _APPROACH), north * (half + _APPROACH)
            arm.outgoing = link_to(f"{name}_out", end, heading, _APPROACH, config.lanes[heading % 2], config)
        arms.append(arm)
    return arms


def _lane_turns(config: StreetConfig, through_lanes: int, turns: list[str]) -> list[str]:
    lanes = ["T"] * through_lanes * ("T" in turns)
    for turn, own, side in ("R", config.right_lanes, 0), ("L", config.left_lanes, -1):
        if turn in turns and (own or "T" not in turns):
            lanes.insert(len(lanes) if side else 0, turn)
        elif turn in turns:
            lanes[side] += turn
    return lanes


def _left_phasing(config: StreetConfig, volumes: Mapping[str, int], axis: int) -> str:
    """`auto` is the cross-product guideline: lefts times the traffic against them."""
    if config.left_turns != "auto":
        return config.left_turns
    names, limit = HEADINGS[axis::2], 50_000 if config.lanes[axis] == 1 else 100_000
    products = [
        volumes[f"{own}L"] * (volumes[f"{other}T"] + volumes[f"{other}R"])
        for own, other in (names, names[::-1])
    ]
    return "protected-permissive" if max(products) > limit else "permissive"
