"""What is read from a file of counts."""

from dataclasses import dataclass, field

_BOUNDS = ("NB", "SB", "EB", "WB")
MOVEMENTS = tuple(bound + turn for bound in _BOUNDS for turn in "LTR")
U_TURNS = tuple(bound + "U" for bound in _BOUNDS)
LEGS = ("N", "E", "S", "W")  # northbound traffic arrives on the south leg


@dataclass(frozen=True)
class Hour:
    """An hour of traffic at one junction."""

    site: str | None
    day: str | None  # YYYY-MM-DD
    start: str  # HH:MM, on the file's own clock
    bin_minutes: int
    # The motor vehicles in each bin: for all twelve movements, then for each U-turn made in the hour.
    bins: dict[str, tuple[int, ...]]
    absent: frozenset[str]  # those of the twelve that the junction lacks; their bins hold zeros
    # The trucks and buses among each movement's volume. Empty if the file does not tell them apart.
    heavy: dict[str, int] = field(default_factory=dict)
    # The pedestrians who cross each leg, in both directions, for the legs where they were counted.
    pedestrians: dict[str, int] = field(default_factory=dict)

    @property
    def volumes(self) -> dict[str, int]:
        return {movement: sum(counts) for movement, counts in self.bins.items()}

    @property
    def total(self) -> int:
        return sum(self.volumes.values())

    @property
    def peak_hour_factor(self) -> float | None:
        """The junction's volume over four times that of its busiest 15 minutes.

        None for an hour with no traffic, and for bins over 15 minutes, which hide the busiest 15.
        """
        if self.bin_minutes > 15 or not self.total:
            return None
        # Bins of 10 minutes do not add up to 15, so each bin is spread evenly over its minutes.
        bin_totals = [sum(counts) for counts in zip(*self.bins.values(), strict=True)]
        by_minute = [bin_totals[minute // self.bin_minutes] for minute in range(60)]
        busiest = max(sum(by_minute[start : start + 15]) for start in range(46)) / self.bin_minutes
        return self.total / (4 * busiest)
