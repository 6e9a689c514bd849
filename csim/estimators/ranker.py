"""Ranking on Ψ."""

from typing import Any, ClassVar, Self

from sklearn.utils import Tags

from csim.blocks import Array
from csim.estimators.base import model_of
from csim.estimators.linear import LinearEstimator, fit_linear
from csim.support.constructors import with_keywords
from csim.tasks import Labels, Queries, Task
from csim.tasks.ndcg import ndcg


@with_keywords
class LandmarkRanker(LinearEstimator):
    """Orders the items of a query by a score on their similarities to landmarks.

    Parameters
    ----------
    k : int or None
        How many of a query's top places NDCG counts. None is all.
    loss : "auto", "pairwise" or "squared"
        "pairwise" is the mean of max(0, 1 − (higher − lower))² over each query's pairs of unequal
        grades. "squared" fits each item's gain over its query's ideal DCG, a surrogate for NDCG.
    cv : "auto", int, splitter or list of splits
        It must keep each query whole. A splitter gets the queries as its groups.
    scoring : str, scorer or None
        What validation maximises, without regard to queries. None minimises the loss, which
        is a steadier guide than NDCG.
    similarity, n_landmarks, landmarks, n_nonzero, transfer, penalty, alpha, radius, warm_start
        As in `LandmarkClassifier`.
    fit_intercept, solver, whiten, max_iter, tol, dtype, max_memory, n_jobs, random_state, verbose
        As in `LandmarkClassifier`.

    Attributes
    ----------
    coef_, intercept_ : array and float
    similarity_, transfer_, alpha_, whiten_, landmarks_, landmark_indices_, embedding_
        As in `LandmarkClassifier`.
    n_iter_, cv_results_, screening_, feature_importances_
        As in `LandmarkClassifier`.

    Examples
    --------
    >>> import csim
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 0, 0, 1, 1, 1]
    >>> model = csim.LandmarkRanker("euclidean").fit(X, y, qid=[1, 2, 1, 2, 1, 2])
    >>> model.predict([[5], [0]]).argmax().item()
    0
    """

    __metadata_request__fit: ClassVar[dict[str, bool]] = {"qid": True, "groups": False}
    __metadata_request__score: ClassVar[dict[str, bool]] = {"qid": True}

    k: int | None = 10
    n_nonzero: int | None = None
    warm_start: bool = False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.positive_only = True
        return tags

    def fit(
        self,
        X: Any,
        y: Any,
        qid: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        landmark_mask: Any = None,
    ) -> Self:
        """Choose landmarks, validate the open choices, and learn to order each query.

        Parameters
        ----------
        X : samples that the measure takes
        y : array of shape (n_samples,)
            The grades, none below 0.
        qid : array of shape (n_samples,)
            Each item's query, of any hashable type and in any order.
        sample_weight : array of shape (n_samples,) or None
        groups : array of shape (n_samples,) or None
            Samples of one group stay on one side of each validation split.
        landmark_mask : array of bool or None
            The rows that are landmarks; or, if `n_landmarks` is a number, that may be.

        Returns
        -------
        self
        """
        return fit_linear(self, X, y, sample_weight, groups, landmark_mask, qid)

    def predict(self, X: Any) -> Array:
        """Return a score for each item. Higher ones go first.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples,)
        """
        return model_of(self).task.predict(self._scores(X))

    def score(self, X: Any, y: Any, qid: Any = None, sample_weight: Any = None) -> float:
        """Return the mean NDCG of the top `k`.

        Parameters
        ----------
        X : samples that the measure takes
        y : array of shape (n_samples,)
            The grades, none below 0.
        qid : array of shape (n_samples,)
            Each item's query, of any hashable type and in any order.
        sample_weight : array of shape (n_samples,) or None

        Returns
        -------
        float
        """
        return ndcg(y, self.predict(X), qid, self.k, sample_weight=sample_weight)

    def _read_labels(
        self, y: Any, n_samples: int, sample_weight: Any, qid: Any
    ) -> tuple[Task, Labels]:
        return Queries.read(y, n_samples, sample_weight, qid, self.k, self.loss)
