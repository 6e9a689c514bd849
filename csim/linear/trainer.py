"""From features to hyperplanes: select columns, whiten, solve, and fold all that back in."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from csim.blocks import Array, Blocks
from csim.linear.batches import solve_in_batches
from csim.linear.blas import blas_threads
from csim.linear.exact import solve_exactly
from csim.linear.greedy import select_columns
from csim.linear.pegasos import Stopping, learnable, rule_out_absent_classes, solve
from csim.linear.problem import Hyperplanes, Objective, Targets
from csim.linear.risk import Risk
from csim.linear.source import MemorySource, feature_moments
from csim.linear.whitening import Spectrum, estimate_spectrum, fit_quick_whitening
from csim.runtime import Work
from csim.similarities.vector import feature_variances
from csim.sparse_blocks import SparseBlocks, blocks_of

# In multiplications; about a twentieth of a second.
_HURRIED_WORK = 400_000_000
_FEWEST_EPOCHS = 6
_HURRIED_ITERATIONS = 60
_HURRIED_TOLERANCE = 1e-3
# A share of the features' mean variance. Less is lost in rounding.
_LEAST_RIDGE = 1e-7


@dataclass(frozen=True)
class Training:
    planes: Hyperplanes
    iterations: int
    converged: bool


@dataclass(frozen=True)
class Trainer:
    objective: Objective
    stopping: Stopping
    # "pegasos" or "exact".
    solver: str
    whiten: bool
    # The most columns to use, and the ridge to select them under if it is not automatic.
    budget: int | None
    selection_ridge: float | None
    # Every training starts from it, so that candidates are compared on the same shuffles.
    seed: int

    def train(self, features: Blocks, targets: Targets, alphas: Array, work: Work) -> Training:
        """`alphas` has one for each problem."""
        if targets.queries is not None:
            # Sorted once, and not at each pass.
            order = targets.by_query[0]
            features, targets = features.take_rows(order), targets.take_rows(order)
        if isinstance(features, SparseBlocks) and self._stays_sparse(features, targets):
            # The intercept takes over what all the values have in common.
            done = self._train_on_some(blocks_of(features.less_fill()), targets, alphas, work)
            planes, fill = done.planes, features.fill
            intercept = planes.intercept - fill * planes.coef.sum(axis=1)
            planes = replace(planes, intercept=intercept, centre=planes.centre + fill)
            return replace(done, planes=planes)
        features = features.in_full()
        if targets.queries is not None:
            features = Blocks.of(_centred_within_queries(features.store(work), targets))
        return self._train_on_some(features, targets, alphas, work)

    def _stays_sparse(self, features: SparseBlocks, targets: Targets) -> bool:
        has_offset = self.objective.fit_intercept or targets.queries is not None
        return not self.whiten and (has_offset or features.fill == 0)

    def _train_on_some(
        self, features: Blocks, targets: Targets, alphas: Array, work: Work
    ) -> Training:
        if self.budget is None or self.budget >= features.n_cols:
            return self._train_on_all(features, targets, alphas, work)
        matrix = _held(features, work)
        columns = self._select(matrix, targets, self.budget, work)
        done = self._train_on_all(blocks_of(matrix).take_cols(columns), targets, alphas, work)
        coef, centre = np.zeros((len(alphas), features.n_cols)), np.zeros(features.n_cols)
        coef[:, columns], centre[columns] = done.planes.coef, done.planes.centre
        return replace(done, planes=replace(done.planes, coef=coef, centre=centre))

    def hurried(self, targets: Targets, n_cols: int) -> "Trainer":
        """For validation. Candidates fall into their order long before they have converged."""
        epoch_work = len(targets.values) * len(targets.outputs) * (n_cols + 100)
        if not targets.are_plain:
            epoch_work = 10 * epoch_work + 10**7
        most, tol = max(_FEWEST_EPOCHS, _HURRIED_WORK // epoch_work), self.stopping.tol
        if self.solver == "exact":
            most, tol = _HURRIED_ITERATIONS, max(tol or 0, _HURRIED_TOLERANCE)
        return replace(self, stopping=Stopping(min(self.stopping.max_iter, most), tol))

    def alpha_shares(self) -> Array:
        """What "auto" tries, in units of `alpha_unit`."""
        if self.objective.penalty == "l1":
            return np.array([0.3, 0.1, 0.03, 0.01, 0.003])
        if self.whiten or self.solver == "pegasos":
            return 10.0 ** -np.arange(5)
        return 10.0 ** -(np.arange(1, 10) if self.objective.loss == "squared" else np.arange(2, 8))

    def alpha_unit(self, features: Blocks, targets: Targets, work: Work) -> float:
        """Makes the automatic alphas follow the units of the features and of y."""
        spread = targets.spread()
        slope = float(self.objective.typical_slope(spread))
        if self.whiten:
            return slope / spread
        rows = np.arange(0, features.n_rows, max(1, features.n_rows // 1000))
        sample = _held(features.take_rows(rows), work.quietly())
        variance = float(feature_variances(sample, work).mean()) or 1.0
        if self.objective.penalty == "l1":
            return slope * float(np.sqrt(variance))
        columns = 1 if self.solver == "pegasos" else min(features.n_cols, self.budget or np.inf)
        return float(columns * variance * slope / spread)

    def _select(self, matrix: Array, targets: Targets, budget: int, work: Work) -> Array:
        objective = self.objective
        if objective.loss == "perceptron":
            objective = replace(objective, loss="squared_hinge")
        distinct = targets.take_problems(np.unique(targets.outputs, return_index=True)[1])
        risk, variances = self._risk(MemorySource(matrix), distinct, objective, work)
        unit = float(variances.mean()) or 1.0
        # The fewer the rows, the more a nearly dependent column's gain is noise.
        automatic = unit * min(3e-3, 3e7 / matrix.shape[0] ** 3)
        ridge = automatic if self.selection_ridge is None else self.selection_ridge
        with blas_threads(1):
            return select_columns(risk, variances, budget, max(ridge, _LEAST_RIDGE * unit))

    def _train_on_all(
        self, features: Blocks, targets: Targets, alphas: Array, work: Work
    ) -> Training:
        random = np.random.default_rng(self.seed)
        whitening = None
        if self.whiten:
            centred = self.objective.fit_intercept
            whitening = fit_quick_whitening(features, targets.weights, centred, random, work)
            features = whitening.apply(features)
        source = MemorySource(_held(features, work))
        if self.solver == "pegasos" and targets.are_plain:
            state, converged = solve(
                source, targets, self.objective, alphas, self.stopping, random, work
            )
            done = Training(state.hyperplanes(), state.epochs, converged)
        else:
            done = self._follow_gradients(source, targets, alphas, random, work)
        planes = done.planes if whitening is None else whitening.fold_into(done.planes)
        if targets.classes:
            planes = rule_out_absent_classes(planes, targets)
        return replace(done, planes=planes)

    def _follow_gradients(
        self,
        source: MemorySource,
        targets: Targets,
        alphas: Array,
        random: np.random.Generator,
        work: Work,
    ) -> Training:
        open_problems = np.flatnonzero(learnable(targets))
        risk, variances = self._risk(source, targets, self.objective, work)
        points = risk.start()
        if len(open_problems) == 0:
            return Training(risk.hyperplanes(points), 0, True)
        risk, alphas = (
            replace(risk, targets=targets.take_problems(open_problems)),
            alphas[open_problems],
        )
        spectrum = partial(self._spectrum, source, risk, variances, random)
        with blas_threads(1):
            if self.solver == "pegasos":
                solution = solve_in_batches(risk, spectrum(), alphas, self.stopping, random)
            else:
                max_iter, tol = self.stopping.max_iter, self.stopping.tol or 0.0
                solution = solve_exactly(risk, spectrum, variances, alphas, max_iter, tol)
            points[open_problems] = solution.points
            converged = solution.converged or self.stopping.tol is None
            return Training(risk.hyperplanes(points), solution.iterations, converged)

    def _spectrum(
        self, source: MemorySource, risk: Risk, variances: Array, random: np.random.Generator
    ) -> Spectrum:
        if self.whiten or source.is_sparse:
            return Spectrum(np.maximum(variances, 1e-12 * (variances.max() or 1)), None)
        features, centred = Blocks.of(source.features), self.objective.fit_intercept
        return estimate_spectrum(features, risk.targets.weights, centred, random, risk.work)

    @staticmethod
    def _risk(
        source: MemorySource, targets: Targets, objective: Objective, work: Work
    ) -> tuple[Risk, Array]:
        mean, variances = feature_moments(source, targets, objective.fit_intercept, work)
        return Risk(source, targets, objective, mean.astype(source.dtype), work), variances


def _held(features: Blocks, work: Work) -> Array:
    """Sparse features stay sparse, less the value of their absent entries."""
    if isinstance(features, SparseBlocks):
        sparse: Array = features.less_fill()
        return sparse
    return features.in_memory(work, "embedding")


def _centred_within_queries(features: Array, targets: Targets) -> Array:
    """Pairs within a query don't see its mean, which would mislead whitening and selection."""
    assert targets.queries is not None
    codes = np.unique(targets.queries, return_inverse=True)[1]
    shares = (1 / np.bincount(codes))[codes].astype(features.dtype)
    features -= (csr_array((shares, (codes, np.arange(len(codes))))) @ features)[codes]
    return features
