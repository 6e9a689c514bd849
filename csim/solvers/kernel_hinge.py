"""The squared hinge loss on a kernel, with every sample a landmark.

It minimises Σ wᵢ max(0, 1 − yᵢ (Ka + b)ᵢ)² / Σ wᵢ + α aᵀKa / 2. Only the samples within the margin
get a weight, and on those it is kernel ridge regression. So where they are few, a handful of small
factorisations finds them, at less cost than one of the whole matrix.
"""

import numpy as np
from scipy.sparse import csr_array

from csim.blocks import Array
from csim.solvers.kernel_ridge import KernelRidge

# The first guess has so many samples, and a round at most doubles it.
_FIRST_ROWS = 256
# After these rounds samples only enter, so that the rounds must end.
_FREE_ROUNDS = 20
# A sample this close to the margin may lie on either side, which float32 can't tell.
_SLACK = 5e-3


class TooManyInMargin(Exception):
    pass


class KernelHinge:
    """The solutions at any alpha, each starting from the last. `y` has a column of ±1 a problem.

    It raises `TooManyInMargin` if more than `most` samples lie within a margin.
    """

    is_definite = True

    def __init__(
        self, values: Array, y: Array, weights: Array | None, fit_intercept: bool, most: float
    ) -> None:
        self._values, self._y, self._fit_intercept, self._most = values, y, fit_intercept, most
        self._weights = weights
        self._active = [_first_guess(column) for column in y.T]

    def solve(self, alpha: float) -> tuple[Array, Array]:
        """Return a, with a column for each problem, and b."""
        duals, intercepts = np.zeros(self._y.shape), np.zeros(len(self._active))
        for problem in range(len(intercepts)):
            rows = self._within_margin(problem, alpha)[0]
            ridge, own_alpha = self._on(rows, problem, alpha)
            duals[rows, problem, None], intercepts[problem, None] = ridge.solve(own_alpha)
        return duals, intercepts

    def held_out(self, alpha: float, groups: Array | None, tested: Array | None = None) -> Array:
        """Return each tested sample's scores from a fit without it.

        It is as if no other crossed the margin. Only equal samples may share a group.
        """
        scores = np.empty(self._y.shape)
        for problem in range(len(self._active)):
            rows, scores[:, problem] = self._within_margin(problem, alpha)
            ridge, own_alpha = self._on(rows, problem, alpha)
            own = None if groups is None else groups[rows]
            if len(rows) > 1 and (own is None or np.ptp(own)):
                scores[rows, problem] = ridge.held_out(own_alpha, own)[:, 0]
        return scores if tested is None else scores[tested]

    def _within_margin(self, problem: int, alpha: float) -> tuple[Array, Array]:
        """Return the samples within the margin at the optimum, and the scores of all."""
        y, rows, rounds = self._y[:, problem], self._active[problem], 0
        while True:
            ridge, own_alpha = self._on(rows, problem, alpha)
            dual, intercept = (each.ravel() for each in ridge.solve(own_alpha, is_rough=True))
            # As a sparse product, which reads only these rows.
            weights = csr_array(
                (dual.astype(self._values.dtype), rows, [0, len(rows)]), (1, len(y))
            )
            scores = (weights @ self._values)[0] + intercept
            gaps = 1 - y * scores
            staying = rows if (rounds := rounds + 1) > _FREE_ROUNDS else rows[dual * y[rows] > 0]
            gaps[rows] = 0
            entering = np.argsort(-gaps)[: max(_FIRST_ROWS, len(rows))]
            entering = entering[gaps[entering] > _SLACK]
            if len(entering) == 0 and len(staying) in (0, len(rows)):
                self._active[problem] = rows
                return rows, scores
            if len(staying) > self._most:
                raise TooManyInMargin
            rows = np.union1d(staying, entering)

    def _on(self, rows: Array, problem: int, alpha: float) -> tuple[KernelRidge, float]:
        """Return the regression on these samples, and the alpha that keeps the penalty the same."""
        weights = None if self._weights is None else self._weights[rows]
        share = len(rows) / len(self._y)
        if weights is not None and self._weights is not None:
            share = float(weights.sum() / self._weights.sum())
        values, y = self._values[np.ix_(rows, rows)], self._y[rows, problem, None]
        return KernelRidge(values, y, weights, self._fit_intercept, True), alpha / (2 * share)


def _first_guess(y: Array) -> Array:
    sides = np.flatnonzero(y > 0), np.flatnonzero(y < 0)
    return np.sort(np.concatenate([rows[:: 1 + 2 * len(rows) // _FIRST_ROWS] for rows in sides]))
