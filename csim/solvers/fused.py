"""The objective's gradient, and its Hessian times a direction, each in one fused pass."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from csim import _core
from csim.blocks import CHUNK_CELLS, Array, Blocks, Work
from csim.solvers.conjugate_gradients import row_dots
from csim.solvers.costs import Costs
from csim.solvers.objective import Objective
from csim.solvers.quadratic import Quadratic
from csim.solvers.risk import Position, Risk
from csim.solvers.source import LocalSource
from csim.solvers.targets import Targets

# A row with under this share of the mean curvature adds nothing of note to a Hessian.
_FLAT = 1e-4
# Picking out rows pays below this share of them.
_FEW_ENOUGH = 0.8


class _Pass(NamedTuple):
    """All that a pass needs besides the rows. src_cpp/solvers/newton.hpp explains it."""

    centre: Array
    vectors: Array
    intercepts: Array
    is_hessian: bool
    objective: Objective
    smoothing: float
    damping: float


@dataclass(frozen=True)
class PenalisedRisk:
    """risk + alpha / 2 · wᵀPw, for a loss of one score and the intercept."""

    risk: Risk
    penalty: Quadratic
    alpha: float
    # The share of the samples' weight that the risk's rows have.
    weight_share: float = 1.0

    @property
    def is_quadratic(self) -> bool:
        return self.risk.objective.loss == "squared"

    @property
    def covariance_share(self) -> float:
        return self.alpha * self.penalty.has_covariance

    @property
    def costs(self) -> Costs:
        return Costs.of(self.risk.source, self.risk.objective)

    def evaluate(self, points: Array, problems: Array) -> tuple[Array, Array]:
        """Return the numbered problems' objectives and gradients."""
        values, gradients = self._sum(points, problems, False, self.covariance_share)
        coef = points[:, : self.risk.n_cols]
        shrinkage = self.alpha * self.penalty.times(coef)
        gradients[:, : self.risk.n_cols] += shrinkage
        return values + row_dots(coef, shrinkage) / 2, gradients

    def curved_rows(self, points: Array, problems: Array) -> Array | None:
        """Return for each problem a mask of the rows that its Hessian depends on; None for all.

        Near their optimum, the losses for classes are flat at most rows.
        """
        risk, source = self.risk, self.risk.source
        if self.is_quadratic or self.penalty.has_covariance or not isinstance(source, LocalSource):
            return None
        at, targets = risk.position(points), risk.targets.take_problems(problems)
        masks = [
            (each > _FLAT * each.mean(axis=0)).T
            for rows, features in source.parts()
            for each in curvatures(at, features, targets.take_rows(rows), source.work.quietly())
        ]
        return np.hstack(masks)

    def on_rows(self, masks: Array) -> "PenalisedRisk":
        """Return the objective on the rows that are in any mask, unless that saves too little."""
        risk, source, rows = self.risk, self.risk.source, np.flatnonzero(masks.any(axis=0))
        assert isinstance(source, LocalSource)
        if not 0 < len(rows) < _FEW_ENOUGH * source.n_rows:
            return self
        fewer = replace(risk, source=source.take_rows(rows), targets=risk.targets.take_rows(rows))
        share = fewer.targets.total_weight / risk.targets.total_weight
        return replace(self, risk=fewer, weight_share=share)

    def multiply(self, points: Array, directions: Array, problems: Array, alphas: Array) -> Array:
        """Return the Hessians at these points times the directions, each under its own alpha.

        If the penalty has a covariance, the alphas must be equal.
        """
        size, share = self.risk.n_cols, alphas[0] * self.penalty.has_covariance
        vectors = directions if self.is_quadratic else np.vstack([directions, points])
        products = self._sum(vectors, problems, True, share)[1]
        products[:, :size] += alphas[:, None] * self.penalty.times(directions[:, :size])
        return products

    def _sum(
        self, points: Array, problems: Array, is_hessian: bool, damping: float
    ) -> tuple[Array, Array]:
        risk, width = self.risk, self.risk.source.n_cols
        coef, centre, loss = risk.position(points)
        with np.errstate(over="ignore"):  # It is reported below.
            vectors = np.ascontiguousarray(coef, risk.source.dtype)
        job = _Pass(
            centre, vectors, loss.offsets[:, 0], is_hessian, risk.objective, risk.smoothing, damping
        )
        sums = risk.source.sum_shares(
            partial(_sum_terms, job), risk.targets.take_problems(problems)
        )
        means = self.weight_share * risk.mean_of(sums)
        by_weights = means[:, :width]
        if risk.directions is not None:
            by_weights = by_weights @ risk.directions.T
        return means[:, -1], np.hstack([by_weights, means[:, width : width + len(risk.basis)]])


def curvatures(at: Position, features: Blocks, targets: Targets, work: Work) -> Iterator[Array]:
    """Yield for runs of rows their weighted second derivatives, with a column for each problem."""
    count, at_once = features.n_rows, max(1, CHUNK_CELLS // len(at.coef))
    for rows in np.split(np.arange(count), range(at_once, count, at_once)):
        scores = features.take_rows(rows).project(at.coef, at.centre)
        found = targets.take_rows(rows).differentiate(scores, at.loss, work, twice=True)
        assert found.curvatures is not None
        yield found.curvatures


def _sum_terms(job: _Pass, source: LocalSource, targets: Targets) -> Array:
    sums = np.zeros((len(targets.outputs), source.n_cols + 2))

    def add(own: Targets, producer: _core.Producer, chunk: slice, run: _core.Run) -> None:
        _core.add_newton_terms(
            producer,
            job.centre,
            job.vectors,
            job.intercepts,
            hessian=job.is_hessian,
            targets=own.take_rows(chunk).native(),
            loss=job.objective.native_loss,
            smoothing=job.smoothing,
            damping=job.damping,
            sums=sums,
            run=run,
        )

    for rows, features in source.parts():
        work = source.work.quietly() if features.is_stored else source.work
        features.consume(partial(add, targets.take_rows(rows)), work, "streaming")
    return sums
