"""Ordinal regression: one score, cut into levels at thresholds."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit

from csim.blocks import Array
from csim.samples.frames import single_column
from csim.solvers.targets import Targets
from csim.support.state import require, require_array
from csim.tasks.base import Labels, Scorer, one_column
from csim.tasks.labels import (
    positions_in,
    read_column,
)
from csim.tasks.scoring import ClassTask

_MOST_LEVELS = 256


@dataclass(frozen=True, kw_only=True)
class Ranks(ClassTask):
    losses = ("logistic", "hinge", "squared_hinge")
    has_ranks = True
    is_separable = False

    # Whether `order` or y's type gave the labels, which are lowest first.
    is_declared: bool
    thresholds: Array
    learns_thresholds: bool

    @classmethod
    def read(
        cls,
        y: Any,
        n_samples: int,
        sample_weight: Any,
        class_weight: Any,
        loss: str,
        order: Any,
        learns_thresholds: bool,
    ) -> tuple[Self, Labels]:
        declared, given = _declared_levels(y, order), read_column(y, n_samples)
        levels = _natural_levels(given) if declared is None else declared
        if len(levels) > _MOST_LEVELS:
            raise ValueError(
                f"y has {len(levels)} levels, and at most {_MOST_LEVELS} are supported. Put them "
                "in bins, or use LandmarkRegressor."
            )
        labels = Labels.of_classes(levels, positions_in(levels, given), sample_weight, class_weight)
        task = cls(
            loss=cls.check_loss(loss),
            classes=levels,
            is_declared=declared is not None,
            # With room for a margin of 1 on either side of each level's middle.
            thresholds=2.0 * np.arange(len(levels) - 1) - (len(levels) - 2),
            learns_thresholds=learns_thresholds,
        )
        return task, labels

    def check_state(self) -> None:
        require(self.classes.ndim == 1 and len(self.classes) > 1, "the levels are wrong")
        require_array(self.thresholds, "thresholds_", (len(self.classes) - 1,))
        require((np.diff(self.thresholds) >= 0).all(), "thresholds_ descend")

    def targets(self, labels: Labels) -> Targets:
        return one_column(self, labels.y, labels.weights)

    def offset_basis(self, fit_intercept: bool) -> tuple[Array, Array]:
        count = len(self.thresholds)
        if self.learns_thresholds:
            return np.zeros(count), np.eye(count)
        return -self.thresholds, np.ones((int(fit_intercept), count))

    def initial_offsets(self, targets: Targets) -> Array | float:
        if not self.learns_thresholds:
            return 0.0
        ranks = targets.values[:, 0].astype(np.int64)
        counts = np.bincount(ranks, targets.weights, len(self.classes))
        offsets: Array = 1 - 2 * np.cumsum(counts)[:-1] / counts.sum()
        return offsets

    def split_offsets(self, offsets: Array) -> tuple[Array, Array]:
        if self.learns_thresholds:
            # At the optimum they are in order, so this mends only what the tolerance has left.
            return np.zeros(len(offsets)), np.maximum.accumulate(-offsets, axis=1)
        return offsets[:, 0] + self.thresholds[0], np.tile(self.thresholds, (len(offsets), 1))

    def with_thresholds(self, thresholds: Array | None) -> Self:
        return self if thresholds is None else replace(self, thresholds=thresholds)

    def for_least_squares(self) -> Self:
        return self.with_thresholds(np.arange(len(self.thresholds)) + 0.5)

    def predict(self, scores: Array) -> Array:
        predicted: Array = self.classes[np.searchsorted(self.thresholds, scores[:, 0])]
        return predicted

    def probabilities(self, scores: Array) -> Array:
        at_most = expit(self.thresholds - scores.astype(np.float64))
        probabilities: Array = np.diff(at_most, axis=1, prepend=0, append=1)
        return probabilities

    def errors(self, scores: Array, labels: Labels) -> Array:
        return np.asarray(np.abs(scores - self.nearest_targets(scores, self.targets(labels))))

    def nearest_targets(self, scores: Array, targets: Targets) -> Array:
        ends, ranks = np.r_[-np.inf, self.thresholds, np.inf], targets.values.astype(np.int64)
        return np.asarray(scores.clip(ends[ranks], ends[ranks + 1]))

    def score(self, scores: Array, labels: Labels, scorer: Scorer | None) -> float:
        if scorer is None:
            errors = np.abs(np.searchsorted(self.thresholds, scores[:, 0]) - labels.y)
            return -float(np.average(errors, weights=labels.sample_weights))
        return self._call_scorer(scorer, scores, labels)

    def rank_errors(self, predicted: Array, y: Any) -> Array:
        """Return how many levels lie between each prediction and its label."""
        given, levels = read_column(y, len(predicted)), self.classes
        if not self.is_declared:
            levels = np.union1d(levels, _natural_levels(given))
        errors: Array = np.abs(positions_in(levels, predicted) - positions_in(levels, given))
        return errors


def _declared_levels(y: Any, order: Any) -> Array | None:
    """Return the levels from lowest to highest, if `order` or y's type tells them."""
    if order is None:
        if getattr(getattr(y, "dtype", None), "ordered", False):  # Also a bare Categorical.
            return np.asarray(y.dtype.categories)
        if (cells := single_column(y)) is None or not cells.is_ordered:
            return None
        order = cells.levels
    is_list = np.iterable(order) and not isinstance(order, str | set | frozenset)
    levels = list(order) if is_list else []
    if len(levels) < 2 or len(set(levels)) < len(levels):
        raise ValueError(
            f"order must list two or more different labels, lowest first; got {order!r}."
        )
    return np.array(levels, None if len(set(map(type, levels))) == 1 else object)


def _natural_levels(labels: Array) -> Array:
    if labels.dtype.kind == "O" and not any(isinstance(label, str | bytes) for label in labels):
        labels = np.array(labels.tolist())
    if labels.dtype.kind not in "biuf":
        raise ValueError(
            f"The labels, such as {labels.tolist()[0]!r}, have no order of their own. Pass "
            "order=[lowest, ..., highest], or make y an ordered categorical."
        )
    levels: Array = np.unique(labels)
    return levels
