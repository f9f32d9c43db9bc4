"""Making the tables of a network's roads and demand."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate, chain

import numpy as np

from clearway.roads.network import tables
from clearway.roads.network.demand import Journey
from clearway.roads.network.description import Network
from clearway.roads.network.geometry import LANE_WIDTH, Overlap, overlaps
from clearway.roads.network.junction import Junction
from clearway.roads.network.lights import PERMISSIVE, PROTECTED, STOP_THEN_GO
from clearway.roads.network.records import NEVER, NONE, Row, append, table
from clearway.roads.network.roads import Crossing, Lane, Link, Movement
from clearway.roads.network.routes import Routes
from clearway.roads.network.tables import Roads, Travel
from clearway.roads.network.whole_roads import WholeRoads

_SIGNS = {
    "priority": PROTECTED,
    "give way": PERMISSIVE,
    "stop": STOP_THEN_GO,
    "all-way stop": STOP_THEN_GO,
    "zipper": PROTECTED,
}
_SIDE_BY_SIDE = 2.5  # m between centre lines, at which one vehicle can pass another
_USUAL_WALKING_SPEED = 1.2  # m/s
_WELL_PAST = 1.0  # m beyond its path that a waiting turn wants the tail of a foe, as measured in SUMO
_PAST_A_CAR = 1.2  # m from the middle of its path
_ENTRY_SPEEDS = {"fastest": tables.FASTEST, "average": tables.AVERAGE}
_ENTRY_POSITIONS = {"start": tables.AT_START, "random": tables.AT_RANDOM}


class RoadTableMaker:
    """`roads` and `travel` are for the kernels, and `row_of` gives each lane's and movement's row.

    `meet(one, other)` says whether the lights ever let two movements go at the same time.
    """

    def __init__(
        self,
        network: Network,
        routes: Routes,
        junctions: Sequence[Junction],
        widths: tuple[int, int],
        group_of: Mapping[Movement | Crossing, int],
        meet: Callable[[Movement, Movement], bool],
    ) -> None:
        self._network, self._routes, self._group_of, self._meet = network, routes, group_of, meet
        lanes = [lane for link in network.links for lane in link.lanes]
        ways: list[Lane | Movement] = [*lanes, *network.movements]
        self.row_of = {each: row for row, each in enumerate(ways)}
        self._leaving: dict[Lane, list[Movement]] = defaultdict(list)
        for movement in network.movements:
            self._leaving[movement.source].append(movement)
        self._yields_to = {
            each: set(each.yields_to if network.sumo else each.yields_as_laid_out())
            for each in network.movements
        }
        self._conflicts: list[Row] = []
        self._lanes = [*map(self._lane_row, lanes), *map(self._path_row, network.movements)]
        for movement in network.movements:
            path, target = (self._lanes[self.row_of[each]] for each in (movement, movement.target))
            path["feeder"], target["feeder"] = target["feeder"], self.row_of[movement]
        for conflict in self._conflicts:
            if conflict.get("yields"):
                self._lanes[conflict["foe"]]["has_priority"] = True
        self._assign_zones(junctions, *widths)
        self._mark_whole_roads(junctions, exits=widths[1])
        self._leg_rows = {leg: row for row, leg in enumerate(routes.legs)}
        self.roads = Roads(
            table(tables.LANE, self._lanes), table(tables.CONFLICT, self._conflicts), *self._route_tables()
        )
        places = {link: k for k, link in enumerate(network.links)}
        self.links_of_legs = np.array([places[leg.link] for leg in routes.legs], np.int64)
        self.journeys = network.demand.journeys
        self.travel = self._travel()

    def _lane_row(self, lane: Lane) -> Row:
        link = lane.link
        place = {"place": link.lanes.index(lane), "siblings": len(link.lanes), "feeder": NONE}
        place["in_roundabout"] = link.in_roundabout
        place["passing_on_the_left"] = self._network.sumo is not None
        return place | {"length": link.length, "speed": lane.speed, "group": NONE, "zone": NONE, "exit": NONE}

    def _path_row(self, movement: Movement) -> Row:
        siblings = (each for each in self._leaving[movement.source] if each is not movement)
        within = {foe: _touching(movement, foe) for foe in (*movement.conflicts, *siblings)}
        near = overlaps(movement, within)
        conflicts = (self._conflict_row(movement, foe, near.get(foe)) for foe in within)
        closed = ({"foe": self.row_of[each], "kind": tables.CLOSES} for each in movement.closes)
        return (
            vars(movement)
            | append(self._conflicts, "conflict", [*filter(None, conflicts), *closed])
            | {"is_path": True, "sign": _SIGNS[movement.sign], "first_come": movement.sign == "all-way stop"}
            | {"is_zipper": movement.sign == "zipper", "source": self.row_of[movement.source]}
            | {"group": self._group_of.get(movement, NONE), "target": self.row_of[movement.target]}
            | {"siblings": 1, "zone": NONE, "exit": NONE}
        )

    def _conflict_row(self, movement: Movement, foe: Movement, close: Overlap | None) -> Row | None:
        if foe.source is movement.source:
            together = close.other_ends if close else 0
            if foe.target.link is movement.target.link:
                together = foe.length
            elif 0 < foe.waits_at < together:  # whoever goes on from there is followed all the way
                together = min(movement.length, foe.length)
            return {"foe": self.row_of[foe], "kind": tables.PARTS, "foe_ends": together}
        outranked = foe in self._yields_to[movement]
        yields = (outranked or movement.sign == "all-way stop") and self._meet(movement, foe)
        kind = tables.MERGES if foe.target is movement.target else tables.CROSSES
        row: dict[str, float] = {"foe": self.row_of[foe], "kind": kind}
        row["yields"] = yields and movement.sign != "zipper"
        row |= {"outranked": outranked, "outranks": movement in self._yields_to[foe]}
        row["yields_inside"] = row["yields"] and foe.yields_at_line == movement.yields_at_line
        if close:
            row |= {"starts": close.starts, "ends": close.ends, "foe_starts": close.other_starts}
            return row | {"foe_ends": close.other_ends + _WELL_PAST * (movement.waits_at > 0)}
        # The two never touch, so all that is left is the right of way.
        return row | dict.fromkeys(("starts", "ends", "foe_ends"), -NEVER) if outranked or yields else None

    def _mark_whole_roads(self, junctions: Sequence[Junction], exits: int) -> None:
        roads = WholeRoads(self._network)
        numbers = {
            link: j * exits + k for j, each in enumerate(junctions) for k, link in enumerate(each.exits)
        }
        incoming, outgoing = roads.incoming(), roads.outgoing(numbers)
        for each, row in self.row_of.items():
            self._lanes[row] |= {
                "approaches": incoming.get(each, NONE),
                "exit_road": outgoing.get(each, NONE),
            }

    def _assign_zones(self, junctions: Sequence[Junction], width: int, exits: int) -> None:
        """A zone runs back from a stop line through junctions with no signal.

        Time lost on a lane is charged to the signal ahead, and where there is none, to the one behind.
        """
        behind: dict[Lane, list[Movement]] = defaultdict(list)
        ahead: dict[Link, list[Link]] = defaultdict(list)
        for movement in sorted(self._network.movements, key=lambda each: -self._routes.flows.get(each, 0)):
            behind[movement.target].append(movement)
            ahead[movement.source.link].append(movement.target.link)
        zones: dict[Lane | Movement, Row] = {}
        for j, junction in enumerate(junctions):
            for k, lane in enumerate(junction.lanes):
                zones[lane] = {"owner": j, "zone": j * width + k, "offset": 0.0}
            for k, link in enumerate(junction.exits):
                for lane in link.lanes:
                    self._lanes[self.row_of[lane]]["exit"] = j * exits + k
        for row in self._lanes:
            row["zone_behind"] = NONE
        for movement in (each for junction in junctions for each in junction.signal.movements):
            self._lanes[self.row_of[movement]]["zone_behind"] = zones[movement.source]["zone"]
        frontier = deque(lane for junction in junctions for lane in junction.lanes)
        owners = {lane.link: zones[lane]["owner"] for lane in frontier}
        while frontier:
            zone = zones[lane := frontier.popleft()]
            for movement in (each for each in behind[lane] if each not in self._group_of):
                zones[movement] = zone | {"offset": zone["offset"] + lane.link.length}
                if movement.source not in zones:
                    zones[movement.source] = zone | {"offset": zones[movement]["offset"] + movement.length}
                    owners.setdefault(movement.source.link, zone["owner"])
                    frontier.append(movement.source)
        links = deque(owners)
        while links:
            for onward in ahead[link := links.popleft()]:
                if onward not in owners:
                    owners[onward] = owners[link]
                    links.append(onward)
        for each, number in self.row_of.items():
            link = each.link if isinstance(each, Lane) else each.source.link
            self._lanes[number] |= zones.get(each, {"owner": owners.get(link, 0)})

    def _route_tables(self) -> list[np.ndarray]:
        legs, onward, choices = list[Row](), list[Row](), list[Row]()
        for leg in self._routes.legs:
            first = self.row_of[leg.link.lanes[0]]
            chances = accumulate(chance for _, chance in leg.onward)
            ways = (
                {"leg": self._leg_rows[each], "cumulative_chance": chance}
                for (each, _), chance in zip(leg.onward, chances, strict=True)
            )
            row = {
                "first_lane": first,
                "last_lane": first + len(leg.link.lanes),
                "first_choice": len(choices),
            }
            row |= append(onward, "onward", ways) | {"stop_lane": NONE}
            if leg.stop:
                row |= {f"stop_{name}": value for name, value in vars(leg.stop).items()}
                row["stop_lane"] = self.row_of[leg.stop.lane]
            legs.append(row)
            for choice in self._routes.choices[leg]:
                path = self.row_of[choice.movement] if choice.movement else NONE
                choices.append(choice._asdict() | {"path": path})
        return [table(tables.LEG, legs), table(tables.ONWARD, onward), table(tables.CHOICE, choices)]

    def _travel(self) -> Travel:
        demand, lists, entrances = self._network.demand, list[int](), dict[tuple[int, ...], int]()
        journeys, row_of = [], {journey: row for row, journey in enumerate(self.journeys)}
        for journey in self.journeys:
            lanes = tuple(self.row_of[lane] for lane in self._routes.entry_lanes(journey))
            routes = append(lists, "route", (row_of[each] for each in journey.routes))
            entrance = entrances.setdefault(lanes, len(entrances))
            journeys.append(self._journey_row(journey) | routes | {"entrance": entrance})
        flows = [
            vars(flow)
            | append(lists, "journey", (row_of[each] for each in flow.journeys))
            | {"spacing": tables.SPACINGS.index(flow.spacing)}
            for flow in demand.flows
        ]
        return Travel(
            table(tables.JOURNEY, journeys),
            table(tables.ENTRANCE, [append(lists, "lane", lanes) for lanes in entrances]),
            np.array([(time, row_of[journey]) for time, journey in demand.trips], tables.DEPARTURE),
            table(tables.FLOW, flows),
            table(tables.CROSSING, [self._crossing_row(each, lists) for each in self._network.crossings]),
            np.array(lists, np.int32),
        )

    def _journey_row(self, journey: Journey) -> Row:
        speed, position = journey.entry_speed, journey.entry_position
        return vars(journey.vehicle) | {
            "leg": self._leg_rows[journey.leg],
            "entry_speed": _ENTRY_SPEEDS[speed] if isinstance(speed, str) else speed,
            "entry_position": _ENTRY_POSITIONS[position] if isinstance(position, str) else position,
            "exit_position": NEVER if journey.exit_position is None else journey.exit_position,
            "emergency": journey.vehicle.vehicle_class == "emergency",
            "is_train": journey.vehicle.is_train,
            "free_time": journey.free_time,
        }

    def _crossing_row(self, crossing: Crossing, lists: list[int]) -> Row:
        holds = [(self.row_of[each], *_seconds_held(crossing, each)) for each in crossing.conflicts]
        arrivals = [(second, tables.FAR_END if far else tables.NEAR_END) for second, far in crossing.arrivals]
        return (
            append(lists, "hold", chain.from_iterable(holds))
            | append(lists, "arrival", chain.from_iterable(sorted(arrivals)))
            | {"rate": crossing.rate / 3600, "group": self._group_of.get(crossing, NONE)}
            | {"owner": self._lanes[holds[0][0]]["owner"] if holds else 0}
        )


def _seconds_held(crossing: Crossing, path: Movement) -> list[int]:
    """Until pedestrians from each end are past the path, or if its place is not known, half across."""
    if path not in crossing.places:
        return [math.ceil(crossing.length / 2 / _USUAL_WALKING_SPEED)] * 2
    ways = crossing.places[path], crossing.length - crossing.places[path]
    return [round((way + _PAST_A_CAR) / _USUAL_WALKING_SPEED) for way in ways]


def _touching(movement: Movement, foe: Movement) -> float:
    """The metres between centre lines at which vehicles on two paths are in each other's way."""
    shares_a_lane = foe.source is movement.source or foe.target is movement.target
    return _SIDE_BY_SIDE if shares_a_lane else LANE_WIDTH / 2
