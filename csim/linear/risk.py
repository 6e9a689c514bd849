"""The mean loss on a block source, with its derivatives: what the gradient solvers minimise."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse

from csim import _core
from csim.blocks import Array, Blocks
from csim.linear.objective import Objective
from csim.linear.problem import Hyperplanes, Targets
from csim.linear.source import BlockSource, take_columns
from csim.runtime import Work
from csim.sparse_blocks import blocks_of


class Evaluation(NamedTuple):
    """A value or a row for each problem."""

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
    """A point is a row: the centred features' weights, then the free intercept or thresholds."""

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
        # The offsets that are added to a score are fixed + free @ basis.
        thresholds = self.targets.thresholds
        terms = 1 if thresholds is None else len(thresholds)
        self._fixed = np.zeros(terms)
        self._basis = np.ones((int(self.objective.fit_intercept), terms))
        if self.targets.learns_thresholds:
            self._basis = np.eye(terms)
        elif thresholds is not None:
            self._fixed = -thresholds
        elif self.targets.queries is not None:
            self._basis = np.ones((0, 1))

    @property
    def n_cols(self) -> int:
        return self.source.n_cols if self.directions is None else len(self.directions)

    def start(self) -> Array:
        points = np.zeros((len(self.targets.outputs), self.n_cols + len(self._basis)))
        if self.targets.learns_thresholds:
            ranks = self.targets.values[:, 0].astype(np.int64)
            counts = np.bincount(ranks, self.targets.weights, len(self._basis) + 1)
            points[:, self.n_cols :] = 1 - 2 * np.cumsum(counts)[:-1] / counts.sum()
        return points

    def evaluate(self, points: Array, problems: Array) -> Evaluation:
        term = partial(_sum_slopes, self._at(points))
        sums = self.source.add_up(term, self.targets.take_problems(problems))
        if not np.isfinite(sums).all():
            raise ValueError(
                f"The solver overflowed {self.source.dtype}. Rescale the features or y."
            )
        smooth, exact, gradient, free = np.split(
            sums / self.targets.total_weight, [1, 2, 2 + self.source.n_cols], axis=1
        )
        gradient = gradient if self.directions is None else gradient @ self.directions.T
        return Evaluation(smooth[:, 0], exact[:, 0], np.hstack([gradient, free @ self._basis.T]))

    def hessian(self, point: Array, problem: int, columns: Array) -> Array:
        """Over some columns, which hold all nonzero weights, and then the free values."""
        term = partial(_sum_curvatures, self._at(point[None]), columns, self._basis)
        sums = self.source.add_up(term, self.targets.take_problems(np.array([problem])))
        return sums / self.targets.total_weight

    def hyperplanes(self, points: Array) -> Hyperplanes:
        coef, offsets = self._at(points)[:2]
        thresholds = None
        if self.targets.learns_thresholds:
            # At the optimum they are in order, so this mends only what the tolerance has left.
            thresholds, shift = np.maximum.accumulate(-offsets, axis=1), np.zeros(len(points))
        else:
            shift = offsets[:, 0] - self._fixed[0]
            if self.targets.thresholds is not None:
                thresholds = np.tile(self.targets.thresholds, (len(points), 1))
        centre = self.centre.astype(np.float64)
        return Hyperplanes(coef.copy(), shift - coef @ centre, centre, thresholds)

    def _at(self, points: Array) -> "_Position":
        coef, offsets = points[:, : self.n_cols], self._offsets(points)
        coef = coef if self.directions is None else coef @ self.directions
        return _Position(coef, offsets, self.centre, self.objective, self.smoothing)

    def _offsets(self, points: Array) -> Array:
        offsets: Array = self._fixed + points[:, self.n_cols :] @ self._basis
        return offsets


class _Position(NamedTuple):
    """All that a block needs to know of some points."""

    coef: Array
    offsets: Array
    centre: Array
    objective: Objective
    smoothing: float


def _sum_slopes(at: _Position, features: Array, targets: Targets, work: Work) -> Array:
    """For each problem: both losses, the gradient by the weights, and that by the offsets."""
    if at.coef.any():
        scores = blocks_of(features).project(at.coef, at.centre)
    else:
        scores = Blocks.of(np.zeros((features.shape[0], len(at.coef)), features.dtype))
    found = targets.differentiate(scores, at.offsets, at.objective, at.smoothing, work)
    gradient = sum_rows(features, at.centre, found.slopes, work)
    return np.hstack([found.sums[:, :2], gradient, found.sums[:, 2:]])


def _sum_curvatures(
    at: _Position, columns: Array, basis: Array, features: Array, targets: Targets, work: Work
) -> Array:
    some = take_columns(features, columns).astype(np.float64) - at.centre[columns]
    scores = Blocks.of((some @ at.coef[0, columns])[:, None])
    found = targets.differentiate(scores, at.offsets, at.objective, at.smoothing, work, curved=True)
    bends = found.curvatures
    assert bends is not None
    mixed = basis @ (bends.T @ some)
    bent = np.flatnonzero(each := bends.sum(axis=1))
    some = some[bent] * np.sqrt(each[bent, None])
    return np.block([[some.T @ some, mixed.T], [mixed, basis * bends.sum(axis=0) @ basis.T]])


def sum_rows(features: Array, centre: Array, factors: Array, work: Work) -> Array:
    """factors.T @ (features − centre), in float64."""
    if issparse(features):
        wide = factors.astype(np.float64)
        sums: Array = (features.T @ wide).T - np.outer(wide.sum(axis=0), centre)
        return sums
    run = work.run(0.03 * features.nbytes * (3 + factors.shape[1]))
    return _core.sum_rows(features, centre, factors, run).reshape(factors.shape[1], -1)
