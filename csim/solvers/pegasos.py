"""Pegasos on a block source: its state between passes, and its stopping rule."""

from dataclasses import dataclass, replace

import numpy as np

from csim import _core
from csim.blocks import Array
from csim.blocks.sparse import blocks_of, native_rows
from csim.solvers.base import Problems, Solver, Training
from csim.solvers.moments import feature_moments
from csim.solvers.objective import Objective
from csim.solvers.source import LocalSource
from csim.solvers.targets import Hyperplanes, Loss, Targets
from csim.support.state import require, require_array, require_finite

# The columns of `scalars`, as in solvers/pegasos.hpp.
_ALPHA, _TARGET_SCALE, _SLOPE_ENERGY, _INTERCEPT, _MEAN_INTERCEPT = range(5)
# Short of both of these, the objective can stand still by chance.
_FEWEST_STEPS = 4000
_MANY_EPOCHS = 128
_ENOUGH_ROWS = 8192
_ROWS_FOR_THE_OBJECTIVE = 100_000


class PegasosSolver(Solver):
    is_stochastic = True

    def solve(self, problems: Problems) -> Training:
        state, converged = run_pegasos(problems)
        return Training(state.hyperplanes(), state.epochs, converged)


@dataclass
class PegasosState:
    """Several problems on the same features, trained in the same passes."""

    # A row for each problem.
    weights: Array
    mean_weights: Array
    scalars: Array
    # Of the rows seen so far. The intercepts are those of features less the centre.
    centre: Array
    rows_seen: int = 0
    weight_seen: float = 0.0
    mean_square_length: float = 0.0
    steps: int = 0
    epochs: int = 0

    @staticmethod
    def zeros(n_problems: int, n_cols: int) -> "PegasosState":
        weights = np.zeros((n_problems, n_cols))
        return PegasosState(weights, weights.copy(), np.zeros((n_problems, 5)), np.zeros(n_cols))

    def check_state(self) -> None:
        require_array(self.centre, "the solver's centre", (None,))
        require_array(self.scalars, "the solver's scalars", (None, 5))
        for weights in (self.weights, self.mean_weights):
            require_array(weights, "the solver's weights", (len(self.scalars), len(self.centre)))
        require_finite("a sum of the solver's", self.weight_seen, self.mean_square_length)
        counts = (self.steps, self.epochs, self.rows_seen)
        require(all(0 <= count < 2**62 for count in counts), "a count is out of range")

    def observe(self, problems: Problems) -> None:
        """Take in the position and scale of new rows, which set the step sizes."""
        source, targets, objective = problems.source, problems.targets, problems.objective
        total = targets.total_weight
        # They set the step sizes and not the optimum, so some of the rows will do.
        is_strided = targets.weights is None and not source.is_streamed
        stride = max(1, len(targets.values) // _ENOUGH_ROWS) if is_strided else 1
        centred = objective.fit_intercept and not source.is_sparse
        some = _rows_to_monitor(problems, _ENOUGH_ROWS)
        centre, variances = feature_moments(some.source, some.targets, centred, stride)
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
        if not targets.kind.has_classes:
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

    def train(self, problems: Problems, active: Array, epochs: int) -> None:
        """Run some epochs on the numbered problems."""
        source, objective = problems.source, problems.objective
        assert isinstance(source, LocalSource)
        self.scalars[:, _ALPHA] = problems.alphas
        row_length = np.sqrt(self.mean_square_length) or 1.0
        settings = _core.PegasosSettings(
            objective.native_loss, objective.radius, objective.fit_intercept, row_length
        )
        chosen = problems.targets.take_problems(active)
        if chosen.weights is not None:
            chosen = replace(chosen, weights=chosen.weights * (self.rows_seen / self.weight_seen))
        centre = self.centre.astype(source.dtype)
        state = self.weights[active], self.mean_weights[active], self.scalars[active]
        for rows, features, order in source.iter_shuffled(epochs, problems.random):
            run = source.work.run(len(order) * len(active) * (10 + 0.05 * source.n_cols))
            native = chosen.take_rows(rows).native()
            at = (*state, self.steps)
            if source.is_sparse:
                _core.sparse_pegasos_steps(settings, native_rows(features), native, order, at, run)
            else:
                _core.pegasos_steps(settings, features, centre, native, order, at, run)
            self.steps += len(order)
        if not all(np.isfinite(part).all() for part in state):
            raise ValueError(f"The solver overflowed {source.dtype}. Rescale the features or y.")
        self.weights[active], self.mean_weights[active], self.scalars[active] = state
        self.epochs += epochs

    def hyperplanes(self) -> Hyperplanes:
        intercept = self.scalars[:, _MEAN_INTERCEPT] - self.mean_weights @ self.centre
        return Hyperplanes(self.mean_weights.copy(), intercept, self.centre)

    def objectives(self, problems: Problems, active: Array) -> Array:
        """Return those at the averaged weights. For the perceptron, its share of mistakes."""
        coef, scalars = self.mean_weights[active], self.scalars[active]
        losses = self._mean_losses(problems, active, coef, scalars[:, _MEAN_INTERCEPT])
        if problems.objective.loss != "perceptron":
            losses += problems.objective.penalties(coef, scalars[:, _ALPHA])
        return losses

    def keep_separating_iterates(self, problems: Problems, active: Array) -> None:
        """Replace a perceptron's average by its last iterate, if that separates the data."""
        coef, intercept = self.weights[active], self.scalars[active, _INTERCEPT]
        done = active[self._mean_losses(problems, active, coef, intercept) == 0]
        self.mean_weights[done] = self.weights[done]
        self.scalars[done, _MEAN_INTERCEPT] = self.scalars[done, _INTERCEPT]

    def _mean_losses(self, problems: Problems, active: Array, coef: Array, bias: Array) -> Array:
        source, targets = problems.source, problems.targets.take_problems(active)
        assert isinstance(source, LocalSource)
        sums, loss = np.zeros(len(coef)), Loss(problems.objective, np.zeros((len(coef), 1)))
        for rows, features in source.iter_blocks():
            scores = blocks_of(features).project(coef, self.centre, bias)
            sums += targets.take_rows(rows).differentiate(scores, loss, source.work).sums[:, 1]
        return sums / targets.total_weight


def run_pegasos(problems: Problems) -> tuple[PegasosState, bool]:
    """Train each problem until it has converged, and tell whether all did.

    The gap to the optimum falls about as 1 / t, so what the second half of the epochs has gained
    estimates what is left. That is measured after 1, 2, 3, 4, 6, 8, 12, ... epochs.
    """
    source, objective, stopping = problems.source, problems.objective, problems.stopping
    solver = PegasosState.zeros(len(problems.alphas), source.n_cols)
    solver.observe(problems)
    active = np.flatnonzero(problems.targets.learnable())
    history: dict[int, Array] = {}
    monitored = _rows_to_monitor(problems, _ROWS_FOR_THE_OBJECTIVE)
    with source.work.progress("training", stopping.max_iter, " epochs") as report:
        while len(active) and solver.epochs < stopping.max_iter:
            epochs = min(stopping.max_iter, _next_checkpoint(solver.epochs))
            solver.train(problems, active, epochs - solver.epochs)
            report(epochs)
            is_perceptron = objective.loss == "perceptron"
            if is_perceptron and (stopping.tol is not None or epochs == stopping.max_iter):
                solver.keep_separating_iterates(problems, active)
            if stopping.tol is None:
                continue
            history[epochs] = np.zeros(len(problems.alphas))
            history[epochs][active] = solver.objectives(monitored, active)
            settled = _settled(history, solver, objective, stopping.tol)
            active = active[~settled[active]]
    return solver, stopping.tol is None or len(active) == 0


def _rows_to_monitor(problems: Problems, count: int) -> Problems:
    """Return the problems on all the rows if they are stored, and otherwise on a sample."""
    if not problems.source.is_streamed:
        return problems
    source, targets = problems.source.subsample(count, problems.targets, np.random.default_rng(0))
    return replace(problems, source=source, targets=targets)


def _next_checkpoint(epochs: int) -> int:
    return epochs + max(1, 2 ** epochs.bit_length() // 4)


def _settled(
    history: dict[int, Array], solver: PegasosState, objective: Objective, tol: float
) -> Array:
    now = history[solver.epochs]
    halfway = max((epoch for epoch in history if 2 * epoch <= solver.epochs), default=0)
    settled: Array = now == 0
    if halfway == 0 or (solver.steps < _FEWEST_STEPS and solver.epochs < _MANY_EPOCHS):
        return settled
    recent = np.array([values for epoch, values in history.items() if epoch >= halfway])
    if objective.loss == "perceptron":
        # Mistakes fall unevenly, so a plateau must be long to count.
        is_long = solver.epochs >= 16 and (solver.epochs >= 512 or solver.steps >= 2e6)
        settled |= is_long & (recent.min(axis=0) >= (1 - tol) * recent[0])
        return settled
    # An optimum of zero is never met to a relative tolerance, so tol² of the start will do too.
    scale = solver.scalars[:, _TARGET_SCALE]
    start = scale * objective.typical_slope(scale)
    settled |= np.ptp(recent, axis=0) <= tol * (now + tol * start)
    return settled
