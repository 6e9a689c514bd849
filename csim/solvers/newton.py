"""Newton's method, with steps by conjugate gradients under a sketched preconditioner.

It never forms the Hessian, and needs few passes. The squared loss takes a single step.
"""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from csim.blocks import Array
from csim.solvers.base import Problems, Stopping
from csim.solvers.conjugate_gradients import Descent, descend_quadratics, row_dots
from csim.solvers.exact import ExactSolver, Solve
from csim.solvers.fused import PenalisedRisk
from csim.solvers.quadratic import Quadratic
from csim.solvers.risk import Risk, Solution
from csim.solvers.shared_preconditioners import Preconditioners

# Unless the loss is quadratic, a step is found only to this share of its gain.
_FORCING = 0.1
_SHORTEST_STEP = 1e-7
# The least ridge, in squares of a typical feature's rounding.
_ROUNDING_RIDGE = 32
# Damping grows from alpha, or from this share of the features' variance if that is more.
_FAINTEST_ALPHA = 1e-9


@dataclass(frozen=True)
class NewtonSolver(ExactSolver):
    # With any but the default, ‖w‖ must be unbounded.
    penalty: Quadratic = field(default_factory=Quadratic)

    def smooth_solver(self, problems: Problems, risk: Risk, variances: Array) -> Solve:
        risk.source = risk.source.partly_cached()
        preconditioners = Preconditioners(risk, self.penalty, variances, problems.random)
        return partial(self._minimize, risk, preconditioners, problems.stopping)

    def _goal(self, risk: Risk, alpha: float, variance: float) -> PenalisedRisk:
        """Return the objective, with enough of a ridge that the features' rounding isn't fitted."""
        offset = np.square(risk.centre, dtype=float).mean() if risk.directions is None else 0
        rounding = _ROUNDING_RIDGE * float(np.finfo(risk.source.dtype).eps) ** 2
        least, penalty = max(rounding * (variance + offset), 1e-14 * variance), self.penalty
        if alpha * penalty.ridge < least:
            alpha = alpha or 1e-6 * least / penalty.mean_diagonal
            penalty = replace(penalty, ridge=least / alpha)
        return PenalisedRisk(risk, penalty, alpha)

    def _minimize(
        self,
        risk: Risk,
        preconditioners: Preconditioners,
        stopping: Stopping,
        alphas: Array,
        start: Array,
    ) -> Solution:
        """Solve one alpha's problems at a time, since the factors depend on it."""
        points, passes, converged = start.copy(), 0, True
        before = np.empty(0, np.int64)
        for alpha in np.unique(alphas)[::-1]:
            own, outputs = np.flatnonzero(alphas == alpha), risk.targets.outputs
            if np.array_equal(outputs[own], outputs[before]):
                points[own] = points[before]
            goal = self._goal(risk, float(alpha), preconditioners.variance)
            found = _Iteration(goal, preconditioners, stopping, points[own], own).run()
            points[own], before = found.points, own
            passes, converged = max(passes, found.iterations), converged and found.converged
        return Solution(points, passes, converged)


class _Iteration:
    """The state of some problems. One stops when a step promises under `tol` of its objective.

    Where few rows are curved, the Hessian holds only nearby. So after a step that was too long, the
    next ones are damped as by a larger alpha (Levenberg and Marquardt).
    """

    def __init__(
        self,
        goal: PenalisedRisk,
        preconditioners: Preconditioners,
        stopping: Stopping,
        points: Array,
        problems: Array,
    ) -> None:
        self.goal, self.preconditioners = goal, preconditioners
        # The alpha at which the penalty weighs as much as a curvature of 1.
        variance, penalty = preconditioners.variance, goal.penalty
        self.unit = variance / (variance * penalty.has_covariance + penalty.mean_diagonal) or 1.0
        self.points, self.problems = preconditioners.guess(goal, points, problems), problems
        self.values, self.gradients = goal.evaluate(self.points, problems)
        self.max_passes, self.tol = stopping.max_iter, max(stopping.tol or 0, 1e-14)
        # An optimum of zero is never met to a relative tolerance.
        self.floors = 1e-3 * np.sqrt(self.tol) * self.values
        self.least_damping = max(goal.alpha, _FAINTEST_ALPHA * self.unit)
        self.rounding = float(np.finfo(goal.risk.source.dtype).eps)
        self.passes, self.damping = 0, np.zeros(len(points))

    def run(self) -> Solution:
        active = np.arange(len(self.points))
        while len(active) and self.passes < self.max_passes:
            before, descent = self.values[active], self._find_steps(active)
            is_coarse = self.preconditioners.sharpen(self.problems[active])
            descent.is_settled[is_coarse] = False
            if self._needs_no_check(active, descent):
                self.points[active] += descent.steps
                return Solution(self.points, self.passes, True)
            lengths = self._take_steps(active, descent.steps)
            gains = before - self.values[active]
            # A damped step promises too little, by at most this factor.
            left = descent.gains * (1 + self.damping[active] / self.least_damping)
            if self.goal.is_quadratic:  # Only rounding can have left more than was foreseen.
                left = abs(descent.gains - gains)
            is_done = (descent.is_settled & (left <= self._enough(active, 0))) | (lengths == 0)
            self._adapt_damping(active, lengths, gains > 0.75 * descent.gains)
            active = active[~is_done]
        return Solution(self.points, self.passes, len(active) == 0)

    def _enough(self, active: Array, gains: Array | float) -> Array:
        """Return how much may be left to gain, after these further gains."""
        left: Array = self.tol * (np.maximum(self.values[active] - gains, 0) + self.floors[active])
        return left

    def _needs_no_check(self, active: Array, descent: Descent) -> bool:
        """Whether the steps end a quadratic, and are too short for their rounding to matter."""
        risk = self.goal.risk
        if not (self.goal.is_quadratic and descent.is_settled.all() and risk.directions is None):
            return False
        errors = self.preconditioners.variance * self.rounding**2 * risk.n_cols
        lengths = np.square(descent.steps).sum(axis=1) + np.square(self.points[active]).sum(axis=1)
        return bool((errors * lengths <= self._enough(active, descent.gains)).all())

    def _find_steps(self, active: Array) -> Descent:
        goal, preconditioners = self.goal, self.preconditioners
        points, problems = self.points[active], self.problems[active]
        curved = goal.curved_rows(points, problems)
        damping = self.damping[active]
        preconditioners.update(goal, points, problems, curved, goal.alpha + damping)

        def multiply(directions: Array, rows: Array) -> Array:
            own = goal if curved is None else goal.on_rows(curved[rows])
            self._count(own, problems[rows])
            alphas, size = goal.alpha + damping[rows], goal.risk.n_cols
            products = own.multiply(points[rows], directions, problems[rows], alphas)
            products[:, size:] += damping[rows, None] / self.unit * directions[:, size:]
            return products

        def precondition(residuals: Array, rows: Array) -> Array:
            return preconditioners.solve(residuals, problems[rows])

        def enough(gains: Array) -> Array:
            return self._enough(active, gains) if goal.is_quadratic else _FORCING * gains

        most = min(self.max_passes - self.passes - 1, preconditioners.patience(goal, problems))
        gradients = self.gradients[active]
        return descend_quadratics(multiply, precondition, gradients, enough, int(max(1, most)))

    def _take_steps(self, active: Array, steps: Array) -> Array:
        """Shorten each step until it gains. Return their lengths: 0 if rounding hides all gain."""
        slopes = row_dots(self.gradients[active], steps)
        lengths, trying = np.ones(len(active)), np.arange(len(active))
        while len(trying):
            own = active[trying]
            points = self.points[own] + lengths[trying, None] * steps[trying]
            values, gradients = self.goal.evaluate(points, self.problems[own])
            self._count(self.goal, self.problems[own])
            linear = -lengths[trying] * slopes[trying]
            excess = values - self.values[own] + linear
            gains = excess < (1 - 1e-4) * linear
            self.points[own[gains]] = points[gains]
            self.values[own[gains]], self.gradients[own[gains]] = values[gains], gradients[gains]
            is_lost = (linear <= self.rounding * values) | (lengths[trying] < _SHORTEST_STEP)
            # To the least point of the parabola through what is known.
            shares = np.clip(linear / np.maximum(2 * excess, 1e-300), 0.1, 0.5)
            lengths[trying] *= np.where(gains, 1, np.where(is_lost, 0, shares))
            trying = trying[~gains & ~is_lost]
        return lengths

    def _adapt_damping(self, active: Array, lengths: Array, is_foreseen: Array) -> None:
        if self.goal.is_quadratic:
            return
        factors = np.where(
            lengths < 1, np.clip(1 / (lengths + 1e-9), 4, 16), 1 - 0.75 * is_foreseen
        )
        if self.preconditioners.is_shared:
            factors[:] = np.exp(np.log(factors).mean())
        damping = np.maximum(self.damping[active], self.least_damping / 4 * (factors > 1)) * factors
        self.damping[active] = damping * (damping > 0.1 * self.least_damping)

    def _count(self, goal: PenalisedRisk, problems: Array) -> None:
        self.passes += 1
        self.preconditioners.count_pass(goal, problems)
