"""The predictions of a classifier that has a score for each class."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from csim.blocks import Array
from csim.estimators.base import model_of
from csim.solvers.objective import loss_name
from csim.support.parameters import is_word
from csim.tasks import Classes


class ScoreClassifier(ClassifierMixin):
    # The losses that give probabilities.
    _probability_losses: ClassVar[tuple[str, ...]] = ("logistic",)
    _scores: Callable[[Any], Array]

    def _has_probabilities(self) -> bool:
        if not is_word(loss_name(self.loss), *self._probability_losses):
            raise AttributeError(f"Probabilities need a loss among {self._probability_losses}.")
        return True

    @property
    def _task(self) -> Classes:
        task: Classes = model_of(self).task
        return task

    def decision_function(self, X: Any) -> Array:
        """Return a score for each class against the rest; with two classes, that of `classes_[1]`.

        Parameters
        ----------
        X : samples like those given to `fit`

        Returns
        -------
        array of shape (n_samples,) or (n_samples, n_classes)
        """
        return self._task.decisions(self._scores(X))

    def predict(self, X: Any) -> Array:
        """Return the class with the highest score.

        Parameters
        ----------
        X : samples like those given to `fit`

        Returns
        -------
        array of shape (n_samples,)
        """
        return self._task.predict(self._scores(X))

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> Array:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : samples like those given to `fit`

        Returns
        -------
        array of shape (n_samples, n_classes)
        """
        return self._task.log_probabilities(self._scores(X))

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """Return a probability for each of `classes_`. The largest is that of `predict`'s class.

        Parameters
        ----------
        X : samples like those given to `fit`

        Returns
        -------
        array of shape (n_samples, n_classes)
        """
        probabilities: Array = np.exp(self.predict_log_proba(X))
        return probabilities
