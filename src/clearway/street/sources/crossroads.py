"""A four-way junction with a signal that splits its cycle equally, as grids and counts have."""

from dataclasses import dataclass

from clearway.street.config import StreetConfig
from clearway.street.network.description import Network
from clearway.street.network.geometry import LANE_WIDTH
from clearway.street.network.programs import GREENS, Head, Signal, Step, StepProgram, change_steps
from clearway.street.network.roads import Crossing, Link, Movement, Point, Turn
from clearway.street.signals import clearance
from clearway.street.sources.layout import connect, find_conflicts, give_way, straight_link

HEADINGS = ("NB", "EB", "SB", "WB")  # clockwise, so a right turn adds one
VECTORS = ((0, 1), (1, 0), (0, -1), (-1, 0))
TURNS = {"L": 3, "T": 0, "R": 1}
_TURN_NAMES: dict[str, Turn] = {"L": "left", "T": "through", "R": "right"}
MIN_GREEN, ALL_RED = 7.0, 2.0  # s, unless the settings give others


@dataclass
class Arm:
    """The roads at a junction for one heading: the link that arrives with it, and the link that leaves."""

    incoming: Link | None
    outgoing: Link | None
    turns: list[str]
    """For each incoming lane from the kerb, the turns that it serves."""


def link_to(id: str, end: Point, heading: int, length: float, lanes: int, config: StreetConfig) -> Link:
    east, north = VECTORS[heading]
    return straight_link(
        id, (end[0] - east * length, end[1] - north * length), end, lanes, config.speed / 3.6
    )


def add_crossroads(
    network: Network, id: str, place: Point, arms: list[Arm], lefts: tuple[str, str], config: StreetConfig
) -> Signal:
    """`lefts` is the phasing of left turns on the north-south axis, and on the east-west."""
    heading_of = _movements(arms)
    movements = list(heading_of)
    find_conflicts(movements)
    for movement, heading in heading_of.items():
        if movement.turn != "left" or lefts[heading % 2] != "protected":
            give_way(movement, [each for each in movements if heading_of[each] == (heading + 2) % 4])
    beside = {axis: _crossings(id, arms, axis, movements, config) for axis in range(2)}
    heads = [Head([each]) for each in movements]
    heads += [Head(crossings=[each]) for axis in beside for each in beside[axis]]
    stages = []
    for axis in range(2):
        on_axis = [each for each in movements if heading_of[each] % 2 == axis]
        ahead = [each for each in on_axis if each.turn != "left" or lefts[axis] != "protected"]
        turning = [each for each in on_axis if each.turn == "left" and lefts[axis] != "permissive"]
        stages += [_lights(heads, ahead, beside[axis])] * bool(ahead) + [_lights(heads, turning, [])] * bool(
            turning
        )
    signal = Signal(id, place, heads, movements, _equal_splits(stages, heads, config))
    network.movements += movements
    network.crossings += [*beside[0], *beside[1]]
    network.signals.append(signal)
    return signal


def _movements(arms: list[Arm]) -> dict[Movement, int]:
    """Each with the heading that it arrives on."""
    movements = {}
    for heading, arm in enumerate(arms):
        through = 0
        for place, turn in ((place, turn) for place, turns in enumerate(arm.turns) for turn in turns):
            target = arms[(heading + TURNS[turn]) % 4].outgoing
            assert arm.incoming and target
            lane = target.lanes[{"R": 0, "T": through, "L": -1}[turn]]
            through += turn == "T"
            movements[connect(arm.incoming.lanes[place], lane, _TURN_NAMES[turn])] = heading
    return movements


def _crossings(
    id: str, arms: list[Arm], axis: int, movements: list[Movement], config: StreetConfig
) -> list[Crossing]:
    """Those who walk beside the traffic of one axis cross the two arms of the other."""
    crossings = []
    walks = config.pedestrians and any(arms[heading].incoming for heading in (axis, axis + 2))
    for side in (1 - axis, 3 - axis) if walks else ():
        leaving, arriving = arms[side].outgoing, arms[(side + 2) % 4].incoming
        ends = [lane.shape[0] for lane in (leaving.lanes if leaving else [])]
        ends += [lane.shape[-1] for lane in (arriving.lanes[::-1] if arriving else [])]
        if ends:
            over = [each for each in movements if each.target.link is leaving or each.source.link is arriving]
            name = f"{id}_{HEADINGS[side][0]}"
            crossings.append(
                Crossing(name, LANE_WIDTH * len(ends), [ends[0], ends[-1]], over, config.pedestrians)
            )
    return crossings


def _lights(heads: list[Head], going: list[Movement], walking: list[Crossing]) -> str:
    def light(head: Head) -> str:
        if head.crossings:
            return "G" if head.crossings[0] in walking else "r"
        (movement,) = head.movements
        if movement not in going:
            return "r"
        yields = any(foe in going for foe in movement.yields_to) or any(
            movement in each.conflicts for each in walking
        )
        return "g" if yields else "G"

    return "".join(map(light, heads))


def _equal_splits(stages: list[str], heads: list[Head], config: StreetConfig) -> StepProgram:
    """Greens share what the changes leave of the cycle. One is longer only if its pedestrians need that."""
    movements = [each for head in heads for each in head.movements]
    yellow = config.yellow or max(map(clearance.yellow_time, movements))
    across = [clearance.red_clearance(each) for each in movements if each.turn == "through"]
    all_red = max([ALL_RED, *across]) if config.all_red is None else config.all_red
    least = config.min_green or MIN_GREEN
    green = max(config.cycle / len(stages) - yellow - all_red, least)
    steps = []
    for lights, following in zip(stages, [*stages[1:], stages[0]], strict=True):
        walking = [
            head.crossings[0]
            for head, light in zip(heads, lights, strict=True)
            if head.crossings and light == "G"
        ]
        flashing, clear = (
            lights[: len(movements)] + lights[len(movements) :].replace("G", to) for to in "yr"
        )
        if walking:
            crossing_time = max(map(clearance.pedestrian_clearance, walking))
            rest = max(green - config.walk - crossing_time, 0)
            steps += [Step(lights, config.walk, least), Step(flashing, crossing_time), Step(clear, rest)]
        else:
            steps.append(Step(lights, green, least))
        ending = {k for k in range(len(movements)) if clear[k] in GREENS and following[k] not in GREENS}
        steps += change_steps(clear, following, ending, yellow, all_red)
    return StepProgram(tuple(steps))
