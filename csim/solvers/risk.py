"""The mean loss on a block source, with its derivatives: what the gradient solvers minimise."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse

from csim import _core
from csim.blocks import Array, Blocks, Work
from csim.blocks.sparse import blocks_of
from csim.solvers.moments import feature_moments
from csim.solvers.objective import Objective
from csim.solvers.source import BlockSource, take_columns
from csim.solvers.targets import Hyperplanes, Loss, Targets


class Evaluation(NamedTuple):
    """The mean loss and its gradient, for each problem."""

    # With the loss's corners rounded off, and as it is.
    smooth: Array
    exact: Array
    gradient: Array


@dataclass(frozen=True)
class Solution:
    points: Array
    iterations: int
    converged: bool


@dataclass
class Risk:
    """The loss as a function of points: the centred features' weights, then the free offsets."""

    source: BlockSource
    targets: Targets
    objective: Objective
    # In the source's precision.
    centre: Array
    # How wide the rounding of a loss's corners is.
    smoothing: float = 1.0
    # If given, the weights are those of these combinations of the features, one in each row.
    directions: Array | None = None

    def __post_init__(self) -> None:
        self._fixed, self.basis = self.targets.kind.offset_basis(self.objective.fit_intercept)

    @staticmethod
    def centred(
        source: BlockSource, targets: Targets, objective: Objective
    ) -> tuple["Risk", Array]:
        """Return the risk around the features' mean, and their variances."""
        mean, variances = feature_moments(source, targets, objective.fit_intercept)
        return Risk(source, targets, objective, mean.astype(source.dtype)), variances

    @property
    def n_cols(self) -> int:
        return self.source.n_cols if self.directions is None else len(self.directions)

    def start(self) -> Array:
        points = np.zeros((len(self.targets.outputs), self.n_cols + len(self.basis)))
        points[:, self.n_cols :] = self.targets.kind.initial_offsets(self.targets)
        return points

    def evaluate(self, points: Array, problems: Array) -> Evaluation:
        term = partial(_sum_slopes, self.position(points))
        sums = self.source.sum_blocks(term, self.targets.take_problems(problems))
        means = self.mean_of(sums)
        smooth, exact, gradient, free = np.split(means, [1, 2, 2 + self.source.n_cols], axis=1)
        gradient = gradient if self.directions is None else gradient @ self.directions.T
        return Evaluation(smooth[:, 0], exact[:, 0], np.hstack([gradient, free @ self.basis.T]))

    def mean_of(self, sums: Array) -> Array:
        if not np.isfinite(sums).all():
            raise ValueError(
                f"The solver overflowed {self.source.dtype}. Rescale the features or y."
            )
        return sums / self.targets.total_weight

    def hessian(self, point: Array, problem: int, columns: Array) -> Array:
        """Return the Hessian over the free offsets and columns that hold all nonzero weights."""
        term = partial(_sum_curvatures, self.position(point[None]), columns, self.basis)
        sums = self.source.sum_blocks(term, self.targets.take_problems(np.array([problem])))
        return sums / self.targets.total_weight

    def hyperplanes(self, points: Array) -> Hyperplanes:
        coef, _centre, loss = self.position(points)
        shift, thresholds = self.targets.kind.split_offsets(loss.offsets)
        centre = self.centre.astype(np.float64)
        return Hyperplanes(coef.copy(), shift - coef @ centre, centre, thresholds)

    def position(self, points: Array) -> "Position":
        coef, free = points[:, : self.n_cols], points[:, self.n_cols :]
        coef = coef if self.directions is None else coef @ self.directions
        loss = Loss(self.objective, self._fixed + free @ self.basis, self.smoothing)
        return Position(coef, self.centre, loss)


class Position(NamedTuple):
    """Some points, in the form that a block's terms take."""

    coef: Array
    centre: Array
    loss: Loss


def _sum_slopes(at: Position, features: Array, targets: Targets, work: Work) -> Array:
    """Return for each problem both losses, and the gradients by the weights and the offsets."""
    if at.coef.any():
        scores = blocks_of(features).project(at.coef, at.centre)
    else:
        scores = Blocks.of(np.zeros((features.shape[0], len(at.coef)), features.dtype))
    found = targets.differentiate(scores, at.loss, work)
    gradient = sum_rows(features, at.centre, found.slopes, work)
    return np.hstack([found.sums[:, :2], gradient, found.sums[:, 2:]])


def _sum_curvatures(
    at: Position, columns: Array, basis: Array, features: Array, targets: Targets, work: Work
) -> Array:
    some = take_columns(features, columns).astype(np.float64) - at.centre[columns]
    scores = Blocks.of((some @ at.coef[0, columns])[:, None])
    found = targets.differentiate(scores, at.loss, work, twice=True)
    curvatures = found.curvatures
    assert curvatures is not None
    mixed = basis @ (curvatures.T @ some)
    curved = np.flatnonzero(each := curvatures.sum(axis=1))
    some = some[curved] * np.sqrt(each[curved, None])
    return np.block([[some.T @ some, mixed.T], [mixed, basis * curvatures.sum(axis=0) @ basis.T]])


def sum_rows(features: Array, centre: Array, factors: Array, work: Work) -> Array:
    """Return factors.T @ (features − centre), in float64."""
    if issparse(features):
        wide = factors.astype(np.float64)
        sums: Array = (features.T @ wide).T - np.outer(wide.sum(axis=0), centre)
        return sums
    run = work.run(0.03 * features.nbytes * (3 + factors.shape[1]))
    return _core.sum_rows(features, centre, factors, run).reshape(factors.shape[1], -1)
