"""Networks of four-way junctions: the grid, and one junction from turning counts."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

from clearway.core.errors import InputError
from clearway.street.config import StreetConfig
from clearway.street.network import Crossing, Leg, Link, Movement, Network, Phase, Point, Signal, Source
from clearway.street.sources.counts import Hour

# Headings are clockwise, so a right turn adds one.
HEADINGS = ("NB", "EB", "SB", "WB")
_VECTORS = ((0, 1), (1, 0), (0, -1), (-1, 0))
_TURNS = {"L": 3, "T": 0, "R": 1}
_TURN_NAMES = {"L": "left", "T": "through", "R": "right"}
_TURN_SPEEDS = {"L": 9.0, "R": 6.5}  # m/s
LANE_WIDTH, JUNCTION = 3.2, 20.0  # the second is the distance across one
_APPROACH = 300.0  # the length of each arm of a counted junction
_BAY = 2  # permissive lefts that wait inside the junction


@dataclass
class _Arm:
    """The roads at a junction for one heading: the link that arrives with it, and the link that leaves."""

    incoming: Link | None
    outgoing: Link | None
    turns: list[str]
    """For each incoming lane from the kerb, the turns that it serves."""


def grid(config: StreetConfig) -> Network:
    rows, columns = map(int, config.grid.split("x"))
    nodes = list(product(range(columns), range(rows)))
    links: dict[tuple[int, int, int], Link] = {}  # by the node that it reaches, and its heading
    for (x, y), (heading, (east, north)) in product(nodes, enumerate(_VECTORS)):
        for end in (x, y), (x + east, y + north):
            place = end[0] * config.block, end[1] * config.block
            links.setdefault(
                (*end, heading),
                _link(
                    config,
                    f"{HEADINGS[heading]}_{end[0]}_{end[1]}",
                    place,
                    heading,
                    config.block - JUNCTION,
                    2,
                ),
            )
    legs = {key: Leg(link) for key, link in links.items()}
    network = Network(f"a {config.grid} grid", list(links.values()), [], [])
    shares = {"L": config.turning[0], "T": 1 - sum(config.turning), "R": config.turning[1]}
    for x, y in nodes:
        onward = [(x + east, y + north, heading) for heading, (east, north) in enumerate(_VECTORS)]
        arms = [_Arm(links[x, y, heading], links[onward[heading]], ["TR", "L"]) for heading in range(4)]
        signal = _junction(
            config, network, f"J_{x}_{y}", (x * config.block, y * config.block), arms, ("protected",) * 2
        )
        signal.wave = (x + y) * config.block / (config.speed / 3.6)
        for heading, (east, north) in enumerate(_VECTORS):
            leg = legs[x, y, heading]
            leg.onward = [
                (legs[onward[(heading + _TURNS[turn]) % 4]], share) for turn, share in shares.items()
            ]
            if not (0 <= x - east < columns and 0 <= y - north < rows):
                network.flows[Source(leg)] = [config.demand]
    network.remarks = [
        f"Blocks are {config.block:g} m. Each approach has a left-turn lane and a through-and-right "
        "lane, and lefts are protected.",
        f"Each entry gets {config.demand:g} vehicles an hour at random. At each junction "
        f"{shares['L']:.0%} turn left and {shares['R']:.0%} right.",
    ]
    return network


def counted_junction(config: StreetConfig, hour: Hour) -> Network:
    if not hour.total:
        raise InputError("the hour studied has no traffic; choose another with --start")
    present = {name for name in hour.bins if name not in hour.absent}
    when = " ".join(filter(None, (hour.day, hour.start)))
    network = Network(f"{hour.site or 'the counted junction'}, the hour from {when}", [], [], [])
    arms = []
    for heading, name in enumerate(HEADINGS):
        turns = _lane_turns(
            config, config.lanes[heading % 2], [turn for turn in _TURNS if name + turn in present]
        )
        end = _VECTORS[heading][0] * (_APPROACH + JUNCTION), _VECTORS[heading][1] * (_APPROACH + JUNCTION)
        used = any(HEADINGS[(heading - shift) % 4] + turn in present for turn, shift in _TURNS.items())
        incoming = _link(config, f"{name}_in", (0, 0), heading, _APPROACH, len(turns)) if turns else None
        outgoing = (
            _link(config, f"{name}_out", end, heading, _APPROACH, config.lanes[heading % 2]) if used else None
        )
        arms.append(_Arm(incoming, outgoing, turns))
        network.links += filter(None, (incoming, outgoing))
    lefts = _left_phasing(config, hour.volumes, 0), _left_phasing(config, hour.volumes, 1)
    _junction(config, network, "J", (0, 0), arms, lefts)
    for (heading, arm), (turn, shift) in product(enumerate(arms), _TURNS.items()):
        target = arms[(heading + shift) % 4].outgoing
        if arm.incoming and target and HEADINGS[heading] + turn in present:
            network.flows[Source(Leg(arm.incoming, [(Leg(target), 1.0)]))] = list(
                hour.bins[HEADINGS[heading] + turn]
            )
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


def _link(config: StreetConfig, id: str, node: Point, heading: int, length: float, lanes: int) -> Link:
    """A straight link that ends at the junction at `node`."""
    east, north = _VECTORS[heading]

    def point(back: float, lane: int) -> Point:
        aside = (lanes - lane - 0.5) * LANE_WIDTH
        return node[0] - east * back + north * aside, node[1] - north * back - east * aside

    shapes = {lane: [point(JUNCTION / 2 + length, lane), point(JUNCTION / 2, lane)] for lane in range(lanes)}
    return Link(id, length, config.speed / 3.6, shapes)


def _junction(
    config: StreetConfig, network: Network, id: str, place: Point, arms: list[_Arm], lefts: tuple[str, str]
) -> Signal:
    """Add a junction's movements and its signal to the network."""
    moves: list[tuple[int, str, Movement]] = []
    for heading, arm in enumerate(arms):
        through = 0
        for lane, turn in ((lane, turn) for lane, turns in enumerate(arm.turns) for turn in turns):
            target = arms[(heading + _TURNS[turn]) % 4].outgoing
            assert arm.incoming and target
            target_lane = {"R": 0, "T": through, "L": len(target.shapes) - 1}[turn]
            through += turn == "T"
            speed = min(_TURN_SPEEDS.get(turn, target.speed), target.speed)
            length = JUNCTION / 2 if turn == "R" else JUNCTION
            moves.append(
                (
                    heading,
                    turn,
                    Movement(
                        arm.incoming, lane, target, target_lane, length, speed, _TURN_NAMES[turn], len(moves)
                    ),
                )
            )
    for heading, turn, movement in moves:
        if turn == "L" and lefts[heading % 2] != "protected":
            movement.yields_to = [
                each for other, kind, each in moves if other == (heading + 2) % 4 and kind != "L"
            ]
            movement.bay = _BAY * bool(movement.yields_to)

    states, crossings = list[str](), list[Crossing]()
    for axis in range(2):
        through_state = "".join(
            "r"
            if heading % 2 != axis or (turn, lefts[axis]) == ("L", "protected")
            else "g"
            if each.yields_to
            else "G"
            for heading, turn, each in moves
        )
        left_state = "".join("G" if (heading % 2, turn) == (axis, "L") else "r" for heading, turn, _ in moves)
        if through_state.strip("r"):
            for side in (1 - axis, 3 - axis):  # those who walk beside this traffic cross the other road
                roads = filter(None, (arms[side].outgoing, arms[(side + 2) % 4].incoming))
                turning = [k for k, (_, _, each) in enumerate(moves) if each.target is arms[side].outgoing]
                if width := LANE_WIDTH * sum(len(road.shapes) for road in roads):
                    crossings.append(
                        Crossing(width, [len(states)], [k for k in turning if through_state[k] != "r"])
                    )
            states.append(through_state)
        if "G" in left_state and lefts[axis] != "permissive":
            states.append(left_state)
    green = max(config.cycle // len(states) - config.yellow - config.all_red, config.min_green)
    change = (config.yellow, config.all_red) if len(states) > 1 else (0, 0)
    phases = [Phase(state, green, *change, config.min_green) for state in states]
    signal = Signal(
        id, place, [each for *_, each in moves], phases, crossings=crossings * bool(config.pedestrians)
    )
    network.movements += signal.movements
    network.signals.append(signal)
    return signal
