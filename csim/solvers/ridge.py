"""The squared loss. One pass of sufficient statistics gives the solution at every alpha."""

from functools import cached_property

import numpy as np
from scipy.linalg import block_diag, cho_factor, cho_solve

from csim.blocks import Array
from csim.blocks.blas import blas_threads
from csim.solvers.base import Problems
from csim.solvers.exact import Solve
from csim.solvers.lbfgs import LbfgsSolver
from csim.solvers.moments import mean_products
from csim.solvers.risk import Risk, Solution

_SERIAL_COLUMNS = 1024
# So many Cholesky factorisations cost as much as the eigenvectors, which serve every alpha.
_FACTORISATIONS = 12


class RidgeSolver(LbfgsSolver):
    def smooth_solver(self, problems: Problems, risk: Risk, variances: Array) -> Solve:
        if risk.source.is_sparse:  # Their covariance would be dense.
            return super().smooth_solver(problems, risk, variances)
        path = RidgePath(risk)
        return lambda alphas, _start: path.solve(alphas)


class RidgePath:
    def __init__(self, risk: Risk) -> None:
        size = risk.n_cols
        outputs, columns = np.unique(risk.targets.outputs, return_inverse=True)
        moments = mean_products(risk.source, risk.targets, risk.centre, outputs)
        if risk.directions is not None:
            rotation = block_diag(risk.directions, np.eye(len(outputs) + 1))
            moments = rotation @ moments @ rotation.T
        self._means = moments[-1, :-1].copy() if risk.objective.fit_intercept else None
        if self._means is not None:
            moments[:-1, :-1] -= np.outer(self._means, self._means)
        self._columns = columns
        self._covariance, self._products = (moments[:size, :size], moments[size:-1, :size][columns])
        self._threads = risk.source.work.threads() if size > _SERIAL_COLUMNS else 1
        self._solves = 0

    def solve(self, alphas: Array) -> Solution:
        distinct = np.unique(alphas)
        self._solves += len(distinct)
        is_safe = distinct[0] > 1e-12 * self._covariance.trace()
        coef = np.zeros_like(self._products)
        with blas_threads(self._threads):
            if is_safe and self._solves <= _FACTORISATIONS:
                for alpha in distinct:
                    system = self._covariance + np.diag(np.full(len(self._covariance), alpha))
                    factor = cho_factor(system.T, overwrite_a=True, check_finite=False)
                    coef[alphas == alpha] = cho_solve(factor, self._products[alphas == alpha].T).T
            else:
                variances, axes = self._spectrum
                sums = np.maximum(variances, 0) + alphas[:, None]
                # Under this, a direction's variance is rounding.
                is_signal = sums > 1e-14 * variances[-1]
                coef = np.divide(self._products @ axes, sums, out=coef, where=is_signal) @ axes.T
        if self._means is None:
            return Solution(coef, 1, True)
        feature_means, target_means = np.split(self._means, [len(self._covariance)])
        return Solution(np.c_[coef, target_means[self._columns] - coef @ feature_means], 1, True)

    @cached_property
    def _spectrum(self) -> tuple[Array, Array]:
        variances, axes = np.linalg.eigh(self._covariance)
        return variances, axes
