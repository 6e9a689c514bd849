"""Boosted stumps on pairs of landmarks."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin

from csim.blocks import Array
from csim.estimators.base import LandmarkEstimator, adopt, model_of, read_training
from csim.estimators.explanation import Explanation, explain_scores
from csim.fitting.baselines import fit_stumps
from csim.model.baselines import StumpModel
from csim.solvers.targets import ABSENT_SCORE
from csim.support.constructors import with_keywords
from csim.support.parameters import check_count
from csim.tasks import Classes
from csim.tasks.labels import require_y


@with_keywords
class DBoostClassifier(ClassifierMixin, LandmarkEstimator[StumpModel]):
    """AdaBoost over stumps that vote for a class where K(x, positive) − K(x, negative) exceeds a
    threshold (Wang, Yang & Feng, 2007).

    With more than two classes, each is learned against the rest.

    Parameters
    ----------
    n_pairs : int or "auto"
        The rounds of boosting, and so the stumps, for each binary problem.
    n_candidates : int
        How many pairs each round tries. Their landmarks are drawn by the round's sample weights.
    pairs : (positives, negatives) or None
        Your own pairs, to draw the candidates from.
    similarity, n_landmarks, landmarks, class_weight, dtype, max_memory, n_jobs, random_state
        As in `PairClassifier`.
    verbose
        As in `PairClassifier`.

    Attributes
    ----------
    pairs_ : array
        As in `PairClassifier`.
    coef_, thresholds_ : arrays with a row for each binary problem
        Each stump's weight and threshold. The weights are at least 0, and sum to 1.
    classes_, similarity_, landmarks_, landmark_indices_
        As in `LandmarkClassifier`.

    Examples
    --------
    >>> import csim
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 0, 0, 1, 1, 1]
    >>> model = csim.DBoostClassifier("euclidean", n_pairs=5, random_state=0).fit(X, y)
    >>> model.predict([[0.5], [4.5]])
    array([0, 1])
    """

    n_pairs: int | str = "auto"
    pairs: Any = None
    n_candidates: int = 32
    class_weight: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, landmark_mask: Any = None) -> Self:
        """Choose a pool of landmarks, and boost. Only the landmarks that get a vote are kept.

        Parameters
        ----------
        X : samples that the measure takes
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,) or None
        landmark_mask : array of bool or None
            The rows that are landmarks; or, if `n_landmarks` is a number, that may be.

        Returns
        -------
        self
        """
        require_y(y, self)
        data, settings = read_training(self, X, landmark_mask)
        data = data.labelled(*Classes.read(y, len(data.samples), sample_weight, self.class_weight))
        model = fit_stumps(data, settings, check_count("n_candidates", self.n_candidates))
        return adopt(self, model, data)

    def decision_function(self, X: Any) -> Array:
        """Return the weighted vote, from −1 to 1, for each class; with two, for `classes_[1]`.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples,) or (n_samples, n_classes)
        """
        model, work = model_of(self), self._work
        return model.task.decisions(model.scores(self._compare(X, work), work))

    def predict(self, X: Any) -> Array:
        """Return the class with the highest vote.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples,)
        """
        model, work = model_of(self), self._work
        return model.task.predict(model.scores(self._compare(X, work), work))

    def explain(self, X: Any) -> Explanation:
        """Split each score into the stumps' weighted votes.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        Explanation
            It prints as a table, and has `scores`, `contributions` and `top(k)`.
        """
        model, work = model_of(self), self._work.quietly()
        values = self._compare(X, self._work).stored(self._work)
        votes = [model.votes(each, values, work).store(work) for each in range(len(model.coef))]
        centres, intercept = np.zeros_like(model.coef), np.where(model.learnable, 0.0, ABSENT_SCORE)
        return explain_scores(self, votes, centres, values.in_memory(work), intercept)
