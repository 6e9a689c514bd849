"""The objective's gradient, and its Hessian times a direction, each in one fused pass."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from csim import _core
from csim.blocks import Array
from csim.solvers.conjugate_gradients import row_dots
from csim.solvers.objective import Objective
from csim.solvers.quadratic import Quadratic
from csim.solvers.risk import Risk
from csim.solvers.source import LocalSource
from csim.solvers.targets import Targets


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

    @property
    def is_quadratic(self) -> bool:
        return self.risk.objective.loss == "squared"

    @property
    def covariance_share(self) -> float:
        return self.alpha * self.penalty.has_covariance

    def evaluate(self, points: Array, problems: Array) -> tuple[Array, Array]:
        """Return the numbered problems' objectives and gradients."""
        values, gradients = self._sum(points, problems, False, self.covariance_share)
        coef = points[:, : self.risk.n_cols]
        shrinkage = self.alpha * self.penalty.times(coef)
        gradients[:, : self.risk.n_cols] += shrinkage
        return values + row_dots(coef, shrinkage) / 2, gradients

    def multiply(self, points: Array, directions: Array, problems: Array, damping: float) -> Array:
        """Return the Hessians at these points times the directions.

        Each row's curvature is raised by `damping`.
        """
        size = self.risk.n_cols
        vectors = directions if self.is_quadratic else np.vstack([directions, points])
        products = self._sum(vectors, problems, True, self.covariance_share + damping)[1]
        products[:, :size] += self.alpha * self.penalty.times(directions[:, :size])
        products[:, size:] += damping * directions[:, size:]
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
        sums = risk.source.sum_shares(partial(_sum_terms, job), risk.targets.take_problems(problems))
        means = risk.mean_of(sums)
        by_weights = means[:, :width]
        if risk.directions is not None:
            by_weights = by_weights @ risk.directions.T
        return means[:, -1], np.hstack([by_weights, means[:, width : width + len(risk.basis)]])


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
