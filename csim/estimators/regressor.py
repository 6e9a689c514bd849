"""Regression on Ψ."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from csim.blocks import Array
from csim.estimators.contract import all_or_nothing, keep_parameters
from csim.estimators.tuned import TunedModel
from csim.linear.objective import REGRESSION_LOSSES
from csim.linear.problem import Targets
from csim.parameters import check_not_negative, is_word
from csim.targets.labels import read_sample_weight, read_values, require_y
from csim.tuning.judges import ValueJudge, read_scoring
from csim.tuning.task import Task


class LandmarkRegressor(RegressorMixin, TunedModel):
    """A linear regressor, of one or several outputs, on each sample's similarities to landmarks.

    It is Kar & Jain's RegLand, and with `n_nonzero` their RegLand-Sp.

    Parameters
    ----------
    loss : "auto", "squared", "epsilon_insensitive" or "huber"
    epsilon : float or "auto"
        The error, in y's units, up to which the loss is zero, or for "huber" quadratic. "auto" is
        a tenth, or for "huber" a half, of y's robust standard deviation.
    scoring : str, scorer or None
        What validation maximises. None minimises the loss.
    similarity, n_landmarks, landmarks, n_nonzero, transfer, penalty, alpha, radius
        As in `LandmarkClassifier`.
    fit_intercept, solver, whiten, max_iter, tol, cv, dtype, max_memory, n_jobs, random_state
        As in `LandmarkClassifier`.
    verbose
        As in `LandmarkClassifier`.

    Attributes
    ----------
    coef_, intercept_ : array and float
        If y has two dimensions, one of each for each column.
    similarity_, transfer_, alpha_, landmarks_, landmark_indices_, embedding_
        As in `LandmarkClassifier`.
    n_iter_, cv_results_, screening_, feature_importances_
        As in `LandmarkClassifier`.
    """

    _losses = REGRESSION_LOSSES
    epsilon: float | str

    def __init__(
        self,
        similarity: Any = "auto",
        *,
        n_landmarks: int | str = "auto",
        landmarks: Any = "random",
        n_nonzero: int | None = None,
        transfer: Any = "auto",
        loss: str = "auto",
        epsilon: float | str = "auto",
        penalty: str = "l2",
        alpha: Any = "auto",
        radius: float | None = None,
        fit_intercept: bool = True,
        solver: str = "auto",
        whiten: bool | str = "auto",
        max_iter: int = 5000,
        tol: float | str | None = "auto",
        cv: Any = "auto",
        scoring: Any = None,
        dtype: Any = None,
        max_memory: Any = "2GB",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        keep_parameters(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        landmark_mask: Any = None,
    ) -> Self:
        """Choose landmarks, validate the open choices, and train, as `LandmarkClassifier` does.

        Parameters
        ----------
        X : samples that the measure takes
        y : array of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array of shape (n_samples,) or None
        groups : array of shape (n_samples,) or None
            Samples of one group stay on one side of each validation split.
        landmark_mask : array of bool or None
            The rows that are landmarks; or, if `n_landmarks` is a number, that may be.

        Returns
        -------
        self
        """
        with all_or_nothing(self):
            require_y(y, self)
            samples = self._read_training(X)
            values = read_values(y, self.similarity_._count(samples))
            weights = read_sample_weight(sample_weight, len(values))
            self._output_shape = values.shape[1:]
            self._offset = Targets.offset_of(values, weights, bool(self.fit_intercept))
            targets = Targets.of_values(values, weights, self._offset)
            judge = ValueJudge(read_scoring(self.scoring), values, weights, self._offset)
            task = Task(
                targets,
                judge,
                groups=groups,
                epsilon=self._epsilon(targets),
                is_robust=is_word(self.loss, "huber", "epsilon_insensitive"),
            )
            self._fit(X, samples, task, landmark_mask)
            intercept = self.intercept_ + self._offset
            self.coef_ = self.coef_.reshape(*self._output_shape, -1)
            self.intercept_ = intercept if self._output_shape else float(intercept[0])
        return self

    def predict(self, X: Any) -> Array:
        """The outputs, in float64.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples,) or (n_samples, n_outputs)
        """
        offset = getattr(self, "_offset", 0.0)
        values: Array = self._scores(X, offset) + offset
        return values.reshape(len(values), *self._output_shape)

    def _epsilon(self, targets: Targets) -> float:
        if not is_word(self.epsilon, "auto"):
            return check_not_negative("epsilon", self.epsilon, "'auto'")
        values = targets.values if targets.weights is None else targets.values[targets.weights > 0]
        spread = 1.4826 * float(np.median(np.abs(values - np.median(values, axis=0))))
        return (0.5 if is_word(self.loss, "huber") else 0.1) * (spread or targets.spread())
