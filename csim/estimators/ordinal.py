"""Ordinal regression on Ψ."""

from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from csim.blocks import Array
from csim.estimators.contract import all_or_nothing, keep_parameters
from csim.estimators.tuned import TunedModel
from csim.linear.problem import Targets
from csim.parameters import check_choice
from csim.targets.labels import (
    read_column,
    read_sample_weight,
    require_two_classes,
    require_y,
    weigh_classes,
)
from csim.targets.ordinal import (
    evenly_spaced,
    level_probabilities,
    natural_levels,
    ranks_among,
    ranks_of,
    read_ranks,
)
from csim.targets.predictions import has_probabilities
from csim.tuning.judges import RankJudge, read_scoring
from csim.tuning.task import Task


class LandmarkOrdinalRegressor(TunedModel):
    """Predicts ordered labels by one score on the similarities to landmarks, cut at thresholds.

    It is Kar & Jain's ORLand. Each threshold adds the loss of asking whether the label lies above
    it, which bounds the absolute error in ranks.

    Parameters
    ----------
    order : list or None
        The labels from lowest to highest. Numbers and ordered categoricals need none.
    thresholds : "learned" or "fixed"
        Fixed ones are two apart.
    loss : "auto", "logistic", "hinge" or "squared_hinge"
        "logistic" gives `predict_proba`.
    scoring : str, scorer or None
        What validation maximises. None is `score`.
    similarity, n_landmarks, landmarks, n_nonzero, transfer, penalty, alpha, radius
        As in `LandmarkClassifier`.
    fit_intercept, solver, whiten, max_iter, tol, cv, class_weight, dtype, max_memory, n_jobs
        As in `LandmarkClassifier`.
    random_state, verbose
        As in `LandmarkClassifier`.

    Attributes
    ----------
    classes_ : array
        The labels, lowest first.
    thresholds_ : array
        Ascending. The i-th lies between `classes_[i]` and `classes_[i + 1]`.
    coef_, intercept_ : array and float
    similarity_, transfer_, alpha_, landmarks_, landmark_indices_, embedding_
        As in `LandmarkClassifier`.
    n_iter_, cv_results_, screening_, feature_importances_
        As in `LandmarkClassifier`.
    """

    _losses = ("logistic", "hinge", "squared_hinge")
    order: Any
    thresholds: str
    class_weight: Any

    def __init__(
        self,
        similarity: Any = "auto",
        *,
        order: Any = None,
        thresholds: str = "learned",
        n_landmarks: int | str = "auto",
        landmarks: Any = "random",
        n_nonzero: int | None = None,
        transfer: Any = "auto",
        loss: str = "auto",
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
        class_weight: Any = None,
        dtype: Any = None,
        max_memory: Any = "2GB",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        keep_parameters(locals())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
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
        y : array of shape (n_samples,)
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
            learned = check_choice("thresholds", self.thresholds, ("learned", "fixed")) == "learned"
            samples = self._read_training(X)
            n_samples = self.similarity_._count(samples)
            self.classes_, ranks, self._declared = read_ranks(y, self.order, n_samples)
            weights = read_sample_weight(sample_weight, n_samples)
            weights = weigh_classes(self.class_weight, self.classes_, ranks, weights)
            require_two_classes(self.classes_, ranks, weights)
            targets = Targets.of_ranks(ranks, weights, evenly_spaced(len(self.classes_)), learned)
            judge = RankJudge(read_scoring(self.scoring), self.classes_, ranks, weights)
            planes = self._fit(
                X, samples, Task(targets, judge, ranks, groups), landmark_mask
            ).planes
            assert planes.thresholds is not None
            self.thresholds_ = planes.thresholds[0]
            self.coef_, self.intercept_ = self.coef_[0], float(self.intercept_[0])
        return self

    @property
    def _by_score(self) -> bool:
        return True

    def decision_function(self, X: Any) -> Array:
        """The score, which `thresholds_` cuts into levels.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples,)
        """
        return self._scores(X)[:, 0]

    def predict(self, X: Any) -> Array:
        """The label between whose thresholds the score lies. That is the median, not the mode.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples,)
        """
        ranks = ranks_of(self.decision_function(X), self.thresholds_)
        labels: Array = self.classes_[ranks]
        return labels

    @available_if(has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """A probability for each of `classes_`. It needs `loss="logistic"`.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples, n_classes)
        """
        return level_probabilities(self.decision_function(X), self.thresholds_)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Minus the mean absolute error in ranks. A number new to the model is one more level.

        Parameters
        ----------
        X : samples that the measure takes
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,) or None

        Returns
        -------
        float
        """
        predicted = self.predict(X)
        labels, levels = read_column(y, len(predicted)), self.classes_
        if not self._declared:
            levels = np.union1d(levels, natural_levels(labels))
        errors = np.abs(ranks_among(predicted, levels) - ranks_among(labels, levels))
        return -float(np.average(errors, weights=read_sample_weight(sample_weight, len(errors))))
