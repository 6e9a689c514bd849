"""From features to hyperplanes: select columns, whiten, solve, and fold all that back in."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from csim import defaults
from csim.blocks import Array, Blocks
from csim.blocks.blas import blas_threads
from csim.blocks.sparse import SparseBlocks
from csim.solvers.base import Problems, Solver, Stopping, Training
from csim.solvers.greedy import select_columns
from csim.solvers.kernel_penalty import fit_kernel_penalty, fit_kernel_whitening
from csim.solvers.moments import feature_moments
from csim.solvers.newton import NewtonSolver
from csim.solvers.objective import Objective
from csim.solvers.quadratic import Quadratic
from csim.solvers.risk import Risk
from csim.solvers.source import BlockSource, LocalSource
from csim.solvers.takeover import is_one_logistic, solver_for_streaming, suits_the_width
from csim.solvers.targets import Targets
from csim.solvers.whitening import Whitening, fit_cholesky_whitening, whitening_floor

# A share of the features' mean variance. Less is lost in rounding.
_LEAST_RIDGE = 1e-7


@dataclass(frozen=True)
class Trainer:
    objective: Objective
    stopping: Stopping
    solver: Solver
    whiten: bool | Literal["kernel"]
    # The most columns to use, and the ridge to select them under if it is not automatic.
    budget: int | None
    selection_ridge: float | None
    # Every training starts from it, so that candidates are compared on the same shuffles.
    seed: int
    # The share of the rows that is informative, which is below 1 if one class has nearly all.
    row_share: float = 1.0
    # For `whiten="kernel"`: W, such that the penalty is wᵀ|W|w. It has a row for each feature.
    among: Blocks | None = None
    # Whether W is known to be positive semidefinite, which spares a test.
    is_definite: bool = False
    # If given, another solver may take over from `solver` where the features are many or streamed,
    # under this stopping rule.
    takeover: Stopping | None = None

    def train(self, source: BlockSource, targets: Targets, alphas: Array) -> Training:
        """Solve each problem of the targets under its own alpha."""
        if not isinstance(source, LocalSource):
            return self._train_on_some(source, targets, alphas)
        features, work = source.features, source.work
        if targets.queries is not None:
            # Sorted once, and not at each pass.
            order = targets.order_by_query()
            features, targets = features.take_rows(order), targets.take_rows(order)
        if isinstance(features, SparseBlocks) and self._stays_sparse(features, targets):
            # The intercept takes over what all the values have in common.
            done = self._train_on_some(LocalSource.of(features.minus_fill(), work), targets, alphas)
            planes, fill = done.planes, features.fill
            intercept = planes.intercept - fill * planes.coef.sum(axis=1)
            planes = replace(planes, intercept=intercept, centre=planes.centre + fill)
            return done._replace(planes=planes)
        source = LocalSource(features.densified(), work, targets.queries)
        source = source if targets.queries is None else source.cached()
        return self._train_on_some(source, targets, alphas)

    def _stays_sparse(self, features: SparseBlocks, targets: Targets) -> bool:
        has_offset = self.objective.fit_intercept or targets.queries is not None
        return not self.whiten and (has_offset or features.fill == 0)

    def _train_on_some(self, source: BlockSource, targets: Targets, alphas: Array) -> Training:
        if self.budget is None or self.budget >= source.n_cols:
            return self._train_on_all(source, targets, alphas)
        source = source.cached()
        columns = self._select(source, targets, self.budget)
        among = self.among and self.among.take_cols(columns).take_rows(columns)
        done = replace(self, among=among)._train_on_all(source.take_cols(columns), targets, alphas)
        coef, centre = np.zeros((len(alphas), source.n_cols)), np.zeros(source.n_cols)
        coef[:, columns], centre[columns] = done.planes.coef, done.planes.centre
        return done._replace(planes=replace(done.planes, coef=coef, centre=centre))

    def _select(self, source: BlockSource, targets: Targets, budget: int) -> Array:
        objective = self.objective
        if objective.loss == "perceptron":
            objective = replace(objective, loss="squared_hinge")
        distinct = targets.take_problems(np.unique(targets.outputs, return_index=True)[1])
        risk, variances = Risk.centred(source, distinct, objective)
        unit = float(variances.mean()) or 1.0
        share, factor = defaults.SELECTION_RIDGE
        automatic = unit * min(share, factor / source.n_rows**3)
        ridge = automatic if self.selection_ridge is None else self.selection_ridge
        with blas_threads(1):
            return select_columns(risk, variances, budget, max(ridge, _LEAST_RIDGE * unit))

    def _train_on_all(self, source: BlockSource, targets: Targets, alphas: Array) -> Training:
        random, objective = np.random.default_rng(self.seed), self.objective
        problems = Problems(
            source, targets, objective, alphas, self.stopping, random, self.whiten is True
        )
        if self.takeover is not None and suits_the_width(problems):
            done = self._solve_wide(replace(problems, stopping=self.takeover))
        elif self.takeover is not None and self.among is not None and is_one_logistic(problems):
            done = self._solve_wide(problems)
        elif (whitening := self._fit_whitening(problems)) is not None:
            solver, problems = self._solver_for(problems, whitening)
            done = solver.solve_whitened(problems, whitening)
        else:
            solver, problems = self._solver_for(problems, None)
            done = solver.solve(replace(problems, source=source.cached()))
        return done._replace(planes=targets.with_constant_scores(done.planes))

    def _fit_whitening(self, problems: Problems) -> Whitening | None:
        source, targets, centred = problems.source, problems.targets, self.objective.fit_intercept
        if self.among is not None:
            centre = feature_moments(source, targets, centred)[0].astype(source.dtype)
            among = self.among.in_memory(source.work.quietly())
            return fit_kernel_whitening(among, centre.astype(np.float64))
        if self.whiten:
            return fit_cholesky_whitening(source, targets, centred, problems.random, self.row_share)
        return None

    def _solver_for(
        self, problems: Problems, whitening: Whitening | None
    ) -> tuple[Solver, Problems]:
        if self.takeover is None:
            return self.solver, problems
        if (solver := solver_for_streaming(self.solver, problems, whitening)) is None:
            return self.solver, problems
        stopping = self.takeover if self.solver.is_stochastic else self.stopping
        return solver, replace(problems, stopping=stopping)

    def _solve_wide(self, problems: Problems) -> Training:
        """Solve under the penalty that whitening would give, but on the features as they are."""
        penalty = Quadratic()
        if self.among is not None:
            penalty = fit_kernel_penalty(self.among, self.is_definite, problems.source.work)
        source = problems.source.cached().partly_cached()
        risk, variances = Risk.centred(source, problems.targets, self.objective)
        if self.whiten and self.among is None:
            floor = whitening_floor(source, risk.centre, float(variances.sum()), self.row_share)
            penalty = Quadratic(floor, has_covariance=True)
        return NewtonSolver(penalty).descend(problems, risk, variances, risk.start())[1]
