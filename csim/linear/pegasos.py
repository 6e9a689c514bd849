"""Pegasos on a block source: its state between passes, and its stopping rule."""

from dataclasses import replace

import numpy as np

from csim import _core
from csim.blocks import Array
from csim.linear.moments import feature_moments
from csim.linear.objective import Objective
from csim.linear.problem import Hyperplanes, Targets, learnable
from csim.linear.source import LocalSource
from csim.linear.stopping import Stopping
from csim.sparse_blocks import blocks_of, native_rows

# The columns of `scalars`, as in solvers/pegasos.hpp.
_ALPHA, _TARGET_SCALE, _SLOPE_ENERGY, _INTERCEPT, _MEAN_INTERCEPT = range(5)
# Short of both of these, the objective can stand still by chance.
_FEWEST_STEPS = 4000
_MANY_EPOCHS = 128
_ENOUGH_ROWS = 8192
_ROWS_FOR_THE_OBJECTIVE = 100_000


class Pegasos:
    """Several problems on the same features, trained in the same passes."""

    def __init__(self, n_problems: int, n_cols: int) -> None:
        self.weights = np.zeros((n_problems, n_cols))
        self.mean_weights = np.zeros((n_problems, n_cols))
        self.scalars = np.zeros((n_problems, 5))
        self.steps = 0
        self.epochs = 0
        # Of the rows seen so far. The intercepts are those of features less the centre.
        self.rows_seen = 0
        self.weight_seen = 0.0
        self.centre = np.zeros(n_cols)
        self.mean_square_length = 0.0

    def observe(self, source: LocalSource, targets: Targets, objective: Objective) -> None:
        """Takes in the position and scale of new rows, which set the step sizes."""
        total = targets.total_weight
        # They set the pace and not the optimum, so some of the rows will do.
        stride = max(1, len(targets.values) // _ENOUGH_ROWS) if targets.weights is None else 1
        centred = objective.fit_intercept and not source.is_sparse
        some = _overview(source, targets, _ENOUGH_ROWS)
        centre, variances = feature_moments(*some, centred, 1 if source.is_streamed else stride)
        spread = float(variances.sum())
        share = total / (self.weight_seen + total)
        move = centre - self.centre
        self.mean_square_length += share * (spread - self.mean_square_length)
        if self.rows_seen:
            self.mean_square_length += share * (1 - share) * float(move @ move)
        # In the working precision, so that the core subtracts exactly this centre.
        moved = (self.centre + share * move).astype(source.dtype).astype(np.float64)
        moved *= not source.is_sparse
        self.scalars[:, _INTERCEPT] += self.weights @ (moved - self.centre)
        self.scalars[:, _MEAN_INTERCEPT] += self.mean_weights @ (moved - self.centre)
        self.centre = moved
        self._observe_targets(targets, objective)
        self.rows_seen += len(targets.values)
        self.weight_seen += total

    def _observe_targets(self, targets: Targets, objective: Objective) -> None:
        scale = np.ones(len(self.scalars))
        if not targets.classes:
            values = targets.values[:, targets.outputs]
            if objective.fit_intercept and not self.rows_seen:
                mean = np.average(values, axis=0, weights=targets.weights)
                self.scalars[:, _INTERCEPT] = self.scalars[:, _MEAN_INTERCEPT] = mean
            with np.errstate(over="ignore"):
                squares = (values - self.scalars[:, _MEAN_INTERCEPT]) ** 2
                scale = np.sqrt(np.average(squares, axis=0, weights=targets.weights))
            if not np.isfinite(scale).all():
                raise ValueError("The squares of y overflow. Rescale it.")
            scale = np.maximum(scale, 1e-100)
        slope = objective.typical_slope(scale)
        for column, least in ((_TARGET_SCALE, scale), (_SLOPE_ENERGY, slope**2)):
            self.scalars[:, column] = np.maximum(self.scalars[:, column], least)

    def train(
        self,
        source: LocalSource,
        targets: Targets,
        objective: Objective,
        alphas: Array,
        problems: Array,
        epochs: int,
        random: np.random.Generator,
    ) -> None:
        """Runs some epochs on the numbered problems."""
        self.scalars[:, _ALPHA] = alphas
        row_length = np.sqrt(self.mean_square_length) or 1.0
        settings = _core.PegasosSettings(
            objective.native_loss, objective.radius, objective.fit_intercept, row_length
        )
        chosen = targets.take_problems(problems)
        if chosen.weights is not None:
            chosen = replace(chosen, weights=chosen.weights * (self.rows_seen / self.weight_seen))
        centre = self.centre.astype(source.dtype)
        state = self.weights[problems], self.mean_weights[problems], self.scalars[problems]
        for rows, features, order in source.walk_shuffled(epochs, random):
            run = source.work.run(len(order) * len(problems) * (10 + 0.05 * source.n_cols))
            native = chosen.take_rows(rows).native()
            at = (*state, self.steps)
            if source.is_sparse:
                _core.sparse_pegasos_steps(settings, native_rows(features), native, order, at, run)
            else:
                _core.pegasos_steps(settings, features, centre, native, order, at, run)
            self.steps += len(order)
        if not all(np.isfinite(part).all() for part in state):
            raise ValueError(f"The solver overflowed {source.dtype}. Rescale the features or y.")
        self.weights[problems], self.mean_weights[problems], self.scalars[problems] = state
        self.epochs += epochs

    def hyperplanes(self) -> Hyperplanes:
        intercept = self.scalars[:, _MEAN_INTERCEPT] - self.mean_weights @ self.centre
        return Hyperplanes(self.mean_weights.copy(), intercept, self.centre)

    def objectives(
        self,
        source: LocalSource,
        targets: Targets,
        objective: Objective,
        problems: Array,
    ) -> Array:
        """At the averaged weights. For the perceptron, the weighted share of mistakes."""
        coef, scalars = self.mean_weights[problems], self.scalars[problems]
        losses = self._mean_losses(
            source,
            targets.take_problems(problems),
            objective,
            coef,
            scalars[:, _MEAN_INTERCEPT],
        )
        if objective.loss == "perceptron":
            return losses
        values: Array = losses + objective.penalties(coef, scalars[:, _ALPHA])
        return values

    def keep_separating_iterates(
        self,
        source: LocalSource,
        targets: Targets,
        objective: Objective,
        problems: Array,
    ) -> None:
        """A perceptron's last iterate separates the data long before its average does."""
        coef, intercept = self.weights[problems], self.scalars[problems, _INTERCEPT]
        mistakes = self._mean_losses(
            source, targets.take_problems(problems), objective, coef, intercept
        )
        done = problems[mistakes == 0]
        self.mean_weights[done] = self.weights[done]
        self.scalars[done, _MEAN_INTERCEPT] = self.scalars[done, _INTERCEPT]

    def _mean_losses(
        self,
        source: LocalSource,
        targets: Targets,
        objective: Objective,
        coef: Array,
        intercept: Array,
    ) -> Array:
        sums, offsets = np.zeros(len(coef)), np.zeros((len(coef), 1))
        for rows, features in source.walk():
            block = targets.take_rows(rows)
            scores = blocks_of(features).project(coef, self.centre, intercept)
            sums += block.differentiate(scores, offsets, objective, 1.0, source.work).sums[:, 1]
        return sums / targets.total_weight


def solve(
    source: LocalSource,
    targets: Targets,
    objective: Objective,
    alphas: Array,
    stopping: Stopping,
    random: np.random.Generator,
) -> tuple[Pegasos, bool]:
    """Trains each problem until it has converged, and says whether all did.

    The gap to the optimum falls about as 1 / t, so what the second half of the epochs has gained
    estimates what is left. That is measured after 1, 2, 3, 4, 6, 8, 12, ... epochs.
    """
    solver = Pegasos(len(alphas), source.n_cols)
    solver.observe(source, targets, objective)
    active = np.flatnonzero(learnable(targets))
    history: dict[int, Array] = {}
    overview = _overview(source, targets, _ROWS_FOR_THE_OBJECTIVE)
    with source.work.progress("training", stopping.max_iter, " epochs") as report:
        while len(active) and solver.epochs < stopping.max_iter:
            epochs = min(stopping.max_iter, _next_checkpoint(solver.epochs))
            solver.train(source, targets, objective, alphas, active, epochs - solver.epochs, random)
            report(epochs)
            is_perceptron = objective.loss == "perceptron"
            if is_perceptron and (stopping.tol is not None or epochs == stopping.max_iter):
                solver.keep_separating_iterates(source, targets, objective, active)
            if stopping.tol is None:
                continue
            history[epochs] = np.zeros(len(alphas))
            history[epochs][active] = solver.objectives(*overview, objective, active)
            settled = _settled(history, solver, objective, stopping.tol)
            active = active[~settled[active]]
    return solver, stopping.tol is None or len(active) == 0


def _overview(source: LocalSource, targets: Targets, count: int) -> tuple[LocalSource, Targets]:
    """Some of the rows, if a look at all would mean computing them again."""
    return (
        source.thinned(count, targets, np.random.default_rng(0))
        if source.is_streamed
        else (source, targets)
    )


def _next_checkpoint(epochs: int) -> int:
    return epochs + max(1, 2 ** epochs.bit_length() // 4)


def _settled(history: dict[int, Array], solver: Pegasos, objective: Objective, tol: float) -> Array:
    now = history[solver.epochs]
    halfway = max((epoch for epoch in history if 2 * epoch <= solver.epochs), default=0)
    settled: Array = now == 0
    if halfway == 0 or (solver.steps < _FEWEST_STEPS and solver.epochs < _MANY_EPOCHS):
        return settled
    recent = np.array([values for epoch, values in history.items() if epoch >= halfway])
    if objective.loss == "perceptron":
        # Mistakes fall in fits and starts, so a plateau must be long to count.
        patient = solver.epochs >= 16 and (solver.epochs >= 512 or solver.steps >= 2e6)
        settled |= patient & (recent.min(axis=0) >= (1 - tol) * recent[0])
        return settled
    # An optimum of zero is never met to a relative tolerance, so tol² of the start will do too.
    scale = solver.scalars[:, _TARGET_SCALE]
    start = scale * objective.typical_slope(scale)
    settled |= np.ptp(recent, axis=0) <= tol * (now + tol * start)
    return settled
