"""The Highway Capacity Manual's analysis of a signalised junction, by `transportations-library`.

The library takes up to four approaches, each with a left, a through and a right movement. This puts a
junction in those terms. Greens are those of the plan when every phase runs to its split.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from clearway.street.config import CAR_SPACE
from clearway.street.network.corridor import (
    BOUNDS,
    FOOT,
    LEFT_TURNS,
    MILE_AN_HOUR,
    RIGHT_TURNS,
    Approach,
    Node,
    turned,
)
from clearway.street.network.programs import GREENS, Phase, RingProgram

_LEVELS = {"A": 10, "B": 20, "C": 35, "D": 55, "E": 80}  # the most delay, in seconds (Exhibit 19-8)
_LEVELS_AT_SIGNS = {"A": 10, "B": 15, "C": 25, "D": 35, "E": 50}  # (Exhibit 20-2)
_PHASES = {"EB": (2, 5), "WB": (6, 1), "NB": (8, 3), "SB": (4, 7)}  # the library's, for through and left
_KINDS = {
    "ExclusiveLeft": "L",
    "SharedLeftThrough": "LT",
    "ExclusiveThrough": "T",
    "SharedRightThrough": "TR",
    "ExclusiveRight": "R",
}
_AS_THROUGH = {"L": 1.05, "R": 1.18}  # the through cars that a protected turn counts as
_SIDES = {**dict.fromkeys(LEFT_TURNS, "L"), "T": "T", **dict.fromkeys(RIGHT_TURNS, "R")}
Lights = Sequence[tuple[str, float]]  # a movement's light in each step of the cycle, and the step's seconds


@dataclass(frozen=True)
class LaneGroup:
    bound: str
    turns: str
    """Some of L, T and R."""
    lanes: int
    flow: float
    """In the peak 15 minutes, as a rate for an hour."""
    saturation_flow: float
    """Of all its lanes."""
    v_c: float
    delay: float
    queue95: float
    """Metres of each lane."""

    @property
    def los(self) -> str:
        return level_of_service(self.delay, self.v_c)


@dataclass(frozen=True)
class Analysis:
    groups: list[LaneGroup]

    @property
    def delay(self) -> float:
        return sum(each.delay * each.flow for each in self.groups) / max(
            sum(each.flow for each in self.groups), 1
        )

    def v_c(self, bound: str, turn: str) -> float | None:
        """Of the fullest group that a movement uses."""
        used = (each.v_c for each in self.groups if each.bound == bound and _SIDES[turn] in each.turns)
        return max(used, default=None)


def level_of_service(delay: float, v_c: float | None = None, signalised: bool = True) -> str:
    """A lane group that is over capacity is at F, whatever its delay."""
    levels = _LEVELS if signalised else _LEVELS_AT_SIGNS
    return "F" if (v_c or 0) > 1 else next((level for level, most in levels.items() if delay <= most), "F")


def analyse(
    node: Node,
    timing: RingProgram,
    actuated: bool,
    lights: Callable[[str, str], Lights],
    base_flow: float | None = None,
) -> Analysis | None:
    """`lights` gives those of a bound and a turn. None if the junction is beyond the method."""
    bounds = [
        b
        for b in BOUNDS
        if b in node.approaches and any(not t.free for t in node.approaches[b].turnings.values())
    ]
    directions = _directions(bounds)
    if directions is None:
        return None
    timing = timing if actuated else _on_recall(timing)
    approaches = {bound: _Approach(node, bound, timing, lights) for bound in bounds}
    if not all(each.green for each in approaches.values()):
        return None
    facing = {direction: approaches[bound] for bound, direction in directions.items()}
    inputs = {
        "cycle_length_s": sum(seconds for _, seconds in approaches[bounds[0]].main_lights),
        "analysis_period_h": 0.25,
        "area_type_cbd": node.central_business_district,
        "control": "ActuatedSignal" if actuated else "PretimedSignal",
        "sneakers_per_cycle": 2.0,
        "approaches": [
            each.inputs(direction, facing.get(turned(direction, 4))) for direction, each in facing.items()
        ],
    }
    groups: list[LaneGroup] = []
    for bound, direction in directions.items():
        approach = node.approaches[bound]
        found = _run(inputs, base_flow or approach.base_flow, direction)
        if approach.measured_flow and not base_flow:  # find the base flow that gives it
            usual = next((each for each in found if "Through" in each["kind"]), found[0])["sat_flow"]
            found = _run(inputs, approach.base_flow * approach.measured_flow / usual, direction)
        groups += map(approaches[bound].lane_group, found)
    return Analysis(groups)


def _on_recall(timing: RingProgram) -> RingProgram:
    return replace(
        timing, rings=tuple(tuple(replace(p, recall="max") for p in ring) for ring in timing.rings)
    )


def _directions(bounds: list[str]) -> dict[str, str] | None:
    """A diagonal approach takes a free direction beside its own."""
    directions = {bound: bound for bound in bounds if bound in _PHASES}
    for bound in (each for each in bounds if each not in _PHASES):
        free = [each for each in (turned(bound, -1), turned(bound, 1)) if each not in directions.values()]
        if not free:
            return None
        directions[bound] = free[0]
    return directions or None


def _run(inputs: dict[str, Any], base_flow: float, direction: str) -> list[dict[str, Any]]:
    from transportations_library import SignalizedIntersection  # some platforms go without it

    junction = SignalizedIntersection(json.dumps(inputs | {"base_saturation_flow": base_flow}))
    junction.analyze()
    return [each for each in json.loads(junction.lane_groups_json()) if each["direction"] == direction]


class _Approach:
    def __init__(
        self, node: Node, bound: str, timing: RingProgram, lights: Callable[[str, str], Lights]
    ) -> None:
        self._node, self._bound, self._timing = node, bound, timing
        self._approach: Approach = node.approaches[bound]
        turnings = {turn: each for turn, each in self._approach.turnings.items() if not each.free}
        self._turnings = {
            side: [each for turn, each in turnings.items() if _SIDES[turn] == side] for side in "LTR"
        }
        busiest = sorted(turnings, key=lambda turn: turnings[turn].volume)
        self._lights = {_SIDES[turn]: lights(bound, turn) for turn in busiest}
        self._main = next(side for side in "TRL" if side in self._lights)
        self.main_lights = self._lights[self._main]
        self.green = _time(self.main_lights, GREENS)
        sides = ({_SIDES[turn] for turn in lane.turns if turn in turnings} for lane in self._approach.lanes)
        self._lanes = ["".join(side for side in "LTR" if side in each) for each in sides if each]

    def inputs(self, direction: str, opposite: "_Approach | None") -> dict[str, Any]:
        approach, lanes, flows = self._approach, self._lanes, self._flows()
        protected, permitted = (_time(self._lights.get("L", []), letter) for letter in "Gg")
        mode = ("Protected" if protected else "") + ("Permitted" if permitted else "") or "NotPresent"
        own, theirs = self.sequence(opposite), opposite.sequence(self) if opposite else "Perm"
        exits = [self._node.approaches[each.to] for each in self._turnings["R"] + self._turnings["L"]]
        return {
            "direction": direction,
            **{f"volume_{name}": flows[name[0].upper()] for name in ("left", "through", "right")},
            "volume_rtor": min(flows["R"], self._served_by_overlap()),
            "pct_heavy_vehicles_left": self._heavy("L"),
            "pct_heavy_vehicles_through": self._heavy("TR"),
            "ped_flow_ph": next((each.pedestrians for each in exits), 0),
            "exclusive_left_lanes": lanes.count("L"),
            "through_lanes": lanes.count("T"),
            "exclusive_right_lanes": lanes.count("R"),
            "shared_left_through_lane": any(each in ("LT", "LR", "LTR") for each in lanes),
            "shared_right_through_lane": "TR" in lanes,
            "lane_width_ft": approach.lane_width / FOOT,
            "grade_pct": approach.grade,
            "receiving_lanes": max([len(each.lanes_for("T")) for each in exits] + [1]),
            "parking_present": approach.parking_manoeuvres is not None,
            "parking_maneuvers_h": approach.parking_manoeuvres or 0,
            "bus_stops_h": approach.bus_stops,
            "speed_limit_mph": approach.speed / MILE_AN_HOUR,
            "opposing_right_turn_influences_gaps": True,
            "left_turn_mode": mode,
            "left_turn_sequence": own + (own if theirs == "Perm" else theirs),
            "left_phase": self._phase("L", protected, _PHASES[direction][1]) if protected else None,
            "through_phase": self._phase(self._main, self.green, _PHASES[direction][0]),
            **dict.fromkeys(("platoon_ratio_left", "platoon_ratio_through", "upstream_filtering_i"), 1.0),
            **dict.fromkeys(("initial_queue_through_veh", "initial_queue_left_veh", "bike_flow_ph"), 0.0),
        }

    def sequence(self, opposite: "_Approach | None") -> str:
        """Whether its protected left comes just before the opposing green, or just after."""
        own = self._lights.get("L", [])
        if not _time(own, "G"):
            return "Perm"
        if opposite is None:
            return "Lead"
        cycle = sum(seconds for _, seconds in own)
        starts, ends = _stretch(own, "G")
        theirs_starts, theirs_ends = _stretch(opposite.main_lights, GREENS)
        return "Lead" if (theirs_starts - ends) % cycle <= (starts - theirs_ends) % cycle else "Lag"

    def lane_group(self, found: dict[str, Any]) -> LaneGroup:
        turns = _KINDS[found["kind"]]
        if turns == "LT":
            turns = next(each for each in self._lanes if each in ("LT", "LR", "LTR"))
        saturation = found["sat_flow"] * found["lanes"]
        v_c, delay, queued = (
            found[name] or 0.0 for name in ("vc_ratio", "control_delay_s", "back_of_queue_95_veh")
        )
        figures = v_c, delay, queued * CAR_SPACE
        return LaneGroup(self._bound, turns, found["lanes"], found["flow_rate"], saturation, *figures)

    def _flows(self) -> dict[str, float]:
        """The library puts a turn that has a lane of its own only there, and no right turn in a left's lane.

        So the turns that use such a shared lane are given to it as through traffic.
        """
        flows = {
            side: sum(t.volume / t.peak_hour_factor for t in each) for side, each in self._turnings.items()
        }
        for side in "LR":
            own, shared = (
                self._lanes.count(side),
                [each for each in self._lanes if side in each and each != side],
            )
            moved = 0.0
            if shared and own:  # as many as even out the lanes
                others = sum("T" in each or len(each) > 1 for each in self._lanes)
                moved = max(flows[side] - (flows[side] + flows["T"]) * own / (own + others), 0)
            elif side == "R" and any("L" in each for each in shared):
                moved = flows[side]
            flows[side] -= moved
            flows["T"] += moved * _AS_THROUGH[side]
        return flows

    def _served_by_overlap(self) -> float:
        """Right turns that go while through traffic waits. The method leaves out those on red too."""
        extra = max(_time(self._lights.get("R", []), GREENS) - self.green, 0)
        cycle = sum(seconds for _, seconds in self.main_lights)
        flow = sum(each.volume / each.peak_hour_factor for each in self._turnings["R"])
        return flow * extra / min(extra + self.green, cycle) if "R" in self._lanes else 0.0

    def _heavy(self, sides: str) -> float:
        turnings = [each for side in sides for each in self._turnings[side]]
        return (
            100 * sum(t.heavy_share * t.volume for t in turnings) / max(sum(t.volume for t in turnings), 1e-9)
        )

    def _phase(self, side: str, green: float, number: int) -> dict[str, Any]:
        numbers = [
            each for turning in self._turnings[side] for each in turning.protected or turning.permitted
        ]
        phase: Phase = next(each for each in self._timing.phases if each.number in numbers)
        always = phase.recall == "max"
        return {
            "phase_no": number,
            "duration_s": min(green + phase.clearance, sum(seconds for _, seconds in self.main_lights)),
            "yellow_s": phase.yellow,
            "red_clearance_s": phase.red_clearance,
            "max_green_s": green,
            "passage_time_s": None if always else phase.passage,
            "walk_s": phase.walk or None,
            "ped_clear_s": phase.pedestrian_clearance or None,
            "recall_max": always,
        }


def _time(lights: Lights, letters: str) -> float:
    return sum(seconds for light, seconds in lights if light in letters)


def _stretch(lights: Lights, letters: str) -> tuple[float, float]:
    """When in the cycle one of these lights comes on, and when it goes off."""
    times, shown = (
        [0.0, *accumulate(seconds for _, seconds in lights)],
        [light in letters for light, _ in lights],
    )
    changes = [(shown[k], times[k]) for k in range(len(shown)) if shown[k] != shown[k - 1]]
    return next((t for on, t in changes if on), 0.0), next((t for on, t in changes if not on), 0.0)
