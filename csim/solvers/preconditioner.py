"""The Cholesky factor of the sketched Hessian plus the penalty."""

from functools import partial

import numpy as np
from scipy.linalg import block_diag, get_lapack_funcs

from csim import defaults
from csim.blocks import Array
from csim.blocks.blas import blas_threads
from csim.solvers.costs import DOUBLE, SINGLE, Costs
from csim.solvers.fused import PenalisedRisk
from csim.solvers.risk import Risk
from csim.solvers.sketch import Sketch, sum_sketched_products
from csim.solvers.triangles import fill_lower

# In units of the precision. Rounding moves an eigenvalue by about the root of the size, times this.
_JITTER = 2.0
_JITTER_GROWTH = 16


class Preconditioner:
    """One matrix serves several problems and alphas.

    The sketch's products stay in its upper triangle, and the factor takes the lower.
    """

    def __init__(self, risk: Risk, variances: Array, random: np.random.Generator) -> None:
        self._costs, self._random = Costs.of(risk.source), random
        self._variance = float(variances.mean())
        is_wide = risk.n_cols > defaults.MANY_COLUMNS and risk.directions is None
        self._dtype = SINGLE if is_wide else DOUBLE
        self._matrix = self._diagonal = self._scales = np.empty(0)
        self._alpha: float | None = None
        self._damping = self._spent = 0.0
        # Whether rounding, and not the penalty, bounds the factor's least eigenvalue.
        self._is_blurred = False

    def update(self, goal: PenalisedRisk, points: Array, problems: Array, damping: float) -> None:
        """Suit the factor to these points, if passes have by now cost as much as that does."""
        if self._matrix.size == 0 or self.patience(goal, len(points)) <= 0:
            self._dtype = DOUBLE if self._is_blurred and goal.is_quadratic else self._dtype
            self._sketch(goal, points, problems, damping)
        if goal.alpha != self._alpha:
            self._factor(goal)

    def count_passes(self, count: int, n_problems: int) -> None:
        self._spent += count * self._costs.of_pass(n_problems)

    def patience(self, goal: PenalisedRisk, n_problems: int) -> float:
        """Return the passes that are left until a new factor is due."""
        one_pass = self._costs.of_pass(n_problems)
        if not goal.is_quadratic:
            cost = self._costs.of_preconditioner(n_problems, self._dtype)
        elif self._is_blurred:
            cost = self._costs.of_preconditioner(n_problems, DOUBLE)
            cost += defaults.USUAL_PASSES * one_pass
        else:
            return np.inf
        return (cost - self._spent) / one_pass

    def solve(self, residuals: Array) -> Array:
        """Return the inverse times each row."""
        scaled = np.zeros((len(residuals), len(self._scales)))
        size = residuals.shape[1]
        scaled[:, :size] = residuals * self._scales[:size]
        units = np.abs(scaled).max(axis=1, keepdims=True) + 1e-300
        potrs = get_lapack_funcs("potrs", dtype=self._dtype)
        solved = potrs(self._matrix, (scaled / units).T.astype(self._dtype), lower=True)[0].T
        found: Array = (solved * units * self._scales)[:, :size]
        return found

    def _sketch(self, goal: PenalisedRisk, points: Array, problems: Array, damping: float) -> None:
        risk, self._matrix = goal.risk, np.empty(0)
        square = self._variance + goal.alpha * goal.penalty.mean_diagonal
        unit = float(np.sqrt(square)) if self._dtype == SINGLE and square > 0 else 1.0
        # The squared loss's sketch serves every alpha, so the penalty's part is added later.
        self._damping = 0 if goal.is_quadratic else damping + goal.covariance_share
        sketch = Sketch(
            None if goal.is_quadratic else risk.position(points),
            self._damping,
            risk.centre,
            risk.targets.total_weight,
            self._costs.sketch_rows(len(points), self._dtype) / risk.source.n_rows,
            unit,
            self._dtype,
            int(self._random.integers(2**63)),
        )
        term = partial(sum_sketched_products, sketch)
        matrix = risk.source.sum_shares(term, risk.targets.take_problems(problems))
        if risk.directions is not None:
            rotation = block_diag(risk.directions, 1.0)
            with blas_threads(risk.source.work.threads(self._costs.of_factoring(DOUBLE))):
                matrix = rotation @ (matrix + np.triu(matrix, 1).T) @ rotation.T
        if not risk.objective.fit_intercept:
            matrix[:-1, -1] = 0
        self._matrix, self._diagonal = np.asfortranarray(matrix), matrix.diagonal().astype(float)
        self._scales = np.r_[np.full(risk.n_cols, 1 / unit), 1.0]
        self._alpha, self._spent = None, 0.0

    def _factor(self, goal: PenalisedRisk) -> None:
        matrix, penalty = self._matrix, goal.penalty
        scale = 1 + goal.covariance_share * goal.is_quadratic
        share = goal.alpha * self._scales[0] ** 2
        diagonal = scale * self._diagonal
        diagonal[:-1] += share * penalty.ridge
        if penalty.matrix is not None:
            diagonal[:-1] += share * penalty.matrix.diagonal().astype(float)
        # A constant feature has no curvature, nor has the intercept if no row has.
        diagonal[:-1] = np.maximum(diagonal[:-1], 1e-12 * diagonal[:-1].mean() or 1)
        diagonal[-1] = diagonal[-1] or 1
        potrf = get_lapack_funcs("potrf", dtype=self._dtype)
        jitter = _JITTER * float(np.finfo(self._dtype).eps) * len(matrix) ** 0.5
        while jitter < len(matrix):
            fill_lower(matrix, scale, penalty.matrix, share)
            np.fill_diagonal(matrix, diagonal * (1 + jitter))
            with blas_threads(goal.risk.source.work.threads(self._costs.of_factoring(DOUBLE))):
                failed = potrf(matrix, lower=True, clean=False, overwrite_a=True)[1]
            if not failed and np.isfinite(matrix.diagonal()).all():
                is_faint = share * penalty.ridge < jitter * diagonal[:-1].mean()
                self._alpha, self._is_blurred = goal.alpha, is_faint and self._dtype == SINGLE
                return
            jitter *= _JITTER_GROWTH
        raise ValueError("The squares of the features overflow. Rescale them.")
