"""The targets of a linear problem, and its solution."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from csim import _core
from csim.blocks import Array, Blocks
from csim.linear.objective import Objective
from csim.runtime import Work


class Derivatives(NamedTuple):
    """Of the weighted losses, by the scores."""

    # For each problem: the smoothed loss, the true one, and the slope at each offset.
    sums: Array
    # A row for each sample.
    slopes: Array
    curvatures: Array | None


@dataclass(frozen=True)
class Targets:
    """The targets of several problems on the same rows."""

    # float64: one column of class numbers if `classes`, otherwise a column for each output.
    values: Array
    classes: bool
    # None when all are 1.
    weights: Array | None
    # For each problem, its positive class or its column.
    outputs: Array
    # If the values are ranks: the thresholds between them, unless those are to be learned.
    thresholds: Array | None = None
    learns_thresholds: bool = False
    # Each row's query, if the values are grades to be compared within queries.
    queries: Array | None = None

    @staticmethod
    def offset_of(values: Array, weights: Array | None, centred: bool) -> Array:
        """What to take from each output, so that float32 scores keep a large y's variation."""
        mean = np.average(values.reshape(len(values), -1), axis=0, weights=weights)
        offset: Array = mean if centred else np.zeros_like(mean)
        return offset

    @staticmethod
    def none(n_rows: int) -> "Targets":
        return Targets(np.empty((n_rows, 0)), False, None, np.empty(0, np.int64))

    @staticmethod
    def of_values(values: Array, weights: Array | None, offset: Array) -> "Targets":
        columns = np.ascontiguousarray(values.reshape(len(values), -1) - offset)
        return Targets(columns, False, weights, np.arange(len(offset), dtype=np.int64))

    @staticmethod
    def of_ranks(
        ranks: Array, weights: Array | None, thresholds: Array, learned: bool
    ) -> "Targets":
        plain = Targets.of_values(ranks, weights, np.zeros(1))
        return replace(plain, thresholds=thresholds, learns_thresholds=learned)

    @staticmethod
    def one_against_rest(labels: Array, n_classes: int, weights: Array | None) -> "Targets":
        outputs = np.arange(1 if n_classes == 2 else 0, n_classes, dtype=np.int64)
        return Targets(labels.astype(np.float64)[:, None], True, weights, outputs)

    @property
    def are_plain(self) -> bool:
        """Whether each loss is of one score alone."""
        return self.thresholds is None and self.queries is None

    @property
    def total_weight(self) -> float:
        return float(len(self.values) if self.weights is None else self.weights.sum())

    def take_rows(self, rows: slice | Array | None) -> "Targets":
        if rows is None:
            return self
        weights = None if self.weights is None else self.weights[rows]
        queries = None if self.queries is None else self.queries[rows]
        return replace(self, values=self.values[rows], weights=weights, queries=queries)

    def take_problems(self, problems: Array) -> "Targets":
        return replace(self, outputs=self.outputs[problems])

    def columns(self, outputs: Array) -> Array:
        """The targets as numbers."""
        return (
            np.where(self.values == outputs, 1.0, -1.0) if self.classes else self.values[:, outputs]
        )

    def spread(self) -> float:
        """How far scores have to vary: y's standard deviation, or a margin."""
        if self.classes or not self.are_plain:
            return 1.0
        with np.errstate(over="ignore"):
            squares = np.square(self.values - np.average(self.values, axis=0, weights=self.weights))
            spread = float(np.sqrt(np.average(squares, axis=0, weights=self.weights).mean()))
        if not np.isfinite(spread):
            raise ValueError("The squares of y overflow. Rescale it.")
        return spread or 1.0

    def differentiate(
        self,
        scores: Blocks,
        offsets: Array,
        objective: Objective,
        smoothing: float,
        work: Work,
        curved: bool = False,
    ) -> Derivatives:
        """A row's loss is summed over its score plus each of the problem's offsets."""
        slopes = np.empty((scores.n_rows, scores.n_cols), scores.dtype)
        curvatures = np.empty((scores.n_rows, offsets.size)) if curved else None
        if self.queries is not None:
            order, bounds = self.by_query
            values, run = scores.in_memory(work.quietly()), work.run(100 * slopes.size)
            each = _core.differentiate_queries(
                values, order, bounds, self.native(), slopes, curvatures, run
            )
            losses = each.reshape(-1, scores.n_cols).sum(axis=0)
            return Derivatives(np.c_[losses, losses, np.zeros_like(losses)], slopes, curvatures)
        ranks, loss = self.thresholds is not None, objective.native_loss

        def consumer(producer: _core.Producer, chunk: slice, run: _core.Run) -> Array:
            targets = self.take_rows(chunk).native()
            bends = None if curvatures is None else curvatures[chunk]
            return _core.differentiate_rows(
                producer, offsets, ranks, targets, loss, smoothing, slopes[chunk], bends, run
            )

        costed = replace(scores, row_cost=scores.row_cost + 15 * offsets.size)
        sums = np.sum(costed.consume(consumer, work.quietly(), "losses"), axis=0)
        return Derivatives(sums.reshape(scores.n_cols, -1), slopes, curvatures)

    @property
    def by_query(self) -> tuple[Array, Array]:
        """The rows by query and then by grade, and where each query starts."""
        assert self.queries is not None
        steps = np.diff(self.queries)
        is_sorted = ((steps > 0) | ((steps == 0) & (np.diff(self.values[:, 0]) >= 0))).all()
        order = (
            np.arange(len(self.queries))
            if is_sorted
            else np.lexsort((self.values[:, 0], self.queries))
        )
        return order, np.r_[0, np.flatnonzero(np.diff(self.queries[order])) + 1, len(order)]

    def positive_shares(self) -> Array:
        """The share of the weight that each problem's positive class has."""
        labels = self.values[:, 0].astype(np.int64)
        sums = np.bincount(labels, self.weights, minlength=self.outputs.max() + 1)
        shares: Array = sums[self.outputs] / sums.sum()
        return shares

    def native(self) -> "_core._Targets":
        return self.values, self.classes, self.weights, self.outputs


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


# The score of a class that has no weight: it is never predicted.
NEVER = -1e30


def learnable(targets: Targets) -> Array:
    """A mask of the problems that have weight on both sides."""
    if not targets.classes:
        return np.ones(len(targets.outputs), bool)
    shares = targets.positive_shares()
    return (shares > 0) & (shares < 1)


def rule_out_absent_classes(planes: Hyperplanes, targets: Targets) -> Hyperplanes:
    certain = np.where(targets.positive_shares() > 0, -NEVER, NEVER)
    return replace(planes, intercept=np.where(learnable(targets), planes.intercept, certain))
