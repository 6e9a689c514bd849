"""Newton's method, with steps by conjugate gradients under a sketched preconditioner.

It never forms the Hessian, and needs few passes. The squared loss takes a single step.
"""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from csim.blocks import Array
from csim.solvers.base import Problems, Stopping, Training
from csim.solvers.conjugate_gradients import Descent, descend_quadratics, row_dots
from csim.solvers.exact import ExactSolver, Solve
from csim.solvers.fused import PenalisedRisk
from csim.solvers.preconditioner import Preconditioner
from csim.solvers.quadratic import Quadratic
from csim.solvers.risk import Risk, Solution

# Unless the loss is quadratic, a step is found only to this share of its gain.
_FORCING = 0.1
_SHORTEST_STEP = 1e-7
# After a step that was far too long, each row's curvature is raised by at least this.
_LEAST_DAMPING = 1e-3


@dataclass(frozen=True)
class NewtonSolver(ExactSolver):
    # With any but the default, the loss must be smooth and ‖w‖ unbounded.
    penalty: Quadratic = field(default_factory=Quadratic)

    def descend(
        self, problems: Problems, risk: Risk, variances: Array, start: Array
    ) -> tuple[Array, Training]:
        risk = replace(risk, source=risk.source.partly_cached())
        return super().descend(problems, risk, variances, start)

    def smooth_solver(self, problems: Problems, risk: Risk, variances: Array) -> Solve:
        preconditioner = Preconditioner(risk, variances, problems.random)
        return partial(self._minimize, risk, preconditioner, problems.stopping)

    def _minimize(
        self,
        risk: Risk,
        preconditioner: Preconditioner,
        stopping: Stopping,
        alphas: Array,
        start: Array,
    ) -> Solution:
        """Solve one alpha's problems at a time, since they share a factor."""
        points, passes, converged = start.copy(), 0, True
        before = np.empty(0, np.int64)
        for alpha in np.unique(alphas)[::-1]:
            own, outputs = np.flatnonzero(alphas == alpha), risk.targets.outputs
            if np.array_equal(outputs[own], outputs[before]):
                points[own] = points[before]
            goal = PenalisedRisk(risk, self.penalty, float(alpha))
            found = _Iteration(goal, preconditioner, stopping, points[own], own).run()
            points[own], before = found.points, own
            passes, converged = max(passes, found.iterations), converged and found.converged
        return Solution(points, passes, converged)


class _Iteration:
    """The state of some problems. One stops when a step promises under `tol` of its objective."""

    def __init__(
        self,
        goal: PenalisedRisk,
        preconditioner: Preconditioner,
        stopping: Stopping,
        points: Array,
        problems: Array,
    ) -> None:
        self.goal, self.preconditioner = goal, preconditioner
        self.points, self.problems = points, problems
        self.values, self.gradients = goal.evaluate(points, problems)
        self.max_passes, self.tol = stopping.max_iter, max(stopping.tol or 0, 1e-14)
        # An optimum of zero is never met to a relative tolerance.
        self.floors = 1e-3 * np.sqrt(self.tol) * self.values
        self.passes, self.damping = 0, 0.0

    def run(self) -> Solution:
        active = np.arange(len(self.points))
        while len(active) and self.passes < self.max_passes:
            before, descent = self.values[active], self._find_steps(active)
            lengths = self._take_steps(active, descent.steps)
            enough = self.tol * (self.values[active] + self.floors[active])
            # The quadratic's gain is known, so only rounding can have left more.
            left = abs(descent.gains - (before - self.values[active]) * self.goal.is_quadratic)
            is_done = (descent.is_settled & (left <= enough)) | (lengths == 0)
            print(self.passes, len(active), descent.iterations, lengths.min(), self.damping, self.values.mean(), descent.gains.max()) if DEBUG else 0
            if self.damping > 0:  # A damped step promises too little.
                self.damping *= not is_done.all()
            else:
                active = active[~is_done]
            self._adapt_damping(lengths[~is_done])
        return Solution(self.points, self.passes, len(active) == 0)

    def _find_steps(self, active: Array) -> Descent:
        goal, preconditioner = self.goal, self.preconditioner
        points, problems = self.points[active], self.problems[active]
        preconditioner.update(goal, points, problems, self.damping)

        def multiply(directions: Array, rows: Array) -> Array:
            return goal.multiply(points[rows], directions, problems[rows], self.damping)

        def enough(gains: Array) -> Array:
            final = np.maximum(self.values[active] - gains, 0) + self.floors[active]
            return self.tol * final if goal.is_quadratic else _FORCING * gains

        most = max(1, self.max_passes - self.passes - 1)
        if goal.is_quadratic:
            most = int(min(most, preconditioner.patience(goal, len(active)) + 1))
        gradients = self.gradients[active]
        descent = descend_quadratics(multiply, preconditioner.solve, gradients, enough, most)
        self._count(descent.iterations, len(active))
        return descent

    def _take_steps(self, active: Array, steps: Array) -> Array:
        """Shorten each step until it gains. Return their lengths: 0 if rounding hides all gain."""
        slopes = row_dots(self.gradients[active], steps)
        lengths, trying = np.ones(len(active)), np.arange(len(active))
        rounding = float(np.finfo(self.goal.risk.source.dtype).eps)
        while len(trying):
            own = active[trying]
            points = self.points[own] + lengths[trying, None] * steps[trying]
            values, gradients = self.goal.evaluate(points, self.problems[own])
            self._count(1, len(own))
            linear = -lengths[trying] * slopes[trying]
            excess = values - self.values[own] + linear
            gains = excess < (1 - 1e-4) * linear
            self.points[own[gains]] = points[gains]
            self.values[own[gains]], self.gradients[own[gains]] = values[gains], gradients[gains]
            is_lost = (linear <= rounding * values) | (lengths[trying] < _SHORTEST_STEP)
            # To the least point of the parabola through what is known.
            shares = np.clip(linear / np.maximum(2 * excess, 1e-300), 0.1, 0.5)
            lengths[trying] *= np.where(gains, 1, np.where(is_lost, 0, shares))
            trying = trying[~gains & ~is_lost]
        return lengths

    def _adapt_damping(self, lengths: Array) -> None:
        """Where few rows are curved, the Hessian holds only nearby, and steps must be reined in."""
        if len(lengths) == 0 or self.goal.is_quadratic:
            return
        if (typical := float(np.median(lengths))) < 0.2:
            self.damping = max(4 * self.damping, _LEAST_DAMPING)
        elif typical == 1:
            self.damping = self.damping / 4 if self.damping > 1e-3 * _LEAST_DAMPING else 0.0

    def _count(self, passes: int, n_problems: int) -> None:
        self.passes += passes
        self.preconditioner.count_passes(passes, n_problems)
import os
DEBUG = os.environ.get("DEBUG")
