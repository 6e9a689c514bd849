"""The squared loss. One pass of sufficient statistics gives the solution at every alpha."""

import numpy as np

from csim.blocks import CHUNK_CELLS, Array
from csim.linear.blas import blas_threads
from csim.linear.risk import Risk, Solution

# In multiplications. On less, a second BLAS thread gains less than its spinning then costs.
_SERIAL_WORK = 2e9


class RidgePath:
    def __init__(self, risk: Risk) -> None:
        size, total = risk.n_cols, risk.targets.total_weight
        outputs, self._columns = np.unique(risk.targets.outputs, return_inverse=True)
        # Of the rows (centred features, targets, 1).
        moments = np.zeros((size + len(outputs) + 1,) * 2)
        step = max(size, 4 * CHUNK_CELLS // len(moments))
        is_large = len(risk.targets.values) * size**2 > _SERIAL_WORK
        with blas_threads(risk.work.threads() if is_large else 1):
            for rows, features in risk.source.walk():
                block = risk.targets.take_rows(rows)
                for first in range(0, len(features), step):
                    part = block.take_rows(slice(first, first + step))
                    joined = np.ones((len(part.values), len(moments)))
                    joined[:, :size] = features[first : first + step]
                    joined[:, :size] -= risk.centre
                    joined[:, size:-1] = part.columns(outputs)
                    if part.weights is not None:
                        joined *= np.sqrt(part.weights)[:, None]
                    moments += joined.T @ joined
            moments /= total
            self._means = moments[-1, :-1].copy() if risk.objective.fit_intercept else None
            if self._means is not None:
                moments[:-1, :-1] -= np.outer(self._means, self._means)
            self._variances, self._axes = np.linalg.eigh(moments[:size, :size])
            self._pulls = (moments[size:-1, :size] @ self._axes)[self._columns]
        # Under this, a direction's variance is rounding.
        self._noise = 1e-14 * self._variances[-1]

    def solve(self, alphas: Array) -> Solution:
        sums = np.maximum(self._variances, 0) + alphas[:, None]
        shares = np.divide(self._pulls, sums, out=np.zeros_like(sums), where=sums > self._noise)
        coef = shares @ self._axes.T
        if self._means is None:
            return Solution(coef, 1, True)
        feature_means, target_means = np.split(self._means, [len(self._axes)])
        return Solution(np.c_[coef, target_means[self._columns] - coef @ feature_means], 1, True)
