"""From a classifier's scores to its classes and probabilities."""

from collections.abc import Callable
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
    """The predictions of a classifier that has `classes_`, `loss` and `_scores`."""

    # The losses whose scores become probabilities through `_sharpness`.
    _calibrated_losses: tuple[str, ...] = ()
    _sharpness: float | None = None
    classes_: Array
    # A column for each binary problem.
    _scores: Callable[..., Array]

    def decision_function(self, X: Any) -> Array:
        """A score for each class against the rest; with two classes, that of `classes_[1]`.

        Parameters
        ----------
        X : samples like those given to `fit`

        Returns
        -------
        array of shape (n_samples,) or (n_samples, n_classes)
        """
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> Array:
        """The class with the highest score.

        Parameters
        ----------
        X : samples like those given to `fit`

        Returns
        -------
        array of shape (n_samples,)
        """
        return classes_of(self.decision_function(X), self.classes_)

    @available_if(has_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`.

        Parameters
        ----------
        X : samples like those given to `fit`

        Returns
        -------
        array of shape (n_samples, n_classes)
        """
        scores = self.decision_function(X)
        sharpness = self._sharpness
        return log_probabilities(scores) if sharpness is None else tempered(scores, sharpness)

    @available_if(has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """A probability for each of `classes_`. The largest is that of `predict`'s class.

        Parameters
        ----------
        X : samples like those given to `fit`

        Returns
        -------
        array of shape (n_samples, n_classes)
        """
        probabilities: Array = np.exp(self.predict_log_proba(X))
        return probabilities
