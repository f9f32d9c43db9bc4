"""What two lines of papers hold fixed when they compare signal controllers. Times are in seconds."""

from typing import Any, Literal, NamedTuple

ProtocolName = Literal["xlight", "resco"]
_MIN_GREEN = 5.0  # Under either protocol a green lasts longer than this, to the next decision


class Protocol(NamedTuple):
    decision_interval: int
    """A change starts at a decision, and is over before the next."""
    yellow: float
    all_red: float
    detector_range: float
    """In metres."""
    paired_phases: bool
    """Whether a signal keeps only the four phases that pair opposite lefts, or opposite through traffic."""
    metric: str
    """The column that its tables report."""

    @property
    def clearance(self) -> float:
        return self.yellow + self.all_red

    @property
    def settings(self) -> dict[str, Any]:
        """Those that it fixes. The papers' signals have no longest wait."""
        names = "decision_interval", "yellow", "all_red", "detector_range"
        return {name: getattr(self, name) for name in names} | {"min_green": _MIN_GREEN, "longest_wait": None}


PROTOCOLS = {
    # Zhang and others (ICML 2022), as in LiangZhang1996/Advanced_XLight.
    "xlight": Protocol(15, 3, 2, 167, paired_phases=True, metric="junction_travel_time"),
    # Ault and Sharon (2021), as in Pi-Star-Lab/RESCO.
    "resco": Protocol(10, 3, 0, 200, paired_phases=False, metric="delay"),
}
