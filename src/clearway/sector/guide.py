"""`sector` for a person who plays it by hand."""

from collections.abc import Sequence
from typing import ClassVar

from clearway.core.compile import Record
from clearway.core.guide import Choice, Guide, Panel
from clearway.core.view import BatchView
from clearway.sector.config import EXIT_WIDTH, SEPARATION, STEP, Clearance, SectorConfig
from clearway.sector.describe import PHRASES, Conflict, conflicts, summary
from clearway.sector.state import FLYING


class SectorGuide(Guide):
    meanings: ClassVar = {
        "losses_per_hour": "Pairs that lost separation, for each hour flown",
        "missed_exits": "Per cent of the flights that left off their level, far from their exit, or too late",
        "extra_time": "Per cent over the direct flights",
        "clearances_per_flight": "Clearances for each flight that was handed over",
    }
    term_meanings: ClassVar = {
        "losses": "For pairs that lost separation",
        "exits": "For missed exits",
        "time": "For time over the direct flights",
        "clearances": "For clearances",
    }
    wait_label = "Give no clearance"

    def __init__(self, config: SectorConfig) -> None:
        self._config = config

    def aim(self) -> str:
        return (
            f"Keep aircraft {SEPARATION:g} NM or 1,000 ft apart, and send each out within {EXIT_WIDTH:g} NM "
            f"of its exit, on its exit level. Every {STEP} s you can give one aircraft a clearance."
        )

    def rules(self) -> Sequence[str]:
        return [
            "A label has the callsign, and the level in hundreds of feet: 350 is 35,000 ft.",
            "An arrow leads to its cleared level. A level after an x is the one to leave on.",
            "An aircraft changes level only when it is cleared to.",
            "After a turn it holds that track until you send it direct to its exit.",
            "A pilot takes 5 s to act, and a turn of 20 degrees takes about as many seconds.",
            "A built-in agent can clear every aircraft in the same step.",
        ]

    def panels(self, batch: BatchView, row: int) -> Sequence[Panel]:
        fleet, masks, panels = batch.arrays["fleet"][row], batch.action_masks()[row], []
        for k, (aircraft, own) in enumerate(zip(fleet, conflicts(batch, row), strict=True)):
            if aircraft.stage != FLYING:
                panels.append(Panel("No aircraft", "", []))
                continue
            choices = []
            for clearance in list(Clearance)[1:]:
                action = [int(clearance) * (other == k) for other in range(len(fleet))]
                refusal = "" if masks[k, clearance] else _refusal(aircraft, clearance)
                choices.append(Choice(PHRASES[clearance].capitalize(), action, refusal))
            name = batch.state.network.callsign
            warnings = [_warning(each, name(fleet[each.row].flight)) for each in own[:2]]
            status = " ".join([summary(batch, row, k), *warnings])
            panels.append(Panel(f"Aircraft {name(aircraft.flight)}", status, choices, urgent=bool(own)))
        return panels

    def ending(self, batch: BatchView, row: int) -> str:
        return f"All {batch.state.step[row]} steps were played."


def _warning(conflict: Conflict, other: str) -> str:
    return f"Too close to {other} {f'in {conflict.seconds:.0f} s' if conflict.seconds else 'now'}."


def _refusal(aircraft: Record, clearance: Clearance) -> str:
    """Why the mask forbids a clearance."""
    if clearance in (Clearance.CLIMB, Clearance.DESCEND):
        is_on_its_way = (aircraft.cleared_level - aircraft.altitude) * (
            1 if clearance == Clearance.CLIMB else -1
        ) > 0
        return "It is cleared there" if is_on_its_way else "It has no such level"
    return {
        Clearance.DIRECT: "It is direct",
        Clearance.SLOWER: "It can fly no slower",
        Clearance.FASTER: "It can fly no faster",
        Clearance.EXIT_LEVEL: "It is cleared there",
    }.get(clearance, "That leads away from its exit")
