"""What the junction tasks share in words: the brief state."""

from clearway.core.compile import Array

_AXES = ("NS", "EW")
_LIGHTS = ("Green: NS", "Green: EW", "All red", "Yellow: NS", "Yellow: EW")  # by phase


def brief_queues(phase: int, cars: Array, emergencies: Array) -> str:
    """The lights and each axis's queue, from a count for each approach."""
    north_south, east_west = cars.reshape(2, 2).sum(axis=1)
    lines = [_LIGHTS[phase], f"Cars: NS {north_south}, EW {east_west}"]
    urgent = [axis for axis, counts in zip(_AXES, emergencies.reshape(2, 2), strict=True) if counts.any()]
    if urgent:
        lines.append(f"Emergency: {', '.join(urgent)}")
    return "\n".join(lines)
