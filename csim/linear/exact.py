"""The primal solver, which reaches the optimum. Its state doesn't grow with the rows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from csim.blocks import Array
from csim.linear import lasso, lbfgs
from csim.linear.ridge import RidgePath
from csim.linear.risk import Risk, Solution
from csim.linear.whitening import Spectrum

# Rounding off a loss's corners any more finely than this share of the objective costs too much.
_FINEST_CORNERS = 2e-3
Solve = Callable[[Array, Array], Solution]


def solve_exactly(
    risk: Risk,
    spectrum: Callable[[], Spectrum],
    variances: Array,
    alphas: Array,
    max_iter: int,
    tol: float,
    start: Array,
) -> Solution:
    """`variances` are those of the features."""
    objective = risk.objective
    solve: Solve
    if objective.penalty == "l1":
        solve = partial(lasso.minimize, risk, variances, max_iter=max_iter, tol=tol)
    elif objective.loss == "squared" and not risk.source.is_sparse:
        path = RidgePath(risk)
        solve = lambda alphas, _start: path.solve(alphas)  # noqa: E731
    else:
        solve = partial(lbfgs.minimize, risk, spectrum(), max_iter=max_iter, tol=tol)
    if objective.has_corners:
        risk.smoothing = 0.5 * risk.targets.spread()
        solve = partial(_sharpen, risk, solve, max(3 * tol, _FINEST_CORNERS))
    solution = solve(alphas, start)
    return (
        solution if np.isinf(objective.radius) else _pull_into_ball(risk, solve, alphas, solution)
    )


def _sharpen(risk: Risk, solve: Solve, tol: float, alphas: Array, start: Array) -> Solution:
    """Narrows the rounding of the corners. The smoothed optimum is never above the true one, so
    the difference between the two losses bounds the gap."""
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


def _pull_into_ball(risk: Risk, solve: Solve, alphas: Array, solution: Solution) -> Solution:
    """A bound on ‖w‖ acts as a larger alpha, which bisection finds."""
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
