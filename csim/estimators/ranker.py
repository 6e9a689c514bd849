"""Ranking on Ψ."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags

from csim.blocks import Array
from csim.estimators.contract import all_or_nothing, keep_parameters
from csim.estimators.tuned import TunedModel
from csim.linear.problem import Targets
from csim.parameters import is_word
from csim.targets.labels import check_length, read_sample_weight, require_y
from csim.targets.ranking import ndcg, normalized_gains, read_grades, read_queries
from csim.tuning.judges import QueryJudge, read_scoring
from csim.tuning.task import Task


class LandmarkRanker(TunedModel):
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
    similarity, n_landmarks, landmarks, n_nonzero, transfer, penalty, alpha, radius
        As in `LandmarkClassifier`.
    fit_intercept, solver, whiten, max_iter, tol, dtype, max_memory, n_jobs, random_state, verbose
        As in `LandmarkClassifier`.

    Attributes
    ----------
    coef_, intercept_ : array and float
    similarity_, transfer_, alpha_, landmarks_, landmark_indices_, embedding_
        As in `LandmarkClassifier`.
    n_iter_, cv_results_, screening_, feature_importances_
        As in `LandmarkClassifier`.
    """

    _losses = ("pairwise", "squared")
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"qid": True, "groups": False}
    __metadata_request__score: ClassVar[dict[str, bool]] = {"qid": True}
    k: int | None

    def __init__(
        self,
        similarity: Any = "auto",
        *,
        k: int | None = 10,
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
        dtype: Any = None,
        max_memory: Any = "2GB",
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        keep_parameters(locals())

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
        with all_or_nothing(self):
            require_y(y, self)
            samples = self._read_training(X)
            grades = read_grades(y)
            check_length("y", grades, self.similarity_._count(samples))
            queries = read_queries(qid, len(grades))
            weights = read_sample_weight(sample_weight, len(grades))
            gains = normalized_gains(grades, queries, self.k)
            if not gains.any():
                raise ValueError("No query has a relevant item, so there is nothing to learn.")
            targets = Targets.of_values(gains, weights, np.zeros(1))
            if is_word(self._loss, "pairwise"):
                if len(np.unique(np.c_[queries, grades], axis=0)) == queries.max() + 1:
                    raise ValueError(
                        "Each query has one grade, or one sample, so there is no pair."
                    )
                # Each query counts alike, whatever its size.
                shares = (1 if weights is None else weights) / np.bincount(queries)[queries]
                targets = replace(Targets.of_values(grades, shares, np.zeros(1)), queries=queries)
            judge = QueryJudge(read_scoring(self.scoring), grades, gains, queries, self.k, weights)
            task = Task(
                targets, judge, groups=queries if groups is None else groups, queries=queries
            )
            self._fit(X, samples, task, landmark_mask)
            self.coef_, self.intercept_ = self.coef_[0], float(self.intercept_[0])
        return self

    def predict(self, X: Any) -> Array:
        """A score for each item. Higher ones go first.

        Parameters
        ----------
        X : samples that the measure takes

        Returns
        -------
        array of shape (n_samples,)
        """
        return self._scores(X)[:, 0]

    def score(self, X: Any, y: Any, qid: Any = None, sample_weight: Any = None) -> float:
        """The mean NDCG of the top `k`.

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
