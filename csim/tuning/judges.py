"""Scores a candidate's held-out outputs, by the user's `scoring` or the task's own measure."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.utils.metaestimators import available_if

from csim.blocks import Array
from csim.linear.objective import loss_name
from csim.parameters import refuse
from csim.targets.calibration import fit_sharpness, tempered
from csim.targets.ordinal import ranks_of
from csim.targets.predictions import (
    CALIBRATED_LOSSES,
    ScoreClassifier,
    has_probabilities,
    log_probabilities,
)
from csim.targets.ranking import mean_ndcg


class _Candidate(ScoreClassifier, BaseEstimator):
    """Stands in for a model before a scorer. Its input is the model's scores."""

    _calibrated_losses = CALIBRATED_LOSSES

    def __init__(self, classes_: Array, loss: str, labels: Array, weights: Array | None) -> None:
        self.classes_ = classes_
        self.loss = loss
        self.labels = labels
        self.weights = weights

    @available_if(has_probabilities)
    def predict_log_proba(self, X: Array) -> Array:
        if loss_name(self.loss) == "logistic":
            return log_probabilities(self.decision_function(X))
        return tempered(X, fit_sharpness(X, self.labels, self.weights))

    def _scores(self, X: Array) -> Array:
        return X


class _Predictions(RegressorMixin, BaseEstimator):
    """The same, for a model whose predictions are at hand."""

    def predict(self, X: Array) -> Array:
        return X


def read_scoring(scoring: Any) -> Any:
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise refuse("scoring", scoring, "None", "the name of a scorer", "a scorer")
    return get_scorer(scoring)


@dataclass(frozen=True)
class Judge:
    """Scores what a candidate gives for some held-out rows: a column for each problem."""

    # None is the task's own measure.
    scorer: Any

    def overall(self, scores: Array, thresholds: Array | None, rows: Array) -> float:
        raise NotImplementedError

    def by_problem(self, scores: Array, rows: Array) -> list[float]:
        """Only for a model whose problems each make their own choice."""
        return [0.0] * scores.shape[1]

    def _ask(self, model: Any, scores: Array, y: Array, weights: Array | None) -> float:
        extra = {} if weights is None else {"sample_weight": weights}
        score = float(self.scorer(model, scores, y, **extra))
        if math.isnan(score):
            raise ValueError("scoring gave NaN on a validation fold. Pass another scoring or cv.")
        return score


@dataclass(frozen=True)
class ClassJudge(Judge):
    """By accuracy."""

    classes: Array
    labels: Array
    weights: Array | None
    loss: str
    # Whether the scorer is also applied to each class against the rest.
    per_class: bool

    def overall(self, scores: Array, thresholds: Array | None, rows: Array) -> float:
        return self._score(self.classes, scores, self.labels[rows], rows)

    def by_problem(self, scores: Array, rows: Array) -> list[float]:
        if self.scorer is None or not self.per_class:
            return super().by_problem(scores, rows)
        if scores.shape[1] == 1:
            return [self.overall(scores, None, rows)]
        return [
            self._score(
                np.arange(2), scores[:, [each]], (self.labels[rows] == each).astype(int), rows
            )
            for each in range(scores.shape[1])
        ]

    def _score(self, classes: Array, scores: Array, labels: Array, rows: Array) -> float:
        weights = _at(self.weights, rows)
        model, y = _Candidate(classes, self.loss, labels, weights), classes[labels]
        if self.scorer is None:
            return float(np.average(model.predict(scores) == y, weights=weights))
        return self._ask(model, scores, y, weights)


@dataclass(frozen=True)
class ValueJudge(Judge):
    """By minus the mean squared error."""

    y: Array
    weights: Array | None
    # What the scores lack.
    offset: Array

    def overall(self, scores: Array, thresholds: Array | None, rows: Array) -> float:
        y, weights = self.y[rows], _at(self.weights, rows)
        predicted = (scores + self.offset).reshape(y.shape)
        if self.scorer is None:
            return -float(np.average(np.square(predicted - y), axis=0, weights=weights).mean())
        return self._ask(_Predictions(), predicted, y, weights)


@dataclass(frozen=True)
class RankJudge(Judge):
    """By minus the mean absolute error in ranks."""

    levels: Array
    ranks: Array
    weights: Array | None

    def overall(self, scores: Array, thresholds: Array | None, rows: Array) -> float:
        assert thresholds is not None
        predicted, weights = ranks_of(scores[:, 0], thresholds), _at(self.weights, rows)
        if self.scorer is None:
            return -float(np.average(np.abs(predicted - self.ranks[rows]), weights=weights))
        return self._ask(
            _Predictions(), self.levels[predicted], self.levels[self.ranks[rows]], weights
        )


@dataclass(frozen=True)
class QueryJudge(Judge):
    """By NDCG. A fold without a relevant item gives every candidate 0."""

    grades: Array
    gains: Array
    queries: Array
    k: int | None
    weights: Array | None

    def overall(self, scores: Array, thresholds: Array | None, rows: Array) -> float:
        weights = _at(self.weights, rows)
        if self.scorer is None:
            return (
                mean_ndcg(self.gains[rows], scores[:, 0], self.queries[rows], self.k, weights)
                or 0.0
            )
        return self._ask(_Predictions(), scores[:, 0], self.grades[rows], weights)


def _at(weights: Array | None, rows: Array) -> Array | None:
    return None if weights is None else weights[rows]
