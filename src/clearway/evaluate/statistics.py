"""Intervals and paired tests over per-episode values."""

import math

import numpy as np
from scipy import special

from clearway.core.compile import Array
from clearway.core.task import Column

SIGNIFICANCE = 0.05


def summarise(column: Column, values: Array) -> float:
    return float(values.mean()) if column.kind == "mean" else int(values.sum())


def interval(column: Column, values: Array) -> list[float] | None:
    """95% bounds on the column's figure: Wilson's for a count, otherwise Student's, which needs two seeds."""
    n = len(values)
    if column.kind == "count":
        z2, count = special.ndtri(1 - SIGNIFICANCE / 2) ** 2, int(values.sum())
        centre, half = count + z2 / 2, math.sqrt(z2 * (count * (n - count) / n + z2 / 4))
        low, high = (centre - half) / (1 + z2 / n), (centre + half) / (1 + z2 / n)
        return [0.0 if count == 0 else float(low), float(n) if count == n else float(high)]
    if n < 2:
        return None
    scale = n if column.kind == "total" else 1
    half = special.stdtrit(n - 1, 1 - SIGNIFICANCE / 2) * _standard_error(values) * scale
    low, high = summarise(column, values) - half, summarise(column, values) + half
    return [float(low if column.signed else max(low, 0.0)), float(high)]


def paired_p_value(column: Column, first: Array, second: Array) -> float:
    """Two-sided, on the same seeds: McNemar's exact test for a count, otherwise Student's."""
    gaps = first.astype(np.float64) - second
    if column.kind == "count" or np.ptp(gaps) == 0:  # with no spread, only the signs say anything
        wins, losses = int((gaps > 0).sum()), int((gaps < 0).sum())
        return min(1.0, 2 * float(special.bdtr(min(wins, losses), wins + losses, 0.5)))
    return 2 * float(special.stdtr(len(gaps) - 1, -abs(gaps.mean()) / _standard_error(gaps)))


def _standard_error(values: Array) -> float:
    return float(values.std(ddof=1)) / math.sqrt(len(values))
