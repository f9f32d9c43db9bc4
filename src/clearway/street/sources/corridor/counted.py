"""Putting an hour of turning counts on a junction."""

from clearway.core.errors import InputError
from clearway.street.network.corridor import BOUNDS, LEG_NAMES, Node
from clearway.street.sources.counts import Hour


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
                f"junction {node.id} counts {volume:,} vehicles for {name}, and has no lane for it"
            )
    for leg, people in hour.pedestrians.items():
        if approach := node.approaches.get(BOUNDS[LEG_NAMES.index(leg)]):
            approach.pedestrians = people
