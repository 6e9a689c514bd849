"""The linear problem, and its solution.

Minimise Σ wᵢ lossᵢ / Σ wᵢ + (alpha / 2) ‖coef‖², subject to ‖coef‖ ≤ radius. The intercept is free.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from csim import _core
from csim.blocks import Array, Blocks
from csim.parameters import check_choice, check_flag, check_not_negative, check_positive, is_word
from csim.runtime import Work

CLASSIFICATION_LOSSES = ("hinge", "squared_hinge", "logistic", "perceptron", "squared")
REGRESSION_LOSSES = ("squared", "epsilon_insensitive")
_SCIKIT_LEARN_NAMES = {"log_loss": "logistic", "squared_error": "squared"}


def loss_name(loss: Any) -> Any:
    return _SCIKIT_LEARN_NAMES[loss] if is_word(loss, *_SCIKIT_LEARN_NAMES) else loss


@dataclass(frozen=True)
class Objective:
    """All but alpha, which may differ among problems that are solved together."""

    loss: str
    epsilon: float
    radius: float
    fit_intercept: bool

    @staticmethod
    def checked(
        loss: Any, losses: tuple[str, ...], epsilon: Any, radius: Any, fit_intercept: Any
    ) -> "Objective":
        return Objective(
            check_choice("loss", loss_name(loss), losses),
            check_not_negative("epsilon", epsilon),
            np.inf if radius is None else check_positive("radius", radius, "None"),
            check_flag("fit_intercept", fit_intercept),
        )

    @property
    def native_loss(self) -> _core.Loss:
        return _core.Loss(self.loss, self.epsilon)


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

    @staticmethod
    def one_against_rest(labels: Array, n_classes: int, weights: Array | None) -> "Targets":
        outputs = np.arange(1 if n_classes == 2 else 0, n_classes, dtype=np.int64)
        return Targets(labels.astype(np.float64)[:, None], True, weights, outputs)

    @property
    def total_weight(self) -> float:
        return float(len(self.values) if self.weights is None else self.weights.sum())

    def take_rows(self, rows: slice | Array | None) -> "Targets":
        if rows is None:
            return self
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, values=self.values[rows], weights=weights)

    def take_problems(self, problems: Array) -> "Targets":
        return replace(self, outputs=self.outputs[problems])

    def positive_shares(self) -> Array:
        """The share of the weight that each problem's positive class has."""
        labels = self.values[:, 0].astype(np.int64)
        sums = np.bincount(labels, self.weights, minlength=self.outputs.max() + 1)
        shares: Array = sums[self.outputs] / sums.sum()
        return shares

    def sum_losses(self, scores: Blocks, loss: _core.Loss, work: Work) -> Array:
        """For each problem, given a column of scores for each."""

        def consumer(producer: _core.Producer, chunk: slice, run: _core.Run) -> Array:
            return _core.sum_losses(producer, self.take_rows(chunk).native(), loss, run)

        sums: Array = np.sum(scores.consume(consumer, work.quietly(), "losses"), axis=0)
        return sums

    def native(self) -> "_core._Targets":
        return self.values, self.classes, self.weights, self.outputs


@dataclass(frozen=True)
class Hyperplanes:
    """The scores are features @ coef.T + intercept."""

    coef: Array
    intercept: Array
    # A typical row. Scoring around it keeps large features from cancelling in float32.
    centre: Array

    def scores(self, features: Blocks) -> Blocks:
        centre = self.centre.astype(features.dtype)
        return features.project(self.coef, centre, self.intercept + self.coef @ centre)
