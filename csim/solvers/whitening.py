"""Whitening. Stochastic steps converge slowly on landmark features, which are near collinear."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dpotrf, dpstrf, dtrtri

from csim import defaults
from csim.blocks import Array, Blocks, Work
from csim.blocks.blas import blas_threads
from csim.solvers.moments import mean_products, typical_row
from csim.solvers.source import BlockSource
from csim.solvers.targets import Hyperplanes, Targets
from csim.support.state import require_array

_FEWEST_ROWS = 2048
_ROWS_PER_COLUMN = 8
# With more, finding the columns that can be dropped repays its cost.
_MANY_ROWS_PER_COLUMN = 30
# Up to this size a second BLAS thread gains less than it then costs, spinning against OpenMP's.
_SERIAL_COLUMNS = 1024
# Picking out the columns in use pays below this share of them.
_FEW_ENOUGH = 0.9


@dataclass(frozen=True)
class Whitening:
    """The map (features − centre) @ directions.T."""

    centre: Array
    directions: Array

    def check_state(self) -> None:
        require_array(self.centre, "the whitening's centre", (None,))
        require_array(self.directions, "the whitening", (None, len(self.centre)))

    def apply(self, features: Blocks, _work: Work) -> Blocks:
        used = np.flatnonzero(self.directions.any(axis=0))
        if not 0 < len(used) < _FEW_ENOUGH * len(self.centre):
            return features.project(self.directions, self.centre)
        return features.take_cols(used).project(self.directions[:, used], self.centre[used])

    def fold_into(self, planes: Hyperplanes) -> Hyperplanes:
        """Return the hyperplanes on the original features that give the same scores."""
        with blas_threads(1):
            coef = planes.coef @ self.directions
            intercept = planes.intercept - coef @ self.centre
        return replace(planes, coef=coef, intercept=intercept, centre=self.centre)


@dataclass(frozen=True)
class Spectrum:
    """The features' variances along their principal axes."""

    variances: Array
    # A column for each axis. None if the features are uncorrelated already.
    axes: Array | None

    def to_axes(self, points: Array) -> Array:
        return self._rotate(points, self.axes)

    def from_axes(self, points: Array) -> Array:
        return self._rotate(points, None if self.axes is None else self.axes.T)

    @staticmethod
    def _rotate(points: Array, rotation: Array | None) -> Array:
        """Rotate the weights, and leave the offsets that follow them."""
        rotated = points.copy()
        if rotation is not None:
            rotated[:, : len(rotation)] = points[:, : len(rotation)] @ rotation
        return rotated


def fit_whitening(
    source: BlockSource, targets: Targets, centred: bool, random: np.random.Generator
) -> Whitening:
    """Give each principal direction unit variance, as estimated on a subsample.

    Directions with less variance than a floor are mostly noise. They are scaled as if they had the
    floor's, and those far below it are dropped.
    """
    centre, size, variances, axes = _principal_axes(source, targets, centred, random)
    floor, least = _floors(float(variances.sum()), variances[-1], source)
    kept = np.flatnonzero(variances > least)[::-1]
    if len(kept) == 0:
        return Whitening(centre, np.zeros((1, source.n_cols)))
    directions = axes[:, kept] / (size * np.sqrt(np.maximum(variances[kept], floor)))
    return Whitening(centre, np.ascontiguousarray(directions.T))


def fit_cholesky_whitening(
    source: BlockSource,
    targets: Targets,
    centred: bool,
    random: np.random.Generator,
    row_share: float = 1,
) -> Whitening:
    """Like `fit_whitening` up to a rotation, by a Cholesky factor of covariance plus floor.

    That takes a tenth of the eigenvectors' time, and being triangular, half the time to apply.
    The floor goes by this share of the rows.
    """
    centre, size, covariance = _covariance(source, targets, centred, random)
    total = float(covariance.trace())
    floor, least = _floors(total, total, source, row_share)
    with threads_for(source):
        if source.n_rows <= _MANY_ROWS_PER_COLUMN * source.n_cols:
            return Whitening(centre, _inverse_root(covariance, floor, size))
        # Pivoting finds the columns that the others don't explain. One column holds only a part
        # of a direction's variance, so less of it is worth keeping.
        _, pivots, rank, _ = dpstrf(covariance.T, tol=0.1 * least, lower=True)
        columns = np.sort(pivots[: max(rank, 1)] - 1)
        directions = np.zeros((source.n_cols, len(columns)))
        kept = covariance.take(columns, axis=0).take(columns, axis=1)
        directions[columns] = _inverse_root(kept, floor, size).T
    return Whitening(centre, directions.T)


def whitening_floor(source: BlockSource, centre: Array, total: float, row_share: float) -> float:
    """Return what `fit_cholesky_whitening` adds to each variance, given their total."""
    unit = _largest_size(source, centre) ** 2
    return unit * _floors(total / unit, total / unit, source, row_share)[0]


def _inverse_root(covariance: Array, floor: float, size: float) -> Array:
    """Return the inverse Cholesky factor. The covariance, in units of size², is overwritten."""
    covariance.flat[:: len(covariance) + 1] += floor
    factor, failed = dpotrf(covariance.T, overwrite_a=True)
    if failed:
        raise ValueError("The features vary too little to be whitened. Pass whiten=False.")
    inverse: Array = dtrtri(factor, overwrite_c=True)[0].T
    inverse /= size
    return inverse


def estimate_spectrum(
    source: BlockSource, targets: Targets, centred: bool, random: np.random.Generator
) -> Spectrum:
    _, size, variances, axes = _principal_axes(source, targets, centred, random)
    # A subsample can miss a direction altogether.
    return Spectrum(size**2 * np.maximum(variances, 1e-10 * variances[-1] or 1.0), axes)


def _principal_axes(
    source: BlockSource, targets: Targets, centred: bool, random: np.random.Generator
) -> tuple[Array, float, Array, Array]:
    """Return the centre, the features' largest size, the variances in that unit, and the axes."""
    centre, size, covariance = _covariance(source, targets, centred, random)
    with threads_for(source):
        variances, axes = np.linalg.eigh(covariance)
    return centre, size, variances, axes


def threads_for(source: BlockSource) -> AbstractContextManager[None]:
    return blas_threads(1 if source.n_cols <= _SERIAL_COLUMNS else source.work.threads())


def _covariance(
    source: BlockSource, targets: Targets, centred: bool, random: np.random.Generator
) -> tuple[Array, float, Array]:
    count = max(_FEWEST_ROWS, _ROWS_PER_COLUMN * source.n_cols)
    some, targets = source.subsample(count, targets, random)
    row = typical_row(some, targets)
    size = _largest_size(some, row)
    moments = mean_products(some, targets, row * centred, np.empty(0, np.int64), size)
    if not np.isfinite(moments).all():
        raise ValueError("The squares of the features overflow. Rescale them.")
    covariance, means = moments[:-1, :-1], moments[-1, :-1] * centred
    centre = (row * centred + size * means).astype(source.dtype).astype(float)
    return centre, size, covariance - np.outer(means, means)


def _largest_size(source: BlockSource, row: Array) -> float:
    return float(max(np.abs(source.some_rows(64)).max(), np.abs(row).max())) or 1.0


def _floors(
    total: float, largest: float, source: BlockSource, row_share: float = 1
) -> tuple[float, float]:
    """Return the least variance to whiten fully, and the least to keep, for features up to 1."""
    share, factor = defaults.WHITENING_FLOOR
    rounding = float((100 * np.finfo(source.dtype).eps) ** 2 + 1e-13 * largest)
    floor = total * min(share, factor / (row_share * source.n_rows) ** 2)
    return max(floor, rounding), max(0.1 * min(floor, 1e-6 * total), 0.1 * rounding)
