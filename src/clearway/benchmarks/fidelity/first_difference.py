"""The first vehicle whose trajectories part, when both engines play the same day with no chance in it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from clearway.benchmarks.fidelity.trajectories import Day, Place, play_alike
from clearway.street.model import model_of
from clearway.street.task import STREET

TOLERANCE = 1.0  # m
_BEFORE, _AFTER = 4, 2  # seconds of the trajectories that are shown, either side
_TRIES = 300, 1200  # s of a run. Most differences show early, and every vehicle-second is kept in memory


class Difference(NamedTuple):
    second: int
    vehicle: int
    """Its trip's number."""
    route: list[str]
    what: str
    """`entry` if it is on the road in only one engine, or else `lane` or `position`."""
    trajectories: list[tuple[int, Place | None, Place | None]]
    """For each of the seconds around it, where the vehicle is in our engine and in SUMO."""


class FirstDifferences(NamedTuple):
    of_all: Difference | None
    """Up to this one the engines agree, so its cause is in the seconds shown."""
    at_movement: Difference | None
    """The first on the way into one movement, or inside it. Another vehicle may have caused it."""
    seconds: int
    """Of the run, that were compared."""


def first_differences(
    settings: Mapping[str, Any], agent: str, seed: int, movement: tuple[str, str]
) -> FirstDifferences:
    """`movement` has the links that it leads from and to."""
    config = STREET.configure({**settings, "engine": "model"})
    whole = model_of(config).seconds
    for seconds in sorted({min(each, whole) for each in _TRIES}):
        day = play_alike(settings, agent, seed, seconds)
        found = list(differences(day))
        at_movement = next((each for each in found if _is_at(day, each, movement)), None)
        if at_movement:
            break
    return FirstDifferences(next(iter(found), None), at_movement, len(day.ours))


def differences(day: Day) -> Iterator[Difference]:
    """Each vehicle's first, in order of time."""
    lead: dict[int, float] = defaultdict(float)  # the metres that ours has driven further since it entered
    parted: set[int] = set()
    for now, (ours, sumo) in enumerate(zip(day.ours, day.sumo, strict=True)):
        for trip in sorted((ours.keys() | sumo.keys()) - parted):
            if trip in ours and trip in sumo:
                lead[trip] += (ours[trip].speed - sumo[trip].speed) * (now > 0 and trip in day.ours[now - 1])
                what = _what_differs(day, ours[trip], sumo[trip], lead[trip])
            else:  # one that was in both has arrived, and may do so a second apart within the tolerance
                what = "" if trip in lead else "entry"
            if what:
                parted.add(trip)
                shown = range(max(now - _BEFORE, 0), min(now + _AFTER + 1, len(day.ours)))
                places = [(k, day.ours[k].get(trip), day.sumo[k].get(trip)) for k in shown]
                yield Difference(now, trip, day.routes[trip], what, [row for row in places if any(row[1:])])


def _what_differs(day: Day, ours: Place, sumo: Place, lead: float) -> str:
    if ours.lane not in day.links or day.links[ours.lane] != day.links.get(sumo.lane):
        return "position" if abs(lead) > TOLERANCE else ""
    if ours.lane != sumo.lane:
        return "lane"
    return "position" if abs(ours.position - sumo.position) > TOLERANCE else ""


def _is_at(day: Day, difference: Difference, movement: tuple[str, str]) -> bool:
    """Whether a vehicle that makes the movement is on its first link in the seconds shown."""
    lanes = (place.lane for _, *places in difference.trajectories for place in places if place)
    is_there = any(day.links.get(lane.partition(" > ")[0]) == movement[0] for lane in lanes)
    return is_there and movement in pairwise(difference.route)
