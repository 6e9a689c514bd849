"""Ranking: the order of the items within each query."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from csim import _core
from csim.blocks import Array, Blocks, Work
from csim.solvers.targets import Derivatives, Loss, TargetKind, Targets
from csim.tasks.base import Labels, Scorer, Task, one_column
from csim.tasks.labels import check_length, read_sample_weight
from csim.tasks.ndcg import mean_ndcg, normalized_gains, read_grades, read_queries
from csim.tasks.scoring import Predictions, call_scorer


@dataclass(frozen=True, kw_only=True)
class Queries(Task):
    losses = ("pairwise", "squared")
    is_separable = has_coverage = False

    # How many of a query's top places NDCG counts.
    k: int | None

    @classmethod
    def read(
        cls, y: Any, n_samples: int, sample_weight: Any, qid: Any, k: int | None, loss: str
    ) -> tuple[Self, Labels]:
        grades = read_grades(y)
        check_length("y", grades, n_samples)
        queries = read_queries(qid, n_samples)
        if not normalized_gains(grades, queries, k).any():
            raise ValueError("No query has a relevant item, so there is nothing to learn.")
        task = cls(loss=cls.check_loss(loss), k=None if k is None else int(k))
        n_grades = len(np.unique(np.c_[queries, grades], axis=0))
        if task.loss == "pairwise" and n_grades == queries.max() + 1:
            raise ValueError("Each query has one grade, or one sample, so there is no pair.")
        return task, Labels(grades, read_sample_weight(sample_weight, n_samples), queries)

    def targets(self, labels: Labels) -> Targets:
        queries, weights = labels.queries, labels.weights
        assert queries is not None
        if self.loss == "squared":  # A plain regression of each item's gain.
            return one_column(TargetKind(), normalized_gains(labels.y, queries, self.k), weights)
        # Each query counts alike, whatever its size.
        shares = (1 if weights is None else weights) / np.bincount(queries)[queries]
        return replace(one_column(self, labels.y, shares), queries=queries)

    def offset_basis(self, fit_intercept: bool) -> tuple[Array, Array]:
        return super().offset_basis(False)  # An intercept cancels in every pair.

    def sum_losses(
        self, targets: Targets, scores: Blocks, loss: Loss, out: Derivatives, work: Work
    ) -> Array:
        assert targets.queries is not None
        order = targets.order_by_query()
        starts = np.r_[0, np.flatnonzero(np.diff(targets.queries[order])) + 1, len(order)]
        values, run = scores.in_memory(work.quietly()), work.run(100 * out.slopes.size)
        by_query = _core.differentiate_queries(
            values, order, starts, targets.native(), out.slopes, out.curvatures, run
        )
        losses = by_query.reshape(-1, scores.n_cols).sum(axis=0)
        return np.column_stack([losses, losses, np.zeros_like(losses)])

    def predict(self, scores: Array) -> Array:
        return scores[:, 0]

    def score(self, scores: Array, labels: Labels, scorer: Scorer | None) -> float:
        if scorer is not None:
            return call_scorer(scorer, Predictions(), scores[:, 0], labels.y, labels)
        assert labels.queries is not None
        gains = normalized_gains(labels.y, labels.queries, self.k)
        # A fold without a relevant item gives every candidate 0.
        return mean_ndcg(gains, scores[:, 0], labels.queries, self.k, labels.weights) or 0.0
