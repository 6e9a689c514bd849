"""Finds wild values, such as a sentinel or a slipped decimal point, for constants to ignore."""

import numpy as np

from csim import defaults
from csim.blocks import Array


def wild_bounds(values: Array, gap: float = defaults.WILD_GAP) -> tuple[Array, Array]:
    """Return for each column the least and the greatest value that is not wild.

    Among a column's farthest values from its median, those are wild that lie `gap` times as far
    as all the rest. A column with none gets infinite bounds, and NaN is ignored.
    """
    low, high = np.full(values.shape[1], -np.inf), np.full(values.shape[1], np.inf)
    ordered = np.sort(values.T.astype(np.float64), axis=1)
    counts = np.count_nonzero(~np.isnan(ordered), axis=1)
    if counts.max(initial=0) < defaults.FEWEST_SAMPLES:
        return low, high
    medians = np.take_along_axis(ordered, counts[:, None] // 2, axis=1)
    # Halves, since a whole distance could overflow.
    distances = np.abs(ordered / 2 - medians / 2)
    farthest = -np.sort(-np.nan_to_num(distances), axis=1)
    most = (defaults.WILD_SHARE * counts).astype(np.int64)
    farthest = farthest[:, : most.max() + 1]
    # Most of a sparse column is its median, so its other values are judged among themselves.
    others = np.count_nonzero(distances > 0, axis=1)
    # Among a few, gaps arise by chance.
    gaps = np.where(others < defaults.FEWEST_SAMPLES, defaults.WILD_GAP_AMONG_FEW, gap)
    is_gap = farthest[:, :-1] / gaps[:, None] > farthest[:, 1:]
    is_gap &= np.arange(is_gap.shape[1]) < np.minimum(most, others // 2)[:, None]
    for column in np.flatnonzero(is_gap.any(axis=1)):
        reach = farthest[column, np.flatnonzero(is_gap[column])[-1] + 1]
        low[column], high[column] = ordered[column, distances[column] <= reach][[0, -1]]
    return low, high


def scattered_rows(n_rows: int, count: int) -> Array:
    """Return up to `count` rows. Evenly spaced ones could fall in step with a recurring fault."""
    return np.sort(np.random.default_rng(0).choice(n_rows, min(n_rows, count), replace=False))


def usual_variances(some: Array) -> Array:
    """Bound each column's variance without its wild values, from a sample of its rows."""
    # By chance, a sample can hold too many wild values for them to count as such.
    reach = defaults.WILD_GAP * np.ptp(np.quantile(some, [0.2, 0.8], axis=0), axis=0)
    some = np.sort(np.clip(some, *wild_bounds(some)), axis=0)
    variances = (some[1:-1] if len(some) > 2 else some).var(axis=0)
    return np.asarray(np.minimum(variances, np.where(reach > 0, reach**2, np.inf)))
