"""Applies a user's `scoring` to held-out scores."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer
from sklearn.utils.metaestimators import available_if

from csim.blocks import Array
from csim.labels import classes_of, log_probabilities
from csim.linear.problem import Targets, loss_name
from csim.parameters import is_word, refuse


def _has_probabilities(model: Any) -> bool:
    if not is_word(loss_name(model.loss), "logistic"):
        raise AttributeError("Probabilities need loss='logistic'.")
    return True


class ScoreClassifier(ClassifierMixin):
    """The predictions of a classifier that has `classes_`, `loss` and `decision_function`."""

    classes_: Array

    def decision_function(self, X: Any) -> Array:
        raise NotImplementedError

    def predict(self, X: Any) -> Array:
        """The class with the highest score."""
        return classes_of(self.decision_function(X), self.classes_)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        return log_probabilities(self.decision_function(X))

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """A probability for each of `classes_`. It needs `loss="logistic"`."""
        probabilities: Array = np.exp(log_probabilities(self.decision_function(X)))
        return probabilities


class _Candidate(ScoreClassifier, BaseEstimator):
    """Stands in for a model before a scorer. Its input is the model's scores."""

    def __init__(self, classes_: Array, loss: str) -> None:
        self.classes_ = classes_
        self.loss = loss

    def decision_function(self, X: Array) -> Array:
        return X[:, 0] if X.shape[1] == 1 else X


def read_scoring(scoring: Any) -> Any:
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise refuse("scoring", scoring, "None", "the name of a scorer", "a scorer")
    return get_scorer(scoring)


@dataclass(frozen=True)
class Judge:
    """Scores held-out decisions, which have a column for each problem."""

    # None is accuracy.
    scorer: Any
    classes: Array
    loss: str
    # Whether the scorer is also applied to each class against the rest.
    per_class: bool

    def overall(self, scores: Array, targets: Targets) -> float:
        labels = self.classes[targets.values[:, 0].astype(np.int64)]
        return self._score(self.classes, scores, labels, targets.weights)

    def by_problem(self, scores: Array, targets: Targets) -> list[float]:
        if self.scorer is None or not self.per_class or scores.shape[1] == 1:
            return [self.overall(scores, targets) if scores.shape[1] == 1 else 0.0] * scores.shape[
                1
            ]
        sides = (targets.values == targets.outputs).astype(int)
        return [
            self._score(np.arange(2), scores[:, [problem]], sides[:, problem], targets.weights)
            for problem in range(scores.shape[1])
        ]

    def _score(self, classes: Array, scores: Array, labels: Array, weights: Array | None) -> float:
        model = _Candidate(classes, self.loss)
        if self.scorer is None:
            return float(np.average(model.predict(scores) == labels, weights=weights))
        extra = {} if weights is None else {"sample_weight": weights}
        score = float(self.scorer(model, scores, labels, **extra))
        if math.isnan(score):
            raise ValueError("scoring gave NaN on a validation fold. Pass another scoring or cv.")
        return score
