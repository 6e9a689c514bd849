"""Puts held-out scores before a user's scorer."""

import inspect
import math
import warnings
from abc import abstractmethod
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from csim.blocks import Array
from csim.support.warn import warn
from csim.tasks.base import Labels, Scorer, Task


class Predictions(RegressorMixin, BaseEstimator):
    """Stands in for a model before a scorer. Its input is the model's predictions."""

    def predict(self, X: Array) -> Array:
        return X


class Candidate(ClassifierMixin, BaseEstimator):
    """Stands in for a classifier before a scorer. Its input is the model's scores.

    As scikit-learn expects, `classes_` and the probabilities' columns are in sorted order.
    """

    def __init__(self, task: "ClassTask", labels: Labels, shown: Array) -> None:
        self.task, self.labels = task, labels
        self.shown = shown[np.argsort(task.classes[shown], kind="stable")]
        self.classes_ = task.classes[self.shown]

    def predict(self, X: Array) -> Array:
        return self.task.predict(X)

    @available_if(lambda self: self.task.has_classes)
    def decision_function(self, X: Array) -> Array:
        scores = X if X.shape[1] == 1 else X[:, self.shown]
        if scores.shape[1] == 2:
            return np.diff(scores)[:, 0]
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @available_if(lambda self: self.task.has_probabilities)
    def predict_proba(self, X: Array) -> Array:
        shares = self.task.calibrated(X, self.labels).probabilities(X)[:, self.shown] + 1e-300
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))


@dataclass(frozen=True, kw_only=True)
class ClassTask(Task):
    """A task whose answer is one of a few labels."""

    classes: Array

    @property
    def has_probabilities(self) -> bool:
        return self.needs_calibration or self.loss == "logistic"

    @abstractmethod
    def probabilities(self, scores: Array) -> Array: ...

    def log_losses(self, scores: Array, labels: Labels) -> Array:
        shares = self.probabilities(scores)[np.arange(len(scores)), labels.y]
        return np.asarray(-np.log(shares + 1e-15))

    def strata(self, labels: Labels) -> Array:
        return labels.y

    def _call_scorer(self, scorer: Scorer, scores: Array, labels: Labels) -> float:
        """Score a fold. If the scorer misses a class there, go by the others, or give NaN."""
        y, present, every = (
            self.classes[labels.y],
            np.unique(labels.y),
            np.arange(len(self.classes)),
        )
        if len(present) == len(every):
            return call_scorer(scorer, Candidate(self, labels, every), scores, y, labels)
        for shown in (every, present)[: len(present)]:
            with suppress(ValueError), warnings.catch_warnings(action="ignore"):
                return call_scorer(scorer, Candidate(self, labels, shown), scores, y, labels)
        return math.nan


def call_scorer(scorer: Scorer, model: BaseEstimator, X: Array, y: Array, labels: Labels) -> float:
    extra = {} if labels.sample_weights is None else {"sample_weight": labels.sample_weights}
    try:
        inspect.signature(scorer).bind(model, X, y, **extra)
    except TypeError:
        warn("scoring takes no sample_weight, so validation scores all samples alike.")
        extra = {}
    if math.isnan(score := float(scorer(model, X, y, **extra))):
        raise ValueError("scoring gave NaN on a validation fold. Pass another scoring or cv.")
    return score
