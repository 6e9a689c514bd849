"""The targets of a linear problem, and its solution."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from csim import _core
from csim.blocks import Array, Blocks, Selection, Work
from csim.solvers.objective import Objective

# The score of a class that has no weight, so that it is never predicted.
ABSENT_SCORE = -1e30


class Derivatives(NamedTuple):
    """The weighted losses, and their derivatives by the scores."""

    # For each problem: the smoothed loss, the true one, and the slope at each offset.
    sums: Array
    # A row for each sample.
    slopes: Array
    curvatures: Array | None


class Loss(NamedTuple):
    """A row's loss, which is summed over its score plus each of its problem's offsets."""

    objective: Objective
    # A row for each problem. Usually it holds just the intercept.
    offsets: Array
    # How wide the rounding of corners is.
    smoothing: float = 1.0


@dataclass(frozen=True)
class Hyperplanes:
    """The scores are features @ coef.T + intercept."""

    coef: Array
    intercept: Array
    # A typical row. Scoring around it keeps large features from cancelling in float32.
    centre: Array
    # A row for each problem, if the scores are cut into ranks.
    thresholds: Array | None = None

    def scores(self, features: Blocks) -> Blocks:
        centre = self.centre.astype(features.dtype)
        return features.project(self.coef, centre, self.intercept + self.coef @ centre)


class TargetKind:
    """How a loss compares scores with targets. This base class is for plain numbers."""

    # How the core reads the values: as class numbers, or as ranks with an offset between each two.
    has_classes = False
    has_ranks = False
    # Whether the classes come as a column of ±1 each, and not as numbers.
    has_indicators = False
    # Whether each term of the loss depends on one score and the intercept alone.
    is_separable = True

    def columns(self, values: Array, outputs: Array) -> Array:
        """Return what least squares would fit, with a column for each of these outputs."""
        return values[:, outputs]

    def spread(self, targets: "Targets") -> float:
        """Return how far the scores have to vary: y's standard deviation, or else a margin of 1."""
        if self.has_classes or not self.is_separable:
            return 1.0
        values, weights = targets.values, targets.weights
        with np.errstate(over="ignore"):
            squares = np.square(values - np.average(values, axis=0, weights=weights))
            spread = float(np.sqrt(np.average(squares, axis=0, weights=weights).mean()))
        if not np.isfinite(spread):
            raise ValueError("The squares of y overflow. Rescale it.")
        return spread or 1.0

    def constant_scores(self, targets: "Targets") -> Array:
        """Return the score of each problem that has nothing to learn, and NaN for the others."""
        return np.full(len(targets.outputs), np.nan)

    def offset_basis(self, fit_intercept: bool) -> tuple[Array, Array]:
        """Return `fixed` and `basis`, such that the offsets are fixed + free values @ basis."""
        return np.zeros(1), np.ones((int(fit_intercept), 1))

    def initial_offsets(self, targets: "Targets") -> Array | float:
        """Return the free values that a solver starts from."""
        return 0.0

    def split_offsets(self, offsets: Array) -> tuple[Array, Array | None]:
        """Return each problem's intercept and thresholds."""
        return offsets[:, 0], None

    def sum_losses(
        self, targets: "Targets", scores: Blocks, loss: Loss, out: Derivatives, work: Work
    ) -> Array:
        """Write the slopes and curvatures into `out`, and return the sums."""

        def consumer(producer: _core.Producer, chunk: slice, run: _core.Run) -> Array:
            return _core.differentiate_rows(
                producer,
                loss.offsets,
                ranks=self.has_ranks,
                targets=targets.take_rows(chunk).native(),
                loss=loss.objective.native_loss,
                smoothing=loss.smoothing,
                slopes=out.slopes[chunk],
                curvatures=None if out.curvatures is None else out.curvatures[chunk],
                run=run,
            )

        costed = replace(scores, row_cost=scores.row_cost + 15 * loss.offsets.size)
        sums: Array = np.sum(costed.consume(consumer, work.quietly(), "losses"), axis=0)
        return sums.reshape(scores.n_cols, -1)


@dataclass(frozen=True)
class Targets:
    """The targets of several problems on the same rows."""

    kind: TargetKind
    # float64: one column of class numbers, or a column for each output.
    values: Array
    # None when all are 1.
    weights: Array | None
    # For each problem, its positive class or its column.
    outputs: Array
    # Each row's query, if the loss compares the rows of a query with each other.
    queries: Array | None = None

    @staticmethod
    def none(n_rows: int) -> "Targets":
        return Targets(TargetKind(), np.empty((n_rows, 0)), None, np.empty(0, np.int64))

    @property
    def total_weight(self) -> float:
        return float(len(self.values) if self.weights is None else self.weights.sum())

    def take_rows(self, rows: Selection | None) -> "Targets":
        if rows is None:
            return self
        weights = None if self.weights is None else self.weights[rows]
        queries = None if self.queries is None else self.queries[rows]
        return replace(self, values=self.values[rows], weights=weights, queries=queries)

    def take_problems(self, problems: Array) -> "Targets":
        return replace(self, outputs=self.outputs[problems])

    def spread(self) -> float:
        return self.kind.spread(self)

    def differentiate(
        self, scores: Blocks, loss: Loss, work: Work, twice: bool = False
    ) -> Derivatives:
        slopes = np.empty((scores.n_rows, scores.n_cols), scores.dtype)
        curvatures = np.empty((scores.n_rows, loss.offsets.size)) if twice else None
        out = Derivatives(np.empty(0), slopes, curvatures)
        return out._replace(sums=self.kind.sum_losses(self, scores, loss, out, work))

    def learnable(self) -> Array:
        """Return a mask of the problems that have something to learn."""
        mask: Array = np.isnan(self.kind.constant_scores(self))
        return mask

    def with_constant_scores(self, planes: Hyperplanes) -> Hyperplanes:
        """Return the hyperplanes with the intercepts of the problems that were not learned."""
        constants = self.kind.constant_scores(self)
        return replace(planes, intercept=np.where(np.isnan(constants), planes.intercept, constants))

    def order_by_query(self) -> Array:
        """Return the rows by query, and then by grade."""
        assert self.queries is not None
        steps, grades = np.diff(self.queries), self.values[:, 0]
        is_sorted = ((steps > 0) | ((steps == 0) & (np.diff(grades) >= 0))).all()
        return np.arange(len(grades)) if is_sorted else np.lexsort((grades, self.queries))

    def native(self) -> "_core.TargetArrays":
        are_numbers = self.kind.has_classes and not self.kind.has_indicators
        return self.values, are_numbers, self.weights, self.outputs
