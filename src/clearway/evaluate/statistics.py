"""Intervals and paired tests over per-episode values."""

import math

import numpy as np
import scipy

from clearway.core.compile import Array
from clearway.core.task import Column

SIGNIFICANCE = 0.05


def summarise(column: Column, values: Array) -> float:
    return float(values.mean()) if column.kind == "mean" else int(values.sum())


def interval(column: Column, values: Array, distinct: Array | None = None) -> list[float] | None:
    """95% bounds on the column's figure: Wilson's for a count, otherwise Student's, which needs two episodes.

    `distinct` has the places of the episodes that count as evidence, if not all do.
    """
    evidence = values if distinct is None else values[distinct]
    if column.kind == "count":
        return [len(values) * bound for bound in _wilson(float(values.mean()), len(evidence))]
    if len(evidence) < 2:
        return None
    scale = len(values) if column.kind == "total" else 1
    half = scipy.special.stdtrit(len(evidence) - 1, 1 - SIGNIFICANCE / 2) * _standard_error(evidence) * scale
    return within_range(column, summarise(column, values), half, scale)


def within_range(column: Column, figure: float, half: float, episodes: int) -> list[float]:
    """`half` either side of a figure that sums so many episodes, as far as the column can go."""
    most = 1 if column.kind == "count" else column.highest
    highest = math.inf if most is None else most * episodes
    lowest = -highest if column.signed else 0.0
    return [float(max(figure - half, lowest)), float(min(figure + half, highest))]


def paired_p_value(column: Column, first: Array, second: Array) -> float:
    """Two-sided, on the same seeds: McNemar's exact test for a count, otherwise Student's."""
    gaps = first.astype(np.float64) - second
    if column.kind == "count" or np.ptp(gaps) == 0:  # with no spread, only the signs say anything
        wins, losses = int((gaps > 0).sum()), int((gaps < 0).sum())
        return min(1.0, 2 * float(scipy.special.bdtr(min(wins, losses), wins + losses, 0.5)))
    return 2 * float(scipy.special.stdtr(len(gaps) - 1, -abs(gaps.mean()) / _standard_error(gaps)))


def _wilson(share: float, n: int) -> tuple[float, float]:
    """Bounds on a share that was seen in n episodes."""
    z2 = float(scipy.special.ndtri(1 - SIGNIFICANCE / 2)) ** 2
    centre = (share + z2 / (2 * n)) / (1 + z2 / n)
    half = math.sqrt(z2 * (share * (1 - share) / n + z2 / (4 * n * n))) / (1 + z2 / n)
    return 0.0 if share == 0 else centre - half, 1.0 if share == 1 else centre + half


def _standard_error(values: Array) -> float:
    return float(values.std(ddof=1)) / math.sqrt(len(values))
