"""Regression on Ψ."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from csim.blocks import Array
from csim.estimators.base import model_of
from csim.estimators.linear import LinearEstimator, fit_linear
from csim.estimators.trust import conformal_of
from csim.support.constructors import with_keywords
from csim.support.parameters import check_flag
from csim.tasks import Labels, Numbers, Task


@with_keywords
class LandmarkRegressor(RegressorMixin, LinearEstimator):
    """A linear regressor, of one or several outputs, on each sample's similarities to landmarks.

    It is Kar & Jain's RegLand, and with `n_nonzero` their RegLand-Sp.

    Parameters
    ----------
    loss : "auto", "squared", "epsilon_insensitive" or "huber"
        "auto" is the squared loss, but warns of wild targets and clips them.
    epsilon : float or "auto"
        The error, in y's units, up to which the loss is zero, or for "huber" quadratic. "auto" is
        a tenth, or for "huber" a half, of y's robust standard deviation.
    scoring : str, scorer or None
        What validation maximises. None minimises the loss.
    similarity, n_landmarks, landmarks, n_cells, n_nonzero, transfer, penalty, alpha, radius
        As in `LandmarkClassifier`.
    fit_intercept, solver, whiten, max_iter, tol, cv, dtype, max_memory, n_jobs, random_state
        As in `LandmarkClassifier`.
    verbose, warm_start
        As in `LandmarkClassifier`.

    Attributes
    ----------
    coef_, intercept_ : array and float
        If y has two dimensions, one of each for each column.
    similarity_, transfer_, alpha_, whiten_, landmarks_, landmark_indices_, n_cells_, embedding_
        As in `LandmarkClassifier`.
    n_iter_, cv_results_, screening_, feature_importances_
        As in `LandmarkClassifier`.

    Examples
    --------
    >>> import csim
    >>> import numpy as np
    >>> x, noise = np.linspace(0, 3, 300), np.resize([-1, 1], 300)
    >>> model = csim.LandmarkRegressor(random_state=0).fit(x[:, None], x**2 + noise)
    >>> model.predict([[2]]).round()
    array([4.])
    >>> model.predict_interval([[2]], coverage=0.9).round()
    array([[3., 5.]])
    """

    n_nonzero: int | None = None
    n_cells: int | str = "auto"
    epsilon: float | str = "auto"
    warm_start: bool = False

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
        return fit_linear(self, X, y, sample_weight, groups, landmark_mask)

    def predict(self, X: Any, return_std: bool = False) -> Array | tuple[Array, Array]:
        """Return the outputs, in float64.

        Parameters
        ----------
        X : samples that the measure takes
        return_std : bool
            Whether to return the root mean square error to expect of each output too.

        Returns
        -------
        array of shape (n_samples,) or (n_samples, n_outputs), or with `return_std` two of those
        """
        task = model_of(self).task
        if not check_flag("return_std", return_std):
            return task.predict(self._scores(X))
        deviations = conformal_of(self, "return_std").deviations
        scores, noise = self._scores_and_noise(X)
        outputs = task.predict(scores)
        return outputs, (noise * deviations).reshape(outputs.shape)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Array:
        """Return conformal intervals, which are wider where samples are noisy or unfamiliar.

        Parameters
        ----------
        X : samples that the measure takes
        coverage : float
            The share of new samples, drawn like the training ones, whose value is to lie inside.
            It holds for each output on its own.

        Returns
        -------
        array of shape (n_samples, 2) or (n_samples, n_outputs, 2)
            The lower and the upper ends.
        """
        bounds = conformal_of(self, "predict_interval").bounds(coverage)
        scores, noise = self._scores_and_noise(X)
        ends = [model_of(self).task.predict(scores + side * bounds * noise) for side in (-1, 1)]
        return np.stack(ends, axis=-1)

    def _read_labels(
        self, y: Any, n_samples: int, sample_weight: Any, qid: Any
    ) -> tuple[Task, Labels]:
        return Numbers.read(y, n_samples, sample_weight, bool(self.fit_intercept), self.loss)
