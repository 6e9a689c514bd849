"""The first and second moments of a source's features."""

from functools import partial

import numpy as np

from csim import _core
from csim.blocks import Array
from csim.linear.problem import Targets
from csim.linear.source import BlockSource
from csim.runtime import Work, require_memory
from csim.sparse_blocks import blocks_of


def feature_moments(
    source: BlockSource, targets: Targets, centred: bool, stride: int = 1
) -> tuple[Array, Array]:
    """Each column's weighted mean (zero unless `centred`), and its mean square around that."""
    shift = typical_row(source, targets) if centred else np.zeros(source.n_cols)
    sums = source.add_up(partial(_sum_moments, shift, stride), targets)
    mean, square = sums[:2] / sums[2]
    if not square.sum() < np.finfo(source.dtype).max:
        raise ValueError(f"The squares of the features overflow {source.dtype}. Rescale them.")
    return (shift + mean, np.maximum(square - mean**2, 0)) if centred else (0 * mean, square)


def typical_row(source: BlockSource, targets: Targets) -> Array:
    """Sums around a row that counts lose little to cancellation."""
    row = 0 if targets.weights is None else targets.weights.argmax() % source.sketch.n_rows
    found: Array = source.sketch.take_rows(np.array([row])).store(source.work.quietly())[0]
    return found.astype(np.float64)


def mean_products(
    source: BlockSource, targets: Targets, centre: Array, outputs: Array, unit: float = 1.0
) -> Array:
    """Of the rows ((features − centre) / unit, the targets of these outputs, 1) with themselves."""
    size = source.n_cols + len(outputs) + 1
    require_memory(size, size, 32, "Use fewer landmarks.")
    sums = source.add_up(partial(_sum_products, centre, outputs, unit), targets)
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
    extras = np.ones((len(features), len(outputs) + 1))
    extras[:, :-1] = targets.columns(outputs)
    factors = np.ones(len(features)) if targets.weights is None else np.sqrt(targets.weights)
    sums = np.zeros((len(centre) + extras.shape[1],) * 2)
    run = work.run(len(features) * len(sums) * (1 + 0.025 * len(sums)))
    _core.sum_cross_products(features, centre.astype(np.float64), unit, extras, factors, sums, run)
    return sums
