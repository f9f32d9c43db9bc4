"""A node's records under [Lanes], as its approaches."""

from typing import Literal

from clearway.formats.utdf.records import Record, Records, UtdfFile
from clearway.roads.network.corridor import (
    BASE_FLOW,
    BOUNDS,
    LEFT_TURNS,
    RIGHT_TURNS,
    TURNS,
    Approach,
    ApproachLane,
    Node,
    Turning,
    Units,
    scales,
    usual_exit,
)
from clearway.roads.network.notes import Notes

_Sign = Literal["priority", "give way", "stop"]
SHARES_LEFT, SHARES_RIGHT = 1, 2  # the bits of `Shared`
FREE = -1  # in place of a phase
_NOT_CHANNELLED, YIELDS, _FLOWS_FREE, _STOPS, _HAS_SIGNAL = range(5)  # `Right Channeled`
PAST_THE_SIGNAL = (YIELDS, _FLOWS_FREE, _STOPS)
_SIGNS: tuple[_Sign, ...] = ("priority", "stop", "give way")  # by `SignControl`
_MOST_LANES, _MOST_VOLUME, _USUAL_SPEED = 8, 20_000, 13.4  # the last in m/s


def stated_speed(records: Records, links: Records, bound: str) -> float:
    """In the file's unit, or 0. Synchro itself reads it from [Links], and only writes it under [Lanes]."""
    columns = [bound + turn for turn in TURNS]
    return links["Speed"].number(bound, highest=150) or _first(records["Speed"], columns, 0, 0, 150)


def growth_factor(records: Records, network: Records, column: str) -> float:
    """By which a movement's Volume is multiplied."""
    usual = network["growth"].number("DATA", 1, 0, 10)
    return records["Growth"].number(column, 100 * usual, 0, 1000) / 100


def _first(record: Record, columns: list[str], default: float, lowest: float, highest: float) -> float:
    """An approach's value, which Synchro writes under its through movement or under any."""
    given = sorted((each for each in columns if each in record.cells), key=lambda each: each[2:] != "T")
    return record.number(given[0], default, lowest, highest) if given else default


class LaneReader:
    """`towards` has the node at the far end of each leg, and `notes` what had to be mended."""

    def __init__(self, node: Node, file: UtdfFile, units: Units) -> None:
        records, links = file.records("lanes", node.id), file.records("links", node.id)
        self._node, self._records, self._links = node, records, links
        self._network = file.records("network", "")
        self._metres, self._metres_a_second = scales(units)
        self.towards: dict[str, str] = {}
        self.notes = Notes()
        self.growth_factors: set[float] = set()
        """Those of the movements that have traffic."""
        for column in records["Volume"].cells.keys() - {bound + turn for bound in BOUNDS for turn in TURNS}:
            if column not in ("PED", "HOLD") and records["Volume"].number(column):
                raise records["Volume"].fault(column, "is for no movement that we know, such as NBL or SET")
        for bound in BOUNDS:
            columns = self._columns(bound)
            far = self._text("Up Node", columns) or links["Up ID"].cells.get(bound)
            if far or any(records["Lanes"].whole(each, highest=_MOST_LANES) for each in columns):
                self.towards[bound], node.approaches[bound] = far or "", self._leg(bound, columns)
        for bound in list(node.approaches):
            self._add_lanes(bound)
        downtown = [records["CBD"].whole(column, highest=1) for column in records["CBD"].cells]
        downtown.append(file.records("nodes", node.id)["node"].whole("CBD", highest=1))  # as Vistro has it
        node.central_business_district = any(downtown)

    def _usual(self, name: str, default: float, lowest: float, highest: float) -> float:
        """The model's own default, for a cell that is blank."""
        return self._network[name].number("DATA", default, lowest, highest)

    def _columns(self, bound: str) -> list[str]:
        """From left to right."""
        known = {*self._records["Lanes"].cells, *self._records["Volume"].cells}
        return [bound + turn for turn in TURNS if bound + turn in known]

    def _text(self, name: str, columns: list[str]) -> str:
        return next(filter(None, map(self._records[name].cells.get, columns)), "")

    def _leg(self, bound: str, columns: list[str]) -> Approach:
        records, links, metres = self._records, self._links, self._metres
        speed = stated_speed(records, links, bound)
        length = links["Distance"].number(bound, highest=1e5) or _first(
            records["Distance"], columns, 0, 0, 1e5
        )
        width = self._usual("DefWidth", Approach.lane_width / metres, 1, 100)
        base_flow = self._usual("DefFlow", BASE_FLOW, 300, 3600)
        parking = _first(records["ParkingManeuvers"], columns[::-1], -1, -1, 1000)
        return Approach(
            links["Name"].cells.get(bound, ""),
            max(speed * self._metres_a_second, 3) if speed else _USUAL_SPEED,
            length=length * metres,
            sign=self._sign(bound, columns),
            lane_width=_first(records["Width"], columns, width, 1, 100) * metres,
            grade=links["Grade"].number(bound, _first(records["Grade"], columns, 0, -30, 30), -30, 30),
            parking_manoeuvres=None if parking < 0 else parking,
            bus_stops=max((records["BusStops"].number(each, highest=1000) for each in columns), default=0),
            base_flow=_first(records["IdealFlow"], columns, base_flow, 300, 3600),
        )

    def _sign(self, bound: str, columns: list[str]) -> _Sign:
        code = _first(self._records["SignControl"], columns, 0, 0, 99)
        if code in range(len(_SIGNS)):
            return _SIGNS[int(code)]
        self.notes.add(
            "doubt", f"at node {self._node.id}, {bound} has the unknown SignControl {code:g}, so it gives way"
        )
        return "give way"

    def _add_lanes(self, bound: str) -> None:
        records, approach, columns = self._records, self._node.approaches[bound], self._columns(bound)
        counts = {each: records["Lanes"].whole(each, highest=_MOST_LANES) for each in columns}
        turnings = {each: self._turning(each) for each in columns if counts[each] or self._volume(each)}
        columns, lanes = list(turnings), list[ApproachLane]()
        for place, column in enumerate(columns):
            own = [ApproachLane((column[2:],), bay) for bay in self._bays(column, counts[column])]
            shared = records["Shared"].whole(column, highest=3)
            for bit, others, end in (
                (SHARES_LEFT, columns[:place][::-1], 0),
                (SHARES_RIGHT, columns[place + 1 :], -1),
            ):
                if not (own and shared & bit):
                    continue
                for other in others:
                    own[end].turns += (other[2:],)
                    if counts[other]:
                        break
            lanes += own
        for column, turning in turnings.items():
            if not any(column[2:] in lane.turns for lane in lanes):
                self._find_a_lane(column, turning, lanes)
        for lane in lanes:
            lane.turns = tuple(sorted(lane.turns, key=TURNS.__getitem__))
        approach.lanes = lanes
        approach.turnings = {column[2:]: turning for column, turning in turnings.items()}

    def _find_a_lane(self, column: str, turning: Turning, lanes: list[ApproachLane]) -> None:
        if not lanes:
            lanes.append(ApproachLane(()))
        angle = TURNS[column[2:]]
        to_its_left = [lane for lane in lanes if all(TURNS[turn] < angle for turn in lane.turns)]
        beside = [*to_its_left[-1:], *lanes[len(to_its_left) :][:1]]  # so that no two paths cross
        beside.sort(key=lambda lane: lane.bay is not None)  # of two as near, a bay is the second choice
        nearest = min(beside, key=lambda lane: min((abs(TURNS[t] - angle) for t in lane.turns), default=0))
        nearest.turns += (column[2:],)
        self.notes.add(
            "doubt",
            f"at node {self._node.id}, {column} has {turning.volume:,.0f} vehicles an hour and no lane, "
            "so it is given the nearest",
        )

    def _bays(self, column: str, lanes: int) -> list[float | None]:
        """For each of a movement's lanes. Where only some are bays, they are the outer ones."""
        length, turn = self._records["Storage"].number(column, highest=1e5) * self._metres, column[2:]
        bays = min(self._records["StLanes"].whole(column, lanes), lanes) if length and turn != "T" else 0
        lengths: list[float | None] = [*[length] * bays, *[None] * (lanes - bays)]
        return lengths if turn in LEFT_TURNS else lengths[::-1]

    def _volume(self, column: str) -> float:
        growth = growth_factor(self._records, self._network, column)
        if counted := self._records["Volume"].number(column, highest=_MOST_VOLUME):
            self.growth_factors.add(growth)
        return counted * growth

    def _turning(self, column: str) -> Turning:
        records, bound, turn = self._records, column[:2], column[2:]
        protected, permitted = (
            [records[f"{name}{k}"].whole(column, 0, FREE, 32) for k in range(1, 5)]
            for name in ("Phase", "PermPhase")
        )
        channel = records["Right Channeled"].whole(column, _NOT_CHANNELLED, highest=_HAS_SIGNAL)
        channelled = turn in RIGHT_TURNS and channel in PAST_THE_SIGNAL
        heavy_per_cent = records["HeavyVehicles"].number(column, 100 * self._usual("HV", 0, 0, 1), 0, 100)
        turning = Turning(
            self._exit(column),
            self._volume(column),
            peak_hour_factor=records["PHF"].number(column, self._usual("PHF", 1, 0.25, 1), 0.25, 1),
            heavy_share=heavy_per_cent / 100,
            protected=tuple(each for each in protected if each > 0),
            permitted=tuple(each for each in permitted if each > 0),
            on_red=turn in RIGHT_TURNS and bool(records["Allow RTOR"].whole(column, 1, highest=1)),
            free=FREE in (*protected, *permitted) or (channelled and bool(records["Lanes"].whole(column))),
        )
        if turning.volume and records["Dest Node"].cells and column not in records["Dest Node"].cells:
            self.notes.add(
                "doubt",
                f"at node {self._node.id}, {column} has {turning.volume:,.0f} vehicles an hour and, unlike "
                "the other movements, no Dest Node, so Synchro may not count them as we do",
            )
        own = self._node.approaches[bound]
        leg = self._node.approaches.setdefault(turning.to, Approach(own.street * (turn == "T"), own.speed))
        if turn != "T":  # `Peds` are those whom the turn crosses
            leg.pedestrians = max(leg.pedestrians, records["Peds"].number(column, highest=_MOST_VOLUME))
        return turning

    def _exit(self, column: str) -> str:
        far = self._records["Dest Node"].cells.get(column)
        legs = [bound for bound, node in self.towards.items() if far and node == far]
        if not legs:  # a one-way street that the file lists no approach for
            taken = [bound for bound, node in self.towards.items() if far and node]
            legs = [
                usual_exit(
                    column[:2], column[2:], [each for each in self._node.approaches if each not in taken]
                )
            ]
            self.towards.setdefault(legs[0], far or "")
        return legs[0]
