"""The mean loss on a block source, with its derivatives: what the gradient solvers minimise."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse

from csim import _core
from csim.blocks import Array, Blocks
from csim.linear.problem import Hyperplanes, Objective, Targets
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
    work: Work
    # How wide the rounding of a loss's corners is.
    smoothing: float = 1.0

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
        return self.source.n_cols

    def start(self) -> Array:
        points = np.zeros((len(self.targets.outputs), self.n_cols + len(self._basis)))
        if self.targets.learns_thresholds:
            ranks = self.targets.values[:, 0].astype(np.int64)
            counts = np.bincount(ranks, self.targets.weights, len(self._basis) + 1)
            points[:, self.n_cols :] = 1 - 2 * np.cumsum(counts)[:-1] / counts.sum()
        return points

    def evaluate(self, points: Array, problems: Array) -> Evaluation:
        sums = np.zeros((len(points), 2 + len(self._fixed)))
        gradient = np.zeros((len(points), self.n_cols))
        for rows, features in self.source.walk():
            scores = blocks_of(features).project(points[:, : self.n_cols], self.centre)
            if not points[:, : self.n_cols].any():
                scores = Blocks.of(np.zeros((features.shape[0], len(points)), features.dtype))
            targets = self.targets.take_rows(rows).take_problems(problems)
            found = targets.differentiate(
                scores, self._offsets(points), self.objective, self.smoothing, self.work
            )
            sums += found.sums
            gradient += sum_rows(features, self.centre, found.slopes, self.work)
        total = self.targets.total_weight
        whole = np.hstack([gradient, sums[:, 2:] @ self._basis.T])
        if not (np.isfinite(whole).all() and np.isfinite(sums).all()):
            raise ValueError(
                f"The solver overflowed {self.source.dtype}. Rescale the features or y."
            )
        return Evaluation(sums[:, 0] / total, sums[:, 1] / total, whole / total)

    def hessian(self, point: Array, problem: int, columns: Array) -> Array:
        """Over some columns, which hold all nonzero weights, and then the free values."""
        size = len(columns)
        hessian = np.zeros((size + len(self._basis),) * 2)
        for rows, features in self.source.walk():
            some = take_columns(features, columns).astype(np.float64) - self.centre[columns]
            scores = Blocks.of((some @ point[columns])[:, None])
            targets = self.targets.take_rows(rows).take_problems(np.array([problem]))
            offsets = self._offsets(point[None])
            bends = targets.differentiate(
                scores, offsets, self.objective, self.smoothing, self.work, curved=True
            ).curvatures
            assert bends is not None
            hessian[size:, :size] += self._basis @ (bends.T @ some)
            hessian[size:, size:] += self._basis * bends.sum(axis=0) @ self._basis.T
            bent = np.flatnonzero(each := bends.sum(axis=1))
            some = some[bent] * np.sqrt(each[bent, None])
            hessian[:size, :size] += some.T @ some
        hessian[:size, size:] = hessian[size:, :size].T
        return hessian / self.targets.total_weight

    def hyperplanes(self, points: Array) -> Hyperplanes:
        coef, offsets = points[:, : self.n_cols], self._offsets(points)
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

    def _offsets(self, points: Array) -> Array:
        offsets: Array = self._fixed + points[:, self.n_cols :] @ self._basis
        return offsets


def sum_rows(features: Array, centre: Array, factors: Array, work: Work) -> Array:
    """factors.T @ (features − centre), in float64."""
    if issparse(features):
        wide = factors.astype(np.float64)
        sums: Array = (features.T @ wide).T - np.outer(wide.sum(axis=0), centre)
        return sums
    run = work.run(0.03 * features.nbytes * (3 + factors.shape[1]))
    return _core.sum_rows(features, centre, factors, run).reshape(factors.shape[1], -1)
