"""Whitening. Landmark features are nearly collinear, and stochastic steps crawl on those."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from csim.blocks import Array, Blocks
from csim.linear.blas import blas_threads
from csim.linear.problem import Hyperplanes
from csim.runtime import Work

_FEWEST_ROWS = 2048
_ROWS_PER_COLUMN = 8
# With more, the directions that eigenvectors can drop repay their cost.
_MANY_ROWS_PER_COLUMN = 30
# Up to this size a second BLAS thread gains less than it then costs, spinning against OpenMP's.
_SERIAL_COLUMNS = 1024


@dataclass(frozen=True)
class Whitening:
    """The map (features − centre) @ directions.T."""

    centre: Array
    directions: Array

    def apply(self, features: Blocks) -> Blocks:
        return features.project(self.directions, self.centre)

    def fold_into(self, planes: Hyperplanes) -> Hyperplanes:
        """The hyperplanes on the original features that give the same scores."""
        with blas_threads(1):
            coef = planes.coef @ self.directions
            return replace(
                planes,
                coef=coef,
                intercept=planes.intercept - coef @ self.centre,
                centre=self.centre,
            )


@dataclass(frozen=True)
class Spectrum:
    """The features' variances along their principal axes, which are columns; None for their own."""

    variances: Array
    axes: Array | None

    def to_axes(self, points: Array) -> Array:
        return self._turn(points, self.axes)

    def from_axes(self, points: Array) -> Array:
        return self._turn(points, None if self.axes is None else self.axes.T)

    @staticmethod
    def _turn(points: Array, rotation: Array | None) -> Array:
        """Values past the weights stay as they are."""
        turned = points.copy()
        if rotation is not None:
            turned[:, : len(rotation)] = points[:, : len(rotation)] @ rotation
        return turned


def fit_whitening(
    features: Blocks, weights: Array | None, centred: bool, random: np.random.Generator, work: Work
) -> Whitening:
    """Gives each principal direction unit variance, as estimated on a subsample.

    Directions with less variance than a floor are mostly noise. They are scaled as if they had the
    floor's, and those far below it are dropped.
    """
    centre, size, variances, axes = _principal_axes(features, weights, centred, random, work)
    floor, least = _floors(float(variances.sum()), variances[-1], features)
    kept = np.flatnonzero(variances > least)[::-1]
    if len(kept) == 0:
        return Whitening(centre, np.zeros((1, features.n_cols)))
    directions = axes[:, kept] / (size * np.sqrt(np.maximum(variances[kept], floor)))
    return Whitening(centre, np.ascontiguousarray(directions.T))


def fit_quick_whitening(
    features: Blocks, weights: Array | None, centred: bool, random: np.random.Generator, work: Work
) -> Whitening:
    """The same up to a rotation, with the floor added to every variance, by Cholesky's factor.

    That takes a tenth of the eigenvectors' time, but drops no direction.
    """
    if features.n_rows > _MANY_ROWS_PER_COLUMN * features.n_cols:
        return fit_whitening(features, weights, centred, random, work)
    centre, size, covariance = _covariance(features, weights, centred, random, work)
    total = float(covariance.trace())
    covariance.flat[:: len(covariance) + 1] += _floors(total, total, features)[0]
    with _threads_for(features, work):
        factor = dpotrf(covariance.T, overwrite_a=True)[0]
        return Whitening(centre, dtrtri(factor, overwrite_c=True)[0].T / size)


def estimate_spectrum(
    features: Blocks, weights: Array | None, centred: bool, random: np.random.Generator, work: Work
) -> Spectrum:
    _, size, variances, axes = _principal_axes(features, weights, centred, random, work)
    # A subsample can miss a direction altogether.
    return Spectrum(size**2 * np.maximum(variances, 1e-10 * variances[-1] or 1.0), axes)


def _principal_axes(
    features: Blocks, weights: Array | None, centred: bool, random: np.random.Generator, work: Work
) -> tuple[Array, float, Array, Array]:
    """The centre, the features' largest size, the variances in that unit, and the axes."""
    centre, size, covariance = _covariance(features, weights, centred, random, work)
    with _threads_for(features, work):
        variances, axes = np.linalg.eigh(covariance)
    return centre, size, variances, axes


def _threads_for(features: Blocks, work: Work) -> AbstractContextManager[None]:
    return blas_threads(1 if features.n_cols <= _SERIAL_COLUMNS else work.threads())


def _covariance(
    features: Blocks, weights: Array | None, centred: bool, random: np.random.Generator, work: Work
) -> tuple[Array, float, Array]:
    rows, weights = _subsample(features, weights, random)
    sample = features.take_rows(rows).store(work.quietly()).astype(np.float64, copy=False)
    size = max(sample.max(), -sample.min()) or 1.0
    centre = np.zeros(features.n_cols)
    if centred:
        centre = np.average(sample, axis=0, weights=weights).astype(features.dtype).astype(float)
    sample -= centre
    sample *= 1 / size if weights is None else np.sqrt(weights / weights.mean())[:, None] / size
    with _threads_for(features, work):
        return centre, size, sample.T @ sample / len(sample)


def _floors(total: float, largest: float, features: Blocks) -> tuple[float, float]:
    """The least variance to whiten fully, and the least to keep, for features of at most size 1.

    Few samples can't tell a weak direction's signal from its noise, so the floor falls as they
    grow in number. Its constants did well on held-out data from 100 to 60,000 samples.
    """
    rounding = float((100 * np.finfo(features.dtype).eps) ** 2 + 1e-13 * largest)
    floor = total * min(0.02, 300 / features.n_rows**2)
    return max(floor, rounding), max(0.1 * min(floor, 1e-6 * total), 0.1 * rounding)


def _subsample(
    features: Blocks, weights: Array | None, random: np.random.Generator
) -> tuple[Array | None, Array | None]:
    count = max(_FEWEST_ROWS, _ROWS_PER_COLUMN * features.n_cols)
    if features.n_rows <= count:
        return None, weights
    if weights is None:
        return np.sort(random.choice(features.n_rows, count, replace=False)), None
    return np.sort(random.choice(features.n_rows, count, p=weights / weights.sum())), None
