"""Finding the header among the title rows, and what each column holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from clearway.core.errors import InputError
from clearway.street.sources.counts.cells import quoted, word
from clearway.street.sources.counts.names import BOUNDS, MOTOR, NOT_MOTOR, TOTAL, TURNS, U_TURN_OR_CROSSING

HEADER_WITHIN = 100  # rows

# The names of each role. Where a file has several, the earlier wins.
_ROLES = {
    "site": "intid intersectionid siteid locationid site sitecode sitename intersection intersectionname "
    "junction location locationname studyname studyid countid",
    "date": "date countdate studydate surveydate startdate day",
    "time": "starttime timestart intervalstart periodstart timestamp datetime time start interval period "
    "timeperiod timeinterval",
    "class": "classification class vehicleclass vehicletype mode",
    "approach": "entrydirname entrydir entry entryleg leg from approach entrydirection bound direction dir",
    "turn": "movement turn turningmovement",
    "volume": "volume count counts vehicles vol total",
}
_UNIT = "(?:count|volume|vol|vehicles|veh)?"
_BOUND = "|".join(sorted(BOUNDS, key=len, reverse=True))
_APPROACH = re.compile(rf"(?P<before>{MOTOR.pattern})?(?P<bound>{_BOUND})(?P<rest>.*)")
_TURN = re.compile(
    rf"(?P<first>{MOTOR.pattern})?(?P<turn>{'|'.join(TURNS)})(?P<last>{MOTOR.pattern})??{_UNIT}"
)

Series = tuple[str, str]  # a movement, and a class of vehicle or ""


@dataclass(frozen=True)
class Header:
    """The long form has no `movements`: each of its rows names its own."""

    row: int  # from 0
    cells: Sequence[str]
    roles: dict[str, int]
    movements: dict[Series, int]


def find_header(rows: Sequence[Sequence[str]]) -> Header | None:
    above: list[str] = []
    for k, cells in enumerate(rows):
        own = [word(re.sub(r"\((veh\w*|count|hh:?mm|local)\)", "", cell, flags=re.I)) for cell in cells]
        for names in (own, _joined(above, own)):
            roles = _roles(names)
            if "time" not in roles and "date" not in roles:
                continue
            if sum(_series(name) is not None for name in names) >= 2:
                return Header(k, cells, roles, _movements(names))
            if "turn" in roles and "volume" in roles:
                return Header(k, cells, roles, {})
        above = own
    return None


def _joined(above: list[str], names: list[str]) -> list[str]:
    """A header of two rows, where `Northbound` spans `Left`, `Thru` and `Right`."""
    joined, bound = [], ""
    for k, name in enumerate(names):
        upper = above[k] if k < len(above) else ""
        if upper:
            bound = upper if upper in BOUNDS else ""
        joined.append(bound + name if bound and name and not _roles([name]) else name or upper)
    return joined


def _roles(names: list[str]) -> dict[str, int]:
    roles: dict[str, int] = {}
    for role, accepted in _ROLES.items():
        for name in accepted.split():
            if name in names:
                roles.setdefault(role, names.index(name))
    return roles


def _series(name: str) -> Series | None:
    if (approach := _APPROACH.fullmatch(name)) and (turn := _TURN.fullmatch(approach["rest"])):
        kind = approach["before"] or turn["first"] or turn["last"] or ""
        return BOUNDS[approach["bound"]] + TURNS[turn["turn"]], kind
    return None


def _movements(names: list[str]) -> dict[Series, int]:
    columns: dict[Series, int] = {}
    for k, name in enumerate(names):
        if series := _series(name):
            if series in columns:
                raise InputError(f"columns {columns[series] + 1} and {k + 1} both hold {series[0]}; keep one")
            columns[series] = k
        elif (approach := _APPROACH.fullmatch(name)) and not _left_out(approach["rest"]):
            raise InputError(
                f"column {k + 1}, {quoted(name)}, names an approach but no known turn; "
                "name it like NBL or n_appr_cars_l, or remove it"
            )
    # Beside its classes, a movement's plain column is either their total or the cars alone.
    for movement, kind in columns:
        if kind and (movement, "") in columns:
            raise InputError(f"{movement} has a plain column and one for {kind}; name a class in both")
    return columns


def _left_out(rest: str) -> bool:
    turn = MOTOR.sub("", rest)
    return bool(
        not turn
        or NOT_MOTOR.search(rest)
        or U_TURN_OR_CROSSING.fullmatch(turn)
        or TOTAL.fullmatch(turn)
        or re.search("total|percent|pct|phf", rest)
    )
