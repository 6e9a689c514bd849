"""The base of the solvers that follow the gradient of a `Risk`."""

from abc import abstractmethod
from dataclasses import replace

import numpy as np

from csim.blocks import Array
from csim.blocks.blas import blas_threads
from csim.solvers.base import Problems, Solver, Training
from csim.solvers.risk import Risk, Solution
from csim.solvers.whitening import Spectrum, estimate_spectrum


class GradientSolver(Solver):
    def solve(self, problems: Problems) -> Training:
        risk, variances = Risk.centred(problems.source, problems.targets, problems.objective)
        return self.descend(problems, risk, variances, risk.start())[1]

    @abstractmethod
    def minimize(self, problems: Problems, risk: Risk, variances: Array, start: Array) -> Solution:
        """Minimise the risk plus the penalty. `variances` are those of the features."""

    def descend(
        self, problems: Problems, risk: Risk, variances: Array, start: Array
    ) -> tuple[Array, Training]:
        """Minimise the problems that can be learned. Also return the points reached."""
        chosen, points = np.flatnonzero(risk.targets.learnable()), start.copy()
        if len(chosen) == 0:
            return points, Training(risk.hyperplanes(points), 0, True)
        risk = replace(risk, targets=risk.targets.take_problems(chosen))
        problems = replace(problems, alphas=problems.alphas[chosen])
        with blas_threads(1):
            solution = self.minimize(problems, risk, variances, points[chosen])
            points[chosen] = solution.points
            converged = solution.converged or problems.stopping.tol is None
            return points, Training(risk.hyperplanes(points), solution.iterations, converged)


def spectrum_of(problems: Problems, risk: Risk, variances: Array) -> Spectrum:
    """Return the features' covariance, or its diagonal if they are whitened or sparse."""
    if problems.is_whitened or risk.source.is_sparse:
        return Spectrum(np.maximum(variances, 1e-12 * (variances.max() or 1)), None)
    return estimate_spectrum(
        risk.source, risk.targets, risk.objective.fit_intercept, problems.random
    )
