"""From features to hyperplanes: select columns, whiten, solve, and fold all that back in."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from csim.blocks import Array, Blocks
from csim.inputs.spread import feature_variances
from csim.linear.batches import solve_in_batches
from csim.linear.blas import blas_threads
from csim.linear.exact import solve_exactly
from csim.linear.greedy import select_columns
from csim.linear.moments import feature_moments
from csim.linear.objective import Objective
from csim.linear.pegasos import solve
from csim.linear.problem import Hyperplanes, Targets, learnable, rule_out_absent_classes
from csim.linear.risk import Risk
from csim.linear.source import BlockSource, LocalSource
from csim.linear.stopping import Stopping
from csim.linear.whitening import Spectrum, Whitening, estimate_spectrum, fit_quick_whitening
from csim.runtime import Work
from csim.sparse_blocks import SparseBlocks

# In multiplications; about a twentieth of a second.
_HURRIED_WORK = 400_000_000
_FEWEST_EPOCHS = 6
_HURRIED_ITERATIONS = 60
_HURRIED_TOLERANCE = 1e-3
# A share of the features' mean variance. Less is lost in rounding.
_LEAST_RIDGE = 1e-7
_STARTING_ROWS = (2048, 100_000)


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

    def train(self, source: BlockSource, targets: Targets, alphas: Array) -> Training:
        """`alphas` has one for each problem."""
        if not isinstance(source, LocalSource):
            return self._train_on_some(source, targets, alphas)
        features, work = source.features, source.work
        if targets.queries is not None:
            # Sorted once, and not at each pass.
            order = targets.by_query[0]
            features, targets = features.take_rows(order), targets.take_rows(order)
        if isinstance(features, SparseBlocks) and self._stays_sparse(features, targets):
            # The intercept takes over what all the values have in common.
            done = self._train_on_some(LocalSource.of(features.less_fill(), work), targets, alphas)
            planes, fill = done.planes, features.fill
            intercept = planes.intercept - fill * planes.coef.sum(axis=1)
            planes = replace(planes, intercept=intercept, centre=planes.centre + fill)
            return replace(done, planes=planes)
        source = LocalSource(features.in_full(), work, targets.queries)
        return self._train_on_some(
            source if targets.queries is None else source.held(), targets, alphas
        )

    def _stays_sparse(self, features: SparseBlocks, targets: Targets) -> bool:
        has_offset = self.objective.fit_intercept or targets.queries is not None
        return not self.whiten and (has_offset or features.fill == 0)

    def _train_on_some(self, source: BlockSource, targets: Targets, alphas: Array) -> Training:
        if self.budget is None or self.budget >= source.n_cols:
            return self._train_on_all(source, targets, alphas)
        source = source.held()
        columns = self._select(source, targets, self.budget)
        done = self._train_on_all(source.take_cols(columns), targets, alphas)
        coef, centre = np.zeros((len(alphas), source.n_cols)), np.zeros(source.n_cols)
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
        some = features.take_rows(rows)
        sample = some.less_fill() if isinstance(some, SparseBlocks) else some.store(work.quietly())
        variance = float(feature_variances(sample, work).mean()) or 1.0
        if self.objective.penalty == "l1":
            return slope * float(np.sqrt(variance))
        columns = 1 if self.solver == "pegasos" else min(features.n_cols, self.budget or np.inf)
        return float(columns * variance * slope / spread)

    def _select(self, source: BlockSource, targets: Targets, budget: int) -> Array:
        objective = self.objective
        if objective.loss == "perceptron":
            objective = replace(objective, loss="squared_hinge")
        distinct = targets.take_problems(np.unique(targets.outputs, return_index=True)[1])
        risk, variances = _risk(source, distinct, objective)
        unit = float(variances.mean()) or 1.0
        # The fewer the rows, the more a nearly dependent column's gain is noise.
        automatic = unit * min(3e-3, 3e7 / source.n_rows**3)
        ridge = automatic if self.selection_ridge is None else self.selection_ridge
        with blas_threads(1):
            return select_columns(risk, variances, budget, max(ridge, _LEAST_RIDGE * unit))

    def _train_on_all(self, source: BlockSource, targets: Targets, alphas: Array) -> Training:
        random = np.random.default_rng(self.seed)
        whitening = None
        if self.whiten:
            whitening = fit_quick_whitening(source, targets, self.objective.fit_intercept, random)
        whitened = source if whitening is None else source.then(whitening.apply)
        if whitening is not None and not whitened.fits and self.solver == "exact":
            done = self._whiten_the_weights(source, whitening, targets, alphas, random)
        else:
            done = self._solve(whitened.held(), targets, alphas, random)
            if whitening is not None:
                done = replace(done, planes=whitening.fold_into(done.planes))
        planes = rule_out_absent_classes(done.planes, targets) if targets.classes else done.planes
        return replace(done, planes=planes)

    def _solve(
        self, source: BlockSource, targets: Targets, alphas: Array, random: np.random.Generator
    ) -> Training:
        if self.solver == "pegasos" and targets.are_plain:
            assert isinstance(source, LocalSource)
            state, converged = solve(source, targets, self.objective, alphas, self.stopping, random)
            return Training(state.hyperplanes(), state.epochs, converged)
        risk, variances = _risk(source, targets, self.objective)
        return self._follow_gradients(risk, variances, alphas, risk.start(), random)[1]

    def _whiten_the_weights(
        self,
        source: BlockSource,
        whitening: Whitening,
        targets: Targets,
        alphas: Array,
        random: np.random.Generator,
    ) -> Training:
        """Whitening streamed features again at each pass would cost far more than making them.
        The passes start from the optimum on as many rows as can be held."""
        room = source.work.max_bytes // (source.n_cols * source.dtype.itemsize)
        some, own = source.thinned(int(np.clip(room, *_STARTING_ROWS)), targets, random)
        some = some.then(whitening.apply)
        small, variances = _risk(some.held(), own, self.objective)
        centre = whitening.centre.astype(source.dtype)
        risk = Risk(source, targets, self.objective, centre, directions=whitening.directions)
        start = risk.start()
        if some.fits:
            small = replace(small, centre=np.zeros_like(small.centre))
            start = self._follow_gradients(small, variances, alphas, start, random)[0]
        return self._follow_gradients(risk, variances, alphas, start, random)[1]

    def _follow_gradients(
        self, risk: Risk, variances: Array, alphas: Array, start: Array, random: np.random.Generator
    ) -> tuple[Array, Training]:
        """Gives the points too."""
        open_problems, points = np.flatnonzero(learnable(risk.targets)), start.copy()
        if len(open_problems) == 0:
            return points, Training(risk.hyperplanes(points), 0, True)
        risk = replace(risk, targets=risk.targets.take_problems(open_problems))
        alphas, spectrum = alphas[open_problems], partial(self._spectrum, risk, variances, random)
        with blas_threads(1):
            if self.solver == "pegasos":
                solution = solve_in_batches(risk, spectrum(), alphas, self.stopping, random)
            else:
                limits = self.stopping.max_iter, self.stopping.tol or 0.0
                solution = solve_exactly(
                    risk, spectrum, variances, alphas, *limits, points[open_problems]
                )
            points[open_problems] = solution.points
            converged = solution.converged or self.stopping.tol is None
            return points, Training(risk.hyperplanes(points), solution.iterations, converged)

    def _spectrum(self, risk: Risk, variances: Array, random: np.random.Generator) -> Spectrum:
        if self.whiten or risk.source.is_sparse:
            return Spectrum(np.maximum(variances, 1e-12 * (variances.max() or 1)), None)
        return estimate_spectrum(risk.source, risk.targets, self.objective.fit_intercept, random)


def _risk(source: BlockSource, targets: Targets, objective: Objective) -> tuple[Risk, Array]:
    mean, variances = feature_moments(source, targets, objective.fit_intercept)
    return Risk(source, targets, objective, mean.astype(source.dtype)), variances
