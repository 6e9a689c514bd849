"""From a classifier's scores to its classes and probabilities."""

from typing import Any

import numpy as np
from scipy.special import log_expit, log_softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from csim.blocks import Array
from csim.linear.objective import loss_name
from csim.parameters import is_word
from csim.targets.calibration import tempered


def classes_of(scores: Array, classes: Array) -> Array:
    """`scores` has one value a sample for two classes, else a column for each."""
    chosen: Array = classes[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]
    return chosen


def log_probabilities(scores: Array) -> Array:
    """Each class's logistic probability against the rest, normalised over the classes."""
    both = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    logs: Array = log_softmax(log_expit(both.astype(np.float64)), axis=1)
    return logs


CALIBRATED_LOSSES = ("auto", "squared_hinge", "squared")


def has_probabilities(model: Any) -> bool:
    losses = getattr(model, "_calibrated_losses", ())
    if not is_word(loss_name(model.loss), "logistic", *losses):
        raise AttributeError(f"Probabilities need a loss among {('logistic', *losses)}.")
    return True


class ScoreClassifier(ClassifierMixin):
    """The predictions of a classifier that has `classes_`, `loss` and `decision_function`."""

    # The losses whose scores become probabilities through `_sharpness`.
    _calibrated_losses: tuple[str, ...] = ()
    _sharpness: float | None = None
    classes_: Array

    def decision_function(self, X: Any) -> Array:
        raise NotImplementedError

    def predict(self, X: Any) -> Array:
        """The class with the highest score."""
        return classes_of(self.decision_function(X), self.classes_)

    @available_if(has_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        scores = self.decision_function(X)
        sharpness = self._sharpness
        return log_probabilities(scores) if sharpness is None else tempered(scores, sharpness)

    @available_if(has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """A probability for each of `classes_`. The largest is that of `predict`'s class."""
        probabilities: Array = np.exp(self.predict_log_proba(X))
        return probabilities
