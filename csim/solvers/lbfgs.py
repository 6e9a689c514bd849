"""L-BFGS for several problems at once, so that they share each pass over the data."""

from collections import deque
from dataclasses import astuple, dataclass, replace
from functools import partial

import numpy as np

from csim.blocks import Array
from csim.solvers.base import Problems, Stopping
from csim.solvers.conjugate_gradients import row_dots
from csim.solvers.exact import ExactSolver, Solve
from csim.solvers.gradient import spectrum_of
from csim.solvers.risk import Risk, Solution
from csim.solvers.whitening import Spectrum

_MEMORY = 12
# A gain is judged over this many steps, since single ones can be short.
_WINDOW = 5
_SHORTEST_STEP = 1e-7
# The history takes about 200 bytes for each weight of each problem.
_CELLS_AT_ONCE = 2**18


@dataclass
class _State:
    """The problems that are still running, in the coordinates of the principal axes."""

    numbers: Array
    points: Array
    values: Array
    gradients: Array
    # The loss's typical second derivative by the score, and the share of the next step to try.
    curvatures: Array
    lengths: Array
    # The latest objectives, and each step with its change in gradient and 1 over their product.
    recent: Array
    history: deque[tuple[Array, Array, Array]]

    def keep(self, kept: Array) -> None:
        for name in vars(self).keys() - {"history"}:
            setattr(self, name, getattr(self, name)[kept])
        self.history = deque(((s[kept], y[kept], r[kept]) for s, y, r in self.history), _MEMORY)


class LbfgsSolver(ExactSolver):
    def smooth_solver(self, problems: Problems, risk: Risk, variances: Array) -> Solve:
        risk.source = risk.source.partly_cached()
        return partial(minimize, risk, spectrum_of(problems, risk, variances), problems.stopping)


def minimize(
    risk: Risk, spectrum: Spectrum, stopping: Stopping, alphas: Array, start: Array
) -> Solution:
    """Minimise the smoothed risk plus alpha / 2 · ‖w‖².

    The first guess at the Hessian is the features' covariance, which whitens the problem without
    changing it. A problem stops when both its latest gains and the predicted one are under `tol`
    times its objective, or when rounding hides all further gain.
    """
    groups = np.array_split(range(len(start)), min(len(start), 1 + start.size // _CELLS_AT_ONCE))
    parts = [(replace(risk, targets=risk.targets.take_problems(g)), g) for g in groups]
    found = (_minimize(own, spectrum, stopping, alphas[g], start[g]) for own, g in parts)
    points, iterations, converged = zip(*map(astuple, found), strict=True)
    return Solution(np.vstack(points), max(iterations), all(converged))


def _minimize(
    risk: Risk, spectrum: Spectrum, stopping: Stopping, alphas: Array, start: Array
) -> Solution:
    max_iter, tol = stopping.max_iter, stopping.tol or 0.0
    n_free = start.shape[1] - risk.n_cols
    variances = np.r_[spectrum.variances, np.ones(n_free)]
    penalties = alphas[:, None] * np.r_[np.ones(risk.n_cols), np.zeros(n_free)]

    def evaluate(points: Array, numbers: Array) -> tuple[Array, Array]:
        found = risk.evaluate(spectrum.from_axes(points), numbers)
        shrinkage = penalties[numbers] * points
        gradients = spectrum.to_axes(found.gradient) + shrinkage
        return found.smooth + row_dots(shrinkage, points) / 2, gradients

    result, count = spectrum.to_axes(start), len(start)
    values, gradients = evaluate(result, np.arange(count))
    # An optimum of zero is never met to a relative tolerance.
    floors = 1e-3 * np.sqrt(tol) * values
    recent = np.full((count, _WINDOW), np.inf)
    curvatures, lengths = np.ones((2, count))
    numbers, history = np.arange(count), deque[tuple[Array, Array, Array]](maxlen=_MEMORY)
    state = _State(numbers, result.copy(), values, gradients, curvatures, lengths, recent, history)
    for iteration in range(1, max_iter + 1):
        diagonal = state.curvatures[:, None] * variances + penalties[state.numbers]
        direction = _direction(state, diagonal)
        descent = -row_dots(direction, state.gradients)
        enough = tol * (state.values + floors[state.numbers])
        settled = (descent <= enough) & (state.recent[:, 0] - state.values <= enough)
        done = settled | (descent <= 1e-14 * state.values) | (state.lengths < _SHORTEST_STEP)
        if done.all():
            return Solution(spectrum.from_axes(result), iteration, True)
        if done.any():
            state.keep(~done)
            direction, descent = direction[~done], descent[~done]

        step = state.lengths[:, None] * direction
        values, gradients = evaluate(state.points + step, state.numbers)
        _learn_curvature(
            state, step, gradients - state.gradients, variances, penalties[state.numbers]
        )
        taken = values < state.values - 1e-4 * state.lengths * descent
        state.recent[taken] = np.c_[state.recent[:, 1:], state.values][taken]
        state.points[taken] += step[taken]
        state.values[taken], state.gradients[taken] = values[taken], gradients[taken]
        state.lengths = np.where(taken, 1, state.lengths / 3)
        result[state.numbers] = state.points
    return Solution(spectrum.from_axes(result), max_iter, False)


def _learn_curvature(
    state: _State, step: Array, change: Array, variances: Array, penalties: Array
) -> None:
    """Add a step to the history. A rejected one tells as much about the Hessian."""
    product = row_dots(step, change)
    of_loss = (product - row_dots(step, penalties * step)) / np.maximum(
        row_dots(step, variances * step), 1e-300
    )
    # Where the loss is straight, the steps must grow.
    state.curvatures = np.maximum(of_loss, np.maximum(state.curvatures / 4, 1e-12))
    is_curved = (of_loss > 0) & (product > 1e-290)
    inverse = np.divide(1, product, out=np.zeros_like(product), where=is_curved)
    state.history.append((step, change, inverse))


def _direction(state: _State, diagonal: Array) -> Array:
    direction, shares = -state.gradients, []
    for step, change, inverse in reversed(state.history):
        shares.append(inverse * row_dots(step, direction))
        direction -= shares[-1][:, None] * change
    direction /= diagonal
    for (step, change, inverse), share in zip(state.history, reversed(shares), strict=True):
        direction += (share - inverse * row_dots(change, direction))[:, None] * step
    return direction
