"""What counting vendors call approaches, turns and classes of vehicle. Names come as `cells.word`s."""

import re

_COMPASS = {"n": "north", "s": "south", "e": "east", "w": "west"}
_OPPOSITE = {"n": "s", "s": "n", "e": "w", "w": "e"}

# Each name, and the direction of travel it means. Traffic from the north is southbound.
BOUNDS = {
    name: f"{letter.upper()}B"
    for letter, point in _COMPASS.items()
    for name in (f"{letter}b", f"{point}bound")
} | {
    form.format(side): f"{_OPPOSITE[letter].upper()}B"
    for letter, point in _COMPASS.items()
    for side in (letter, point)
    for form in ("{}appr", "{}approach", "{}leg", "from{}")
}
TURNS = {
    **dict.fromkeys(("l", "lt", "left", "leftturn"), "L"),
    **dict.fromkeys(("t", "th", "thru", "through", "straight", "ahead"), "T"),
    **dict.fromkeys(("r", "rt", "right", "rightturn"), "R"),
}
MOTOR = re.compile(
    r"(cars?|autos?|lights?|mediums?|heavy|heavies|bus|buses|trucks?|vans?|lorry|lorries|taxis?|goods|passenger"
    r"|commercial|work|singleunit|articulated|motor(cycles?|bikes?|i[sz]ed)?|[hlo]gv[12]?|psv|vehicles?|veh|and)+"
)
NOT_MOTOR = re.compile(r"ped|(?<!motor)(bike|cycl)|scooter|crosswalk|nonmotor")
U_TURN_OR_CROSSING = re.compile(r"u|ut|uturns?|c?cw|crossing|xing|xwalk")
TOTAL = re.compile(
    r"(grand|sub|hour|hourly|daily|day|site|app|approach|int|[ap]m)?(totals?|tot|sum)"
    r"|all(vehicles|classes|movements)?"
)
