"""The Cholesky factor of the sketched Hessian plus the penalty."""

from functools import partial

import numpy as np
from scipy.linalg import block_diag, get_lapack_funcs

from csim import defaults
from csim.blocks import Array
from csim.solvers.conjugate_gradients import row_dots
from csim.solvers.costs import DOUBLE, SINGLE
from csim.solvers.deflation import Deflation
from csim.solvers.fused import PenalisedRisk
from csim.solvers.risk import Risk
from csim.solvers.sketch import Sketch, sum_sketched_products
from csim.solvers.triangles import fill_lower
from csim.solvers.whitening import threads_for

# Rounding moves an eigenvalue by about the diagonal, times the precision, times the size's root.
# So many times that is added to the diagonal, and more while the factorisation fails.
_JITTER = 2.0
_JITTER_GROWTH = 8
# A jitter this many times the penalty can hide what is left to gain. It does, if it makes up this
# share of the curvature along the latest direction.
_HIDING_JITTER = 10
_HIDING_SHARE = 0.25


class Preconditioner:
    """One matrix serves several problems and alphas.

    The sketch's products stay in its upper triangle, and the factor takes the lower.
    """

    def __init__(self, risk: Risk, variances: Array, random: np.random.Generator) -> None:
        self._random, self._variance = random, variances.mean()
        is_wide = risk.n_cols > defaults.MANY_COLUMNS and risk.directions is None
        self._dtype = SINGLE if is_wide else DOUBLE
        self._deflation = Deflation.none(risk.n_cols)
        self._matrix = self._diagonal = self._target_products = np.empty(0)
        # The alpha and ridge that the factor is for.
        self._factored: tuple[float, float] | None = None
        # The cost of the passes since the last sketch, or for the squared loss the last factor.
        self._spent = 0.0
        # What was added to the diagonal, if float64 would do better, and its latest share.
        self._jitter: Array | None = None
        self._jitter_share = 0.0

    def update(self, goal: PenalisedRisk, points: Array, problems: Array) -> None:
        """Suit the factor to these points, if passes have by now cost as much as that does."""
        if self._matrix.size == 0 or self.patience(goal, len(points)) <= 0:
            self._dtype = DOUBLE if self._jitter is not None and goal.is_quadratic else self._dtype
            self._sketch(goal, points, problems)
        if (goal.alpha, goal.penalty.ridge) != self._factored:
            self._factor(goal)

    def sharpen(self) -> bool:
        """Turn to float64 if float32 may have hidden a part of the gain. Return whether so."""
        if self._jitter is None or self._jitter_share < _HIDING_SHARE:
            return False
        self._dtype, self._matrix, self._jitter = DOUBLE, np.empty(0), None
        return True

    def charge(self, nanoseconds: float) -> None:
        self._spent += nanoseconds

    def patience(self, goal: PenalisedRisk, n_problems: int) -> float:
        """Return the passes that are left until a new factor is due."""
        costs = goal.costs
        one_pass = costs.of_pass(n_problems)
        if not goal.is_quadratic:
            cost = costs.of_preconditioner(n_problems, self._dtype)
            if goal.risk.directions is not None:
                cost += costs.of_whitening_products()
        elif self._jitter is not None:
            cost = costs.of_preconditioner(n_problems, DOUBLE) + defaults.USUAL_PASSES * one_pass
        else:
            return np.inf
        return (cost - self._spent) / one_pass

    def guess(self, goal: PenalisedRisk, points: Array, problems: Array) -> Array:
        """Return where to start: for a first least-squares problem, at the sketch's own optimum."""
        if not goal.is_quadratic or self._matrix.size or points[:, : goal.risk.n_cols].any():
            return points
        self.update(goal, points, problems)
        guessed = self._solve_deflated(self._target_products)[:, : points.shape[1]]
        return guessed if np.isfinite(guessed).all() else points

    def solve(self, residuals: Array) -> Array:
        """Return the inverse times each row."""
        padded = np.zeros((len(residuals), len(self._matrix)))
        padded[:, : residuals.shape[1]] = residuals
        self._deflation.apply(padded)
        return self._solve_deflated(padded)[:, : residuals.shape[1]]

    def _solve_deflated(self, rows: Array) -> Array:
        units = np.abs(rows).max(axis=1, keepdims=True) + 1e-300
        potrs = get_lapack_funcs("potrs", dtype=self._dtype)
        solved = potrs(self._matrix, (rows / units).T.astype(self._dtype), lower=True)[0]
        found = np.ascontiguousarray(solved.T * units)
        if self._jitter is not None:
            shares = np.square(found) @ self._jitter / (abs(row_dots(found, rows)) + 1e-300)
            self._jitter_share = float(shares.max())
        self._deflation.apply(found)
        return found

    def _sketch(self, goal: PenalisedRisk, points: Array, problems: Array) -> None:
        risk, costs, self._matrix = goal.risk, goal.costs, np.empty(0)
        self._deflation = Deflation.none(risk.n_cols)
        if self._dtype == SINGLE:
            unit = float(np.sqrt(self._variance + goal.alpha * goal.penalty.mean_diagonal))
            self._deflation = Deflation.fitted(risk, unit or 1.0)
        sketch = Sketch(
            None if goal.is_quadratic else risk.position(points),
            # The squared loss's sketch serves every alpha, so the penalty's part is added later.
            0 if goal.is_quadratic else goal.covariance_share,
            risk.centre,
            risk.targets.total_weight / goal.weight_share,
            costs.sketch_rows(len(points), self._dtype) / risk.source.n_rows,
            self._deflation,
            self._dtype,
            int(self._random.integers(2**63)),
        )
        term = partial(sum_sketched_products, sketch)
        sums = risk.source.sum_shares(term, risk.targets.take_problems(problems))
        matrix, products = np.hsplit(sums, [len(sums)])
        if risk.directions is not None:
            rotation = block_diag(risk.directions, 1.0)
            with threads_for(risk.source):
                matrix = rotation @ (matrix + np.triu(matrix, 1).T) @ rotation.T
            products = rotation @ products
        if not risk.objective.fit_intercept:
            matrix[:-1, -1] = 0
        self._matrix, self._diagonal = np.asfortranarray(matrix), matrix.diagonal().astype(float)
        self._target_products = products.T.astype(float)
        self._factored, self._spent = None, 0.0

    def _factor(self, goal: PenalisedRisk) -> None:
        matrix, potrf = self._matrix, get_lapack_funcs("potrf", dtype=self._dtype)
        jitter = _JITTER * float(np.finfo(self._dtype).eps) * len(matrix) ** 0.5
        while jitter < len(matrix):
            with threads_for(goal.risk.source):
                diagonal = self._write_system(goal)
                np.fill_diagonal(matrix, diagonal * (1 + jitter))
                failed = potrf(matrix, lower=True, clean=False, overwrite_a=True)[1]
            if not failed and np.isfinite(matrix.diagonal()).all():
                ridge = goal.alpha * goal.penalty.ridge / self._deflation.unit**2
                may_hide = jitter * diagonal[:-1].mean() > _HIDING_JITTER * ridge
                self._jitter = jitter * diagonal if may_hide and self._dtype == SINGLE else None
                self._spent *= not goal.is_quadratic
                self._factored = goal.alpha, goal.penalty.ridge
                return
            jitter *= _JITTER_GROWTH
        raise ValueError("The squares of the features overflow. Rescale them.")

    def _write_system(self, goal: PenalisedRisk) -> Array:
        """Write the Hessian into the lower triangle. Return its diagonal, made positive."""
        matrix, penalty = self._matrix, goal.penalty
        scale = 1 + goal.covariance_share * goal.is_quadratic
        share = goal.alpha / self._deflation.unit**2
        fill_lower(matrix, scale, penalty.matrix, share)
        own = 0 if penalty.matrix is None else penalty.matrix.diagonal().astype(float)
        diagonal = scale * self._diagonal
        diagonal[:-1] += share * (penalty.ridge + own)
        np.fill_diagonal(matrix, diagonal)
        self._deflation.correct(matrix, penalty, goal.alpha)
        # A constant feature has no curvature, nor has the intercept if no row has.
        least = 1e-12 * diagonal[:-1].mean() or 1
        return np.append(np.maximum(matrix.diagonal()[:-1].astype(float), least), diagonal[-1] or 1)
