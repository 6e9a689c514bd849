"""The squared loss. One pass of sufficient statistics gives the solution at every alpha."""

from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from csim.blocks import CHUNK_CELLS, Array
from csim.linear.blas import blas_threads
from csim.linear.risk import Risk, Solution

# In multiplications. On less, a second BLAS thread gains less than its spinning then costs.
_SERIAL_WORK = 2e9
_SERIAL_COLUMNS = 1024
# So many of Cholesky's cost as much as the eigenvectors, which serve every alpha.
_FACTORISATIONS = 12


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
        self._covariance, self._pulls = (
            moments[:size, :size],
            moments[size:-1, :size][self._columns],
        )
        self._threads = risk.work.threads() if size > _SERIAL_COLUMNS else 1
        self._solves = 0

    def solve(self, alphas: Array) -> Solution:
        distinct = np.unique(alphas)
        self._solves += len(distinct)
        is_safe = distinct[0] > 1e-12 * self._covariance.trace()
        coef = np.zeros_like(self._pulls)
        with blas_threads(self._threads):
            if is_safe and self._solves <= _FACTORISATIONS:
                for alpha in distinct:
                    system = self._covariance + np.diag(np.full(len(self._covariance), alpha))
                    factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
                    coef[alphas == alpha] = cho_solve(factor, self._pulls[alphas == alpha].T).T
            else:
                variances, axes = self._spectrum
                sums = np.maximum(variances, 0) + alphas[:, None]
                # Under this, a direction's variance is rounding.
                is_signal = sums > 1e-14 * variances[-1]
                coef = np.divide(self._pulls @ axes, sums, out=coef, where=is_signal) @ axes.T
        if self._means is None:
            return Solution(coef, 1, True)
        feature_means, target_means = np.split(self._means, [len(self._covariance)])
        return Solution(np.c_[coef, target_means[self._columns] - coef @ feature_means], 1, True)

    @cached_property
    def _spectrum(self) -> tuple[Array, Array]:
        variances, axes = np.linalg.eigh(self._covariance)
        return variances, axes
