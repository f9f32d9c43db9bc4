"""A junction's traffic in one period: what is counted or stated, its growth, and the trips that are added."""

from dataclasses import replace

from clearway.formats.counts.hour import Hour, peak_hour_factor
from clearway.formats.counts.turnings import put_counts
from clearway.formats.project.alternatives import Site
from clearway.formats.project.faults import FaultError, within
from clearway.formats.project.periods import Period
from clearway.formats.project.schema import PeriodTable
from clearway.roads.network.corridor import BOUNDS, LEG_NAMES, Node


def put_traffic(node: Node, given: PeriodTable, hour: Hour | None, period: Period) -> None:
    turnings, keys = node.named_turnings(), ("period", period.own)
    emptied = {name for name, bins in given.volumes.items() if not any(bins)}  # these need no lane
    for key in ("volumes", "heavy", "peak_hour_factor"):
        for name in getattr(given, key):
            if name not in turnings and name not in emptied and (name != "ALL" or key == "volumes"):
                raise FaultError((*keys, key, name), f"{key} names {name}, which no lane has")
    if hour:
        with within((*keys, "counts") if given.counts else ("counts",)):
            banned = emptied - turnings.keys()
            put_counts(node, replace(hour, bins={k: v for k, v in hour.bins.items() if k not in banned}))
    from_bins = None if hour else peak_hour_factor(given.volumes.values())
    for name, turning in turnings.items():
        if bins := given.volumes.get(name):
            turning.volume, turning.bins = sum(bins), tuple(bins)
        factors, heavy = given.peak_hour_factor, given.heavy
        unstated = round(from_bins or turning.peak_hour_factor, 3)
        turning.peak_hour_factor = factors.get(name, factors.get("ALL", unstated))
        turning.heavy_share = round(heavy.get(name, heavy.get("ALL", 100 * turning.heavy_share)) / 100, 5)
    for leg, people in given.pedestrians.items():
        if BOUNDS[LEG_NAMES.index(leg)] not in node.approaches:
            raise FaultError((*keys, "pedestrians"), f"{node.id} has no {leg} leg to cross")
        node.approaches[BOUNDS[LEG_NAMES.index(leg)]].pedestrians = people


def movement_with_no_lane(node: Node, site: Site, hour: Hour | None, period: Period) -> str | None:
    """The first that has traffic."""
    stated = {name: sum(bins) for name, bins in period.table_at(site.table).volumes.items()}
    volumes = [*((hour.volumes if hour else {}) | stated).items(), *_added(site, period).items()]
    turnings = node.named_turnings()
    return next((name for name, volume in volumes if volume and name not in turnings), None)


def grow(node: Node, site: Site, growth: float, period: Period) -> None:
    """Added trips are cars. They do not grow, and are spread through the hour as the movement's own are."""
    turnings, stated = node.named_turnings(), period.table_at(site.table).volumes
    for name, turning in turnings.items():
        source = name if name in stated else "counts"
        turning.scale(growth / site.grown_already.get((period.own.upper(), source), 1))
    for name, trips in _added(site, period).items():
        if name not in turnings:
            raise FaultError(("added", period.own, name), f"added names {name}, which no lane has")
        turning = turnings[name]
        if not turning.volume:
            turning.bins = tuple(trips / len(turning.bins) for _ in turning.bins)
            turning.volume, turning.heavy_share = trips, 0.0
            continue
        volume = turning.volume + trips
        turning.heavy_share = round(turning.heavy_share * turning.volume / volume, 5)
        turning.scale(volume / turning.volume)
        turning.volume = volume


def _added(site: Site, period: Period) -> dict[str, float]:
    trips = site.added.get(period.own.upper(), {}) if period.has_own_hour else {}
    return {name: count for name, count in trips.items() if count}
