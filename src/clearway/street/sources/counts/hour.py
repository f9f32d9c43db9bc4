"""What is read from a file of counts."""

from dataclasses import dataclass

MOVEMENTS = tuple(bound + turn for bound in ("NB", "SB", "EB", "WB") for turn in "LTR")


@dataclass(frozen=True)
class Hour:
    """An hour of motor vehicles at one junction."""

    site: str | None
    day: str | None  # YYYY-MM-DD
    start: str  # HH:MM, on the file's own clock
    bin_minutes: int
    bins: dict[str, tuple[int, ...]]  # for all twelve movements, the vehicles in each bin
    absent: frozenset[str]  # movements that the junction lacks; their bins hold zeros

    @property
    def volumes(self) -> dict[str, int]:
        return {movement: sum(counts) for movement, counts in self.bins.items()}

    @property
    def total(self) -> int:
        return sum(self.volumes.values())
