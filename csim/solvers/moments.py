"""The first and second moments of a source's features."""

from functools import partial

import numpy as np

from csim import _core
from csim.blocks import Array, Work, require_memory
from csim.blocks.sparse import blocks_of
from csim.solvers.source import BlockSource
from csim.solvers.targets import Targets


def feature_moments(
    source: BlockSource, targets: Targets, centred: bool, stride: int = 1
) -> tuple[Array, Array]:
    """Return the columns' weighted means, or zeros unless `centred`, and squares around those."""
    shift = typical_row(source, targets) if centred else np.zeros(source.n_cols)
    sums = source.sum_blocks(partial(_sum_moments, shift, stride), targets)
    mean, square = sums[:2] / sums[2]
    if not square.sum() < np.finfo(source.dtype).max:
        raise ValueError(f"The squares of the features overflow {source.dtype}. Rescale them.")
    return (shift + mean, np.maximum(square - mean**2, 0)) if centred else (0 * mean, square)


def typical_row(source: BlockSource, targets: Targets) -> Array:
    """Return a row that has weight. Sums around it lose little to cancellation."""
    row = 0 if targets.weights is None else targets.weights.argmax() % source.local_rows.n_rows
    found: Array = source.local_rows.take_rows(np.array([row])).store(source.work.quietly())[0]
    return found.astype(np.float64)


def mean_products(
    source: BlockSource, targets: Targets, centre: Array, outputs: Array, unit: float = 1.0
) -> Array:
    """Return the weighted mean of r rᵀ over rows r = ((features − centre) / unit, targets, 1)."""
    size = source.n_cols + len(outputs) + 1
    require_memory(size, size, 32, "Use fewer landmarks.")
    sums = source.sum_blocks(partial(_sum_products, centre, outputs, unit), targets)
    sums /= sums[-1, -1]
    return sums


def _sum_moments(shift: Array, stride: int, features: Array, targets: Targets, work: Work) -> Array:
    some = features[::stride]
    weights = None if targets.weights is None else np.ascontiguousarray(targets.weights[::stride])
    total = some.shape[0] if weights is None else weights.sum()
    return np.vstack(
        [blocks_of(some).sum_moments(weights, shift, work), np.full(len(shift), total)]
    )


def _sum_products(
    centre: Array, outputs: Array, unit: float, features: Array, targets: Targets, work: Work
) -> Array:
    extras = targets.kind.columns(targets.values, outputs)
    return sum_products(features, centre, extras, targets.weights, work, unit)


def sum_products(
    features: Array,
    centre: Array,
    extras: Array,
    weights: Array | None,
    work: Work,
    unit: float = 1,
) -> Array:
    """Return the weighted sum of r rᵀ over rows r = ((features − centre) / unit, extras, 1)."""
    extras = np.ascontiguousarray(np.c_[extras, np.ones(len(features))])
    factors = np.ones(len(features)) if weights is None else np.sqrt(weights)
    sums = np.zeros((len(centre) + extras.shape[1],) * 2)
    run = work.run(len(features) * len(sums) * (1 + 0.025 * len(sums)))
    _core.sum_cross_products(features, centre.astype(np.float64), unit, extras, factors, sums, run)
    return sums
