"""What the Study tab shows beside a project: its sketches, its cycles, the audit and any doubts."""

from collections.abc import Sequence
from typing import Any

from clearway.core.errors import InputError
from clearway.retiming.audit import finding_rows
from clearway.retiming.report.maps import FRAME
from clearway.retiming.report.sketches import Sketcher
from clearway.roads.audit import audit, own_programs
from clearway.roads.layout.corridor import lay_out
from clearway.roads.network.corridor import Corridor
from clearway.roads.network.turnings import named_movements
from clearway.street.config import StreetConfig

MOST_SIGNALS = 20


def check_size(corridor: Corridor) -> None:
    if (signals := len(corridor.controllers)) > MOST_SIGNALS:
        raise InputError(
            f"this has {signals} signals, and the dashboard studies up to {MOST_SIGNALS}; "
            "pick fewer, or run clearway study"
        )


def described(periods: Sequence[Corridor]) -> dict[str, Any]:
    """It refuses a project that cannot be studied here."""
    check_size(periods[0])
    networks = [lay_out(each, StreetConfig()) for each in periods]
    movements, sketcher = named_movements(networks[0]), Sketcher(networks[0])
    by_junction = {id: [each for each in movements if each.junction == id] for id in periods[0].nodes}
    return {
        "sketches": {
            id: sketcher.sketch(own)._asdict() | {"size": FRAME} for id, own in by_junction.items() if own
        },
        "cycles": {
            each.period: {signal.nodes[0]: round(signal.timing.cycle, 1) for signal in each.controllers}
            for each in periods
        },
        "findings": [
            row
            for period, network in zip(periods, networks, strict=True)
            for row in finding_rows(period.period, audit(network, own_programs(network)))
        ],
        "doubts": list(
            dict.fromkeys(text for each in networks for text in (*each.notes["doubt"], *each.notes["change"]))
        ),
        "assumptions": list(dict.fromkeys(text for each in periods for text in each.notes["assumption"])),
    }
