"""The L1 penalty, by Newton steps on a working set of columns.

Coordinate descent converges slowly on landmark features, which are nearly collinear. So each step's
quadratic model is solved exactly, by a search over the weights' signs.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from csim.blocks import Array
from csim.solvers.base import Problems, Stopping
from csim.solvers.exact import ExactSolver, Solve
from csim.solvers.risk import Risk, Solution

_FEWEST_NEW_COLUMNS = 16
_LEAST_DAMPING = 1e-9


class LassoSolver(ExactSolver):
    def smooth_solver(self, problems: Problems, risk: Risk, variances: Array) -> Solve:
        return partial(_minimize, risk, variances, problems.stopping)


def _minimize(
    risk: Risk, variances: Array, stopping: Stopping, alphas: Array, start: Array
) -> Solution:
    """Minimise the smoothed risk plus alpha · ‖w‖₁."""
    points, longest, converged = start.copy(), 0, True
    # Each problem starts from the solution at its next larger alpha, if there is one.
    latest: dict[int, Array] = {}
    for problem in np.argsort(-alphas, kind="stable").tolist():
        output = int(risk.targets.outputs[problem])
        own = start[problem]
        begin = own if own[: risk.n_cols].any() else latest.get(output, own)
        found = _minimize_one(risk, variances, problem, alphas[problem], begin, stopping)
        points[problem] = latest[output] = found.points
        longest, converged = max(longest, found.iterations), converged and found.converged
    return Solution(points, longest, converged)


def _minimize_one(
    risk: Risk, variances: Array, problem: int, alpha: float, point: Array, stopping: Stopping
) -> Solution:
    n_cols, max_iter, tol = risk.n_cols, stopping.max_iter, stopping.tol or 0.0
    free = np.arange(n_cols, len(point))
    penalties = np.r_[np.full(n_cols, alpha), np.zeros(len(free))]
    scales = np.r_[variances, np.ones(len(free))]

    def evaluate(point: Array) -> tuple[float, Array]:
        found = risk.evaluate(point[None], np.array([problem]))
        return float(found.smooth[0] + penalties @ np.abs(point)), found.gradient[0]

    value, gradient = evaluate(point)
    damping, was_small = 1e-3, False
    for iteration in range(1, max_iter + 1):
        columns, complete = _working_set(point[:n_cols], gradient[:n_cols], alpha, variances)
        chosen = np.r_[columns, free]
        hessian = risk.hessian(point, problem, columns)
        while True:
            damped = hessian + np.diag(damping * scales[chosen])
            trial = point.copy()
            trial[chosen] = _solve_model(
                damped, damped @ point[chosen] - gradient[chosen], penalties[chosen], point[chosen]
            )
            descent = gradient @ (point - trial) + penalties @ (np.abs(point) - np.abs(trial))
            if descent <= 1e-12 * value:
                return Solution(point, iteration, True)
            accepted = _search_line(evaluate, point, trial, value, descent)
            if accepted is not None:
                break
            damping *= 100
        point, value, gradient, whole = accepted
        damping = max(damping / 10, _LEAST_DAMPING) if whole else damping * 3
        is_small = descent <= tol * value
        if is_small and (was_small or (complete and damping <= 1e-6)):
            return Solution(point, iteration, True)
        was_small = is_small
    return Solution(point, max_iter, False)


def _search_line(
    evaluate: Callable[[Array], tuple[float, Array]],
    point: Array,
    trial: Array,
    value: float,
    descent: float,
) -> tuple[Array, float, Array, bool] | None:
    for share in (1, 0.3, 0.1):
        between = trial if share == 1 else point + share * (trial - point)
        found, gradient = evaluate(between)
        if found <= value - 0.01 * share * descent:
            return between, found, gradient, share == 1
    return None


def _working_set(
    weights: Array, gradient: Array, alpha: float, variances: Array
) -> tuple[Array, bool]:
    """Return the nonzero columns and those that violate optimality most, and if that is all."""
    nonzero = np.flatnonzero(weights)
    violating = np.flatnonzero((weights == 0) & (np.abs(gradient) > alpha) & (variances > 0))
    violation = (np.abs(gradient[violating]) - alpha) / np.sqrt(variances[violating])
    room = max(_FEWEST_NEW_COLUMNS, len(nonzero))
    return np.r_[nonzero, violating[np.argsort(-violation)[:room]]], len(violating) <= room


def _solve_model(hessian: Array, linear: Array, penalties: Array, start: Array) -> Array:
    """Minimise x · hessian · x / 2 − linear · x + penalties · |x|. Each round lowers it."""
    x, signs = start.copy(), np.sign(start)
    for _ in range(20 * len(x)):
        active = np.flatnonzero((signs != 0) | (penalties == 0))
        target = np.linalg.solve(
            hessian[np.ix_(active, active)], (linear - penalties * signs)[active]
        )
        crossing = np.flatnonzero((target * signs[active] < 0) & (penalties[active] > 0))
        if len(crossing):
            before = x[active[crossing]]
            shares = before / (before - target[crossing])
            if shares.min() <= 0 and not before[shares.argmin()]:
                break  # Only rounding makes a new column leave at once.
            x[active] += shares.min() * (target - x[active])
            leaving = active[crossing[shares.argmin()]]
            x[leaving] = signs[leaving] = 0
            continue
        x[active] = target
        residual = linear - hessian @ x
        excess = (np.abs(residual) - penalties * (1 + 1e-9)) * ((signs == 0) & (penalties > 0))
        if excess.max() <= 0:
            break
        signs[excess.argmax()] = np.sign(residual[excess.argmax()])
    return x
