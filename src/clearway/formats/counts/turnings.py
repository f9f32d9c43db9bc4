"""Putting an hour of turning counts on a junction."""

from collections.abc import Sequence

from clearway.core.errors import InputError
from clearway.formats.counts.hour import Hour
from clearway.roads.network.corridor import BOUNDS, LEG_NAMES, Node, Turning


def allow_u_turns(node: Node, hours: Sequence[Hour]) -> list[str]:
    """Counted U-turns that have no lane share the one at the centre line, if it turns across traffic.

    Returns those.
    """
    added, side = [], node.side
    for bound, approach in node.approaches.items():
        is_counted = any(hour.volumes.get(f"{bound}U") for hour in hours)
        lanes = side.from_the_centre(approach.lanes)
        if is_counted and "U" not in approach.turnings and lanes and side.plain_across in lanes[0].turns:
            lanes[0].turns = tuple(side.from_the_left(["U", *side.from_the_centre(lanes[0].turns)]))
            across = approach.turnings[side.plain_across]
            u_turn = Turning(bound, 0, protected=across.protected, permitted=across.permitted)
            approach.turnings = {"U": u_turn, **approach.turnings}
            added.append(f"{bound}U")
    return added


def put_counts(node: Node, hour: Hour) -> None:
    """Each movement that was counted must have a turning already."""
    for name, bins in hour.bins.items():
        approach, volume = node.approaches.get(name[:2]), sum(bins)
        turning = approach.turnings.get(name[2:]) if approach else None
        if turning:
            turning.volume, turning.bins = volume, bins
            turning.peak_hour_factor = round(hour.peak_hour_factor or 1.0, 3)
            turning.heavy_share = round(hour.heavy.get(name, 0) / max(volume, 1), 3)
        elif volume:
            raise InputError(
                f"junction {node.id} counts {volume:,} vehicles for {name}, and has no lane for it; "
                f"check the lanes of {name[:2]}"
            )
    for leg, people in hour.pedestrians.items():
        if approach := node.approaches.get(BOUNDS[LEG_NAMES.index(leg)]):
            approach.pedestrians = people
