"""The squared loss in closed form, with every sample a landmark.

With K the samples' values against themselves, it minimises Σ wᵢ (Ka + b − y)ᵢ² / Σ wᵢ + α aᵀ|K|a.
For a kernel that is kernel ridge regression. docs/solver.md has the formulas.
"""

from bisect import bisect_left
from functools import cached_property

import numpy as np

from csim.blocks import Array, DType, Work
from csim.blocks.blas import blas_threads
from csim.solvers.cholesky import SERIAL, Cholesky
from csim.solvers.kernel_penalty import rounding_of

_SINGLE, _DOUBLE = np.dtype(np.float32), np.dtype(np.float64)
# A ridge above this share of the trace leaves a float32 factor good for a digit or more.
_SINGLE_RIDGE = 2e-7
# Smaller matrices factor at once in any precision.
_SINGLE_ROWS = 256
# Shares of the number of rows, which bounds the eigenvalues of entries up to 1.
_SHIFTS = 2.0 ** np.arange(-20, 1, 1 / 3)
# Residuals, as shares of the targets. The first is all that float32 values allow.
_ROUGH, _FINE = 2e-3, 1e-8
_LEAST_PROGRESS = 3
_STRIP = 64


def is_symmetric(values: Array) -> bool:
    slack = rounding_of(values, values.dtype) / len(values) ** 0.5
    # In strips, to make no copy of the whole.
    strips = (slice(first, first + _STRIP) for first in range(0, len(values), _STRIP))
    return all(np.abs(values[s] - values[:, s].T).max() <= slack for s in strips)


def is_definite(values: Array, work: Work = SERIAL) -> bool:
    """Whether a matrix is symmetric and positive semidefinite, but for rounding."""
    floor = rounding_of(values, values.dtype)
    return is_symmetric(values) and Cholesky.of(values, floor, values.dtype, work) is not None


def definite_shift(values: Array, work: Work = SERIAL) -> float:
    """Return what to add to a symmetric matrix's diagonal to make it safely definite."""
    unit = _largest(values)
    scaled, shifts = (
        np.divide(values, unit, out=np.empty(values.shape, _SINGLE)),
        len(values) * _SHIFTS,
    )
    passing = bisect_left(shifts, True, key=lambda s: bool(Cholesky.of(scaled, s, _SINGLE, work)))
    return unit * float(shifts[min(passing + 1, len(shifts) - 1)])


class KernelRidge:
    """The solutions at any alpha. `values` is overwritten.

    With `is_kernel`, the values are known to be symmetric and positive semidefinite.
    """

    def __init__(
        self,
        values: Array,
        y: Array,
        weights: Array | None,
        fit_intercept: bool,
        is_kernel: bool,
        work: Work = SERIAL,
    ) -> None:
        self._y, self._fit_intercept, self._work = y, fit_intercept, work
        # In this unit no square overflows, and float32 holds any value.
        self._unit = _largest(values.diagonal() if is_kernel else values)
        if not 1e-3 < self._unit < 1e3:
            values /= self._unit
        else:
            self._unit = 1.0
        self._floor = rounding_of(values.diagonal() if is_kernel else values, values.dtype)
        self._is_symmetric = is_kernel or is_symmetric(values)
        self.is_definite = is_kernel or is_definite(values, work)
        self._is_weighted = weights is not None
        self._roots = np.sqrt(np.ones(len(y)) if weights is None else weights / weights.mean())
        self._sides = np.c_[y, np.ones(len(y))] * self._roots[:, None]
        if self.is_definite and self._is_weighted:
            values *= self._roots
            values *= self._roots[:, None]
        self._values = values
        # The last factor, since a solution and its held-out scores need the same.
        self._factors: dict[tuple[float, DType], Cholesky | None] = {}
        # The last solution by a float32 factor, which shows that this will do for held-out scores.
        self._refinements: dict[float, Array] = {}
        # Up to this ridge, float32 is not tried.
        self._too_small = 0.0 if len(y) > _SINGLE_ROWS else np.inf

    def solve(self, alpha: float, is_rough: bool = False) -> tuple[Array, Array]:
        """Return a, with a column for each output, and b. A rough one is good to three digits."""
        ridge = self._ridge(alpha)
        if (
            self.is_definite
            and (solved := self._refined(ridge, _ROUGH if is_rough else _FINE)) is not None
        ):
            dual, intercept = self._centred(solved)
            return dual * (self._roots[:, None] / self._unit), intercept
        _, axes, back = self._spectrum
        dual, intercept = self._centred(self._spectral(ridge))
        return back @ (axes.T @ dual) / self._unit, intercept

    def held_out(self, alpha: float, groups: Array | None, rows: Array | None = None) -> Array:
        """Return each sample's scores, or those of some, from a fit without it and its group.

        That is exact if the values are definite. Otherwise the sample stays a landmark.
        """
        ridge = self._ridge(alpha)
        solved = self._refinements.get(ridge)
        precision = self._precision(ridge) if solved is None else _SINGLE
        factor = self._factor(ridge, precision) if self.is_definite else None
        everyone = np.arange(len(self._y))
        rows, groups = (everyone if each is None else each for each in (rows, groups))
        some = np.flatnonzero(np.isin(groups, groups[rows]))
        is_alone = np.bincount(groups)[groups[some]] == 1
        alone, together = np.flatnonzero(is_alone), np.flatnonzero(~is_alone)
        if factor is None:
            eigenvalues, axes, _ = self._spectrum
            solved, root = self._spectral(ridge), axes[some] / np.sqrt(eigenvalues + ridge)
            diagonal, root = np.einsum("ij,ij->i", root, root)[alone], root[together]
        else:
            solved = factor.solve(self._sides) if solved is None else solved
            diagonal = factor.inverse_diagonal(some[alone])
            root = factor.inverse_root(some[together])
        residuals, ones = self._centred(solved)[0][some], solved[:, -1]
        # The intercept takes the outer product of this from the inverse.
        taken = ones[some] * (self._fit_intercept / np.sqrt(self._roots @ ones))
        residuals[alone] /= np.maximum(diagonal - taken[alone] ** 2, 1e-300)[:, None]
        for members in _members_by_size(groups[some[together]]):
            own, places = root[members].astype(np.float64), together[members]
            part = taken[places, None]
            blocks = own @ own.swapaxes(1, 2) - part * part.swapaxes(1, 2)
            residuals[places] = np.linalg.solve(blocks, residuals[places])
        scores: Array = self._y[some] - residuals / self._roots[some, None]
        return scores[np.searchsorted(some, rows)]

    def _ridge(self, alpha: float) -> float:
        return max(alpha * len(self._y) / self._unit, self._floor)

    def _precision(self, ridge: float) -> DType:
        is_stable = ridge > _SINGLE_RIDGE * float(self._values.trace())
        return _SINGLE if is_stable and len(self._y) > _SINGLE_ROWS else _DOUBLE

    def _factor(self, ridge: float, dtype: DType) -> Cholesky | None:
        if (ridge, dtype) not in self._factors:
            self._factors.clear()
            self._factors[ridge, dtype] = Cholesky.of(self._values, ridge, dtype, self._work)
        return self._factors[ridge, dtype]

    def _refined(self, ridge: float, tolerance: float) -> Array | None:
        """Solve for the sides: by a float32 factor if refining its solution converges."""
        values, sides = self._values, self._sides
        if ridge > self._too_small and (factor := self._factor(ridge, _SINGLE)):
            solved, sizes, last = factor.solve(sides), np.abs(sides).max(axis=0) + 1e-300, np.inf
            while True:
                errors = sides - values @ solved.astype(values.dtype) - ridge * solved
                error = float((np.abs(errors).max(axis=0) / sizes).max())
                if error <= (tolerance if values.dtype == _DOUBLE else max(tolerance, _ROUGH)):
                    self._refinements = {ridge: solved}
                    return solved
                if not error < last / _LEAST_PROGRESS:
                    break
                solved, last = solved + factor.solve(errors), error
        factor, self._too_small = None, max(self._too_small, ridge)
        factor = self._factor(ridge, _DOUBLE)
        return None if factor is None else factor.solve(sides)

    def _spectral(self, ridge: float) -> Array:
        eigenvalues, axes, _ = self._spectrum
        solved: Array = axes @ (axes.T @ self._sides / (eigenvalues + ridge)[:, None])
        return solved

    def _centred(self, solved: Array) -> tuple[Array, Array]:
        """Return the dual weights and the intercept, given the solutions for y and for ones."""
        sums = self._roots @ solved
        intercept = sums[:-1] / sums[-1] * self._fit_intercept
        return solved[:, :-1] - solved[:, -1:] * intercept, intercept

    @cached_property
    def _spectrum(self) -> tuple[Array, Array, Array]:
        """The eigenvalues and axes of the weighted K |K|⁻¹ Kᵀ, and the map from those to a."""
        with blas_threads(self._work.threads()):
            return self._decompose(self._values.astype(np.float64, copy=False))

    def _decompose(self, values: Array) -> tuple[Array, Array, Array]:
        signed, axes = np.linalg.eigh(values if self._is_symmetric else (values + values.T) / 2)
        sizes = np.abs(signed)
        if self.is_definite or (self._is_symmetric and not self._is_weighted):
            return sizes, axes, self._roots[:, None] * axes * (signed / (sizes + 1e-300))
        whitening = axes / np.sqrt(sizes + self._floor)
        features = self._roots[:, None] * (values @ whitening)
        eigenvalues, axes = np.linalg.eigh(features @ features.T)
        return np.maximum(eigenvalues, 0), axes, whitening @ (features.T @ axes)


def _largest(values: Array) -> float:
    return float(max(values.max(), -values.min())) or 1.0


def _members_by_size(groups: Array) -> list[Array]:
    """Return for each size a matrix with the rows of each group of that size."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)[groups[order]]
    return [order[sizes == size].reshape(-1, size) for size in np.unique(sizes)]
