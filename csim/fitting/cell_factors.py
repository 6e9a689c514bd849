"""A cell's own factor for each column: how much a model of that cell varies along it.

That is the diagonal of the gradients' outer products (Radhakrishnan et al., 2024).
"""

import numpy as np

from csim import defaults
from csim.blocks import Array, Blocks, Work
from csim.measures.numeric import Euclidean
from csim.model.transfer import FittedTransfer
from csim.samples.rows import Rows
from csim.solvers.kernel_ridge import KernelRidge

_SINGLE = np.dtype(np.float32)
# A share of the mean distance. Closer rows are the same but for rounding.
_SAME = 1e-3


def improved_factors(
    rows: Array,
    y: Array,
    weights: Array | None,
    factors: Array,
    number: int,
    random: np.random.Generator,
    work: Work,
) -> Array:
    """Multiply the factors by the root mean square of a kernel ridge regression's gradient.

    `number` counts the rounds from 0.
    """
    some = random.permutation(len(rows))[: defaults.CELL_FACTOR_ROWS[number]]
    scaled, y = (rows[some] - rows[some[0]]) * factors, y[some] - y[some].mean(axis=0)
    # Flags of other regions' levels, above all, don't vary here.
    varies = np.flatnonzero(scaled.any(axis=0))
    if len(varies) < 2 or not np.ptp(y, axis=0).any():
        return factors
    scaled = scaled[:, varies]
    points = Rows(np.ascontiguousarray(scaled / np.abs(scaled).max(), _SINGLE))
    distances = Euclidean().blocks(points, points, _SINGLE, work).store(work)
    # The order is random, so the first rows are a sample.
    first = distances[: defaults.CELL_GRADIENT_ROWS].copy()
    mean = float(first.mean()) or 1.0
    decay = FittedTransfer("exp", -1 / mean)
    kernel = decay.apply(Blocks.of(distances), 1.0, work).store(work, out=distances)
    slopes = kernel[: len(first)] / np.where(first > _SAME * mean, first, np.inf)
    own = None if weights is None else weights[some]
    ridge = KernelRidge(kernel, y / np.abs(y).max(), own, True, is_kernel=True)
    coef = ridge.solve(defaults.CELL_FACTOR_RIDGE / len(y), is_rough=True)[0]
    # A sum of the outputs with random signs has the same mean square as they have together.
    signs = random.choice([-1.0, 1.0], (len(first), y.shape[1]))
    slopes *= signs.astype(_SINGLE) @ coef.T.astype(_SINGLE)
    values = points.unwrap()
    gradients = slopes.sum(axis=1, keepdims=True) * values[: len(first)] - slopes @ values
    sizes = np.zeros(len(factors))
    sizes[varies] = np.sqrt(np.square(gradients, dtype=np.float64).mean(axis=0))
    improved: Array = factors * (sizes / (sizes.max() or 1) + defaults.LEAST_CELL_FACTOR)
    return improved / float(improved.max())
