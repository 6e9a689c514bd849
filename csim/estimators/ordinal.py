"""Ordinal regression on Ψ."""

from typing import Any, Self, cast

import numpy as np
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.metaestimators import available_if

from csim.blocks import Array
from csim.estimators.base import model_of
from csim.estimators.linear import LinearEstimator, fit_linear
from csim.estimators.trust import conformal_of
from csim.solvers.objective import loss_name
from csim.support.constructors import with_keywords
from csim.support.parameters import check_choice, is_word
from csim.support.warn import callers
from csim.tasks import Labels, Ranks, Task
from csim.tasks.labels import read_sample_weight

_REMEDY = "That is not these labels' order. Pass their ranks 0, 1, 2, ... as y, and no order."


@with_keywords
class LandmarkOrdinalRegressor(LinearEstimator):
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
        "auto" is "logistic", which gives `predict_proba`.
    scoring : str, scorer or None
        What validation maximises. None minimises the loss.
    similarity, n_landmarks, landmarks, n_cells, n_nonzero, transfer, penalty, alpha, radius
        As in `LandmarkClassifier`.
    fit_intercept, solver, whiten, max_iter, tol, cv, class_weight, dtype, max_memory, n_jobs
        As in `LandmarkClassifier`.
    random_state, verbose, warm_start
        As in `LandmarkClassifier`.

    Attributes
    ----------
    classes_ : array
        The labels, lowest first.
    thresholds_ : array
        Ascending. The i-th lies between `classes_[i]` and `classes_[i + 1]`.
    coef_, intercept_ : array and float
    similarity_, transfer_, alpha_, whiten_, landmarks_, landmark_indices_, n_cells_, embedding_
        As in `LandmarkClassifier`.
    n_iter_, cv_results_, screening_, feature_importances_
        As in `LandmarkClassifier`.

    Examples
    --------
    >>> import csim
    >>> import numpy as np
    >>> X, y = np.arange(30)[:, None], np.repeat(["low", "mid", "top"], 10)
    >>> model = csim.LandmarkOrdinalRegressor(order=["low", "mid", "top"], random_state=0)
    >>> model.fit(X, y).predict([[3], [14], [27]]).tolist()
    ['low', 'mid', 'top']
    """

    order: Any = None
    thresholds: str = "learned"
    n_nonzero: int | None = None
    n_cells: int | str = "auto"
    class_weight: Any = None
    warm_start: bool = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        # scikit-learn's checks read these of whatever has predict_proba.
        tags.classifier_tags = ClassifierTags()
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
        return fit_linear(self, X, y, sample_weight, groups, landmark_mask)

    def decision_function(self, X: Any) -> Array:
        """Return the score, which `thresholds_` cuts into levels.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples,)
        """
        return self._scores(X)[:, 0]

    def predict(self, X: Any) -> Array:
        """Return the label between whose thresholds the score lies: the median, not the mode.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples,)
        """
        return self._task.predict(self._scores(X))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """Return conformal ranges of levels, which always hold the predicted one.

        Parameters
        ----------
        X : samples that the measure takes
        coverage : float
            The least share of new samples, drawn like the training ones, whose level is to lie
            inside.

        Returns
        -------
        array of shape (n_samples, 2)
            The lowest and the highest label.
        """
        bounds = conformal_of(self, "predict_interval").bounds(coverage)
        scores, noise = self._scores_and_noise(X)
        ends = [self._task.predict(scores + side * bounds * noise) for side in (-1, 1)]
        return np.stack(ends, axis=-1)

    def _has_probabilities(self) -> bool:
        if not is_word(loss_name(self.loss), "auto", "logistic"):
            raise AttributeError("Probabilities need the logistic loss.")
        return True

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """Return a probability for each of `classes_`. It needs the logistic loss.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples, n_classes)
        """
        is_scored = any(module.startswith("sklearn.metrics") for module, _frame in callers())
        if is_scored and (levels := self._task.classes.tolist()) != sorted(levels):
            raise ValueError(f"A scorer takes the columns to be in sorted order. {_REMEDY}")
        return self._task.probabilities(self._scores(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return minus the mean absolute error in ranks. An unseen number is one more level.

        Parameters
        ----------
        X : samples that the measure takes
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,) or None

        Returns
        -------
        float
        """
        errors = self._task.rank_errors(self.predict(X), y)
        return -float(np.average(errors, weights=read_sample_weight(sample_weight, len(errors))))

    @property
    def _task(self) -> Ranks:
        return cast(Ranks, model_of(self).task)

    def _read_labels(
        self, y: Any, n_samples: int, sample_weight: Any, qid: Any
    ) -> tuple[Task, Labels]:
        if _are_encoded(y, self.order):
            raise ValueError(f"cross_val_predict numbers text labels alphabetically. {_REMEDY}")
        learns = check_choice("thresholds", self.thresholds, ("learned", "fixed")) == "learned"
        return Ranks.read(
            y, n_samples, sample_weight, self.class_weight, self.loss, self.order, learns
        )


def _are_encoded(y: Any, order: Any) -> bool:
    """Whether y is the codes that cross_val_predict puts in the place of text labels."""
    if np.asarray(y).dtype.kind not in "iu":
        return False
    # Nothing but that function's own encoder tells such codes from ranks.
    frames = (frame for _module, frame in callers() if frame.f_code.co_name == "cross_val_predict")
    encoders = [
        each for f in frames for each in f.f_locals.values() if isinstance(each, LabelEncoder)
    ]
    levels = encoders[0].classes_ if encoders else order
    is_list = isinstance(levels, list | tuple | np.ndarray) and len(levels) > 0
    return is_list and all(isinstance(each, str) for each in levels)
