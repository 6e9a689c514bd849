"""The base of the solvers that reach the optimum. Their state doesn't grow with the rows."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from csim.blocks import Array
from csim.solvers.base import Problems, Training
from csim.solvers.gradient import GradientSolver
from csim.solvers.risk import Risk, Solution
from csim.solvers.whitening import Whitening

# Rounding off a loss's corners any more finely than this share of the objective costs too much.
_FINEST_CORNERS = 2e-3
_STARTING_ROWS = (2048, 100_000)
# From each problem's alpha and starting point to the solution.
Solve = Callable[[Array, Array], Solution]


class ExactSolver(GradientSolver):
    """A subclass minimises a smooth loss. This class adds corners and the bound on ‖w‖."""

    @abstractmethod
    def smooth_solver(self, problems: Problems, risk: Risk, variances: Array) -> Solve: ...

    def minimize(self, problems: Problems, risk: Risk, variances: Array, start: Array) -> Solution:
        solve = self.smooth_solver(problems, risk, variances)
        if risk.objective.has_corners:
            risk.smoothing = 0.5 * risk.targets.spread()
            tol = max(3 * (problems.stopping.tol or 0), _FINEST_CORNERS)
            solve = partial(_reduce_smoothing, risk, solve, tol)
        solution = solve(problems.alphas, start)
        if np.isinf(risk.objective.radius):
            return solution
        return _bound_the_norm(risk, solve, problems.alphas, solution)

    def solve_whitened(self, problems: Problems, whitening: Whitening) -> Training:
        source, objective = problems.source, problems.objective
        if source.then(whitening.apply).fits:
            return super().solve_whitened(problems, whitening)
        # Whitening streamed features at each pass would cost far more than making them, so the
        # weights are whitened instead.
        centre = whitening.centre.astype(source.dtype)
        risk = Risk(source, problems.targets, objective, centre, directions=whitening.directions)
        variances, start = self._warm_start(problems, whitening, risk.start())
        return self.descend(problems, risk, variances, start)[1]

    def _warm_start(
        self, problems: Problems, whitening: Whitening, start: Array
    ) -> tuple[Array, Array]:
        """Return the whitened features' variances, and the optimum on the rows that fit."""
        source = problems.source
        room = source.work.max_bytes // (source.n_cols * source.dtype.itemsize)
        count = int(np.clip(room, *_STARTING_ROWS))
        some, targets = source.subsample(count, problems.targets, problems.random)
        some = some.then(whitening.apply)
        small, variances = Risk.centred(some.cached(), targets, problems.objective)
        if not some.fits:
            return variances, start
        small = replace(small, centre=np.zeros_like(small.centre))
        return variances, self.descend(problems, small, variances, start)[0]


def _reduce_smoothing(
    risk: Risk, solve: Solve, tol: float, alphas: Array, start: Array
) -> Solution:
    """Solve with ever less rounding of the loss's corners.

    The smoothed optimum is never above the true one, so the two losses' difference bounds the gap.
    """
    iterations = 0
    while True:
        solution = solve(alphas, start)
        start, iterations = solution.points, iterations + solution.iterations
        found = risk.evaluate(start, np.arange(len(start)))
        total = found.exact + risk.objective.penalties(start[:, : risk.n_cols], alphas)
        close = found.exact - found.smooth <= tol * total
        if close.all() or not solution.converged or risk.smoothing < 1e-5 * risk.targets.spread():
            return replace(solution, iterations=iterations)
        risk.smoothing /= 4


def _bound_the_norm(risk: Risk, solve: Solve, alphas: Array, solution: Solution) -> Solution:
    """Find by bisection the larger alpha that brings ‖w‖ down to the radius."""
    radius, size = risk.objective.radius, risk.n_cols
    outside = np.linalg.norm(solution.points[:, :size], axis=1) > radius
    if not outside.any():
        return solution
    # At this alpha, the penalty on the ball's surface is the whole objective at the start.
    high = 2 * risk.evaluate(risk.start(), np.arange(len(alphas))).exact / radius**2
    low, iterations = np.maximum(alphas, 1e-14 * high), solution.iterations
    for _ in range(24):
        middle = np.where(outside, np.sqrt(low) * np.sqrt(high), alphas)
        solution = solve(middle, solution.points)
        iterations += solution.iterations
        ratios = np.linalg.norm(solution.points[:, :size], axis=1) / radius
        if (np.abs(ratios[outside] - 1) < 1e-4).all():
            break
        low, high = np.where(ratios > 1, middle, low), np.where(ratios > 1, high, middle)
    solution.points[:, :size] /= np.maximum(ratios, 1)[:, None]
    return replace(solution, iterations=iterations)
