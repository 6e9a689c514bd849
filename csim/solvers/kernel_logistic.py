"""The logistic loss on a kernel, with every sample a landmark.

It minimises Σ wᵢ log(1 + exp(−yᵢ (Ka + b)ᵢ)) / Σ wᵢ + α aᵀKa / 2. Each step of Newton's method is a
weighted kernel ridge regression, on the samples that are not yet all but certain.
"""

import numpy as np
from scipy.special import expit

from csim.blocks import Array, Work
from csim.solvers.cholesky import SERIAL
from csim.solvers.kernel_ridge import KernelRidge

# A sample whose own class is this close to certain gets no weight.
_CERTAIN = 1e-3
# Bounds the step of a sample that is confidently wrong.
_LEAST_CURVATURE = 0.02
# The share of the objective that a last step may gain.
_TOLERANCE = 4e-3
_MOST_STEPS = 40
_LENGTHS = np.array([0, 0.03, 0.1, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3])


class KernelLogistic:
    """The solutions at any alpha, each starting from the last. `y` is one column of ±1."""

    is_definite = True

    def __init__(
        self,
        values: Array,
        y: Array,
        weights: Array | None,
        fit_intercept: bool,
        work: Work = SERIAL,
    ) -> None:
        self._work = work
        self._values, self._y, self._fit_intercept = values, y[:, 0], fit_intercept
        self._weights = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
        # The dual weights, the scores without the intercept, and the intercept.
        self._state = np.zeros(len(y)), np.zeros(len(y)), 0.0
        # At the last alpha: the rows of the last step, its regression, and that one's own alpha.
        self._steps: dict[float, tuple[Array, KernelRidge, float]] = {}

    def solve(self, alpha: float) -> tuple[Array, Array]:
        """Return a, as a column, and b."""
        self._converge(alpha)
        return self._state[0][:, None], np.array([self._state[2]])

    def held_out(self, alpha: float, groups: Array | None, tested: Array) -> Array:
        """Return each tested sample's score after one step without it and its group."""
        rows, ridge, own_alpha = self._converge(alpha)
        scores = self._state[1] + self._state[2]
        wanted = np.flatnonzero(np.isin(rows, tested))
        own = None if groups is None else groups[rows]
        if len(wanted) and len(rows) > 1 and (own is None or np.ptp(own)):
            scores[rows[wanted]] = ridge.held_out(own_alpha, own, wanted)[:, 0]
        return scores[tested, None]

    def _converge(self, alpha: float) -> tuple[Array, KernelRidge, float]:
        for _ in range(0 if alpha in self._steps else _MOST_STEPS):
            if self._step(alpha) < _TOLERANCE:
                break
        return self._steps[alpha]

    def _step(self, alpha: float) -> float:
        """Take a step of the best length, and return the share of the objective that it gained."""
        (dual, sums, intercept), y, values = self._state, self._y, self._values
        doubts = expit(-y * (sums + intercept))
        rows = np.flatnonzero(doubts > _CERTAIN * doubts.max())
        curvatures = (doubts * np.maximum(1 - doubts, _LEAST_CURVATURE))[rows]
        working = (sums + intercept)[rows] + (y * doubts)[rows] / curvatures
        weights = self._weights[rows] * curvatures
        self._steps.clear()
        own = values.copy() if len(rows) == len(y) else values[rows].take(rows, axis=1)
        ridge = KernelRidge(own, working[:, None], weights, self._fit_intercept, True, self._work)
        self._steps[alpha] = rows, ridge, alpha / weights.sum()
        found, shift = ridge.solve(alpha / weights.sum(), is_rough=True)
        way = -dual
        way[rows] += found[:, 0]
        moves, lengths = values @ way.astype(values.dtype), _LENGTHS[:, None]
        tried = (
            dual + lengths * way,
            sums + lengths * moves,
            intercept + lengths * (shift - intercept),
        )
        losses = np.logaddexp(0, -y * (tried[1] + tried[2])) @ self._weights
        losses += alpha / 2 * (tried[0] * tried[1]).sum(axis=1)
        best = losses.argmin()
        self._state = tried[0][best], tried[1][best], float(tried[2][best, 0])
        return float(1 - losses[best] / losses[0])
